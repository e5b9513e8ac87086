//! Whether a maintenance window is open.

use std::time::Duration;

use api::{Day, MaintenanceWindow, Reason};
use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, TimeDelta, TimeZone};
use jiff::Timestamp;

use crate::{Hold, zone::Zone};

const WEEK: [Day; 7] = [Day::Mon, Day::Tue, Day::Wed, Day::Thu, Day::Fri, Day::Sat, Day::Sun];
const SHORTEST: Duration = Duration::from_secs(60);

/// A window that cannot be read never opens.
pub(super) fn check(window: &MaintenanceWindow, now: Timestamp) -> Result<(), Hold> {
    let unreadable = |fix| Hold::new(Reason::InvalidSpec, format!("spec.maintenanceWindow never opens: {fix}"));
    let Some(opening) = closed_until(window, now.as_second()).map_err(unreadable)? else { return Ok(()) };
    let (when, zone) = (opening.naive_local(), opening.timezone());
    let message = format!("the maintenance window is closed until {when} ({}); remove it to go on now", zone.name());
    Err(Hold::new(Reason::OutsideMaintenanceWindow, message))
}

/// The next opening, unless the window is open at `now`, in seconds since the epoch.
fn closed_until(window: &MaintenanceWindow, now: i64) -> Result<Option<DateTime<Zone>>, &'static str> {
    let zone = Zone::named(window.time_zone.as_deref().unwrap_or("UTC"));
    let zone = zone.ok_or("set timeZone to an IANA name, such as Europe/Berlin")?;
    let start = time_of_day(&window.start).ok_or("set start to a time on the 24-hour clock, such as \"02:00\"")?;
    if window.duration.0 < SHORTEST {
        return Err("set a duration of at least 1m");
    }
    let today = DateTime::from_timestamp(now, 0).ok_or("the clock is out of range")?.with_timezone(&zone).date_naive();
    let is_listed = |date: &NaiveDate| {
        window.days.is_empty() || window.days.contains(&WEEK[date.weekday().num_days_from_monday() as usize])
    };
    let dates = (-8..=8).filter_map(|days| today.checked_add_signed(TimeDelta::days(days))).filter(is_listed);
    // A start that the clocks skip comes an hour later. One that they repeat counts the first time.
    let opening = |date: NaiveDate| {
        let local = |hours| zone.from_local_datetime(&(date.and_time(start) + TimeDelta::hours(hours))).earliest();
        (0..=24).find_map(local)
    };
    let length = i64::try_from(window.duration.0.as_secs()).unwrap_or(i64::MAX);
    let first_to_end = dates.filter_map(opening).find(|opening| now < opening.timestamp().saturating_add(length));
    Ok(Some(first_to_end.ok_or("the clock is out of range")?).filter(|opening| now < opening.timestamp()))
}

fn time_of_day(text: &str) -> Option<NaiveTime> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b':');
    let (hour, minute) =
        text.split_once(':').filter(|(hour, minute)| is_plain && hour.len() <= 2 && minute.len() == 2)?;
    NaiveTime::from_hms_opt(hour.parse().ok()?, minute.parse().ok()?, 0)
}

#[cfg(test)]
mod tests {
    use api::Span;
    use chrono::Timelike;

    use super::*;

    fn window(days: &[Day], start: &str, minutes: u64, zone: &str) -> MaintenanceWindow {
        let (start, duration) = (start.into(), Span::from_secs(minutes * 60));
        MaintenanceWindow { days: days.into(), start, duration, time_zone: Some(zone.into()) }
    }

    #[test]
    fn a_window_follows_the_clocks_of_its_zone() {
        let saturday_night = || window(&[Day::Sat], "22:00", 240, "Europe/Berlin");
        let nightly = || window(&[], "2:30", 60, "Europe/Berlin");
        #[rustfmt::skip]
        let cases = [
            ("a second early",         saturday_night(), "2027-01-02T20:59:59Z", "until 2027-01-02 22:00:00 (Europe/Berlin)"),
            ("on the dot",             saturday_night(), "2027-01-02T21:00:00Z", "open"),
            ("past midnight",          saturday_night(), "2027-01-03T00:59:59Z", "open"),
            ("at its end",             saturday_night(), "2027-01-03T01:00:00Z", "until 2027-01-09 22:00:00"),
            ("in summer",              saturday_night(), "2027-07-03T20:00:00Z", "open"),
            ("the clocks skip it",     nightly(),        "2027-03-28T01:00:00Z", "until 2027-03-28 03:30:00"),
            ("the clocks repeat it",   nightly(),        "2027-10-31T00:30:00Z", "open"),
            ("and it opens only once", nightly(),        "2027-10-31T01:30:00Z", "until 2027-11-01 02:30:00"),
            ("longer than a week",     window(&[Day::Mon], "0:00", 99_999, "UTC"), "2027-01-03T00:00:00Z", "open"),
            ("no such zone",           window(&[], "0:00", 1440, "Mars/Olympus"),  "2027-01-03T00:00:00Z", "set timeZone"),
            ("no such time",           window(&[], "24:00", 1440, "UTC"),          "2027-01-03T00:00:00Z", "set start"),
            ("no length",              window(&[], "0:00", 0, "UTC"),              "2027-01-03T00:00:00Z", "at least 1m"),
        ];
        for (story, window, now, expected) in cases {
            let said = check(&window, now.parse().unwrap()).map_or_else(|hold| hold.message, |()| "open".into());
            assert!(said == expected || (expected != "open" && said.contains(expected)), "{story}: {said}");
        }
    }

    #[test]
    fn a_closed_window_opens_when_it_says_and_for_as_long_as_it_says() {
        let (mut rng, zones) = (fastrand::Rng::with_seed(7), crate::zone::names());
        for _ in 0..2000 {
            let days: Vec<_> = WEEK.into_iter().filter(|_| rng.u8(..4) == 0).collect();
            let start = format!("{}:{:02}", rng.u32(..23), rng.u32(..60));
            let (minutes, zone) = (rng.i64(1..20 * 60), rng.choice(&zones).unwrap());
            let (it, now) = (window(&days, &start, minutes as u64, zone), rng.i64(1_790_000_000..1_900_000_000));
            let Some(opening) = closed_until(&it, now).unwrap() else { continue };
            let (at, is_open) = (opening.timestamp(), |now| closed_until(&it, now).unwrap().is_none());
            assert!(now < at && at < now + 8 * 86_400, "{it:?} at {now}");
            assert_eq!(closed_until(&it, rng.i64(now..at)), Ok(Some(opening.clone())), "{it:?} at {now}");
            let edges = [at - 1, at, at + minutes * 60 - 1, at + minutes * 60].map(is_open);
            assert_eq!(edges, [false, true, true, false], "{it:?} at {now}");
            assert!(days.is_empty() || days.contains(&WEEK[opening.weekday() as usize]), "{it:?} at {now}");
            assert_eq!(opening.minute(), time_of_day(&start).unwrap().minute(), "{it:?} at {now}");
        }
    }

    #[test]
    fn a_time_is_read_only_if_it_is_written_as_one() {
        let mut rng = fastrand::Rng::with_seed(8);
        let mut read = 0;
        for _ in 0..50_000 {
            let text: String = (0..rng.usize(..7)).filter_map(|_| rng.choice(['0', '2', '7', ':', '+', 'é'])).collect();
            let Some(time) = time_of_day(&text) else { continue };
            assert_eq!(format!("{text:0>5}"), format!("{:02}:{:02}", time.hour(), time.minute()));
            read += 1;
        }
        assert!(read > 50);
    }
}
