//! The examples that go with a cluster do what their comments say. Those that are only a cluster run in `defaults`.

use anyhow::{Context, Result, ensure};
use api::RecoveryPhase;

use crate::{
    harness::{Ctx, eventually},
    scenarios::{
        auth::login::{DENIED, Login, refused},
        backup::snapshots::plugin,
        support::examples,
    },
};

async fn apply(ctx: &Ctx, name: &str) -> Result<()> {
    ctx.kubectl(&["apply", "-f", &examples().join(format!("{name}.yaml")).to_string_lossy()]).await.map(drop)
}

pub async fn backups(ctx: Ctx) -> Result<()> {
    let cluster = ctx.cluster("demo");
    apply(&ctx, "demo").await?;
    apply(&ctx, "backups").await?;
    cluster.ready().await?;

    // With no location of its own, it takes the schedule's.
    plugin(&ctx, &["snapshot", "create", "demo"]).await?;
    let backup = eventually("the cluster to name its backup", || async {
        cluster.status().await?.last_backup.context("it has none")
    })
    .await?;
    let file = backup.location;
    ensure!(file.starts_with("pvc://demo-backups/") && file.ends_with(".db.zst"), "the backup is {file}");

    // The cluster has its quorum.
    apply(&ctx, "recovery").await?;
    cluster.recovery_is("demo", RecoveryPhase::Refused).await.map(drop)
}

pub async fn users(ctx: Ctx) -> Result<()> {
    let cluster = ctx.cluster("shared");
    apply(&ctx, "users").await?;
    cluster.ready().await?;
    for (user, own, other) in [("shop", "/shop/a", "/apisix/a"), ("apisix", "/apisix/a", "/shop/a")] {
        let login = Login::of(&cluster, user).await?;
        eventually(&format!("{user} to write {own}"), || login.put(own)).await?;
        refused(&format!("{user} writes {other}"), login.put(other).await, DENIED)?;
    }
    Ok(())
}
