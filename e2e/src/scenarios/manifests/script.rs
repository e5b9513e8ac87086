//! The YAML and JSON that a shell script hands to its commands.

use std::{collections::BTreeMap, sync::LazyLock};

use anyhow::{Context, Result, ensure};

use super::fragment::API_VERSION;

/// Takes the place of whatever only a run of the script could tell.
const STAND_IN: &str = "demo";

/// Each of our kinds, with the names that kubectl knows it by.
static KINDS: LazyLock<Vec<(String, Vec<String>)>> = LazyLock::new(|| {
    let kinds = api::crds().into_iter().map(|(_, crd)| {
        let names = &crd["spec"]["names"];
        let short = names["shortNames"].as_array().into_iter().flatten();
        let all = short.chain([&names["plural"], &names["singular"]]).filter_map(|name| name.as_str());
        (names["kind"].as_str().unwrap_or_default().to_owned(), all.map(String::from).collect())
    });
    kinds.collect()
});

/// Some YAML, with the mark that it would have as a block of its own.
#[derive(Debug, PartialEq)]
pub struct Passed {
    pub mark: String,
    pub text: String,
}

/// Reads the scripts of one page, in order.
#[derive(Default)]
pub struct Reader {
    variables: BTreeMap<String, String>,
}

impl Reader {
    pub fn read(&mut self, script: &str) -> Result<Vec<Passed>> {
        let (mut passed, mut lines) = (Vec::new(), script.lines());
        while let Some(first) = lines.next() {
            let mut line = first.to_owned();
            // A quote or a backslash carries a command on to the next line.
            while shlex::split(&self.expand(&line)).is_none() {
                line += &format!("\n{}", lines.next().with_context(|| format!("`{first}` has no end"))?);
            }
            let words = shlex::split(&self.expand(&line)).unwrap_or_default();
            let commands = words.split(|word| word == "kubectl").skip(1);
            let patches: Vec<_> = commands.filter_map(|command| Some((patched_kind(command)?, command))).collect();
            for (kind, command) in &patches {
                passed.extend(inline_patch(command).map(|text| Passed { mark: kind.to_string(), text: text.into() }));
            }
            if let Some((end, is_quoted)) = heredoc(&line).filter(|_| !words.is_empty()) {
                let body = lines.by_ref().take_while(|line| line.trim() != end);
                let body: String = body.flat_map(|line| [line, "\n"]).collect();
                let text = if is_quoted { body } else { self.expand(&body) };
                let is_whole = text.contains("apiVersion");
                let mark = match patches.first() {
                    Some((kind, _)) => *kind,
                    None if !is_whole && (line.contains("helm ") || line.contains("values")) => "values",
                    None if is_whole || end == "YAML" || line.contains(".yaml") => "",
                    None => continue,
                };
                passed.push(Passed { mark: mark.into(), text });
            } else {
                let is_manifest = line.contains("apiVersion") && line.contains(API_VERSION);
                ensure!(!is_manifest, "`{first}` holds a manifest that cannot be taken out: make it a heredoc");
            }
            let assignments = words.iter().filter(|word| *word != "export").map_while(|word| word.split_once('='));
            self.variables.extend(assignments.map(|(name, value)| (name.to_owned(), value.to_owned())));
        }
        Ok(passed)
    }

    fn expand(&self, text: &str) -> String {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            expanded += before;
            let (name, length) = match after.chars().next() {
                _ if before.ends_with('\\') => ("", 0),
                Some('(') => ("", enclosed(after, '(', ')')),
                Some('{') => (name_at(&after[1..]), enclosed(after, '{', '}')),
                _ => (name_at(after), name_at(after).len()),
            };
            expanded += if length == 0 { "$" } else { self.variables.get(name).map_or(STAND_IN, String::as_str) };
            rest = &after[length..];
        }
        expanded + rest
    }
}

fn name_at(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default()
}

/// The length up to and with the bracket that closes the first, or 0 if none does.
fn enclosed(text: &str, open: char, close: char) -> usize {
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from(c == open) - i32::from(c == close);
        depth == 0
    });
    end.map_or(0, |end| end + 1)
}

/// The word that ends the line's heredoc, and whether it is quoted.
fn heredoc(line: &str) -> Option<(&str, bool)> {
    let after = line.split_once("<<")?.1.trim_start_matches(['-', ' ']);
    let bare = after.trim_start_matches(['\'', '"', '\\']);
    Some((name_at(bare), bare != after)).filter(|(end, _)| !end.is_empty())
}

