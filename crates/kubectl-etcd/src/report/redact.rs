//! Keeps secrets out of a report.
//!
//! Wherever an object has room for a user's free text, the value goes. Each such value is then also taken out of every
//! other text, since etcd logs its flags and its environment, and conditions and Events quote logs and specs.

use std::collections::BTreeSet;

use api::names;
use operator::survey::PREFLIGHT;
use serde_json::{Map, Value};

const MARK: &str = "[redacted]";
/// A shorter value, such as `true`, is found all over by chance.
const DISTINCT_FROM: usize = 8;
/// Annotations that only the operator and Kubernetes write.
const PLAIN_ANNOTATIONS: [&str; 5] = [
    "etcd-operator.rs/",
    "pv.kubernetes.io/",
    "volume.kubernetes.io/",
    "volume.beta.kubernetes.io/",
    "endpoints.kubernetes.io/",
];
const PLAIN_VARIABLES: [&str; 5] = ["ETCDCTL_CACERT", "ETCDCTL_CERT", "ETCDCTL_KEY", "GOMAXPROCS", "GOMEMLIMIT"];
/// In a flag of etcd's, or in its value.
const TELLING_WORDS: [&str; 4] = ["password=", "secret=", "discovery-token=", "@"];
/// The fields of etcd's log that hold variables, tokens, and clients' keys and requests.
const PRIVATE_LOG_FIELDS: [&str; 7] =
    ["variable-value", "environment-variable", "token", "request", "request content", "detail", "key"];

#[derive(Default)]
pub(super) struct Redactor {
    private: BTreeSet<String>,
}

impl Redactor {
    /// Takes the free text out of Kubernetes objects, and remembers it.
    pub fn redact(&mut self, value: &mut Value) {
        match value {
            Value::Object(fields) => self.redact_fields(fields),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact(item)),
            // A member's status holds an earlier spec in this way.
            Value::String(text) => {
                if let Ok(mut fields) = serde_json::from_str(text) {
                    self.redact_fields(&mut fields);
                    *text = Value::Object(fields).to_string();
                }
            }
            _ => {}
        }
    }

    fn redact_fields(&mut self, fields: &mut Map<String, Value>) {
        fields.remove("managedFields");
        let is_named =
            |names: &[&str]| fields.get("name").and_then(Value::as_str).is_some_and(|it| names.contains(&it));
        let is_our_container = is_named(&[names::CONTAINER, PREFLIGHT]);
        for (key, field) in fields {
            match key.as_str() {
                "annotations" => {
                    for (key, text) in field.as_object_mut().into_iter().flatten() {
                        let is_plain = PLAIN_ANNOTATIONS.iter().any(|it| key.starts_with(it));
                        if is_plain { self.redact(text) } else { self.hide(text) }
                    }
                }
                "env" | "httpHeaders" => {
                    let all = field.as_array_mut().into_iter().flatten();
                    let users = all.filter(|pair| !PLAIN_VARIABLES.iter().any(|it| pair["name"] == *it));
                    users.filter_map(|pair| pair.get_mut("value")).for_each(|text| self.hide(text));
                }
                "extraArgs" => field.as_array_mut().into_iter().flatten().for_each(|flag| self.hide_value_of(flag)),
                "command" | "args" if !is_our_container => self.hide(field),
                // A Pod may still have a flag that the spec has dropped.
                "command" | "args" => {
                    let flags = field.as_array_mut().into_iter().flatten();
                    let is_telling = |flag: &str| TELLING_WORDS.iter().any(|word| flag.contains(word));
                    flags.filter(|it| it.as_str().is_some_and(is_telling)).for_each(|it| self.hide_value_of(it));
                }
                "volumeAttributes" | "flexVolume" | "gitRepo" => self.hide(field),
                _ => self.redact(field),
            }
        }
    }

    fn hide(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => self.remember(&std::mem::replace(text, MARK.into())),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.hide(field)),
            _ => {}
        }
    }

    /// A number, a duration or a switch is no secret, and is what tuning is made of.
    fn hide_value_of(&mut self, flag: &mut Value) {
        let Some((name, value)) = flag.as_str().and_then(|flag| flag.split_once('=')) else { return };
        let is_switch = value.split(',').all(|it| matches!(it.rsplit('=').next(), Some("true" | "false")));
        if !is_switch && value.parse::<f64>().is_err() && humantime::parse_duration(value).is_err() {
            self.remember(value);
            self.remember(&format!("{name}={value}"));
            *flag = format!("{name}={MARK}").into();
        }
    }

    /// Also as a log in JSON would have it.
    fn remember(&mut self, text: &str) {
        let escaped = Value::from(text).to_string();
        let forms = [text, &escaped[1..escaped.len() - 1]];
        self.private.extend(forms.into_iter().filter(|_| text.len() >= DISTINCT_FROM).map(String::from));
    }

    /// Takes what was remembered out of `text`, and whatever looks like a key or a token.
    pub fn scrub(&self, text: &str) -> String {
        let mut private: Vec<_> = self.private.iter().filter(|value| text.contains(*value)).collect();
        private.sort_by_key(|value| std::cmp::Reverse(value.len()));
        let mut text = private.into_iter().fold(text.to_owned(), |text, value| text.replace(value, MARK));
        for field in PRIVATE_LOG_FIELDS {
            // The record is JSON in a string, and holds lines of the log.
            for quote in ["\"", "\\\""] {
                text = cut(&text, &format!("{quote}{field}{quote}:{quote}"), |rest| until(rest, quote));
            }
        }
        text = cut(&text, "PRIVATE KEY-----", |rest| match rest.find("-----END") {
            Some(end) if !rest[..end].contains("-----") => end,
            _ => span(rest, "+/=\n\r\\"),
        });
        cut(&text, "eyJhbGci", |rest| span(rest, "-_."))
    }

    /// [`Self::scrub`] for every string in `value`.
    pub fn scrub_all(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.scrub(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.scrub_all(item)).collect(),
            Value::Object(fields) => fields.into_iter().map(|(key, field)| (key, self.scrub_all(field))).collect(),
            other => other,
        }
    }
}

