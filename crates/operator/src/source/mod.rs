//! Asks the etcd that is being moved in. What its answers mean is for [`plan::foreign`] to say.
//!
//! ```text
//! endpoints, and the URLs that members list --(places)--> addresses --(lines, with keys)--> Sounding --(inspection)
//! ```

mod inspection;
mod keys;
mod lines;
mod places;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result};
use api::{EtcdCluster, Join, Reason};
use etcd::Connection;
use futures::future::join_all;
use keys::Keys;
use kube::{Client, ResourceExt};
use lines::{Door, Lines, Reply};
use parking_lot::Mutex;
use places::Directory;
pub use places::{Dial, Place};
use plan::{
    ClusterId, Hold, MemberId, PeerUrls, Record,
    foreign::{self, Foreign, Inspection, Sounding, Url},
};

use crate::{
    access::login,
    kubernetes::Kubernetes,
    look::{Objects, facts::peer_urls},
    watch::Caches,
};

/// For how long the addresses and the Secrets are not read again: while some member is missed, and while none is.
const ROUTES_LAST: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(30));
/// An inspection writes to the source's log, and to its raft log.
const INSPECTION_LASTS: Duration = Duration::from_secs(5);

/// One look at the source that `cluster` names, as the operator takes it before a move. It changes nothing there.
pub async fn inspect(client: &Client, cluster: &EtcdCluster, dial: Dial) -> Result<Sounding> {
    let join = cluster.spec.bootstrap.as_ref().and_then(|it| it.join.as_ref()).context("the spec names no source")?;
    let (kubernetes, dial) = (&Kubernetes::new(client.clone()), Some(&dial));
    let errand = Errand { kubernetes, dial, cluster, join, joined: None, known: &[], own: Vec::new(), copy: None };
    Ok(Sounder::default().run(&errand).await)
}

/// What one sounding goes by.
struct Errand<'a> {
    kubernetes: &'a Kubernetes,
    /// Present outside the Pods' network.
    dial: Option<&'a Dial>,
    cluster: &'a EtcdCluster,
    join: &'a Join,
    /// The cluster's ID, once the move has begun.
    joined: Option<ClusterId>,
    known: &'a [Foreign],
    /// The addresses of our own Pods, to which the source's Service comes to lead.
    own: Vec<IpAddr>,
    /// The operator's copy of the password.
    copy: Option<String>,
}

impl Errand<'_> {
    fn directory(&self) -> Directory<'_> {
        let namespace = self.cluster.namespace().unwrap_or_default();
        Directory { kubernetes: self.kubernetes, namespace, is_outside: self.dial.is_some() }
    }
}

/// Where the source is dialled, and with what.
struct Routes {
    join: Join,
    keys: Arc<Keys>,
    places: BTreeMap<Url, Result<Vec<Place>, String>>,
    read_at: Instant,
}

/// What the operator keeps in mind about one source.
#[derive(Default)]
pub struct Sounder {
    lines: Lines,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    routes: Option<Arc<Routes>>,
    /// The foreign members, as they were last listed.
    roll: Vec<Foreign>,
    heard_all: bool,
    connections: HashMap<MemberId, Connection>,
    /// With its time, and the generation of the spec and the members that it was of.
    inspection: Option<(Instant, Inspected, Inspection)>,
}

type Inspected = (Option<i64>, Vec<(Foreign, bool)>);

