//! All that can happen to a run.

use std::collections::{BTreeMap, BTreeSet};

use weft_pipelines::CellId;

use super::{EarlierPass, InputsVersion, NewPlan};
use crate::{Cancellation, Problem, Verdict, Waiver};

/// Something that happens to a run. One that comes late or twice does no harm.
#[derive(Clone, Debug)]
pub enum Command {
    /// A plan has been made. Cells that it leaves as they were carry over, running ones too.
    Planned(NewPlan),
    /// No plan can be made from the inputs of this version.
    PlanFailed {
        version: InputsVersion,
        problem: Problem,
    },
    /// A label, the title, the draft state or a request has changed, so that the plan may be out of date.
    InputsChanged,
    /// Git, GitHub or the blob store has just failed this running cell, or with none given, the planning.
    Outage {
        why: String,
        cell: Option<CellId>,
    },
    /// What failed this cell has answered again.
    OutageOver {
        cell: CellId,
    },
    /// Lets a fork's commit run.
    Approve,
    /// Runs cells again: those named, else those that did not pass, else all but the deploys.
    Retry(Option<NamedCells>),
    /// Lifts those of the named cells that are required and have not passed. A cancelled run refuses it.
    Waive(NamedCells, Waiver),
    /// Stops a run that has not ended.
    Cancel(Cancellation),
    /// Cancels a run for good.
    Supersede(Cancellation),
    /// These queued cells, which have `reuse: inputs`, have passed before on equivalent inputs.
    PassesFound(BTreeMap<CellId, EarlierPass>),
    /// Runners have taken these queued cells.
    AttemptsStarted(BTreeSet<CellId>),
    AttemptsEnded(Vec<AttemptEnd>),
    /// The guards' cells that `fail_fast` spared have had their time.
    GraceOver,
    /// A running cell has found that artifacts of its needs are gone.
    NeedsLost {
        cell: CellId,
    },
    /// No runner has been able to take these queued cells for too long.
    NoRunner {
        cells: BTreeSet<CellId>,
        why: String,
    },
}

/// The cells that a person named.
#[derive(Clone, Debug)]
pub struct NamedCells {
    /// What they wrote, for the message if it matches nothing.
    pub selector: String,
    pub ids: BTreeSet<CellId>,
}

/// How the attempt of a running cell ended.
#[derive(Clone, Debug)]
pub struct AttemptEnd {
    pub cell: CellId,
    pub verdict: Verdict,
    pub why: Option<String>,
    /// How often the pipeline lets the cell run again after a failure.
    pub retries: u32,
    /// No other runner would do better, so the cell does not run again.
    pub is_final: bool,
    pub declared_gpu: bool,
    pub sick_gpus: SickGpus,
}

impl AttemptEnd {
    /// An end with nothing more to say, of a cell that has no retries.
    pub fn new(cell: CellId, verdict: Verdict) -> Self {
        Self {
            cell,
            verdict,
            why: None,
            retries: 0,
            is_final: false,
            declared_gpu: false,
            sick_gpus: SickGpus::default(),
        }
    }
}

/// How many attempts have left a healthy GPU sick since the run was last queued. Both are zero unless this one did.
#[derive(Clone, Copy, Debug, Default)]
pub struct SickGpus {
    pub by_cell: u32,
    pub by_run: u32,
}
