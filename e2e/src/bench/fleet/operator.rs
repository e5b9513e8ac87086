//! The operator's Deployment, and its leading process as the kernel sees it.

use std::{fs, net::SocketAddr, time::Duration};

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::{apps::v1::Deployment, coordination::v1::Lease, core::v1::Pod};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ListParams},
};
use tokio::time::Instant;

use crate::{
    bench::{milestones::holds, probe},
    faults::Target,
    harness::{Ctx, OPERATOR, eventually, kubectl},
};

const DEPLOYMENT: &str = "deployment/etcd-operator";
const PORT: u16 = 8081;
/// The unit of the times in /proc.
pub const TICK: Duration = Duration::from_millis(10);

pub fn pods(ctx: &Ctx) -> Api<Pod> {
    Api::namespaced(ctx.client.clone(), OPERATOR)
}

/// The name of the Pod that holds the Lease.
pub async fn holder(ctx: &Ctx) -> Result<String> {
    let lease = Api::<Lease>::namespaced(ctx.client.clone(), OPERATOR).get(OPERATOR).await?;
    lease.spec.and_then(|spec| spec.holder_identity).filter(|it| !it.is_empty()).context("nobody holds the Lease")
}

/// Stops every operator, and starts as many again. Returns a moment at which none ran.
pub async fn restart(ctx: &Ctx) -> Result<Instant> {
    let deployment = Api::<Deployment>::namespaced(ctx.client.clone(), OPERATOR).get(OPERATOR).await?;
    let replicas = deployment.spec.and_then(|spec| spec.replicas).unwrap_or(1);
    ctx.defer(scale(replicas));
    scale(0).await?;
    until_pods(ctx, 0).await?;
    let stopped = Instant::now();
    scale(replicas).await?;
    Ok(stopped)
}

async fn scale(replicas: i32) -> Result<()> {
    kubectl(&["-n", OPERATOR, "scale", DEPLOYMENT, &format!("--replicas={replicas}")]).await.map(drop)
}

async fn until_pods(ctx: &Ctx, count: usize) -> Result<Vec<String>> {
    eventually(&format!("{count} operator Pods"), || async {
        let names: Vec<_> = pods(ctx).list(&ListParams::default()).await?.iter().map(Pod::name_any).collect();
        ensure!(names.len() == count, "there are {names:?}");
        Ok(names)
    })
    .await
}

/// Replaces the standby, and returns as soon as the new one is ready, which is when a rollout would stop the leader.
pub async fn renew_standby(ctx: &Ctx) -> Result<()> {
    let (before, leader) = (until_pods(ctx, 2).await?, holder(ctx).await?);
    for standby in before.iter().filter(|name| **name != leader) {
        pods(ctx).delete(standby, &DeleteParams::default()).await?;
    }
    eventually("a new standby to be ready", || async {
        let all = pods(ctx).list(&ListParams::default()).await?.items;
        let is_new_and_ready = |pod: &Pod| !before.contains(&pod.name_any()) && holds(pod, "Ready");
        ensure!(all.len() == 2 && all.iter().any(is_new_and_ready), "it is not");
        Ok(())
    })
    .await
}

pub struct Leader {
    pub pod: String,
    pid: u32,
    port: SocketAddr,
}

/// What the operator's /metrics gave.
pub struct Metrics(String);

impl Leader {
    pub async fn find(ctx: &Ctx) -> Result<Self> {
        eventually("an operator to lead", || async {
            let pod = pods(ctx).get(&holder(ctx).await?).await?;
            let pid = Target::of(&pod)?.pid_of(OPERATOR).context("its process does not run")?;
            Ok(Self { pod: pod.name_any(), pid, port: SocketAddr::new(probe::address(&pod)?, PORT) })
        })
        .await
    }

    fn read(&self, file: &str) -> Result<String> {
        fs::read_to_string(format!("/proc/{}/{file}", self.pid)).with_context(|| format!("{} has exited", self.pod))
    }

    /// A time in `stat`, by its number in proc(5).
    fn time(&self, field: usize) -> Result<Duration> {
        let stat = self.read("stat")?;
        let ticks = stat.rsplit_once(") ").and_then(|(_, from_third)| from_third.split(' ').nth(field - 3));
        Ok(TICK.mul_f64(ticks.context("a short stat")?.parse()?))
    }

    pub fn cpu(&self) -> Result<Duration> {
        Ok(self.time(14)? + self.time(15)?)
    }

    pub fn started_at(&self) -> Result<Instant> {
        let uptime = fs::read_to_string("/proc/uptime")?;
        let uptime = Duration::try_from_secs_f64(uptime.split(' ').next().unwrap_or_default().parse()?)?;
        Ok(Instant::now() - uptime.saturating_sub(self.time(22)?))
    }

    /// In MiB.
    pub fn resident(&self) -> Result<f64> {
        self.memory("VmRSS:")
    }

    /// The part of that which is not its binary, in MiB.
    pub fn anonymous(&self) -> Result<f64> {
        self.memory("RssAnon:")
    }

    /// The most that has ever been resident, in MiB.
    pub fn peak(&self) -> Result<f64> {
        self.memory("VmHWM:")
    }

    fn memory(&self, key: &str) -> Result<f64> {
        let status = self.read("status")?;
        let kib = status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next());
        Ok(kib.with_context(|| format!("no {key}"))?.parse::<f64>()? / 1024.0)
    }

    /// Nearly all of them are connections.
    pub fn open_files(&self) -> Result<usize> {
        Ok(fs::read_dir(format!("/proc/{}/fd", self.pid))?.count())
    }

    pub async fn metrics(&self) -> Result<Metrics> {
        etcd::metrics(self.port, Duration::from_secs(30)).await.map(Metrics).context("scraping the operator")
    }

    /// What `work` gives, and the percentage of one core that the operator uses meanwhile.
    pub async fn load_during<T>(&self, work: impl Future<Output = Result<T>>) -> Result<(T, f64)> {
        let (start, before) = (Instant::now(), self.cpu()?);
        let outcome = work.await?;
        Ok((outcome, 100.0 * (self.cpu()? - before).div_duration_f64(start.elapsed())))
    }
}

impl Metrics {
    pub fn series(&self) -> impl Iterator<Item = &str> {
        self.0.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
    }

    /// The sum of the series of that name.
    pub fn sum(&self, name: &str) -> Result<f64> {
        let named = self.series().filter(|line| line.split(['{', ' ']).next() == Some(name));
        let values = named.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok());
        values.reduce(|sum, value| sum + value).with_context(|| format!("the operator has no metric {name}"))
    }

    pub fn reconciles(&self) -> Result<f64> {
        self.sum("etcd_operator_reconciles_total")
    }
}
