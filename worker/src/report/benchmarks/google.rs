//! Reads what Google Benchmark writes with `--benchmark_out`.
//!
//! A benchmark's value is its `real_time`, which is also where a manual time goes. Counters are left out: most are that
//! time over again, and none says which way is better.

use std::collections::HashSet;

use serde::Deserialize;
use weft_model::benchmarks::seconds_in;

use super::Values;

#[derive(Deserialize)]
pub(super) struct Entry {
    name: String,
    /// The name less an aggregate's ending, such as `_median`.
    run_name: Option<String>,
    /// `mean`, `median`, `stddev`, `cv`, `BigO`, `RMS`, or the name of a statistic of the user's.
    aggregate_name: Option<String>,
    real_time: Option<f64>,
    time_unit: Option<String>,
    #[serde(default)]
    error_occurred: bool,
    error_message: Option<String>,
    #[serde(default)]
    skipped: bool,
}

impl Entry {
    fn benchmark(&self) -> &String {
        self.run_name.as_ref().unwrap_or(&self.name)
    }
}

pub(super) fn values(entries: Vec<Entry>) -> Result<Values, String> {
    let repetitions = entries.iter().filter(|it| it.aggregate_name.is_none());
    let with_repetitions: HashSet<&String> = repetitions.map(Entry::benchmark).collect();
    // A benchmark that reports only its aggregates goes by their median.
    let counts = |entry: &&Entry| match entry.aggregate_name.as_deref() {
        None => !entry.skipped,
        Some(aggregate) => aggregate == "median" && !with_repetitions.contains(entry.benchmark()),
    };
    let mut values = Values::default();
    for entry in entries.iter().filter(counts) {
        let name = entry.benchmark();
        if entry.error_occurred {
            values.add_failure(name, entry.error_message.as_deref().unwrap_or("an error"));
            continue;
        }
        let unit = entry.time_unit.as_deref().unwrap_or("ns");
        let scale = seconds_in(unit)
            .ok_or_else(|| format!("gives {name} the `time_unit` {unit}; use ns, us, ms or s"))?;
        values.add_time(name.clone(), entry.real_time.map(|time| time * scale));
    }
    Ok(values)
}
