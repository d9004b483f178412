//! The Mann-Whitney test, and the intervals that follow from it.
//!
//! It goes by the order of the values alone. Its error rate therefore holds for noise of any shape, such as outliers or a
//! GPU that flips between two clocks, where that of a test by means and variances does not.

use super::{median, ratio};

/// The ratio of each value of the change to each value of the base, in rising order.
pub(super) struct Ratios(Vec<f64>);

impl Ratios {
    pub(super) fn of(base: &[f64], change: &[f64]) -> Self {
        let pairs = itertools::iproduct!(base, change);
        let mut ratios: Vec<f64> = pairs.map(|(base, change)| ratio(*base, *change)).collect();
        ratios.sort_unstable_by(f64::total_cmp);
        Self(ratios)
    }

    /// The Hodges-Lehmann estimate of the true ratio.
    pub(super) fn estimate(&self) -> f64 {
        // As many rises from zero as falls leave no middle.
        let middle = median(self.0.iter().copied());
        middle.filter(|ratio| !ratio.is_nan()).unwrap_or(1.0)
    }

    /// The range that is left once a number of [`outliers_allowed`] are dropped from each end.
    pub(super) fn without(&self, outliers: usize) -> Option<[f64; 2]> {
        Some([*self.0.get(outliers)?, *self.0.iter().nth_back(outliers)?])
    }
}

/// How many of the [`Ratios`] of `rounds` values a side may be dropped from one end, so that the true ratio lies beyond the
/// rest with a chance of at most `risk`. `None` if there are too few rounds for so small a risk.
pub(super) fn outliers_allowed(rounds: usize, risk: f64) -> Option<usize> {
    let orders = orders_by_inversions(rounds);
    let permitted = risk * orders.iter().sum::<i128>() as f64;
    let so_far = orders.iter().scan(0, |sum, orders| {
        *sum += orders;
        Some(*sum as f64)
    });
    so_far
        .take_while(|orders| *orders <= permitted)
        .count()
        .checked_sub(1)
}

/// For each number of pairs in which the base's value is the higher, how many orders of all the values have that many.
///
/// These are the coefficients of a Gaussian binomial: the product of (1 - q^(n+i)) / (1 - q^i) for i from 1 to n.
fn orders_by_inversions(rounds: usize) -> Vec<i128> {
    let mut orders = vec![0; rounds * rounds + 1];
    orders[0] = 1;
    for i in 1..=rounds {
        for pairs in (rounds + i..orders.len()).rev() {
            orders[pairs] -= orders[pairs - rounds - i];
        }
        for pairs in i..orders.len() {
            orders[pairs] += orders[pairs - i];
        }
    }
    orders
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_critical_values_are_those_of_the_published_tables() {
        let at = |risk| [3, 4, 5, 8, 10, 20].map(|rounds| outliers_allowed(rounds, risk));
        assert_eq!(
            at(0.025),
            [None, Some(0), Some(2), Some(13), Some(23), Some(127)]
        );
        assert_eq!(
            at(0.005),
            [None, None, Some(0), Some(7), Some(16), Some(105)]
        );
    }

    #[test]
    fn every_order_of_the_most_rounds_is_counted_once() {
        let orders: i128 = orders_by_inversions(32).iter().sum();
        assert_eq!(orders, 1_832_624_140_942_590_534, "64 choose 32");
    }
}
