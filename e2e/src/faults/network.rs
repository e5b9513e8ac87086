//! Packet filters inside one Pod's own network namespace. They outlive its containers, and end with the Pod.

use std::net::IpAddr;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result, ensure};
use api::names::PEER_PORT;

use super::{Fault, Target, lab};

/// What becomes of the peer traffic that a voter sends to a newcomer. The connections that each of the two opens
/// have an allowance of their own.
#[derive(Clone, Copy, Debug)]
pub enum Throttle {
    /// Connections are refused, so the newcomer cannot start.
    Refused,
    /// This many kilobytes pass, and then nothing.
    StopsAfter(u32),
    /// This many kilobytes pass each second.
    PerSecond(u32),
}

impl Target {
    /// Cuts the member off from its peers. Clients, the kubelet and the operator still reach it.
    pub async fn isolate(&self) -> Result<Fault> {
        let rules = ["sport", "dport"].map(|port| format!("tcp {port} {PEER_PORT} drop"));
        self.filter(&rules, &rules).await
    }

    /// Drops everything that these addresses send to the Pod.
    pub async fn ignore(&self, senders: &[IpAddr]) -> Result<Fault> {
        self.filter(&[format!("{} drop", addresses("saddr", senders)?)], &[]).await
    }

    /// Hinders the peer traffic to all but `known`. Set on the voters, it is in place before a newcomer's Pod exists.
    pub async fn throttle_newcomers(&self, known: &[IpAddr], throttle: Throttle) -> Result<Fault> {
        let hindrance = match throttle {
            Throttle::Refused => {
                let refusal = format!("tcp dport {PEER_PORT} reject with tcp reset");
                return self.filter(&[format!("{} accept", addresses("saddr", known)?), refusal], &[]).await;
            }
            Throttle::StopsAfter(kilobytes) => format!("quota over {kilobytes} kbytes drop"),
            Throttle::PerSecond(kilobytes) => format!("limit rate over {kilobytes} kbytes/second drop"),
        };
        let rules = [
            format!("{} accept", addresses("daddr", known)?),
            format!("tcp sport {PEER_PORT} {hindrance}"),
            format!("tcp dport {PEER_PORT} {hindrance}"),
        ];
        self.filter(&[], &rules).await
    }

    async fn filter(&self, input: &[String], output: &[String]) -> Result<Fault> {
        // A table for each fault lets several overlap in one Pod.
        static TABLES: AtomicU32 = AtomicU32::new(0);
        let table = format!("inet fault_{}_{}", std::process::id(), TABLES.fetch_add(1, Ordering::Relaxed));
        let mut script = format!("add table {table}");
        for (hook, rules) in [("input", input), ("output", output)] {
            script += &format!("; add chain {table} on_{hook} {{ type filter hook {hook} priority 0; }}");
            script.extend(rules.iter().map(|rule| format!("; add rule {table} on_{hook} {rule}")));
        }
        let (target, sandbox) = (self.clone(), self.sandbox()?);
        tokio::task::spawn_blocking(move || {
            nft(sandbox, &script)?;
            Ok(Fault::new(format!("the packet filter of {target}"), move || {
                let removed =
                    if target.owns(sandbox) { nft(sandbox, &format!("delete table {table}")) } else { Ok(()) };
                if target.owns(sandbox) { removed } else { Ok(()) }
            }))
        })
        .await?
    }

    /// The process that holds the Pod's namespaces: in the lab's sandbox image, busybox.
    fn sandbox(&self) -> Result<u32> {
        let holders = self.processes().filter(|(_, name)| name == "busybox");
        holders.map(|(pid, _)| pid).min().with_context(|| format!("{self} has no sandbox"))
    }
}

fn nft(sandbox: u32, script: &str) -> Result<()> {
    lab::run(Command::new("nsenter").args(["--target", &sandbox.to_string(), "--net", "--", "nft", script]))
}

fn addresses(field: &str, addresses: &[IpAddr]) -> Result<String> {
    ensure!(!addresses.is_empty(), "a filter needs at least one address");
    let family = if addresses.iter().all(IpAddr::is_ipv6) { "ip6" } else { "ip" };
    let list: Vec<_> = addresses.iter().map(ToString::to_string).collect();
    Ok(format!("{family} {field} {{ {} }}", list.join(", ")))
}
