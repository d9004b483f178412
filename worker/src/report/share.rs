//! Holds a job's tests against its share of what `split` listed: whether each item ran, and which a retry must run.

use std::collections::{HashMap, HashSet};

use weft_model::exit::is_crash_on;
use weft_pipelines::text::some_of;
use weft_protocol::split::{ItemOutcome, ItemResult, Share, ShareResults};
use weft_protocol::worker::{Outcome, Verdict};
use weft_protocol::{MAX_TEST_NAME, TestOutcome};

use super::Job;
use super::item_names::ItemNames;
use super::mishaps::Mishap;
use super::results::{Tests, is_expected};
use super::text::Scrubber;

const PYTEST_FOUND_NO_TEST: i32 = 5;
const NOT_TRACED: &str = "no test in its reports is named after an item of its `split`, so Weft can neither time the items \
    nor check that each ran; list tests by their names, or name a report after each item";

/// All that `split` listed, and the part of it that this attempt was given.
pub(crate) struct Dealt {
    pub list: Vec<String>,
    pub share: Share,
}

/// How the job's scripts ended.
pub(super) struct Ending<'a> {
    pub os: &'a str,
    pub has_timed_out: bool,
    /// Unless it was excused.
    pub failing_exit: Option<i32>,
    pub has_excused_exit: bool,
    pub mishap: Option<&'a Mishap>,
    /// The last script has started, and no report is missing or broken.
    pub is_whole: bool,
}

impl Ending<'_> {
    /// Whether something went wrong that no failed test accounts for.
    fn has_broken_off(&self) -> bool {
        self.has_timed_out
            || self
                .failing_exit
                .is_some_and(|code| is_crash_on(self.os, code))
            || matches!(self.mishap, Some(Mishap::Crash(_) | Mishap::Error(_)))
    }
}

pub(super) struct Reviewed {
    /// Why the job cannot pass, even with no failed test.
    pub problem: Option<String>,
    warnings: Vec<String>,
    /// Says whose results a retry has kept.
    remark: Option<String>,
    results: ShareResults,
}

impl Reviewed {
    /// Completes the attempt's outcome, and gives what the server keeps.
    pub(super) fn add_to(self, outcome: &mut Outcome) -> ShareResults {
        outcome.warnings.extend(self.warnings);
        if let Some((why, remark)) = outcome.why.as_mut().zip(self.remark)
            && outcome.verdict == Verdict::Passed
        {
            *why = format!("{why}; {remark}");
        }
        self.results
    }
}

/// What the reports hold of one item.
#[derive(Clone, Copy)]
struct Traced {
    outcome: ItemOutcome,
    duration_ms: u32,
    /// It names one test, so its result is complete even if the run was cut short.
    is_exact: bool,
    /// A test that may be its own has failed.
    is_suspect: bool,
}

/// The reports' tests, by item.
struct Trace<'a> {
    items: HashMap<&'a str, Traced>,
    has_unexpected_failure: bool,
    /// A failure is not that of an item in the share. An expected one counts too, since its excuse may be gone by the retry.
    has_stray_failure: bool,
}

impl<'a> Trace<'a> {
    fn new(job: &Job, dealt: &'a Dealt, tests: &Tests, scrubber: &Scrubber) -> Self {
        let names = ItemNames::new(&dealt.list, |item| scrubber.line(item, MAX_TEST_NAME));
        let mut items = HashMap::<&str, Traced>::new();
        let (mut suspects, mut failed) = (Vec::new(), Vec::new());
        let mut has_unexpected_failure = false;
        for (name, place, test) in tests.entries() {
            let owners = names.owners(name, place);
            if test.outcome == TestOutcome::Failed {
                suspects.extend(owners.iter().map(|owner| owner.item));
                has_unexpected_failure |= !is_expected(&job.cell.workarounds, name, place);
                // pytest lays a failure in the teardown of a shared fixture on whichever test came last.
                let is_teardown = test
                    .message
                    .as_deref()
                    .is_some_and(|it| it.starts_with("failed on teardown"));
                let owner = owners.first().filter(|_| !is_teardown);
                failed.push(owner.map(|owner| &dealt.list[owner.item]));
            }
            let Some(owner) = owners.first() else {
                continue;
            };
            let traced = items.entry(&dealt.list[owner.item]).or_insert(Traced {
                outcome: ItemOutcome::Skipped,
                duration_ms: 0,
                is_exact: true,
                is_suspect: false,
            });
            traced.outcome = traced.outcome.min(match test.outcome {
                TestOutcome::Skipped => ItemOutcome::Skipped,
                TestOutcome::Passed | TestOutcome::UnexpectedPass => ItemOutcome::Passed,
                TestOutcome::Failed | TestOutcome::ExpectedFailure | TestOutcome::Flaky => {
                    ItemOutcome::Failed
                }
            });
            traced.duration_ms = traced
                .duration_ms
                .saturating_add(test.duration_ms.unwrap_or(0));
            traced.is_exact &= owner.is_exact;
        }
        for item in suspects {
            items
                .entry(&dealt.list[item])
                .and_modify(|traced| traced.is_suspect = true);
        }
        let own: HashSet<_> = dealt.share.items.iter().collect();
        Self {
            items,
            has_unexpected_failure,
            has_stray_failure: failed
                .iter()
                .any(|item| item.is_none_or(|item| !own.contains(item))),
        }
    }

    fn get(&self, item: &str) -> Option<Traced> {
        self.items.get(item).copied()
    }
}

