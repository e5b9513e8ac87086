//! Holds real etcd to the table of refusals that the simulator's model of it is held to. It uses plain Pods.

#[path = "../../../crates/plan/tests/simulator/refusals.rs"]
mod refusals;

use std::{
    collections::BTreeSet,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use api::names::{CLIENT_PORT, DATA_DIR, DATA_MOUNT, DEFAULT_REPOSITORY, PEER_PORT};
use etcd_client::{Client, ConnectOptions, MemberAddOptions};
use k8s_openapi::api::core::v1::{Pod, Service};
use refusals::{CASES, Request, Situation, Whom};
use serde_json::json;

use crate::harness::{Ctx, Needs, Scenario, eventually};

/// Three founders, a learner, and one more to be refused.
const PLACES: usize = 5;
const LEARNER: usize = 3;
const UNHEALTHY: &str = "unhealthy cluster";

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("etcd-model", refusals).needs(Needs::Lab).takes(60)]
}

async fn refusals(ctx: Ctx) -> Result<()> {
    let mut etcd = Etcd::new(ctx).await?;
    let mut reached = None;
    for &(situation, request, expected) in CASES {
        if reached.replace(situation) != Some(situation) {
            etcd.arrange(situation).await.with_context(|| format!("arranging {situation:?}"))?;
        }
        // Nothing shows when a connection has lasted five seconds, except that this refusal ends.
        let reply = eventually(&format!("an answer to {request:?} when {situation:?}"), || async {
            let reply = etcd.send(request).await?;
            ensure!(expected == Err(UNHEALTHY) || reply != Err(UNHEALTHY.into()), UNHEALTHY);
            Ok(reply)
        })
        .await?;
        ensure!(reply == expected.map_err(String::from), "{request:?} when {situation:?}: {reply:?}, not {expected:?}");
    }
    Ok(())
}

/// Each member has a place: a Service, so that its address is known before it starts, and a PVC.
struct Etcd {
    ctx: Ctx,
    addresses: Vec<IpAddr>,
    running: BTreeSet<usize>,
}

struct Member {
    place: usize,
    id: u64,
    is_learner: bool,
    is_leader: bool,
    has_started: bool,
}

fn name(place: usize) -> String {
    format!("etcd-{place}")
}

