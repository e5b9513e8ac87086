//! The faults that a seed stands for.

use std::time::Duration;

use api::Medium;
use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    /// Delete a member's Pod, gracefully or by force.
    DeletePod,
    /// kill -9 a member's etcd.
    KillEtcd,
    /// Damage a member's log or database, or empty its data directory.
    Corrupt,
    /// Cut a member off from its peers, but not from its clients.
    Isolate,
    /// Change the number of replicas, between 3 and 5.
    Scale,
    /// Ask every member to defragment.
    Defragment,
    /// Pull the cable of a member's node.
    CutNode,
    /// Cut the power of a member's node.
    PowerOff,
    /// kill -9 the operator that leads.
    KillOperator,
    /// Stop the API server.
    ApiOutage,
}

impl Kind {
    pub fn stays_in_the_namespace(self) -> bool {
        matches!(
            self,
            Self::DeletePod | Self::KillEtcd | Self::Corrupt | Self::Isolate | Self::Scale | Self::Defragment
        )
    }

    /// Whether the operator's answer depends on the medium, so that each cluster should get the fault.
    fn differs_by_medium(self) -> bool {
        matches!(self, Self::DeletePod | Self::Corrupt | Self::Isolate | Self::Scale)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Card {
    pub kind: Kind,
    /// The cluster in which the victim is looked for.
    pub medium: Medium,
    /// Seeds the choices that depend on what is running when the card is played.
    pub dice: u64,
    /// How long the fault lasts, if it is of a kind that does.
    pub lasts: Duration,
    /// The time until the next card.
    pub pause: Duration,
}

pub struct Deck {
    rng: Rng,
    kinds: Vec<Kind>,
}

impl Deck {
    pub fn new(seed: u64, kinds: &[Kind]) -> Self {
        Self { rng: Rng::with_seed(seed), kinds: kinds.to_vec() }
    }

    /// Every kind at least once, shuffled.
    pub fn deal(&mut self) -> Vec<Card> {
        let mut hand = Vec::new();
        for &kind in &self.kinds {
            let mut media = [Medium::Pvc, Medium::Memory];
            self.rng.shuffle(&mut media);
            for &medium in &media[..if kind.differs_by_medium() { 2 } else { 1 }] {
                // A silent node is NotReady after 20 s, so only a long fault gets its members replaced.
                let long = kind != Kind::ApiOutage && self.rng.u8(..4) == 0;
                let lasts = Duration::from_secs(if long { self.rng.u64(20..=40) } else { self.rng.u64(3..=12) });
                // A heal takes a few seconds, and half of the faults should land in the middle of one.
                let pause = if self.rng.bool() { self.rng.u64(200..2500) } else { self.rng.u64(2500..10_000) };
                hand.push(Card { kind, medium, dice: self.rng.u64(..), lasts, pause: Duration::from_millis(pause) });
            }
        }
        self.rng.shuffle(&mut hand);
        hand
    }
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    #[test]
    fn a_hand_holds_every_kind_and_follows_from_the_seed() {
        let deal = |seed| Deck::new(seed, Kind::value_variants()).deal();
        for seed in 0..20 {
            let hand = deal(seed);
            assert!(Kind::value_variants().iter().all(|kind| hand.iter().any(|card| card.kind == *kind)));
            assert_eq!(hand, deal(seed));
            assert_ne!(hand, deal(seed + 1));
        }
    }
}
