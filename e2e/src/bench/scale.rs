//! From three members to five, and back.

use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::{try_join, try_join_all};
use k8s_openapi::api::core::v1::Pod;
use kube::runtime::wait::await_condition;
use serde_json::json;
use tokio::time::{Instant, timeout};

use super::{
    floor::Floor,
    pair::Pair,
    probe::{PATIENCE, Probe, Roles},
    stopwatch,
    table::{Table, Target},
    turns::{Side, Turns},
};
use crate::harness::Cluster;

const ROWS: [(&str, Target); 3] = [
    ("scale 3 to 5, to five healthy voters (s)", Target::AtMost(1.25)),
    ("scale 5 to 3, until two Pods are gone (s)", Target::AtMost(1.25)),
    ("scale 5 to 3, until etcd lists three (s)", Target::None),
];

pub async fn measure(pair: &mut Pair, turns: &Turns, table: &mut Table) -> Result<()> {
    for side in turns.all() {
        turns.begin(side).await?;
        let times = match side {
            Side::Floor => by_script(&mut pair.floor, &pair.scripted).await?,
            Side::Operator(_) => by_operator(&pair.cluster, &pair.managed).await?,
        };
        for ((row, target), time) in ROWS.into_iter().zip(times) {
            table.record(row, target, side, time.as_secs_f64());
        }
    }
    Ok(())
}

async fn by_operator(cluster: &Cluster, probe: &Probe) -> Result<[Duration; 3]> {
    let up = time_up(probe, &probe.settled(3).await?, cluster.patch(json!({"replicas": 5}))).await?;
    cluster.ready().await?;
    let (gone, listed) = time_down(probe, &probe.settled(5).await?, cluster.patch(json!({"replicas": 3}))).await?;
    cluster.ready().await?;
    Ok([up, gone, listed])
}

async fn by_script(floor: &mut Floor, probe: &Probe) -> Result<[Duration; 3]> {
    floor.reserve(2).await?;
    let three = probe.settled(3).await?;
    let up = time_up(probe, &three, floor.grow(&three.leader)).await?;

    let five = probe.settled(5).await?;
    let newest = &five.followers[2..];
    let shrink = async {
        for member in newest {
            floor.remove(&five.leader, member).await?;
            floor.delete::<Pod>(&member.name).await?;
        }
        Ok(())
    };
    let (gone, listed) = time_down(probe, &five, shrink).await?;
    try_join_all(newest.iter().map(|member| floor.discard(&member.name))).await?;
    Ok([up, gone, listed])
}

async fn time_up(probe: &Probe, roles: &Roles, grow: impl Future<Output = Result<()>>) -> Result<Duration> {
    let grown = stopwatch::until_voters(probe, &roles.leader, 5, None, Instant::now());
    Ok(try_join(grow, grown).await?.1.healthy)
}

/// Until the Pods of those that left are gone, and until they have left.
async fn time_down(
    probe: &Probe,
    roles: &Roles,
    shrink: impl Future<Output = Result<()>>,
) -> Result<(Duration, Duration)> {
    let start = Instant::now();
    let shrunk = async {
        let lap = stopwatch::until_voters(probe, &roles.leader, 3, None, start).await?;
        let left = roles.followers.iter().filter(|member| !lap.voters.contains(&member.name));
        let is_gone = |pod: Option<&Pod>| pod.is_none();
        let gone = try_join_all(left.map(|member| await_condition(probe.ctx.api::<Pod>(), &member.name, is_gone)));
        timeout(PATIENCE, gone).await.context("waiting for two Pods to go")??;
        Ok((start.elapsed(), lap.healthy))
    };
    Ok(try_join(shrink, shrunk).await?.1)
}
