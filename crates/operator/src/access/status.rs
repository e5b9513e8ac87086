//! The EtcdUser's status.

use api::{EtcdUser, EtcdUserStatus, Reason, condition};
use kube::ResourceExt;
use plan::{Hold, Note, report::Verdict, tls::Leaf};

use super::credentials::Issued;
use crate::{conditions, context::Context, kubernetes::Outcome};

/// Whether etcd was found to agree with the present spec.
pub(super) fn is_granted(user: &EtcdUser) -> bool {
    let ready = user.status.as_ref().and_then(|status| conditions::find(&status.conditions, condition::READY));
    ready.is_some_and(|it| it.status == "True" && it.observed_generation == user.metadata.generation)
}

/// Leaves what the status says of the credentials as it is.
pub(super) async fn write_hold(context: &Context, user: &EtcdUser, hold: &Hold) -> Outcome {
    write(context, user, user.status.clone().unwrap_or_default(), Verdict::new(false, hold.reason, &hold.message)).await
}

/// With no `hold`, the user has its access. `leaf` is the certificate in its Secret.
pub(super) async fn write_all(
    context: &Context,
    user: &EtcdUser,
    issued: Option<&Issued>,
    leaf: Option<&Leaf>,
    hold: Option<&Hold>,
) -> Outcome {
    let verdict = match hold {
        Some(hold) => Verdict::new(false, hold.reason, &hold.message),
        None if leaf.is_none() => {
            let message = "etcd grants the permissions in the spec. The operator does not hold the client CA, so connect with a certificate of your own from it";
            Verdict::new(true, Reason::AccessGranted, message)
        }
        None => Verdict::new(true, Reason::AccessGranted, "etcd grants the permissions in the spec"),
    };
    let credentials = EtcdUserStatus {
        username: issued.map(|it| it.username.clone()),
        secret_name: issued.map(|it| it.secret.name_any()),
        certificate_expires_at: leaf.map(|leaf| conditions::time(leaf.life.until)),
        ..EtcdUserStatus::default()
    };
    write(context, user, credentials, verdict).await
}

async fn write(context: &Context, user: &EtcdUser, credentials: EtcdUserStatus, verdict: Verdict) -> Outcome {
    let (before, generation) = (user.status.clone().unwrap_or_default(), user.metadata.generation);
    let after = EtcdUserStatus {
        observed_generation: generation,
        conditions: conditions::build(&before.conditions, generation, [(condition::READY, &verdict)]),
        ..credentials
    };
    conditions::write(&context.kubernetes, user, &before, &after).await?;
    let was = conditions::find(&before.conditions, condition::READY);
    if was.is_none_or(|was| was.reason != verdict.reason.as_str() || was.observed_generation != generation) {
        let warning =
            !matches!(verdict.reason, Reason::AccessGranted | Reason::SwitchingAuth | Reason::ClusterUnavailable);
        context.events.announce_user(user, Note { reason: verdict.reason.as_str(), warning, message: verdict.message });
    }
    Ok(())
}
