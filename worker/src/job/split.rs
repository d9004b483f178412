//! Runs a job's `split` command, and gets its share of what that prints.

use std::sync::Arc;
use std::time::Duration;

use weft_model::split::{self, InvalidList, MAX_LIST_BYTES};
use weft_model::text::count;
use weft_pipelines::text::some_of;
use weft_pipelines::{Cell, Spec};
use weft_protocol::split::{ItemList, Share};
use weft_protocol::worker::{Outcome, Verdict};

use super::launch::Phase;
use super::mask::Masker;
use super::steps::Steps;
use super::supervise::Record;
use super::workspace::Workspace;
use super::{Execution, Fault, Log, Origin, Slot, outputs};
use crate::report::{self, Dealt, Excuses};

/// What the command of `split` leads to.
pub(super) enum Listed {
    /// The scripts run on this share.
    Dealt(Dealt),
    /// The job ends without them.
    Ended(Box<Outcome>),
}

impl<O: Origin> Execution<'_, O> {
    pub(super) async fn list(
        &self,
        workspace: &mut Workspace,
        slot: &mut Slot,
        log: &mut Log,
        judged: &Arc<report::Job>,
    ) -> Result<Listed, Fault> {
        let record = Record {
            phase: Phase::Listing,
            spent: Duration::ZERO,
            log,
            steps: &mut Steps::of(&Spec::default()),
            judged,
            excuses: &mut Excuses::default(),
        };
        let outcome = self.run_scripts(workspace, slot, record).await?;
        if outcome.verdict != Verdict::Passed {
            return Ok(Listed::Ended(Box::new(outcome)));
        }
        let list = ItemList {
            items: self.read_list(slot)?,
        };
        let share = self.origin.share(&self.job.cell, &list).await?;
        let listed = count(list.items.len(), "item");
        // Given an empty list, most test runners would run everything.
        if share.items.is_empty() {
            let why = format!("it had nothing to run, since other shards have all of the {listed}");
            return Ok(Listed::Ended(Box::new(Outcome::new(
                Verdict::Passed,
                Some(why),
            ))));
        }
        let note = format!(
            "{}running {} of {listed}: {}\n",
            report::NOTE,
            share.items.len(),
            some_of(&share.items)
        );
        log.write(note.as_bytes());
        Ok(Listed::Dealt(Dealt {
            list: list.items,
            share,
        }))
    }

    fn read_list(&self, slot: &Slot) -> Result<Vec<String>, Fault> {
        let printed = outputs::read_plain_file(&self.list_file(slot), MAX_LIST_BYTES)
            .ok()
            .flatten();
        let printed =
            printed.ok_or_else(|| refusal(&"removed or replaced the file that it prints to"))?;
        if printed.len() > MAX_LIST_BYTES {
            return Err(refusal(&InvalidList::TooLarge));
        }
        let (printed, ..) = encoding_rs::UTF_8.decode(&printed);
        // The list is stored, and shown to those who may not see secrets.
        if Masker::new(self.job.secrets.values())?.is_some_and(|masker| masker.would_hide(&printed))
        {
            return Err(refusal(
                &"printed a secret; send all but the items to standard error",
            ));
        }
        split::read_list(&printed).map_err(|invalid| refusal(&invalid))
    }
}

/// Fails the job for `what` its `split` command did.
pub(super) fn refusal(what: &dyn std::fmt::Display) -> Fault {
    Fault::Job(format!("its `split` command {what}"))
}

/// A cell's share where there is no server, and so no history. Every shard gets the same answer from the same items.
pub(super) fn even_share(cell: &Cell, list: &ItemList) -> Share {
    let mut items = list.items.clone();
    items.sort();
    let shares = split::deal(&vec![None; items.len()], cell.shard_count());
    let own = shares.into_iter().nth(cell.shard.unwrap_or(1) as usize - 1);
    Share {
        items: own
            .into_iter()
            .flatten()
            .map(|place| items[place].clone())
            .collect(),
        ..Share::default()
    }
}

/// The job as it is judged when its scripts have not run, and so have left nothing.
pub(super) fn without_results(job: &report::Job) -> report::Job {
    let mut job = job.clone();
    let spec = &mut job.cell.spec;
    spec.reports.clear();
    spec.artifacts.clear();
    spec.binary_paths = Some(Vec::new());
    job
}
