//! Drills in turn, as one scenario. One that fails is reported, and the rest go on in a new namespace.

use std::{panic::AssertUnwindSafe, rc::Rc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use futures::FutureExt;
use tokio::time::{Instant, timeout};

use super::{desk::Desk, drill::Drill, stage::Stage};
use crate::harness::{Ctx, Needs, Scenario, explained};

pub struct Walk {
    pub name: &'static str,
    pub needs: Needs,
    /// The most etcd Pods that it runs at once.
    pub pods: u16,
    pub drills: Vec<Drill>,
}

impl Walk {
    pub fn scenario(self, is_chosen: impl Fn(&Drill) -> bool) -> Option<Scenario> {
        let (name, drills) = (self.name, Rc::<[Drill]>::from_iter(self.drills.into_iter().filter(is_chosen)));
        let (seconds, parts) = (drills.iter().map(|drill| drill.seconds).sum(), drills.len().try_into().ok()?);
        let scenario = Scenario::new(name, move |ctx| take_each(ctx, name, drills.clone()));
        (parts > 0).then(|| scenario.needs(self.needs).pods(self.pods).takes(seconds).parts(parts).any_version())
    }
}

async fn take_each(ctx: Ctx, walk: &'static str, drills: Rc<[Drill]>) -> Result<()> {
    let (mut stage, mut failed) = (Rc::new(Stage::new(ctx)), Vec::new());
    for drill in drills.iter() {
        let start = Instant::now();
        let (mut flaws, outcome) = take(&stage, drill).await;
        let (took, is_spoilt) = (start.elapsed().as_secs(), outcome.is_err());
        if let Err(error) = outcome {
            flaws.push(format!("{:#}", explained(&stage.ctx, error).await));
            flaws.extend(stage.ctx.clear().await.err().map(|error| format!("{error:#}")));
        }
        if flaws.is_empty() {
            println!("  ok     {walk}: {drill} ({took}s)");
            continue;
        }
        println!("  FAILED {walk}: {drill} ({took}s): {}", flaws.join("\n  and then: "));
        failed.push(drill.runbook);
        if is_spoilt {
            stage = Rc::new(Stage::new(stage.ctx.start_over(walk).await?));
        }
    }
    ensure!(failed.is_empty(), "see above; to run only those, set E2E_RUNBOOK={}", failed.join(","));
    Ok(())
}

/// The runbook's lesser flaws, and whether the drill came to its end.
async fn take(stage: &Rc<Stage>, drill: &Drill) -> (Vec<String>, Result<()>) {
    let desk = match Desk::open(stage, drill).await {
        Ok(desk) => desk,
        Err(error) => return (Vec::new(), Err(error)),
    };
    let work = async {
        (drill.body)(&desk).await?;
        stage.verify().await.context("after the check")
    };
    let work = AssertUnwindSafe(work).catch_unwind().map(|ended| ended.unwrap_or_else(|_| bail!("it panicked")));
    let outcome = timeout(Duration::from_secs(3 * drill.seconds + 145), work).await.context("it took too long");
    desk.close(outcome.flatten())
}
