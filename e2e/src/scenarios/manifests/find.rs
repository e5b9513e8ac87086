//! Every manifest in the docs and the examples. A block that cannot be placed is an error, so none is missed.
//!
//! docs/development.md tells writers the convention.

use anyhow::{Context, Result, bail, ensure};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag};
use serde_json::Value;

use super::{
    files::{self, File},
    fragment::{self, API_VERSION},
    script::Reader,
};

pub struct Manifest {
    /// `path:line` of its block, or the path of its file.
    pub place: String,
    pub body: Body,
}

pub enum Body {
    /// `text` is as written, unless the objects had to be completed or taken out of their namespace.
    Objects { text: String, objects: Vec<Value> },
    /// For the Helm chart.
    Values(String),
}

pub fn all() -> Result<Vec<Manifest>> {
    let (mut manifests, mut wrong) = (Vec::new(), Vec::new());
    let examples = files::examples()?.into_iter().map(|file| (file.path, yaml("", &file.text).map(Vec::from_iter)));
    for (place, bodies) in files::markdown()?.iter().flat_map(in_page).chain(examples) {
        match bodies {
            Ok(bodies) => manifests.extend(bodies.into_iter().map(|body| Manifest { place: place.clone(), body })),
            Err(error) => wrong.push(format!("{place}: {error:#}")),
        }
    }
    ensure!(wrong.is_empty(), "see docs/development.md#the-docs about these blocks:\n{}", wrong.join("\n"));
    Ok(manifests)
}

/// What each block of code holds, with its place.
fn in_page(page: &File) -> Vec<(String, Result<Vec<Body>>)> {
    let (mut found, mut reader) = (Vec::new(), Reader::default());
    let mut events = Parser::new_ext(&page.text, Options::ENABLE_TABLES).into_offset_iter();
    let mut is_in_runbooks = false;
    while let Some((event, range)) = events.next() {
        if let Event::Start(Tag::Heading { level: HeadingLevel::H2, .. }) = event {
            is_in_runbooks = page.path == "docs/operations.md" && page.text[range.clone()].trim() == "## Runbooks";
        }
        let Event::Start(Tag::CodeBlock(kind)) = event else { continue };
        let info = if let CodeBlockKind::Fenced(info) = kind { info.to_string() } else { String::new() };
        let mut text = String::new();
        while let Some((Event::Text(part), _)) = events.next() {
            text.push_str(&part);
        }
        // The runbooks' scenarios run these, with the values that only a broken cluster can give.
        if !(is_in_runbooks && info == "sh") {
            found.push((page.place(range.start), in_block(&info, &text, &mut reader)));
        }
    }
    found
}

fn in_block(info: &str, text: &str, reader: &mut Reader) -> Result<Vec<Body>> {
    let (language, mark) = info.split_once(' ').unwrap_or((info, ""));
    if let Some(why) = mark.strip_prefix("unchecked") {
        ensure!(!why.trim_matches([':', ' ']).is_empty(), "say why it is unchecked");
        let is_ours = text.lines().any(|line| line.starts_with("apiVersion:") && line.contains(API_VERSION));
        ensure!(!is_ours, "a manifest of the operator's own kinds cannot go unchecked");
        return Ok(Vec::new());
    }
    match language {
        "" => bail!("the block names no language"),
        "yaml" | "yml" => Ok(Vec::from_iter(yaml(mark.trim(), text)?)),
        "sh" | "bash" | "shell" => {
            reader.read(text)?.iter().filter_map(|passed| yaml(&passed.mark, &passed.text).transpose()).collect()
        }
        "console" | "text" => Ok(Vec::new()),
        _ if text.contains("apiVersion") && text.contains(API_VERSION) => bail!("write this manifest as yaml"),
        _ => Ok(Vec::new()),
    }
}

fn yaml(mark: &str, text: &str) -> Result<Option<Body>> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(text).context("it is not YAML")?;
    ensure!(!documents.is_empty(), "it is empty");
    if mark == "values" {
        return Ok(Some(Body::Values(text.into())));
    }
    let mut objects = Vec::new();
    for document in documents.iter().cloned() {
        let mut object = match mark {
            // It is read by kustomize, not by an API server.
            _ if document["kind"] == "Kustomization" || document["kind"] == "Component" => continue,
            _ if document["apiVersion"].is_string() && document["kind"].is_string() => document,
            "" if document["spec"].is_object() || document["metadata"].is_object() => {
                fragment::complete("EtcdCluster", document)?
            }
            "" => bail!("it has no apiVersion and kind, no spec, and no mark that says where it goes"),
            place => fragment::complete(place, document)?,
        };
        if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.remove("namespace");
        }
        objects.push(object);
    }
    let text = if objects == documents { text.into() } else { objects.iter().map(Value::to_string).collect() };
    Ok((!objects.is_empty()).then_some(Body::Objects { text, objects }))
}

