//! The addresses of the stand-in's Pods. They are local to the lab's own network, to which every node routes.

use std::{
    fs,
    net::Ipv4Addr,
    sync::atomic::{AtomicU32, Ordering},
};

use anyhow::{Context, Result, ensure};

use crate::harness::Lab;

const RANGE: &str = "10.80.0.0/12";
const FIRST: Ipv4Addr = Ipv4Addr::new(10, 80, 0, 1);
const TABLE: &str = "inet stand_in";

/// No address is given twice.
pub fn new_address() -> Ipv4Addr {
    static NEXT: AtomicU32 = AtomicU32::new(FIRST.to_bits());
    NEXT.fetch_add(1, Ordering::Relaxed).into()
}

pub fn check_limits(clusters: u32) -> Result<()> {
    ensure!(std::env::var("LAB_IP_FAMILY").is_ok_and(|it| it == "4"), "the fleet needs a lab with LAB_IP_FAMILY=4");
    let limits = fs::read_to_string("/proc/self/limits")?;
    let files = limits.lines().find_map(|line| line.strip_prefix("Max open files")?.split_whitespace().next());
    // Each member has two listeners and a connection.
    let (files, needed) =
        (files.context("reading the limit on open files")?.parse().unwrap_or(u32::MAX), 10 * clusters + 500);
    ensure!(
        files >= needed,
        "{clusters} clusters need {needed} open files, and the limit is {files}; raise it with ulimit -n"
    );
    Ok(())
}

/// Its commands go through `lab exec`, so that none can reach the host's network.
pub struct Network(Lab);

impl Network {
    pub fn new(lab: Lab) -> Self {
        Self(lab)
    }

    pub async fn open(&self) -> Result<()> {
        self.route("replace").await
    }

    pub async fn close(&self) -> Result<()> {
        self.route("delete").await
    }

    async fn route(&self, verb: &str) -> Result<()> {
        self.0.run(&["exec", "ip", "route", verb, "local", RANGE, "dev", "lo"]).await.map(drop)
    }

    pub async fn silence(&self, addresses: &[Ipv4Addr]) -> Result<()> {
        let addresses = Vec::from_iter(addresses.iter().map(Ipv4Addr::to_string)).join(", ");
        let mut rules = format!("add table {TABLE}\n");
        for (hook, side) in [("input", "daddr"), ("output", "saddr")] {
            rules += &format!("add chain {TABLE} on_{hook} {{ type filter hook {hook} priority 0; }}\n");
            rules += &format!("add rule {TABLE} on_{hook} ip {side} {{ {addresses} }} drop\n");
        }
        self.nft(&rules).await
    }

    pub async fn mend(&self) -> Result<()> {
        self.nft(&format!("add table {TABLE}\ndelete table {TABLE}")).await
    }

    async fn nft(&self, rules: &str) -> Result<()> {
        self.0.run(&["exec", "nft", rules]).await.map(drop)
    }
}
