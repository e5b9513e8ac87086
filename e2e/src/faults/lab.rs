//! The lab's own verbs, and the outages of its control plane.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::Fault;

/// Stops cluster DNS, for every namespace.
pub async fn dns_off() -> Result<Fault> {
    switch(&["dns", "off"], &["dns", "on"]).await
}

/// Stops the API server, the controller manager and the scheduler.
pub async fn api_off() -> Result<Fault> {
    switch(&["api", "off"], &["api", "on"]).await
}

/// Runs one verb now, and the other when the fault ends.
pub(super) async fn switch(cause: &[&str], undo: &[&str]) -> Result<Fault> {
    let (cause, undo) = (owned(cause), owned(undo));
    // The guard is made in the same task, so a caller that is cancelled meanwhile still has the fault undone.
    tokio::task::spawn_blocking(move || {
        lab(&cause)?;
        Ok(Fault::new(format!("lab {}", cause.join(" ")), move || lab(&undo)))
    })
    .await?
}

pub(super) fn state() -> Result<PathBuf> {
    variable("LAB_STATE")
}

pub(super) fn lab(arguments: &[String]) -> Result<()> {
    output(arguments).map(drop)
}

pub(super) fn output(arguments: &[String]) -> Result<String> {
    capture(Command::new(variable("LAB")?).args(arguments))
}

pub(super) fn run(command: &mut Command) -> Result<()> {
    capture(command).map(drop)
}

fn capture(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("running {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub(super) fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(ToString::to_string).collect()
}

fn variable(name: &str) -> Result<PathBuf> {
    let value = std::env::var_os(name).with_context(|| format!("{name} is not set: faults need `lab exec`"))?;
    Ok(value.into())
}
