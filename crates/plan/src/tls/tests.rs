use std::time::Duration;

use api::{
    Span, Tls,
    TlsMode::{Disabled, Managed, Provided},
};

use super::{
    Port::{Client, Peer},
    sabotage::Sabotage,
    world::{DAY, World, identity, leaf, managed, running},
    *,
};

const FIRST_HALF: &str = "ca x2, restart x3, peer, client, Overlap";
const SECOND_HALF: &str = "server, restart x3, Stable";

fn tell<const N: usize>(scenarios: [(&str, World, &str); N]) {
    let wrong: Vec<_> = scenarios
        .into_iter()
        .map(|(story, world, expected)| (story, world.story(), expected))
        .filter(|(_, told, expected)| told != expected)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn overlapping() -> World {
    managed(3).rotation_requested().settled()
}

#[test]
fn certificates_are_renewed_with_no_restart() {
    let shorter = |it: &mut World| it.wish.certificate_lifetime = Span::from_secs(DAY);
    #[rustfmt::skip]
    tell([
        ("all is well",               managed(3).after(240 * DAY),               "Stable"),
        ("a third is left",           managed(3).after(245 * DAY),               "peer, server, client, Stable"),
        ("the operator was away",     managed(3).after(400 * DAY),               "peer, server, client, Stable"),
        ("a new lifetime",            managed(3).with(shorter),                  "peer, server, client, Stable"),
        ("a Secret is deleted",       managed(3).without_secret(Role::Peer),     "peer, Stable"),
        ("while the operator is off", managed(3).without_secret(Role::Client).with_new_operator(), "client, Stable"),
        ("the record forgets",        managed(3).without_state(),                "Stable"),
    ]);
}

#[test]
fn a_ca_that_is_corrected_before_the_first_member_needs_no_overlap() {
    let state = running(0, Provided, Managed).mode(Peer, Provided).settled().situation().state.unwrap();
    assert_eq!((state.peer.unwrap().trust.len(), state.overlap_from), (1, None));
}

#[test]
fn the_hosts_of_a_retired_source_are_dropped_unless_that_alone_would_pause_the_cluster() {
    let keeps_them = |world: World| {
        let mut now = world.situation();
        now.state.as_mut().unwrap().guests.insert("old-0.old-peers".into());
        !next(&now).state.unwrap().guests.is_empty()
    };
    assert!(!keeps_them(running(3, Provided, Managed)));
    assert!(keeps_them(running(2, Provided, Managed)));
    assert!(!keeps_them(running(2, Managed, Managed).mode(Peer, Provided)));
}

#[test]
fn a_ca_is_rotated_in_two_rolls_with_the_overlap_between() {
    let stalled = |it: &mut World| it.is_stalled = true;
    let long_overlap = |it: &mut World| it.wish.ca_overlap = Span::from_secs(9000 * DAY);
    #[rustfmt::skip]
    tell([
        ("on request",                   managed(3).rotation_requested(),             FIRST_HALF),
        ("the overlap runs",             overlapping().after(590),                    "Overlap"),
        ("and ends",                     overlapping().after(600),                    SECOND_HALF),
        ("in memory",                    managed(3).in_memory().rotation_requested(), "ca x2, replace x3, peer, client, Overlap"),
        ("before expiry",                managed(3).after(2400 * DAY).settled().after(40 * DAY), FIRST_HALF),
        ("a second request waits",       overlapping().rotation_requested(),          "Overlap"),
        ("a kubelet is late",            overlapping().with(stalled).after(600),      "server, Reissuing"),
        ("parked, it needs no roll",     managed(3).parked(true).rotation_requested(), "ca x2, peer, client, Overlap"),
        ("the server's stays old",       overlapping().without_secret(Role::Server).settled().after(600), SECOND_HALF),
        ("the record forgets meanwhile", overlapping().without_state().settled().after(600), SECOND_HALF),
        ("an overlap outlasts the CAs",  overlapping().with(long_overlap).after(2440 * DAY).settled().after(10), "Overlap"),
        ("clients show no certificate",  managed(3).with(|it| it.wish.client.require_certificate = false).settled().without_ca(Client),
                                                                                      "ca, client, Overlap"),
    ]);
}

#[test]
fn what_is_lost_is_replaced_in_stages_or_left_alone() {
    let both = || managed(3).without_ca(Peer).without_secret(Role::Peer);
    #[rustfmt::skip]
    tell([
        ("a CA",                      managed(3).without_ca(Peer),                       "ca, restart x3, peer, Overlap"),
        ("while the operator is off", managed(3).without_ca(Client).with_new_operator(), "ca, restart x3, client, Overlap"),
        ("a CA and its certificate",  both(),                                            "ca, peer, restart x3, peer, Overlap"),
        ("while the operator is off", both().with_new_operator(),                        "ca, CertificateAuthorityMissing"),
        ("and the other CA too",      both().without_ca(Client).with_new_operator(),     "ca x2, CertificateAuthorityMissing"),
        ("and then parked",           both().with_new_operator().settled().parked(true), "peer, Overlap"),
        ("the CAs have expired",      managed(3).after(4000 * DAY),                      "ca x2, CertificateAuthorityMissing"),
    ]);
}

#[test]
fn given_certificates_reach_the_members_only_when_that_is_safe() {
    let provided = || running(3, Provided, Provided);
    let unnamed = |it: &mut World| {
        let Some(Source::Given(offer)) = it.given.get_mut(&Client) else { unreachable!() };
        offer.shared = false;
        offer.leaves.values_mut().for_each(|leaf| leaf.names.retain(|name| !name.starts_with("client.")));
    };
    let dedicated = || provided().renewed_by_user(Client).with(unnamed).settled();
    #[rustfmt::skip]
    tell([
        ("renewed",                   provided().renewed_by_user(Peer),                "peer, Stable"),
        ("of a new CA",               provided().mode(Client, Provided),               "restart x3, client, Overlap"),
        ("after the overlap",         provided().mode(Client, Provided).settled().after(600), SECOND_HALF),
        ("spoilt",                    provided().spoilt_by_user(Peer),                 "CertificateInvalid"),
        ("spoilt from the start",     managed(3).mode(Peer, Provided).spoilt_by_user(Peer), "CertificateInvalid"),
        ("ours are still renewed",    managed(3).mode(Peer, Provided).spoilt_by_user(Peer).after(300 * DAY), "peer, server, client, CertificateInvalid"),
        ("none restarts once expired", provided().spoilt_by_user(Peer).after(400 * DAY).renewed_by_user(Client).with(|it| it.wish.client.require_certificate = false),
                                                                                       "server, client, CertificateInvalid"),
        ("from Managed",              managed(3).mode(Peer, Provided),                 "restart x3, peer, Overlap"),
        ("back to Managed",           provided().mode(Peer, Managed),                  "ca, restart x3, peer, Overlap"),
        ("the CA is called our own",  provided().renewed_by_user(Client).with(unnamed), "server, restart x3, client, Stable"),
        ("and changed at that time",  provided().mode(Client, Provided).with(unnamed), "CertificateInvalid"),
        ("from our own to a shared",  dedicated().mode(Client, Provided),              "CertificateInvalid"),
        ("with the names put first",  dedicated().renewed_by_user(Client).settled().mode(Client, Provided), "restart x3, client, Overlap"),
        ("or by way of Managed",      dedicated().mode(Client, Managed),               "ca, restart x3, client, Overlap"),
    ]);
}

#[test]
fn a_port_moves_to_tls_and_back_with_members_of_both_kinds_talking() {
    let plain = |count| running(count, Disabled, Disabled);
    #[rustfmt::skip]
    tell([
        ("the client port",  plain(3).mode(Client, Managed),           "ca, server, client, restart x3, Stable"),
        ("the peer port",    plain(3).mode(Peer, Managed),             "ca, peer, restart x3, url, restart, url, restart, url, Stable"),
        ("a lone member's",  plain(1).mode(Peer, Managed),             "ca, peer, restart, url, Stable"),
        ("in memory",        plain(3).in_memory().mode(Peer, Managed), "ca, peer, replace x6, Stable"),
        ("with bad Secrets", plain(3).mode(Peer, Provided).spoilt_by_user(Peer), "CertificateInvalid"),
        ("peers, back",      managed(2).mode(Peer, Disabled),          "restart, url, restart, url, restart x2, Stable"),
        ("clients, back",    managed(3).mode(Client, Disabled),        "restart x3, Stable"),
    ]);
}

#[test]
fn every_certificate_in_use_is_trusted_by_every_running_member() {
    (0..300).for_each(|seed| wander(seed, None));
}

/// [`World::check`] is the invariant. The operator may be killed after any write, and everything else may come between.
pub(super) fn wander(seed: u64, sabotage: Option<Sabotage>) {
    let modes = [Managed, Managed, Provided, Disabled];
    let mut rng = fastrand::Rng::with_seed(seed);
    let (count, in_memory) = (rng.usize(1..=4), rng.bool());
    let mut world = running(count, rng.choice(modes).unwrap(), rng.choice(modes).unwrap());
    world = if in_memory { world.in_memory() } else { world };
    world.sabotage = sabotage;
    for _ in 0..300 {
        let (port, index) = (rng.choice(Port::ALL).unwrap(), rng.usize(..count));
        world = match rng.u8(..100) {
            0 => world.rotation_requested(),
            1 | 2 => world.mode(port, rng.choice(modes).unwrap()),
            3 => world.renewed_by_user(port),
            4 => world.without_secret(rng.choice(Role::ALL).unwrap()),
            5 => world.without_ca(port),
            6 => world.with(|it| it.wish.client.require_certificate ^= true),
            7 | 8 => world.with(|it| it.is_stalled ^= true),
            9 if !in_memory => world.pod_lost(index),
            10 if !in_memory => world.parked(true),
            11..20 => world.parked(false),
            20..28 => world.after(rng.u64(..700)),
            28..60 => world.with(|it| _ = it.operate()),
            60..80 => world.with(|it| _ = it.roll()),
            _ => world.with(|it| _ = it.deliver(index)),
        };
        world.check();
    }
    world = world.parked(false).with(|it| it.is_stalled = false);
    (0..4).fold(world, |world, _| world.after(700).settled()).check_at_rest();
}

#[test]
fn what_is_wrong_with_a_given_certificate_is_named() {
    let now = jiff::Timestamp::constant(1_800_000_000, 0);
    let life = Life::starting(now, Duration::from_secs(DAY));
    let (past, future) = (Life { until: now, ..life }, Life { from: life.until, ..life });
    let ca = Authority { ca: Ca("ca".into()), life };
    let without =
        |start: &'static str| move |it: &mut Leaf, _: &mut Tls| it.names.retain(|name| !name.starts_with(start));
    type Edit<'a> = &'a dyn Fn(&mut Leaf, &mut Tls);
    #[rustfmt::skip]
    let cases: [(Role, Edit, &str); 14] = [
        (Role::Peer,   &|_, _| {},                                  ""),
        (Role::Peer,   &|it, _| it.life = past,                     "certificate expired"),
        (Role::Peer,   &|it, _| it.life = future,                   "not valid before"),
        (Role::Peer,   &|it, _| it.client_auth = false,             "clientAuth"),
        (Role::Peer,   &|it, _| it.anchors.clear(),                 "not signed by"),
        (Role::Peer,   &|it, _| it.anchors[0].life = past,          "CA expired"),
        (Role::Peer,   &without("*"),                               "SAN *.demo-peers.shop.svc, *.demo-peers.shop.svc.cluster.local"),
        (Role::Server, &|it, _| it.server_auth = false,             "serverAuth"),
        (Role::Server, &|it, _| it.client_auth = false,             "gateway"),
        (Role::Server, &|it, tls| (it.client_auth, tls.client.require_certificate) = (false, false), ""),
        (Role::Server, &without("demo."),                           "SAN demo.shop.svc;"),
        (Role::Client, &without("client."),                         "SAN client.demo.shop.svc; issue it with that, or set dedicatedCA"),
        (Role::Client, &|it, tls| { it.names.clear(); tls.client.port.dedicated_ca = Some(true) }, ""),
        (Role::Client, &|it, _| it.names.extend(["*.demo-peers.shop.svc".into()]), "could join as a peer"),
    ];
    for (role, edit, expected) in cases {
        let (mut leaf, mut tls) = (leaf("leaf".into(), role, &ca, life), Tls::default());
        edit(&mut leaf, &mut tls);
        let vetted = vet::offer(&tls, &identity(), role.port(), ([ca.ca.clone()].into(), [(role, leaf)].into()), now);
        let said = vetted.err().map(|(_, flaw)| flaw).unwrap_or_default();
        assert!(said.contains(expected) && said.is_empty() == expected.is_empty(), "{role}, {expected}: {said}");
    }
}

#[test]
fn a_peer_port_that_checks_no_names_never_has_the_clients_ca() {
    let door = |ca: &str, shared| Door { trust: [Ca(ca.into())].into(), shared };
    let given = |ca, shared| Source::Given(Offer { trust: door(ca, shared).trust, shared, ..Offer::default() });
    let spoilt = || Source::Unusable(Hold::new(api::Reason::CertificatePending, ""));
    let state = |peer, client| Some(State { peer: Some(peer), client: Some(client), ..State::default() });
    #[rustfmt::skip]
    let cases = [
        ("names are checked",       None,                                    given("a", true),  given("a", false), None),
        ("they are not",            None,                                    given("a", false), given("a", true),  Some(Peer)),
        ("the client's are spoilt", state(door("a", true), door("a", true)),  given("a", false), spoilt(),          Some(Peer)),
        ("clients take the peers'", state(door("a", false), door("b", true)), Source::Own,       given("a", true),  Some(Client)),
        ("and names are checked",   state(door("a", false), door("b", true)), given("a", true),  given("a", true),  None),
    ];
    for (story, state, peer, client, expected) in cases {
        assert_eq!(vet::separation(state.as_ref(), &peer, &client).map(|(port, _)| port), expected, "{story}");
    }
}

#[test]
fn no_member_is_restarted_while_it_could_not_come_back() {
    let halted = Some(State { halted: true, ..State::default() });
    assert_eq!(crate::fixture::voters(3).new_flags().record(|it| it.tls = halted).story(), "rest");
}

#[test]
fn a_new_certificate_of_any_lifetime_is_valid_and_not_yet_due() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let now = jiff::Timestamp::constant(1_800_000_000, rng.i32(0..1_000_000_000));
        let life = Life::starting(now, Duration::from_secs((rng.u64(..) >> rng.u32(..64)).max(10)));
        assert!(life.is_valid(now) && now < life.renew_at() && life.renew_at() < life.last_call(), "{life:?}");
    }
}
