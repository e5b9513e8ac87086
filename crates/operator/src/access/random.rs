//! Passwords and signing keys.

use anyhow::{Result, anyhow};
use ring::rand::{SecureRandom, SystemRandom};

/// 256 random bits, in hex: safe in a URL, a shell and any configuration file.
pub(super) fn secret() -> Result<String> {
    let mut bytes = [0; 32];
    SystemRandom::new().fill(&mut bytes).map_err(|_| anyhow!("the system gives no random numbers"))?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}
