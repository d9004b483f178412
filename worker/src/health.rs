//! Decides which GPUs are quarantined. Only the driver's word counts: what a job prints or how it exits never does, so
//! a crashing kernel cannot take a card out of service.

use std::collections::BTreeMap;

use crate::detect::Reading;

const PASSES_TO_RETURN: u32 = 3;
/// A card that keeps falling sick under load stays out twice as long each time.
const MAX_PASSES_TO_RETURN: u32 = 96;
/// A desktop and the driver hold some memory of any card.
const ALWAYS_FREE_ENOUGH_MIB: u64 = 1024;

#[derive(Clone, Debug, Default)]
pub(crate) struct Health(BTreeMap<String, Record>);

#[derive(Clone, Debug, Default)]
struct Record {
    quarantine: Option<Sickness>,
    in_use: bool,
    passes: u32,
    passes_needed: u32,
    ecc_errors: u64,
    /// Those that somebody had seen when they resumed the runner.
    accepted_ecc_errors: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Sickness {
    pub why: String,
    /// The card is sound, but some process holds its memory.
    pub only_occupied: bool,
}

impl Health {
    pub(crate) fn quarantine(&self, gpu: &str) -> Option<&Sickness> {
        self.0.get(gpu)?.quarantine.as_ref()
    }

    pub(crate) fn is_in_use(&self, gpu: &str) -> bool {
        self.0.get(gpu).is_some_and(|record| record.in_use)
    }

    /// While a job has a GPU, its memory may be full.
    pub(crate) fn set_in_use(&mut self, gpu: &str, in_use: bool) {
        self.0.entry(gpu.to_owned()).or_default().in_use = in_use;
    }

    /// True if the GPU's state changed.
    pub(crate) fn record(&mut self, gpu: &str, reading: &Reading) -> bool {
        let record = self.0.entry(gpu.to_owned()).or_default();
        if reading.fault.is_none() {
            record.ecc_errors = reading.ecc_errors;
            record.accepted_ecc_errors = record.accepted_ecc_errors.min(reading.ecc_errors);
        }
        let new_errors = reading
            .ecc_errors
            .saturating_sub(record.accepted_ecc_errors);
        let sickness = sickness(reading, new_errors)
            .filter(|sickness| !(sickness.only_occupied && record.in_use));
        record.passes = if sickness.is_some() {
            0
        } else {
            record.passes.saturating_add(1)
        };
        match (sickness, &record.quarantine) {
            (Some(new), old)
                if old
                    .as_ref()
                    .is_none_or(|old| old.only_occupied && !new.only_occupied) =>
            {
                if !new.only_occupied {
                    record.passes_needed =
                        (record.passes_needed * 2).clamp(PASSES_TO_RETURN, MAX_PASSES_TO_RETURN);
                }
                record.quarantine = Some(new);
            }
            (None, Some(old)) if old.only_occupied || record.passes >= record.passes_needed => {
                record.quarantine = None
            }
            _ => return false,
        }
        true
    }

    /// Lifts every quarantine. A card that is still lost returns to it at its next probe.
    pub(crate) fn resume(&mut self) {
        for record in self.0.values_mut() {
            (
                record.quarantine,
                record.passes_needed,
                record.accepted_ecc_errors,
            ) = (None, 0, record.ecc_errors);
        }
    }
}

pub(crate) fn is_occupied(reading: &Reading) -> bool {
    reading
        .memory_mib
        .is_some_and(|(used, total)| used > ALWAYS_FREE_ENOUGH_MIB.max(total / 5))
}

fn sickness(reading: &Reading, ecc_errors: u64) -> Option<Sickness> {
    let (why, only_occupied) = match (&reading.fault, reading.memory_mib) {
        (Some(fault), _) => (fault.clone(), false),
        _ if ecc_errors > 0 => (
            format!("it has uncorrected memory errors ({ecc_errors}); reset it"),
            false,
        ),
        (None, Some((used, total))) if is_occupied(reading) => (
            format!("{used} of its {total} MiB are in use, and not by a job"),
            true,
        ),
        _ => return None,
    };
    Some(Sickness { why, only_occupied })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn probes_until_it_returns(health: &mut Health) -> usize {
        (1..1000)
            .find(|_| health.record("0", &Reading::default()))
            .unwrap()
    }

    #[test]
    fn a_lost_gpu_returns_after_clean_probes_and_later_each_time() {
        let mut health = Health::default();
        for expected in [3, 6, 12, 24, 48, 96, 96] {
            assert!(health.record("0", &Reading::faulty("GPU is lost")));
            assert_eq!(health.quarantine("0").unwrap().why, "GPU is lost");
            assert_eq!(health.quarantine("1"), None);
            assert_eq!(probes_until_it_returns(&mut health), expected);
        }
    }

    #[test]
    fn full_memory_counts_only_between_jobs_and_only_while_it_lasts() {
        let (mut health, full) = (
            Health::default(),
            Reading {
                memory_mib: Some((70_000, 81_559)),
                ..Reading::default()
            },
        );
        assert!(!health.record(
            "0",
            &Reading {
                memory_mib: Some((900, 4096)),
                ..Reading::default()
            }
        ));
        health.set_in_use("0", true);
        assert!(!health.record("0", &full));
        health.set_in_use("0", false);
        assert!(health.record("0", &full));
        assert_eq!(probes_until_it_returns(&mut health), 1);
    }

    #[test]
    fn resuming_accepts_the_memory_errors_so_far_and_no_more() {
        let (mut health, errors) = (Health::default(), |ecc_errors| Reading {
            ecc_errors,
            ..Reading::default()
        });
        assert!(health.record("0", &errors(2)));
        health.resume();
        assert!(!health.record("0", &errors(2)));
        assert!(!health.record("0", &errors(0)));
        assert!(
            health.record("0", &errors(1)),
            "a reset starts the count again"
        );
    }
}
