use api::{Reason, TlsMode};

use super::{Access, Sounding, Terms, obstacles};
use crate::{
    ClusterId, Hold, Listed, MemberId,
    fixture::source::source,
    maintenance::{Alarm, AlarmKind},
};

/// What is wrong, how that shows, the reason, and words that lead to the fix.
type Flaw = (&'static str, fn(&mut Terms, &mut Sounding), Reason, &'static str);

fn sound(count: u32) -> (Terms, Sounding) {
    let facts = source(count).gather();
    (facts.wish.join.unwrap(), facts.source)
}

fn edit_last_listed(source: &mut Sounding, edit: fn(&mut Listed)) {
    source.heard.iter_mut().filter_map(|status| status.listed.as_mut()?.last_mut()).for_each(edit);
}

fn run(source: &mut Sounding, version: &str) {
    source.heard.iter_mut().for_each(|status| status.version = version.into());
}

fn log_in(source: &mut Sounding, access: Access) {
    source.inspection.as_mut().unwrap().access = access;
}

/// Each leaves the membership readable, in a source of three or more.
#[rustfmt::skip]
const FLAWS: &[Flaw] = {
    use Reason::*;
    &[
        ("no replicas",     |terms, _| terms.replicas = 0,        SourceIncompatible, "spec.replicas"),
        ("our own auth",    |terms, _| terms.enables_auth = true, SourceIncompatible, "spec.auth.enabled"),
        ("a small quota",   |terms, _| terms.quota = 1 << 20,     SourceIncompatible, "spec.storage.size"),
        ("a CA of our own", |terms, _| terms.peer_mode = TlsMode::Managed, PeerTrustMissing, "spec.tls.peer.mode"),
        ("another minor",   |_, it| run(it, "3.5.21"),            SourceIncompatible, "set a 3.5 release"),
        ("too old",         |_, it| run(it, "3.4.30"),            SourceIncompatible, "upgrade it"),
        ("no version",      |_, it| run(it, "unknown"),           SourceIncompatible, "unknown"),
        ("half upgraded",   |_, it| it.heard[0].version = "3.7.1".into(), SourceIncompatible, "between two minor"),
        ("downgrading",     |_, it| it.heard[0].downgrade_to = Some(5),   SourceIncompatible, "between two minor"),
        ("a silent member", |_, it| it.heard.retain(|it| it.member_id != MemberId(0xa1)), SourceUnhealthy, "old-1"),
        ("a slow member",   |_, it| it.heard.last_mut().unwrap().in_step = false, SourceUnhealthy, "old-2"),
        ("a learner",       |_, it| edit_last_listed(it, |it| it.learner = true),  SourceUnhealthy, "promote it"),
        ("never started",   |_, it| edit_last_listed(it, |it| it.started = false), SourceUnhealthy, "member remove a2"),
        ("an alarm",        |_, it| it.heard[0].alarms.push(Alarm { kind: AlarmKind::NoSpace, member: MemberId(0xa0) }),
            SourceUnhealthy, "alarm disarm"),
        ("a local peer",    |_, it| edit_last_listed(it, |it| it.peer_urls.push("http://localhost:2380".into())),
            PeerUnreachable, "member update a2"),
        ("a socket",        |_, it| edit_last_listed(it, |it| it.peer_urls.push("unix://old:2380".into())),
            PeerUnreachable, "unix://old:2380"),
        ("half on TLS",     |_, it| edit_last_listed(it, |it| it.peer_urls.iter_mut().for_each(|url| *url = url.replace("https", "http"))),
            PeerTrustMissing, "only some"),
        ("a wrong password", |_, it| log_in(it, Access::Denied("it is wrong".into())), LoginRefused, "it is wrong"),
    ]
};

#[test]
fn a_sound_source_has_no_obstacle() {
    for count in [1, 2, 3, 5] {
        let (terms, source) = sound(count);
        assert_eq!(obstacles(&terms, &source), [], "{count} members");
    }
}

#[test]
fn each_flaw_is_told_alone_with_its_fix() {
    #[rustfmt::skip]
    let hiding_the_rest: [Flaw; 4] = [
        ("no answer",     |_, it| (it.heard, it.failures) = (Vec::new(), vec![Hold::new(Reason::SourceUnreachable, "refused")]),
            Reason::SourceUnreachable, "refused"),
        ("no quorum",     |_, it| it.heard.iter_mut().for_each(|it| it.in_step = false), Reason::SourceUnhealthy, "no quorum"),
        ("two clusters",  |_, it| it.heard[1].cluster_id = ClusterId(7), Reason::SourceIncompatible, "two clusters"),
        ("not inspected", |_, it| it.inspection = None, Reason::Forming, "inspected"),
    ];
    for (what, cause, reason, fix) in FLAWS.iter().chain(&hiding_the_rest) {
        let (mut terms, mut source) = sound(3);
        cause(&mut terms, &mut source);
        let found = obstacles(&terms, &source);
        assert!(matches!(&found[..], [it] if it.reason == *reason && it.message.contains(fix)), "{what}: {found:?}");
    }
}

#[test]
fn no_flaw_hides_another_of_a_different_kind_and_no_other_kind_is_told() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let (mut terms, mut source) = sound(rng.u32(3..8));
        let flaws: Vec<_> = (0..rng.usize(1..5)).filter_map(|_| rng.choice(FLAWS)).collect();
        flaws.iter().for_each(|(_, cause, ..)| cause(&mut terms, &mut source));
        rng.shuffle(&mut source.heard);
        let kinds =
            |reasons: Vec<Reason>| reasons.iter().map(Reason::to_string).collect::<std::collections::BTreeSet<_>>();
        let told = kinds(obstacles(&terms, &source).iter().map(|it| it.reason).collect());
        let story: Vec<_> = flaws.iter().map(|it| it.0).collect();
        assert_eq!(told, kinds(flaws.iter().map(|it| it.2).collect()), "{story:?}");
    }
}
