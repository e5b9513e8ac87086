//! Reads certificates into the planner's facts. An error says what is wrong and never quotes the input, which may be a key.

use std::{collections::HashMap, net::IpAddr, time::Duration};

use jiff::Timestamp;
use parking_lot::Mutex;
use plan::tls::{Authority, Ca, Leaf, Life, Trust};
use rustls::{
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, UnixTime, pem::PemObject},
    sign::CertifiedKey,
};
use sha2::{Digest, Sha256};
use webpki::{EndEntityCert, KeyUsage};
use x509_parser::{certificate::X509Certificate, extensions::GeneralName, x509::X509Version};

use super::certificates::Pair;

/// Every Pod carries its CAs in an annotation.
const MOST_CAS: usize = 16;
const MOST_REMEMBERED: usize = 32;

#[expect(
    deprecated,
    reason = "kube and tonic are built on ring, and a second provider would leave them without a default"
)]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

pub fn chain(pem: &str) -> Option<Vec<CertificateDer<'static>>> {
    let chain: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>().ok()?;
    Some(chain).filter(|chain| !chain.is_empty())
}

pub fn id(chain: &[CertificateDer]) -> String {
    let digest = chain.iter().fold(Sha256::new(), |digest, der| digest.chain_update(der)).finalize();
    digest.iter().take(8).map(|byte| format!("{byte:02x}")).collect()
}

pub fn to_pem(der: &CertificateDer) -> String {
    let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    pem::encode_config(&pem::Pem::new("CERTIFICATE", der.to_vec()), config)
}

pub fn bundle(trust: &Trust) -> String {
    trust.iter().map(|ca| ca.0.as_str()).collect()
}

fn parse(der: &[u8]) -> Option<X509Certificate<'_>> {
    x509_parser::parse_x509_certificate(der).ok().map(|(_, certificate)| certificate)
}

fn life(certificate: &X509Certificate) -> Life {
    // 9999-12-31, which stands for no end, is later than a Timestamp can be.
    let time = |at: x509_parser::time::ASN1Time| Timestamp::from_second(at.timestamp()).unwrap_or(Timestamp::MAX);
    Life { from: time(certificate.validity().not_before), until: time(certificate.validity().not_after) }
}

/// The CAs in a `ca.crt`.
pub fn authorities(pem: &str) -> Result<Vec<Authority>, String> {
    let chain = chain(pem).ok_or("its ca.crt holds no certificate in PEM")?;
    if chain.len() > MOST_CAS {
        return Err(format!(
            "its ca.crt holds {} certificates; keep only this cluster's CAs, at most {MOST_CAS}",
            chain.len()
        ));
    }
    let read = |der: &CertificateDer| {
        let certificate = parse(der).ok_or("its ca.crt holds a certificate that cannot be read")?;
        if !certificate.is_ca() && certificate.version() != X509Version::V1 {
            return Err(
                "its ca.crt holds a certificate that is not a CA; a self-signed certificate needs a CA above it",
            );
        }
        Ok(Authority { ca: Ca(to_pem(der)), life: life(&certificate) })
    };
    Ok(chain.iter().map(read).collect::<Result<_, _>>()?)
}

