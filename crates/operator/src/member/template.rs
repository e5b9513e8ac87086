//! What a member's Pod is made from, and the digests by which an outdated one is known.
//!
//! The digests are of the spec and not of the Pod, so neither admission nor a new operator makes a Pod look outdated.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use api::{
    Auth, EtcdCluster, EtcdMember, ExtraMetadata, LogLevel, Medium, Options, Overrides, PodOptions, Quantity,
    Resources, Version,
};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use parking_lot::Mutex;
use plan::{Record, Template, upgrade};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::volume;
use crate::{access::login, look::Objects, settings::Settings};

pub const ANNOTATION: &str = "etcd-operator.rs/template";

pub struct Blueprint<'a> {
    pub settings: &'a Settings,
    pub cluster: &'a EtcdCluster,
    pub member: Option<&'a EtcdMember>,
    /// The member's own, which a change of the spec does not move.
    pub medium: Medium,
    pub version: &'a Version,
    /// In bytes: the spec's, or the PVC's if that has not grown to it.
    pub size: u64,
    pub signing_key: Option<[u8; 8]>,
    pub login: login::Held,
}

impl<'a> Blueprint<'a> {
    pub fn new(settings: &'a Settings, objects: &'a Objects, record: Option<&'a Record>, name: &str) -> Self {
        let spec = &objects.cluster.spec;
        Self {
            settings,
            cluster: &objects.cluster,
            member: objects.member(name),
            medium: record.and_then(|record| record.entry(name)).map_or(spec.storage.medium, |entry| entry.medium),
            version: upgrade::target(record, &spec.version, upgrade::flags::obstacle(spec).as_deref()),
            size: objects.volume(name).and_then(volume::requested).unwrap_or(u64::MAX).min(spec.storage.size.bytes()),
            signing_key: objects.signing_key,
            login: objects.login,
        }
    }

    fn overrides(&self) -> Option<&'a Overrides> {
        self.member?.spec.overrides.as_ref()
    }

    pub fn image(&self) -> String {
        let image = &self.cluster.spec.image;
        let repository = image.repository.as_ref().unwrap_or(&self.settings.image_repository);
        // The digest is of the wanted version, and would defeat the refusal of that version.
        let digest = image.digest.as_ref().filter(|_| *self.version == self.cluster.spec.version);
        let own = self.overrides().and_then(|overrides| overrides.image.clone());
        own.unwrap_or_else(|| {
            format!("{repository}:v{}{}", self.version, digest.map(|it| format!("@{it}")).unwrap_or_default())
        })
    }

    pub fn pull_secrets(&self) -> Vec<&str> {
        let own: Vec<_> = self.cluster.spec.image.pull_secrets.iter().map(|secret| secret.name.as_str()).collect();
        if own.is_empty() { self.settings.image_pull_secrets.iter().map(String::as_str).collect() } else { own }
    }

    /// Absent while there is no signing key, since etcd would not start.
    pub fn auth(&self) -> Option<&'a Auth> {
        Some(&self.cluster.spec.auth).filter(|auth| auth.enabled && self.signing_key.is_some())
    }

    /// The key that members sign tokens with: that of `spec.auth`, or else the one that came with a move.
    pub fn token_key(&self) -> Option<[u8; 8]> {
        self.auth().and(self.signing_key).or(self.login.key)
    }

    pub fn log_level(&self) -> LogLevel {
        self.overrides().and_then(|overrides| overrides.log_level).unwrap_or(self.cluster.spec.options.log_level)
    }

    pub fn quota(&self) -> u64 {
        self.cluster.spec.options.quota(self.size)
    }

    pub fn pod_options(&self) -> PodOptions {
        let mut options = self.cluster.spec.pod.clone();
        if let Some(overrides) = self.overrides().cloned() {
            options.node_selector = overrides.node_selector.unwrap_or(options.node_selector);
            options.affinity = overrides.affinity.or(options.affinity);
            options.tolerations = overrides.tolerations.unwrap_or(options.tolerations);
        }
        options
    }

    /// A tmpfs is charged to the container that writes to it, so a Memory member's limit allows for all of it.
    pub fn resources(&self) -> Resources {
        let mut resources =
            self.overrides().and_then(|it| it.resources.as_ref()).unwrap_or(&self.cluster.spec.resources).clone();
        for (name, default) in [("cpu", "100m"), ("memory", "256Mi")] {
            if let Some(request) = resources.limits.get(name).cloned().or_else(|| default.parse().ok()) {
                resources.requests.entry(name.into()).or_insert(request);
            }
        }
        if self.medium == Medium::Memory {
            let size = self.cluster.spec.storage.size.bytes();
            let requested = if is_guaranteed(&resources) { size } else { size / 4 };
            for (quantities, more) in [(&mut resources.limits, size), (&mut resources.requests, requested)] {
                if let Some(memory) = quantities.get_mut("memory") {
                    *memory = Quantity::from_bytes(memory.bytes().saturating_add(more));
                }
            }
        }
        resources
    }

    /// All but the digest of TLS, which comes from the record and not from the spec.
    pub fn template(&self) -> Template {
        let spec = &self.cluster.spec;
        let mut fixed = json!({
            "pod": PodOptions { metadata: ExtraMetadata::default(), ..self.pod_options() },
            "options": Options { quota_backend_bytes: None, log_level: self.log_level(), ..spec.options.clone() },
            "quota": self.quota(),
            "tmpfs": (self.medium == Medium::Memory).then(|| spec.storage.size.bytes()),
            "pull": (spec.image.pull_policy, self.pull_secrets()),
            "restart": self.member.and_then(|member| member.spec.restart_requested_at.as_ref()),
        });
        if let Some(key) = self.token_key() {
            let auth = Auth { enabled: self.auth().is_some(), ..spec.auth.clone() };
            fixed["auth"] = json!([auth, key]);
        }
        let Resources { requests, limits } = self.resources();
        let by_value =
            |all: BTreeMap<String, Quantity>| Vec::from_iter(all.into_iter().map(|(k, v)| (k, v.millis().to_string())));
        Template {
            fixed: digest(fixed),
            image: digest(json!(self.image())),
            resources: digest(json!([by_value(requests), by_value(limits)])),
            tls: 0,
        }
    }
}

