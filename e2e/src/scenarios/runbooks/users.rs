//! EtcdUsers that get no access, or do not go.

use anyhow::Result;
use api::{EtcdUser, Reason, condition::PROGRESSING};
use serde_json::json;

use super::{Drill, Walk, desk::Desk, stage::one};
use crate::{
    harness::{Cluster, Needs},
    scenarios::auth::login::user_reports,
};

pub fn walk() -> Walk {
    let drills = vec![
        Drill::new("authdisabled", 16, auth_disabled),
        Drill::new("clusternotfound", 4, cluster_not_found),
        Drill::new("clusterunavailable", 4, not_granted).by("suspend: false").checked_by("stays"),
        Drill::new("clusterunavailable", 5, not_revoked).by("finalizers").checked_by("--for=delete"),
    ];
    Walk { name: "runbook-users", needs: Needs::Lab, pods: 1, drills }
}

/// Creates a user with a certificate, which becomes `OBJECT`.
pub async fn create_user(desk: &Desk, name: &str, cluster: &str) -> Result<()> {
    let spec = json!({"clusterName": cluster, "permissions": [{"prefix": "/shop/", "access": "ReadWrite"}]});
    desk.set("OBJECT", format!("etcduser/{name}"));
    let user = EtcdUser::new(name, serde_json::from_value(spec)?);
    Ok(desk.ctx.api().create(&Default::default(), &user).await.map(drop)?)
}

async fn with_auth(desk: &Desk) -> Result<Cluster> {
    let cluster = desk.cluster(one()).await?;
    cluster.patch(json!({"auth": {"enabled": true}})).await?;
    cluster.ready().await.map(|_| cluster)
}

async fn suspend(cluster: &Cluster) -> Result<()> {
    cluster.patch(json!({"suspend": true})).await?;
    cluster.reports(PROGRESSING, "False", Reason::Suspended).await.map(drop)
}

async fn auth_disabled(desk: &Desk) -> Result<()> {
    create_user(desk, "early", &desk.cluster(one()).await?.name).await?;
    desk.follow(&user_reports(&desk.ctx, "early", Reason::AuthDisabled).await?, "spec.auth.enabled").await
}

async fn cluster_not_found(desk: &Desk) -> Result<()> {
    with_auth(desk).await?;
    create_user(desk, "astray", "misspelt").await?;
    desk.follow(&user_reports(&desk.ctx, "astray", Reason::ClusterNotFound).await?, "no EtcdCluster misspelt").await
}

async fn not_granted(desk: &Desk) -> Result<()> {
    let cluster = with_auth(desk).await?;
    suspend(&cluster).await?;
    create_user(desk, "newcomer", &cluster.name).await?;
    desk.follow(&user_reports(&desk.ctx, "newcomer", Reason::ClusterUnavailable).await?, "spec.suspend: true").await
}

async fn not_revoked(desk: &Desk) -> Result<()> {
    let cluster = with_auth(desk).await?;
    create_user(desk, "leaver", &cluster.name).await?;
    user_reports(&desk.ctx, "leaver", Reason::AccessGranted).await?;
    suspend(&cluster).await?;
    desk.ctx.delete::<EtcdUser>("leaver").await?;
    desk.follow(&user_reports(&desk.ctx, "leaver", Reason::ClusterUnavailable).await?, "wants to revoke").await?;
    cluster.patch(json!({"suspend": false})).await
}
