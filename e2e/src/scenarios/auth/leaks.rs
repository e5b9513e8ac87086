//! Keys and passwords stay in their Secrets.

use anyhow::{Result, ensure};
use api::names;
use k8s_openapi::{
    ByteString,
    api::core::v1::{Pod, Secret},
};
use kube::ResourceExt;
use serde_json::json;

use crate::{
    harness::{Ctx, OPERATOR, kubectl},
    scenarios::support::expect,
};

/// Looks for the namespace's present keys and passwords, and for the `earlier` ones, wherever else they could show.
pub async fn check(ctx: &Ctx, earlier: &[&str]) -> Result<()> {
    let mut secrets = Vec::from_iter(earlier.iter().map(|it| ("an earlier password".to_owned(), it.to_string())));
    for secret in ctx.list::<Secret>("").await? {
        for (field, value) in secret.data.iter().flatten().filter(|(it, _)| it.ends_with(".key") || *it == "password") {
            let (what, text) = (format!("{field} of {}", secret.name_any()), String::from_utf8_lossy(&value.0));
            // The second line of a PEM key's body. The first begins alike in all of them.
            secrets.push((what.clone(), text.lines().nth(2).unwrap_or(&text).into()));
            secrets.push((what, json!(ByteString(value.0.clone())).as_str().unwrap_or_default().into()));
        }
    }
    ensure!(secrets.iter().any(|(what, _)| what.starts_with("signing.key")), "there is no signing key to look for");

    let kinds = "etcdclusters,etcdmembers,etcdusers,pods,configmaps,events";
    let operator = ["-n", OPERATOR, "logs", "-l", "app.kubernetes.io/name=etcd-operator", "--tail=-1", "--since=10m"];
    // Each with words that it must hold, to show that it was read at all.
    let mut places = vec![
        ("the objects and Events", ctx.kubectl(&["get", kinds, "-o", "json"]).await?, "--auth-token=jwt"),
        ("the operator's log", kubectl(&operator).await?, ctx.namespace.as_str()),
    ];
    for pod in ctx.list::<Pod>(names::MEMBER_LABEL).await? {
        places.push(("a member's log", ctx.kubectl(&["logs", &pod.name_any()]).await?, "etcd"));
        expect("the Pod", &pod.spec, json!({"automountServiceAccountToken": false}))?;
        ensure!(!json!(pod.spec).to_string().contains("serviceAccountToken"), "{} has a token", pod.name_any());
    }
    for (place, text, sign) in places {
        ensure!(text.contains(sign), "{place}: no {sign:?} there");
        for (what, secret) in &secrets {
            ensure!(!text.contains(secret), "{what} shows in {place}");
        }
    }
    Ok(())
}
