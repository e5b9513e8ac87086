//! What stands in the way of a move. The operator and `kubectl etcd adopt` both ask this.

use api::{EtcdClusterSpec, Join, Quantity, Reason, TlsMode, Version};

use super::{Sounding, Url};
use crate::{
    Hold, Listed, Membership,
    maintenance::{NEARLY_FULL_PERCENT, exceeds},
};

/// What of the spec has to fit the source.
#[derive(Clone, Debug, PartialEq)]
pub struct Terms {
    pub join: Join,
    pub version: Version,
    pub replicas: usize,
    pub quota: u64,
    pub peer_mode: TlsMode,
    /// Our members will take the operator's certificate for a user.
    pub asks_for_certificates: bool,
    pub enables_auth: bool,
}

impl Terms {
    /// `None` unless the spec names a source.
    pub fn of(spec: &EtcdClusterSpec) -> Option<Self> {
        Some(Self {
            join: spec.bootstrap.as_ref()?.join.clone()?,
            version: spec.version.clone(),
            replicas: spec.replicas.try_into().unwrap_or_default(),
            quota: spec.options.quota(spec.storage.size.bytes()),
            peer_mode: spec.tls.peer.mode,
            asks_for_certificates: spec.tls.client.port.mode != TlsMode::Disabled
                && spec.tls.client.require_certificate,
            enables_auth: spec.auth.enabled,
        })
    }
}

/// What only a closer look at the source shows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inspection {
    pub access: Access,
    /// Peer ports that cannot be reached or trusted.
    pub findings: Vec<Hold>,
}

