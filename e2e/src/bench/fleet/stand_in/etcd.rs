//! What a stub cluster answers. It has a membership and a leader, and no keys.

use std::collections::BTreeSet;

use prost::Message;
use tokio::time::Instant;

pub const STATUS: &str = "/etcdserverpb.Maintenance/Status";

const NO_LEADER: &str = "etcdserver: no leader";
const NOT_FOUND: &str = "etcdserver: member not found";
const UNREADABLE: &str = "the stub cannot read this request";
const DATABASE: u64 = 64_000_000;

pub struct Etcd {
    id: u64,
    version: String,
    founded: Instant,
    members: Vec<Listed>,
    /// The member that was last asked to lead.
    preferred: u64,
    pub running: BTreeSet<String>,
    /// When a voter that was down was removed, and how many voters there were with it.
    healing: Option<(Instant, usize)>,
    pub heals: Vec<Heal>,
}

/// From the removal of a voter that was down to the promotion of another.
#[derive(Clone, Copy)]
pub struct Heal {
    pub voters: usize,
    pub began: Instant,
    pub ended: Instant,
}

impl Etcd {
    /// `founders` is etcd's `--initial-cluster`.
    pub fn found(version: &str, founders: &str) -> Self {
        let urls = founders.split(',').filter_map(|pair| Some(pair.split_once('=')?.1));
        Self {
            id: fastrand::u64(1..),
            version: version.into(),
            founded: Instant::now(),
            members: urls.map(|url| Listed::new(url.into(), false)).collect(),
            preferred: 0,
            running: BTreeSet::new(),
            healing: None,
            heals: Vec::new(),
        }
    }

    pub fn knows(&self, name: &str) -> bool {
        self.members.iter().any(|it| it.name == name)
    }

    pub fn start(&mut self, name: &str) {
        self.running.insert(name.into());
        self.announce();
    }

    pub fn stop(&mut self, name: &str) {
        self.running.remove(name);
    }

    fn announce(&mut self) {
        for member in self.members.iter_mut().filter(|it| self.running.contains(&it.name)) {
            member.client_urls = member.peer_urls.iter().map(|url| url.replace(":2380", ":2379")).collect();
        }
    }

    fn voters(&self) -> impl Iterator<Item = &Listed> {
        self.members.iter().filter(|it| !it.is_learner)
    }

    pub fn leader(&self) -> Option<u64> {
        let up: Vec<_> = self.voters().filter(|it| self.running.contains(&it.name)).map(|it| it.id).collect();
        let has_quorum = up.len() > self.voters().count() / 2;
        up.iter().find(|id| **id == self.preferred).or(up.first()).copied().filter(|_| has_quorum)
    }

    /// As if it took a hundred writes a second.
    fn index(&self) -> u64 {
        1 + self.founded.elapsed().as_millis() as u64 / 10
    }

    pub fn metrics(&self, name: &str) -> String {
        let id = self.members.iter().find(|it| it.name == name).map_or(0, |it| it.id);
        let (has_leader, applied) = (u8::from(self.leader().is_some()), self.index());
        format!(
            "etcd_server_id{{server_id=\"{id:x}\"}} 1\netcd_server_has_leader {has_leader}\n\
             etcd_server_proposals_applied_total {applied}\n"
        )
    }

