//! Makes CAs and leaf certificates.

use anyhow::{Context, Result};
use plan::tls::{Life, Subject};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use time::OffsetDateTime;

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
    Issuer::from_ca_cert_pem(&authority.certificate, key).context("reading the CA's certificate")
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
