//! Puts jobs after those that they need, and finds unknown needs and cycles.

use std::collections::HashMap;

use crate::Diagnostics;
use crate::pipeline::{Job, Need};
use crate::text::{quoted, suggest};

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Pending,
    Open,
    Placed(usize),
}

/// Keeps the file's order as far as needs allow.
pub(super) fn by_needs(jobs: Vec<Job>, report: &mut Diagnostics) -> Vec<Job> {
    let index: HashMap<&str, usize> = jobs
        .iter()
        .enumerate()
        .map(|(at, job)| (job.name.as_str(), at))
        .collect();
    let mut visits = vec![Visit::Pending; jobs.len()];
    let mut placed = 0;
    for start in 0..jobs.len() {
        if visits[start] != Visit::Pending {
            continue;
        }
        visits[start] = Visit::Open;
        let mut path = vec![(start, jobs[start].all_needs())];
        while let Some((job, needs)) = path.last_mut() {
            let Some(need) = needs.next() else {
                visits[*job] = Visit::Placed(placed);
                placed += 1;
                path.pop();
                continue;
            };
            match index
                .get(need.job.as_str())
                .map(|&needed| (needed, visits[needed]))
            {
                Some((needed, Visit::Pending)) => {
                    visits[needed] = Visit::Open;
                    path.push((needed, jobs[needed].all_needs()));
                }
                Some((_, Visit::Placed(_))) => {}
                _ if report.is_full() => {}
                Some((needed, Visit::Open)) => {
                    let members = path
                        .iter()
                        .map(|(job, _)| *job)
                        .skip_while(|job| *job != needed);
                    cycle(
                        need,
                        members.map(|job| jobs[job].name.as_str()).collect(),
                        report,
                    );
                }
                None => {
                    let help = suggest(&need.job, jobs.iter().map(|job| job.name.as_str()));
                    report.error(
                        need.at,
                        format!("unknown job {} in `needs`", quoted(&need.job)),
                        help,
                    );
                }
            }
        }
    }
    let mut jobs: Vec<(Visit, Job)> = visits.into_iter().zip(jobs).collect();
    jobs.sort_by_key(|(visit, _)| {
        if let Visit::Placed(position) = visit {
            *position
        } else {
            usize::MAX
        }
    });
    jobs.into_iter().map(|(_, job)| job).collect()
}

fn cycle(need: &Need, mut members: Vec<&str>, report: &mut Diagnostics) {
    const SHOWN: usize = 12;
    if members.len() > SHOWN {
        members.splice(SHOWN - 1..members.len() - 1, ["..."]);
    }
    let message = format!(
        "`needs` forms a cycle: {} -> {}",
        members.join(" -> "),
        need.job
    );
    report.error(need.at, message, "remove one of these needs");
}
