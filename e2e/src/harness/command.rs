//! Running programs.

use std::{ffi::OsStr, process::Stdio};

use anyhow::{Context, Result, ensure};
use tokio::{io::AsyncWriteExt, process::Command};

/// Runs a program with `input` on its standard input, and returns its standard output. A failure carries its standard
/// error. The program is killed if the call is cancelled.
pub async fn run(program: impl AsRef<OsStr>, args: &[&str], input: &str) -> Result<String> {
    let line = format!("{} {}", program.as_ref().display(), args.join(" "));
    let mut child = Command::new(program)
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .with_context(|| format!("starting `{line}`"))?;
    let mut stdin = child.stdin.take().context("no standard input")?;
    // A program that exits without reading explains itself better than the broken pipe does.
    let feed = async move { stdin.write_all(input.as_bytes()).await.ok() };
    let (_, output) = tokio::join!(feed, child.wait_with_output());
    let output = output?;
    ensure!(output.status.success(), "`{line}` failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs kubectl in no particular namespace.
pub async fn kubectl(args: &[&str]) -> Result<String> {
    run("kubectl", args, "").await
}
