//! Which changes of version etcd can follow, by its upgrade guides.

pub mod flags;
pub(crate) mod old_log;
pub(crate) mod protocol;

pub use old_log::entries_kept;

use api::{Reason, Version};

use crate::{Hold, Record};

/// The least patch release from which each minor may step to the next.
const LEAST_PATCH: &[(u32, u32)] = &[(5, 32), (6, 11)];

fn least_patch(minor: u32) -> u32 {
    LEAST_PATCH.iter().find(|(it, _)| *it == minor).map_or(0, |(_, patch)| *patch)
}

/// How members get from one version to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Route {
    Roll,
    /// etcd must lower its data first.
    Downgrade,
}

fn refusal(running: &Version, wanted: &Version, fix: &str) -> Hold {
    let message = format!("spec.version is {wanted} and members stay on {running}: {fix}");
    Hold::new(Reason::UnsupportedVersionChange, message)
}

/// `running` is the oldest version among the voters, so going back halfway through an upgrade is a plain roll.
/// `obstacle` is what [`flags::obstacle`] says of the spec.
fn route(running: &Version, wanted: &Version, obstacle: Option<&str>) -> Result<Route, Hold> {
    let (from, to) = (running.minor, wanted.minor);
    let fix = if from == to {
        return Ok(Route::Roll);
    } else if from.abs_diff(to) > 1 {
        let next = if to > from { from + 1 } else { from - 1 };
        format!("etcd moves one minor version at a time; set a 3.{next} release first")
    } else if to > from && running.patch < least_patch(from) {
        format!("etcd needs at least 3.{from}.{} for that step; set that first", least_patch(from))
    } else if to < from && wanted.patch < least_patch(to) {
        // From an earlier patch, a downgrade that fails halfway could not be taken back.
        format!("a downgrade goes to 3.{to}.{} or later; set that first", least_patch(to))
    } else if let Some(obstacle) = obstacle {
        obstacle.into()
    } else {
        return Ok(if to > from { Route::Roll } else { Route::Downgrade });
    };
    Err(refusal(running, wanted, &fix))
}

/// The way back stays open only while our members run the source's minor version.
fn obstacle_to<'a>(record: &Record, of_flags: Option<&'a str>) -> Option<&'a str> {
    let fix = "the source's members have not retired; set the version back, or set spec.bootstrap.join.retireSource";
    record.moving_in.as_ref().map(|_| fix).or(of_flags)
}

/// The version that members' Pods get: the wanted one, unless etcd cannot get there, or is not ready to.
pub fn target<'a>(record: Option<&'a Record>, wanted: &'a Version, obstacle: Option<&str>) -> &'a Version {
    let Some((record, running)) = record.and_then(|it| Some((it, it.version.as_ref()?))) else { return wanted };
    match route(running, wanted, obstacle_to(record, obstacle)) {
        Ok(Route::Roll) if old_log::is_in_the_way(record, wanted.minor) => running,
        Ok(Route::Roll) => wanted,
        Ok(Route::Downgrade) if record.lowered_to == Some(wanted.minor) => wanted,
        Ok(Route::Downgrade) | Err(_) => running,
    }
}

#[cfg(test)]
mod tests;
