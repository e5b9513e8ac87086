//! What the cluster's status and Events say about its certificates.

use std::time::{Duration, Instant};

use api::{CertificateStatus, Reason, TlsStage, TlsStatus};
use jiff::Timestamp;
use plan::{
    Hold, Note,
    tls::{self, Port, Source},
};

use super::writes::Writer;
use crate::conditions;

/// An Event lasts this long, unless the API server is told otherwise.
const WARN_EVERY: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct Report {
    pub hold: Option<Hold>,
    pub status: Option<TlsStatus>,
    /// When a certificate falls due, or a wait ends.
    pub look_again_at: Option<Timestamp>,
}

impl Report {
    pub(super) fn new(writer: &Writer, hold: Option<Hold>, delivery_due: Option<Timestamp>) -> Self {
        let (now, plan) = (writer.situation, writer.plan);
        let progress = tls::progress(now, plan);
        if let Some(message) = progress.warning {
            let mut warned_at = writer.sight.memory.keyring.warned_at.lock();
            if warned_at.is_none_or(|at| at.elapsed() >= WARN_EVERY) {
                *warned_at = Some(Instant::now());
                let note = Note { reason: "CertificateExpiring", warning: true, message };
                writer.context.events.announce(&writer.sight.objects.cluster, None, "diagnose", note);
            }
        }
        // A request counts as taken up once every Managed port has.
        let managed = Port::ALL.into_iter().filter(|port| now.stock(*port).source == Source::Own);
        let requests = managed.map(|port| writer.shelf.vault(port).request);
        writer.sight.memory.tally.note_certificates(&progress.expiries);
        let expiries = progress.expiries.into_iter();
        let status = TlsStatus {
            stage: progress.stage,
            message: Some(progress.message).filter(|message| !message.is_empty()),
            overlap_ends_at: plan.overlap_ends.map(conditions::time),
            rotation_requested_at: requests.min_by_key(|it| *it == now.wish.rotation_requested_at).flatten(),
            certificates: expiries
                .map(|(name, life)| CertificateStatus { name, expires_at: conditions::time(life.until) })
                .collect(),
        };
        Self {
            hold: hold.or_else(|| plan.hold.clone()),
            status: Some(status).filter(|status| *status != TlsStatus::default()),
            look_again_at: progress.look_again_at.into_iter().chain(delivery_due).min(),
        }
    }

    /// What keeps the cluster from matching its spec, though nothing is wrong.
    pub fn work(&self) -> Option<(Reason, &str)> {
        let pending = self.hold.as_ref().filter(|hold| hold.reason == Reason::CertificatePending);
        let changing = self.status.as_ref().filter(|it| !matches!(it.stage, TlsStage::Stable | TlsStage::Overlap));
        let changing = changing.map(|status| (Reason::ChangingTls, status.message.as_deref().unwrap_or_default()));
        pending.map(|hold| (hold.reason, hold.message.as_str())).or(changing)
    }

    /// The Event for a stage that has just been entered.
    pub fn note(&self, before: Option<&TlsStatus>) -> Option<Note> {
        let stage = |status: Option<&TlsStatus>| status.map(|status| status.stage).unwrap_or_default();
        let (was, is) = (stage(before), stage(self.status.as_ref()));
        let said = self.status.as_ref().and_then(|status| status.message.as_deref());
        let message = format!("{is:?}: {}", said.unwrap_or("every member has the present TLS settings"));
        (was != is).then_some(Note { reason: "TlsStage", warning: false, message })
    }

    pub fn patience(&self) -> Duration {
        let left = self.look_again_at.map(|at| at.duration_since(Timestamp::now()));
        left.map_or(Duration::MAX, |left| left.try_into().unwrap_or_default())
    }
}
