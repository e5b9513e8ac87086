//! The shell around [`plan::tls`]: the cluster's CAs and certificates, and their way to the members.
//!
//! ```text
//! own CAs, cert-manager or the user --(sources)--> plan --(writes)--> record, Secrets --(deliver)--> Pods
//! ```
//!
//! Whatever the source, Pods mount only the operator's Secrets, so nothing reaches a member before the planner says so.

mod cert_manager;
mod certificates;
mod client_ca;
mod deliver;
mod handshake;
mod live;
mod preview;
mod read;
mod report;
mod shelf;
mod sources;
mod writes;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

pub use client_ca::ClientCa;
pub use handshake::{Caller, mistrust};
use k8s_openapi::api::core::v1::Secret;
use parking_lot::Mutex;
use plan::{
    Note, PeerUrls,
    tls::{self, Identity, Port, Seat, Situation, Trust},
};
pub use preview::certificate_flaws;
pub use read::bundle;
pub use report::Report;
use shelf::Shelf;
pub use shelf::ids;
use sources::Sources;
use writes::Writer;

use crate::{
    act,
    context::Context,
    kubernetes::{Failure, Outcome, refusal},
    look::Sight,
    member::pod_tls,
    watch::named::Followed,
};

/// A look, then CAs, certificates, the record and what is left over, with room for lost races.
const MOST_ROUNDS: usize = 10;

/// What the operator keeps in mind about one cluster's certificates.
#[derive(Default)]
pub struct Keyring {
    contents: Mutex<shelf::Contents>,
    reader: read::Reader,
    followed: Followed,
    asked: cert_manager::Asked,
    warned_at: Mutex<Option<Instant>>,
    is_checked: AtomicBool,
}

impl Keyring {
    /// Whether the record has been checked against the certificates since this operator started, or the cluster was last
    /// suspended. Until then it may not say that rolls are halted.
    pub fn is_checked(&self) -> bool {
        self.is_checked.load(Ordering::Acquire)
    }
}

pub async fn sync(context: &Arc<Context>, cached: &Sight) -> Outcome<Report> {
    let report = converge(context, cached).await?;
    cached.memory.keyring.is_checked.store(!cached.objects.cluster.spec.suspend, Ordering::Release);
    Ok(report)
}

/// Plans from the caches, and if that calls for a write, plans again from live reads until it calls for none. For a
/// suspended cluster it only reports.
async fn converge(context: &Arc<Context>, cached: &Sight) -> Outcome<Report> {
    let (cluster, key) = (&cached.objects.cluster, &cached.objects.key);
    let identity = identity(context, cached);
    let sources = sources::gather(context, cached, &identity).await;
    let (mut secrets, mut live) = (context.caches.secrets.of(key), None);
    for round in 0..MOST_ROUNDS {
        let sight = live.as_ref().unwrap_or(cached);
        let shelf = match Shelf::read(sight, secrets) {
            Err(Failure::Refused(hold)) => return Ok(Report { hold: Some(hold), ..Report::default() }),
            shelf => shelf?,
        };
        let situation = situation(sight, &identity, &sources, &shelf);
        let plan = tls::next(&situation);
        let writer = Writer { context, sight, sources: &sources, shelf: &shelf, situation: &situation, plan: &plan };
        if cluster.spec.suspend {
            return Ok(Report::new(&writer, None, None));
        }
        let writes = writer.due();
        if writes.is_empty() {
            return finish(&writer).await;
        }
        for write in writes.into_iter().filter(|_| round > 0) {
            match writer.perform(write).await {
                Ok(()) => {}
                Err(Failure::Stale) => break,
                Err(Failure::Refused(hold)) => return Ok(Report::new(&writer, Some(hold), None)),
                Err(failure) => return Err(failure),
            }
        }

        // The record and the Pods come first: a Secret that they rest on was written before they were.
        if cached.seen.recorded || !cached.seen.members.is_empty() {
            let sight = Sight::live(context, cluster.clone()).await?;
            if sight.objects.cluster.metadata.generation != cluster.metadata.generation {
                return Err(Failure::Stale);
            }
            live = Some(sight);
        }
        secrets = live::secrets(&context.kubernetes, key, &live.as_ref().unwrap_or(cached).seen.record).await?;
    }
    // A Secret that a finalizer holds can outlast any number of rounds, and the cluster must still be healed.
    let look_again_at = jiff::Timestamp::now().checked_add(std::time::Duration::from_secs(1)).ok();
    Ok(Report { hold: None, status: cluster.status.as_ref().and_then(|status| status.tls.clone()), look_again_at })
}

