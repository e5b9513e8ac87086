//! The sides of a comparison. They take turns, so that a slow minute slows them all.

use std::{cell::Cell, fmt};

use anyhow::{Context, Result};

use super::Args;
use crate::harness::{Ctx, Lab};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Floor,
    /// With DNS caching for so many seconds.
    Operator(u32),
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Floor => f.write_str("floor"),
            Self::Operator(0) => f.write_str("operator, no DNS cache"),
            Self::Operator(seconds) => write!(f, "operator, DNS cache of {seconds} s"),
        }
    }
}

pub struct Turns {
    /// Absent if the lab is shared, and its DNS must stay as it is.
    lab: Option<Lab>,
    cache: Cell<u32>,
    order: Vec<Side>,
}

impl Turns {
    pub fn new(ctx: &Ctx, args: &Args) -> Result<Self> {
        let usual = std::env::var("LAB_DNS_CACHE").ok().and_then(|it| it.parse().ok()).context("no LAB_DNS_CACHE")?;
        let lab = Some(ctx.lab()?.clone()).filter(|_| !args.shared);
        if let Some(lab) = lab.clone() {
            ctx.defer(async move { restart_dns(&lab, usual).await });
        }
        let caches = if args.shared { vec![usual] } else { args.dns_cache.clone() };
        let round: Vec<_> = [Side::Floor].into_iter().chain(caches.into_iter().map(Side::Operator)).collect();
        Ok(Self { lab, cache: Cell::new(usual), order: round.repeat(args.rounds.get().try_into()?) })
    }

    /// Every side of every round.
    pub fn all(&self) -> impl Iterator<Item = Side> {
        self.order.iter().copied()
    }

    /// Gives the lab the DNS cache of that side.
    pub async fn begin(&self, side: Side) -> Result<()> {
        let wanted = match side {
            Side::Floor => 0,
            Side::Operator(seconds) => seconds,
        };
        match &self.lab {
            Some(lab) if self.cache.replace(wanted) != wanted => restart_dns(lab, wanted).await,
            _ => Ok(()),
        }
    }
}

async fn restart_dns(lab: &Lab, cache: u32) -> Result<()> {
    lab.run(&["dns", "off"]).await?;
    lab.run(&["dns", "on", &cache.to_string()]).await.map(drop)
}
