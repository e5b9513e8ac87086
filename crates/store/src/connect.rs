//! The client for a bucket. It gets the credentials that the location asks for or none: it never falls back on the
//! identity of the node or the machine that it happens to run on.

use std::time::Duration;

use api::{Azure, Gcs, Location, Reason, S3, ServerSideEncryption};
use object_store::{
    Certificate, ClientOptions, ObjectStore, RetryConfig, aws::AmazonS3Builder, azure::MicrosoftAzureBuilder,
    gcp::GoogleCloudStorageBuilder,
};

use crate::{Error, Result, Variables, pod::CA_VARIABLE};

type Client = Box<dyn ObjectStore>;

/// Each set of variables is one way to log in.
type Ways = &'static [&'static [&'static str]];

const S3_KEYS: Ways = &[
    &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"],
    &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"],
];
const S3_IDENTITY: Ways = &[
    &["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"],
    &["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"],
];
const GCS_KEYS: Ways = &[&["GOOGLE_SERVICE_ACCOUNT_KEY"]];
/// GKE gives a Pod its identity through the metadata server, and sets no variable.
const GCS_IDENTITY: Ways = &[&[]];
const AZURE_KEYS: Ways = &[&["AZURE_STORAGE_ACCOUNT_KEY"], &["AZURE_STORAGE_SAS_TOKEN"]];
const AZURE_IDENTITY: Ways =
    &[&["AZURE_FEDERATED_TOKEN_FILE", "AZURE_CLIENT_ID", "AZURE_TENANT_ID", "AZURE_AUTHORITY_HOST"]];

#[expect(
    deprecated,
    reason = "kube and tonic are built on ring, and a second provider would leave them without a default"
)]
pub fn client(location: &Location, variables: &Variables) -> Result<Client> {
    // reqwest takes the process's provider. This fails only if there is one already.
    let _ = rustls::crypto::ring::default_provider().install_default();
    let login = |keys, identity| login(location, variables, keys, identity);
    let options = |endpoint| options(endpoint, variables);
    let built = match location {
        Location { s3: Some(it), .. } => s3(it, login(S3_KEYS, S3_IDENTITY)?, options(it.endpoint.as_deref())?),
        Location { gcs: Some(it), .. } => gcs(it, login(GCS_KEYS, GCS_IDENTITY)?, options(None)?),
        Location { azure: Some(it), .. } => {
            azure(it, login(AZURE_KEYS, AZURE_IDENTITY)?, options(it.endpoint.as_deref())?)
        }
        _ => return Err(Error::new(Reason::InvalidSpec, "location: set one of s3, gcs, azure and pvc")),
    };
    // The rest of the location has passed the schema.
    built.map_err(|error| match location.gcs {
        // The parser would quote the key.
        Some(_) => {
            Error::new(Reason::StorageAccessDenied, "GOOGLE_SERVICE_ACCOUNT_KEY is not a service account's JSON key")
        }
        None => Error::new(Reason::StorageAccessDenied, format_args!("unusable credentials: {error}")),
    })
}

/// Settings, named as object_store names them.
type Login<'a> = Vec<(String, &'a str)>;

fn login<'a>(location: &Location, variables: &'a Variables, keys: Ways, identity: Ways) -> Result<Login<'a>> {
    let wanted = keys.last().copied().unwrap_or_default().join(" and ");
    let (ways, missing) = match (&location.credentials_secret, &location.service_account_name) {
        (Some(secret), _) => (keys, format!("Secret {secret} is missing, or lacks {wanted}")),
        (None, Some(account)) => (
            identity,
            format!(
                "ServiceAccount {account} gives its Pods no workload identity: bind it to one, or set credentialsSecret"
            ),
        ),
        (None, None) => (keys, format!("no credentials: set {wanted}")),
    };
    let complete = |way: &&[&str]| way.iter().map(|name| Some((name.to_lowercase(), variables.get(name)?))).collect();
    let login: Login =
        ways.iter().find_map(complete).ok_or_else(|| Error::new(Reason::StorageAccessDenied, missing))?;
    // These go into a header as they are.
    let unfit = |(name, value): &&(String, &str)| name.starts_with("aws_") && value.contains(char::is_control);
    match login.iter().find(unfit) {
        Some((name, _)) => {
            Err(Error::new(Reason::StorageAccessDenied, format_args!("{} must be one line", name.to_uppercase())))
        }
        None => Ok(login),
    }
}

fn options(endpoint: Option<&str>, variables: &Variables) -> Result<ClientOptions> {
    let plain = endpoint.is_some_and(|endpoint| endpoint.starts_with("http://"));
    if let Some(endpoint) = endpoint.filter(|it| !it.is_ascii() || reqwest::Url::parse(it).is_err()) {
        let message = format_args!("endpoint {endpoint:?} is not a URL: write it like https://s3.example.com:9000");
        return Err(Error::new(Reason::InvalidSpec, message));
    }
    // A large file may take any time, as long as it keeps moving.
    let options = ClientOptions::new().with_timeout_disabled().with_read_timeout(Duration::from_secs(120));
    let options = options.with_allow_http(plain);
    let Some(pem) = variables.get(CA_VARIABLE) else { return Ok(options.with_no_system_certificates(plain)) };
    let trusted = Certificate::from_pem_bundle(pem.as_bytes()).ok().filter(|all| !all.is_empty());
    let trusted =
        trusted.ok_or_else(|| Error::new(Reason::InvalidSpec, "the endpoint's CA holds no PEM certificate"))?;
    Ok(trusted.into_iter().fold(options.with_no_system_certificates(true), ClientOptions::with_root_certificate))
}

