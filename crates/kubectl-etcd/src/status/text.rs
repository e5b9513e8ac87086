//! The status, for a person.

use api::condition::READY;

use super::{Certificate, Foreign, Member, Status};
use crate::{
    look::Operator,
    output::{BAD, DOUBTFUL, GOOD, STRONG, paint, roughly, size, table},
};

pub(super) fn of(status: &Status) -> String {
    let or_none = |items: Vec<String>| if items.is_empty() { "none".into() } else { items.join(", ") };
    let alarm =
        |it: &super::Alarm| paint(BAD, format!("{} on {}", it.type_, it.member.as_ref().unwrap_or(&it.member_id)));
    let operator = match status.operator {
        Operator::Running if status.suspended => paint(DOUBTFUL, "running, but spec.suspend is true"),
        Operator::Running => "running".into(),
        Operator::Down => paint(BAD, "down"),
        Operator::Unknown => "unknown".into(),
    };
    let summary = [
        ("Cluster:", format!("{}/{} (ID {})", status.namespace, status.cluster, cell(status.cluster_id.as_ref()))),
        ("State:", state(status)),
        ("Quorum:", quorum(status)),
        ("Endpoint:", cell(status.endpoint.as_ref()) + if status.auth_enabled { " (authentication on)" } else { "" }),
        ("Alarms:", status.alarms.as_ref().map_or("unknown".into(), |all| or_none(all.iter().map(alarm).collect()))),
        ("Certificates:", or_none(status.certificates.iter().map(|it| expiry(status, it)).collect())),
        ("Last backup:", status.last_backup.map_or("none".into(), |at| at.to_string())),
        ("Operator:", operator),
    ];
    let heads = ["MEMBER", "ID", "ROLE", "STATE", "VERSION", "NODE", "LAG", "SIZE", "IN-USE", "QUOTA", "RESTARTS"];
    let mut rows = vec![heads.map(|head| paint(STRONG, head)).to_vec()];
    rows.extend(status.members.iter().map(row));
    let mut text = table(&summary.map(|(label, value)| vec![label.into(), value])) + "\n" + &table(&rows);
    if !status.foreign_members.is_empty() {
        let heads = ["FOREIGN MEMBER", "ID", "ROLE", "STATE", "VERSION", "PEER URLS"];
        let mut rows = vec![heads.map(|head| paint(STRONG, head)).to_vec()];
        rows.extend(status.foreign_members.iter().map(foreign_row));
        text = text + "\n" + &table(&rows);
    }
    for member in &status.members {
        if let Some(waiting) = &member.waiting {
            text += &format!("{} waits ({}): {}\n", member.name, waiting.reason, waiting.message);
        }
    }
    if !status.live {
        text += &paint(DOUBTFUL, "\nNot every member could be asked, so health is as the operator last reported it.");
        text += "\n";
    }
    text
}

fn cell(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

fn state(status: &Status) -> String {
    match status.conditions.iter().find(|condition| condition.type_ == READY) {
        None => "unknown".into(),
        Some(ready) if ready.status == "True" => paint(GOOD, &ready.cause.reason),
        Some(ready) => format!("{}: {}", paint(DOUBTFUL, &ready.cause.reason), ready.cause.message),
    }
}

fn quorum(status: &Status) -> String {
    let count = format!("{} of {} voters healthy", cell(status.healthy_voters), status.voters);
    match (status.quorum, status.failure_tolerance) {
        (Some(false), _) => paint(BAD, "none"),
        (None, _) | (_, None) => "unknown".into(),
        (_, Some(0)) => format!("{count}; {}", paint(DOUBTFUL, "can take no more failures")),
        (_, Some(1)) => format!("{count}; can take 1 more failure"),
        (_, Some(more)) => format!("{count}; can take {more} more failures"),
    }
}

fn expiry(status: &Status, certificate: &Certificate) -> String {
    match certificate.expires_at.duration_since(status.observed_at).try_into() {
        Ok(left) => format!("{} {} left", certificate.name, roughly(left)),
        Err(_) => paint(BAD, format!("{} expired", certificate.name)),
    }
}

fn foreign_row(member: &Foreign) -> Vec<String> {
    vec![
        member.name.clone(),
        member.member_id.clone(),
        cell(member.role.map(|role| format!("{role:?}"))),
        if member.healthy { paint(GOOD, "Healthy") } else { paint(BAD, "Unhealthy") },
        cell(member.version.as_ref()),
        member.peer_urls.join(","),
    ]
}

fn row(member: &Member) -> Vec<String> {
    let used = member.fullness().map(|percent| format!(" ({percent}% used)")).unwrap_or_default();
    vec![
        member.name.clone(),
        cell(member.member_id.as_ref()),
        cell(member.role.map(|role| format!("{role:?}"))),
        paint(if member.ready { GOOD } else { BAD }, &member.state.reason),
        cell(member.version.as_ref()),
        cell(member.node.as_ref()),
        cell(member.lag),
        cell(member.db_size_bytes.map(size)),
        cell(member.db_in_use_bytes.map(size)),
        cell(member.quota_bytes.map(size)) + &used,
        member.restarts.to_string(),
    ]
}
