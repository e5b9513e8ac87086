//! The join ticket: etcd's `--initial-cluster` and `--initial-cluster-state`, which the kubelet reads from the Pod's
//! annotations at each container start.

use api::names::PEER_PORT;

use crate::Listed;

/// Makes and reads the peer URLs of one cluster's members.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PeerUrls {
    pub tls: bool,
    /// What follows a member's name in its DNS name, without the dot.
    pub domain: String,
}

impl PeerUrls {
    pub fn of(&self, member: &str) -> String {
        format!("{}://{member}.{}:{PEER_PORT}", if self.tls { "https" } else { "http" }, self.domain)
    }

    /// The member that a URL names. A member that has not started has no name in etcd, so this is how it is known.
    pub fn member<'a>(&self, url: &'a str) -> Option<&'a str> {
        let (host, _port) = url.split_once("://")?.1.rsplit_once(':')?;
        let (name, domain) = host.split_once('.')?;
        (domain == self.domain).then_some(name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub state: String,
    pub list: String,
}

impl Ticket {
    pub fn founding<'a>(urls: &PeerUrls, founders: impl Iterator<Item = &'a str>) -> Self {
        let list: Vec<_> = founders.map(|name| format!("{name}={}", urls.of(name))).collect();
        Self { state: "new".into(), list: list.join(",") }
    }

    /// A joiner starts only if this equals the membership at that moment.
    pub fn joining(urls: &PeerUrls, membership: &[Listed]) -> Self {
        let pairs = membership.iter().flat_map(|listed| {
            let name = listed.name(urls).map_or_else(|| listed.id.to_string(), str::to_owned);
            listed.peer_urls.iter().map(move |url| format!("{name}={url}"))
        });
        let mut list: Vec<_> = pairs.collect();
        list.sort();
        Self { state: "existing".into(), list: list.join(",") }
    }

    /// With data, etcd ignores this. Without, it finds no peer to ask and exits, so it can never vote empty.
    pub fn revoked(urls: &PeerUrls, member: &str) -> Self {
        Self { state: "existing".into(), list: format!("{member}={}", urls.of(member)) }
    }

    pub fn is_founding(&self) -> bool {
        self.state == "new"
    }

    pub fn is_revoked(&self) -> bool {
        self.state == "existing" && !self.list.contains(',')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn urls() -> PeerUrls {
        PeerUrls { tls: true, domain: "demo-peers.shop.svc".into() }
    }

    #[test]
    fn only_this_clusters_urls_name_a_member() {
        #[rustfmt::skip]
        let cases = [
            ("https://demo-4.demo-peers.shop.svc:2380", Some("demo-4")),
            ("https://demo-4.demo-peers.other.svc:2380", None),
            ("https://demo-4.demo-peers.shop.svc.example.com:2380", None),
            ("http://[fd00::1]:2380", None),
            ("", None),
        ];
        for (url, expected) in cases {
            assert_eq!(urls().member(url), expected, "{url}");
        }
    }

    #[test]
    fn a_ticket_is_revoked_only_if_it_was_made_so() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let names: Vec<_> = (0..rng.usize(1..10)).map(|_| format!("demo-{}", rng.u32(..))).collect();
            assert_eq!(urls().member(&urls().of(&names[0])), Some(names[0].as_str()));
            assert!(!Ticket::founding(&urls(), names.iter().map(String::as_str)).is_revoked());
            assert!(Ticket::revoked(&urls(), &names[0]).is_revoked());
        }
    }
}
