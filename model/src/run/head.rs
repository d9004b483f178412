//! The state of a run, apart from its cells.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use weft_pipelines::CellId;

use crate::{EndCause, Refusal, RunEvent, RunId, RunStatus, Timestamp};

/// How long a run waits for git, GitHub or the blob store before it fails.
pub const OUTAGE_LIMIT: TimeDelta = TimeDelta::minutes(15);

/// Counts the changes to what a plan depends on besides the commits: labels, title, draft state and requests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct InputsVersion(pub i64);

/// The state of a run, apart from its cells.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    pub id: RunId,
    pub event: RunEvent,
    pub status: RunStatus,
    /// Why it ended, where its cells do not say.
    pub cause: Option<EndCause>,
    pub fork: bool,
    pub approved: bool,
    /// A newer run has taken its place, so it never goes on.
    pub superseded: bool,
    pub inputs_version: InputsVersion,
    pub plan: Option<PlanState>,
    /// `fail_fast` has cancelled cells, which start again once no required cell stands failed.
    pub failed_fast: bool,
    /// What it is waiting for, or has failed for want of.
    pub outage: Option<Outage>,
    /// Its cells' places in the queue count from here.
    pub queued_at: Timestamp,
}

/// What a run's state needs to know of its plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlanState {
    /// The inputs that it was made from.
    pub version: InputsVersion,
    pub cut_for_draft: bool,
    pub fail_fast: bool,
}

/// Git, GitHub or the blob store does not answer. It is stored as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outage {
    pub since: Timestamp,
    pub why: String,
    /// The running cell that it holds up, or `None` if it holds up the plan.
    pub cell: Option<CellId>,
}

impl Head {
    /// A run that has just been asked for.
    pub fn new(id: RunId, event: RunEvent, fork: bool, approved: bool, now: Timestamp) -> Self {
        Self {
            id,
            event,
            status: Self::first_status(fork, approved),
            cause: None,
            fork,
            approved,
            superseded: false,
            inputs_version: InputsVersion::default(),
            plan: None,
            failed_fast: false,
            outage: None,
            queued_at: now,
        }
    }

    /// The status with which a run starts, or goes on after an end.
    pub fn first_status(fork: bool, approved: bool) -> RunStatus {
        if fork && !approved {
            RunStatus::AwaitingApproval
        } else {
            RunStatus::Running
        }
    }

    pub fn needs_approval(&self) -> bool {
        self.fork && !self.approved
    }

    /// Whether it has a plan that was made from its present inputs. Only such a plan can pass.
    pub fn has_current_plan(&self) -> bool {
        self.plan
            .is_some_and(|plan| plan.version == self.inputs_version)
    }

    pub fn is_cut_for_draft(&self) -> bool {
        self.plan.is_some_and(|plan| plan.cut_for_draft)
    }

    /// Whether its first required failure decides it.
    pub fn fails_fast(&self) -> bool {
        self.plan.is_some_and(|plan| plan.fail_fast)
    }

    /// Whether it was cancelled, and so stays ended until a person asks for more. A draft that was cut short shows as
    /// cancelled too, but goes on once it is ready.
    pub fn is_stopped(&self) -> bool {
        self.status == RunStatus::Cancelled && self.cause != Some(EndCause::Draft)
    }

    /// Whether an outage has failed it, and it starts again once that is over.
    pub fn awaits_recovery(&self) -> bool {
        self.status == RunStatus::Failed && self.outage.is_some()
    }

    /// Whether it is waiting for a plan.
    ///
    /// A cancelled run keeps the plan that it has up to date, or its gate could stay green on an older, smaller one.
    pub fn wants_plan(&self) -> bool {
        match self.plan {
            _ if self.superseded => false,
            Some(_) => !self.has_current_plan(),
            None => !self.status.is_finished() || self.awaits_recovery(),
        }
    }

    /// Refuses a run that people can no longer act on.
    pub fn require_not_superseded(&self) -> Result<(), Refusal> {
        if self.superseded {
            Err(Refusal::Superseded(self.id))
        } else {
            Ok(())
        }
    }
}