/// After each `opening`, replaces as many bytes as `length` finds.
fn cut(mut text: &str, opening: &str, length: impl Fn(&str) -> usize) -> String {
    let mut kept = String::new();
    while let Some((before, rest)) = text.split_once(opening) {
        kept.extend([before, opening, MARK]);
        text = &rest[length(rest)..];
    }
    kept + text
}

/// Up to the `quote` that ends a string or, since a log may be cut short, to the end of the line.
fn until(text: &str, quote: &str) -> usize {
    let line = text.split('\n').next().unwrap_or(text);
    let mut quotes = line.match_indices(quote).map(|(index, _)| index);
    quotes.find(|index| !line[..*index].ends_with('\\')).unwrap_or(line.len())
}

fn span(text: &str, others: &str) -> usize {
    text.find(|c: char| !c.is_ascii_alphanumeric() && !others.contains(c)).unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_free_text_of_an_object_is_left_in_it_or_in_a_log_that_quotes_it() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let cores: Vec<String> = (0..9).map(|_| (0..12).map(|_| rng.alphabetic()).collect()).collect();
            let secret: Vec<_> =
                cores.iter().map(|core| format!("{}{core}", rng.choice(["", "\"", "é ", "a\\b\n"]).unwrap())).collect();
            let sidecar = json!({
                "name": "agent", "command": ["sh", secret[0]], "args": [secret[1]],
                "readinessProbe": {"httpGet": {"httpHeaders": [{"name": "Authorization", "value": secret[2]}]}},
            });
            let flag = format!("--discovery-token={}", secret[3]);
            let etcd = json!({"name": "etcd", "args": ["--name=demo-0", flag], "livenessProbe": {"exec": {"command": [secret[4]]}}});
            let earlier = json!({"pod": {"env": [{"name": "A", "value": secret[8]}]}}).to_string();
            let mut objects = json!([
                {"status": {"lastGoodPod": {"source": earlier}}},
                {"spec": {"containers": [etcd]}, "metadata": {"annotations": {"vault": secret[5], "etcd-operator.rs/template": "1.2.3"}}},
                {"spec": {
                    "options": {"extraArgs": [flag, "--max-txn-ops=256", "--feature-gates=A=true"]},
                    "pod": {"env": [{"name": "A", "value": secret[6]}], "sidecars": [sidecar], "volumes": [{"csi": {"volumeAttributes": {"a": secret[7]}}}]},
                }},
            ]);
            let mut redactor = Redactor::default();
            redactor.redact(&mut objects);
            let log = redactor.scrub(&format!("{}\n{}", json!({"args": secret}), secret.join(" ")));
            let all = format!("{}{log}", redactor.scrub_all(objects));
            assert!(cores.iter().all(|core| !all.contains(core)), "{all}");
            for kept in ["--name=demo-0", "--max-txn-ops=256", "A=true", "1.2.3", "--discovery-token=[redacted]"] {
                assert!(all.contains(kept), "{kept} is not in {all}");
            }
        }
    }

    #[test]
    fn what_no_object_shows_is_known_by_its_shape_wherever_the_text_is_cut_off() {
        let line = r#"{"msg":"recognized","variable-name":"ETCD_A","variable-value":"x\"SECRET","after":"kept"}"#;
        let texts = [
            line.into(),
            json!({"log": line, "after": "kept"}).to_string(),
            r#"{"environment-variable":"ETCD_PASSWORD=SECRET"} kept"#.into(),
            r#"{"request":"key:\"/SECRET\" limit:1"} kept"#.into(),
            r#"{"msg":"trace[1] range","detail":"{range_begin:/SECRET; range_end:; }"} kept"#.into(),
            "failed to parse eyJhbGciOiJIUzI1NiJ9.SECRET.a-b_SECRET kept".into(),
            "-----BEGIN EC PRIVATE KEY-----\nab+/\nSECRET=\n-----END EC PRIVATE KEY----- kept".into(),
        ];
        for text in texts {
            assert!(Redactor::default().scrub(&text).contains("kept"), "{text}");
            for end in 0..=text.len() {
                assert!(!Redactor::default().scrub(&text[..end]).contains("SECRET"), "{}", &text[..end]);
            }
        }
    }
}
