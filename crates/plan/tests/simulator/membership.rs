//! etcd's membership, and the changes to it that a leader refuses.

use plan::majority;

const UNHEALTHY: &str = "unhealthy cluster";
const NOT_FOUND: &str = "member not found";
const NOT_STARTED: &str = "re-configuration failed due to not enough started members";

#[derive(Clone, Debug, Default)]
pub struct Seat {
    pub id: u64,
    /// The serial in its peer URL.
    pub url: u32,
    pub learner: bool,
    pub started: bool,
    pub link: Link,
    /// How far the present leader believes its log to reach.
    pub matched: u64,
    /// It has stored a write that a client was told is safe.
    pub held_writes: bool,
}

/// The leader's connection to a member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Link {
    #[default]
    Down,
    /// Up for less than five seconds.
    New,
    Settled,
}

#[derive(Clone, Debug, Default)]
pub struct Membership {
    pub seats: Vec<Seat>,
    /// From 3.5.30 and 3.6.11, an addition needs a majority of one more voter to be connected, and not every voter.
    pub lenient: bool,
}

pub type Reply = Result<(), &'static str>;

impl Membership {
    pub fn seat(&self, id: u64) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.id == id)
    }

    pub fn voters(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| !seat.learner)
    }

    fn count(&self, counts: impl Fn(&Seat) -> bool) -> usize {
        self.voters().filter(|seat| counts(seat)).count()
    }

    pub fn add(&mut self, id: u64, url: u32, learner: bool) -> Reply {
        let voters = self.voters().count();
        if !learner && voters > 1 && self.count(|it| it.started) < majority(voters + 1) {
            return Err(NOT_STARTED);
        }
        let connected = self.count(|it| it.link == Link::Settled);
        if connected < voters && !(self.lenient && connected >= majority(voters + 1)) {
            return Err(UNHEALTHY);
        }
        if self.seats.iter().any(|seat| seat.url == url) {
            return Err("Peer URLs already exists");
        }
        if learner && self.seats.iter().any(|seat| seat.learner) {
            return Err("too many learner members in cluster");
        }
        self.seats.push(Seat { id, url, learner, ..Seat::default() });
        Ok(())
    }

    /// Nothing here asks whether the learner, or anyone else, is alive.
    pub fn promote(&mut self, id: u64, leader_index: u64) -> Reply {
        let (voters, started) = (self.voters().count(), self.count(|it| it.started));
        let seat = self.seats.iter_mut().find(|seat| seat.id == id).ok_or(NOT_FOUND)?;
        if !seat.learner {
            return Err("can only promote a learner member");
        }
        if started + 1 < majority(voters + 1) {
            return Err(NOT_STARTED);
        }
        if seat.matched * 10 < leader_index * 9 {
            return Err("can only promote a learner member which is in sync with leader");
        }
        seat.learner = false;
        Ok(())
    }

    pub fn remove(&mut self, id: u64) -> Reply {
        let seat = self.seat(id).ok_or(NOT_FOUND)?;
        if !seat.learner {
            let needed = majority(self.voters().count() - 1);
            if self.count(|it| it.started && it.id != id) < needed {
                return Err(NOT_STARTED);
            }
            if seat.link != Link::Down && self.count(|it| it.link == Link::Settled) <= needed {
                return Err(UNHEALTHY);
            }
        }
        self.seats.retain(|seat| seat.id != id);
        Ok(())
    }
}

#[test]
fn the_model_refuses_what_etcd_refuses() {
    use crate::refusals::{CASES, Request, Situation, Whom};

    const INDEX: u64 = 100;
    for (&(situation, request, expected), lenient) in CASES.iter().flat_map(|case| [(case, false), (case, true)]) {
        let (followers, dead, learner) = match situation {
            Situation::JustConnected => (2, 0, None),
            Situation::Settled => (2, 0, None),
            Situation::LearnerUnstarted => (2, 0, Some(0)),
            Situation::LearnerAndVoterDead => (1, 1, Some(INDEX)),
            Situation::FourVoters => (3, 0, None),
            Situation::OneOfFourDead => (2, 1, None),
            Situation::OneOfThreeDead => (1, 1, None),
            Situation::TwoVoters => (1, 0, None),
            Situation::OneVoter => (0, 0, None),
        };
        let number = |whom| 10 * (whom as u32 + 1);
        let voter =
            |url: u32, link| Seat { id: url.into(), url, started: true, link, matched: INDEX, ..Seat::default() };
        let mut seats = vec![voter(0, Link::Settled)];
        let link = |it| if situation == Situation::JustConnected && it == 1 { Link::New } else { Link::Settled };
        seats.extend((0..followers).map(|it| voter(number(Whom::Follower) + it, link(it))));
        seats.extend((0..dead).map(|it| voter(number(Whom::DeadVoter) + it, Link::Down)));
        seats.extend(learner.map(|matched| Seat {
            learner: true,
            started: matched > 0,
            matched,
            ..voter(number(Whom::Learner), Link::Down)
        }));
        let mut model = Membership { seats, lenient };
        let reply = match request {
            Request::Add(whom) => model.add(99, number(whom), true),
            Request::Promote(whom) => model.promote(number(whom).into(), INDEX),
            Request::Remove(whom) => model.remove(number(whom).into()),
        };
        assert_eq!(reply, expected, "{request:?} when {situation:?}");
    }
}
