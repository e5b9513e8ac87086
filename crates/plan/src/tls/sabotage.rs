//! Ways to take a safeguard out of the TLS planner, from outside it, to show that the world's invariant would notice.

use super::{Port, Situation, tests::wander};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sabotage {
    /// Pods are taken to trust what the record says, so certificates are reissued without waiting for the roll.
    RollNotAwaited(Port),
    /// Pods are taken to present what the Secrets hold, so the old CA is dropped without a handshake.
    DeliveryAssumed(Port),
    /// Pods and etcd's peer URLs are taken to be as the record says, so members change scheme without waiting in turn.
    TurnNotAwaited,
}

impl Sabotage {
    /// What the planner is shown.
    pub fn doctor(self, mut now: Situation) -> Situation {
        let truth = now.clone();
        let Some(state) = &truth.state else { return now };
        for seat in &mut now.seats {
            let Some(setup) = &mut seat.setup else { continue };
            match self {
                Self::RollNotAwaited(port) => {
                    if let Some((has, wanted)) = setup.door_mut(port).zip(state.door(port)) {
                        has.trust.extend(wanted.trust.iter().cloned());
                    }
                }
                Self::DeliveryAssumed(port) => {
                    seat.presents.extend(truth.held(port.listener()).map(|leaf| (port.listener(), leaf.id.clone())));
                }
                Self::TurnNotAwaited => {
                    setup.peer_https = state.setup(truth.peer_https, &seat.name).peer_https;
                    seat.listed = seat.listed.map(|(id, _)| (id, setup.peer_https));
                }
            }
        }
        now
    }
}

#[test]
fn every_sabotage_breaks_the_invariant() {
    use Sabotage::*;
    #[rustfmt::skip]
    let cases = [
        (RollNotAwaited(Port::Peer),    " refuses demo-"),
        (RollNotAwaited(Port::Client),  " refuses the clients"),
        (DeliveryAssumed(Port::Peer),   " refuses demo-"),
        (DeliveryAssumed(Port::Client), "clients refuse demo-"),
        (TurnNotAwaited,                " cannot talk"),
    ];
    let is_noticed = |sabotage: Sabotage, words: &str| {
        let mut panics = (0..300).filter_map(|seed| std::panic::catch_unwind(|| wander(seed, Some(sabotage))).err());
        panics.any(|panic| panic.downcast_ref::<String>().is_some_and(|said| said.contains(words)))
    };
    let missed: Vec<_> = cases.into_iter().filter(|(sabotage, words)| !is_noticed(*sabotage, words)).collect();
    assert!(missed.is_empty(), "{missed:?}");
}
