//! Whether a cell's values differ enough from its history to be worth a comparison. It never says that anything changed.

use std::collections::HashMap;

use super::{Benchmark, Measurement, ratio};
use crate::RunnerId;

/// How many earlier results are looked at.
pub const HISTORY: usize = 5;

/// The values of one run of a job.
pub struct Measured {
    pub runner: RunnerId,
    pub values: Vec<Measurement>,
}

/// A benchmark whose value differs from an earlier one.
#[derive(Clone, Debug, PartialEq)]
pub struct Suspect<'a> {
    pub benchmark: &'a Benchmark,
    pub before: f64,
    pub after: f64,
}

/// The benchmarks that differ from `history`, which holds results on the same GPU product, nearest commit first.
///
/// The nearest result shows what the code did. But a faster runner can hide a slower change, so the values must also agree
/// with this runner's own latest result or, if it has none, with those of all the others.
pub fn suspects<'a, 'h>(now: &'a Measured, history: &'h [Measured]) -> Vec<Suspect<'a>> {
    let by_benchmark = |earlier: &'h Measured| {
        let values = earlier.values.iter().map(|it| (&it.benchmark, it.value));
        (earlier.runner, HashMap::<_, _>::from_iter(values))
    };
    let history = Vec::from_iter(history.iter().map(by_benchmark));
    let suspect = |Measurement { benchmark, value }: &'a Measurement| {
        // A result may lack a benchmark that the ones before it have.
        let earlier = history
            .iter()
            .filter_map(|(runner, values)| Some((*runner, *values.get(benchmark)?)));
        let mut references = Vec::from_iter(earlier);
        if let Some(own) = references.iter().find(|(runner, _)| *runner == now.runner) {
            references = vec![references[0], *own];
        }
        let (_, before) = references
            .iter()
            .find(|(_, before)| benchmark.is_notable(ratio(*before, *value)))?;
        Some(Suspect {
            benchmark,
            before: *before,
            after: *value,
        })
    };
    now.values.iter().filter_map(suspect).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each result is a runner and a time.
    fn is_suspected(now: (i64, f64), history: &[(i64, f64)]) -> bool {
        let measured = |&(runner, value): &(i64, f64)| Measured {
            runner: RunnerId(runner),
            values: vec![Measurement {
                benchmark: Benchmark::time("gemm"),
                value,
            }],
        };
        let history = Vec::from_iter(history.iter().map(measured));
        !suspects(&measured(&now), &history).is_empty()
    }

    #[test]
    fn values_like_the_last_ones_cost_no_comparison() {
        assert!(!is_suspected((1, 1.01), &[(1, 1.0), (1, 2.0)]));
        assert!(!is_suspected((3, 1.01), &[(1, 1.0), (2, 1.02)]));
    }

    #[test]
    fn a_benchmark_that_the_nearest_result_lacks_is_held_against_an_earlier_one() {
        let measured = |name: &str, value| Measured {
            runner: RunnerId(1),
            values: vec![Measurement {
                benchmark: Benchmark::time(name),
                value,
            }],
        };
        let (now, history) = (measured("b", 3.0), [measured("a", 1.0), measured("b", 1.0)]);
        assert_eq!(suspects(&now, &history)[0].before, 1.0);
    }

    #[test]
    fn a_move_either_way_is_suspect() {
        assert!(is_suspected((1, 1.05), &[(1, 1.0)]));
        assert!(is_suspected((1, 0.95), &[(1, 1.0)]));
    }

    #[test]
    fn a_faster_runner_does_not_hide_a_slower_change() {
        assert!(is_suspected((2, 1.2), &[(1, 1.2), (2, 1.0)]));
        assert!(is_suspected((3, 1.2), &[(1, 1.2), (2, 1.0)]));
    }

    #[test]
    fn undoing_a_gain_is_suspect_on_a_runner_that_never_saw_the_gain() {
        assert!(is_suspected((2, 2.0), &[(1, 1.0), (2, 2.0)]));
    }
}
