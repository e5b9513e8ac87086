//! What the objects around the source, and the command line, put in the way. etcd itself is judged by the operator's rules.

use std::collections::BTreeMap;

use api::{Reason, names};
use kube::ResourceExt;
use plan::{Hold, foreign::Url};

use super::{
    Args, Member, manifest,
    settings::Settings,
    source::{Source, selects},
};

const GUIDE: &str = "docs/migration.md";

/// Without this, the source cannot even be asked.
pub fn missing_credentials(args: &Args, source: &Source) -> Option<Hold> {
    let message = format!(
        "the source serves https: pass --tls-secret, a Secret with its ca.crt, and with tls.crt and tls.key if it asks \
         for a certificate ({GUIDE}#a-source-with-tls)"
    );
    (manifest::is_https(args, source) && args.tls_secret.is_none())
        .then(|| Hold::new(Reason::SourceUnreachable, message))
}

/// The operator's checks name fields of the spec, and the reader has no manifest yet.
pub fn with_flags(args: &Args, message: &str) -> String {
    let flags = [
        ("join.endpoints", "--endpoints"),
        ("passwordSecret", "--password-secret"),
        ("tlsSecretName", "--tls-secret"),
        ("spec.tls.peer", "--peer-secret"),
        ("spec.version", "--etcd-version"),
    ];
    // Without its flag, the version follows the source's.
    let helps = |(field, flag): &(&str, &str)| {
        message.contains(field) && (*flag != "--etcd-version" || args.etcd_version.is_some())
    };
    match Vec::from_iter(flags.into_iter().filter(helps).map(|(_, flag)| flag)).join(", ") {
        none if none.is_empty() => message.into(),
        flags => format!("{message} (here: {flags})"),
    }
}

pub fn obstacles(args: &Args, source: &Source, members: &[Member]) -> Vec<Hold> {
    let cluster = &args.cluster;
    let services = source.services.iter().map(ResourceExt::name_any);
    let services = services.filter(|name| name == cluster || *name == names::peer_service(cluster));
    let pods = source.pods.iter().map(ResourceExt::name_any).filter(|name| names::serial(cluster, name).is_some());
    // An earlier cluster of this name would wake on these, and join nothing.
    let claims = source.claims.iter().map(ResourceExt::name_any).filter(|name| names::serial(cluster, name).is_some());
    let ours = [
        names::client_secret,
        names::server_secret,
        names::peer_secret,
        names::ca_secret,
        names::peer_ca_secret,
        names::signing_key_secret,
        names::login_secret,
    ];
    let secrets =
        [&args.tls_secret, &args.peer_secret, &args.server_secret, &args.password_secret].into_iter().flatten();
    let secrets = secrets.filter(|name| ours.iter().any(|of| of(cluster) == **name));
    let mut taken = Vec::from_iter(services.map(|name| format!("Service {name}")));
    taken.extend(pods.map(|name| format!("Pod {name}")));
    taken.extend(claims.map(|name| format!("PVC {name}")));
    taken.extend(secrets.map(|name| format!("Secret {name}")));

    let mut found = Vec::new();
    if !taken.is_empty() {
        let message = format!(
            "an EtcdCluster {cluster} needs the name of {}; give it another name ({GUIDE}#names-that-collide)",
            taken.join(", ")
        );
        found.push(Hold::new(Reason::NameTaken, message));
    }
    if manifest::is_https(args, source) && args.server_secret.is_none() {
        let mut needed = vec![names::service_host(cluster, &source.namespace), "127.0.0.1".into()];
        needed.extend(manifest::old_names(source, members));
        let message = format!(
            "the source's clients would not trust the members: pass --server-secret, a certificate from the source's \
             CA for {} ({GUIDE}#a-source-with-tls)",
            needed.join(", ")
        );
        found.push(Hold::new(Reason::CertificateInvalid, message));
    }
    found
}

/// A peer URL that would no longer lead to its member, were the clients' Service pointed at ours.
fn shared_peer_url<'a>(source: &Source, members: &'a [Member]) -> Option<&'a String> {
    let (service, namespace) = (source.service.as_ref()?.name_any(), source.namespace.as_str());
    let names_it =
        |url: Url| url.services(namespace).iter().any(|it| it.namespace == namespace && it.service == service);
    members.iter().flat_map(|it| &it.peer_urls).find(|url| Url::parse(url).is_some_and(names_it))
}

