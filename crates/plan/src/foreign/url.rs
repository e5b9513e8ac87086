//! The source's URLs, and the Services that their hosts may stand for. The operator has no cluster DNS to ask.

use std::{collections::BTreeSet, net::IpAddr};

use api::{Join, names::CLIENT_PORT};

use super::Foreign;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Url {
    pub https: bool,
    /// In lower case, without brackets or a final dot.
    pub host: String,
    pub port: u16,
}

/// A Service, or one Pod of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ServiceName<'a> {
    pub namespace: &'a str,
    pub service: &'a str,
    pub hostname: Option<&'a str>,
}

impl Url {
    /// With no port, it has the client port.
    pub fn parse(text: &str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let https = ["http", "https"].iter().position(|it| *it == scheme)? == 1;
        let rest = rest.strip_suffix('/').unwrap_or(rest);
        let (host, port) = match rest.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok()?),
            None => (rest, CLIENT_PORT),
        };
        let host = match host.strip_prefix('[') {
            Some(address) => address.strip_suffix(']')?.parse::<std::net::Ipv6Addr>().ok()?.to_string(),
            None => {
                let name = host.strip_suffix('.').unwrap_or(host);
                let is_label = |it: &str| {
                    !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
                };
                name.split('.').all(is_label).then(|| name.to_ascii_lowercase())?
            }
        };
        Some(Self { https, host, port })
    }

    pub fn address(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    /// It means another machine to everyone who dials it.
    pub fn is_local(&self) -> bool {
        self.host == "localhost" || self.address().is_some_and(Self::is_local_address)
    }

    pub fn is_local_address(address: IpAddr) -> bool {
        match address.to_canonical() {
            IpAddr::V4(it) => it.is_loopback() || it.is_unspecified() || it.is_link_local(),
            IpAddr::V6(it) => it.is_loopback() || it.is_unspecified() || it.is_unicast_link_local(),
        }
    }

    /// Only a Service can have this host.
    pub fn is_in_kubernetes(&self) -> bool {
        let labels: Vec<_> = self.host.split('.').collect();
        matches!(labels[..], [_] | [_, _, "svc", ..] | [_, _, _, "svc", ..]) && self.address().is_none()
    }

    /// What a Pod in `namespace` would take the host for, in the order of its search path.
    pub fn services<'a>(&'a self, namespace: &'a str) -> Vec<ServiceName<'a>> {
        let name = |hostname, service, namespace| ServiceName { namespace, service, hostname };
        match Vec::from_iter(self.host.split('.'))[..] {
            _ if self.address().is_some() => Vec::new(),
            [service] => vec![name(None, service, namespace)],
            [first, second] => vec![name(Some(first), second, namespace), name(None, first, second)],
            [service, namespace, "svc", ..] => vec![name(None, service, namespace)],
            [pod, service, namespace] | [pod, service, namespace, "svc", ..] => {
                vec![name(Some(pod), service, namespace)]
            }
            _ => Vec::new(),
        }
    }
}

/// The URLs at which the source's members may answer. A member may advertise only `localhost`, or a Service that comes
/// to lead to our members, so the host of its peer URL is tried too.
///
/// Only the endpoints' schemes are followed, so that a password that is meant for TLS is never sent without.
pub fn leads<'a>(join: &Join, members: impl Iterator<Item = &'a Foreign>) -> BTreeSet<Url> {
    let parse = |urls: &[String]| Vec::from_iter(urls.iter().filter_map(|url| Url::parse(url)));
    let endpoints = parse(&join.endpoints);
    let mut leads = BTreeSet::from_iter(endpoints.clone());
    for member in members {
        let mut advertised = parse(&member.client_urls);
        advertised.retain(|url| endpoints.iter().any(|endpoint| endpoint.https == url.https));
        let models = if advertised.is_empty() { &endpoints } else { &advertised };
        let at_peer_host = |peer: Url| models.iter().map(move |model| Url { host: peer.host.clone(), ..*model });
        let guessed = parse(&member.peer_urls).into_iter().flat_map(at_peer_host);
        leads.extend(guessed.chain(advertised.iter().cloned()).filter(|url| !url.is_local()));
    }
    leads
}

