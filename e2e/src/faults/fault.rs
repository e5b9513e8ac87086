use anyhow::{Context, Result};

type Undo = Box<dyn FnOnce() -> Result<()> + Send + Sync>;

/// A fault that lasts until it is ended or dropped, so a scenario that fails or times out leaves none behind.
#[must_use = "the fault ends when this is dropped"]
pub struct Fault {
    what: String,
    undo: Option<Undo>,
}

impl Fault {
    /// `undo` blocks, since it may have to run in `drop`.
    pub(super) fn new(what: impl Into<String>, undo: impl FnOnce() -> Result<()> + Send + Sync + 'static) -> Self {
        Self { what: what.into(), undo: Some(Box::new(undo)) }
    }

    /// Ends the fault, and says whether that worked. A fault whose Pod or process is gone has ended already.
    pub async fn end(mut self) -> Result<()> {
        let Some(undo) = self.undo.take() else { return Ok(()) };
        tokio::task::spawn_blocking(undo).await?.with_context(|| format!("ending {}", self.what))
    }
}

impl Drop for Fault {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.undo.take().map(|undo| undo()) {
            eprintln!("could not end {}: {error:#}", self.what);
        }
    }
}
