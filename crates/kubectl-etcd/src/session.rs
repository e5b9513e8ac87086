//! kubectl's flags, and the API server that they lead to.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow};
use k8s_openapi::NamespaceResourceScope;
use kube::{
    Api, Client, Config, Resource,
    config::{KubeConfigOptions, Kubeconfig},
};
use operator::survey::plainly;

use crate::output::Format;

const DEADLINE: Duration = Duration::from_secs(20);

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Global options")]
pub struct Flags {
    /// The cluster's namespace. Unless set, that of the context
    #[arg(short, long, global = true, value_parser = name)]
    pub namespace: Option<String>,
    /// The kubeconfig context to use
    #[arg(long, global = true)]
    pub context: Option<String>,
    /// The kubeconfig file. Unless set, $KUBECONFIG or ~/.kube/config
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// Print a document for programs to read
    #[arg(short, long, global = true, value_name = "FORMAT")]
    pub output: Option<Format>,
    /// Do not ask for confirmation
    #[arg(short, long, global = true)]
    pub yes: bool,
    /// The namespace of the operator's Lease. Unless set, etcd-operator
    #[arg(long, global = true, env = "KUBECTL_ETCD_OPERATOR_NAMESPACE", value_name = "NAMESPACE", value_parser = name)]
    pub operator_namespace: Option<String>,
}

/// Names go into URLs and label selectors.
pub fn name(text: &str) -> Result<String, String> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    if text.starts_with(is_plain) && text.chars().all(|c| is_plain(c) || "-.".contains(c)) {
        return Ok(text.into());
    }
    Err("give the object's bare name: lower-case letters, digits, '-' and '.'".into())
}

pub struct Session {
    /// Its default namespace is the operator's.
    pub client: Client,
    pub namespace: String,
    pub flags: Flags,
}

impl Session {
    pub async fn open(flags: Flags) -> Result<Self> {
        let options = KubeConfigOptions { context: flags.context.clone(), ..Default::default() };
        let mut config = match (&flags.kubeconfig, &flags.context) {
            (Some(path), _) => Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?,
            (None, Some(_)) => Config::from_kubeconfig(&options).await?,
            (None, None) => Config::infer().await.context("finding a kubeconfig; name one with --kubeconfig")?,
        };
        let operators = flags.operator_namespace.clone().unwrap_or_else(|| api::names::MANAGER.into());
        let of_context = std::mem::replace(&mut config.default_namespace, operators);
        Ok(Self { client: config.try_into()?, namespace: flags.namespace.clone().unwrap_or(of_context), flags })
    }

    pub fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    pub fn operator_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// The flags that take a suggested command to the same API server, each after a space.
    pub fn server_flags(&self) -> String {
        let file = self.flags.kubeconfig.as_ref().map(|path| path.display().to_string());
        let flags = [("kubeconfig", file), ("context", self.flags.context.clone())];
        flags.into_iter().filter_map(|(flag, value)| Some(format!(" --{flag} {}", quoted(&value?)))).collect()
    }
}

fn quoted(word: &str) -> String {
    if word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@".contains(c)) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Gives a call to the API server a deadline, and its failure the API server's own words.
pub async fn call<T>(what: &str, call: impl Future<Output = kube::Result<T>>) -> Result<T> {
    let outcome = tokio::time::timeout(DEADLINE, call).await.map_err(|_| anyhow!("no answer in {DEADLINE:?}"));
    outcome.and_then(|reply| reply.map_err(plainly)).with_context(|| what.to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_word_in_a_suggested_command_survives_the_shell() {
        assert_eq!(super::quoted("arn:aws:eks:cluster/a-1"), "arn:aws:eks:cluster/a-1");
        assert_eq!(super::quoted("Jo's lab"), r"'Jo'\''s lab'");
    }
}
