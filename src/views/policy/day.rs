//! A day of the calendar, as the expiry of an exception is written.

use std::fmt;
use std::time::SystemTime;

use serde::{Deserialize, Deserializer, de};
use toml::value::{Date, Datetime};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Day(Date);

impl Day {
    /// Returns the day in UTC that a time lies in.
    pub fn of(time: SystemTime) -> Option<Self> {
        Self::parse(&humantime::format_rfc3339_seconds(time).to_string())
    }

    fn parse(text: &str) -> Option<Self> {
        text.parse::<Datetime>().ok()?.date.map(Self)
    }
}

impl fmt::Display for Day {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// Reads a date of TOML, or one in quotes.
impl<'de> Deserialize<'de> for Day {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let day = match toml::Value::deserialize(deserializer)? {
            toml::Value::Datetime(written) => written.date.map(Self),
            toml::Value::String(written) => Self::parse(&written),
            _ => None,
        };
        day.ok_or_else(|| de::Error::custom("this is no date; write one as 2027-03-31"))
    }
}
