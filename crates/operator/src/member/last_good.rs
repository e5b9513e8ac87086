//! What a member's last good Pod was made from, so that another can be made like it.
//!
//! It is kept in the status because only the operator writes there: it can name any container and any volume.

use api::{EtcdCluster, EtcdClusterSpec, EtcdMember, LastGoodPod, Overrides, Version};
use plan::{Member, member::last_good};
use serde::{Deserialize, Serialize};

use super::template::{self, Blueprint};
use crate::{context::Context, look::Sight};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    cluster: EtcdClusterSpec,
    overrides: Option<Overrides>,
    restart_requested_at: Option<String>,
    version: Version,
    size: u64,
}

/// The cluster and the member, as they were then.
pub(super) struct Earlier {
    cluster: EtcdCluster,
    member: EtcdMember,
    version: Version,
    size: u64,
}

pub(super) fn to_keep(
    context: &Context,
    sight: &Sight,
    member: &Member,
    kept: Option<&LastGoodPod>,
) -> Option<LastGoodPod> {
    let digests = template::to_annotation(last_good::to_keep(&sight.seen, member)?);
    if let Some(kept) = kept.filter(|kept| kept.template == digests) {
        return Some(kept.clone());
    }
    describe(&Blueprint::new(&context.settings, &sight.objects, Some(&sight.seen.record), &member.name))
}

fn describe(blueprint: &Blueprint) -> Option<LastGoodPod> {
    let own = &blueprint.member?.spec;
    let source = Source {
        cluster: blueprint.cluster.spec.clone(),
        overrides: own.overrides.clone(),
        restart_requested_at: own.restart_requested_at.clone(),
        version: blueprint.version.clone(),
        size: blueprint.size,
    };
    let template = template::to_annotation(blueprint.template());
    Some(LastGoodPod { template, source: serde_json::to_string(&source).ok()? })
}

impl Earlier {
    /// What the member's next Pod is made from, unless that is the present spec.
    pub fn due(sight: &Sight, present: &Blueprint, name: &str) -> Option<Self> {
        last_good::to_return_to(&sight.seen, sight.seen.member(name)?)?;
        Self::read(present, present.member?.status.as_ref()?.last_good_pod.as_ref()?)
    }

    /// Nothing, if it would no longer give the same Pod, as after a change of the operator's own settings.
    fn read(present: &Blueprint, kept: &LastGoodPod) -> Option<Self> {
        let source: Source = serde_json::from_str(&kept.source).ok()?;
        let (mut cluster, mut member) = (present.cluster.clone(), present.member?.clone());
        cluster.spec = source.cluster;
        (member.spec.overrides, member.spec.restart_requested_at) = (source.overrides, source.restart_requested_at);
        let earlier = Self { cluster, member, version: source.version, size: source.size };
        (template::to_annotation(earlier.blueprint(present).template()) == kept.template).then_some(earlier)
    }

    pub fn blueprint<'a>(&'a self, present: &Blueprint<'a>) -> Blueprint<'a> {
        Blueprint {
            cluster: &self.cluster,
            member: Some(&self.member),
            version: &self.version,
            size: self.size,
            ..*present
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::member::template::tests::with_blueprint;

    fn with_member<T>(cluster: Value, overrides: Value, read: impl FnOnce(&Blueprint) -> T) -> T {
        let spec = json!({"clusterName": "demo", "overrides": overrides, "restartRequestedAt": overrides["image"]});
        let member = EtcdMember::new("demo-0", serde_json::from_value(spec).unwrap());
        with_blueprint(cluster, |it| read(&Blueprint { member: Some(&member), ..*it }))
    }

    #[test]
    fn the_earlier_pod_is_made_again_whatever_has_changed_since() {
        let good = json!({"version": "3.5.33", "storage": {"size": "1Gi"}, "resources": {"limits": {"cpu": "1"}}});
        let (kept, template) = with_member(good, json!({"image": "a"}), |it| (describe(it).unwrap(), it.template()));
        with_member(json!({"options": {"extraArgs": ["--bad"]}}), json!({"image": "b"}), |present| {
            assert_eq!(Earlier::read(present, &kept).unwrap().blueprint(present).template(), template);
            for source in [kept.source.replace(r#""image":"a""#, r#""image":"c""#), "{".into()] {
                assert!(Earlier::read(present, &LastGoodPod { source, ..kept.clone() }).is_none());
            }
        });
    }
}