/// The key is checked against the certificate, and the chain against each of `known`.
pub fn leaf(pair: &Pair, known: &[Authority]) -> Result<Leaf, String> {
    let chain = chain(&pair.certificate).ok_or("its tls.crt holds no certificate in PEM")?;
    let parsed: Option<Vec<_>> = chain.iter().map(|der| parse(der)).collect();
    let parsed = parsed.ok_or("its tls.crt holds a certificate that cannot be read")?;
    let certificate = parsed.first().ok_or("its tls.crt is empty")?;
    let key = PrivateKeyDer::from_pem_slice(pair.key.as_bytes())
        .map_err(|_| "its tls.key holds no unencrypted key in PEM")?;
    CertifiedKey::from_der(chain.clone(), key, &provider()).map_err(|error| match error {
        rustls::Error::InconsistentKeys(_) => "its tls.key does not match the first certificate in tls.crt",
        rustls::Error::InvalidCertificate(_) => "its tls.crt is not an X.509 v3 certificate that can be used",
        _ => "its tls.key cannot be used: it must be RSA of 2048 to 4096 bits, ECDSA P-256 or P-384, or Ed25519",
    })?;

    // A certificate that names no usage is good for all.
    let usages = certificate.extended_key_usage().map_err(|_| "its certificate's usages cannot be read")?;
    let names = certificate.subject_alternative_name().map_err(|_| "its certificate's SANs cannot be read")?;
    let common_name = certificate.subject().iter_common_name().find_map(|name| name.as_str().ok());
    // Expiry is for the planner to judge, so the signatures are checked as of a time when all of the chain had begun.
    let at = parsed.iter().map(|it| life(it).from.as_second()).max().unwrap_or_default();
    Ok(Leaf {
        id: id(&chain),
        life: life(certificate),
        common_name: common_name.unwrap_or_default().into(),
        names: names.iter().flat_map(|it| &it.value.general_names).filter_map(name).collect(),
        server_auth: usages.as_ref().is_none_or(|it| it.value.server_auth),
        client_auth: usages.as_ref().is_none_or(|it| it.value.client_auth),
        anchors: known.iter().filter_map(|authority| anchor(&chain, authority, at)).collect(),
    })
}

fn name(name: &GeneralName) -> Option<String> {
    match *name {
        GeneralName::DNSName(name) => Some(name.to_ascii_lowercase()),
        GeneralName::IPAddress(bytes) => {
            let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
            v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok().map(|address| address.to_string())
        }
        _ => None,
    }
}

fn anchor(certificates: &[CertificateDer], authority: &Authority, at: i64) -> Option<Authority> {
    let (first, intermediates) = certificates.split_first()?;
    let (end, root) = (EndEntityCert::try_from(first).ok()?, chain(&authority.ca.0)?);
    let anchors = [webpki::anchor_from_trusted_cert(root.first()?).ok()?];
    let time = UnixTime::since_unix_epoch(Duration::from_secs(at.try_into().unwrap_or_default()));
    let verify = |usage| {
        end.verify_for_usage(webpki::ALL_VERIFICATION_ALGS, &anchors, intermediates, time, usage, None, None).ok()
    };
    let path = verify(KeyUsage::client_auth()).or_else(|| verify(KeyUsage::server_auth()))?;
    let lives = path.intermediate_certificates().filter_map(|it| Some(life(&parse(&it.der())?)));
    Some(Authority { ca: authority.ca.clone(), life: lives.fold(authority.life, Life::within) })
}

/// Saves checking the same signatures at every reconcile.
#[derive(Default)]
pub struct Reader(Mutex<HashMap<[u8; 32], Verdict>>);

/// Boxed, since half of the map's room is unused.
type Verdict = Box<Result<Leaf, String>>;

impl Reader {
    pub fn leaf(&self, pair: &Pair, known: &[Authority]) -> Result<Leaf, String> {
        let parts = [&pair.certificate, &pair.key].into_iter().chain(known.iter().map(|it| &it.ca.0));
        let digest = parts.fold(Sha256::new(), |digest, part| digest.chain_update(part).chain_update([0])).finalize();
        let mut read = self.0.lock();
        if read.len() >= MOST_REMEMBERED {
            read.clear();
        }
        read.entry(digest.into()).or_insert_with(|| Box::new(leaf(pair, known))).as_ref().clone()
    }
}

#[cfg(test)]
mod tests {
    use plan::tls::{Identity, Role};

    use super::*;
    use crate::pki::certificates::{issue, new_authority};

    const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

    fn hours(count: u64) -> Life {
        Life::starting(NOW, Duration::from_secs(3600 * count))
    }

    fn identity() -> Identity {
        let extra_names = vec!["Etcd.Example.com".into(), "FD00:0::1".into()];
        Identity { cluster: "demo".into(), namespace: "shop".into(), domain: "cluster.local".into(), extra_names }
    }

