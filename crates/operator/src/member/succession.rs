//! What a planned successor takes over from the member that it replaces: its overrides, and `removeFirst`.

use api::{EtcdMember, EtcdMemberSpec};
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::{
    kubernetes::{Kubernetes, Outcome, Unchanged},
    look::Sight,
};

pub fn predecessor<'a>(sight: &'a Sight, name: &str) -> Option<&'a EtcdMemberSpec> {
    Some(&sight.objects.member(sight.seen.record.entry(name)?.succeeds.as_ref()?)?.spec)
}

/// Until it votes, a successor follows its predecessor's overrides, so that correcting them there is enough.
pub(super) async fn sync(kubernetes: &Kubernetes, sight: &Sight, member: &EtcdMember) -> Outcome {
    let (seen, name) = (&sight.seen, member.name_any());
    let is_joining = seen.membership.is_some() && seen.member(&name).is_some_and(|it| !seen.is_voter(it));
    let Some(model) = predecessor(sight, &name).filter(|it| is_joining && it.overrides != member.spec.overrides) else {
        return Ok(());
    };
    let overrides = replacing(&json!(member.spec.overrides), json!(model.overrides));
    kubernetes.patch(member, None, Unchanged::Version, json!({"spec": {"overrides": overrides}})).await
}

/// The merge patch that turns `old` into `new`.
fn replacing(old: &Value, mut new: Value) -> Value {
    if let (Some(old), Some(new)) = (old.as_object(), new.as_object_mut()) {
        for (key, was) in old {
            let field = new.entry(key).or_insert(Value::Null);
            *field = replacing(was, field.take());
        }
    }
    new
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_predecessor_no_longer_has_is_taken_out() {
        let old = json!({"image": "a", "nodeSelector": {"disk": "ssd", "zone": "1"}});
        let new = json!({"logLevel": "debug", "nodeSelector": {"zone": "2"}});
        let patch = json!({"image": null, "logLevel": "debug", "nodeSelector": {"disk": null, "zone": "2"}});
        assert_eq!(replacing(&old, new), patch);
        assert_eq!(replacing(&old, Value::Null), Value::Null);
    }
}
