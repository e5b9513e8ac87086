//! Signals to a member's etcd.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::target::{entries, state};
use super::{Fault, Target, lab};

impl Target {
    /// The pid of the Pod's etcd, in the lab's pid namespace, while it runs.
    pub fn etcd_pid(&self) -> Option<u32> {
        self.pid_of("etcd")
    }

    /// The pid of the Pod's process of that name.
    pub fn pid_of(&self, program: &str) -> Option<u32> {
        self.processes().find(|(_, name)| name == program).map(|(pid, _)| pid)
    }

    /// `kill -9`. The kubelet starts the container again, after its back-off.
    pub async fn kill(&self) -> Result<()> {
        let pid = self.running_etcd()?;
        self.signal(pid, "KILL")?;
        self.until("exit", || !self.owns(pid)).await
    }

    /// SIGSTOP: the process keeps its sockets and answers nothing.
    pub async fn freeze(&self) -> Result<Fault> {
        let pid = self.running_etcd()?;
        self.signal(pid, "STOP")?;
        let target = self.clone();
        let fault = Fault::new(format!("the freeze of {self}"), move || target.signal(pid, "CONT"));
        self.until("stop", || every_thread_has_stopped(pid)).await?;
        Ok(fault)
    }

    /// Kills etcd now and at each later start. It leaves no last words, so the crash has no recognisable cause.
    pub async fn keep_crashing(&self) -> Result<Fault> {
        self.kill().await?;
        let target = self.clone();
        let killer = tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_millis(100)).await;
                if let Some(Err(error)) = target.etcd_pid().map(|pid| target.signal(pid, "KILL")) {
                    eprintln!("could not crash {target}: {error:#}");
                }
            }
        });
        Ok(Fault::new(format!("the crashes of {self}"), move || {
            killer.abort();
            Ok(())
        }))
    }

    pub(super) fn running_etcd(&self) -> Result<u32> {
        self.etcd_pid().with_context(|| format!("etcd is not running in {self}"))
    }

    /// A process that has exited needs no signal.
    pub(super) fn signal(&self, pid: u32, signal: &str) -> Result<()> {
        if !self.owns(pid) {
            return Ok(());
        }
        let sent = lab::run(Command::new("kill").args(["-s", signal, &pid.to_string()]));
        if self.owns(pid) { sent } else { Ok(()) }
    }

    pub(super) async fn until(&self, verb: &str, done: impl Fn() -> bool) -> Result<()> {
        let deadline = Instant::now() + Duration::from_secs(30);
        while !done() {
            ensure!(Instant::now() < deadline, "etcd in {self} did not {verb}");
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        Ok(())
    }
}

/// A thread in the middle of a write stops only after it, and could undo damage done meanwhile.
fn every_thread_has_stopped(pid: u32) -> bool {
    let threads = entries(format!("/proc/{pid}/task").as_ref()).unwrap_or_default();
    let mut ids = threads.iter().filter_map(|path| path.file_name()?.to_str()?.parse().ok());
    ids.all(|id| state(id).is_none_or(|state| state == 'T'))
}
