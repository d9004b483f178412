//! Reads the numbers, switches and times of the pools file as a pipeline's are read: with or without quotes.

use std::fmt;
use std::time::Duration;

use serde::de::{Error, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};
use weft_pipelines::parse_switch;

/// A whole number. A key with no value counts as absent.
pub(super) fn number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    deserializer.deserialize_any(Number)
}

/// A switch. A key with no value is off.
pub(super) fn switch<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Ok(choice(deserializer)?.unwrap_or(false))
}

/// A switch whose default depends on other things. A key with no value counts as absent.
pub(super) fn choice<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<bool>, D::Error> {
    deserializer.deserialize_any(Switch)
}

/// A time with its unit, from a second to 30 days. A key with no value counts as absent.
pub(super) fn time<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Duration>, D::Error> {
    let allowed = Duration::from_secs(1)..=Duration::from_secs(30 * 24 * 60 * 60);
    let read = |text: String| {
        let time = humantime::parse_duration(text.trim()).ok();
        time.filter(|time| allowed.contains(time)).ok_or_else(|| {
            D::Error::invalid_value(
                Unexpected::Str(&text),
                &"a time from 1s to 30days, such as 10m",
            )
        })
    };
    Option::<String>::deserialize(deserializer)?
        .map(read)
        .transpose()
}

struct Number;

impl Visitor<'_> for Number {
    type Value = Option<u32>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a whole number, such as 8")
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self::Value, E> {
        number
            .try_into()
            .map(Some)
            .map_err(|_| E::invalid_value(Unexpected::Unsigned(number), &self))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        text.parse()
            .map(Some)
            .map_err(|_| E::invalid_value(Unexpected::Str(text), &self))
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(None)
    }
}

struct Switch;

impl Visitor<'_> for Switch {
    type Value = Option<bool>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("`true` or `false`")
    }

    fn visit_bool<E: Error>(self, is_on: bool) -> Result<Self::Value, E> {
        Ok(Some(is_on))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        parse_switch(text)
            .map(Some)
            .ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(None)
    }
}
