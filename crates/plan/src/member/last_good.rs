//! A PVC member that loses its Pod gets it back as it was, so that only the roll ever spreads a new spec.
//!
//! What its last good Pod was made from is kept in its status. If that is lost, the member gets the present spec.

use api::{Medium, Reason};

use super::repair;
use crate::{Member, Observation, Pod, Template, Verb};

/// TLS has its own order of changes, and every new Pod gets the record's.
fn without_tls(template: Template) -> Template {
    Template { tls: 0, ..template }
}

/// The kept template, if the spec has changed since.
pub(super) fn earlier(member: &Member) -> Option<Template> {
    member.object.as_ref()?.last_good.filter(|kept| *kept != without_tls(member.wanted))
}

pub(super) fn is_as_it_was(member: &Member, pod: &Pod) -> bool {
    earlier(member) == Some(without_tls(pod.template))
}

/// The template that the member's next Pod gets instead of the present one.
pub fn to_return_to(seen: &Observation, member: &Member) -> Option<Template> {
    let is_its_turn = seen.record.claim(&member.name).is_some_and(|claim| {
        claim.verb == Verb::Restart && !matches!(claim.cause, Reason::Unresponsive | Reason::Isolated | Reason::Paused)
    });
    earlier(member).filter(|_| !is_its_turn).map(|template| Template { tls: member.wanted.tls, ..template })
}

/// The template that the member's status should keep. It is dropped once the member has had another, or fails with it.
pub fn to_keep(seen: &Observation, member: &Member) -> Option<Template> {
    let kept = member.object.as_ref()?.last_good;
    let Some(pod) = member.live_pod() else { return kept };
    let has = without_tls(pod.template);
    if has == without_tls(member.wanted) && seen.is_healthy(member) {
        return seen.entry(member).filter(|entry| entry.medium == Medium::Pvc).map(|_| has);
    }
    kept.filter(|kept| *kept == has && !(earlier(member).is_some() && repair::needs_present_spec(seen, member, pod)))
}
