//! States and kinds, spelled the same in JSON, in the database and on the command line.

use crate::words;

words! {
    RunStatus { AwaitingApproval, Running, Passed, Failed, Cancelled }

    CellStatus {
        /// For its needs, or for approval.
        Waiting,
        Queued,
        Running,
        Passed,
        Failed,
        TimedOut,
        /// The infrastructure failed, not the code.
        Errored,
        NoRunner,
        /// A need did not pass.
        Blocked,
        Cancelled,
        Waived,
    }

    AttemptStatus { Running, Passed, Failed, TimedOut, Errored, Cancelled }

    /// How a runner says that an attempt ended.
    Verdict {
        Passed,
        Failed,
        TimedOut,
        /// The runner's fault: the cell runs again, three times at most.
        Errored,
        /// The worker was told to stop: the cell runs again, and this attempt is not counted.
        HandedBack,
    }

    /// Why a run ended as it did, where its cells do not say.
    EndCause {
        /// The change cannot be planned: it conflicts, or its pipeline is missing or broken.
        Change,
        /// Git, GitHub, the blob store or the server failed, so the run says nothing about the change.
        Infrastructure,
        /// The pull request is a draft, and the pipeline leaves cells out of drafts.
        Draft,
        /// A cause that a later release added.
        #[serde(other)]
        Other,
    }

    /// What cells say of one architecture. The first that applies holds.
    Health {
        Failing,
        Running,
        /// A cell gave no result: it had no runner, was cancelled or blocked, or the infrastructure failed.
        Incomplete,
        Waived,
        /// A cell passed on such a GPU.
        Tested,
        /// Built, not run.
        Built,
    }

    Finding { New, Preexisting, Flaky, Infrastructure, Unknown }

    /// What started a run.
    RunEvent {
        PullRequest,
        MergeGroup,
        Push,
        Pick,
        Manual,
        Schedule,
        /// Tries another run's failed cells on its base.
        Baseline,
        /// One step of a search for the commit that broke a cell.
        Bisect,
        Tag,
    }

    Role { Admin, Maintainer, Viewer, Worker }
}

impl RunStatus {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::AwaitingApproval | Self::Running)
    }
}

impl CellStatus {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Waiting | Self::Queued | Self::Running)
    }

    /// Whether a required cell in this state lets the gate pass.
    pub fn satisfies_gate(self) -> bool {
        matches!(self, Self::Passed | Self::Waived)
    }

    /// Whether it has ended in a way that would hold up the gate, were it required.
    pub fn did_not_pass(self) -> bool {
        self.is_finished() && !self.satisfies_gate()
    }

    /// Whether it did not pass, for another reason than being cancelled.
    pub fn is_failure(self) -> bool {
        self.did_not_pass() && self != Self::Cancelled
    }

    /// Whether its script ran and did not pass.
    pub fn is_script_failure(self) -> bool {
        matches!(self, Self::Failed | Self::TimedOut)
    }
}

impl RunEvent {
    /// Whether such a run writes the gate.
    pub fn gates(self) -> bool {
        matches!(self, Self::PullRequest | Self::MergeGroup)
    }

    /// Whether such a run leaves a check on its commit that is named after the event.
    pub fn marks_commit(self) -> bool {
        matches!(self, Self::Push | Self::Tag | Self::Schedule)
    }

    /// Whether such a run tests a branch as it is, and so belongs to that branch's history.
    pub fn tests_branch(self) -> bool {
        matches!(self, Self::Push | Self::Manual | Self::Schedule)
    }

    /// Whether such a run starts again by itself after an outage has failed it. The others were asked for by somebody,
    /// or by another run, who has had the failure as an answer.
    pub fn outlasts_outages(self) -> bool {
        self.gates() || matches!(self, Self::Push | Self::Schedule | Self::Tag)
    }

    /// Whether such a run only tries cells for the sake of another run.
    pub fn explains_another(self) -> bool {
        matches!(self, Self::Baseline | Self::Bisect)
    }
}

impl From<Verdict> for AttemptStatus {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Passed => Self::Passed,
            Verdict::Failed => Self::Failed,
            Verdict::TimedOut => Self::TimedOut,
            Verdict::Errored | Verdict::HandedBack => Self::Errored,
        }
    }
}
