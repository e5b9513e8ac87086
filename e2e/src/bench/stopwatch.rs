//! Times a change of membership. Every side is timed by this code alone.

use std::time::Duration;

use anyhow::{Result, ensure};
use etcd_client::Client;
use futures::future::try_join_all;
use tokio::time::Instant;

use super::probe::{self, Probe, tightly};

pub struct Lap {
    /// The names of the voters at its end.
    pub voters: Vec<String>,
    /// Until the leader lists them, and each passes etcd's check of health.
    pub healthy: Duration,
    /// Until each of them has served a client.
    pub serving: Duration,
}

impl Lap {
    /// A new member serves no client until it has applied its own announcement. If a snapshot swallows that, as one
    /// can from etcd 3.6 on, the member waits out a timeout of seven seconds and announces itself again.
    pub fn stalled(&self) -> bool {
        self.serving - self.healthy > Duration::from_secs(3)
    }
}

/// The times from `start` until there are so many voters, and the member `without` is not one of them.
pub async fn until_voters(
    probe: &Probe,
    leader: &Client,
    count: usize,
    without: Option<u64>,
    start: Instant,
) -> Result<Lap> {
    let voters = tightly(&format!("{count} voters"), || async {
        let list = leader.clone().member_list().await?;
        // A member has no name until it has announced itself, but its peer URL begins with that name.
        let name = |url: &String| Some(url.split_once("://")?.1.split_once('.')?.0.to_owned());
        let voters = list.members().iter().filter(|it| !it.is_learner());
        let voters: Vec<_> = voters.filter_map(|it| Some((name(it.peer_urls().first()?)?, it.id()))).collect();
        let is_done = voters.len() == count && voters.iter().all(|(_, id)| Some(*id) != without);
        ensure!(is_done, "the voters are {voters:x?}");
        Ok(voters)
    })
    .await?;
    let pods = try_join_all(voters.iter().map(|(name, _)| probe::healthy(&probe.ctx, name))).await?;
    let healthy = start.elapsed();
    try_join_all(pods.iter().zip(&voters).map(|(pod, (_, id))| probe.serves(pod, *id))).await?;
    probe.has_changed();
    Ok(Lap { voters: voters.into_iter().map(|(name, _)| name).collect(), healthy, serving: start.elapsed() })
}
