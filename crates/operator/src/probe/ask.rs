//! The questions put to one member.

use std::{net::SocketAddr, pin::pin, time::Duration};

use etcd::Connection;
use plan::{
    Answer, ClusterId, Listed, MemberId, Pulse, Status, Vitals,
    maintenance::{Alarm, AlarmKind},
};
use tracing::debug;

/// If the client port takes longer than this, the metrics port is asked meanwhile, so that the deadlines do not add up.
const HEDGE: Duration = Duration::from_millis(250);

/// How far a member has come. The client port of one that has just joined can hang for seven seconds after it has caught up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    /// A learner that has just started.
    Newcomer,
    /// It was promoted on the word of its metrics port, and its client port has not answered yet.
    Announcing,
    Settled,
}

pub(super) async fn ask(connection: Option<&Connection>, metrics: SocketAddr, standing: Standing) -> Answer {
    match standing {
        Standing::Newcomer => ask_newcomer(connection, metrics, Duration::ZERO).await,
        // A voter is healthy only by its client port, which must not lose every race once it is open.
        Standing::Announcing => ask_newcomer(connection, metrics, HEDGE).await,
        Standing::Settled => ask_settled(connection, metrics).await,
    }
}

async fn ask_settled(connection: Option<&Connection>, metrics: SocketAddr) -> Answer {
    let mut asking = pin!(async { status(connection?, metrics).await });
    let (status, pulse) = match tokio::time::timeout(HEDGE, &mut asking).await {
        Ok(Some(status)) if status.in_step => (Some(status), None),
        Ok(status) => (status, Some(pulse(metrics).await)),
        Err(_) => {
            let (status, pulse) = tokio::join!(asking, pulse(metrics));
            (status, Some(pulse))
        }
    };
    Answer { pulse: pulse.filter(|_| !status.as_ref().is_some_and(|status| status.in_step)), status }
}

/// Whichever port answers first is heard. The client port is asked `head_start` before the other.
async fn ask_newcomer(connection: Option<&Connection>, metrics: SocketAddr, head_start: Duration) -> Answer {
    let on_the_client_port = async { status(connection?, metrics).await.filter(|status| status.in_step) };
    let on_the_metrics_port = async {
        tokio::time::sleep(head_start).await;
        let mut pulse = pulse(metrics).await;
        if let Pulse::Alive(vitals @ Vitals { has_leader: Some(true), .. }) = &mut pulse {
            vitals.in_step = etcd::reads_linearizably(metrics).await;
        }
        pulse
    };
    tokio::select! {
        Some(status) = on_the_client_port => Answer { status: Some(status), pulse: None },
        pulse = on_the_metrics_port => Answer { status: None, pulse: Some(pulse) },
    }
}

pub(super) async fn status(connection: &Connection, metrics: SocketAddr) -> Option<Status> {
    let said = connection.status().await.inspect_err(|error| debug!("{error:#}")).ok()?;
    let (in_step, listed) = match (said.leader, said.learner) {
        (None, _) => (false, None),
        (_, true) => (etcd::reads_linearizably(metrics).await, None),
        (_, false) => {
            let listed = connection.members().await.inspect_err(|error| debug!("{error:#}")).ok();
            (listed.is_some(), listed)
        }
    };
    Some(read_status(said, in_step, listed))
}

pub fn read_status(said: etcd::Status, in_step: bool, listed: Option<Vec<etcd::Listed>>) -> Status {
    let convert = |it: etcd::Listed| Listed {
        id: MemberId(it.id),
        peer_urls: it.peer_urls,
        started: it.started,
        learner: it.learner,
    };
    let alarms = said.alarms.iter().filter_map(|alarm| {
        let kind = AlarmKind::ALL.into_iter().find(|kind| kind.as_str() == alarm.kind)?;
        Some(Alarm { kind, member: MemberId(alarm.member_id) })
    });
    // etcd lists them in no order.
    let mut alarms: Vec<_> = alarms.collect();
    alarms.sort();
    Status {
        cluster_id: ClusterId(said.cluster_id),
        member_id: MemberId(said.member_id),
        leader: said.leader.map(MemberId),
        learner: said.learner,
        applied: said.applied,
        in_step,
        listed: listed.map(|listed| listed.into_iter().map(convert).collect()),
        version: said.version,
        storage_minor: said.storage_minor,
        downgrade_to: said.downgrade_to,
        db_size: said.db_size,
        db_in_use: said.db_in_use,
        revision: said.revision,
        alarms,
    }
}

/// For a learner that has refused a login: its metrics port is all that can show it to have caught up.
pub(super) async fn ask_without_login(answer: &mut Answer, metrics: SocketAddr) {
    if let Some(Pulse::Alive(vitals)) = &mut answer.pulse {
        vitals.takes_no_login = true;
        vitals.in_step = vitals.in_step || (vitals.has_leader == Some(true) && etcd::reads_linearizably(metrics).await);
    }
}

async fn pulse(metrics: SocketAddr) -> Pulse {
    match etcd::pulse(metrics).await {
        etcd::Pulse::Silent => Pulse::Silent,
        etcd::Pulse::Closed => Pulse::Closed,
        etcd::Pulse::Alive(vitals) => Pulse::Alive(Vitals {
            member_id: vitals.member_id.map(MemberId),
            has_leader: vitals.has_leader,
            applied: vitals.applied,
            defragmenting: vitals.defragmenting,
            receiving_snapshot: vitals.receiving_snapshot,
            in_step: false,
            takes_no_login: false,
        }),
    }
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpListener,
    };

    use super::*;

    /// A metrics port that has a leader, and gives this status for a linearizable read.
    async fn metrics_port(read: u16) -> SocketAddr {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(async move {
            loop {
                let (mut stream, mut request) = (listener.accept().await.unwrap().0, [0; 1024]);
                let length = stream.read(&mut request).await.unwrap();
                let code = if request[..length].starts_with(b"GET /readyz") { read } else { 200 };
                let reply = format!("HTTP/1.1 {code} X\r\nconnection: close\r\n\r\netcd_server_has_leader 1\n");
                stream.write_all(reply.as_bytes()).await.unwrap();
            }
        });
        address
    }

    #[tokio::test]
    async fn a_newcomer_whose_client_port_hangs_is_heard_on_its_metrics_port() {
        let hanging = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let connection = Connection::open(hanging.local_addr().unwrap(), None).await.unwrap();
        for standing in [Standing::Newcomer, Standing::Announcing] {
            for (read, in_step) in [(200, true), (503, false)] {
                let answer = ask(Some(&connection), metrics_port(read).await, standing).await;
                let vitals = Vitals { has_leader: Some(true), in_step, ..Vitals::default() };
                assert_eq!(answer, Answer { status: None, pulse: Some(Pulse::Alive(vitals)) });
            }
        }
    }
}
