//! The lab's enforcement of NetworkPolicies, which several scenarios may want at once.

use std::fs::File;

use anyhow::{Context, Result};

use super::{Ctx, Lab};

impl Ctx {
    /// Enforces NetworkPolicies until the last scenario that has asked for it ends, in whichever process.
    pub async fn enforce_policies(&self) -> Result<()> {
        let lab = self.lab()?.clone();
        lab.tool("kube-router")?;
        let _switching = hold_the_switch(&lab).await?;
        let users = File::create(lab.state.join("policies.lock"))?;
        users.lock_shared()?;
        self.defer(async move {
            let _switching = hold_the_switch(&lab).await?;
            users.unlock()?;
            if users.try_lock().is_ok() {
                users.unlock()?;
                lab.run(&["policies", "off"]).await?;
            }
            Ok(())
        });
        self.lab()?.run(&["policies", "on"]).await.map(drop)
    }
}

async fn hold_the_switch(lab: &Lab) -> Result<File> {
    let switch = File::create(lab.state.join("policies-switch.lock"))?;
    tokio::task::spawn_blocking(move || switch.lock().map(|()| switch)).await?.context("locking the policies' switch")
}
