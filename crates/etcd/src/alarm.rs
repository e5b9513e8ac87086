//! The alarms that a member knows of. Its status has them even without quorum, which etcd's call for alarms needs.

use anyhow::Result;
use etcd_client::{AlarmAction, AlarmOptions, AlarmType};

use crate::{Connection, connection::CHANGE_DEADLINE};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Alarm {
    pub member_id: u64,
    /// NOSPACE or CORRUPT.
    pub kind: String,
}

impl Connection {
    pub async fn alarms(&self) -> Result<Vec<Alarm>> {
        Ok(self.status().await?.alarms)
    }

    pub async fn disarm(&self, alarm: &Alarm) -> Result<()> {
        let (mut maintenance, mut options) = (self.client.maintenance_client(), AlarmOptions::new());
        options.with_member(alarm.member_id);
        let kind = AlarmType::from_str_name(&alarm.kind).unwrap_or(AlarmType::None);
        let disarming = maintenance.alarm(AlarmAction::Deactivate, kind, Some(options));
        self.call("disarming an alarm", CHANGE_DEADLINE, disarming).await.map(drop)
    }
}

/// A status lists each alarm among its errors, in protobuf's text format, which leaves out an ID of 0.
pub(crate) fn alarm(error: &str) -> Option<Alarm> {
    let field = |name| error.split_once(name)?.1.split_whitespace().next();
    let member_id = field("memberID:").map_or(Some(0), |id| id.parse().ok())?;
    Some(Alarm { member_id, kind: field("alarm:")?.into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_alarm_is_read_however_it_is_spaced_and_no_other_error_is_one() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (member_id, kind) = (rng.u64(..), rng.choice(["NOSPACE", "CORRUPT"]).unwrap());
            let [a, b, c] = [0..2, 1..3, 0..2].map(|count| " ".repeat(rng.usize(count)));
            let text = format!("memberID:{a}{member_id}{b}alarm:{a}{kind}{c}");
            assert_eq!(alarm(&text), Some(Alarm { member_id, kind: kind.into() }), "{text}");
        }
        assert_eq!(alarm("alarm:CORRUPT "), Some(Alarm { member_id: 0, kind: "CORRUPT".into() }));
        assert_eq!(alarm("etcdserver: no leader"), None);
    }
}
