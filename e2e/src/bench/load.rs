//! What etcd carries under the operator, and in plain Pods.

use std::time::Duration;

use anyhow::{Context, Result};
use etcd_client::Client;
use tokio::{task::JoinSet, time::Instant};

use super::{
    pair::Pair,
    table::{Table, Target},
    turns::{Side, Turns},
};

const CLIENTS: usize = 48;
const KEYS: u32 = 1000;
const VALUE: [u8; 256] = [b'x'; 256];

#[derive(Clone, Copy)]
enum Call {
    Write,
    Read,
}

pub async fn measure(pair: &Pair, turns: &Turns, burst: Duration, table: &mut Table) -> Result<()> {
    for side in turns.all() {
        turns.begin(side).await?;
        let probe = if side == Side::Floor { &pair.scripted } else { &pair.managed };
        let roles = probe.roles(3).await?;
        let members: Vec<_> = roles.followers.iter().map(|it| &it.client).chain([&roles.leader]).collect();
        for (row, call) in [("writes a second", Call::Write), ("linearizable reads a second", Call::Read)] {
            table.record(row, Target::NoLower, side, throughput(&members, call, burst).await?);
        }
        let mut times = keep_calling(roles.leader.clone(), Call::Write, Instant::now() + burst).await?;
        times.sort();
        for (row, percent) in
            [("one writer's latency, median (ms)", 50), ("one writer's latency, 99th percentile (ms)", 99)]
        {
            let time = times.get(times.len() * percent / 100).context("there was no time for one write")?;
            table.record(row, Target::NoHigher, side, time.as_secs_f64() * 1000.0);
        }
    }
    Ok(())
}

async fn throughput(members: &[&Client], call: Call, burst: Duration) -> Result<f64> {
    let (start, mut clients) = (Instant::now(), JoinSet::new());
    for member in members.iter().copied().cycle().take(CLIENTS) {
        clients.spawn(keep_calling(member.clone(), call, start + burst));
    }
    let calls: Result<usize> = clients.join_all().await.into_iter().map(|times| Ok(times?.len())).sum();
    Ok(calls? as f64 / start.elapsed().as_secs_f64())
}

/// The time that each call took.
async fn keep_calling(mut client: Client, call: Call, until: Instant) -> Result<Vec<Duration>> {
    let mut times = Vec::new();
    while Instant::now() < until {
        let (key, start) = (format!("load/{}", fastrand::u32(..KEYS)), Instant::now());
        match call {
            Call::Write => drop(client.put(key, VALUE, None).await?),
            Call::Read => drop(client.get(key, None).await?),
        }
        times.push(start.elapsed());
    }
    Ok(times)
}
