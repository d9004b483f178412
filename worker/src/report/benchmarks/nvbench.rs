//! Reads what nvbench writes with `--json`. Each state, which is one value of each axis, is a benchmark.

use itertools::Itertools;
use serde::Deserialize;

use super::Values;

/// The summaries that give a state's time, the best first. A state has only those of the measurements that it asked for.
const TIMES: [&str; 3] = [
    "nv/cold/time/gpu/mean",
    "nv/batch/time/gpu/mean",
    "nv/cpu_only/time/cpu/mean",
];

// nvbench writes `null` for each list that is empty.
#[derive(Deserialize)]
pub(super) struct Entry {
    name: String,
    states: Option<Vec<State>>,
}

#[derive(Deserialize)]
struct State {
    /// As in `Device=0 T=F32 Elements=2^20`.
    name: String,
    summaries: Option<Vec<Summary>>,
    #[serde(default)]
    is_skipped: bool,
    skip_reason: Option<String>,
}

#[derive(Deserialize)]
struct Summary {
    tag: String,
    data: Option<Vec<Datum>>,
}

#[derive(Deserialize)]
struct Datum {
    name: String,
    /// Numbers too are written as text.
    value: String,
}

impl State {
    /// The number of its device, and the rest of its name.
    fn split_name(&self) -> (Option<&str>, &str) {
        match self.name.strip_prefix("Device=") {
            Some(rest) => {
                let (device, axes) = rest.split_once(' ').unwrap_or((rest, ""));
                (Some(device), axes)
            }
            None => (None, &self.name),
        }
    }

    fn time(&self) -> Option<&str> {
        let with_tag = |tag: &&str| self.summaries.iter().flatten().find(|it| it.tag == *tag);
        let mut data = TIMES.iter().find_map(with_tag)?.data.iter().flatten();
        Some(&data.find(|datum| datum.name == "value")?.value)
    }
}

pub(super) fn values(entries: Vec<Entry>) -> Result<Values, String> {
    let states = || {
        entries.iter().flat_map(|entry| {
            let states = entry.states.iter().flatten();
            states.map(move |state| (entry, state))
        })
    };
    // A lone device's number would only tie a name to one runner.
    let mut devices = states().filter_map(|(_, state)| state.split_name().0);
    let has_one_device = devices.all_equal();
    let mut values = Values::default();
    for (entry, state) in states() {
        let axes = match has_one_device {
            true => state.split_name().1,
            false => &state.name,
        };
        let name = format!("{} {axes}", entry.name).trim_end().to_owned();
        match (state.time(), state.skip_reason.as_deref()) {
            // This is how nvbench records an exception.
            (_, Some(why)) if why.starts_with("Unexpected error") => values.add_failure(&name, why),
            _ if state.is_skipped => {}
            (Some(time), _) => values.add_time(name, time.parse().ok()),
            (None, _) => values.add_failure(&name, "it has no mean time"),
        }
    }
    Ok(values)
}