impl Sounder {
    /// Nothing is asked unless a move is ahead or under way.
    pub async fn sound(
        &self,
        kubernetes: &Kubernetes,
        caches: &Caches,
        objects: &Objects,
        record: Option<&Record>,
    ) -> Sounding {
        let cluster = &*objects.cluster;
        let wished = cluster.spec.bootstrap.as_ref().and_then(|bootstrap| bootstrap.join.as_ref());
        let status = cluster.status.as_ref();
        let (join, joined, known) = match record {
            Some(record) => match &record.moving_in {
                Some(under_way) => (wished.or(Some(&under_way.join)), record.cluster_id, &under_way.members[..]),
                None => (wished.filter(|_| !record.is_formed()), None, &[][..]),
            },
            // The record is lost, or yet to be made.
            None => match status.and_then(|it| it.cluster_id.as_ref()?.parse().ok()) {
                Some(id) => {
                    (wished.filter(|_| status.is_some_and(|it| !it.foreign_members.is_empty())), Some(id), &[][..])
                }
                None => (wished, None, &[][..]),
            },
        };
        let Some(join) = join else {
            *self.kept.lock() = Kept::default();
            self.lines.keep_only(&[]);
            return Sounding::default();
        };
        let addresses = objects.pods.iter().filter_map(|pod| pod.status.as_ref()?.pod_ips.as_ref()).flatten();
        let own = addresses.filter_map(|it| it.ip.parse().ok()).collect();
        let copy = login::password(caches, cluster).filter(|_| joined.is_some());
        // Few clusters ever get here, and every prober would carry this large future.
        Box::pin(self.run(&Errand { kubernetes, dial: None, cluster, join, joined, known, own, copy })).await
    }

    /// The connection on which that foreign member last served a read.
    pub fn connection(&self, id: MemberId) -> Result<Connection> {
        let found = self.kept.lock().connections.get(&id).cloned();
        found.with_context(|| format!("the source's member {id} does not answer any more"))
    }

    async fn run(&self, errand: &Errand<'_>) -> Sounding {
        let mut routes = self.routes(errand).await;
        let mut sounding = self.ask_all(errand, &routes).await;
        // The endpoints may lead to one member only, which then names the others.
        let heard_all = self.kept.lock().heard_all;
        if !heard_all && !self.urls(errand).iter().eq(routes.places.keys()) {
            routes = self.routes(errand).await;
            sounding = self.ask_all(errand, &routes).await;
        }
        if errand.joined.is_none() {
            sounding.inspection = self.inspection(errand, &routes.keys, &sounding).await;
        }
        sounding
    }

    fn urls(&self, errand: &Errand) -> BTreeSet<Url> {
        foreign::leads(errand.join, errand.known.iter().chain(&self.kept.lock().roll))
    }

    async fn routes(&self, errand: &Errand<'_>) -> Arc<Routes> {
        let urls = self.urls(errand);
        let (earlier, heard_all) = {
            let kept = self.kept.lock();
            (kept.routes.clone().filter(|it| it.join == *errand.join), kept.heard_all)
        };
        // Before the move, a person may be correcting a Secret.
        let life = if heard_all && errand.joined.is_some() { ROUTES_LAST.1 } else { ROUTES_LAST.0 };
        if let Some(routes) =
            earlier.as_ref().filter(|it| it.read_at.elapsed() < life && urls.iter().eq(it.places.keys()))
        {
            return routes.clone();
        }
        let directory = errand.directory();
        let (keys, places) = tokio::join!(Keys::read(errand), directory.find(urls));
        let keys = match (keys, earlier) {
            // The Secret may be deleted along with the EtcdCluster, and the way back needs it.
            (Ok(keys), Some(earlier)) if keys.tls.is_err() && earlier.keys.tls.is_ok() && errand.joined.is_some() => {
                Arc::new(Keys { tls: earlier.keys.tls.clone(), ..keys })
            }
            (Ok(keys), _) => Arc::new(keys),
            (Err(_), Some(earlier)) => earlier.keys.clone(),
            (Err(failure), None) => Arc::new(Keys::unread(&failure)),
        };
        let routes = Arc::new(Routes { join: errand.join.clone(), keys, places, read_at: Instant::now() });
        self.kept.lock().routes = Some(routes.clone());
        routes
    }

