use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Span;

/// When planned disruptions may begin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "self.duration.matches('[1-9][0-9]*[mhd]($|[0-9])')",
    "fieldPath": ".duration",
    "message": "duration is too short for a roll: give at least 1m, in m, h or d",
}]))]
pub struct MaintenanceWindow {
    /// The days on which it opens, as Mon, Tue, Wed, Thu, Fri, Sat or Sun. Unless set, every day.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 7))]
    pub days: Vec<Day>,
    /// The time of day at which it opens, such as "02:00".
    #[schemars(length(max = 16), extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^([01]?[0-9]|2[0-3]):[0-5][0-9]$')",
        "message": "start must be a time on the 24-hour clock, in quotes, such as \"02:00\"",
    }]))]
    pub start: String,
    /// For how long it stays open, such as 4h. It may run past midnight.
    pub duration: Span,
    /// The IANA time zone of days and start, such as Europe/Berlin. Unless set, UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^[A-Z]') && self != 'Local' && timestamp('2026-01-01T00:00:00Z').getHours(self) >= 0",
        "message": "timeZone must be an IANA name, such as Europe/Berlin or UTC",
    }]))]
    pub time_zone: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}
