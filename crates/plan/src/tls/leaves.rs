//! Which certificate goes in each Secret that Pods mount.

use api::Reason;

use super::{Authority, Ca, Door, Leaf, Life, Port, Role, Seat, Situation, Source, State};
use crate::Hold;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Issue {
    /// A new one, from this CA of the operator's.
    Sign(Ca),
    /// The one that the source gives.
    Copy,
    /// None: clients need no certificate, and the source gives none.
    Clear,
}

#[derive(Default)]
pub(super) struct Choice {
    pub issue: Option<Issue>,
    /// The Secret has yet to get a certificate of the CA on offer.
    pub is_moving: bool,
}

/// A certificate, made or to be made, as a port would judge it.
struct Candidate<'a> {
    issue: Issue,
    anchors: &'a [Authority],
    is_named: bool,
}

impl<'a> Candidate<'a> {
    fn signed_by(signer: &'a Authority) -> Self {
        Self { issue: Issue::Sign(signer.ca.clone()), anchors: std::slice::from_ref(signer), is_named: true }
    }

    fn of(now: &Situation, role: Role, leaf: &'a Leaf) -> Self {
        Self { issue: Issue::Copy, anchors: &leaf.anchors, is_named: now.identity.is_named_in(role, leaf) }
    }

    fn passes(&self, now: &Situation, door: &Door) -> bool {
        let is_trusted = self.anchors.iter().any(|it| door.trust.contains(&it.ca) && it.life.is_valid(now.time));
        is_trusted && (self.is_named || !door.shared)
    }

    fn is_refused_by(&self, now: &Situation, port: Port, seat: &Seat) -> bool {
        seat.setup.as_ref().and_then(|setup| setup.door(port)).is_some_and(|door| !self.passes(now, door))
    }

    /// By the Pods that there are, and by those that will be made with `door`.
    fn is_admitted(&self, now: &Situation, port: Port, door: &Door) -> bool {
        self.passes(now, door) && !now.seats.iter().any(|seat| self.is_refused_by(now, port, seat))
    }
}

fn offer(now: &Situation, role: Role) -> Option<Candidate<'_>> {
    let stock = now.stock(role.port());
    match &stock.source {
        Source::Own => stock.signers.first().map(Candidate::signed_by),
        Source::Given(offer) => offer.leaves.get(&role).map(|leaf| Candidate::of(now, role, leaf)),
        Source::Off | Source::Unusable(_) => None,
    }
}

pub(super) fn is_usable(now: &Situation, role: Role, door: &Door) -> bool {
    now.held(role).is_some_and(|leaf| leaf.life.is_valid(now.time) && Candidate::of(now, role, leaf).passes(now, door))
}

/// Whether the certificate on offer is of another CA than the one in use.
pub(super) fn changes_ca(now: &Situation, role: Role) -> bool {
    let both = now.held(role).zip(offer(now, role));
    both.is_some_and(|(held, offer)| !offer.anchors.iter().any(|anchor| held.is_from(&anchor.ca)))
}

/// Whether the one in use is as the operator would sign it, and has time left.
fn is_fresh(now: &Situation, role: Role) -> bool {
    let (subject, life) = (now.identity.subject(role), Life::starting(now.time, now.wish.certificate_lifetime()));
    now.held(role).filter(|_| !now.stock(role.port()).lost.contains(&role)).is_some_and(|leaf| {
        (&leaf.common_name, &leaf.names, leaf.life.length()) == (&subject.common_name, &subject.names, life.length())
            && (leaf.life.from..leaf.life.renew_at()).contains(&now.time)
    })
}

/// A CA of the operator's that is not on offer any more, and can keep the certificate in use alive meanwhile.
fn old_signer<'a>(now: &'a Situation, role: Role, door: &Door) -> Option<&'a Authority> {
    let stock = now.stock(role.port());
    let in_use = now.held(role).filter(|_| is_usable(now, role, door));
    stock.signers.iter().skip(usize::from(stock.source == Source::Own)).find(|signer| {
        Candidate::signed_by(signer).is_admitted(now, role.port(), door)
            && in_use.is_none_or(|leaf| leaf.is_from(&signer.ca))
    })
}