/// The kind of ours to which these arguments of kubectl give a merge patch.
fn patched_kind(command: &[String]) -> Option<&'static str> {
    let is_list_of_operations =
        command.iter().any(|word| word == "--type=json") || command.windows(2).any(|pair| pair == ["--type", "json"]);
    let after = &command[command.iter().position(|word| word == "patch")?..];
    // The first word that is neither a flag nor a flag's value.
    let pair = after
        .windows(2)
        .find(|pair| !pair[1].starts_with('-') && (!pair[0].starts_with('-') || pair[0].contains('=')))?;
    let resource = pair[1].split(['/', '.']).next()?.to_lowercase();
    KINDS.iter().find(|kind| !is_list_of_operations && kind.1.contains(&resource)).map(|kind| kind.0.as_str())
}

fn inline_patch(command: &[String]) -> Option<&str> {
    let apart = command.windows(2).find(|pair| pair[0] == "-p" || pair[0] == "--patch").map(|pair| pair[1].as_str());
    let joined = || command.iter().find_map(|word| word.strip_prefix("--patch=").or(word.strip_prefix("-p=")));
    // What another command prints is not the page's text.
    apart.or_else(joined).filter(|patch| *patch != STAND_IN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heredocs_and_patches_are_found_and_expanded() {
        #[rustfmt::skip]
        let cases = [
            ("kubectl apply -f - <<EOF\napiVersion: $(a $(b))\nEOF\necho done",        vec![("", "apiVersion: demo\n")]),
            ("N=5 # isn't 3\ncat <<-YAML | kubectl apply -f -\nspec: ${N} $M\nYAML",   vec![("", "spec: 5 demo\n")]),
            ("N=5\nkubectl apply -f - <<'YAML'\nspec: $N\nYAML",                       vec![("", "spec: $N\n")]),
            ("helm install a b -f - <<EOF\nreplicas: 1\nEOF",                          vec![("values", "replicas: 1\n")]),
            ("kubectl patch ec/a --patch-file /dev/stdin <<EOF\nspec: {}\nEOF",        vec![("EtcdCluster", "spec: {}\n")]),
            ("kubectl patch -n a etcdmember b \\\n  --type=merge -p '{\n}'",           vec![("EtcdMember", "{\n}")]),
            (r#"V=3.7.1; true && kubectl patch etcdusers "$U" -p "{\"a\":\"$U\"}""#,   vec![("EtcdUser", r#"{"a":"demo"}"#)]),
            ("cat > record.json <<JSON\n{}\nJSON\njq . <<<\"$A\"",                     vec![]),
            ("kubectl patch service etcd -p '{}'\nkubectl patch ec a --type json -p []", vec![]),
            ("# kubectl patch ec a -p '{}' <<YAML\nkubectl patch ec a -p \"$(jq -n 1)\"", vec![]),
        ];
        for (script, expected) in cases {
            let passed = Reader::default().read(script).unwrap();
            assert_eq!(Vec::from_iter(passed.iter().map(|it| (&*it.mark, &*it.text))), expected, "{script}");
        }
        for script in ["echo 'open", &format!("echo 'apiVersion: {API_VERSION}' | kubectl apply -f -")] {
            assert!(Reader::default().read(script).is_err(), "{script}");
        }
    }

    #[test]
    fn no_noise_before_a_heredoc_panics_or_changes_what_is_quoted() {
        let pieces = ["$", "(", ")", "{", "}", "'", "\"", "\\", "<<", "é", "A", "=", " ", "\n", "kubectl patch ec -p "];
        let (mut rng, mut found) = (fastrand::Rng::with_seed(8), 0);
        for _ in 0..5_000 {
            let noise: String = (0..rng.usize(..12)).filter_map(|_| rng.choice(pieces)).collect();
            let (mut reader, body) = (Reader::default(), format!("apiVersion: {noise}\n"));
            found += reader.read(&noise).map_or(0, |passed| passed.len());
            let passed = reader.read(&format!("cat <<'END'\n{body}END")).unwrap();
            assert_eq!(passed, [Passed { mark: String::new(), text: body }]);
        }
        assert!(found > 100);
    }
}