#[cfg(test)]
mod tests {
    use api::{EtcdCluster, EtcdMember, EtcdRecovery, EtcdSnapshot, EtcdSnapshotSchedule, EtcdUser};
    use serde::de::DeserializeOwned;

    use super::*;

    fn summary(markdown: &str) -> String {
        let blocks = in_page(&File { path: "a.md".into(), text: markdown.into() });
        let Ok(bodies) = blocks.into_iter().map(|block| block.1).collect::<Result<Vec<_>>>() else {
            return "refused".into();
        };
        let kinds = bodies.into_iter().flatten().flat_map(|body| match body {
            Body::Objects { objects, .. } => objects.iter().map(|it| it["kind"].as_str().unwrap().to_owned()).collect(),
            Body::Values(_) => vec!["values".to_owned()],
        });
        kinds.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_block_is_checked_or_excused_or_refused() {
        #[rustfmt::skip]
        let cases = [
            ("```yaml\n{apiVersion: v1, kind: Pod}\n---\n{apiVersion: v1, kind: Secret}\n```", "Pod Secret"),
            ("1. Set\n\n   ~~~yaml\n   spec: {replicas: 5}\n   ~~~",                           "EtcdCluster"),
            ("```yaml EtcdSnapshot.spec\nprefix: a\n```",                                      "EtcdSnapshot"),
            ("```yaml values\nreplicas: 1\n```",                                               "values"),
            ("```sh\nkubectl apply -f - <<EOF\n{apiVersion: v1, kind: Pod}\nEOF\n```",         "Pod"),
            ("```sh\nkubectl patch em a -p '{\"spec\": {}}'\n```",                             "EtcdMember"),
            ("```yaml unchecked: for Prometheus\nscrape_configs: []\n```",                     ""),
            ("```text\nspec: {}\n```",                                                         ""),
            ("```yaml\nprefix: a\n```",                                                        "refused"),
            ("```yaml\nspec: {a: 1, a: 2}\n```",                                               "refused"),
            ("```yaml\nspec: [\n```",                                                          "refused"),
            ("```\nspec: {}\n```",                                                             "refused"),
            ("Text\n\n    spec: {}",                                                           "refused"),
            ("```yaml unchecked\na: b\n```",                                                   "refused"),
            ("```yaml unchecked: no\napiVersion: etcd-operator.rs/v1beta1\n```",               "refused"),
            ("```json\n{\"apiVersion\": \"etcd-operator.rs/v1beta1\"}\n```",                   "refused"),
        ];
        for (markdown, expected) in cases {
            assert_eq!(summary(markdown), expected, "{markdown}");
        }
    }

    #[test]
    fn only_the_commands_of_the_runbooks_are_left_to_their_scenarios() {
        let blocks = "```sh\ntrue\n```\n```yaml\nspec: {}\n```\n";
        let text = format!("## Runbooks\n### One\n{blocks}## After\n{blocks}");
        for (path, expected) in [("docs/operations.md", 3), ("docs/other.md", 4)] {
            assert_eq!(in_page(&File { path: path.into(), text: text.clone() }).len(), expected, "{path}");
        }
    }

    #[test]
    fn every_block_of_the_docs_is_placed_and_the_operator_can_read_its_own_kinds() {
        fn read<K: DeserializeOwned>(object: Value) -> serde_json::Result<()> {
            serde_json::from_value::<K>(object).map(drop)
        }
        let manifests = all().unwrap_or_else(|error| panic!("{error:#}"));
        for page in ["README.md", "docs/quickstart.md", "docs/members.md", "deploy/examples/demo.yaml"] {
            assert!(manifests.iter().any(|it| it.place.starts_with(page)), "nothing was found in {page}");
        }
        for Manifest { place, body } in manifests {
            let Body::Objects { objects, .. } = body else { continue };
            for object in objects {
                let outcome = match object["kind"].as_str().unwrap() {
                    "EtcdCluster" => read::<EtcdCluster>(object),
                    "EtcdMember" => read::<EtcdMember>(object),
                    "EtcdRecovery" => read::<EtcdRecovery>(object),
                    "EtcdSnapshot" => read::<EtcdSnapshot>(object),
                    "EtcdSnapshotSchedule" => read::<EtcdSnapshotSchedule>(object),
                    "EtcdUser" => read::<EtcdUser>(object),
                    _ => Ok(()),
                };
                outcome.unwrap_or_else(|error| panic!("{place}: {error}"));
            }
        }
    }
}