/// A Python file or a folder may hold no test, or none that the script selects.
fn may_hold_no_test(item: &str) -> bool {
    item.ends_with(".py") || item.ends_with('/')
}

/// The items that a script may never have come to, since it exited at an excused failure of the item before them.
fn unreached<'a>(share: &'a [String], trace: &Trace, ending: &Ending) -> &'a [String] {
    let mut latest_first = share.iter().enumerate().rev();
    let last_traced = latest_first.find_map(|(place, item)| Some((place, trace.get(item)?)));
    match last_traced {
        Some((place, traced)) if ending.has_excused_exit && traced.is_suspect => {
            &share[place + 1..]
        }
        _ => &[],
    }
}

pub(super) fn review(
    job: &Job,
    dealt: &Dealt,
    tests: &Tests,
    ending: &Ending,
    scrubber: &Scrubber,
) -> Reviewed {
    let trace = Trace::new(job, dealt, tests, scrubber);
    let Share {
        items: share,
        kept_from,
        failed_before,
    } = &dealt.share;
    let unreached = unreached(share, &trace, ending);
    let need_results: HashSet<_> = failed_before.iter().chain(unreached).collect();
    let missing = share.iter().filter(|item| trace.get(item).is_none());
    let (empty_files, unreported): (Vec<_>, Vec<_>) =
        missing.partition(|item| may_hold_no_test(item) && !need_results.contains(item));
    let are_names_known = !trace.items.is_empty() || kept_from.is_some();
    let found_nothing =
        tests.is_empty() && ending.is_whole && ending.failing_exit == Some(PYTEST_FOUND_NO_TEST);
    let has_ended_well =
        !ending.has_timed_out && ending.failing_exit.is_none() && !tests.is_empty();

    let mut results = ShareResults {
        items: share
            .iter()
            .filter_map(|item| result_of(item, &trace))
            .collect(),
        to_retry: Vec::new(),
    };
    if !job.cell.spec.retries_whole_share {
        results.to_retry = to_retry(
            share,
            &trace,
            ending,
            tests.was_stopped || !unreported.is_empty(),
        );
    }
    if found_nothing || (has_ended_well && are_names_known) {
        results
            .items
            .extend(empty_files.iter().map(|item| ItemResult {
                item: (*item).clone(),
                outcome: ItemOutcome::Skipped,
                duration_ms: 0,
            }));
    }

    let (mut problem, mut warnings) = (None, Vec::new());
    let is_all_skipped = results.items.len() == share.len()
        && results
            .items
            .iter()
            .all(|it| it.outcome == ItemOutcome::Skipped);
    if is_all_skipped && job.cell.shard.is_some() {
        warnings.push(format!(
            "no item of its share has a test that runs; if that is as it should be, retry all the shards, as `{}`, which deals them anew",
            job.cell.id.without_shard()
        ));
    } else if has_ended_well && !are_names_known {
        warnings.push(NOT_TRACED.to_owned());
    } else if has_ended_well && !unreported.is_empty() {
        problem = Some(format!(
            "the reports have no result for {}; run every line of $WEFT_TESTS, even after a failed test, or have `split` print only what runs",
            some_of(unreported)
        ));
    } else if has_ended_well && !empty_files.is_empty() {
        warnings.push(format!(
            "no test was reported from {}",
            some_of(empty_files)
        ));
    }
    let own: HashSet<_> = share.iter().collect();
    let others = some_of(
        dealt
            .list
            .iter()
            .filter(|item| !own.contains(item) && trace.get(item).is_some()),
    );
    if !others.is_empty() {
        warnings.push(format!(
            "it also ran {others}, outside its share; run only what is in $WEFT_TESTS"
        ));
    }
    Reviewed {
        problem,
        warnings,
        remark: kept_from
            .map(|earlier| format!("its other results are kept from attempt {earlier}")),
        results,
    }
}

fn result_of(item: &str, trace: &Trace) -> Option<ItemResult> {
    trace.get(item).map(|traced| ItemResult {
        item: item.to_owned(),
        outcome: traced.outcome,
        duration_ms: traced.duration_ms,
    })
}

/// The items that account for a failure, or none if that cannot be laid on items. Leaving out one that had a part in it
/// would let a retry pass a broken commit.
fn to_retry(share: &[String], trace: &Trace, ending: &Ending, lacks_tests: bool) -> Vec<String> {
    let lacks_items = share.iter().any(|item| trace.get(item).is_none());
    let has_broken_off = ending.has_broken_off();
    let is_accounted_for = lacks_items || (trace.has_unexpected_failure && !has_broken_off);
    let has_any_result = share.iter().any(|item| trace.get(item).is_some());
    if !ending.is_whole || trace.has_stray_failure || !is_accounted_for || !has_any_result {
        return Vec::new();
    }
    let is_cut_short =
        lacks_tests || has_broken_off || ending.mishap.is_some() || !trace.has_unexpected_failure;
    let must_run = |(place, item): &(usize, &String)| {
        let Some(traced) = trace.get(item) else {
            return true;
        };
        // A program can crash or hang on its way out, after it has written its report.
        let was_last_to_run = share
            .get(place + 1)
            .is_some_and(|next| trace.get(next).is_none());
        // GoogleTest, told to stop at a failure, reports all the later tests as skipped.
        traced.is_suspect
            || traced.outcome == ItemOutcome::Skipped
            || (is_cut_short && !traced.is_exact)
            || (has_broken_off && was_last_to_run)
    };
    share
        .iter()
        .enumerate()
        .filter(must_run)
        .map(|(_, item)| item.clone())
        .collect()
}