/// The part of the guide that follows the join.
pub fn next_step(source: &Source, members: &[Member]) -> String {
    let is_shared = shared_peer_url(source, members).is_some();
    format!("{GUIDE}#{}", if is_shared { "one-service-for-peers-and-clients" } else { "switch-the-clients" })
}

pub fn warnings(args: &Args, source: &Source, members: &[Member]) -> Vec<String> {
    let mut found = Vec::new();
    if let Some(url) = shared_peer_url(source, members) {
        found.push(format!(
            "the peer URL {url} rests on the clients' Service, so pointing that at the new members would cut the source \
             off: switch the clients another way ({})",
            next_step(source, members)
        ));
    }
    let labels =
        [("name", "etcd"), ("instance", args.cluster.as_str()), ("component", "database"), ("part-of", "etcd")];
    let labels = BTreeMap::from(labels.map(|(key, value)| (format!("app.kubernetes.io/{key}"), value.to_owned())));
    for service in source.services.iter().filter(|it| selects(it, &labels)) {
        found.push(format!(
            "Service {} would also select the members of {} ({GUIDE}#names-that-collide)",
            service.name_any(),
            args.cluster
        ));
    }
    let Some((pod, settings)) = source.pod.as_ref().zip(source.settings()) else {
        found.push("no Pod of the source was read: check the quota, the compaction and the storage yourself".into());
        return found;
    };
    let manager = pod.labels().get(names::MANAGED_BY_LABEL).map(String::as_str);
    let owner =
        pod.owner_references().iter().map(|it| it.kind.as_str()).find(|it| !["StatefulSet", "ReplicaSet"].contains(it));
    match manager.or(owner) {
        Some("Helm") => found.push(format!(
            "do not run `helm upgrade` during the move: a chart's hook may remove members that it does not know ({GUIDE}#the-bitnami-chart)"
        )),
        Some(other) => found.push(format!(
            "{other} manages the source: stop it first, or it may remove members that it does not know ({GUIDE}#another-operator)"
        )),
        None => {}
    }
    if settings.container().lifecycle.as_ref().is_some_and(|it| it.pre_stop.is_some()) {
        found.push(format!(
            "the source's Pods have a preStop hook, which may change etcd's membership ({GUIDE}#the-bitnami-chart)"
        ));
    }
    // On plain ports, a password that is needed and missing is an obstacle.
    let has_password = args.password_secret.is_some() || settings.root_password().is_some();
    if settings.flag("auth-token").is_some_and(|it| it.starts_with("jwt")) && args.tls_secret.is_some() && !has_password
    {
        found.push(format!(
            "the source signs its tokens: if it has authentication on, pass --password-secret, so that the members do too ({GUIDE}#a-source-with-tls)"
        ));
    }
    if let Some(target) = source.stray_target_port() {
        found.push(format!(
            "the Service's targetPort is {target}, which the members lack: make it 2379 when you switch the clients ({GUIDE}#switch-the-clients)"
        ));
    }
    if let Some(unread) = unread(&settings) {
        found.push(format!("the source's {unread} was not read: check the quota and the compaction yourself"));
    } else if settings.literal("auto-compaction-retention").is_none_or(|it| it == "0") {
        found.push(
            "the source does not compact its history, so nor will the members: see options.autoCompactionRetention"
                .into(),
        );
    }
    found
}

/// What may set the quota or the compaction to something other than the manifest's guess.
fn unread(settings: &Settings<'_>) -> Option<String> {
    if settings.flag("config-file").is_some() || settings.is_hidden("config-file") {
        return Some("configuration file".into());
    }
    if settings.container().env_from.as_ref().is_some_and(|it| !it.is_empty()) {
        return Some("envFrom".into());
    }
    let guessed = ["quota-backend-bytes", "auto-compaction-mode", "auto-compaction-retention"];
    guessed.into_iter().find(|name| settings.is_hidden(name)).map(|name| format!("value of --{name}"))
}
