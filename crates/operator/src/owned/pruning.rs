//! Keeps Argo CD away from what outlives a cluster.
//!
//! Where it tracks by label, it takes an object with no owner for part of the Application that
//! `app.kubernetes.io/instance` names. Ours names the cluster, and an Application often has the same name.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

const NOT_FROM_GIT: [(&str, &str); 2] = [
    ("argocd.argoproj.io/compare-options", "IgnoreExtraneous"),
    ("argocd.argoproj.io/sync-options", "Prune=false,Delete=false"),
];

/// The annotations of an object with these owners. One with no controller has no owner, or loses it to an edit of
/// `whenDeleted`.
pub(super) fn guard(owners: &[OwnerReference]) -> impl Iterator<Item = (String, String)> + use<> {
    let can_be_alone = owners.iter().all(|owner| owner.controller != Some(true));
    NOT_FROM_GIT.into_iter().filter(move |_| can_be_alone).map(|(key, value)| (key.into(), value.into()))
}

#[cfg(test)]
mod tests {
    use api::{EtcdCluster, ExtraMetadata};

    use super::*;
    use crate::owned::{metadata, owner};

    #[test]
    fn what_may_be_left_without_an_owner_is_guarded_and_the_spec_cannot_undo_that() {
        let cluster = EtcdCluster::new("demo", Default::default());
        let (key, guarded) = NOT_FROM_GIT[1];
        let extra = ExtraMetadata { annotations: [(key.into(), "Prune=true".into())].into(), ..Default::default() };
        let cases =
            [(vec![], guarded), (vec![owner(&cluster, false)], guarded), (vec![owner(&cluster, true)], "Prune=true")];
        for (owners, expected) in cases {
            assert_eq!(metadata(&cluster, "demo", &extra, owners).annotations.unwrap()[key], expected);
        }
    }
}
