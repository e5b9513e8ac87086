//! What restored data brings along from the cluster that it came from.

use anyhow::Result;
use etcd_client::{AlarmAction, AlarmOptions, AlarmType};

use crate::connection::{CHANGE_DEADLINE, Connection};

impl Connection {
    /// Alarms are in the database, under the IDs of members that no longer exist, and would stop writes for ever. One
    /// whose cause is still there is raised again.
    pub async fn disarm_inherited_alarms(&self, own_id: u64) -> Result<()> {
        let mut maintenance = self.client.maintenance_client();
        let listing = maintenance.alarm(AlarmAction::Get, AlarmType::None, None);
        let listed = self.call("listing alarms", CHANGE_DEADLINE, listing).await?;
        for alarm in listed.alarms().iter().filter(|alarm| alarm.member_id() != own_id) {
            let mut options = AlarmOptions::new();
            options.with_member(alarm.member_id());
            let disarming = maintenance.alarm(AlarmAction::Deactivate, alarm.alarm(), Some(options));
            self.call("disarming an alarm", CHANGE_DEADLINE, disarming).await?;
        }
        Ok(())
    }
}
