//! `etcd-operator manifests`: the kustomize base, from a binary that has no checkout beside it.

use std::io::Write;

use anyhow::Result;

const NAMESPACE: &str = include_str!("../../../deploy/namespace.yaml");
const OPERATOR: [&str; 4] = [
    include_str!("../../../deploy/operator/rbac.yaml"),
    include_str!("../../../deploy/operator/user-roles.yaml"),
    include_str!("../../../deploy/operator/deployment.yaml"),
    include_str!("../../../deploy/operator/deletion-protection.yaml"),
];
/// The image that those files name.
const IMAGE: &str = "etcd-operator:dev";

#[derive(clap::Args)]
pub struct Args {
    /// The operator's image. None is published: build deploy/Containerfile, and push it where the nodes can pull it.
    #[arg(long, default_value = IMAGE, value_parser = image)]
    image: String,
    /// An existing namespace for the operator to run in. Unless set, the namespace etcd-operator is printed too.
    #[arg(long, short, value_parser = namespace)]
    namespace: Option<String>,
    /// Leave out the CustomResourceDefinitions and the namespace. Deleting the rest leaves every cluster serving.
    #[arg(long)]
    operator_only: bool,
}

fn image(text: &str) -> Result<String, String> {
    let is_reference = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:@[]".contains(c));
    let fix = "give an image reference, such as registry.example.com/etcd-operator:0.1.0";
    is_reference.then(|| text.into()).ok_or_else(|| fix.into())
}

fn namespace(text: &str) -> Result<String, String> {
    let is_label = (1..=63).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
        && text.trim_matches('-') == text;
    let fix = "give a namespace's name: at most 63 of a-z, 0-9 and inner dashes";
    is_label.then(|| text.into()).ok_or_else(|| fix.into())
}

pub fn print(args: &Args) -> Result<()> {
    if !args.operator_only {
        crate::write_crds(None)?;
    }
    Ok(std::io::stdout().write_all(render(args).as_bytes())?)
}

/// Edits the text, so that the reader keeps the comments.
fn render(args: &Args) -> String {
    // Its Pod Security label could shut other Pods out of a namespace that is not ours.
    let own_namespace = (args.namespace.is_none() && !args.operator_only).then_some(NAMESPACE);
    let mut text: String = own_namespace.into_iter().chain(OPERATOR).flat_map(|file| ["---\n", file]).collect();
    if let Some(namespace) = &args.namespace {
        text = text.replace("namespace: etcd-operator", &format!("namespace: \"{namespace}\""));
    }
    text.replace(&format!("image: {IMAGE}"), &format!("image: \"{}\"", args.image))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn objects(image: &str, namespace: Option<&str>, operator_only: bool) -> Vec<Value> {
        let text = render(&Args { image: image.into(), namespace: namespace.map(String::from), operator_only });
        text.split("---\n").skip(1).map(|document| serde_saphyr::from_str(document).unwrap()).collect()
    }

    fn list(value: &Value) -> impl Iterator<Item = &Value> {
        value.as_array().into_iter().flatten()
    }

    #[test]
    fn whatever_image_and_namespace_are_accepted_arrive_as_given_in_every_place() {
        let mut rng = fastrand::Rng::with_seed(1);
        let pieces = ["a", "no", "1", "0", "-", ".", ":", "/", "@", "[", " ", "\"", "\n", "#", "etcd-operator"];
        let mut tried = 0;
        while tried < 20 {
            let [given_image, given_namespace] =
                [(); 2].map(|()| (0..rng.usize(..4)).filter_map(|_| rng.choice(pieces)).collect::<String>());
            let (Ok(image), Ok(namespace)) = (image(&given_image), namespace(&given_namespace)) else { continue };
            let objects = objects(&image, Some(&namespace), false);
            let deployment = objects.iter().find(|it| it["kind"] == "Deployment").unwrap();
            assert_eq!(deployment["spec"]["template"]["spec"]["containers"][0]["image"], given_image);
            assert_eq!(deployment["metadata"]["namespace"], given_namespace);
            let places = objects.iter().flat_map(|it| list(&it["subjects"]).chain([&it["metadata"]]));
            assert!(places.filter_map(|it| it.get("namespace")).all(|it| *it == given_namespace));
            tried += 1;
        }
    }

    #[test]
    fn a_namespace_is_printed_only_when_it_is_ours_and_is_to_be_installed() {
        for (namespace, operator_only, expected) in [(None, false, 1), (Some("kube-system"), false, 0), (None, true, 0)]
        {
            let objects = objects(IMAGE, namespace, operator_only);
            assert_eq!(objects.iter().filter(|it| it["kind"] == "Namespace").count(), expected);
        }
    }

    #[test]
    fn the_users_roles_cover_every_kind_and_nothing_that_is_the_operators_alone() {
        let objects = objects(IMAGE, None, true);
        let granted = |role: &str| {
            let label = format!("rbac.authorization.k8s.io/aggregate-to-{role}");
            let joined = objects.iter().filter(|it| it["metadata"]["labels"][&label] == "true");
            let mut rights = Vec::new();
            for rule in joined.flat_map(|it| list(&it["rules"])) {
                assert_eq!(rule["apiGroups"], json!(["etcd-operator.rs"]));
                for resource in list(&rule["resources"]).filter_map(Value::as_str) {
                    rights.extend(list(&rule["verbs"]).filter_map(Value::as_str).map(|verb| (verb, resource)));
                }
            }
            rights
        };
        let (view, edit, kinds) = (granted("view"), granted("edit"), api::crds().map(|(plural, _)| plural));
        for kind in kinds {
            assert!(view.contains(&("watch", kind)) && edit.contains(&("patch", kind)), "{kind}");
            assert_eq!(edit.contains(&("create", kind)), kind != "etcdmembers", "{kind}");
        }
        assert!(view.iter().all(|(verb, _)| ["get", "list", "watch"].contains(verb)));
        assert!(edit.iter().all(|(_, resource)| kinds.contains(resource) || *resource == "etcdclusters/scale"));
        assert_eq!(granted("admin"), edit);
    }
}
