//! A node is lost that has a member of many clusters. Those of three cannot bear another failure, and those of five can.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use api::names;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api,
    api::{DeleteParams, PostParams},
};
use serde_json::json;
use tokio::time::Instant;

use super::{
    Fleet, STUB, audit, rest,
    stand_in::{FIRST_SIX, Heal},
};
use crate::{
    bench::spread::Spread,
    harness::{Ctx, OPERATOR, eventually_within},
};

const FIVE: &str = "five";
const PATIENCE: Duration = Duration::from_secs(600);

pub async fn measure(fleet: &Fleet<'_>) -> Result<()> {
    let (cap, fives) = (fleet.args.fleet.heals_at_once.get(), 0..(fleet.size / 50).max(2));
    set_cap(&fleet.ctx, cap).await?;
    // On six nodes, so that nearly all of them have a member on the one that is lost.
    let spec = json!({"replicas": 5, "pod": {"nodeSelector": {FIRST_SIX: "true"}}});
    fleet.clusters.form(FIVE, fives.clone(), spec).await?;
    audit::until_quiet(&fleet.ctx).await?;

    let node = fleet.stand_in.busiest_node(FIVE).context("no member of five is on a node")?;
    let (start, hit) = (Instant::now(), fleet.stand_in.lose(&node).await?);
    let heals = eventually_within(PATIENCE, "every cluster to be healed", || async {
        let heals: Vec<_> = hit.iter().filter_map(|cluster| fleet.stand_in.heal_of(cluster, start)).collect();
        ensure!(heals.len() == hit.len(), "{} of {} are", heals.len(), hit.len());
        Ok(heals)
    });
    let heals = heals.await;
    fleet.stand_in.restore().await?;
    report(fleet, &heals?, start, cap.try_into()?);

    fleet.clusters.delete(FIVE, fives).await?;
    fleet.clusters.until_ready(STUB, 0..fleet.size).await?;
    rest::after(fleet, "the node loss").await
}

async fn set_cap(ctx: &Ctx, cap: u32) -> Result<()> {
    let maps = Api::<ConfigMap>::namespaced(ctx.client.clone(), OPERATOR);
    let brakes = json!({"metadata": {"name": names::BRAKES}, "data": {"maxConcurrentHeals": cap.to_string()}});
    let created = maps.create(&PostParams::default(), &serde_json::from_value(brakes)?).await;
    created.with_context(|| format!("creating ConfigMap {}; if there is one, delete it", names::BRAKES))?;
    ctx.defer(async move { Ok(maps.delete(names::BRAKES, &DeleteParams::default()).await.map(drop)?) });
    Ok(())
}

fn report(fleet: &Fleet<'_>, heals: &[Heal], start: Instant, cap: usize) {
    let (findings, threes) = (fleet.findings, heals.iter().filter(|heal| heal.voters == 3).count());
    findings.note("node loss: clusters hit", format!("{threes} of three, {} of five", heals.len() - threes));
    let (peak, early) = (most_at_once(heals), out_of_turn(heals, cap));
    findings.judge("node loss: most heals at once", peak, &format!("at most {cap}"), peak <= cap);
    findings.judge("node loss: clusters that went ahead of a less safe one", early, "none", early == 0);
    let healed = Spread::of(heals.iter().map(|heal| (heal.ended - start).as_secs_f64()));
    findings.note("node loss: from the loss until a cluster is healed (s)", healed);
}

fn under_way(heals: &[Heal], now: Instant) -> usize {
    heals.iter().filter(|heal| (heal.began..heal.ended).contains(&now)).count()
}

fn most_at_once(heals: &[Heal]) -> usize {
    heals.iter().map(|heal| under_way(heals, heal.began)).max().unwrap_or(0)
}

/// The heals that began without leaving room for every smaller cluster that had yet to begin.
fn out_of_turn(heals: &[Heal], cap: usize) -> usize {
    let is_ahead = |heal: &&Heal| {
        let waiting = heals.iter().filter(|it| it.voters < heal.voters && it.began > heal.began).count();
        waiting > 0 && under_way(heals, heal.began) + waiting > cap
    };
    heals.iter().filter(is_ahead).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heals_are_counted_while_they_overlap_and_judged_by_who_had_to_wait() {
        let zero = Instant::now();
        let at = |second| zero + Duration::from_secs(second);
        #[rustfmt::skip]
        let cases = [
            ("one by one",              vec![(3, 0, 2), (3, 2, 4), (5, 4, 6)], 1, 0),
            ("given slots together",    vec![(5, 0, 3), (3, 1, 3)],            2, 0),
            ("two threes still wait",   vec![(5, 0, 2), (3, 1, 4), (3, 2, 4)], 2, 1),
            ("it takes the last slot",  vec![(3, 0, 2), (5, 1, 9), (3, 3, 5)], 2, 1),
        ];
        for (story, times, peak, early) in cases {
            let heal = |(voters, began, ended)| Heal { voters, began: at(began), ended: at(ended) };
            let heals: Vec<_> = times.into_iter().map(heal).collect();
            assert_eq!((most_at_once(&heals), out_of_turn(&heals, 2)), (peak, early), "{story}");
        }
    }
}
