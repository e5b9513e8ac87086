//! What people are told about the certificates, and when time alone will change the plan.

use api::TlsStage;
use jiff::Timestamp;

use super::{Door, Life, Plan, Port, Seat, Situation, Source};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub stage: TlsStage,
    pub message: String,
    /// Each certificate in use, and its CA, with its validity.
    pub expiries: Vec<(String, Life)>,
    /// A certificate in use is near its end, and the operator cannot renew it.
    pub warning: Option<String>,
    pub look_again_at: Option<Timestamp>,
}

pub fn progress(now: &Situation, plan: &Plan) -> Progress {
    let (stage, message) = stage(now, plan);
    let mut progress = Progress { stage, message, ..Progress::default() };
    let mut lives: Vec<Life> = Vec::new();
    for (port, trust) in &plan.published {
        let stock = now.stock(*port);
        lives.extend(stock.known.iter().map(|it| it.life));
        for (role, leaf) in &stock.held {
            let anchor = leaf.anchor(trust).map(|it| it.life);
            progress.expiries.push((role.to_string(), leaf.life));
            progress.expiries.extend(anchor.filter(|_| *role == port.listener()).map(|it| (format!("{port}-ca"), it)));
            lives.extend(anchor.into_iter().chain([leaf.life]));
            let ending = anchor.into_iter().chain([leaf.life]).find(|life| now.time >= life.last_call());
            if let Some(life) = ending.filter(|_| stock.source != Source::Own && !plan.is_reissuing) {
                progress.warning = Some(format!("The {role} certificate is valid only until {}; renew it", life.until));
            }
        }
    }
    let times = lives.iter().flat_map(|life| [life.renew_at(), life.last_call(), life.until]);
    progress.look_again_at = times.chain(plan.overlap_ends).filter(|time| *time > now.time).min();
    progress
}

fn stage(now: &Situation, plan: &Plan) -> (TlsStage, String) {
    let Some(state) = plan.state.as_ref().filter(|_| now.formed) else { return Default::default() };
    let list = |seats: Vec<&Seat>| {
        let names: Vec<_> = seats.iter().map(|seat| seat.name.as_str()).collect();
        Some(names.join(", ")).filter(|names| !names.is_empty())
    };
    let whose_door = |differs: fn(&Door, &Door) -> bool| {
        let does_differ = |seat: &Seat, port| {
            let has = seat.setup.as_ref().and_then(|setup| setup.door(port));
            has.zip(state.door(port)).is_some_and(|(has, wanted)| differs(has, wanted))
        };
        list(now.seats.iter().filter(|seat| Port::ALL.iter().any(|port| does_differ(seat, *port))).collect())
    };
    let is_switching = |seat: &&Seat| {
        let wanted = state.setup(plan.peer_https, &seat.name);
        state.lagging.contains(&seat.name)
            || seat.listed.is_some_and(|(_, https)| https != wanted.peer_https)
            || seat.setup.as_ref().is_some_and(|setup| *setup != wanted)
    };
    let is_as_wished = |port: &Port| match now.stock(*port).source {
        _ if *port == Port::Peer && now.guests.is_some() => true,
        Source::Off => state.door(*port).is_none(),
        Source::Unusable(_) => true,
        _ => state.door(*port).is_some() && (*port == Port::Client || plan.peer_https),
    };
    let is_retiring = plan.published.iter().any(|(port, trust)| !now.stock(*port).retiring(trust).is_empty());
    let is_overlapping = plan.overlap_ends.is_some_and(|end| now.time < end);

    if let Some(names) = whose_door(|has, wanted| !has.trust.is_superset(&wanted.trust)) {
        (TlsStage::Trusting, format!("the new CA is not trusted yet by {names}"))
    } else if !is_overlapping && (plan.is_reissuing || is_retiring) {
        let waits = list(now.behind().collect())
            .map(|names| format!(", and a handshake on ports 2379 and 2380 has yet to show them on {names}"));
        (TlsStage::Reissuing, format!("certificates are being issued from the new CA{}", waits.unwrap_or_default()))
    } else if let Some(names) = whose_door(|has, wanted| has.trust != wanted.trust) {
        (TlsStage::Dropping, format!("the old CA is still trusted by {names}"))
    } else if let Some(names) = list(now.seats.iter().filter(is_switching).collect()) {
        (TlsStage::Switching, format!("the present TLS settings have yet to reach {names}"))
    } else if !Port::ALL.iter().all(is_as_wished) {
        (TlsStage::Switching, "the present TLS settings wait for every member to be back".into())
    } else if is_overlapping {
        (TlsStage::Overlap, "both CAs are trusted, while clients read their Secret again".into())
    } else {
        Default::default()
    }
}
