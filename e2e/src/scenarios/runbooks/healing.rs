//! Healing that is off, or has given up.

use anyhow::{Context, Result};
use api::{EtcdMember, Reason, condition::WAITING};
use serde_json::{Value, json};

use super::{Drill, Walk, desk::Desk};
use crate::{
    faults::Damage,
    harness::{Conditions, Needs, eventually},
    scenarios::support::target,
};

pub fn walk() -> Walk {
    // The first heal also begins the streak that the second drill needs.
    let drills = vec![Drill::new("selfhealdisabled", 22, disabled), Drill::new("healingstopped", 45, stopped)];
    Walk { name: "runbook-healing", needs: Needs::Lab, pods: 3, drills }
}

fn in_memory() -> Value {
    json!({"storage": {"medium": "Memory"}})
}

async fn disabled(desk: &Desk) -> Result<()> {
    let (cluster, member) = desk.follower(in_memory()).await?;
    cluster.patch(json!({"selfHeal": {"enabled": false}})).await?;
    cluster.ready().await?;
    target(&cluster, &member).await?.damage(Damage::Wal).await?;
    let symptom = cluster.member_reports(&member, WAITING, "True", Reason::SelfHealDisabled).await?;
    desk.follow(&symptom, "wants to replace it for DataCorrupt").await
}

async fn stopped(desk: &Desk) -> Result<()> {
    let cluster = desk.cluster(in_memory()).await?;
    loop {
        let newest = cluster.ready().await?.pop().context("there are no members")?;
        target(&cluster, &newest).await?.damage(Damage::Wal).await?;
        let verdict = eventually("the member to be replaced, or left", || async {
            let member = desk.ctx.api::<EtcdMember>().get_opt(&newest).await?;
            member.map(|it| it.has(WAITING, "True", Reason::HealingStopped).cloned()).transpose()
        });
        if let Some(symptom) = verdict.await? {
            desk.set("MEMBER", &newest);
            return desk.follow(&symptom, " DataCorrupt ").await;
        }
    }
}