    fn known(pairs: &[&Pair]) -> Vec<Authority> {
        pairs.iter().flat_map(|pair| authorities(&pair.certificate).unwrap()).collect()
    }

    /// Were it not, the certificate would be issued again at every reconcile.
    #[test]
    fn what_is_issued_is_read_back_as_it_was_asked_for() {
        let [(ca, _), (other, _)] = [(); 2].map(|()| new_authority("demo", hours(10), None).unwrap());
        assert_eq!(known(&[&ca]), [Authority { ca: Ca(ca.certificate.clone()), life: hours(10) }]);
        for role in Role::ALL {
            let subject = identity().subject(role);
            let read = leaf(&issue(&ca, &subject, hours(1)).unwrap(), &known(&[&other, &ca])).unwrap();
            assert_eq!((read.common_name, read.names, read.life), (subject.common_name, subject.names, hours(1)));
            assert_eq!((read.server_auth, read.client_auth), (role != Role::Client, true));
            assert_eq!(read.anchors, known(&[&ca]));
        }
    }

    #[test]
    fn a_bridge_leads_to_the_previous_ca_as_well() {
        let (old, _) = new_authority("demo", hours(2), None).unwrap();
        let (new, bridge) = new_authority("demo", hours(10), Some(&old)).unwrap();
        let mut pair = issue(&new, &identity().subject(Role::Server), hours(1)).unwrap();
        assert_eq!(leaf(&pair, &known(&[&old, &new])).unwrap().anchors, known(&[&new]));
        pair.certificate += &bridge.unwrap();
        assert_eq!(leaf(&pair, &known(&[&old, &new])).unwrap().anchors, known(&[&old, &new]));
    }

    #[test]
    fn what_is_wrong_is_named() {
        let (ca, _) = new_authority("demo", hours(10), None).unwrap();
        let good = issue(&ca, &identity().subject(Role::Peer), hours(1)).unwrap();
        #[rustfmt::skip]
        let cases = [
            (Pair { key: ca.key.clone(), ..good.clone() },           "does not match"),
            (Pair { key: good.certificate.clone(), ..good.clone() }, "holds no unencrypted key"),
            (Pair { certificate: good.key.clone(), ..good.clone() }, "holds no certificate"),
        ];
        for (pair, expected) in cases {
            assert!(leaf(&pair, &[]).unwrap_err().contains(expected), "{expected}");
        }
        assert!(authorities(&good.certificate).unwrap_err().contains("not a CA"));
        assert!(authorities(&ca.certificate.repeat(MOST_CAS + 1)).unwrap_err().contains("at most"));
        let untidy = format!("a comment\r\n{}", ca.certificate.replace('\n', "\r\n"));
        assert_eq!(authorities(&untidy).unwrap(), known(&[&ca]));
    }

    #[test]
    fn no_damaged_certificate_is_trusted_and_no_error_quotes_the_key() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (ca, _) = new_authority("demo", hours(10), None).unwrap();
        let (good, known) = (issue(&ca, &identity().subject(Role::Server), hours(1)).unwrap(), known(&[&ca]));
        let der = chain(&good.certificate).unwrap().remove(0).to_vec();
        let secret = good.key.lines().nth(2).unwrap();
        for _ in 0..300 {
            let (mut damaged, mut pair) = (der.clone(), good.clone());
            match rng.u8(..3) {
                0 => damaged[rng.usize(..der.len())] ^= 1 << rng.u8(..8),
                1 => damaged.truncate(rng.usize(..der.len())),
                _ => pair.key.truncate(rng.usize(..good.key.len() - 8)),
            }
            pair.certificate = to_pem(&damaged.into());
            match leaf(&pair, &known) {
                Ok(leaf) => assert_eq!(leaf.anchors, []),
                Err(error) => assert!(!error.contains(secret)),
            }
            let _ = authorities(&pair.certificate);
        }
    }
}