pub fn is_guaranteed(resources: &Resources) -> bool {
    ["cpu", "memory"]
        .iter()
        .all(|name| resources.limits.get(*name).is_some_and(|it| resources.requests.get(*name) == Some(it)))
}

fn digest(mut value: Value) -> u64 {
    value.sort_all_objects();
    Sha256::digest(value.to_string()).iter().take(8).fold(0, |digest, byte| digest << 8 | u64::from(*byte))
}

/// Changes whenever founders that were made from the earlier spec should be discarded.
pub fn founding_digest(settings: &Settings, objects: &Objects) -> String {
    let (spec, template) = (&objects.cluster.spec, Blueprint::new(settings, objects, None, "").template());
    let storage = (spec.storage.medium, spec.storage.size.bytes(), &spec.storage.storage_class_name);
    let mut parts = vec![json!(to_annotation(template)), json!(spec.replicas), json!(storage), json!(spec.tls)];
    parts.extend(spec.bootstrap.as_ref().map(|bootstrap| json!(bootstrap)));
    format!("{:x}", digest(parts.into()))
}

pub fn to_annotation(template: Template) -> String {
    format!("{:x}.{:x}.{:x}", template.fixed, template.image, template.resources)
}

/// A Pod whose annotation cannot be read counts as outdated.
pub fn of_pod(pod: &Pod) -> Template {
    from_annotation(pod.annotations().get(ANNOTATION).map_or("", String::as_str))
}

pub fn from_annotation(text: &str) -> Template {
    let mut parts = text.split('.').map(|part| u64::from_str_radix(part, 16).unwrap_or_default());
    let mut next = || parts.next().unwrap_or_default();
    Template { fixed: next(), image: next(), resources: next(), tls: 0 }
}

/// Each member's template, worked out once for each version of what it is made from.
#[derive(Default)]
pub struct Templates(Mutex<HashMap<String, (Source, Template)>>);

type Source = (Option<i64>, Option<(Option<String>, Option<i64>)>, Medium, Version, u64, Option<[u8; 8]>);

impl Templates {
    pub fn get(&self, name: &str, blueprint: &Blueprint) -> Template {
        let member = blueprint.member.map(|member| (member.uid(), member.metadata.generation));
        let source = (
            blueprint.cluster.metadata.generation,
            member,
            blueprint.medium,
            blueprint.version.clone(),
            blueprint.size,
            blueprint.token_key(),
        );
        let mut known = self.0.lock();
        match known.get(name) {
            Some((from, template)) if *from == source => *template,
            _ => known.entry(name.into()).insert_entry((source, blueprint.template())).get().1,
        }
    }

    pub fn keep_only(&self, names: &BTreeSet<String>) {
        self.0.lock().retain(|name, _| names.contains(name));
    }
}

#[cfg(test)]
pub(super) mod tests {
    use clap::Parser;

    use super::*;

