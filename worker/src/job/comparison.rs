//! Runs a comparison of benchmarks: the job of the base and that of the change, in turn, on the same GPUs.
//!
//! Each turn is a whole job of its own, with a fresh workspace, so nothing that one turn leaves can pass for the next one's.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use weft_model::benchmarks::Measurement;
use weft_model::benchmarks::rounds::Rounds;
use weft_model::text::count;
use weft_pipelines::{CellId, RUN_VARIABLES};
use weft_protocol::caches::{CacheOffer, CacheSearch};
use weft_protocol::worker::{Outcome, Verdict};

use super::{Done, Execution, Fault, Job, Log, Origin, Wanted};

/// One side of a comparison.
struct Side<'a, O> {
    /// "the base" or "the change".
    name: &'static str,
    job: Job,
    origin: Downloads<'a, O>,
}

/// An origin that is asked for a need's artifacts only once, however many turns there are.
struct Downloads<'a, O> {
    origin: &'a O,
    folder: PathBuf,
    kept: Mutex<HashMap<CellId, PathBuf>>,
    /// The server offers caches only if the comparison's own cell, which is the base's, has some.
    offers_caches: bool,
}

/// Why a comparison ends before its rounds are enough.
enum Cut {
    BudgetSpent,
    TurnDidNotPass,
}

/// A comparison that is under way.
struct Comparison<'a, O> {
    own: &'a Execution<'a, O>,
    log: Log,
    deadline: Instant,
    /// Of the latest turn. It tells which GPUs and toolkit there were.
    outcome: Outcome,
}

impl<O: Origin> Execution<'_, O> {
    /// Compares this job, which is the base's, with `change`. Downloads are kept in `folder`.
    pub(crate) async fn compare(
        &self,
        change: Job,
        origin_of_change: &O,
        folder: &Path,
        log: Log,
    ) -> Done {
        let budget = Duration::from_secs(self.job.cell.spec.timeout_secs);
        let mut base = self.job.clone();
        base.cell.spec.retries = change.cell.spec.retries;
        // Its caches go by this.
        base.cell.id = change.cell.id.clone();
        // A script may choose its sizes by the event or the branch, and must choose the same on both sides.
        let of_run =
            |name: &String| RUN_VARIABLES.contains(&name.as_str()) && name != "WEFT_COMMIT";
        let shared = change.env.iter().filter(|(name, _)| of_run(name));
        base.env
            .extend(shared.map(|(name, value)| (name.clone(), value.clone())));
        let side = |name, mut job: Job, origin| {
            job.cell.spec.artifacts.clear();
            job.cell.spec.binary_paths = None;
            let origin = Downloads {
                origin,
                folder: folder.join(name),
                kept: Mutex::default(),
                offers_caches: !self.job.cell.spec.cache.is_empty(),
            };
            Side { name, job, origin }
        };
        let sides = [
            side("the base", base, self.origin),
            side("the change", change, origin_of_change),
        ];
        let comparison = Comparison {
            own: self,
            log,
            deadline: Instant::now() + budget,
            outcome: Outcome::new(Verdict::Passed, None),
        };
        comparison.run(&sides).await
    }
}

