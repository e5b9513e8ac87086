//! Turns etcd's authentication on and off.

use api::names;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use plan::{
    Note,
    access::{self, Edit, Switch, Turn},
};

use super::{Pass, edit, signing_key};
use crate::{kubernetes::Outcome, look::Sight, member::pod_tls};

pub(super) async fn run(pass: &Pass<'_>, sight: &Sight) -> Outcome {
    let (context, cluster, Some(etcd)) = (pass.context, pass.cluster, &pass.etcd) else { return Ok(()) };
    let remembered = {
        let known = pass.memory.access.lock();
        known.is_on.filter(|_| known.checked.switch)
    };
    let is_on = match remembered {
        Some(is_on) => is_on,
        None => etcd.is_auth_on().await?,
    };
    let (key, pods) = (signing_key::secret(&context.caches, cluster), &sight.objects.pods);
    let is_running =
        |pod: &Pod| sight.seen.active().any(|(member, _)| member.name == pod.name_any() && member.live_pod().is_some());
    let switch = Switch {
        wanted: cluster.spec.auth.enabled,
        is_on,
        members_are_prepared: pods.iter().all(|pod| !is_running(pod) || is_prepared(pod)),
        key_is_mounted: pods.iter().any(|pod| signing_key::is_mounted(pod)),
        has_key: key.is_some(),
        operator_name: pass.ca.operator_name.clone(),
        server_name: pass.ca.server_name.clone(),
    };
    remember(pass, sight, is_on);

    let (edits, note) = match (switch.next(), key) {
        (Some(Turn::On), _) => {
            let (roles, root) = tokio::try_join!(etcd.roles(), etcd.roles_of(names::ROOT))?;
            let note = Note { reason: "AuthEnabled", warning: false, message: "Turned authentication on".into() };
            (access::enabling(&roles, root.as_deref()), note)
        }
        (Some(Turn::Off), _) => {
            let message = "Turned authentication off: any certificate from the client CA now opens every key".into();
            (vec![Edit::Disable], Note { reason: "AuthDisabled", warning: true, message })
        }
        (Some(Turn::DeleteKey), Some(key)) => return context.kubernetes.delete(&*key, None).await,
        _ => return Ok(()),
    };
    // If the reply is lost, only etcd knows what became of it.
    pass.memory.access.lock().checked.switch = false;
    edit::apply(etcd, edits, None).await?;
    remember(pass, sight, switch.wanted);
    context.events.announce(cluster, None, "switch authentication", note);
    Ok(())
}

/// Turns authentication on in a cluster that is about to replace one that had it on.
pub async fn carry_over(etcd: &etcd::Connection) -> anyhow::Result<()> {
    if etcd.is_auth_on().await? {
        return Ok(());
    }
    let (roles, root) = tokio::try_join!(etcd.roles(), etcd.roles_of(names::ROOT))?;
    edit::apply(etcd, access::enabling(&roles, root.as_deref()), None).await
}

fn is_prepared(pod: &Pod) -> bool {
    signing_key::is_mounted(pod) && pod_tls::of_pod(pod).is_some_and(|tls| tls.client.is_some() && !tls.allow_plaintext)
}

/// The cluster reconciler puts it in the status.
fn remember(pass: &Pass<'_>, sight: &Sight, is_on: bool) {
    let mut known = pass.memory.access.lock();
    known.checked.switch = true;
    if known.is_on.replace(is_on) != Some(is_on) {
        pass.context.waker.cluster(&sight.objects.key);
    }
}
