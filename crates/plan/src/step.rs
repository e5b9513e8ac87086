//! What a planner answers: at most one step, and what holds back the steps that it would like to take.

use std::fmt;

use api::Reason;

use crate::{
    MemberId, Record, Ticket, Verb,
    gate::{self, Permit},
    maintenance::Alarm,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decision {
    pub step: Option<Step>,
    pub hold: Option<Hold>,
}

/// A refusal. It is a value and not an error: waiting is often the right thing to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hold {
    pub reason: Reason,
    pub message: String,
}

/// One effect on Kubernetes or etcd. A `String` is the name of a member.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Write the record, if it is still the one that was seen.
    Write(Box<Record>, Change),
    CreateMember(String),
    DeleteMember(String),
    /// Take the finalizer off a deleted EtcdMember.
    LetGo(String),
    CreateVolume(String),
    KeepVolume(String, Reason),
    DeleteVolume(Permit<gate::DeleteVolume>),
    /// With no ticket, the Pod is held: the kubelet schedules and pulls, but cannot start etcd.
    CreatePod(String, Option<Ticket>),
    /// Write the ticket, if the Pod is still exactly as it was seen.
    SetTicket(String, Ticket),
    /// Open or close the Pod's readiness gate.
    SetServing(String, bool),
    /// Give the Pod the wanted image and resources.
    CorrectInPlace(String),
    DeletePod(Permit<gate::DeletePod>),
    /// Take a terminating Pod out of the Services, and out of our sight.
    Fence(String),
    /// Create an EtcdRecovery, from the most advanced survivor or from the newest EtcdSnapshot.
    AskRecovery {
        from_snapshot: bool,
    },
    /// To this minor version.
    EnableDowngrade(u32),
    CancelDowngrade,
    /// Add so many entries that change nothing to etcd's log.
    AdvanceLog(u64),
    AddLearner(Permit<gate::Add>),
    Promote(Permit<gate::Promote>),
    MoveLeader {
        from: String,
        to: String,
        id: MemberId,
    },
    Remove(Permit<gate::Remove>),
    /// Begin the call, and do not wait for it: its outcome comes back among the facts.
    Defragment(Permit<gate::Defragment>),
    /// Begin to drop all history before this revision. Like the next, it is not waited for.
    Compact(i64),
    CompareHashes(Vec<String>),
    Disarm(Vec<Alarm>),
}

/// What a write of the record is for.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Found,
    Refound(String),
    Formed,
    /// The source's cluster becomes the cluster.
    Join,
    /// No foreign member is left.
    MovedIn,
    /// A recovery begins or, for this reason, begins again.
    Sow(Option<String>),
    Restored,
    Setback,
    /// The member's Pod is to make room for the seed.
    Displace(String),
    CallOff(String),
    /// This seed's cluster becomes the cluster.
    TakeOver(String),
    Rebuild,
    Resume,
    Park,
    Wake,
    Enroll(String),
    Revoke(String),
    Claim {
        verb: Verb,
        member: String,
        cause: Reason,
        why: String,
        is_heal: bool,
    },
    Release(String),
    /// `heal` is set if there was no claim before to announce the cause.
    Out {
        member: String,
        heal: Option<(Reason, String)>,
    },
    /// Records as out a joiner that is in the wrong place, or in none.
    Withdraw {
        member: String,
        why: String,
    },
    Forget(String),
    /// The member's defragmentation has an outcome.
    Defragmented(String),
    /// These members' data differs from that of a majority.
    Diverged(Vec<String>),
    /// The voters' data differs, with no majority.
    Disputed,
    /// It differs no longer.
    Agreed,
    /// The member leads, as it asked to.
    Led(String),
    Healed(String),
    /// A roll begins, if the shell still has a slot to give.
    TakeSlot,
    /// Every voter's data is fit for this earlier minor version.
    Lowered(u32),
    /// Nothing that a person would ask about.
    Tidy,
}

/// How closely a shell must have looked before it takes a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Look {
    /// The watch caches and the latest probe.
    Cached,
    /// Kubernetes' objects read live, and the latest probe.
    Live,
    /// A new probe, then the objects read live, with the record the same before and after.
    Fresh,
}

