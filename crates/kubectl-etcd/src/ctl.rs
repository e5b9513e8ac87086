//! `ctl`: etcdctl runs in a member's Pod, so it is of the right version, and no key leaves the cluster.

use std::{
    io::{IsTerminal, Read, Write},
    process::ExitCode,
};

use anyhow::{Context, Result, bail};
use api::names;
use clap_complete::ArgValueCandidates;
use k8s_openapi::{api::core::v1::Pod, apimachinery::pkg::apis::meta::v1::Status};
use kube::{
    ResourceExt,
    api::{AttachParams, ListParams},
};
use operator::survey::{etcd_status, selector_text};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::{
    completion, member, output,
    session::{self, Session, call},
};

const CHUNK: usize = 32 << 10;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: crate::Target,
    /// The member to run in and to ask, by name or serial. Unless set, one that is ready
    #[arg(short, long, value_parser = session::name, add = ArgValueCandidates::new(completion::members))]
    member: Option<String>,
    /// etcdctl's arguments
    #[arg(last = true, required = true, value_name = "ARGUMENT")]
    words: Vec<String>,
}

pub async fn run(session: &Session, args: Args) -> Result<ExitCode> {
    let (pods, cluster) = (session.api::<Pod>(), &args.target.cluster);
    let listed = call("listing the Pods", pods.list(&ListParams::default().labels(&selector_text(cluster)))).await?;
    let wanted = args.member.map(|member| member::full_name(cluster, &member));
    let candidates = listed.iter().filter(|pod| wanted.as_ref().is_none_or(|name| *name == pod.name_any()));
    let pod = candidates.filter(|pod| runs(pod)).min_by_key(|pod| !is_ready(pod)).with_context(|| {
        let who = wanted.map_or("no member".into(), |name| format!("no member {name}"));
        format!("{who} of {cluster} runs in namespace {}; see `kubectl etcd doctor {cluster}`", session.namespace)
    })?;
    if changes_membership(&args.words) {
        output::warn("this goes around the quorum gate, and the operator will undo it; see `kubectl etcd member`");
    }

    let is_piped = !std::io::stdin().is_terminal();
    let params = AttachParams::default().container(names::CONTAINER).stdin(is_piped);
    let (name, command) = (pod.name_any(), ["etcdctl".to_owned()].into_iter().chain(args.words).collect::<Vec<_>>());
    let mut process = call(&format!("running etcdctl in {name}"), pods.exec(&name, command, &params)).await?;
    let status = process.take_status().context("etcdctl gives no status")?;
    if let Some(stdin) = process.stdin() {
        tokio::spawn(feed(stdin));
    }
    tokio::try_join!(relay(process.stdout(), std::io::stdout()), relay(process.stderr(), std::io::stderr()))?;
    exit_code(&status.await.context("the connection ended before etcdctl did")?).map(ExitCode::from)
}

fn runs(pod: &Pod) -> bool {
    let is_member = pod.labels().get(names::MEMBER_LABEL) == pod.metadata.name.as_ref();
    let is_running = etcd_status(pod).and_then(|status| status.state.as_ref()?.running.as_ref()).is_some();
    is_member && is_running && pod.metadata.deletion_timestamp.is_none()
}

fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

fn changes_membership(words: &[String]) -> bool {
    words.windows(2).any(|pair| pair[0] == "member" && ["add", "remove"].contains(&pair[1].as_str()))
}

async fn feed(mut remote: impl AsyncWrite + Unpin) -> Result<()> {
    let read = || {
        let mut chunk = vec![0; CHUNK];
        let length = std::io::stdin().read(&mut chunk).unwrap_or(0);
        chunk.truncate(length);
        chunk
    };
    loop {
        let chunk = tokio::task::spawn_blocking(read).await?;
        if chunk.is_empty() {
            return Ok(remote.shutdown().await?);
        }
        remote.write_all(&chunk).await?;
    }
}

async fn relay(remote: Option<impl AsyncRead + Unpin>, mut local: impl Write) -> Result<()> {
    let (mut remote, mut chunk) = (remote.context("etcdctl's output is not attached")?, Vec::with_capacity(CHUNK));
    while remote.read_buf(&mut chunk).await? > 0 {
        local.write_all(&chunk)?;
        local.flush()?;
        chunk.clear();
    }
    Ok(())
}

fn exit_code(status: &Status) -> Result<u8> {
    let mut causes = status.details.iter().flat_map(|details| details.causes.iter().flatten());
    let code = causes.find(|cause| cause.reason.as_deref() == Some("ExitCode"));
    match code.and_then(|cause| cause.message.as_ref()?.parse().ok()) {
        Some(code) => Ok(code),
        None if status.status.as_deref() == Some("Success") => Ok(0),
        None => bail!("etcdctl did not run: {}", status.message.as_deref().unwrap_or("no cause is given")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn etcdctls_exit_code_is_passed_on_and_a_failure_to_start_is_an_error() {
        let cases = [
            (json!({"status": "Success"}), Some(0)),
            (
                json!({"status": "Failure", "details": {"causes": [{"reason": "ExitCode", "message": "128"}]}}),
                Some(128),
            ),
            (json!({"status": "Failure", "message": "executable file not found"}), None),
        ];
        for (status, expected) in cases {
            assert_eq!(exit_code(&serde_json::from_value(status).unwrap()).ok(), expected);
        }
    }
}