impl Etcd {
    async fn new(ctx: Ctx) -> Result<Self> {
        let mut addresses = Vec::new();
        for name in (0..PLACES).map(name) {
            let ports = json!([{"name": "client", "port": CLIENT_PORT}, {"name": "peer", "port": PEER_PORT}]);
            let spec = json!({"selector": {"place": name}, "ports": ports});
            ctx.apply(json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec})).await?;
            let address = ctx.get::<Service>(&name).await?.spec.and_then(|spec| spec.cluster_ip);
            addresses.push(address.context("the Service has no address")?.parse()?);
        }
        Ok(Self { ctx, addresses, running: BTreeSet::new() })
    }

    fn url(&self, place: usize, port: u16) -> String {
        format!("http://{}", SocketAddr::new(self.addresses[place], port))
    }

    async fn arrange(&mut self, situation: Situation) -> Result<()> {
        match situation {
            Situation::JustConnected => {
                self.start(&[0, 1]).await?;
                self.create_pod(2).await?;
                // The leader knows of it seconds before its Service does.
                eventually("the third founder to connect", || async {
                    ensure!(self.leader().await?.1.iter().all(|member| member.has_started), "it has not started");
                    Ok(())
                })
                .await?;
                self.running.insert(2);
                Ok(())
            }
            Situation::LearnerAndVoterDead => {
                self.start(&[LEARNER]).await?;
                self.stop(LEARNER).await?;
                self.stop_follower().await
            }
            Situation::FourVoters => {
                let dead: Vec<_> = (0..=LEARNER).filter(|place| !self.running.contains(place)).collect();
                self.start(&dead).await
            }
            Situation::OneOfFourDead => self.stop_follower().await,
            // A new member's ID comes from its peer URL and the present second, and a removed ID is refused.
            Situation::Settled => {
                tokio::time::sleep(Duration::from_secs(1)).await;
                Ok(())
            }
            // The requests before these have brought them about.
            Situation::LearnerUnstarted | Situation::OneOfThreeDead | Situation::TwoVoters | Situation::OneVoter => {
                Ok(())
            }
        }
    }

    /// Starts those members, and waits until each has caught up with a leader.
    async fn start(&mut self, places: &[usize]) -> Result<()> {
        for &place in places {
            self.create_pod(place).await?;
            self.running.insert(place);
        }
        for &place in places {
            eventually(&format!("{} to catch up", name(place)), || async {
                let own = self.connect(place).await?.status().await?;
                let (mut leader, _) = self.leader().await?;
                let committed = leader.status().await?.raft_index();
                ensure!(own.raft_applied_index() >= committed, "it is at {} of {committed}", own.raft_applied_index());
                Ok(())
            })
            .await?;
        }
        Ok(())
    }

    async fn create_pod(&self, place: usize) -> Result<()> {
        let (state, last) = if place == LEARNER { ("existing", LEARNER) } else { ("new", LEARNER - 1) };
        let list: Vec<_> = (0..=last).map(|it| format!("{}={}", name(it), self.url(it, PEER_PORT))).collect();
        let name = name(place);
        let metadata = json!({"name": name, "labels": {"place": name}});
        let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
        let container = json!({
            "name": "etcd",
            "image": format!("{DEFAULT_REPOSITORY}:v{}", self.ctx.version),
            "command": [
                "etcd",
                format!("--name={name}"),
                format!("--data-dir={DATA_DIR}"),
                format!("--initial-cluster={}", list.join(",")),
                format!("--initial-cluster-state={state}"),
                format!("--initial-advertise-peer-urls={}", self.url(place, PEER_PORT)),
                format!("--advertise-client-urls={}", self.url(place, CLIENT_PORT)),
                format!("--listen-peer-urls=http://0.0.0.0:{PEER_PORT}"),
                format!("--listen-client-urls=http://0.0.0.0:{CLIENT_PORT}"),
            ],
            "volumeMounts": [{"name": "data", "mountPath": DATA_MOUNT}],
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        });
        let pod = json!({
            "containers": [container],
            "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}],
            // A member that is removed exits with 0, and is to stay down.
            "restartPolicy": "OnFailure",
            "enableServiceLinks": false,
            "securityContext": {
                "runAsNonRoot": true, "runAsUser": 65532, "fsGroup": 65532, "seccompProfile": {"type": "RuntimeDefault"},
            },
        });
        let items = [("PersistentVolumeClaim", claim), ("Pod", pod)]
            .map(|(kind, spec)| json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec}));
        self.ctx.apply(json!({"apiVersion": "v1", "kind": "List", "items": items})).await
    }

    async fn stop(&mut self, place: usize) -> Result<()> {
        self.running.remove(&place);
        self.ctx.delete::<Pod>(&name(place)).await?;
        self.ctx.gone::<Pod>(&name(place)).await
    }

    async fn stop_follower(&mut self) -> Result<()> {
        let (_, members) = eventually("a leader", || self.leader()).await?;
        self.stop(self.find(&members, Whom::Follower).context("there is no follower")?.place).await
    }

    async fn connect(&self, place: usize) -> Result<Client> {
        let options =
            ConnectOptions::new().with_connect_timeout(Duration::from_secs(1)).with_timeout(Duration::from_secs(10));
        Ok(Client::connect([self.url(place, CLIENT_PORT)], Some(options)).await?)
    }

    /// A connection to the leader, and the members that it lists.
    async fn leader(&self) -> Result<(Client, Vec<Member>)> {
        for &place in &self.running {
            let Ok(mut client) = self.connect(place).await else { continue };
            let Ok(status) = client.status().await else { continue };
            if status.header().is_none_or(|header| header.member_id() != status.leader()) {
                continue;
            }
            let listed = client.member_list().await?;
            let members = listed.members().iter().filter_map(|member| {
                let place = (0..PLACES).find(|place| member.peer_urls() == [self.url(*place, PEER_PORT)])?;
                let (id, is_learner, has_started) =
                    (member.id(), member.is_learner(), !member.client_urls().is_empty());
                Some(Member { place, id, is_learner, is_leader: id == status.leader(), has_started })
            });
            return Ok((client, members.collect()));
        }
        anyhow::bail!("no member leads")
    }

    fn find<'a>(&self, members: &'a [Member], whom: Whom) -> Option<&'a Member> {
        let by_place = members.iter().filter(|it| match whom {
            Whom::Follower => !it.is_learner && !it.is_leader && self.running.contains(&it.place),
            Whom::DeadVoter => !it.is_learner && !self.running.contains(&it.place),
            Whom::Learner => it.is_learner,
            Whom::Stranger => false,
        });
        by_place.min_by_key(|it| it.place)
    }

    /// The inner error is etcd's refusal.
    async fn send(&self, request: Request) -> Result<Result<(), String>> {
        let (mut leader, members) = self.leader().await?;
        let (Request::Add(whom) | Request::Promote(whom) | Request::Remove(whom)) = request;
        let free = (0..PLACES).find(|place| members.iter().all(|it| it.place != *place));
        let (place, id) = match self.find(&members, whom) {
            Some(member) => (member.place, member.id),
            None => (free.filter(|_| whom == Whom::Stranger).with_context(|| format!("there is no {whom:?}"))?, 1),
        };
        let as_learner = Some(MemberAddOptions::new().with_is_learner());
        let reply = match request {
            Request::Add(_) => leader.member_add([self.url(place, PEER_PORT)], as_learner).await.map(drop),
            Request::Promote(_) => leader.member_promote(id).await.map(drop),
            Request::Remove(_) => leader.member_remove(id).await.map(drop),
        };
        match reply {
            Err(etcd_client::Error::GRpcStatus(status)) if status.message().starts_with("etcdserver: ") => {
                Ok(Err(status.message().trim_start_matches("etcdserver: ").into()))
            }
            other => Ok(Ok(other?)),
        }
    }
}
