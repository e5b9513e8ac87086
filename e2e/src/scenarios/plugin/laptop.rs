//! A user's machine. Its processes have a group of their own, which a filter in the lab's network lets reach only the
//! API server and themselves.

use std::{path::PathBuf, process::Stdio};

use anyhow::{Context, Result, ensure};
use api::names::METRICS_PORT;
use serde_json::Value;
use tokio::{io::AsyncWriteExt, process::Command};

use crate::{
    harness::{Cluster, Ctx, Scratch, run},
    scenarios::support::{expect, pod_ip},
};

pub struct Laptop {
    namespace: String,
    group: u32,
    /// Its working folder, which is also first on its PATH.
    pub home: Scratch,
}

pub struct Ran {
    line: String,
    code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn exited(self, code: i32) -> Result<Self> {
        let Self { line, stdout, stderr, .. } = &self;
        ensure!(self.code == Some(code), "`{line}` exited with {:?}, not {code}:\n{stderr}{stdout}", self.code);
        Ok(self)
    }
}

impl Laptop {
    pub async fn new(ctx: &Ctx) -> Result<Self> {
        let (home, group) = (Scratch::new(ctx)?, fastrand::u32(40_000..60_000));
        let plugin: PathBuf = std::env::current_exe()?.with_file_name("kubectl-etcd");
        ensure!(plugin.exists(), "there is no {}: run `cargo build --workspace`", plugin.display());
        for name in ["kubectl-etcd", "kubectl_complete-etcd"] {
            std::os::unix::fs::symlink(&plugin, home.path(name))?;
        }
        let port = kube::Config::infer().await?.cluster_url.port_u16().unwrap_or(443);
        let table = format!("inet laptop_{group}");
        let mut script = format!("add table {table}; add chain {table} out {{ type filter hook output priority 0; }}");
        for rule in [&format!("tcp dport {port} accept"), "ip daddr 127.0.0.1 accept", "counter reject"] {
            script += &format!("; add rule {table} out meta skgid {group} {rule}");
        }
        run("nft", &[&script], "").await?;
        ctx.defer(async move { run("nft", &[&format!("delete table {table}")], "").await.map(drop) });
        Ok(Self { namespace: ctx.namespace.clone(), group, home })
    }

    /// Runs a command whose words have no spaces in them.
    pub async fn command(&self, line: &str, input: &str) -> Result<Ran> {
        let (program, words) = line.split_once(' ').context("a command with no arguments")?;
        let mut child = Command::new(program)
            .args(words.split(' '))
            .env("PATH", format!("{}:{}", self.home.path(""), std::env::var("PATH")?))
            .current_dir(self.home.path(""))
            .gid(self.group)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let mut stdin = child.stdin.take().context("no standard input")?;
        let feed = async move { stdin.write_all(input.as_bytes()).await.ok() };
        let output = tokio::join!(feed, child.wait_with_output()).1?;
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        ensure!(!stdout.contains('\x1b') && !stderr.contains('\x1b'), "`{line}` wrote colour to a pipe");
        if std::env::var_os("E2E_TRACE").is_some() {
            eprintln!("$ {line}\n{stderr}{stdout}");
        }
        Ok(Ran { line: line.into(), code: output.status.code(), stdout, stderr })
    }

    /// Runs the plugin in the scenario's namespace.
    pub async fn run(&self, words: &str, input: &str) -> Result<Ran> {
        self.command(&format!("kubectl etcd -n {} {words}", self.namespace), input).await
    }

    /// Checks the plugin's exit code and its JSON, and returns that.
    pub async fn says(&self, words: &str, code: i32, expected: Value) -> Result<Value> {
        let ran = self.run(&format!("{words} -o json"), "").await?.exited(code)?;
        let document: Value = serde_json::from_str(&ran.stdout).with_context(|| format!("reading {}", ran.stdout))?;
        expect(words, &document, expected).with_context(|| format!("{}{document}", ran.stderr))?;
        Ok(document)
    }

    /// Checks that the filter has stopped nothing, and that it does stop a call to the Pod of `member`.
    pub async fn dialled_only_the_api_server(&self, cluster: &Cluster, member: &str) -> Result<()> {
        let listed = run("nft", &[&format!("list table inet laptop_{}", self.group)], "").await?;
        ensure!(listed.contains("counter packets 0 "), "the plugin dialled something else: {listed}");
        let address = std::net::SocketAddr::from((pod_ip(cluster, member).await?, METRICS_PORT));
        let line = format!("curl -s --noproxy * --max-time 5 http://{address}/pulse");
        run("curl", &line.split(' ').skip(1).collect::<Vec<_>>(), "").await?;
        ensure!(self.command(&line, "").await?.code != Some(0), "the laptop reaches a Pod");
        Ok(())
    }
}
