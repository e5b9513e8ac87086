//! etcd's membership and the EtcdMembers disagree: a member removed or added by hand, or one with another's data.

use anyhow::{Result, ensure};
use api::{Medium, Reason, condition::DEGRADED, names};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

use super::trial::{Trial, on_both};
use crate::{
    faults::Target,
    harness::{Ctx, Needs, Scenario, eventually},
};

pub fn scenarios() -> Vec<Scenario> {
    let groups = [
        on_both("heal-foreign-data", foreign, |it| it.pods(5).takes(70)),
        on_both("heal-removed-by-hand", removed, |it| it.needs(Needs::Nothing).quick().takes(40)),
        vec![Scenario::on(Medium::Pvc, "heal-orphan", orphan).any_version().quick()],
        vec![Scenario::on(Medium::Memory, "heal-orphan", orphan).any_version()],
    ];
    groups.into_iter().flatten().collect()
}

/// etcd refuses changes until its members have been connected for five seconds.
async fn change_membership(trial: &Trial, through: &str, arguments: &[&str]) -> Result<()> {
    let arguments = [&["member"], arguments].concat();
    eventually("etcd to accept the change", || trial.etcdctl_in(through, &arguments)).await.map(drop)
}

async fn out_of_service(trial: &Trial, member: &str) -> Result<()> {
    eventually(&format!("{member} to leave the client Service"), || async {
        let serving = trial.serving().await?;
        ensure!(!serving.iter().any(|name| name == member), "{serving:?} serve");
        Ok(())
    })
    .await
}

async fn removed(ctx: Ctx, medium: Medium) -> Result<()> {
    let trial = Trial::start(&ctx, medium, json!({})).await?;
    let (leader, victim) = (trial.roles().await?.0, trial.follower().await?);
    let removal = ["remove", &trial.id(&victim).await?];
    trial.only_reported(&victim, Reason::RemovedFromEtcd, change_membership(&trial, &leader, &removal)).await?;
    out_of_service(&trial, &victim).await?;
    trial.replaced_once_enabled(&victim, Reason::RemovedFromEtcd).await?;
    trial.finish().await
}

/// The data of a cluster of one is ready and takes writes. That of a larger one runs and serves nothing.
async fn foreign(ctx: Ctx, medium: Medium) -> Result<()> {
    let donor = ctx.create("donor", json!({"replicas": 1})).await?;
    let trial = Trial::start(&ctx, medium, json!({})).await?;
    for (victim, next_size) in trial.founders.iter().zip([Some(2), None]) {
        let source = Target::of(&ctx.get::<Pod>(&donor.ready().await?[0]).await?)?;
        let swap = async {
            trial.target(victim).await?.take_data_of(&source).await?;
            if let Some(replicas) = next_size {
                donor.patch(json!({"replicas": replicas})).await?;
            }
            Ok(())
        };
        trial.only_reported(victim, Reason::ForeignData, swap).await?;
        out_of_service(&trial, victim).await?;
        ensure!(trial.restarts(victim).await? == 1, "{victim} was to keep running on the foreign data");
        trial.replaced_once_enabled(victim, Reason::ForeignData).await?;
    }
    donor.check_membership().await?;
    trial.finish().await
}

async fn orphan(ctx: Ctx, medium: Medium) -> Result<()> {
    let trial = Trial::start(&ctx, medium, json!({})).await?;
    let before = trial.footprint().await?;
    for (name, role) in [("stray-learner", "--learner=true"), ("stray-voter", "--learner=false")] {
        trial.heal_with(json!({"enabled": false})).await?;
        let url = format!("https://{}:{}", names::member_host(&trial.name, &ctx.namespace, name), names::PEER_PORT);
        change_membership(&trial, &trial.founders[0], &["add", name, role, "--peer-urls", &url]).await?;
        trial.reports(DEGRADED, "True", Reason::OrphanMember).await?;
        ensure!(trial.member_list().await?.len() == 4, "{name} was removed with healing off");

        trial.heal_with(json!({"enabled": true})).await?;
        trial.check_membership().await?;
        trial.ready().await?;
    }
    ctx.event(&trial.name, Reason::OrphanMember).await?;
    trial.untouched_since(&before).await?;
    trial.finish().await
}
