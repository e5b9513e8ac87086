//! The person on call, who pastes a runbook's blocks into a terminal.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde_json::Value;

use super::{
    drill::{Drill, Script, runbooks},
    stage::Stage,
};
use crate::harness::{Block, Cluster, Ctx, Shell, eventually_within};

const BLOCK_PATIENCE: Duration = Duration::from_secs(120);
/// One status may lag behind another, and some symptoms come and go.
const LOOK_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Diagnosis,
    Fix,
    Check,
    Done,
}

pub struct Desk {
    pub ctx: Ctx,
    pub shell: Shell,
    pub stage: Rc<Stage>,
    runbook: &'static str,
    script: Script,
    next: Cell<Step>,
    /// What is wrong with the runbook, and does not keep the drill from going on.
    flaws: RefCell<Vec<String>>,
}

impl Desk {
    pub(super) async fn open(stage: &Rc<Stage>, drill: &Drill) -> Result<Self> {
        let (ctx, script) = (stage.ctx.clone(), drill.script(&runbooks()?)?);
        let shell = Shell::new(&ctx).await?.within(BLOCK_PATIENCE);
        shell.set("NAMESPACE", &ctx.namespace).run(&script.preamble).await?;
        let (stage, next) = (stage.clone(), Cell::new(Step::Diagnosis));
        Ok(Self { ctx, shell, stage, runbook: drill.runbook, script, next, flaws: RefCell::default() })
    }

    /// [`Stage::cluster`], which becomes `CLUSTER`.
    pub async fn cluster(&self, spec: Value) -> Result<Cluster> {
        self.stage.cluster(spec).await.inspect(|cluster| self.set("CLUSTER", &cluster.name))
    }

    /// [`Self::cluster`], and its oldest member, which becomes `MEMBER`.
    pub async fn member(&self, spec: Value) -> Result<(Cluster, String)> {
        let cluster = self.cluster(spec).await?;
        let member = cluster.ready().await?.into_iter().next().context("there is no member")?;
        self.set("MEMBER", &member);
        Ok((cluster, member))
    }

    /// [`Self::cluster`], and its oldest follower, which becomes `MEMBER`.
    pub async fn follower(&self, spec: Value) -> Result<(Cluster, String)> {
        let cluster = self.cluster(spec).await?;
        let member = cluster.roles().await?.1.into_iter().next().context("there is no follower")?;
        self.set("MEMBER", &member);
        Ok((cluster, member))
    }

    /// [`Stage::create`], which becomes `CLUSTER`.
    pub async fn create(&self, spec: Value) -> Result<Cluster> {
        self.stage.create(spec).await.inspect(|cluster| self.set("CLUSTER", &cluster.name))
    }

    pub fn set(&self, variable: &str, value: impl ToString) {
        self.shell.set(variable, value);
    }

    /// The whole runbook, to which `symptom` must link. Its diagnosis must print the words `clue`.
    pub async fn follow(&self, symptom: &Condition, clue: &str) -> Result<()> {
        self.diagnose(symptom, clue).await?;
        self.fix().await?;
        self.check().await
    }

    pub async fn diagnose(&self, symptom: &Condition, clue: &str) -> Result<()> {
        if !symptom.message.ends_with(&format!("docs/operations.md#{}", self.runbook)) {
            self.note(Err(anyhow!("{} does not link to this runbook: {}", symptom.reason, symptom.message)));
        }
        self.diagnose_alert(clue).await
    }

    /// For a runbook that only an alert links to. Runs the diagnosis, and the check, which must fail.
    pub async fn diagnose_alert(&self, clue: &str) -> Result<()> {
        self.advance(Step::Diagnosis, Step::Fix)?;
        let diagnosed = eventually_within(LOOK_PATIENCE, "the diagnosis", || async {
            let mut printed = String::new();
            for block in &self.script.diagnosis {
                printed += &self.shell.run(block).await?;
            }
            ensure!(printed.contains(clue), "it does not show {clue:?}:\n{printed}");
            Ok(())
        });
        self.note(diagnosed.await);

        let check = impatient(&self.script.check.text);
        let failed = eventually_within(LOOK_PATIENCE, "the check to fail before the fix", || async {
            let failure = self.shell.script(&check).await.err().context("it passes")?.to_string();
            ensure!(!failure.contains("unbound variable"), "it uses a variable of the fix: {failure}");
            Ok(())
        });
        self.note(failed.await);
        Ok(())
    }

    /// Runs the fix, and agrees if it asks.
    pub async fn fix(&self) -> Result<()> {
        self.advance(Step::Fix, Step::Check)?;
        for block in &self.script.fix {
            let agreeing = Block { text: format!("exec <<< y\n{}", block.text), ..block.clone() };
            self.shell.run(&agreeing).await.context("the fix")?;
        }
        Ok(())
    }

    pub async fn check(&self) -> Result<()> {
        self.advance(Step::Check, Step::Done)?;
        self.shell.run(&self.script.check).await.map(drop).context("the check")
    }

    /// The flaws, of a drill that has come to its end.
    pub(super) fn close(self, outcome: Result<()>) -> (Vec<String>, Result<()>) {
        let outcome = outcome.and_then(|()| self.advance(Step::Done, Step::Done));
        (self.flaws.into_inner(), outcome)
    }

    fn advance(&self, from: Step, to: Step) -> Result<()> {
        let due = self.next.replace(to);
        ensure!(due == from, "the drill has left out the step {due:?}");
        Ok(())
    }

    fn note(&self, outcome: Result<()>) {
        self.flaws.borrow_mut().extend(outcome.err().map(|error| format!("{error:#}")));
    }
}

/// The same commands, in which `kubectl wait` looks once.
fn impatient(commands: &str) -> String {
    let words = |line: &str| {
        let at_once = |word: &str| if word.starts_with("--timeout=") { "--timeout=0s".into() } else { word.to_owned() };
        line.split(' ').map(at_once).collect::<Vec<_>>().join(" ") + "\n"
    };
    commands.lines().map(words).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn before_the_fix_a_check_waits_for_nothing() {
        let check = "kubectl wait a --timeout=5m\n  kubectl wait --timeout=10m b\n";
        assert_eq!(super::impatient(check), "kubectl wait a --timeout=0s\n  kubectl wait --timeout=0s b\n");
    }
}
