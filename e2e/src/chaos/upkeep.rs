//! What must hold of the maintenance that ran among the faults.

use anyhow::{Result, ensure};
use api::{Reason, RequestState};
use kube::ResourceExt;

use crate::harness::{Cluster, eventually};

/// Waits until every defragmentation that was asked for has ended.
pub async fn has_ended(cluster: &Cluster) -> Result<()> {
    eventually("the defragmentations to end", || async {
        for member in cluster.members().await? {
            let Some(asked) = &member.spec.defrag_requested_at else { continue };
            let answer = member.status.as_ref().and_then(|status| status.requests.defrag.as_ref());
            let has_ended = |state: &RequestState| matches!(state, RequestState::Done | RequestState::Failed);
            ensure!(
                answer.is_some_and(|it| it.value == *asked && has_ended(&it.state)),
                "{} says {answer:?}",
                member.name_any()
            );
        }
        Ok(())
    })
    .await
}

/// No fault in the deck changes a value, so every check of the hashes must have passed.
pub async fn blamed_nobody(cluster: &Cluster) -> Result<()> {
    for event in cluster.ctx.events().await? {
        let is_blame = [Reason::DataDiverged, Reason::NoHashMajority]
            .iter()
            .any(|it| event.reason.as_deref() == Some(it.as_str()));
        ensure!(!is_blame, "the operator took sound data for corrupt: {:?}", event.message);
    }
    Ok(())
}
