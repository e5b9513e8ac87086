//! An S3 server of the scenario's own: SeaweedFS, at the lab's gateway, over HTTPS with a private CA.

use std::net::{IpAddr, SocketAddr, TcpListener};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::harness::{Ctx, Scratch, eventually, run};

pub const BUCKET: &str = "backups";
pub const ACCESS_KEY: &str = "lab";
pub const SECRET_KEY: &str = "lab-secret-key";
/// Holds the keys and the CA.
const SECRET: &str = "s3";

pub struct Bucket {
    pub endpoint: String,
    /// Holds the server's data and `ca.crt`.
    pub files: Scratch,
    ports: [u16; 9],
}

/// A program of `lab install backup`: weed, age, age-keygen or zstd.
pub fn tool(ctx: &Ctx, program: &str) -> Result<String> {
    Ok(ctx.lab()?.tool("backup")?.join("bin").join(program).display().to_string())
}

/// Runs `work` with an empty bucket.
pub async fn with_bucket<T>(ctx: &Ctx, work: impl AsyncFnOnce(&Bucket) -> Result<T>) -> Result<T> {
    let api = kube::Config::infer().await?.cluster_url;
    let gateway = api.host().context("the API server has no host")?;
    let address: IpAddr = gateway.trim_matches(['[', ']']).parse()?;
    let ports = free_ports(address)?;
    let bucket = Bucket { endpoint: format!("https://{gateway}:{}", ports[0]), files: Scratch::new(ctx)?, ports };
    let files = &bucket.files;
    let [certificate, key, config] = ["ca.crt", "tls.key", "s3.json"].map(|file| files.path(file));

    let names = format!("subjectAltName=IP:{address}");
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=s3 -days 2 -addext basicConstraints=CA:FALSE";
    let request: Vec<_> =
        request.split(' ').chain(["-addext", &names, "-keyout", &key, "-out", &certificate]).collect();
    run("openssl", &request, "").await?;
    let user = json!({"name": "lab", "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}], "actions": ["Admin"]});
    files.write("s3.json", json!({"identities": [user]}).to_string())?;
    bucket.put_secret(ctx, SECRET, SECRET_KEY).await?;

    let listeners = "s3.port.https s3.port s3.port.grpc master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc";
    let fixed = "server -s3 -s3.port.iceberg=0 -master.peers=none -volume.max=32 -volume.minFreeSpace=100MiB";
    let mut args: Vec<_> = fixed.split(' ').map(String::from).collect();
    args.extend(listeners.split(' ').zip(ports).map(|(flag, port)| format!("-{flag}={port}")));
    args.extend([format!("-dir={}", files.path("")), format!("-ip={address}"), format!("-s3.config={config}")]);
    args.extend([format!("-s3.cert.file={certificate}"), format!("-s3.key.file={key}")]);
    let served = async {
        eventually("the S3 server", || bucket.curl("", &["-X", "PUT"])).await?;
        work(&bucket).await
    };
    ctx.beside(&tool(ctx, "weed")?, &Vec::from_iter(args.iter().map(String::as_str)), served).await
}

/// Below the range from which outgoing connections take theirs.
fn free_ports(address: IpAddr) -> Result<[u16; 9]> {
    let mut blocks =
        (0..100).map(|_| 10 * fastrand::u16(1200..2900)).map(|base| std::array::from_fn(|i| base + i as u16));
    let is_free =
        |ports: &[u16; 9]| ports.iter().all(|port| TcpListener::bind(SocketAddr::new(address, *port)).is_ok());
    blocks.find(is_free).context("no free ports")
}

impl Bucket {
    /// For a spec.
    pub fn location(&self) -> Value {
        json!({"s3": {"bucket": BUCKET, "endpoint": self.endpoint}, "credentialsSecret": SECRET, "caSecret": SECRET})
    }

    /// Makes an age identity in the file of that name, and returns its recipient.
    pub async fn new_identity(&self, ctx: &Ctx, name: &str) -> Result<String> {
        let (keygen, file) = (tool(ctx, "age-keygen")?, self.files.path(name));
        run(&keygen, &["-o", &file], "").await?;
        Ok(run(&keygen, &["-y", &file], "").await?.trim().into())
    }

    pub async fn put_secret(&self, ctx: &Ctx, name: &str, secret_key: &str) -> Result<()> {
        let data = json!({"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": secret_key, "ca.crt": self.files.read("ca.crt")?});
        ctx.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data})).await
    }

    /// A signed request. `path` follows the bucket's name.
    pub async fn curl(&self, path: &str, args: &[&str]) -> Result<String> {
        let (url, user) = (format!("{}/{BUCKET}{path}", self.endpoint), format!("{ACCESS_KEY}:{SECRET_KEY}"));
        let ca = self.files.path("ca.crt");
        let signed =
            ["--aws-sigv4", "aws:amz:us-east-1:s3", "-u", &user, "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"];
        run("curl", &[&["-sSf", "--noproxy", "*", "--cacert", &ca, &url][..], &signed, args].concat(), "").await
    }

    pub async fn upload(&self, file: &str, key: &str) -> Result<()> {
        self.curl(&format!("/{key}"), &["-T", file]).await.map(drop)
    }

    pub async fn download(&self, key: &str, file: &str) -> Result<()> {
        self.curl(&format!("/{key}"), &["-o", file]).await.map(drop)
    }

    async fn listed(&self, query: &str) -> Result<Vec<String>> {
        let listing = self.curl(query, &[]).await?;
        let mut keys =
            Vec::from_iter(listing.split("<Key>").skip(1).filter_map(|it| Some(it.split_once('<')?.0.to_owned())));
        keys.sort();
        Ok(keys)
    }

    /// Checks that there is nothing but these backups, each with its manifest, and those `others`.
    pub async fn holds_only(&self, backups: &[&str], others: &[&str]) -> Result<()> {
        let manifests = backups.iter().map(|key| format!("{key}.manifest.json"));
        let mut expected: Vec<_> = backups.iter().chain(others).map(ToString::to_string).chain(manifests).collect();
        expected.sort();
        let (keys, unfinished) = (self.listed("?list-type=2").await?, self.listed("?uploads=").await?);
        ensure!(keys == expected, "the bucket holds {keys:?}, not {expected:?}");
        ensure!(unfinished.is_empty(), "the uploads of {unfinished:?} were left unfinished");
        Ok(())
    }
}

impl Drop for Bucket {
    /// SeaweedFS has no flag that moves all of its sockets.
    fn drop(&mut self) {
        for entry in std::fs::read_dir("/tmp").into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with("seaweedfs-") && self.ports.iter().any(|port| name.ends_with(&format!("-{port}.sock")))
            {
                std::fs::remove_file(entry.path()).ok();
            }
        }
    }
}
