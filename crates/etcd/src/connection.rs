//! The client port of one member, dialled at its address so that no DNS is needed.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use etcd_client::{Certificate, Client, ConnectOptions, GetOptions, Identity, MemberAddOptions, TlsOptions};

use crate::{ASK_DEADLINE, Alarm, alarm::alarm, login::Login, versions::minor};

pub(crate) const CHANGE_DEADLINE: Duration = Duration::from_secs(5);
/// Enough to copy a database of 8 GiB at 5 MB a second.
const DEFRAG_DEADLINE: Duration = Duration::from_secs(30 * 60);

/// PEM, and the name that the member's certificate must carry. With an empty `certificate`, none is shown.
#[derive(Clone, PartialEq, Eq)]
pub struct Credentials {
    pub ca: Vec<u8>,
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
    pub server_name: String,
}

#[derive(Clone, Debug)]
pub struct Status {
    pub cluster_id: u64,
    pub member_id: u64,
    pub leader: Option<u64>,
    pub learner: bool,
    pub applied: u64,
    pub revision: i64,
    pub version: String,
    /// The minor version of its data's format. 3.5 reports neither this nor a downgrade.
    pub storage_minor: Option<u32>,
    /// The minor version to which a downgrade is enabled.
    pub downgrade_to: Option<u32>,
    pub db_size: u64,
    pub db_in_use: u64,
    pub alarms: Vec<Alarm>,
}

#[derive(Clone, Debug)]
pub struct Listed {
    pub id: u64,
    /// Empty until a member that was added has started.
    pub name: String,
    pub peer_urls: Vec<String>,
    pub client_urls: Vec<String>,
    pub started: bool,
    pub learner: bool,
}

#[derive(Clone)]
pub struct Connection {
    /// It takes 4 kB, and every future that holds a connection would have room for it.
    pub(crate) client: Arc<Client>,
    pub(crate) login: Arc<Login>,
    address: SocketAddr,
}

impl Connection {
    /// Nothing is dialled until the first call.
    pub async fn open(address: SocketAddr, credentials: Option<&Credentials>) -> Result<Self> {
        let mut options = ConnectOptions::new().with_connect_timeout(ASK_DEADLINE);
        if let Some(credentials) = credentials {
            let mut tls = TlsOptions::new()
                .ca_certificate(Certificate::from_pem(&credentials.ca))
                .domain_name(&credentials.server_name);
            if !credentials.certificate.is_empty() {
                tls = tls.identity(Identity::from_pem(&credentials.certificate, &credentials.key));
            }
            options = options.with_tls(tls);
        }
        let url = format!("{}://{address}", if credentials.is_some() { "https" } else { "http" });
        let client = Client::connect([&url], Some(options)).await.with_context(|| format!("connecting to {url}"))?;
        Ok(Self { client: client.into(), login: Arc::default(), address })
    }

    pub(crate) async fn call<T>(
        &self,
        what: &str,
        deadline: Duration,
        call: impl Future<Output = Result<T, etcd_client::Error>>,
    ) -> Result<T> {
        let result = match tokio::time::timeout(deadline, call).await {
            Ok(Err(etcd_client::Error::GRpcStatus(status))) => Err(anyhow!("{}", status.message())),
            Ok(result) => result.map_err(anyhow::Error::from),
            Err(_) => Err(anyhow!("no answer in {deadline:?}")),
        };
        result.with_context(|| format!("{what} at {}", self.address))
    }

    pub async fn status(&self) -> Result<Status> {
        let ask =
            || self.call("asking for status", ASK_DEADLINE, async { self.client.maintenance_client().status().await });
        let reply = self.logged_in(ask).await?;
        let header = reply.header().context("a status with no header")?;
        Ok(Status {
            cluster_id: header.cluster_id(),
            member_id: header.member_id(),
            leader: Some(reply.leader()).filter(|id| *id != 0),
            learner: reply.is_learner(),
            applied: reply.raft_applied_index(),
            revision: header.revision(),
            version: reply.version().into(),
            storage_minor: minor(reply.storage_version()),
            downgrade_to: reply.downgrade_info().filter(|it| it.enabled()).and_then(|it| minor(it.target_version())),
            db_size: reply.db_size().try_into().unwrap_or(0),
            db_in_use: reply.raft_used_db_size().try_into().unwrap_or(0),
            alarms: reply.errors().iter().filter_map(|error| alarm(error)).collect(),
        })
    }