/// What is left to do once the record and the Secrets are as planned.
async fn finish(writer: &Writer<'_>) -> Outcome<Report> {
    let (context, sight) = (writer.context, writer.sight);
    let (tidied, cleared, delivery_due) =
        tokio::join!(writer.tidy(), cert_manager::clear_away(context, sight), deliver::to_all(writer));
    let mut look_again_at = delivery_due;
    if let Some(update) = &writer.plan.url_update {
        let url = PeerUrls { tls: update.https, ..sight.seen.wish.peer_urls.clone() }.of(&update.member);
        match act::at_leader(sight, async |etcd| etcd.set_peer_url(update.id.0, &url).await).await {
            Ok(()) => {
                let message = format!("The peer URL of {} is now {url}", update.member);
                let note = Note { reason: "PeerUrlUpdated", warning: false, message };
                context.events.announce(&sight.objects.cluster, None, &url, note);
            }
            Err(failure) => {
                tracing::debug!(update.member, "{failure}");
                look_again_at = writer.situation.time.checked_add(std::time::Duration::from_secs(1)).ok();
            }
        }
    }
    let cleared = if matches!(cleared, Err(Failure::Stale)) { None } else { refusal(cleared)? };
    Ok(Report::new(writer, refusal(tidied)?.or(cleared), look_again_at))
}

/// Whom etcd takes the holder of the certificate in a Secret for.
pub fn common_name(secret: &Secret) -> Option<String> {
    Some(read::leaf(&shelf::pair_in(secret, "tls")?, &[]).ok()?.common_name)
}

fn identity(context: &Context, sight: &Sight) -> Identity {
    let (key, tls) = (&sight.objects.key, &sight.objects.cluster.spec.tls);
    Identity {
        cluster: key.name.clone(),
        namespace: key.namespace.clone(),
        domain: tls
            .cluster_domain
            .as_ref()
            .unwrap_or(&context.cluster_domain)
            .trim_end_matches('.')
            .to_ascii_lowercase(),
        extra_names: tls.client.extra_sans.clone(),
    }
}

fn situation(sight: &Sight, identity: &Identity, sources: &Sources, shelf: &Shelf) -> Situation {
    let (seen, record) = (&sight.seen, &sight.seen.record);
    let seats = Seat::all(seen, |name| {
        let pod = sight.objects.pod(name)?;
        Some((pod_tls::of_pod(pod)?, pod_tls::receipt(pod)))
    });
    let stock = |port, source: &tls::Source| {
        let of_pods = seats.iter().filter_map(|seat| seat.setup.as_ref()?.door(port));
        let doors = of_pods.chain(record.tls.as_ref().and_then(|state| state.door(port)));
        let trusted: Trust = doors.flat_map(|door| door.trust.clone()).collect();
        shelf.stock(port, source.clone(), trusted, &sight.memory.keyring.reader)
    };
    Situation {
        time: jiff::Timestamp::now(),
        wish: sight.objects.cluster.spec.tls.clone(),
        identity: identity.clone(),
        formed: record.is_formed() && !record.retired,
        state: record.tls.clone(),
        peer_https: record.peer_tls,
        guests: record.moving_in.as_ref().map(|under_way| under_way.hosts.clone()),
        peer: stock(Port::Peer, &sources.peer),
        client: stock(Port::Client, &sources.client),
        seats,
    }
}
