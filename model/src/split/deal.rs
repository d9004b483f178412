//! Balances items over shards by the time that they have taken.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;

use crate::words;

words! {
    /// How the tests of one item ended, from worst to best.
    ItemOutcome {
        /// One of them failed, even if that was excused, or if it then passed.
        Failed,
        Passed,
        /// All of them were skipped.
        Skipped,
    }
}

/// What an item's latest results say of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ItemPast {
    pub millis: u32,
    /// The worst of their outcomes.
    pub outcome: ItemOutcome,
}

impl ItemPast {
    /// Takes the median time, so that one slow runner moves nothing. A test that fails or is skipped often stops early,
    /// so passes count for the time if there are any.
    pub fn of(results: &[Self]) -> Option<Self> {
        let passes = results
            .iter()
            .filter(|it| it.outcome == ItemOutcome::Passed);
        let mut times = passes.map(|it| it.millis).collect_vec();
        if times.is_empty() {
            times.extend(results.iter().map(|it| it.millis));
        }
        Some(Self {
            millis: median(times)?,
            outcome: results.iter().map(|it| it.outcome).min()?,
        })
    }
}

fn median(mut times: Vec<u32>) -> Option<u32> {
    times.sort_unstable();
    times.get(times.len() / 2).copied()
}

/// Gives each of `shards` the places of its items in `pasts`: recent failures first, and then in their order.
///
/// The longest item goes first, each to the shard that has least so far. One with no past counts for the median.
pub fn deal(pasts: &[Option<ItemPast>], shards: u32) -> Vec<Vec<usize>> {
    let usual = median(pasts.iter().flatten().map(|past| past.millis).collect());
    // Items that take no time are still spread by their number.
    let millis = |item: usize| {
        pasts[item]
            .map(|past| past.millis)
            .or(usual)
            .unwrap_or(0)
            .max(1)
    };
    let has = |item: usize, outcome| pasts[item].is_some_and(|past| past.outcome == outcome);

    let (skipped, running): (Vec<_>, Vec<_>) = (0..pasts.len())
        .sorted_by_key(|item| Reverse(millis(*item)))
        .partition(|item| has(*item, ItemOutcome::Skipped));
    let mut shares = vec![Vec::new(); shards.max(1) as usize];
    // A shard in which every test is skipped fails, so skipped items join only shards that have something else.
    let in_use = running.len().clamp(1, shares.len());
    let mut loads: BinaryHeap<_> = (0..in_use).map(|shard| Reverse((0_u64, shard))).collect();
    for item in running.into_iter().chain(skipped) {
        if let Some(mut least) = loads.peek_mut() {
            let Reverse((load, shard)) = &mut *least;
            *load += u64::from(millis(item));
            shares[*shard].push(item);
        }
    }
    for share in &mut shares {
        share.sort_by_key(|item| (!has(*item, ItemOutcome::Failed), *item));
    }
    shares
}