    /// The members, as of a moment after this call began. etcd-client's own list is never linearizable, so a read on the
    /// same connection goes first. It fails on a learner, and without quorum.
    pub async fn members(&self) -> Result<Vec<Listed>> {
        let read_then_list = || async {
            // etcd refuses a read during which any user or role changed, which says nothing about its health. A
            // token from before the change stays refused.
            while let Err(error) =
                self.client.kv_client().get("health", Some(GetOptions::new().with_count_only())).await
            {
                if self.login.has_password() || !error.to_string().contains("revision of auth store is old") {
                    return Err(error);
                }
            }
            self.client.cluster_client().member_list().await
        };
        let reply = self.logged_in(|| self.call("listing members", ASK_DEADLINE, read_then_list())).await?;
        let listed = reply.members().iter().map(|member| Listed {
            id: member.id(),
            name: member.name().into(),
            peer_urls: member.peer_urls().to_vec(),
            client_urls: member.client_urls().to_vec(),
            // A founder has its name from the start. Client URLs are listed only once the member itself has run.
            started: !member.client_urls().is_empty(),
            learner: member.is_learner(),
        });
        Ok(listed.collect())
    }

    /// A call that only root may make. One that is refused for want of a login has changed nothing.
    pub(crate) async fn as_root<T, F>(&self, what: &str, deadline: Duration, call: impl Fn(Client) -> F) -> Result<T>
    where
        F: Future<Output = Result<T, etcd_client::Error>>,
    {
        self.logged_in(|| self.call(what, deadline, Box::pin(call(Client::clone(&self.client))))).await
    }

    pub async fn add_learner(&self, peer_url: &str) -> Result<()> {
        let add = |mut client: Client| {
            let (urls, options) = ([peer_url.to_owned()], MemberAddOptions::new().with_is_learner());
            async move { client.member_add(urls, Some(options)).await }
        };
        self.as_root("adding a learner", CHANGE_DEADLINE, add).await.map(drop)
    }

    pub async fn promote(&self, id: u64) -> Result<()> {
        let promote = |mut client: Client| async move { client.member_promote(id).await };
        self.as_root("promoting a learner", CHANGE_DEADLINE, promote).await.map(drop)
    }

    pub async fn remove(&self, id: u64) -> Result<()> {
        let remove = |mut client: Client| async move { client.member_remove(id).await };
        self.as_root("removing a member", CHANGE_DEADLINE, remove).await.map(drop)
    }

    /// Only for a voter: old patches make one of a learner.
    pub async fn set_peer_url(&self, id: u64, peer_url: &str) -> Result<()> {
        let update = |mut client: Client| {
            let urls = [peer_url.to_owned()];
            async move { client.member_update(id, urls).await }
        };
        self.as_root("changing a peer URL", CHANGE_DEADLINE, update).await.map(drop)
    }

    /// The member serves nothing until this ends, and goes on with it if the caller gives up.
    pub async fn defragment(&self) -> Result<()> {
        let defragment = |mut client: Client| async move { client.defragment().await };
        self.as_root("defragmenting", DEFRAG_DEADLINE, defragment).await.map(drop)
    }

    /// Only the leader takes this call.
    pub async fn move_leader(&self, to: u64) -> Result<()> {
        let hand_over = |mut client: Client| async move { client.move_leader(to).await };
        self.as_root("moving leadership", CHANGE_DEADLINE, hand_over).await.map(drop)
    }
}

/// Whether etcd refused a change that it will soon accept, or has just made. It takes no change of membership until its
/// peers have been connected for five seconds.
pub fn is_not_yet(error: &anyhow::Error) -> bool {
    let refusals = [
        "can only promote a learner",
        "too many learner members",
        "member not found",
        "already exist",
        "not leader",
        "leader changed",
    ];
    misses_a_peer(error) || refusals.iter().any(|refusal| says(error, refusal))
}

/// Whether the member that was asked refused a change of membership for the state of its own links.
pub fn misses_a_peer(error: &anyhow::Error) -> bool {
    says(error, "unhealthy cluster")
}

pub(crate) fn says(error: &anyhow::Error, words: &str) -> bool {
    error.root_cause().to_string().contains(words)
}