impl Inspection {
    pub fn signs_tokens(&self) -> bool {
        self.access == Access::Root { signs_tokens: true }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Access {
    /// Authentication is off.
    #[default]
    Open,
    Root {
        /// A login gave a JWT.
        signs_tokens: bool,
    },
    Denied(String),
}

/// Each with its fix. Empty if the move can begin.
pub fn obstacles(terms: &Terms, source: &Sounding) -> Vec<Hold> {
    let mut found = of_the_spec(terms);
    let Some(membership) = source.membership() else {
        found.extend(silence(source));
        return found;
    };
    found.extend(of_the_members(source, &membership));
    found.extend(of_the_data(terms, source));
    let peers = of_the_peer_urls(terms, &membership);
    let is_told = |hold: &&Hold| peers.iter().any(|it| it.reason == hold.reason);
    match &source.inspection {
        Some(inspection) => {
            found.extend(of_the_login(terms, &inspection.access));
            found.extend(inspection.findings.iter().filter(|hold| !is_told(hold)).cloned());
        }
        None => found.push(Hold::new(Reason::Forming, "it has yet to be inspected")),
    }
    found.extend(peers);
    found
}

fn of_the_spec(terms: &Terms) -> Vec<Hold> {
    let flaws = [
        (terms.replicas == 0, "spec.replicas is 0; raise it"),
        (
            terms.enables_auth,
            "the source's authentication stays as it is until that has retired; set spec.auth.enabled only then",
        ),
    ];
    flaws.into_iter().filter(|(is, _)| *is).map(|(_, flaw)| Hold::new(Reason::SourceIncompatible, flaw)).collect()
}

/// Why no member gave the membership.
fn silence(source: &Sounding) -> Vec<Hold> {
    let refusal = source.failures.iter().find(|hold| hold.reason == Reason::LoginRefused);
    match refusal {
        Some(refusal) => vec![refusal.clone()],
        None if !source.heard.is_empty() => {
            vec![Hold::new(Reason::SourceUnhealthy, "it answers, but has no quorum; bring its members back")]
        }
        None if source.failures.is_empty() => vec![Hold::new(Reason::Forming, "it has yet to be asked")],
        None => source.failures.clone(),
    }
}

fn of_the_members(source: &Sounding, membership: &Membership) -> Vec<Hold> {
    if let Some(other) = source.heard.iter().find(|status| status.cluster_id != membership.cluster_id) {
        let (one, other) = (membership.cluster_id, other.cluster_id);
        let message = format!("the endpoints lead to two clusters, {one} and {other}; name those of one");
        return vec![Hold::new(Reason::SourceIncompatible, message)];
    }
    let flaw = |listed: &Listed| {
        let (name, id) = (source.describe(listed, &[]).name, listed.id);
        let flaw = match source.status(id) {
            _ if !listed.started => "has never started; start it",
            _ if listed.learner => "is a learner, and etcd takes one at a time; promote it",
            None => "does not answer at its client URLs; bring it back",
            Some(status) if !status.in_step => "serves no linearizable read; mend it",
            Some(_) => return None,
        };
        Some(format!("its member {name} {flaw}, or remove it with etcdctl member remove {id}"))
    };
    let alarm = source.heard.iter().flat_map(|status| &status.alarms).next();
    let alarm =
        alarm.map(|it| format!("it has raised the alarm {}; remove the cause, then run etcdctl alarm disarm", it.kind));
    let flaws = membership.listed.iter().filter_map(flaw).chain(alarm);
    flaws.map(|flaw| Hold::new(Reason::SourceUnhealthy, flaw)).collect()
}

fn of_the_data(terms: &Terms, source: &Sounding) -> Vec<Hold> {
    let (wanted, minor) = (&terms.version, terms.version.minor);
    let minor_of = |version: &str| version.parse::<Version>().ok().map(|it| it.minor);
    let mut versions: Vec<_> = source.heard.iter().map(|status| status.version.as_str()).collect();
    versions.sort_by_key(|version| minor_of(version));
    let is_changing = source.heard.iter().any(|it| {
        it.downgrade_to.is_some() || it.storage_minor.is_some_and(|stored| Some(stored) != minor_of(&it.version))
    });
    let version = versions.first().zip(versions.last()).and_then(|(oldest, newest)| match minor_of(oldest) {
        None | Some(..5) => Some(format!("it runs etcd {oldest}; upgrade it to 3.5 first")),
        Some(runs) if is_changing || Some(runs) != minor_of(newest) => {
            Some("it is between two minor versions; finish its upgrade or downgrade first".into())
        }
        Some(runs) if runs != minor => Some(format!(
            "it runs etcd {oldest}, and spec.version is {wanted}; set a 3.{runs} release until it has retired"
        )),
        Some(_) => None,
    });
    // One member over its quota stops writes on all.
    let size = source.heard.iter().map(|status| status.db_size).max();
    let quota = size.filter(|size| exceeds(*size, NEARLY_FULL_PERCENT, terms.quota)).map(|size| {
        format!(
            "its database of {} nears or passes our quota of {}; raise spec.storage.size or spec.options.quotaBackendBytes",
            crate::report::human_size(size),
            Quantity::from_bytes(terms.quota)
        )
    });
    version.into_iter().chain(quota).map(|flaw| Hold::new(Reason::SourceIncompatible, flaw)).collect()
}

fn of_the_peer_urls(terms: &Terms, membership: &Membership) -> Vec<Hold> {
    let mut found = Vec::new();
    for listed in &membership.listed {
        for url in listed.peer_urls.iter().filter(|url| Url::parse(url).is_none_or(|url| url.is_local())) {
            let message = format!(
                "no other Pod can dial its peer URL {url}; give that member one that they can, with etcdctl member update {}",
                listed.id
            );
            found.push(Hold::new(Reason::PeerUnreachable, message));
        }
    }
    let with_tls = membership.listed.iter().filter(|it| it.is_https()).count();
    if with_tls > 0 && with_tls < membership.listed.len() {
        let message = "only some of its peer URLs use TLS; finish that change first";
        found.push(Hold::new(Reason::PeerTrustMissing, message));
    } else if with_tls > 0 && matches!(terms.peer_mode, TlsMode::Managed | TlsMode::Disabled) {
        let message = format!(
            "its peers use TLS and trust only their own CA, and spec.tls.peer.mode is {:?}; set Provided or CertManager, with a certificate of that CA",
            terms.peer_mode
        );
        found.push(Hold::new(Reason::PeerTrustMissing, message));
    }
    found
}

fn of_the_login(terms: &Terms, access: &Access) -> Option<Hold> {
    let message = match access {
        Access::Denied(why) => why.as_str(),
        Access::Root { .. } if terms.join.password_secret.is_none() && !terms.asks_for_certificates => {
            "it has authentication on, and our members would not know the operator for root; set spec.bootstrap.join.passwordSecret, or spec.tls.client.requireCertificate"
        }
        Access::Open | Access::Root { .. } => return None,
    };
    Some(Hold::new(Reason::LoginRefused, message))
}
