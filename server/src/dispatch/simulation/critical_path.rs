//! How soon one run has its verdict on scarce runners.

use fastrand::Rng;
use weft_model::run::{CellState, NeedGroup};
use weft_model::schedule::chains;

use super::*;

/// The runners that only build, and the GPUs of each chip.
const BUILDERS: usize = 3;
const GPUS: usize = 2;

struct Planned {
    requirement: Requirement,
    need: Option<usize>,
    usual_secs: f64,
    secs: f64,
}

/// Four to eight checks, and eight to sixteen builds with one to three tests each, in the order of a pipeline's jobs. Each
/// usually takes 1 to 60 minutes, and this time up to 20% more or less.
fn pipeline(random: &mut Rng) -> Vec<Planned> {
    let (checks, builds) = (random.usize(4..=8), random.usize(8..=16));
    let mut shapes = vec![("", None); checks + builds];
    for build in checks..checks + builds {
        shapes.extend(vec![(CHIPS[build % 2], Some(build)); random.usize(1..=3)]);
    }
    let planned = |(chip, need): (&str, Option<usize>)| {
        let usual_secs = 60.0 * 60_f64.powf(random.f64());
        let mut requirement = needing(chip, u32::from(need.is_some()));
        // Two classes of builds share the builders.
        if need.is_none() {
            requirement.tags = [["cuda", "rocm"][random.usize(..2)].to_owned()].into();
        }
        Planned {
            requirement,
            need,
            usual_secs,
            secs: usual_secs * (0.8 + 0.4 * random.f64()),
        }
    };
    shapes.into_iter().map(planned).collect()
}

fn chains_by(cells: &[Planned], secs: impl Fn(&Planned) -> f64) -> Vec<f64> {
    let state = |cell: &Planned| CellState {
        need_groups: Vec::from_iter(cell.need),
        ..CellState::waiting("cell".into())
    };
    let groups = (0..cells.len())
        .map(|cell| NeedGroup::new(vec![cell]))
        .collect_vec();
    chains(
        &cells.iter().map(state).collect_vec(),
        &groups,
        &cells.iter().map(secs).collect_vec(),
    )
}

/// No order can beat the longest chain. Nor can it beat, for each kind of runner, the work that only it can do, spread
/// evenly over those runners, after the shortest build that this work waits for.
fn lower_bound(cells: &[Planned]) -> f64 {
    let longest_chain = chains_by(cells, |cell| cell.secs)
        .into_iter()
        .fold(0.0, f64::max);
    let by_chip = cells
        .iter()
        .into_group_map_by(|cell| cell.requirement.gpus.as_ref().map(|gpus| &gpus.chip));
    let bounds = by_chip.iter().map(|(chip, own)| {
        let waits = own
            .iter()
            .map(|cell| cell.need.map_or(0.0, |need| cells[need].secs));
        let runners = if chip.is_some() { GPUS } else { BUILDERS };
        waits.fold(f64::MAX, f64::min)
            + own.iter().map(|cell| cell.secs).sum::<f64>() / runners as f64
    });
    bounds.fold(longest_chain, f64::max)
}

/// Runs the cells through the real ranking and matching, and gives the seconds to the last one's end.
fn time_to_verdict(cells: &[Planned], chains: &[f64]) -> f64 {
    let builder = Machine {
        tags: vec!["cuda".into(), "rocm".into()],
        ..machine(&[], 1)
    };
    let testers = CHIPS.map(|chip| machine(&[chip; GPUS], GPUS as u32));
    let mut world = World {
        machines: [&vec![builder; BUILDERS][..], &testers].concat(),
        ..World::default()
    };
    let classes = cells
        .iter()
        .zip(chains)
        .map(|(cell, chain)| (cell.requirement.class(), *chain));
    let delays = delays(Priority::PullRequest, 1, &classes.collect_vec());
    let began = world.now;
    let mut ended = vec![None];
    loop {
        let unblocked = cells
            .iter()
            .enumerate()
            .filter(|(_, cell)| ended.contains(&cell.need));
        world.ready.extend(unblocked.map(|(place, cell)| {
            let queued = Queued {
                cell: CellRow(place as i64),
                run: RunId(1),
                chain: chains[place],
                rank: began + delays[place],
                since: world.now,
                avoid: None,
            };
            (cell.requirement.clone(), queued)
        }));
        world.claim(|cell| Duration::from_secs_f64(cells[cell.0 as usize].secs));
        let Some(next) = world.jobs.iter().map(|job| job.until).min() else {
            assert_eq!(world.started.len(), cells.len());
            return (world.now - began).as_seconds_f64();
        };
        world.now = next;
        let done = world.jobs.extract_if(.., |job| job.until <= next);
        ended = done.map(|job| Some(job.cell.0 as usize)).collect();
    }
}

#[test]
fn with_scarce_runners_the_median_verdict_comes_within_fifteen_percent_of_the_lower_bound() {
    let (mut by_chain, mut in_order) = (Vec::new(), Vec::new());
    for seed in 0..201 {
        let cells = pipeline(&mut Rng::with_seed(seed));
        let ratio = |chains: Vec<f64>| time_to_verdict(&cells, &chains) / lower_bound(&cells);
        by_chain.push(ratio(chains_by(&cells, |cell| cell.usual_secs)));
        in_order.push(ratio(vec![1.0; cells.len()]));
    }
    by_chain.sort_by(f64::total_cmp);
    in_order.sort_by(f64::total_cmp);
    println!(
        "time to a verdict over the lower bound: median {:.3}, 90th percentile {:.3}; in the pipeline's order: {:.3}, {:.3}",
        by_chain[100], by_chain[180], in_order[100], in_order[180]
    );
    assert!(by_chain[0] >= 0.999, "the bound is no bound");
    assert!(by_chain[100] <= 1.15 && by_chain[100] < in_order[100]);
}

#[test]
fn a_runner_that_two_classes_share_takes_the_longer_chain_first() {
    let cell = |tag: &str, secs| Planned {
        requirement: Requirement {
            tags: [tag.to_owned()].into(),
            ..needing("", 0)
        },
        need: None,
        usual_secs: secs,
        secs,
    };
    // In the order of their ranks, the two short cells would take two builders, and a long one would have to wait.
    let cells = [
        cell("cuda", 1.0),
        cell("cuda", 1.0),
        cell("rocm", 9.0),
        cell("rocm", 9.0),
        cell("rocm", 2.0),
    ];
    assert_eq!(
        time_to_verdict(&cells, &chains_by(&cells, |cell| cell.secs)),
        9.0
    );
    assert_eq!(time_to_verdict(&cells, &[1.0; 5]), 10.0);
}
