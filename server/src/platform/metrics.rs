//! The metrics that each server keeps for itself.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

pub(crate) type Label = [(&'static str, String); 1];
pub(crate) type Gauges = Family<Label, Gauge<f64, AtomicU64>>;

#[derive(Default)]
pub(crate) struct Counters {
    /// Attempts whose end this server recorded, by outcome.
    pub attempts: Family<Label, Counter>,
    /// The requests that the forge still allows, by account.
    pub forge_quota: Gauges,
}

/// The gauge of a family that has this value for its one label.
pub(crate) fn gauge(family: &Gauges, label: &'static str, value: &str) -> Gauge<f64, AtomicU64> {
    // The encoder does not escape, and runners name their own architectures.
    let value = value
        .chars()
        .filter(|c| c.is_ascii_alphanumeric() || "_-:+.".contains(*c))
        .collect();
    family.get_or_create(&[(label, value)]).clone()
}