/// An Event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub reason: &'static str,
    pub warning: bool,
    pub message: String,
}

/// What one rule of a planner says: a step, nothing, or why it cannot take the step that it wants.
pub(crate) type Ruling = Result<Option<Step>, Hold>;

impl Hold {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }

    pub(crate) fn of(self, wish: &str) -> Self {
        Self { message: format!("wants to {wish}, but {}", self.message), ..self }
    }
}

impl Decision {
    /// The first rule that has a step wins. A rule that is held back does not stop the later ones: a member that
    /// cannot leave yet still needs its Pod.
    pub(crate) fn first<'a>(rules: impl IntoIterator<Item = &'a dyn Fn() -> Ruling>) -> Self {
        Self::of(rules.into_iter().map(|rule| rule()))
    }

    pub(crate) fn of(rulings: impl IntoIterator<Item = Ruling>) -> Self {
        let mut hold = None;
        for ruling in rulings {
            match ruling {
                Ok(None) => {}
                Ok(step) => return Self { step, hold },
                Err(refusal) => hold = hold.or(Some(refusal)),
            }
        }
        Self { step: None, hold }
    }

    pub(crate) fn held(reason: Reason, message: impl Into<String>) -> Self {
        Self { step: None, hold: Some(Hold::new(reason, message)) }
    }
}

impl Step {
    pub(crate) fn write(record: &Record, change: Change, edit: impl FnOnce(&mut Record)) -> Ruling {
        let mut next = Box::new(record.clone());
        edit(&mut next);
        Ok(Some(Self::Write(next, change)))
    }

