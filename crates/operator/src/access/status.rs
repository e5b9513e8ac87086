//! The EtcdUser's status.

use api::{EtcdUser, EtcdUserStatus, Reason, condition};
use kube::ResourceExt;
use plan::{Hold, Note, report::Verdict};

use super::credentials::Issued;
use crate::{conditions, context::Context, kubernetes::Outcome};

/// Whether etcd was found to agree with the present spec.
pub(super) fn is_granted(user: &EtcdUser) -> bool {
    let ready = user.status.as_ref().and_then(|status| conditions::find(&status.conditions, condition::READY));
    ready.is_some_and(|it| it.status == "True" && it.observed_generation == user.metadata.generation)
}

/// With no `hold`, the user has its access.
pub(super) async fn write(context: &Context, user: &EtcdUser, issued: Option<&Issued>, hold: Option<&Hold>) -> Outcome {
    let verdict = match hold {
        Some(hold) => Verdict::new(false, hold.reason, &hold.message),
        None if issued.is_some_and(|it| it.expires_at.is_none()) => {
            let message = "etcd grants the permissions in the spec. The operator does not hold the client CA, so connect with a certificate of your own from it";
            Verdict::new(true, Reason::AccessGranted, message)
        }
        None => Verdict::new(true, Reason::AccessGranted, "etcd grants the permissions in the spec"),
    };
    let (before, generation) = (user.status.clone().unwrap_or_default(), user.metadata.generation);
    let after = EtcdUserStatus {
        observed_generation: generation,
        username: issued.map(|it| it.username.clone()),
        secret_name: issued.map(|it| it.secret.name_any()),
        certificate_expires_at: issued.and_then(|it| it.expires_at).map(conditions::time),
        conditions: conditions::build(&before.conditions, generation, [(condition::READY, &verdict)]),
    };
    conditions::write(&context.kubernetes, user, &before, &after).await?;
    let was = conditions::find(&before.conditions, condition::READY);
    if was.is_none_or(|was| was.reason != verdict.reason.as_str() || was.observed_generation != generation) {
        let warning = !matches!(verdict.reason, Reason::AccessGranted | Reason::SwitchingAuth | Reason::ClusterUnavailable);
        context.events.announce_user(user, Note { reason: verdict.reason.as_str(), warning, message: verdict.message });
    }
    Ok(())
}
