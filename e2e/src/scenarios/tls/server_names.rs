//! The names that the server's certificate is good for.

use anyhow::Result;
use api::names;
use serde_json::json;

use super::{credentials::Credentials, door::Door, progress::Processes};
use crate::harness::{Cluster, eventually};

pub async fn check(cluster: &Cluster) -> Result<()> {
    let (ctx, processes) = (&cluster.ctx, Processes::of(cluster).await?);
    let client = Credentials::client(cluster).await?;
    let door = async |host: &str| anyhow::Ok(Door::service(cluster).await?.known_as(host));

    let service = names::service_host("demo", &ctx.namespace);
    let (detected, chosen) = (format!("{service}.{}", std::env::var("LAB_DOMAIN")?), format!("{service}.chosen.test"));
    let extra = ["etcd.example.com", "192.0.2.1"];
    for host in ["demo", &format!("demo.{}", ctx.namespace), &service, &detected] {
        door(host).await?.works_with(&client).await?;
    }
    for host in [&chosen, extra[0], extra[1]] {
        door(host).await?.is_distrusted_by(&client).await?;
    }

    cluster.patch(json!({"tls": {"clusterDomain": "chosen.test", "client": {"extraSANs": extra}}})).await?;
    for host in [&chosen, extra[0], extra[1], &service] {
        let door = door(host).await?;
        eventually(&format!("a certificate for {host}"), || door.works_with(&client)).await?;
    }
    door(&detected).await?.is_distrusted_by(&client).await?;
    cluster.ready().await?;
    processes.still_run(cluster).await
}
