//! How the source's etcd is set up, as far as its Pod's spec tells. A configuration file stays unread.

use k8s_openapi::api::core::v1::{Container, EnvVar, KeyToPath, Pod, Volume};

/// A key of a Secret.
pub type SecretKey = (String, String);

pub struct Settings<'a> {
    container: &'a Container,
    volumes: &'a [Volume],
}

impl<'a> Settings<'a> {
    pub fn of(pod: &'a Pod) -> Option<Self> {
        let spec = pod.spec.as_ref()?;
        let has_port = |it: &&Container| {
            it.ports.iter().flatten().any(|port| port.container_port == i32::from(api::names::CLIENT_PORT))
        };
        let named = spec.containers.iter().find(|it| it.name == "etcd");
        let container = named.or_else(|| spec.containers.iter().find(has_port)).or(spec.containers.first())?;
        Some(Self { container, volumes: spec.volumes.as_deref().unwrap_or_default() })
    }

    /// The value of a flag, or of the variable that stands for it. A switch with no value is `true`.
    pub fn flag(&self, name: &str) -> Option<&'a str> {
        // etcd is often started by a script that is itself an argument.
        let line = self.container.command.iter().chain(&self.container.args).flatten();
        let mut words = line.flat_map(|it| it.split_whitespace()).filter(|word| *word != "\\").peekable();
        let mut found = None;
        while let Some(word) = words.next() {
            let word = word.trim_matches(['"', '\'']);
            let Some(flag) = word.strip_prefix("--") else { continue };
            match flag.split_once('=') {
                Some((flag, value)) if flag == name => found = Some(value),
                None if flag == name => found = Some(words.next_if(|next| !next.starts_with('-')).unwrap_or("true")),
                _ => {}
            }
        }
        found.map(|value| value.trim_matches(['"', '\''])).or_else(|| self.variable(&variable_for(name)))
    }

    /// [`Self::flag`], unless the shell or the kubelet has yet to fill something in.
    pub fn literal(&self, name: &str) -> Option<&'a str> {
        self.flag(name).filter(|value| !value.is_empty() && !value.contains(['$', '`']))
    }

    /// It is set, but only the running container knows to what.
    pub fn is_hidden(&self, name: &str) -> bool {
        match self.flag(name) {
            Some(value) => !value.is_empty() && self.literal(name).is_none(),
            None => self.entry(&variable_for(name)).is_some_and(|it| it.value_from.is_some()),
        }
    }

    fn entry(&self, name: &str) -> Option<&'a EnvVar> {
        self.container.env.iter().flatten().rfind(|it| it.name == name)
    }

    fn variable(&self, name: &str) -> Option<&'a str> {
        self.entry(name)?.value.as_deref()
    }

    /// Where the Bitnami chart keeps root's password.
    pub fn root_password(&self) -> Option<SecretKey> {
        let variable = self.entry("ETCD_ROOT_PASSWORD");
        let named = variable.and_then(|it| it.value_from.as_ref()?.secret_key_ref.as_ref());
        let named = named.map(|it| (it.name.clone(), it.key.clone()));
        named.or_else(|| self.secret_behind(self.variable("ETCD_ROOT_PASSWORD_FILE")?))
    }

    fn secret_behind(&self, path: &str) -> Option<SecretKey> {
        let (folder, file) = path.rsplit_once('/')?;
        let mut mounts = self.container.volume_mounts.iter().flatten();
        let mount = mounts.find(|it| it.mount_path.trim_end_matches('/') == folder)?;
        let volume = self.volumes.iter().find(|it| it.name == mount.name)?;
        let within = |secret: &str, items: &Option<Vec<KeyToPath>>| {
            let key = match items {
                Some(items) => items.iter().find(|item| item.path == file)?.key.as_str(),
                None => file,
            };
            Some((secret.to_owned(), key.to_owned()))
        };
        let whole = volume.secret.as_ref().and_then(|it| within(it.secret_name.as_deref()?, &it.items));
        let mut projected = volume.projected.iter().flat_map(|it| it.sources.iter().flatten());
        whole.or_else(|| projected.find_map(|it| it.secret.as_ref().and_then(|it| within(&it.name, &it.items))))
    }

    /// The PVC that holds the data directory, or else the container's first.
    pub fn claim(&self) -> Option<&'a str> {
        let claimed = self.container.volume_mounts.iter().flatten().filter_map(|mount| {
            let volume = self.volumes.iter().find(|it| it.name == mount.name)?;
            Some((mount.mount_path.as_str(), volume.persistent_volume_claim.as_ref()?.claim_name.as_str()))
        });
        let holds_data = |(path, _): &(&str, &str)| self.flag("data-dir").is_some_and(|it| it.starts_with(path));
        claimed.clone().find(holds_data).or(claimed.clone().next()).map(|(_, claim)| claim)
    }

    pub fn container(&self) -> &'a Container {
        self.container
    }
}