/// Clients outside check the server's certificate, so it stays with the old CA until `overlap_is_over`.
pub(super) fn choose(now: &Situation, role: Role, door: &Door, overlap_is_over: bool) -> Choice {
    let (port, stock, held) = (role.port(), now.stock(role.port()), now.held(role));
    let (is_usable, old) = (is_usable(now, role, door), old_signer(now, role, door));
    let renewal = old.filter(|_| !is_usable || !is_fresh(now, role)).map(|signer| Issue::Sign(signer.ca.clone()));
    let Some(offer) = offer(now, role) else {
        let is_asked_for = now.setups().any(|setup| setup.client.is_some())
            || now.state.as_ref().is_some_and(|state| state.require_certificate);
        let is_needless = matches!(stock.source, Source::Given(_)) && !is_asked_for;
        return Choice { issue: if is_needless { held.map(|_| Issue::Clear) } else { renewal }, is_moving: false };
    };
    let is_moving = changes_ca(now, role) || (held.is_none() && old.is_some());
    let is_current = match &stock.source {
        Source::Given(given) => held.map(|it| &it.id) == given.leaves.get(&role).map(|it| &it.id),
        _ => !is_moving && is_fresh(now, role),
    };
    if is_current {
        return Choice::default();
    }

    let has_time = |life: Life| now.time < life.last_call();
    let can_wait = match (old, held.filter(|_| is_usable)) {
        (Some(signer), _) => has_time(signer.life),
        (None, Some(leaf)) => has_time(leaf.life) && leaf.anchor(&door.trust).is_some_and(|it| has_time(it.life)),
        (None, None) => false,
    };
    // Such a member's Pod may be on its way, made from an earlier record.
    let is_pod_due = now.seats.iter().any(|seat| seat.setup.is_none() && !seat.resting);
    let should_wait = is_moving && can_wait && (is_pod_due || !overlap_is_over);
    // If anyone who serves would refuse it, `stranded` has kept its CA out of the door.
    let is_last_resort = !is_usable && old.is_none() && offer.passes(now, door) && !refuses_caller(now, role, &offer);
    let is_taken = is_last_resort || (!should_wait && offer.is_admitted(now, port, door));
    Choice { issue: if is_taken { Some(offer.issue) } else { renewal }, is_moving }
}

/// Whether a member would refuse a caller with that certificate, while there may be a quorum to lose.
fn refuses_caller(now: &Situation, role: Role, offer: &Candidate) -> bool {
    role != Role::Server && now.seats.iter().any(|seat| seat.serving && offer.is_refused_by(now, role.port(), seat))
}

/// The callers' certificate is gone or has expired, and the members trust nothing that could replace it. Open connections
/// keep the cluster alive, and a member that was restarted to trust more could never make one, so nothing is changed.
pub(super) fn stranded(now: &Situation, port: Port, door: &Door) -> Option<Hold> {
    let role = port.caller();
    let is_lost = !is_usable(now, role, door) && old_signer(now, role, door).is_none();
    offer(now, role).filter(|offer| is_lost && refuses_caller(now, role, offer)).map(|_| {
        let message = format!(
            "the certificate of Secret {} is gone or has expired, and no CA that the running members trust can issue \
             another; restore the Secrets, or restart all members together by scaling to 0 and back",
            role.secret(&now.identity.cluster)
        );
        Hold::new(Reason::CertificateAuthorityMissing, message)
    })
}

/// Names are checked until the last shared CA is dropped, so a certificate without them could never take over from it.
pub(super) fn nameless(now: &Situation, port: Port, door: &Door) -> Option<Hold> {
    offer(now, port.caller()).filter(|offer| door.shared && !offer.is_named).map(|_| {
        let message = format!(
            "the new {port} certificate lacks the SAN {}, which it needs while a shared CA is still trusted; issue it \
             with that, or set spec.tls.{port}.dedicatedCA before changing the CA",
            now.identity.needed(port.caller(), true).join(", ")
        );
        Hold::new(Reason::CertificateInvalid, message)
    })
}

/// Names cannot be checked while the certificate in use lacks them, so a new shared CA would let in all that it has issued.
pub(super) fn unchecked(now: &Situation, port: Port, present: &Door, wider: &Door) -> Option<Hold> {
    let role = port.caller();
    let is_guarded = port == Port::Peer || now.wish.client.require_certificate;
    let opens_to_all = now.stock(port).is_shared() && !wider.shared && wider.trust != present.trust;
    (is_guarded && opens_to_all && is_usable(now, role, present)).then(|| {
        let message = format!(
            "the {port} certificate in use lacks the SAN {}, so the new CA would be trusted with no check of names; \
             first issue one with that from the present CA, or change to mode Managed in between",
            now.identity.needed(role, true).join(", ")
        );
        Hold::new(Reason::CertificateInvalid, message)
    })
}

/// A certificate that a new Pod would need, that is not there or no good, and that is not about to be issued either.
pub(super) fn unmet(now: &Situation, state: &State, is_issued: impl Fn(Role) -> bool) -> Option<Hold> {
    let is_unmet = |role: &Role| {
        let door = state.door(role.port()).filter(|_| *role != Role::Client || state.require_certificate);
        door.is_some_and(|door| !is_usable(now, *role, door) && !is_issued(*role))
    };
    Role::ALL.into_iter().find(is_unmet).map(|role| {
        let message = format!(
            "the certificate of Secret {} is gone or has expired, and members still need it; restore the Secret, or \
             set spec.tls.{}.mode to Managed",
            role.secret(&now.identity.cluster),
            role.port()
        );
        Hold::new(Reason::CertificateAuthorityMissing, message)
    })
}
