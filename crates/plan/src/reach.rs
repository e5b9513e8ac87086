//! Which objects a live look must read.
//!
//! A list that must be up to date waits for the API server's own cache, which is brought up to date only every 100 ms,
//! and a heal makes several such looks in a row. A read by name does not wait, and costs the same in any namespace.

use crate::{Change, Look, Record, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// The EtcdMember, Pod and PVC of every name in the roster or in the caches. A name enters the roster before any of
    /// them is made, so this misses nothing of an operator's making. EtcdRecoveries are taken from the caches.
    Known,
    /// Whatever has the cluster's labels, and every EtcdRecovery.
    All,
}

impl Reach {
    /// How far a look must reach once it has read this record. Without one in use, no roster accounts for the objects.
    pub fn given(self, record: Option<&Record>) -> Self {
        if record.is_some_and(|record| !record.retired && record.seeding.is_none()) { self } else { Self::All }
    }
}

impl Step {
    /// Only the steps of a formation, a heal, a roll and a change of size are spared the lists.
    pub fn reach(&self) -> Reach {
        match self {
            _ if self.look() == Look::Cached => Reach::Known,
            // It is planned only with no record in use, and then `given` widens the look. Mostly there is one by now.
            Self::Write(_, Change::Found) => Reach::Known,
            Self::Write(_, Change::Claim { .. } | Change::Out { .. } | Change::Release(_) | Change::Forget(_))
            | Self::CreateVolume(_)
            | Self::CreatePod(..)
            | Self::SetTicket(..)
            | Self::SetServing(..)
            | Self::AddLearner(_)
            | Self::Promote(_)
            | Self::MoveLeader { .. }
            | Self::Remove(_)
            | Self::DeletePod(_)
            | Self::DeleteVolume(_)
            | Self::DeleteMember(_)
            | Self::LetGo(_) => Reach::Known,
            _ => Reach::All,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cluster_is_founded_and_no_recovery_begun_without_the_lists() {
        let (in_use, retired) = (Record::blank(true), Record { retired: true, ..Record::blank(true) });
        let write = |change| Step::Write(Box::new(in_use.clone()), change);
        #[rustfmt::skip]
        let cases = [
            (write(Change::Found),                      None,           Reach::All),
            (write(Change::Found),                      Some(&retired), Reach::All),
            (write(Change::Rebuild),                    None,           Reach::All),
            (write(Change::Refound(String::new())),     Some(&in_use),  Reach::All),
            (write(Change::Sow(None)),                  Some(&in_use),  Reach::All),
            (Step::AskRecovery { from_snapshot: true }, Some(&in_use),  Reach::All),
            (Step::CreateVolume("demo-0".into()),       None,           Reach::All),
            (Step::CreateVolume("demo-0".into()),       Some(&in_use),  Reach::Known),
        ];
        for (step, record, expected) in cases {
            assert_eq!(step.reach().given(record), expected, "{step}");
        }
    }
}
