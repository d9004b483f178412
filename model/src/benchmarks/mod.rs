//! Whether a change made a benchmark slower or faster.
//!
//! Values from different runs differ for many reasons, so [`suspicion`] only says whether a closer look is worth its GPU
//! time. That look is a comparison: one runner runs the base and the change in turn, and [`rounds`] judges the values.

mod ranks;
pub mod rounds;
#[cfg(test)]
mod simulation;
pub mod suspicion;
mod units;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use units::{SECONDS, in_words, seconds_in};

use crate::words;

/// The most benchmarks of one cell.
pub const MAX_BENCHMARKS: usize = 5000;
/// The most bytes of a benchmark's name.
pub const MAX_NAME: usize = 1000;
/// The most bytes of a unit.
pub const MAX_UNIT: usize = 40;

/// A speed that moves by less than this share counts as unchanged, since the layout of code and data can do as much.
const SPEED_TOLERANCE: f64 = 0.03;
/// The same for any other value, such as an accuracy.
const SCORE_TOLERANCE: f64 = 0.001;

words! {
    /// Which values of a benchmark are the better ones.
    Direction { Lower, Higher }
}

/// What is measured. Two values can be compared only if all of this is equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct Benchmark {
    pub name: String,
    /// Every time is in seconds, as `s`. A plain number has an empty unit.
    pub unit: String,
    /// Which values are the better ones.
    pub direction: Direction,
}

/// A benchmark's value in one run of a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Measurement {
    #[serde(flatten)]
    pub benchmark: Benchmark,
    pub value: f64,
}

impl Benchmark {
    /// A time in seconds.
    pub fn time(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            unit: SECONDS.to_owned(),
            direction: Direction::Lower,
        }
    }

    /// Whether it is a time or a rate, which depends on the machine, and not a score.
    pub fn is_speed(&self) -> bool {
        units::is_speed(&self.unit)
    }

    /// Whether a value that moves by this [`ratio`] has moved enough to be worth reporting.
    pub fn is_notable(&self, ratio: f64) -> bool {
        let tolerance = match self.is_speed() {
            true => SPEED_TOLERANCE,
            false => SCORE_TOLERANCE,
        };
        (ratio - 1.0).abs() >= tolerance
    }

    /// Whether a value that moves by this [`ratio`] gets worse.
    pub fn is_worse(&self, ratio: f64) -> bool {
        match self.direction {
            Direction::Lower => ratio > 1.0,
            Direction::Higher => ratio < 1.0,
        }
    }

    /// Whether its name and unit are each one line, and within their limits.
    pub fn is_valid(&self) -> bool {
        let fits = |text: &str, most| text.len() <= most && !text.contains(char::is_control);
        !self.name.is_empty() && fits(&self.name, MAX_NAME) && fits(&self.unit, MAX_UNIT)
    }
}

/// `after` divided by `before`, in a form that also suits scores of zero or below: it is above 1 exactly if the value has
/// risen. A move away from zero gives an infinity.
pub fn ratio(before: f64, after: f64) -> f64 {
    match before == after {
        true => 1.0,
        false => 1.0 + (after - before) / before.abs(),
    }
}

/// The middle value, or the mean of the two in the middle. `None` if there is none.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    let lower = values[(values.len() - 1) / 2];
    // Halved first, so that the largest numbers do not overflow.
    Some(lower / 2.0 + upper / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratio_is_above_one_exactly_if_the_value_rose() {
        assert_eq!(ratio(2.0, 3.0), 1.5);
        assert_eq!(ratio(-2.0, -1.0), 1.5);
        assert_eq!(ratio(-2.0, -3.0), 0.5);
        assert_eq!(ratio(0.0, 0.0), 1.0);
        assert_eq!(ratio(0.0, -0.0), 1.0);
        assert_eq!(ratio(0.0, 1.0), f64::INFINITY);
    }

    #[test]
    fn the_median_of_an_even_number_lies_between_the_middle_two() {
        assert_eq!(median([9.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median([9.0, 1.0, 2.0, 4.0]), Some(3.0));
        assert_eq!(median([]), None);
    }
}
