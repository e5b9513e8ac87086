//! Completion of verbs, flags and names, for shells and for kubectl.

use std::{ffi::OsString, io::Write, path::Path, process::ExitCode, time::Duration};

use anyhow::{Context, Result};
use api::{EtcdCluster, EtcdMember};
use clap::CommandFactory;
use clap_complete::{CompleteEnv, CompletionCandidate, env::Shells};
use k8s_openapi::api::core::v1::Node;
use kube::{Api, Resource, ResourceExt, api::ListParams};

use crate::{
    Cli,
    session::{Flags, Session},
};

const PROGRAM: &str = "kubectl-etcd";
/// The program that kubectl runs to complete `kubectl etcd`. It is this one, under another name.
const FOR_KUBECTL: &str = "kubectl_complete-etcd";
const VARIABLE: &str = "KUBECTL_ETCD_COMPLETE";
/// Someone is waiting at a prompt.
const DEADLINE: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = ["bash", "zsh", "fish", "powershell", "elvish"])]
    shell: String,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let shells = Shells::builtins();
    let shell = shells.completer(&args.shell).context("that shell is not supported")?;
    shell.write_registration(VARIABLE, PROGRAM, PROGRAM, PROGRAM, &mut std::io::stdout())?;
    Ok(ExitCode::SUCCESS)
}

/// Answers if it is a shell or kubectl that calls, for completions.
pub fn answer() -> Option<Result<ExitCode>> {
    CompleteEnv::with_factory(Cli::command).var(VARIABLE).complete();
    let mut words = std::env::args_os();
    let program = words.next()?;
    let is_kubectl = Path::new(&program).file_stem()? == FOR_KUBECTL;
    is_kubectl.then(|| {
        Ok(std::io::stdout().write_all(for_kubectl(words.collect()).as_bytes()).map(|()| ExitCode::SUCCESS)?)
    })
}

/// A candidate on each line, and then cobra's directive not to offer files. The last word is the one being typed.
fn for_kubectl(mut words: Vec<OsString>) -> String {
    words.resize(words.len().max(1), OsString::new());
    let last = words.len();
    words.insert(0, PROGRAM.into());
    let offers_flags = words[last].as_encoded_bytes().starts_with(b"-");
    let found = clap_complete::engine::complete(&mut Cli::command(), words, last, None).unwrap_or_default();
    let lines = found.iter().filter_map(|candidate| {
        let value = candidate.get_value().to_str().filter(|value| offers_flags || !value.starts_with('-'))?;
        Some(candidate.get_help().map_or_else(|| format!("{value}\n"), |help| format!("{value}\t{help}\n")))
    });
    lines.collect::<String>() + ":4\n"
}

pub fn clusters() -> Vec<CompletionCandidate> {
    candidates(names(Session::api::<EtcdCluster>))
}

/// Of the cluster that has been typed.
pub fn members() -> Vec<CompletionCandidate> {
    let mut members = names(Session::api::<EtcdMember>);
    members.retain(|member| typed().iter().any(|word| api::names::serial(word, member).is_some()));
    candidates(members)
}

pub fn nodes() -> Vec<CompletionCandidate> {
    candidates(names(|session| Api::<Node>::all(session.client.clone())))
}

fn candidates(names: Vec<String>) -> Vec<CompletionCandidate> {
    names.into_iter().map(CompletionCandidate::new).collect()
}

fn typed() -> Vec<String> {
    std::env::args_os().filter_map(|word| word.into_string().ok()).collect()
}

/// A prompt is no place for an error, so a failure offers nothing.
fn names<K>(api: impl FnOnce(&Session) -> Api<K>) -> Vec<String>
where
    K: Resource + Clone + std::fmt::Debug + serde::de::DeserializeOwned,
{
    let words = typed();
    let flags = Flags {
        namespace: value(&words, "--namespace").or(value(&words, "-n")).and_then(|it| crate::session::name(&it).ok()),
        context: value(&words, "--context"),
        kubeconfig: value(&words, "--kubeconfig").map(Into::into),
        ..Flags::default()
    };
    let list = async {
        let found = api(&Session::open(flags).await.ok()?).list_metadata(&ListParams::default()).await.ok()?;
        Some(found.iter().map(ResourceExt::name_any).collect())
    };
    let in_time = async { tokio::time::timeout(DEADLINE, list).await.ok()? };
    tokio::runtime::Runtime::new().ok().and_then(|runtime| runtime.block_on(in_time)).unwrap_or_default()
}

/// A flag's value, on a line that is not finished and so cannot be parsed. Bash makes a word of each `=`.
fn value(words: &[String], flag: &str) -> Option<String> {
    words.iter().enumerate().rev().find_map(|(index, word)| match word.strip_prefix(flag)? {
        "" => words[index + 1..].iter().find(|word| *word != "=").cloned(),
        joined => Some(joined.trim_start_matches('=').into()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kubectl_is_offered_verbs_flags_and_values() {
        let cases = [
            ("st", "status :4"),
            ("member re", "replace restart resume :4"),
            ("member pause demo demo-0 --dr", "--dry-run :4"),
            ("status demo -o ", "json yaml :4"),
        ];
        for (line, expected) in cases {
            let offered = for_kubectl(line.split(' ').map(OsString::from).collect());
            let values: Vec<_> = offered.lines().filter_map(|line| line.split('\t').next()).collect();
            assert_eq!(values.join(" "), expected, "{line}");
        }
    }

    #[test]
    fn a_flag_is_found_however_it_is_written() {
        for line in ["status -n shop d", "status -nshop d", "-n=shop status", "-n other status -n = shop"] {
            let words: Vec<_> = line.split(' ').map(String::from).collect();
            assert_eq!(value(&words, "-n").as_deref(), Some("shop"), "{line}");
        }
    }
}
