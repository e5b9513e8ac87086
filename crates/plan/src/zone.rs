//! An IANA time zone, for chrono and so for croner.
//!
//! The rules come from the database that jiff builds in. It stays on disk but for the zones in use, while chrono-tz's
//! tables are pointers that the loader fills in: 2 MiB of every operator's memory.

use chrono::{Datelike, FixedOffset, MappedLocalTime, NaiveDate, NaiveDateTime, NaiveTime, Offset, Timelike, Utc};
use jiff::{
    Timestamp, civil,
    tz::{self, AmbiguousOffset, TimeZoneDatabase},
};

#[derive(Clone, Debug)]
pub(crate) struct Zone(tz::TimeZone);

#[derive(Clone, Debug)]
pub(crate) struct ZoneOffset(Zone, FixedOffset);

impl Zone {
    pub fn named(name: &str) -> Option<Self> {
        TimeZoneDatabase::bundled().get(name).ok().filter(|zone| !zone.is_unknown()).map(Self)
    }

    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    fn at(&self, offset: tz::Offset) -> ZoneOffset {
        // No zone has ever been a whole day off.
        ZoneOffset(self.clone(), FixedOffset::east_opt(offset.seconds()).unwrap_or(Utc.fix()))
    }
}

fn civil(time: &NaiveDateTime) -> Option<civil::DateTime> {
    let small = |part: u32| i8::try_from(part).ok();
    let date = civil::Date::new(time.year().try_into().ok()?, small(time.month())?, small(time.day())?).ok()?;
    let time = civil::Time::new(small(time.hour())?, small(time.minute())?, small(time.second())?, 0).ok()?;
    Some(date.to_datetime(time))
}

impl Offset for ZoneOffset {
    fn fix(&self) -> FixedOffset {
        self.1
    }
}

impl chrono::TimeZone for Zone {
    type Offset = ZoneOffset;

    fn from_offset(offset: &ZoneOffset) -> Self {
        offset.0.clone()
    }

    fn offset_from_local_date(&self, local: &NaiveDate) -> MappedLocalTime<ZoneOffset> {
        self.offset_from_local_datetime(&local.and_time(NaiveTime::MIN))
    }

    fn offset_from_local_datetime(&self, local: &NaiveDateTime) -> MappedLocalTime<ZoneOffset> {
        match civil(local).map(|local| self.0.to_ambiguous_timestamp(local).offset()) {
            Some(AmbiguousOffset::Unambiguous { offset }) => MappedLocalTime::Single(self.at(offset)),
            Some(AmbiguousOffset::Fold { before, after }) => {
                MappedLocalTime::Ambiguous(self.at(before), self.at(after))
            }
            Some(AmbiguousOffset::Gap { .. }) | None => MappedLocalTime::None,
        }
    }

    fn offset_from_utc_date(&self, utc: &NaiveDate) -> ZoneOffset {
        self.offset_from_utc_datetime(&utc.and_time(NaiveTime::MIN))
    }

    fn offset_from_utc_datetime(&self, utc: &NaiveDateTime) -> ZoneOffset {
        let moment = Timestamp::from_second(utc.and_utc().timestamp()).unwrap_or(Timestamp::MAX);
        self.at(self.0.to_offset(moment))
    }
}

#[cfg(test)]
pub(crate) fn names() -> Vec<String> {
    TimeZoneDatabase::bundled().available().map(|name| name.to_string()).collect()
}

#[cfg(test)]
mod tests {
    use chrono::{DateTime, TimeZone};

    use super::*;

    #[test]
    fn only_a_zone_of_the_database_is_known() {
        #[rustfmt::skip]
        let cases = [
            ("UTC",           Some("UTC")),
            ("US/Pacific",    Some("US/Pacific")),
            ("europe/berlin", Some("Europe/Berlin")),
            ("Etc/Unknown",   None),
            ("+02:00",        None),
            ("",              None),
        ];
        for (name, expected) in cases {
            assert_eq!(Zone::named(name).as_ref().map(Zone::name), expected, "{name}");
        }
    }

    #[test]
    fn a_moment_is_found_again_from_its_local_time() {
        let (mut rng, mut repeated) = (fastrand::Rng::with_seed(9), 0);
        let zones: Vec<_> = names().iter().map(|name| Zone::named(name).unwrap()).collect();
        for _ in 0..20_000 {
            // The weekend on which Europe's clocks go back.
            let moment = DateTime::from_timestamp(1_824_854_400 + rng.i64(0..2 * 86_400), 0).unwrap();
            let zone = rng.choice(&zones).unwrap();
            let found = zone.from_local_datetime(&moment.with_timezone(zone).naive_local());
            let (first, last) = (found.clone().earliest().unwrap(), found.latest().unwrap());
            assert!(first <= last && (first == moment || last == moment), "{moment} in {}", zone.name());
            repeated += u32::from(first != last);
        }
        assert!(repeated > 20);
    }
}
