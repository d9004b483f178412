//! How each state is shown: always by a shape and a word, with colour on top.

use maud::{Markup, html};
use weft_protocol::{AttemptStatus, CellStatus, Finding, Health, RunCell, RunStatus, TestOutcome};

use super::Icon;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tone {
    Good,
    Bad,
    Warn,
    Busy,
    /// Compiled, and never run on its hardware.
    Built,
    Plain,
}

impl Tone {
    pub(crate) fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Warn => "warn",
            Self::Busy => "busy",
            Self::Built => "built",
            Self::Plain => "plain",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Look {
    pub tone: Tone,
    pub icon: Icon,
    pub word: &'static str,
}

impl Look {
    pub(crate) const NOT_RUN: Self = Self::new(Tone::Plain, Icon::Dash, "Not run");

    pub(crate) const fn new(tone: Tone, icon: Icon, word: &'static str) -> Self {
        Self { tone, icon, word }
    }
}

pub(crate) fn badge(look: impl Into<Look>) -> Markup {
    let Look { tone, icon, word } = look.into();
    html! { span.badge.(tone.class()) { (icon) (word) } }
}

/// A state as a shape alone, for dense charts. `about` is its name for those who point at it or cannot see it.
pub(crate) fn square(look: Look, href: &str, about: &str) -> Markup {
    html! { a.square.(look.tone.class()) href=(href) title=(about) { (look.icon) } }
}

/// What the squares mean.
pub(crate) fn legend(looks: impl IntoIterator<Item = Look>) -> Markup {
    html! {
        ul.legend aria-label="Legend" {
            @for look in looks { li { span.square.(look.tone.class()) { (look.icon) } (look.word) } }
        }
    }
}

impl From<RunStatus> for Look {
    fn from(status: RunStatus) -> Self {
        match status {
            RunStatus::AwaitingApproval => Self::new(Tone::Warn, Icon::Lock, "Needs approval"),
            RunStatus::Running => CellStatus::Running.into(),
            RunStatus::Passed => CellStatus::Passed.into(),
            RunStatus::Failed => CellStatus::Failed.into(),
            RunStatus::Cancelled => CellStatus::Cancelled.into(),
        }
    }
}

impl From<CellStatus> for Look {
    fn from(status: CellStatus) -> Self {
        match status {
            CellStatus::Waiting => Self::new(Tone::Plain, Icon::Dots, "Waiting"),
            CellStatus::Queued => Self::new(Tone::Plain, Icon::Clock, "Queued"),
            CellStatus::Running => Self::new(Tone::Busy, Icon::Spinner, "Running"),
            CellStatus::Passed => Self::new(Tone::Good, Icon::Check, "Passed"),
            CellStatus::Failed => Self::new(Tone::Bad, Icon::Cross, "Failed"),
            CellStatus::TimedOut => Self::new(Tone::Bad, Icon::Hourglass, "Timed out"),
            CellStatus::Errored => Self::new(Tone::Warn, Icon::Alert, "Errored"),
            CellStatus::NoRunner => Self::new(Tone::Warn, Icon::Question, "No runner"),
            CellStatus::Blocked => Self::new(Tone::Plain, Icon::Slash, "Blocked"),
            CellStatus::Cancelled => Self::new(Tone::Plain, Icon::Stop, "Cancelled"),
            CellStatus::Waived => Self::new(Tone::Warn, Icon::Flag, "Waived"),
        }
    }
}

/// A cell that passed for an architecture without touching its GPU has built it, and no more.
impl From<&RunCell> for Look {
    fn from(cell: &RunCell) -> Self {
        if cell.status == CellStatus::Passed
            && cell.cell.spec.gpus == 0
            && !cell.cell.archs.is_empty()
        {
            return Self::new(Tone::Built, Icon::Box, "Built");
        }
        cell.status.into()
    }
}

impl From<AttemptStatus> for Look {
    fn from(status: AttemptStatus) -> Self {
        Self::from(match status {
            AttemptStatus::Running => CellStatus::Running,
            AttemptStatus::Passed => CellStatus::Passed,
            AttemptStatus::Failed => CellStatus::Failed,
            AttemptStatus::TimedOut => CellStatus::TimedOut,
            AttemptStatus::Errored => CellStatus::Errored,
            AttemptStatus::Cancelled => CellStatus::Cancelled,
        })
    }
}

impl From<Health> for Look {
    fn from(health: Health) -> Self {
        match health {
            Health::Failing => Self::new(Tone::Bad, Icon::Cross, "Failing"),
            Health::Running => Self::new(Tone::Busy, Icon::Spinner, "In progress"),
            Health::Incomplete => Self::new(Tone::Warn, Icon::Alert, "Incomplete"),
            Health::Waived => CellStatus::Waived.into(),
            Health::Tested => Self::new(Tone::Good, Icon::Check, "Tested"),
            Health::Built => Self::new(Tone::Built, Icon::Box, "Built, not run"),
        }
    }
}

impl From<Finding> for Look {
    fn from(finding: Finding) -> Self {
        match finding {
            Finding::New => Self::new(Tone::Bad, Icon::Alert, "New failure"),
            Finding::Preexisting => Self::new(Tone::Plain, Icon::Clock, "Already failing"),
            Finding::Flaky => Self::new(Tone::Warn, Icon::Wave, "Flaky"),
            Finding::Infrastructure => Self::new(Tone::Warn, Icon::Alert, "Infrastructure"),
            Finding::Unknown => Self::new(Tone::Plain, Icon::Question, "No baseline"),
        }
    }
}

impl From<TestOutcome> for Look {
    fn from(outcome: TestOutcome) -> Self {
        match outcome {
            TestOutcome::Failed => CellStatus::Failed.into(),
            TestOutcome::ExpectedFailure => Self::new(Tone::Warn, Icon::Flag, "Failed as expected"),
            TestOutcome::UnexpectedPass => Self::new(Tone::Busy, Icon::Info, "Passed unexpectedly"),
            TestOutcome::Flaky => Finding::Flaky.into(),
            TestOutcome::Passed => CellStatus::Passed.into(),
            TestOutcome::Skipped => Self::new(Tone::Plain, Icon::Dash, "Skipped"),
        }
    }
}
