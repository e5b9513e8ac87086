//! Progress on standard error: one line that is redrawn on a terminal, and elsewhere a line every few seconds.

use std::{
    io::{IsTerminal, Write, stderr},
    time::{Duration, Instant},
};

use crate::output::{size, tell};

#[derive(Default)]
pub struct Meter {
    shown_at: Option<Instant>,
    stage: String,
    /// The width of the line that the cursor is on.
    drawn: usize,
}

impl Meter {
    pub fn show(&mut self, stage: &str, done: u64, total: Option<u64>) {
        let is_terminal = stderr().is_terminal();
        let pause = Duration::from_millis(if is_terminal { 100 } else { 3000 });
        if self.stage == stage && self.shown_at.is_some_and(|at| at.elapsed() < pause) {
            return;
        }
        (self.shown_at, self.stage) = (Some(Instant::now()), stage.into());
        let line = match total.filter(|total| *total > 0) {
            Some(total) => format!("{stage} {} of {} ({}%)", size(done), size(total), (100 * done / total).min(100)),
            None => format!("{stage} {}", size(done)),
        };
        if is_terminal {
            write!(stderr(), "\r{line:width$}", width = self.drawn).ok();
            self.drawn = line.len();
        } else {
            tell(line);
        }
    }

    /// Makes room for other output.
    pub fn clear(&mut self) {
        if self.drawn > 0 {
            write!(stderr(), "\r{:width$}\r", "", width = std::mem::take(&mut self.drawn)).ok();
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.clear();
    }
}
