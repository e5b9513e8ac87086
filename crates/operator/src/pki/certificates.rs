//! Makes CAs and leaf certificates.

use anyhow::{Context, Result};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use time::{Duration, OffsetDateTime};

const CA_LIFETIME: Duration = Duration::days(3650);
const LEAF_LIFETIME: Duration = Duration::days(365);
/// Nodes' clocks differ.
const BACKDATE: Duration = Duration::hours(1);

/// A certificate and its key, in PEM.
#[derive(Clone)]
pub struct Pair {
    pub certificate: String,
    pub key: String,
}

/// What a leaf certificate is for.
pub struct Subject {
    pub common_name: String,
    /// DNS names and IP addresses. A subject with none is a client only; etcd also uses a server's certificate as a client.
    pub names: Vec<String>,
}

fn params(common_name: &str, names: Vec<String>, lifetime: Duration, now: OffsetDateTime) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    (params.not_before, params.not_after) = (now - BACKDATE, now + lifetime);
    Ok(params)
}

pub fn new_authority(common_name: &str, now: OffsetDateTime) -> Result<Pair> {
    let mut params = params(common_name, Vec::new(), CA_LIFETIME, now)?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign, KeyUsagePurpose::DigitalSignature];
    let key = KeyPair::generate()?;
    Ok(Pair { certificate: params.self_signed(&key)?.pem(), key: key.serialize_pem() })
}

pub fn issue(authority: &Pair, subject: &Subject, now: OffsetDateTime) -> Result<Pair> {
    let key = KeyPair::from_pem(&authority.key).context("reading the CA's key")?;
    let issuer = Issuer::from_ca_cert_pem(&authority.certificate, key).context("reading the CA's certificate")?;
    let mut params = params(&subject.common_name, subject.names.clone(), LEAF_LIFETIME, now)?;
    params.is_ca = IsCa::ExplicitNoCa;
    params.use_authority_key_identifier_extension = true;
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
    params.extended_key_usages.extend((!subject.names.is_empty()).then_some(ExtendedKeyUsagePurpose::ServerAuth));
    let key = KeyPair::generate()?;
    Ok(Pair { certificate: params.signed_by(&key, &issuer)?.pem(), key: key.serialize_pem() })
}

/// Whether the certificate can be read, and has a third of its life left.
pub fn is_fresh(certificate: &str, now: OffsetDateTime) -> bool {
    let validity = || {
        let (_, pem) = x509_parser::pem::parse_x509_pem(certificate.as_bytes()).ok()?;
        let validity = pem.parse_x509().ok()?.validity().clone();
        Some((validity.not_before.to_datetime(), validity.not_after.to_datetime()))
    };
    validity().is_some_and(|(from, until)| until - now > (until - from) / 3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leaf_is_due_with_a_third_of_its_life_left_or_when_it_cannot_be_read() {
        let now = OffsetDateTime::now_utc();
        let subject = Subject { common_name: "root".into(), names: vec!["::1".into(), "*.demo-peers.shop.svc".into()] };
        let leaf = issue(&new_authority("demo", now).unwrap(), &subject, now).unwrap();
        assert!(is_fresh(&leaf.certificate, now + Duration::days(240)));
        assert!(!is_fresh(&leaf.certificate, now + Duration::days(245)));
        assert!(!is_fresh("not a certificate", now));
    }
}
