//! The guide's steps, each with the check of what it promises.

use std::{cell::RefCell, collections::BTreeMap};

use anyhow::{Context, Result, ensure};
use api::EtcdMember;
use k8s_openapi::api::core::v1::{ConfigMap, PersistentVolumeClaim, Pod, Secret, Service};
use kube::ResourceExt;
use serde_json::json;

use super::source::{Guard, NAME, Source};
use crate::{
    harness::{Cluster, Ctx, Page, Shell, SteadyClient, during, eventually},
    scenarios::support::none_left,
};

/// The guide gives a wait more time than a scenario has. This is enough for a roll that DNS caches slow down.
const PATIENCE: (&str, &str) = ("--timeout=30m", "--timeout=240s");

pub struct Move {
    /// `demo`, which need not exist. Its clients come by the source's Service.
    pub cluster: Cluster,
    pub source: Source,
    pub shell: Shell,
    pub client: SteadyClient,
    cluster_id: u64,
    /// The source's member IDs, and its Pods.
    founders: BTreeMap<String, u64>,
    processes: BTreeMap<String, (Option<String>, i64)>,
}

impl Move {
    /// Starts the source and its client.
    pub async fn begin(ctx: &Ctx, size: usize, guard: Guard, version: &str) -> Result<Self> {
        let shell = Shell::new(ctx).await?;
        shell.set("SOURCE", NAME).set("CLUSTER", "demo");
        let source = Source::start(ctx, &shell, size, guard, version).await?;
        if guard == Guard::MutualTls {
            source.enable_auth().await?;
        }
        let cluster = ctx.cluster("demo").through(source.entrance());
        let ((cluster_id, founders), client) = (source.membership().await?, cluster.steady_client().await?);
        let processes = processes(&cluster).await?;
        Ok(Self { cluster, source, shell, client, cluster_id, founders, processes })
    }

    /// Runs the block of that section that has those words.
    pub async fn follow(&self, section: &str, words: &str) -> Result<String> {
        let mut block = Page::read("docs/migration.md")?.section(section)?.block("sh", words)?;
        block.text = block.text.replace(PATIENCE.0, PATIENCE.1);
        self.shell.run(&block).await
    }

    pub async fn check_the_source(&self) -> Result<()> {
        self.follow("check-the-source", "adopt").await?;
        self.source_is_as_it_was().await
    }

    /// Applies the printed manifest, with `replicas` in place of its three.
    pub async fn join(&self, replicas: usize) -> Result<()> {
        let printed = self.shell.home.read("cluster.yaml")?;
        ensure!(printed.contains("replicas: 3"), "the manifest is:\n{printed}");
        self.shell.home.write("cluster.yaml", printed.replace("replicas: 3", &format!("replicas: {replicas}")))?;
        self.follow("join", "apply").await?;
        self.has_joined().await
    }

    pub async fn has_joined(&self) -> Result<()> {
        let ours = self.cluster.ready().await?;
        let (cluster_id, mut listed) = self.source.membership().await?;
        ensure!(ours.iter().all(|name| listed.remove(name).is_some()), "etcd does not list all of {ours:?}");
        ensure!(
            (cluster_id, &listed) == (self.cluster_id, &self.founders),
            "cluster {cluster_id:x} also has {listed:x?}"
        );
        let status = self.cluster.status().await?;
        ensure!(status.cluster_id == Some(format!("{cluster_id:x}")), "the status has the ID {:?}", status.cluster_id);
        let foreign = status
            .foreign_members
            .iter()
            .map(|it| (it.name.clone(), u64::from_str_radix(&it.member_id, 16).unwrap_or(0)));
        ensure!(BTreeMap::from_iter(foreign) == self.founders, "the status has {:?}", status.foreign_members);
        self.source_pods_are_untouched().await?;
        self.client.progress().await
    }

    pub async fn switch_the_clients(&self) -> Result<()> {
        self.follow("switch-the-clients", "set selector").await?;
        eventually("the old Service to lead to our members", || async {
            let (old, ours) = (self.cluster.ctx.cluster(NAME).serving().await?, self.cluster.serving().await?);
            ensure!(
                !ours.is_empty() && old.len() == ours.len() && ours.iter().all(|it| old.contains(it)),
                "it has {old:?}"
            );
            Ok(())
        })
        .await?;
        self.client.progress().await
    }

