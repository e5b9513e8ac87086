//! One way through one runbook.

use std::fmt;

use anyhow::{Result, ensure};
use futures::{FutureExt, future::LocalBoxFuture};

use super::desk::Desk;
use crate::harness::{Block, Page};

type Body = Box<dyn for<'a> Fn(&'a Desk) -> LocalBoxFuture<'a, Result<()>>>;

pub struct Drill {
    /// The runbook's anchor.
    pub runbook: &'static str,
    /// About how long it takes, on the cluster that the drill before it has left.
    pub seconds: u64,
    pub body: Body,
    fix: Option<&'static str>,
    check: &'static str,
}

/// The blocks that a drill runs.
pub struct Script {
    pub preamble: Block,
    pub diagnosis: Vec<Block>,
    pub fix: Vec<Block>,
    pub check: Block,
}

pub fn runbooks() -> Result<Page> {
    Page::read("docs/operations.md")?.section("runbooks")
}

impl Drill {
    /// `body` causes the symptom, and has the desk follow the runbook, with every block of its fix.
    pub fn new(runbook: &'static str, seconds: u64, body: impl AsyncFn(&Desk) -> Result<()> + Copy + 'static) -> Self {
        let body: Body = Box::new(move |desk| async move { body(desk).await }.boxed_local());
        Self { runbook, seconds, body, fix: None, check: "" }
    }

    /// Of a runbook's several fixes, takes the one whose block, or the prose before it, has these words.
    pub fn by(self, words: &'static str) -> Self {
        Self { fix: Some(words), ..self }
    }

    /// The same, for a runbook with several checks.
    pub fn checked_by(self, words: &'static str) -> Self {
        Self { check: words, ..self }
    }

    pub fn script(&self, runbooks: &Page) -> Result<Script> {
        let runbook = runbooks.section(self.runbook)?;
        let (diagnosis, fixes) = (runbook.part("Diagnosis")?.blocks("sh"), runbook.part("Fix")?);
        let fix = match self.fix {
            Some(words) => vec![fixes.block("sh", words)?],
            None => fixes.blocks("sh"),
        };
        ensure!(!diagnosis.is_empty() && !fix.is_empty(), "#{} has a part with no commands", self.runbook);
        let (preamble, check) = (runbooks.block("sh", "set-context")?, runbook.part("Check")?.block("sh", self.check)?);
        Ok(Script { preamble, diagnosis, fix, check })
    }
}

impl fmt::Display for Drill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.runbook)?;
        self.fix.map_or(Ok(()), |words| write!(f, " by {words}"))
    }
}