impl<O: Origin> Comparison<'_, O> {
    async fn run(mut self, sides: &[Side<'_, O>; 2]) -> Done {
        let (mut rounds, mut done) = (Rounds::default(), 0);
        let mut last_round = Duration::ZERO;
        let cut = loop {
            if rounds.are_enough(done) {
                break None;
            }
            let began = Instant::now();
            if began + last_round >= self.deadline {
                break Some(Cut::BudgetSpent);
            }
            match self.round(sides, done + 1).await {
                Ok([base, change]) => rounds.add(&base, &change),
                Err(cut) => break Some(cut),
            }
            (done, last_round) = (done + 1, began.elapsed());
        };
        let mut outcome = self.outcome;
        // These speak of one turn, and of its own log.
        (outcome.diagnosis, outcome.log_end) = (None, None);
        outcome.outputs.clear();
        let done = count(done, "round");
        match cut {
            Some(Cut::TurnDidNotPass) => {}
            Some(Cut::BudgetSpent) => {
                outcome.verdict = Verdict::Passed;
                outcome.why = Some(format!(
                    "its budget was spent after {done}; raise `benchmark_budget`"
                ));
            }
            None => outcome.why = Some(format!("the base and the change had {done}")),
        }
        Done {
            rounds: Some(rounds),
            ..outcome.into()
        }
    }

    /// The values of the base and of the change. They take turns at going first, so that a GPU that warms up favours neither.
    async fn round(
        &mut self,
        [base, change]: &[Side<'_, O>; 2],
        number: usize,
    ) -> Result<[Vec<Measurement>; 2], Cut> {
        if number % 2 == 1 {
            let first = self.turn(base, number).await?;
            Ok([first, self.turn(change, number).await?])
        } else {
            let first = self.turn(change, number).await?;
            Ok([self.turn(base, number).await?, first])
        }
    }

    async fn turn(&mut self, side: &Side<'_, O>, round: usize) -> Result<Vec<Measurement>, Cut> {
        let mut retries = 0..side.job.cell.spec.retries;
        loop {
            let left = self.deadline.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return Err(Cut::BudgetSpent);
            }
            let (name, commit) = (side.name, side.job.commit.short());
            let heading = format!("weft: round {round}: {name}, {commit}\n");
            self.log.write(heading.as_bytes());
            let done = self.execute(side, left).await;
            let done = done.unwrap_or_else(|error| Fault::from(error).outcome().into());
            self.outcome = done.outcome;
            match self.outcome.verdict {
                Verdict::Passed => return Ok(done.benchmarks),
                Verdict::TimedOut if Instant::now() >= self.deadline => {
                    return Err(Cut::BudgetSpent);
                }
                Verdict::Failed if retries.next().is_some() => continue,
                Verdict::Failed | Verdict::TimedOut => {
                    let why = self.outcome.why.take().unwrap_or_default();
                    self.outcome.why = Some(format!("{name} failed in round {round}: {why}"));
                }
                Verdict::Errored | Verdict::HandedBack => {}
            }
            return Err(Cut::TurnDidNotPass);
        }
    }

    /// Runs one side's job in a slot of its own, for `most` at the longest.
    async fn execute(&mut self, side: &Side<'_, O>, most: Duration) -> std::io::Result<Done> {
        let host = self.own.host;
        let mut job = side.job.clone();
        job.cell.spec.timeout_secs = job.cell.spec.timeout_secs.min(most.as_secs() + 1);
        let turn = Execution {
            host,
            job: &job,
            origin: &side.origin,
            stop: self.own.stop,
        };
        let mut slot = host.slots.take(job.fork)?;
        let done = turn
            .run_showing(&mut slot, |bytes| self.log.write(bytes))
            .await;
        host.slots.give_back(slot, &host.storage).await;
        done
    }
}

impl<O: Origin> Origin for Downloads<'_, O> {
    async fn fetch(&self, wanted: &Wanted, to: &Path) -> Result<(), Fault> {
        let Wanted::Artifacts(need) = wanted else {
            return self.origin.fetch(wanted, to).await;
        };
        let known = self.kept.lock().get(need).cloned();
        let archive = match known {
            Some(archive) => archive,
            None => {
                fs::create_dir_all(&self.folder)?;
                let archive = self.folder.join(self.kept.lock().len().to_string());
                self.origin.fetch(wanted, &archive).await?;
                self.kept.lock().insert(need.clone(), archive.clone());
                archive
            }
        };
        Ok(fs::hard_link(archive, to)?)
    }

    async fn find_caches(&self, search: &CacheSearch) -> Result<Option<CacheOffer>, Fault> {
        match self.offers_caches {
            true => self.origin.find_caches(search).await,
            false => Ok(None),
        }
    }
}