    pub fn look(&self) -> Look {
        match self {
            Self::Write(_, change) => match change {
                Change::Rebuild | Change::Claim { .. } | Change::Out { .. } | Change::Withdraw { .. } => Look::Fresh,
                Change::Found | Change::Refound(_) | Change::Resume | Change::Park => Look::Live,
                Change::Sow(_) | Change::CallOff(_) | Change::TakeOver(_) => Look::Fresh,
                Change::Restored | Change::Setback | Change::Displace(_) => Look::Live,
                Change::Release(_) | Change::Forget(_) | Change::Defragmented(_) => Look::Live,
                Change::Led(_) | Change::Join | Change::MovedIn => Look::Fresh,
                Change::Diverged(_) | Change::Disputed | Change::Agreed => Look::Fresh,
                Change::Lowered(_) => Look::Fresh,
                Change::TakeSlot => Look::Cached,
                // The compare-and-swap is check enough: these rest on the record, and on facts that stay true.
                Change::Formed | Change::Wake | Change::Enroll(_) | Change::Revoke(_) => Look::Cached,
                Change::Healed(_) | Change::Tidy => Look::Cached,
            },
            Self::AddLearner(_) | Self::Promote(_) | Self::Remove(_) | Self::MoveLeader { .. } => Look::Fresh,
            Self::AskRecovery { .. } => Look::Fresh,
            Self::Fence(_) => Look::Cached,
            Self::Defragment(_) | Self::Compact(_) | Self::Disarm(_) => Look::Fresh,
            Self::CompareHashes(_) => Look::Cached,
            Self::EnableDowngrade(_) | Self::CancelDowngrade | Self::AdvanceLog(_) => Look::Fresh,
            Self::DeletePod(permit) if permit.cause == Reason::Leaving => Look::Live,
            Self::DeletePod(_) | Self::CorrectInPlace(_) => Look::Fresh,
            Self::SetTicket(_, ticket) if ticket.is_revoked() => Look::Cached,
            Self::SetServing(_, true) | Self::CreateMember(_) => Look::Cached,
            // A cached budget may look raised only because it is of a time when there were more voters.
            Self::SetServing(_, false) => Look::Live,
            Self::DeleteMember(_) | Self::LetGo(_) | Self::SetTicket(..) | Self::CreatePod(..) => Look::Live,
            Self::CreateVolume(_) | Self::KeepVolume(..) | Self::DeleteVolume(_) => Look::Live,
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write(_, change) => change.fmt(f),
            Self::CreateMember(name) => write!(f, "create member {name}"),
            Self::DeleteMember(name) => write!(f, "delete member {name}"),
            Self::LetGo(name) => write!(f, "let {name} go"),
            Self::CreateVolume(name) => write!(f, "create volume {name}"),
            Self::KeepVolume(name, _) => write!(f, "keep volume {name}"),
            Self::DeleteVolume(permit) => write!(f, "delete volume {}", permit.member),
            Self::CreatePod(name, None) => write!(f, "create held pod {name}"),
            Self::CreatePod(name, Some(_)) => write!(f, "create pod {name}"),
            Self::SetTicket(name, ticket) if ticket.is_revoked() => write!(f, "revoke ticket {name}"),
            Self::SetTicket(name, ticket) => write!(f, "give {name} {} ticket", ticket.state),
            Self::SetServing(name, true) => write!(f, "open gate {name}"),
            Self::SetServing(name, false) => write!(f, "close gate {name}"),
            Self::CorrectInPlace(name) => write!(f, "correct {name} in place"),
            Self::DeletePod(permit) => write!(f, "delete pod {}", permit.member),
            Self::Fence(name) => write!(f, "fence {name}"),
            Self::AskRecovery { from_snapshot: true } => f.write_str("ask for a recovery from a snapshot"),
            Self::AskRecovery { from_snapshot: false } => f.write_str("ask for a recovery"),
            Self::EnableDowngrade(minor) => write!(f, "enable downgrade to 3.{minor}"),
            Self::AdvanceLog(entries) => write!(f, "advance log by {entries}"),
            Self::CancelDowngrade => f.write_str("cancel downgrade"),
            Self::AddLearner(permit) => write!(f, "add learner {}", permit.member),
            Self::Promote(permit) => write!(f, "promote {}", permit.member),
            Self::Defragment(permit) => write!(f, "defragment {}", permit.member),
            Self::Compact(_) => f.write_str("compact"),
            Self::CompareHashes(_) => f.write_str("compare hashes"),
            Self::Disarm(_) => f.write_str("disarm"),
            Self::MoveLeader { to, .. } => write!(f, "move leader to {to}"),
            Self::Remove(permit) => write!(f, "remove {}", permit.member),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Found => f.write_str("found"),
            Self::Refound(_) => f.write_str("found again"),
            Self::Formed => f.write_str("record formation"),
            Self::Join => f.write_str("join the source"),
            Self::MovedIn => f.write_str("finish the move"),
            Self::Sow(None) => f.write_str("sow"),
            Self::Sow(Some(_)) => f.write_str("sow again"),
            Self::Restored => f.write_str("record restore"),
            Self::Setback => f.write_str("record setback"),
            Self::Displace(name) => write!(f, "displace {name}"),
            Self::CallOff(_) => f.write_str("call off"),
            Self::TakeOver(name) => write!(f, "{name} takes over"),
            Self::Rebuild => f.write_str("rebuild record"),
            Self::Resume => f.write_str("resume"),
            Self::Park => f.write_str("park"),
            Self::Wake => f.write_str("wake"),
            Self::Enroll(name) => write!(f, "enroll {name}"),
            Self::Revoke(name) => write!(f, "record revocation {name}"),
            Self::Claim { verb, member, cause, .. } => write!(f, "claim {verb:?} {member} for {cause}"),
            Self::Release(name) => write!(f, "release {name}"),
            Self::Out { member, .. } => write!(f, "record {member} out"),
            Self::Withdraw { member, .. } => write!(f, "withdraw {member}"),
            Self::Forget(name) => write!(f, "forget {name}"),
            Self::Defragmented(name) => write!(f, "record defragmentation {name}"),
            Self::Diverged(names) => write!(f, "record divergence {}", names.join(" ")),
            Self::Disputed => f.write_str("record dispute"),
            Self::Agreed => f.write_str("record agreement"),
            Self::Led(name) => write!(f, "record that {name} leads"),
            Self::Healed(_) => f.write_str("finish heals"),
            Self::TakeSlot => f.write_str("take slot"),
            Self::Lowered(minor) => write!(f, "record data lowered to 3.{minor}"),
            Self::Tidy => f.write_str("tidy record"),
        }
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.step, &self.hold) {
            (Some(step), _) => step.fmt(f),
            (None, Some(hold)) => write!(f, "wait: {}", hold.reason),
            (None, None) => f.write_str("rest"),
        }
    }
}