impl std::fmt::Display for Url {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (scheme, host, port) = (if self.https { "https" } else { "http" }, &self.host, self.port);
        if host.contains(':') { write!(f, "{scheme}://[{host}]:{port}") } else { write!(f, "{scheme}://{host}:{port}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_stands_for_the_services_that_a_pod_would_find() {
        #[rustfmt::skip]
        let cases = [
            ("http://old",                                     "old.shop"),
            ("http://old.bank:2379/",                          "old@bank.shop old.bank"),
            ("http://old.bank.svc:2379",                       "old.bank"),
            ("https://OLD.bank.svc.cluster.local.:2379",       "old.bank"),
            ("http://old-0.peers.bank:2380",                   "old-0@peers.bank"),
            ("http://old-0.peers.bank.svc.cluster.local:2380", "old-0@peers.bank"),
            ("http://a.etcd.example.com:2380",                 ""),
            ("http://10.0.0.1:2380",                           ""),
            ("http://[fd00::1]:2380",                          ""),
        ];
        for (text, expected) in cases {
            let url = Url::parse(text).unwrap();
            let spell = |it: ServiceName| {
                format!(
                    "{}{}.{}",
                    it.hostname.map(|pod| format!("{pod}@")).unwrap_or_default(),
                    it.service,
                    it.namespace
                )
            };
            assert_eq!(url.services("shop").into_iter().map(spell).collect::<Vec<_>>().join(" "), expected, "{text}");
        }
    }

    #[test]
    fn a_member_is_looked_for_where_it_says_and_at_its_peer_host_with_no_weaker_scheme() {
        #[rustfmt::skip]
        let cases = [
            ("http://old-0.peers:2379",                     "https://old:2379 https://old-0.peers:2379"),
            ("https://localhost:4001",                      "https://old:2379 https://old-0.peers:4001"),
            ("https://a.example.com:443,http://other:2379", "https://a.example.com:443 https://old:2379 https://old-0.peers:443"),
        ];
        let join = Join { endpoints: vec!["https://old".into()], ..Join::default() };
        for (advertised, expected) in cases {
            let member = Foreign {
                id: crate::MemberId(1),
                name: "old-0".into(),
                peer_urls: vec!["http://old-0.peers:2380".into()],
                client_urls: advertised.split(',').map(Into::into).collect(),
            };
            let found = Vec::from_iter(leads(&join, [&member].into_iter()).iter().map(Url::to_string));
            assert_eq!(found.join(" "), expected, "{advertised}");
        }
    }

    #[test]
    fn an_address_that_is_everyones_own_is_local() {
        for host in ["localhost", "127.0.0.1", "0.0.0.0", "[::1]", "[::]", "[::ffff:127.0.0.1]", "[fe80::1]"] {
            assert!(Url::parse(&format!("http://{host}:2380")).unwrap().is_local(), "{host}");
        }
        assert!(!Url::parse("http://10.0.0.1:2380").unwrap().is_local());
    }

    #[test]
    fn whatever_is_read_is_read_the_same_once_written_and_is_fit_for_a_flag() {
        let (mut rng, mut read) = (fastrand::Rng::with_seed(1), 0);
        let pieces = ["old", ".", "svc", ":", "2379", "[", "]", "::1", "/", "é", ",", "$(", "A", "99999"];
        for _ in 0..20_000 {
            let rest: String = (0..rng.usize(..6)).filter_map(|_| rng.choice(pieces)).collect();
            let Some(url) = Url::parse(&format!("https://{rest}")) else { continue };
            assert_eq!(Url::parse(&url.to_string()).as_ref(), Some(&url), "{rest}");
            assert!(!url.host.is_empty() && !url.host.contains([',', '$', '/']), "{rest}");
            read += 1;
        }
        assert!(read > 500);
        assert_eq!([Url::parse("old:2379"), Url::parse("unix://old:2379")], [None, None]);
    }
}
