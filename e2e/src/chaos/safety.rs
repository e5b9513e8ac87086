//! Keeps the faults from destroying what no operator could bring back.
//!
//! Faults may take quorum away for a while. But one that destroys data hits a single member, and only while every
//! other voter works, so that a majority keeps its data whichever membership change the operator is in the middle of.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use etcd_client::Client;
use futures::future::join_all;
use k8s_openapi::api::core::v1::Pod;
use tokio::time::timeout;

use crate::harness::Cluster;

const ANSWER: Duration = Duration::from_secs(1);

pub struct Voter {
    pub name: String,
    /// A connection over which it just served a linearizable read, if it did.
    pub working: Option<Client>,
}

/// Asks etcd, because what Kubernetes shows lags behind the last fault.
pub async fn voters(cluster: &Cluster) -> Result<Vec<Voter>> {
    let pods = cluster.owned::<Pod>().await?;
    let staying = pods.iter().filter(|pod| pod.metadata.deletion_timestamp.is_none());
    let addresses = staying.filter_map(|pod| pod.status.as_ref()?.pod_ip.as_deref());
    let mut answers: Vec<_> = join_all(addresses.map(|ip| read_at(cluster, ip))).await.into_iter().flatten().collect();
    let (_, client) = answers.first_mut().context("no member serves reads")?;
    let list = timeout(ANSWER, client.member_list()).await??;
    let voters = list.members().iter().filter(|member| !member.is_learner()).map(|member| Voter {
        name: member.name().into(),
        working: answers.iter().find(|(id, _)| *id == member.id()).map(|(_, client)| client.clone()),
    });
    Ok(voters.collect())
}

/// The ID of the member that answers: an address may have passed to another Pod.
async fn read_at(cluster: &Cluster, ip: &str) -> Result<(u64, Client)> {
    let mut client = cluster.dialer_at(ip).await?.connect().await?;
    let reply = timeout(ANSWER, client.get("probe", None)).await??;
    Ok((reply.header().context("no header")?.member_id(), client))
}

/// Succeeds if the data of the `doomed` members may be destroyed now.
pub async fn may_lose(cluster: &Cluster, doomed: &[String]) -> Result<()> {
    if doomed.is_empty() {
        return Ok(());
    }
    let voters = voters(cluster).await?;
    let states: Vec<_> = voters.iter().map(|voter| (voter.name.as_str(), voter.working.is_some())).collect();
    ensure!(can_spare(&states, doomed), "{doomed:?} cannot be spared; the voters, and whether they work: {states:?}");
    Ok(())
}

fn can_spare(voters: &[(&str, bool)], doomed: &[String]) -> bool {
    let [doomed] = doomed else { return false };
    voters.len() >= 3 && voters.iter().all(|(name, works)| *works || name == doomed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_is_destroyed_only_in_one_member_beside_working_voters() {
        #[rustfmt::skip]
        let cases: [(&str, &[_], &[_], _); 5] = [
            ("all work",           &[("a", true), ("b", true), ("c", true)],  &["a"],      true),
            ("the victim is down", &[("a", false), ("b", true), ("c", true)], &["a"],      true),
            ("another is down",    &[("a", true), ("b", false), ("c", true)], &["a"],      false),
            ("a heal is under way", &[("a", true), ("b", true)],              &["a"],      false),
            ("with a learner",     &[("a", true), ("b", true), ("c", true)],  &["a", "d"], false),
        ];
        for (story, voters, doomed, expected) in cases {
            let doomed: Vec<_> = doomed.iter().map(ToString::to_string).collect();
            assert_eq!(can_spare(voters, &doomed), expected, "{story}");
        }
    }
}