    async fn ask_all(&self, errand: &Errand<'_>, routes: &Routes) -> Sounding {
        let doors = Door::all(&routes.places, &errand.own);
        self.lines.keep_only(&doors);
        let replies = join_all(doors.iter().map(|door| self.lines.ask(door, &routes.keys, errand.dial))).await;
        let mut sounding =
            Sounding { failures: failures(errand.join, routes, &doors, &replies), ..Sounding::default() };

        let (ours, mut connections) = (peer_urls(errand.cluster), HashMap::new());
        let mut heard = Vec::from_iter(replies.into_iter().filter_map(|reply| reply.heard.ok()));
        heard.retain(|it| errand.joined.is_none_or(|id| id == it.status.cluster_id));
        heard.sort_by_key(|it| (!it.status.in_step, it.status.member_id));
        let listed = Vec::from_iter(heard.iter().flat_map(|it| &it.roll).cloned());
        for one in heard {
            let (id, cluster_id) = (one.status.member_id, one.status.cluster_id);
            let is_repeated = sounding.heard.iter().any(|it| (it.member_id, it.cluster_id) == (id, cluster_id));
            if !is_repeated && !listed.iter().any(|it| it.id == id && is_ours(it, &ours)) {
                connections.extend(one.status.in_step.then_some((id, one.connection)));
                sounding.heard.push(one.status);
            }
        }
        let by_id = BTreeMap::from_iter(listed.into_iter().filter(|it| !is_ours(it, &ours)).map(|it| (it.id, it)));
        sounding.roll = by_id.into_values().collect();

        let mut kept = self.kept.lock();
        kept.heard_all = !sounding.roll.is_empty() && sounding.roll.iter().all(|it| connections.contains_key(&it.id));
        kept.connections = connections;
        // Before the move, the endpoints alone say which etcd is meant.
        if !sounding.roll.is_empty() || errand.joined.is_none() {
            kept.roll.clone_from(&sounding.roll);
        }
        sounding
    }

    async fn inspection(&self, errand: &Errand<'_>, keys: &Keys, sounding: &Sounding) -> Option<Inspection> {
        let connection = sounding.heard.iter().find_map(|it| self.connection(it.member_id).ok())?;
        let members = sounding.roll.iter().map(|it| (it.clone(), sounding.status(it.id).is_some()));
        let of = (errand.cluster.metadata.generation, Vec::from_iter(members));
        let earlier = self.kept.lock().inspection.clone();
        if let Some((.., found)) = earlier.filter(|(at, was, _)| at.elapsed() < INSPECTION_LASTS && *was == of) {
            return Some(found);
        }
        let found = inspection::take(errand, keys, &connection, sounding).await;
        self.kept.lock().inspection = Some((Instant::now(), of, found.clone()));
        Some(found)
    }
}

fn is_ours(member: &Foreign, ours: &PeerUrls) -> bool {
    member.peer_urls.iter().any(|url| ours.member(url).is_some())
}

/// A refused login first, and then each endpoint that led to no answer.
fn failures(join: &Join, routes: &Routes, doors: &[Door], replies: &[Reply]) -> Vec<Hold> {
    let refusal = replies.iter().find_map(|reply| routes.keys.refusal(join, reply.lockout?));
    let of_endpoint = |text: &String| {
        let Some(url) = Url::parse(text) else { return Some(format!("{text} is no URL")) };
        let places = match routes.places.get(&url)? {
            Ok(places) => places,
            Err(why) => return Some(format!("{text}: {why}")),
        };
        let mut why = "it leads to no member of the source".to_owned();
        for (door, reply) in doors.iter().zip(replies).filter(|(door, _)| places.contains(&door.place)) {
            why = format!("{} at {}", reply.heard.as_ref().err()?, door.place.address);
        }
        Some(format!("{text}: {why}"))
    };
    let unreachable = join.endpoints.iter().filter_map(of_endpoint).map(|why| {
        let fix = "check spec.bootstrap.join.endpoints, and that no NetworkPolicy keeps the operator out";
        Hold::new(Reason::SourceUnreachable, format!("no answer from {why}; {fix}"))
    });
    let certificates = routes.keys.tls.as_ref().err().cloned();
    let others = certificates.map_or_else(|| Vec::from_iter(unreachable), |hold| vec![hold]);
    refusal.into_iter().chain(others).collect()
}
