//! Conditions, and writing a status only when it has changed.

pub mod stalled;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use plan::report::Verdict;
use serde::Serialize;
use serde_json::json;

use crate::kubernetes::{Kubernetes, Namespaced, Outcome, Unchanged};

/// Keeps the time of each condition whose status has not changed.
pub fn build<const N: usize>(
    before: &[Condition],
    generation: Option<i64>,
    verdicts: [(&str, &Verdict); N],
) -> Vec<Condition> {
    let conditions = verdicts.map(|(type_, verdict)| {
        let status = verdict.status.map_or("Unknown", |status| if status { "True" } else { "False" });
        let unchanged = before.iter().find(|old| old.type_ == type_ && old.status == status);
        Condition {
            type_: type_.into(),
            status: status.into(),
            reason: verdict.reason.to_string(),
            message: verdict.message.clone(),
            observed_generation: generation,
            last_transition_time: unchanged
                .map_or_else(|| time(Timestamp::now()), |old| old.last_transition_time.clone()),
        }
    });
    stalled::by_reason(before, conditions.into())
}

/// Whole seconds, as the API server keeps them, so that a status read back equals the one written.
pub fn time(at: Timestamp) -> Time {
    Time(Timestamp::from_second(at.as_second()).unwrap_or(at))
}

pub fn find<'a>(conditions: &'a [Condition], type_: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == type_)
}

/// Fails as stale unless `before` is still the status, so that a change is announced once.
pub async fn write<K: Namespaced, S: Serialize + PartialEq>(
    kubernetes: &Kubernetes,
    object: &K,
    before: &S,
    after: &S,
) -> Outcome {
    if before == after {
        return Ok(());
    }
    kubernetes.patch(object, Some("status"), Unchanged::Version, json!({"status": after})).await
}
