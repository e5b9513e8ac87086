//! When the operator makes a CA of its own, and when it lets go of an old one's key.

use std::fmt;

use super::{Port, Situation, Source, trust};

/// What the Secret of a port's CA says, beside its keys.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vault {
    /// The Secret is deleted or damaged. Any signers are as the operator last saw them.
    pub is_lost: bool,
    /// The request that its newest CA was made for.
    pub request: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keeping {
    AsItIs,
    /// Make a new CA, and keep the present one beside it.
    Make(Why),
    ForgetPrevious,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Why {
    Missing,
    Expiring,
    Requested,
}

impl fmt::Display for Why {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Missing => "there was none",
            Self::Expiring => "the one before it is due to expire",
            Self::Requested => "spec.tls.rotationRequestedAt has changed",
        })
    }
}

pub fn next(now: &Situation, port: Port, vault: &Vault) -> Keeping {
    let stock = now.stock(port);
    let door = trust::present(now, &now.state.clone().unwrap_or_default(), port);
    let is_trusted = |ca| door.as_ref().is_some_and(|door| door.trust.contains(ca));
    if stock.source != Source::Own {
        let is_needless = now.state.is_some() && !stock.signers.iter().any(|signer| is_trusted(&signer.ca));
        return if is_needless && stock.source.hold().is_none() { Keeping::Delete } else { Keeping::AsItIs };
    }
    let Some(newest) = stock.signers.first() else { return Keeping::Make(Why::Missing) };
    // There is room for two keys, so one rotation ends before the next begins.
    let is_rotating = door.as_ref().is_some_and(|door| door.trust.iter().any(|ca| *ca != newest.ca));
    let is_requested = now.wish.rotation_requested_at.is_some() && now.wish.rotation_requested_at != vault.request;
    if now.time >= newest.life.until {
        Keeping::Make(Why::Expiring)
    } else if is_rotating {
        Keeping::AsItIs
    } else if vault.is_lost {
        Keeping::Make(Why::Missing)
    } else if now.time >= newest.life.renew_at() {
        Keeping::Make(Why::Expiring)
    } else if is_requested {
        Keeping::Make(Why::Requested)
    } else if stock.signers.len() > 1 && is_trusted(&newest.ca) {
        Keeping::ForgetPrevious
    } else {
        Keeping::AsItIs
    }
}
