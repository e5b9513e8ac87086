//! What etcd answers to changes of its membership. The simulator's test holds its model to this table, and the
//! end-to-end scenario `etcd-model` holds real etcd to it.

/// Each is reached from the one before, so that one real cluster can go through them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Situation {
    /// Three voters, of which one has just connected.
    JustConnected,
    /// Three voters, connected for more than five seconds.
    Settled,
    /// And a learner that has never started.
    LearnerUnstarted,
    /// That learner has caught up and died, and so has a voter.
    LearnerAndVoterDead,
    /// It has been promoted, and the dead have come back: four voters, settled.
    FourVoters,
    /// One of the four is dead.
    OneOfFourDead,
    /// Three voters, of which one is dead.
    OneOfThreeDead,
    /// Two voters, settled.
    TwoVoters,
    OneVoter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Whom {
    Follower,
    DeadVoter,
    Learner,
    Stranger,
}

/// A request to the leader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// As a learner, with that one's peer URL.
    Add(Whom),
    Promote(Whom),
    Remove(Whom),
}

/// In order: a request that succeeds leaves its change behind.
#[rustfmt::skip]
pub const CASES: &[(Situation, Request, Result<(), &str>)] = {
    use {Request::*, Situation::*, Whom::*};
    &[
        (JustConnected,       Add(Stranger),     Err("unhealthy cluster")),
        (JustConnected,       Remove(Follower),  Err("unhealthy cluster")),
        (Settled,             Promote(Follower), Err("can only promote a learner member")),
        (Settled,             Promote(Stranger), Err("member not found")),
        (Settled,             Remove(Stranger),  Err("member not found")),
        (Settled,             Add(Follower),     Err("Peer URLs already exists")),
        (Settled,             Add(Stranger),     Ok(())),
        (LearnerUnstarted,    Add(Stranger),     Err("too many learner members in cluster")),
        (LearnerUnstarted,    Promote(Learner),  Err("can only promote a learner member which is in sync with leader")),
        (LearnerUnstarted,    Remove(Learner),   Ok(())),
        (Settled,             Add(Stranger),     Ok(())),
        (LearnerAndVoterDead, Promote(Learner),  Ok(())),
        (FourVoters,          Promote(Follower), Err("can only promote a learner member")),
        (OneOfFourDead,       Remove(Follower),  Ok(())),
        (OneOfThreeDead,      Add(Stranger),     Err("unhealthy cluster")),
        (OneOfThreeDead,      Remove(Follower),  Err("unhealthy cluster")),
        (OneOfThreeDead,      Remove(DeadVoter), Ok(())),
        (TwoVoters,           Remove(Follower),  Ok(())),
        (OneVoter,            Add(Stranger),     Ok(())),
    ]
};
