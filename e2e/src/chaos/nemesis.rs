//! Plays the deck: causes each fault when it is possible and safe, and ends it on time.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::time::{Instant, sleep};

use super::{
    deck::{Card, Deck, Kind},
    strike::{Strike, Victims},
};
use crate::{faults::Fault, harness::Cluster};

const TICK: Duration = Duration::from_millis(200);
const RETRY: Duration = Duration::from_secs(1);
/// Every lasting fault has long ended by then, so a cluster that still cannot take the next one is not healing.
const STUCK_AFTER: Duration = Duration::from_secs(180);

struct Lasting {
    kind: Kind,
    what: String,
    until: Instant,
    fault: Fault,
}

pub struct Nemesis<'a, N> {
    victims: Victims<'a>,
    lasting: Vec<Lasting>,
    start: Instant,
    note: N,
}

impl<'a, N: FnMut(String)> Nemesis<'a, N> {
    /// `note` gets a line for each fault that begins or ends.
    pub fn new(pvc: &'a Cluster, memory: &'a Cluster, note: N) -> Self {
        Self { victims: Victims { pvc, memory }, lasting: Vec::new(), start: Instant::now(), note }
    }

    /// Plays one whole hand, and more until `duration` is over. No fault outlives the call.
    pub async fn play(mut self, mut deck: Deck, duration: Duration) -> Result<()> {
        let (mut hand, mut is_first) = (deck.deal(), true);
        while is_first || self.start.elapsed() < duration {
            let played = self.play_one(&mut hand).await?;
            self.pass(played.pause).await?;
            if hand.is_empty() {
                (hand, is_first) = (deck.deal(), false);
            }
        }
        self.end(|_| true).await
    }

    /// Plays the first card that can be played.
    async fn play_one(&mut self, hand: &mut Vec<Card>) -> Result<Card> {
        let since = Instant::now();
        loop {
            let mut refusals = Vec::new();
            for (index, card) in hand.iter().enumerate() {
                match self.try_card(card).await {
                    Ok(()) => return Ok(hand.remove(index)),
                    Err(error) => refusals.push(format!("{:?}: {error:#}", card.kind)),
                }
            }
            ensure!(
                since.elapsed() < STUCK_AFTER,
                "no fault was possible for {STUCK_AFTER:?}: {}",
                refusals.join("; ")
            );
            self.pass(RETRY).await?;
        }
    }

    async fn try_card(&mut self, card: &Card) -> Result<()> {
        let is_on_a_node = |kind| matches!(kind, Kind::CutNode | Kind::PowerOff);
        for other in &self.lasting {
            // Victims are found through the API server, and the lab cannot cut a node that is off.
            let clashes = other.kind == Kind::ApiOutage || is_on_a_node(other.kind) && is_on_a_node(card.kind);
            ensure!(!clashes, "it waits for the end of: {}", other.what);
        }
        let Strike { what, fault } = self.victims.strike(card).await?;
        self.log(&what);
        let until = Instant::now() + card.lasts;
        self.lasting.extend(fault.map(|fault| Lasting { kind: card.kind, what, until, fault }));
        Ok(())
    }

    async fn pass(&mut self, time: Duration) -> Result<()> {
        let until = Instant::now() + time;
        while Instant::now() < until {
            sleep(TICK).await;
            self.end(|lasting| lasting.until <= Instant::now()).await?;
        }
        Ok(())
    }

    async fn end(&mut self, is_due: impl Fn(&Lasting) -> bool) -> Result<()> {
        while let Some(index) = self.lasting.iter().position(&is_due) {
            let Lasting { what, fault, .. } = self.lasting.remove(index);
            fault.end().await.with_context(|| what.clone())?;
            self.log(&format!("  end of: {what}"));
        }
        Ok(())
    }

    /// With the time of day, which Events and logs have too.
    fn log(&mut self, what: &str) {
        (self.note)(format!("{} {what}", jiff::Timestamp::now().strftime("%T%.1f")));
    }
}
