//! Reads what pytest-benchmark writes with `--benchmark-json`. A benchmark's value is its median time.

use serde::Deserialize;

use super::Values;

#[derive(Deserialize)]
pub(super) struct Entry {
    name: String,
    /// With its file and its class, as in `tests/test_ops.py::test_gemm[fp16]`.
    fullname: Option<String>,
    stats: Stats,
}

#[derive(Deserialize)]
struct Stats {
    /// In seconds.
    median: Option<f64>,
}

pub(super) fn values(entries: Vec<Entry>) -> Result<Values, String> {
    let mut values = Values::default();
    for entry in entries {
        values.add_time(entry.fullname.unwrap_or(entry.name), entry.stats.median);
    }
    Ok(values)
}