    /// Returns those of the source's members that were the first to be seen gone.
    pub async fn retire(&self) -> Result<Vec<String>> {
        let first = RefCell::new(Vec::new());
        let note_the_gone = || async {
            let (cluster_id, listed) = self.source.membership().await?;
            ensure!(cluster_id == self.cluster_id, "the old name leads to cluster {cluster_id:x}");
            if first.borrow().is_empty() {
                first.replace(self.founders.keys().filter(|it| !listed.contains_key(*it)).cloned().collect());
            }
            Ok(())
        };
        during("the cluster keeps its ID", note_the_gone, self.follow("retire-the-source", "retireSource")).await?;
        let (listed, reported) = (self.source.membership().await?.1, self.cluster.status().await?.foreign_members);
        ensure!(
            listed.keys().all(|name| !self.founders.contains_key(name)) && reported.is_empty(),
            "it is Ready, while etcd lists {listed:x?} and the status {reported:?}"
        );
        let pods = processes(&self.cluster).await?;
        let is_kept = |(name, (uid, _)): (&String, &(Option<String>, i64))| {
            self.processes.get(name).is_some_and(|it| it.0 == *uid)
        };
        ensure!(!pods.is_empty() && pods.iter().all(is_kept), "the source's Pods are {pods:?}");
        self.client.progress().await?;
        Ok(first.into_inner())
    }

    /// With its Secrets, which the manifest still names.
    pub async fn delete_the_source(&self) -> Result<()> {
        self.follow("delete-the-source", "statefulset").await?;
        self.cluster
            .ctx
            .kubectl(&["delete", "secret", NAME, &format!("{NAME}-keys"), "--ignore-not-found"])
            .await
            .map(drop)
    }

    pub async fn go_back(&self) -> Result<()> {
        self.follow("the-way-back", "delete etcdcluster").await?;
        self.is_back().await
    }

    /// Nothing of ours is left, in etcd or in Kubernetes.
    pub async fn is_back(&self) -> Result<()> {
        self.source_is_as_it_was().await?;
        none_left::<EtcdMember>(&self.cluster).await?;
        none_left::<Pod>(&self.cluster).await?;
        none_left::<PersistentVolumeClaim>(&self.cluster).await?;
        none_left::<ConfigMap>(&self.cluster).await?;
        none_left::<Secret>(&self.cluster).await?;
        none_left::<Service>(&self.cluster).await?;
        self.client.progress().await
    }

    async fn source_is_as_it_was(&self) -> Result<()> {
        let (cluster_id, listed) = self.source.membership().await?;
        ensure!((cluster_id, &listed) == (self.cluster_id, &self.founders), "cluster {cluster_id:x} has {listed:x?}");
        self.source_pods_are_untouched().await
    }

    async fn source_pods_are_untouched(&self) -> Result<()> {
        let now = processes(&self.cluster).await?;
        ensure!(now == self.processes, "the source's Pods and restarts were {:?}, and are {now:?}", self.processes);
        Ok(())
    }

    /// The cluster is the source's, with our members alone, and the client noticed nothing.
    pub async fn end(self) -> Result<()> {
        self.cluster.verify_steady(self.client).await?;
        let read = || self.source.ask(async |etcd| etcd.get("greeting", None).await);
        let reply = eventually("the source's first key", read).await?;
        let found = reply.kvs().first().context("the source's first key is gone")?;
        let seen = (reply.header().map(|it| it.cluster_id()), found.value());
        ensure!(seen == (Some(self.cluster_id), &b"hello"[..]) && found.create_revision() == 2, "{reply:?}");
        Ok(())
    }
}

/// The UID and the restarts of each of the source's Pods.
async fn processes(cluster: &Cluster) -> Result<BTreeMap<String, (Option<String>, i64)>> {
    let pods = cluster.ctx.list::<Pod>(&format!("app.kubernetes.io/instance={NAME}")).await?;
    let restarts = |pod: &Pod| json!(pod.status)["containerStatuses"][0]["restartCount"].as_i64().unwrap_or(0);
    Ok(pods.iter().map(|pod| (pod.name_any(), (pod.uid(), restarts(pod)))).collect())
}
