//! A cron expression in a time zone.

use api::Reason;
use chrono::DateTime;
use croner::{
    Cron,
    parser::{CronParser, FixedTimeRule, Year},
};
use jiff::Timestamp;

use crate::{Hold, zone::Zone};

pub struct Timetable {
    cron: Cron,
    zone: Zone,
}

impl Timetable {
    pub fn new(schedule: &str, zone: &str) -> Result<Self, Hold> {
        let invalid = |message| Hold::new(Reason::InvalidSpec, message);
        // As in cron, a job at set hours runs once on the days when the clocks change, and `5/15` means `5-59/15`.
        let parser = CronParser::builder().year(Year::Disallowed).fixed_time_rule(FixedTimeRule::NoWildcard);
        let cron = parser.sloppy_ranges(true).build().parse(schedule).map_err(|error| {
            invalid(format!("spec.schedule {schedule:?} cannot be read ({error}): write it like \"0 */6 * * *\""))
        })?;
        let zone = Zone::named(zone).ok_or_else(|| {
            invalid(format!("spec.timeZone {zone:?} is unknown: give an IANA name, such as Europe/Berlin or UTC"))
        })?;
        Ok(Self { cron, zone })
    }

    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let next = self.cron.find_next_occurrence(&self.local(time)?, false).ok()?;
        Timestamp::from_second(next.timestamp()).ok()
    }

    /// The latest time after `since` that is due by `now`. However many were missed, one snapshot makes up for them.
    pub fn due(&self, since: Timestamp, now: Timestamp) -> Option<Timestamp> {
        let first = self.next_after(since).filter(|first| *first <= now)?;
        let latest = self.cron.find_previous_occurrence(&self.local(now)?, true).ok();
        latest.and_then(|latest| Timestamp::from_second(latest.timestamp()).ok()).max(Some(first))
    }

    fn local(&self, time: Timestamp) -> Option<DateTime<Zone>> {
        Some(DateTime::from_timestamp(time.as_second(), 0)?.with_timezone(&self.zone))
    }
}