fn variable_for(flag: &str) -> String {
    format!("ETCD_{}", flag.to_uppercase().replace('-', "_"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn pod(mut etcd: Value, volumes: Value) -> Pod {
        etcd["name"] = json!("etcd");
        serde_json::from_value(json!({"spec": {"containers": [{"name": "proxy"}, etcd], "volumes": volumes}})).unwrap()
    }

    #[test]
    fn a_flag_is_found_however_it_is_given() {
        let env = |value: &str| json!([{"name": "ETCD_MAX_TXN_OPS", "value": value}]);
        #[rustfmt::skip]
        let cases = [
            (json!({"args": ["--max-txn-ops=9"]}),                                       Some("9")),
            (json!({"command": ["etcd", "--max-txn-ops", "9", "--name=a"]}),             Some("9")),
            (json!({"command": ["sh", "-c", "exec etcd \\\n --max-txn-ops \\\n '9'"]}),  Some("9")),
            (json!({"args": ["--max-txn-ops=1", "--max-txn-ops=9"]}),                    Some("9")),
            (json!({"args": ["--max-txn-ops", "--name=a"]}),                             Some("true")),
            (json!({"env": env("9")}),                                                   Some("9")),
            (json!({"env": env("$(MOST)")}),                                             None),
            (json!({"args": ["--max-txn-ops-of-another=9"]}),                            None),
        ];
        for (etcd, expected) in cases {
            let pod = pod(etcd.clone(), json!([]));
            assert_eq!(Settings::of(&pod).unwrap().literal("max-txn-ops"), expected, "{etcd}");
        }
    }

    #[test]
    fn the_last_value_of_a_flag_is_found_among_any_other_words() {
        let mut rng = fastrand::Rng::with_seed(7);
        let noise = ["--", "-", "--other", "--other=", "=", "\\", "'", "\"", "é", "", "--name-x=1", "etcd"];
        for round in 0..500 {
            let mut words: Vec<String> = (0..rng.usize(..8)).map(|_| rng.choice(noise).unwrap().into()).collect();
            let value = format!("v{round}");
            let given = if rng.bool() { format!("--name={value}") } else { format!("--name {value}") };
            words.insert(rng.usize(..=words.len()), given);
            let pod = pod(json!({"args": if rng.bool() { vec![words.join(" ")] } else { words.clone() }}), json!([]));
            assert_eq!(Settings::of(&pod).unwrap().flag("name"), Some(value.as_str()), "{words:?}");
        }
    }

    #[test]
    fn roots_password_is_traced_to_its_secret() {
        let by_variable = json!({"env": [{"name": "ETCD_ROOT_PASSWORD", "valueFrom": {"secretKeyRef": {"name": "old", "key": "pw"}}}]});
        let by_file = json!({
            "env": [{"name": "ETCD_ROOT_PASSWORD_FILE", "value": "/secrets/pw"}],
            "volumeMounts": [{"name": "s", "mountPath": "/secrets/"}],
        });
        #[rustfmt::skip]
        let cases = [
            (by_variable,     json!([]),                                                                                       Some("pw")),
            (by_file.clone(), json!([{"name": "s", "secret": {"secretName": "old"}}]),                                         Some("pw")),
            (by_file.clone(), json!([{"name": "s", "secret": {"secretName": "old", "items": [{"key": "k", "path": "pw"}]}}]),  Some("k")),
            (by_file.clone(), json!([{"name": "s", "projected": {"sources": [{"secret": {"name": "old"}}]}}]),                 Some("pw")),
            (by_file,         json!([{"name": "s", "emptyDir": {}}]),                                                          None),
        ];
        for (etcd, volumes, key) in cases {
            let pod = pod(etcd, volumes.clone());
            assert_eq!(
                Settings::of(&pod).unwrap().root_password(),
                key.map(|key| ("old".into(), key.into())),
                "{volumes}"
            );
        }
    }
}
