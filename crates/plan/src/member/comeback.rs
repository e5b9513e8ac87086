//! When a member's new Pod over its own data may start.
//!
//! Under a shared CA, peers look up the address of whoever calls them. If it is not published yet, DNS caches keep the
//! denial. The member then still works once the leader has dialled it, but its own calls are refused, and so is every
//! lease renewal that it forwards. So there its Pod is held until its address is published.

use crate::{Container, Member, Observation, Pod, Step, Ticket};

/// Never where quorum waits for the member.
fn waits_for_its_address(seen: &Observation) -> bool {
    let peer_door = seen.record.tls.as_ref().and_then(|tls| tls.peer.as_ref());
    let checks_callers = seen.record.peer_tls && peer_door.is_some_and(|door| door.shared);
    checks_callers && seen.record.seeding.is_none() && !seen.wish.deleting && seen.has_healthy_majority()
}

/// What the Pod is made with.
pub(super) fn ticket(seen: &Observation, member: &Member) -> Option<Ticket> {
    (!waits_for_its_address(seen)).then(|| Ticket::revoked(&seen.wish.peer_urls, &member.name))
}

/// Such a Pod may get no ticket but a revoked one, whatever an older record says of its member.
pub(crate) fn is_held(pod: &Pod) -> bool {
    pod.returned && pod.ticket.is_none()
}

/// Ends the hold. A Pod that is blocked may be so for long, and must then be able to start with no operator.
pub(super) fn release(seen: &Observation, member: &Member) -> Option<Step> {
    let pod = member.live_pod().filter(|pod| is_held(pod))?;
    let is_on_its_way = matches!(pod.container, Container::Creating | Container::Held);
    let stays = is_on_its_way && !pod.published && waits_for_its_address(seen);
    (!stays).then(|| Step::SetTicket(member.name.clone(), Ticket::revoked(&seen.wish.peer_urls, &member.name)))
}

#[cfg(test)]
mod tests {
    use api::Reason;

    use super::*;
    use crate::{
        Stage,
        fixture::{Cluster, voters},
        tls::{Door, State},
    };

    fn under(shared: bool, cluster: Cluster) -> Cluster {
        let state = State { peer: Some(Door { shared, ..Door::default() }), ..State::default() };
        cluster.record(|it| (it.tls, it.peer_tls) = (Some(state), true))
    }

    fn held(cluster: Cluster, serial: u32) -> Cluster {
        let hold = |pod: &mut Pod| {
            (pod.container, pod.ticket, pod.serving) = (Container::Held, None, None);
            (pod.returned, pod.published) = (true, false);
        };
        under(true, cluster).down(serial).pod(serial, hold)
    }

    #[test]
    fn under_a_shared_ca_a_member_returns_once_its_address_is_published() {
        let waiting = || held(voters(3), 1);
        let published = || waiting().pod(1, |it| it.published = true);
        #[rustfmt::skip]
        let cases = [
            ("a shared CA",            under(true, voters(3)).pod_gone(1),              "create held pod demo-1"),
            ("a dedicated one",        under(false, voters(3)).pod_gone(1),             "create pod demo-1"),
            ("quorum needs it",        under(true, voters(3)).pod_gone(1).down(2),      "create pod demo-1"),
            ("it is not published",    waiting(),                                       "rest"),
            ("now it is",              published(),                                     "revoke ticket demo-1"),
            ("the cluster is on hold", published().wish(|it| it.suspend = true),        "revoke ticket demo-1"),
            ("the member is",          published().object(1, |it| it.suspend = true),   "revoke ticket demo-1"),
            ("the record is lost",     waiting().without_record(),                      "revoke ticket demo-1"),
            ("quorum has gone since",  waiting().down(2),                               "revoke ticket demo-1"),
            ("it finds no node",       waiting().blocked(1, Reason::Unschedulable),     "revoke ticket demo-1"),
        ];
        for (story, cluster, expected) in cases {
            assert_eq!(cluster.member_says(1), expected, "{story}");
        }
    }

    #[test]
    fn no_record_gets_such_a_pod_a_live_ticket() {
        for stage in [Stage::Founder, Stage::Joiner] {
            let cluster = held(voters(3), 1).pod(1, |it| it.published = true).list(1, |it| it.started = false);
            let seen = cluster.record(|it| it.edit("demo-1", |entry| entry.stage = stage)).seen();
            let (member, entry) = seen.active().nth(1).unwrap();
            let step = super::super::join::join(&seen, member, entry).unwrap();
            assert!(!matches!(&step, Some(Step::SetTicket(_, it)) if !it.is_revoked()), "{stage:?}: {step:?}");
        }
    }
}
