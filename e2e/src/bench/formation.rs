//! From the first request to the API server until a cluster of three has taken a write.

use std::{net::IpAddr, time::Duration};

use anyhow::{Context, Result};
use api::{EtcdCluster, Medium, names};
use futures::future::{try_join, try_join_all};
use k8s_openapi::api::core::v1::{Pod, Service};
use serde_json::json;
use tokio::{
    net::TcpStream,
    time::{Instant, timeout},
};

use super::{
    floor::{self, Floor},
    manifests::Naming,
    milestones::Milestones,
    probe::{self, Probe, tightly},
    table::{Table, Target},
    turns::{Side, Turns},
};
use crate::harness::Ctx;

const ROWS: [&str; 2] = ["form, to a write at a Pod (s)", "form, to a write through the client Service (s)"];
/// A Service that kube-proxy has yet to see swallows a connection, and the kernel would try again only after a second.
const KNOCK: Duration = Duration::from_millis(50);

struct Times {
    writes: [Duration; 2],
    milestones: Vec<(&'static str, Duration)>,
}

pub async fn measure(ctx: &Ctx, turns: &Turns, table: &mut Table) -> Result<()> {
    let mut floor = Floor::prepare(ctx, Medium::Pvc, Naming::Headless).await?;
    for (turn, side) in turns.all().enumerate() {
        turns.begin(side).await?;
        let Times { writes, milestones } = match side {
            Side::Floor => by_script(ctx, &mut floor).await?,
            Side::Operator(_) => by_operator(ctx, &format!("demo{turn}")).await?,
        };
        for (row, time) in ROWS.into_iter().zip(writes) {
            table.record(row, Target::AtMost(1.5), side, time.as_secs_f64());
        }
        for (what, time) in milestones {
            table.record(&format!("form, until {what} (s)"), Target::None, side, time.as_secs_f64());
        }
    }
    Ok(())
}

async fn by_script(ctx: &Ctx, floor: &mut Floor) -> Result<Times> {
    let members = floor.reserve(3).await?;
    let times = time(ctx, floor::NAME, &members, floor.found()).await?;
    try_join_all(members.iter().map(|name| floor.discard(name))).await?;
    Ok(times)
}

async fn by_operator(ctx: &Ctx, cluster: &str) -> Result<Times> {
    let members = [0, 1, 2].map(|serial| names::member(cluster, serial));
    let apply = async { ctx.create(cluster, json!({"storage": {"whenDeleted": "Delete"}})).await.map(drop) };
    let times = time(ctx, cluster, &members, apply).await?;
    ctx.delete::<EtcdCluster>(cluster).await?;
    try_join_all(members.iter().map(|name| ctx.gone::<Pod>(name))).await?;
    Ok(times)
}

async fn time(ctx: &Ctx, cluster: &str, members: &[String], apply: impl Future<Output = Result<()>>) -> Result<Times> {
    let mut milestones = Milestones::watch(ctx).await?;
    let start = Instant::now();
    let observe = async {
        let pods = try_join_all(members.iter().map(|name| probe::healthy(ctx, name))).await?;
        let probe = Probe::of(ctx, cluster).await?;
        write(&probe, probe::address(&pods[0])?).await?;
        let at_a_pod = start.elapsed();
        let service = ctx.get::<Service>(cluster).await?.spec.and_then(|spec| spec.cluster_ip);
        write(&probe, service.context("the Service has no address")?.parse()?).await?;
        Ok([at_a_pod, start.elapsed()])
    };
    let writes = tokio::select! {
        outcome = try_join(apply, observe) => outcome?.1,
        error = milestones.follow(members, start) => return Err(error),
    };
    Ok(Times { writes, milestones: milestones.reached })
}

async fn write(probe: &Probe, address: IpAddr) -> Result<()> {
    tightly(&format!("a write at {address}"), || async {
        timeout(KNOCK, TcpStream::connect((address, names::CLIENT_PORT))).await??;
        probe.connect(address).await?.put("first", "write", None).await?;
        Ok(())
    })
    .await
}
