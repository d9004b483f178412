use fastrand::Rng;
use itertools::Itertools;

use super::*;

fn past(millis: u32, outcome: ItemOutcome) -> Option<ItemPast> {
    Some(ItemPast { millis, outcome })
}

fn passed(millis: u32) -> Option<ItemPast> {
    past(millis, ItemOutcome::Passed)
}

fn owned(items: &[&str]) -> Vec<String> {
    items.iter().map(|item| (*item).to_owned()).collect()
}

#[test]
fn a_list_is_read_however_it_was_printed() {
    let list = read_list("b \r\n\r\n  a[x y]\r\nb\nc");
    assert_eq!(list, Ok(owned(&["b", "a[x y]", "c"])));
}

#[test]
fn a_list_that_cannot_be_meant_is_refused() {
    assert_eq!(read_list(" \n\n"), Err(InvalidList::Empty));
    assert_eq!(
        read_list(&(0..=MAX_ITEMS).join("\n")),
        Err(InvalidList::TooMany)
    );
    assert!(matches!(
        read_list(&"a".repeat(4001)),
        Err(InvalidList::TooLong(_))
    ));
    for printed in ["a\0b\0", "\x1b[1ma\x1b[0m", "a\rb", "caf\u{fffd}"] {
        assert!(
            matches!(read_list(printed), Err(InvalidList::NotText(_))),
            "{printed:?}"
        );
    }
    assert_eq!(check(&owned(&["a", "a"])), Err(InvalidList::Repeated));
}

#[test]
fn lists_differ_by_their_items_and_not_by_their_order() {
    assert_eq!(difference(&owned(&["a", "b"]), &owned(&["b", "a"])), None);
    let words = difference(&owned(&["a", "b"]), &owned(&["a", "c"]));
    assert_eq!(words.unwrap(), "has b, and lacks c");
}

#[test]
fn a_failure_goes_first_and_skipped_items_never_make_a_share_alone() {
    let failed = past(10, ItemOutcome::Failed);
    assert_eq!(
        deal(&[passed(10), passed(30), None, failed], 2),
        [vec![1], vec![3, 0, 2]]
    );
    let skipped = past(0, ItemOutcome::Skipped);
    assert_eq!(
        deal(&[skipped, passed(10), skipped], 3),
        [vec![0, 1, 2], vec![], vec![]]
    );
}

#[test]
fn a_quick_failure_does_not_shorten_an_item_that_has_passed() {
    let results = [
        passed(90),
        past(1, ItemOutcome::Failed),
        past(1, ItemOutcome::Failed),
    ];
    assert_eq!(
        ItemPast::of(&results.map(Option::unwrap)),
        past(90, ItemOutcome::Failed)
    );
}

#[test]
fn every_item_is_in_exactly_one_share() {
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let outcomes = [
            ItemOutcome::Failed,
            ItemOutcome::Passed,
            ItemOutcome::Skipped,
        ];
        let pasts = (0..random.usize(1..60))
            .map(|_| {
                past(
                    random.u32(..) >> random.u32(..32),
                    outcomes[random.usize(..3)],
                )
                .filter(|_| random.bool())
            })
            .collect_vec();
        let shards = random.u32(1..20);
        let shares = deal(&pasts, shards);
        assert_eq!(shares.len(), shards as usize);
        let dealt = shares.into_iter().flatten().sorted().collect_vec();
        assert_eq!(dealt, Vec::from_iter(0..pasts.len()), "seed {seed}");
    }
}

/// A number whose logarithm is normal around zero, with this standard deviation.
fn log_normal(random: &mut Rng, spread: f64) -> f64 {
    let radius = (-2.0 * (1.0 - random.f64()).ln()).sqrt();
    (spread * radius * (std::f64::consts::TAU * random.f64()).cos()).exp()
}

/// In these suites the slowest hundredth of the items takes about a third of the time. Each run varies every item by 5%,
/// and one item in a hundred is new. No deal can beat the longer of the longest item and an eighth of the whole.
#[test]
fn the_slowest_of_eight_shards_is_within_five_percent_of_the_best_possible() {
    const SHARDS: u32 = 8;
    let (mut by_time, mut by_turn) = (Vec::new(), Vec::new());
    for seed in 0..101 {
        let mut random = Rng::with_seed(seed);
        let usual = (0..random.usize(200..2000))
            .map(|_| 500.0 * log_normal(&mut random, 2.0))
            .collect_vec();
        let mut run = |usual: f64| usual * log_normal(&mut random, 0.05);
        let pasts = usual.iter().enumerate().map(|(item, usual)| {
            let results = [(); 5].map(|()| passed(run(*usual) as u32).unwrap());
            ItemPast::of(&results).filter(|_| item % 100 != 0)
        });
        let shares = deal(&pasts.collect_vec(), SHARDS);
        let times = usual.iter().map(|usual| run(*usual)).collect_vec();
        let even = times.iter().sum::<f64>() / f64::from(SHARDS);
        let best = times.iter().copied().fold(even, f64::max);
        let slowest = |shares: Vec<Vec<usize>>| {
            let totals = shares
                .iter()
                .map(|share| share.iter().map(|item| times[*item]).sum());
            totals.fold(0.0, f64::max) / best
        };
        by_time.push(slowest(shares));
        let every_eighth = |shard| {
            (shard as usize..times.len())
                .step_by(SHARDS as usize)
                .collect()
        };
        by_turn.push(slowest((0..SHARDS).map(every_eighth).collect()));
    }
    by_time.sort_by(f64::total_cmp);
    by_turn.sort_by(f64::total_cmp);
    println!(
        "slowest shard over the best possible: median {:.3}, 90th percentile {:.3}; every eighth item: median {:.3}",
        by_time[50], by_time[90], by_turn[50]
    );
    assert!(by_time[50] <= 1.05, "{}", by_time[50]);
}
