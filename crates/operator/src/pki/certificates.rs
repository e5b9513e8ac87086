//! Makes CAs and leaf certificates.

use anyhow::{Context, Result, ensure};
use plan::tls::{Life, Subject};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::pki_types::CertificateDer;
use time::OffsetDateTime;
use x509_parser::der_parser::asn1_rs::Tag;

use super::read;

/// A common name has room for 64 characters.
const MOST_CA_NAME: usize = 55;

/// A certificate, with any intermediates after it, and its key, in PEM. It has no `Debug`, so that it cannot be logged.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Pair {
    pub certificate: String,
    pub key: String,
}

fn params(common_name: &str, names: Vec<String>, life: Life) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name = DistinguishedName::new();
    match common_name {
        // Some libraries refuse a certificate whose subject is empty.
        "" => params.distinguished_name.push(DnType::OrganizationName, api::names::MANAGER),
        name => params.distinguished_name.push(DnType::CommonName, name),
    }
    params.not_before = OffsetDateTime::from_unix_timestamp(life.from.as_second())?;
    params.not_after = OffsetDateTime::from_unix_timestamp(life.until.as_second())?;
    Ok(params)
}

fn issuer(authority: &Pair) -> Result<Issuer<'static, KeyPair>> {
    let key = KeyPair::from_pem(&authority.key).context("reading the CA's key")?;
    Issuer::from_ca_cert_der(&checked_certificate(authority)?, key).context("reading the CA's certificate")
}

pub fn has_usable_subject(authority: &Pair) -> bool {
    checked_certificate(authority).is_ok()
}

fn checked_certificate(authority: &Pair) -> Result<CertificateDer<'static>> {
    let der = read::chain(&authority.certificate).into_iter().flatten().next().context("reading the CA's PEM")?;
    check_subject(&der)?;
    Ok(der)
}

/// rcgen writes the CA's subject anew into what it signs, and panics on these, which it has read without complaint.
fn check_subject(der: &[u8]) -> Result<()> {
    let (_, certificate) = x509_parser::parse_x509_certificate(der).context("reading the CA's certificate")?;
    for attribute in certificate.subject().iter_attributes() {
        let (kind, value) = (attribute.attr_type(), attribute.attr_value());
        let arcs: Vec<_> = kind.iter().into_iter().flatten().collect();
        ensure!(
            matches!(arcs[..], [0..=2, 0..40, ..]),
            "the CA's subject has an attribute that cannot be written, {kind}; use a CA without it"
        );
        ensure!(
            value.tag() != Tag::PrintableString || !value.data.contains(&b'?'),
            "the CA's subject has a \"?\" in a PrintableString, which cannot be written; use a CA without one"
        );
    }
    Ok(())
}

/// A new CA and, if there is a `previous` one, a bridge: the new CA as signed by that. A server that sends the bridge
/// along is still trusted by a client that has loaded only the previous CA.
pub fn new_authority(name: &str, life: Life, previous: Option<&Pair>) -> Result<(Pair, Option<String>)> {
    // OpenSSL tells CAs apart by name.
    let mut params = params(&format!("{name:.MOST_CA_NAME$} {:08x}", fastrand::u32(..)), Vec::new(), life)?;
    // The one intermediate is the bridge to its successor.
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(1));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign, KeyUsagePurpose::DigitalSignature];
    let key = KeyPair::generate()?;
    let pair = Pair { certificate: params.self_signed(&key)?.pem(), key: key.serialize_pem() };
    params.use_authority_key_identifier_extension = true;
    let bridge = previous.map(|previous| anyhow::Ok(params.signed_by(&key, &issuer(previous)?)?.pem()));
    Ok((pair, bridge.transpose()?))
}

pub fn issue(authority: &Pair, subject: &Subject, life: Life) -> Result<Pair> {
    let mut params = params(&subject.common_name, subject.names.iter().cloned().collect(), life)?;
    params.is_ca = IsCa::ExplicitNoCa;
    params.use_authority_key_identifier_extension = true;
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
    params.extended_key_usages.extend(subject.server_auth.then_some(ExtendedKeyUsagePurpose::ServerAuth));
    let key = KeyPair::generate()?;
    Ok(Pair { certificate: params.signed_by(&key, &issuer(authority)?)?.pem(), key: key.serialize_pem() })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use jiff::Timestamp;
    use k8s_openapi::ByteString;
    use rcgen::DnValue;
    use serde_json::json;

    use super::*;
    use crate::pki::shelf::Keys;

    const HOUR: Duration = Duration::from_secs(3600);

    fn authority(kind: DnType, value: &str) -> Pair {
        let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
        params.distinguished_name.push(kind, DnValue::PrintableString(value.try_into().unwrap()));
        Pair { certificate: params.self_signed(&key).unwrap().pem(), key: key.serialize_pem() }
    }

    fn edited(pair: &Pair, edit: impl FnOnce(&mut [u8])) -> Pair {
        let mut der = read::chain(&pair.certificate).unwrap()[0].to_vec();
        edit(&mut der);
        Pair { certificate: read::to_pem(&der.into()), ..pair.clone() }
    }

    fn sign_with(authority: &Pair) -> Result<Pair> {
        let subject = Subject { common_name: "demo".into(), names: [].into(), server_auth: false };
        issue(authority, &subject, Life::starting(Timestamp::UNIX_EPOCH, HOUR))
    }

    #[test]
    fn a_subject_that_cannot_be_written_is_an_error() {
        let good = authority(DnType::CommonName, "who goes");
        assert!(sign_with(&good).is_ok());
        let question = edited(&good, |der| {
            let at = der.windows(8).rposition(|it| it == b"who goes").unwrap();
            der[at + 3] = b'?';
        });
        for (bad, words) in [(question, "\"?\""), (authority(DnType::CustomDnType(vec![2, 999, 1]), "x"), "attribute")]
        {
            let error = sign_with(&bad).err().unwrap().to_string();
            assert!(error.contains(words), "{error}");
        }
    }

    #[test]
    fn a_stored_ca_with_such_a_subject_counts_as_damaged_so_that_it_can_be_replaced() {
        let is_kept = |kind| {
            let (mut params, key) = (
                params("demo", Vec::new(), Life::starting(Timestamp::now(), HOUR)).unwrap(),
                KeyPair::generate().unwrap(),
            );
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            params.distinguished_name.push(kind, "x");
            let data = json!({"tls.crt": ByteString(params.self_signed(&key).unwrap().pem().into()), "tls.key": ByteString(key.serialize_pem().into())});
            Keys::read(&serde_json::from_value(json!({"metadata": {}, "data": data})).unwrap(), &Default::default())
                .is_some()
        };
        assert!(is_kept(DnType::OrganizationName));
        assert!(!is_kept(DnType::CustomDnType(vec![2, 999, 1])));
    }

    #[test]
    fn no_byte_in_a_ca_ends_the_process() {
        let (good, mut rng) = (authority(DnType::CommonName, "demo"), fastrand::Rng::with_seed(1));
        let signs = |_: &u32| sign_with(&edited(&good, |der| der[rng.usize(..160)] = rng.u8(..))).is_ok();
        assert!((1..2000).contains(&(0..2000).filter(signs).count()));
    }
}
