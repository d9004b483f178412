//! Reads a plain list of values, which any script can write.

use serde::Deserialize;
use serde_json::value::RawValue;
use weft_model::benchmarks::{Benchmark, Direction, MAX_UNIT, Measurement, SECONDS, seconds_in};

use super::Values;

#[derive(Deserialize)]
#[serde(expecting = "an object with `name`, `value`, `unit` and `direction`")]
pub(super) struct Entry {
    name: String,
    value: Box<RawValue>,
    unit: Option<String>,
    direction: Option<String>,
}

pub(super) fn values(entries: Vec<Entry>) -> Result<Values, String> {
    Ok(Values {
        measurements: entries.iter().map(measurement).collect::<Result<_, _>>()?,
        failures: Vec::new(),
    })
}

fn measurement(entry: &Entry) -> Result<Measurement, String> {
    let name = entry.name.trim();
    // A shell script easily puts quotes around a number.
    let value = entry.value.get().trim_matches('"').trim().parse::<f64>();
    let value = value
        .ok()
        .filter(|value| value.is_finite())
        .ok_or_else(|| format!("gives {name} a `value` that is not a finite number"))?;
    let unit = entry.unit.as_deref().unwrap_or_default().trim();
    if unit.len() > MAX_UNIT {
        return Err(format!(
            "gives {name} a `unit` of more than {MAX_UNIT} bytes; shorten it"
        ));
    }
    // `µs` in a Windows code page would otherwise be taken for the unit of a score.
    if unit.contains(char::REPLACEMENT_CHARACTER) {
        return Err(format!(
            "gives {name} a `unit` that is not UTF-8; write the file in UTF-8"
        ));
    }
    let seconds = seconds_in(unit);
    let direction = match &entry.direction {
        Some(written) => direction(written),
        None => seconds.map(|_| Direction::Lower),
    };
    let direction = direction.ok_or_else(|| {
        format!("does not say which values of {name} are better; set its `direction` to `lower` or `higher`")
    })?;
    Ok(Measurement {
        value: value * seconds.unwrap_or(1.0),
        benchmark: Benchmark {
            name: name.to_owned(),
            unit: seconds.map_or(unit, |_| SECONDS).to_owned(),
            direction,
        },
    })
}

/// `lower` or `higher`, in any case, and also as in `lower_is_better`.
fn direction(written: &str) -> Option<Direction> {
    let letters = written.to_lowercase().replace([' ', '_', '-'], "");
    letters.trim_end_matches("isbetter").parse().ok()
}