    pub fn with_blueprint<T>(spec: Value, read: impl FnOnce(&Blueprint) -> T) -> T {
        let settings = crate::Cli::parse_from(["etcd-operator"]).settings;
        let mut cluster = EtcdCluster::new("demo", serde_json::from_value(spec).unwrap());
        cluster.metadata.namespace = Some("shop".into());
        let (medium, version) = (cluster.spec.storage.medium, &cluster.spec.version);
        read(&Blueprint {
            settings: &settings,
            cluster: &cluster,
            member: None,
            medium,
            version,
            size: cluster.spec.storage.size.bytes(),
            signing_key: Some([0; 8]),
            login: login::Held::default(),
        })
    }

    /// If this fails, the new operator would restart every member of every cluster.
    #[test]
    fn the_digests_of_the_default_spec_never_change() {
        assert_eq!(
            with_blueprint(json!({}), |it| to_annotation(it.template())),
            "e1be582aa3f1117e.89d83e2a45724432.c79858f002fa4293"
        );
    }

    #[test]
    fn only_what_reaches_the_pod_outdates_it() {
        let base = with_blueprint(json!({}), |it| it.template());
        #[rustfmt::skip]
        let cases = [
            (json!({"replicas": 5, "selfHeal": {"enabled": false}}),           [false, false, false]),
            (json!({"maintenance": {"reclaimSpace": false}}),                  [false, false, false]),
            (json!({"pod": {"labels": {"a": "b"}}}),                           [false, false, false]),
            (json!({"version": "v3.6.14", "storage": {"size": 8589934592u64}}), [false, false, false]),
            (json!({"resources": {"requests": {"cpu": "0.1"}}}),               [false, false, false]),
            (json!({"auth": {"tokenTTL": "1h"}, "networkPolicy": {"enabled": true}}), [false, false, false]),
            (json!({"auth": {"enabled": true}}),                               [true, false, false]),
            (json!({"options": {"logLevel": "debug"}}),                        [true, false, false]),
            (json!({"version": "3.6.13"}),                                     [false, true, false]),
            (json!({"resources": {"limits": {"memory": "1Gi"}}}),              [false, false, true]),
        ];
        for (spec, expected) in cases {
            let new = with_blueprint(spec.clone(), |it| it.template());
            assert_eq!(
                [new.fixed != base.fixed, new.image != base.image, new.resources != base.resources],
                expected,
                "{spec}"
            );
        }
    }

    #[test]
    fn a_member_is_rolled_for_a_new_signing_key_and_not_for_a_missing_one() {
        let with_key = |signing_key| {
            with_blueprint(json!({"auth": {"enabled": true}}), |it| Blueprint { signing_key, ..*it }.template())
        };
        assert_eq!(with_key(None), with_blueprint(json!({}), |it| it.template()));
        assert_ne!(with_key(Some([1; 8])), with_key(Some([2; 8])));
    }

    #[test]
    fn a_member_is_rolled_for_the_key_that_came_with_a_move_and_not_for_a_password() {
        let with = |has_password, key| {
            with_blueprint(json!({}), |it| Blueprint { login: login::Held { has_password, key }, ..*it }.template())
        };
        assert_eq!(with(true, None), with(false, None));
        assert_ne!(with(true, Some([1; 8])), with(true, None));
    }

    #[test]
    fn the_quota_follows_the_size_unless_it_is_set() {
        #[rustfmt::skip]
        let cases = [
            (json!({}),                                                                     2 << 30),
            (json!({"storage": {"size": "1Gi"}}),                                           256 << 20),
            (json!({"storage": {"size": "1Ti"}}),                                           8 << 30),
            (json!({"storage": {"size": "1Gi"}, "options": {"quotaBackendBytes": "300Mi"}}), 300 << 20),
        ];
        for (spec, expected) in cases {
            assert_eq!(with_blueprint(spec, |it| it.quota()), expected);
        }
    }

    #[test]
    fn a_memory_members_limit_allows_for_its_tmpfs() {
        #[rustfmt::skip]
        let cases = [
            (json!({}),                                          json!({"requests": {"cpu": "100m", "memory": "512Mi"}})),
            (json!({"limits": {"memory": "1Gi"}}),               json!({"requests": {"cpu": "100m", "memory": "1280Mi"}, "limits": {"memory": "2Gi"}})),
            (json!({"limits": {"memory": "1Gi", "cpu": "1"}}),   json!({"requests": {"cpu": "1", "memory": "2Gi"}, "limits": {"cpu": "1", "memory": "2Gi"}})),
        ];
        for (resources, expected) in cases {
            let spec = json!({"storage": {"medium": "Memory", "size": "1Gi"}, "resources": resources});
            assert_eq!(with_blueprint(spec, |it| json!(it.resources())), expected);
        }
    }
}