fn retry() -> RetryConfig {
    RetryConfig { max_retries: 6, ..RetryConfig::default() }
}

fn s3(s3: &S3, login: Login, options: ClientOptions) -> object_store::Result<Client> {
    let path_style = s3.path_style.unwrap_or(s3.endpoint.is_some() || s3.bucket.contains('.'));
    let mut builder = AmazonS3Builder::new()
        .with_bucket_name(&s3.bucket)
        .with_virtual_hosted_style_request(!path_style)
        // Not every server has the request that deletes many objects.
        .with_disable_bulk_delete(true)
        .with_client_options(options)
        .with_retry(retry());
    if let Some(endpoint) = &s3.endpoint {
        let host = if path_style { "://".into() } else { format!("://{}.", s3.bucket) };
        builder = builder.with_endpoint(endpoint.trim_end_matches('/').replacen("://", &host, 1));
    }
    let encryption = s3.server_side_encryption.map(|kind| match kind {
        ServerSideEncryption::Aes256 => "AES256",
        ServerSideEncryption::Kms => "aws:kms",
    });
    let optional = [
        ("aws_region", s3.region.as_deref()),
        ("aws_server_side_encryption", encryption),
        ("aws_sse_kms_key_id", s3.kms_key_id.as_deref()),
    ];
    for (name, value) in login {
        builder = builder.with_config(name.parse()?, value);
    }
    for (name, value) in optional.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        builder = builder.with_config(name.parse()?, value);
    }
    Ok(Box::new(builder.build()?))
}

fn gcs(gcs: &Gcs, login: Login, options: ClientOptions) -> object_store::Result<Client> {
    let mut builder =
        GoogleCloudStorageBuilder::new().with_bucket_name(&gcs.bucket).with_client_options(options).with_retry(retry());
    for (name, value) in login {
        builder = builder.with_config(name.parse()?, value);
    }
    Ok(Box::new(builder.build()?))
}

fn azure(azure: &Azure, login: Login, options: ClientOptions) -> object_store::Result<Client> {
    let mut builder = MicrosoftAzureBuilder::new()
        .with_account(&azure.account)
        .with_container_name(&azure.container)
        .with_client_options(options)
        .with_retry(retry());
    if let Some(endpoint) = &azure.endpoint {
        builder = builder.with_endpoint(endpoint.clone());
    }
    for (name, value) in login {
        builder = builder.with_config(name.parse()?, value);
    }
    Ok(Box::new(builder.build()?))
}

#[cfg(test)]
mod tests {
    use object_store::{aws::AmazonS3ConfigKey, azure::AzureConfigKey, gcp::GoogleConfigKey};

    use super::*;

    #[test]
    fn the_client_knows_every_variable_that_we_pass() {
        let names = |ways: [Ways; 2]| ways.concat().concat().into_iter().map(str::to_lowercase);
        for name in names([S3_KEYS, S3_IDENTITY]) {
            assert!(name.parse::<AmazonS3ConfigKey>().is_ok(), "{name}");
        }
        for name in names([GCS_KEYS, GCS_IDENTITY]) {
            assert!(name.parse::<GoogleConfigKey>().is_ok(), "{name}");
        }
        for name in names([AZURE_KEYS, AZURE_IDENTITY]) {
            assert!(name.parse::<AzureConfigKey>().is_ok(), "{name}");
        }
    }

    #[test]
    fn a_key_that_cannot_be_read_is_not_quoted() {
        let (location, _) = Location::from_url("gs://bucket").unwrap();
        let variables = Variables([(GCS_KEYS[0][0].into(), "\"private\"".into())].into());
        let error = client(&location, &variables).unwrap_err();
        assert!(error.reason == Reason::StorageAccessDenied && !error.message.contains("private"), "{error}");
    }

    #[test]
    fn only_the_credentials_that_the_location_asks_for_are_used() {
        let chosen = |secret: Option<&str>, account: Option<&str>, given: &[&str]| {
            let location = Location {
                credentials_secret: secret.map(Into::into),
                service_account_name: account.map(Into::into),
                ..Location::default()
            };
            let variables = Variables(given.iter().map(|name| (name.to_string(), "value\n".into())).collect());
            login(&location, &variables, S3_KEYS, S3_IDENTITY).map_or_else(|it| it.message, |it| it[0].0.clone())
        };
        let both = [S3_KEYS[1], S3_IDENTITY[0]].concat();
        #[rustfmt::skip]
        let cases = [
            (Some("s3"), Some("backup"), &both[..],      "aws_access_key_id"),
            (None,       Some("backup"), &both[..],      "aws_web_identity_token_file"),
            (Some("s3"), Some("backup"), S3_IDENTITY[0], "Secret s3 is missing"),
            (None,       Some("backup"), S3_KEYS[1],     "ServiceAccount backup gives its Pods no workload identity"),
            (None,       None,           S3_IDENTITY[0], "no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET"),
        ];
        for (secret, account, given, expected) in cases {
            assert!(chosen(secret, account, given).starts_with(expected), "{expected}");
        }
    }
}