    /// The reply of the member `name` to a call, or its refusal in etcd's words.
    pub fn answer(&mut self, name: &str, path: &str, request: &[u8]) -> Result<Vec<u8>, &'static str> {
        let itself = self.members.iter().find(|it| it.name == name).ok_or(NOT_FOUND)?;
        let header = Some(Header { cluster_id: self.id, member_id: itself.id, revision: self.index() });
        if path == STATUS {
            return Ok(self.status(header, itself.is_learner).encode_to_vec());
        }
        if itself.is_learner {
            return Err("etcdserver: rpc not supported for learner");
        }
        self.leader().ok_or(NO_LEADER)?;
        let (id, mut members) = (|| ById::decode(request).map(|it| it.id).or(Err(UNREADABLE)), Vec::new());
        match path.rsplit('/').next().unwrap_or_default() {
            // A hash of 0 is the same on every member.
            "Range" | "HashKV" | "Alarm" => {}
            "MemberList" => members.clone_from(&self.members),
            "MemberAdd" => members.push(self.add(Addition::decode(request).or(Err(UNREADABLE))?)?),
            "MemberPromote" => self.promote(id()?)?,
            "MemberRemove" => self.remove(id()?)?,
            "MoveLeader" => self.preferred = id()?,
            _ => {
                eprintln!("{name} was asked for {path}, which the stub lacks");
                return Err("the stub lacks this call");
            }
        }
        Ok(Reply { header, members }.encode_to_vec())
    }

    /// The database's size moves at every look too, as one does that is compacted as fast as it grows.
    fn status(&self, header: Option<Header>, is_learner: bool) -> Status {
        let (index, minor) = (self.index(), self.version.rsplit_once('.').map_or("", |(minor, _)| minor));
        Status {
            header,
            version: self.version.clone(),
            db_size: DATABASE + index % 61 * 4096,
            leader: self.leader().unwrap_or(0),
            raft_index: index,
            raft_applied_index: index,
            db_size_in_use: DATABASE - index % 97 * 4096,
            is_learner,
            storage_version: if minor == "3.5" { String::new() } else { format!("{minor}.0") },
        }
    }

    fn add(&mut self, Addition { mut peer_urls, is_learner }: Addition) -> Result<Listed, &'static str> {
        if self.members.iter().any(|it| it.peer_urls == peer_urls) {
            return Err("etcdserver: Peer URLs already exists");
        }
        let added = Listed::new(peer_urls.pop().ok_or(UNREADABLE)?, is_learner);
        self.members.push(added.clone());
        self.announce();
        Ok(added)
    }

    fn promote(&mut self, id: u64) -> Result<(), &'static str> {
        let member = self.members.iter_mut().find(|it| it.id == id).ok_or(NOT_FOUND)?;
        if !member.is_learner || !self.running.contains(&member.name) {
            return Err("etcdserver: can only promote a learner member which is in sync with leader");
        }
        member.is_learner = false;
        self.heals.extend(self.healing.take().map(|(began, voters)| Heal { voters, began, ended: Instant::now() }));
        Ok(())
    }

    fn remove(&mut self, id: u64) -> Result<(), &'static str> {
        let (at, voters) = (self.members.iter().position(|it| it.id == id).ok_or(NOT_FOUND)?, self.voters().count());
        let removed = self.members.remove(at);
        if !removed.is_learner && !self.running.contains(&removed.name) {
            self.healing.get_or_insert((Instant::now(), voters));
        }
        Ok(())
    }
}

// The fields of etcd's rpc.proto that the operator uses.

#[derive(Message)]
struct Header {
    #[prost(uint64, tag = "1")]
    cluster_id: u64,
    #[prost(uint64, tag = "2")]
    member_id: u64,
    #[prost(uint64, tag = "3")]
    revision: u64,
}

#[derive(Message)]
struct Status {
    #[prost(message, optional, tag = "1")]
    header: Option<Header>,
    #[prost(string, tag = "2")]
    version: String,
    #[prost(uint64, tag = "3")]
    db_size: u64,
    #[prost(uint64, tag = "4")]
    leader: u64,
    #[prost(uint64, tag = "5")]
    raft_index: u64,
    #[prost(uint64, tag = "7")]
    raft_applied_index: u64,
    #[prost(uint64, tag = "9")]
    db_size_in_use: u64,
    #[prost(bool, tag = "10")]
    is_learner: bool,
    #[prost(string, tag = "11")]
    storage_version: String,
}

/// Every other reply is a header, and for two calls one or more members.
#[derive(Message)]
struct Reply {
    #[prost(message, optional, tag = "1")]
    header: Option<Header>,
    #[prost(message, repeated, tag = "2")]
    members: Vec<Listed>,
}

#[derive(Clone, Message)]
struct Listed {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(string, repeated, tag = "3")]
    peer_urls: Vec<String>,
    /// Empty until it has run.
    #[prost(string, repeated, tag = "4")]
    client_urls: Vec<String>,
    #[prost(bool, tag = "5")]
    is_learner: bool,
}

#[derive(Message)]
struct Addition {
    #[prost(string, repeated, tag = "1")]
    peer_urls: Vec<String>,
    #[prost(bool, tag = "2")]
    is_learner: bool,
}

#[derive(Message)]
struct ById {
    #[prost(uint64, tag = "1")]
    id: u64,
}

impl Listed {
    /// A peer URL begins with its member's name.
    fn new(url: String, is_learner: bool) -> Self {
        let name = url.rsplit('/').next().and_then(|host| host.split('.').next()).unwrap_or_default().into();
        Self { id: fastrand::u64(1..), name, peer_urls: vec![url], client_urls: Vec::new(), is_learner }
    }
}
