//! Where snapshots are stored. Taking one and restoring one describe the place in the same way.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A bucket or a volume. Set exactly one of s3, gcs, azure and pvc.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "[has(self.s3), has(self.gcs), has(self.azure), has(self.pvc)].filter(given, given).size() == 1",
        "message": "set exactly one of s3, gcs, azure and pvc",
    },
    {
        "rule": "!(has(self.s3) || has(self.gcs) || has(self.azure)) || has(self.credentialsSecret) || has(self.serviceAccountName)",
        "message": "a bucket needs credentials: set credentialsSecret, or serviceAccountName for workload identity",
    },
]))]
pub struct Location {
    /// A bucket of Amazon S3, or of a server that speaks its protocol.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub s3: Option<S3>,
    /// A bucket of Google Cloud Storage. Untested.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gcs: Option<Gcs>,
    /// A container of Azure Blob Storage. Untested.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub azure: Option<Azure>,
    /// A PersistentVolumeClaim in this namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pvc: Option<Pvc>,
    /// A Secret in this namespace. For s3 it holds AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, for gcs
    /// GOOGLE_SERVICE_ACCOUNT_KEY, and for azure AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub credentials_secret: Option<String>,
    /// The ServiceAccount of the Pod that reaches the storage. Without credentialsSecret, its workload identity is used.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub service_account_name: Option<String>,
    /// A Secret in this namespace whose ca.crt is the CA of the endpoint. Unless set, the public CAs are trusted.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub ca_secret: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.kmsKeyID) || self.?serverSideEncryption.orValue('') == 'KMS'",
    "message": "kmsKeyID takes serverSideEncryption: KMS",
}]))]
pub struct S3 {
    /// The bucket's name. It must exist.
    #[schemars(length(max = 255), extend("x-kubernetes-validations" = bucket_rules()))]
    pub bucket: String,
    /// The server's URL, without the bucket, such as https://s3.example.com. Unless set, Amazon's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 255), extend("x-kubernetes-validations" = endpoint_rules()))]
    pub endpoint: Option<String>,
    /// The bucket's region. Unless set, us-east-1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), regex(pattern = "^[A-Za-z0-9_-]+$"))]
    pub region: Option<String>,
    /// Whether the bucket is named in the URL's path instead of its host. Unless set, true with an endpoint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path_style: Option<bool>,
    /// Asks the server to encrypt what is written: AES256 or KMS. Unless set, the bucket's default applies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server_side_encryption: Option<ServerSideEncryption>,
    /// The key for serverSideEncryption: KMS. Unless set, the account's default key.
    #[serde(default, rename = "kmsKeyID", skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 2048))]
    pub kms_key_id: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ServerSideEncryption {
    #[serde(rename = "AES256")]
    Aes256,
    #[serde(rename = "KMS")]
    Kms,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gcs {
    /// The bucket's name. It must exist.
    #[schemars(length(max = 255), extend("x-kubernetes-validations" = bucket_rules()))]
    pub bucket: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Azure {
    /// The storage account's name.
    #[schemars(length(max = 63), regex(pattern = "^[a-z0-9]+$"))]
    pub account: String,
    /// The container's name. It must exist.
    #[schemars(length(max = 255), extend("x-kubernetes-validations" = bucket_rules()))]
    pub container: String,
    /// The URL of the blob service. Unless set, https://<account>.blob.core.windows.net.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 255), extend("x-kubernetes-validations" = endpoint_rules()))]
    pub endpoint: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pvc {
    /// The claim's name. It must exist.
    #[schemars(length(min = 1, max = 253))]
    pub claim_name: String,
}

/// One snapshot file, whoever wrote it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StoredSnapshot {
    /// The bucket or volume that holds the file.
    pub location: Location,
    /// The file's whole path in the bucket or on the volume. Compression and encryption are told from its content.
    #[schemars(length(min = 1, max = 1024))]
    pub key: String,
    /// For an encrypted file: a Secret in this namespace whose key `identity` holds the age identity.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub identity_secret: Option<String>,
}

impl Location {
    /// How people and their tools name the file or folder `key` here, such as `s3://bucket/key`.
    pub fn url(&self, key: &str) -> String {
        let root = match self {
            Self { s3: Some(s3), .. } => format!("s3://{}", s3.bucket),
            Self { gcs: Some(gcs), .. } => format!("gs://{}", gcs.bucket),
            Self { azure: Some(azure), .. } => format!("az://{}/{}", azure.account, azure.container),
            Self { pvc, .. } => format!("pvc://{}", pvc.as_ref().map_or("", |pvc| &pvc.claim_name)),
        };
        format!("{root}/{key}")
    }

    /// The place and the key that [`Self::url`] put together.
    pub fn from_url(url: &str) -> Result<(Self, String), String> {
        let wrong = || {
            format!(
                "{url:?} is not a location: write s3://BUCKET/PATH, gs://BUCKET/PATH, az://ACCOUNT/CONTAINER/PATH or pvc://CLAIM/PATH"
            )
        };
        let (scheme, rest) = url.split_once("://").ok_or_else(wrong)?;
        let mut parts = rest.split('/');
        let mut name = || parts.next().filter(|name| !name.is_empty()).map(str::to_owned).ok_or_else(wrong);
        let mut location = Self::default();
        match scheme {
            "s3" => location.s3 = Some(S3 { bucket: name()?, ..S3::default() }),
            "gs" => location.gcs = Some(Gcs { bucket: name()? }),
            "az" => location.azure = Some(Azure { account: name()?, container: name()?, endpoint: None }),
            "pvc" => location.pvc = Some(Pvc { claim_name: name()? }),
            _ => return Err(wrong()),
        }
        Ok((location, parts.collect::<Vec<_>>().join("/").trim_matches('/').to_owned()))
    }
}

fn bucket_rules() -> Value {
    json!([{
        "rule": "self.matches('^[A-Za-z0-9][A-Za-z0-9._-]*$')",
        "message": "give the bare name, such as backups, with no scheme and no path",
    }])
}

fn endpoint_rules() -> Value {
    json!([{
        "rule": "self.matches('^https?://[^/@?# ]+(/[^?# ]*)?$')",
        "message": "endpoint must be a URL with no credentials in it, such as https://s3.example.com:9000",
    }])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_is_read_as_a_url_is_written_as_one_that_means_the_same() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut read = 0;
        for _ in 0..2000 {
            let scheme = rng.choice(["s3://", "gs://", "az://", "pvc://", "http://", ""]).unwrap();
            let rest: String = (0..rng.usize(..7)).map(|_| rng.choice(["a", "b.db", "/", "/", "é"]).unwrap()).collect();
            if let Ok((location, key)) = Location::from_url(&format!("{scheme}{rest}")) {
                assert_eq!(Location::from_url(&location.url(&key)), Ok((location, key)));
                read += 1;
            }
        }
        assert!(read > 500);
        assert_eq!(Location::from_url("az://account/container/a/b.db").unwrap().1, "a/b.db");
        assert!(Location::from_url("s3:///key").unwrap_err().contains("s3://BUCKET/PATH"));
    }
}
