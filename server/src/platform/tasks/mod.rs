//! Work that must outlive a server: the inbox, the outbox and all that lies between.
//!
//! A task is stored with the change that calls for it. It runs at least once, so it must be safe to repeat. One task
//! runs at a time for each key; one that is asked for again meanwhile runs once more. Each module declares its own
//! tasks, and `wiring` says who carries them out.

mod executor;
mod queue;

use serde::{Deserialize, Serialize};
use weft_protocol::{RepoId, Timestamp};

pub(crate) use executor::work;
pub(crate) use queue::follow_clock_back;
pub(super) use queue::{NewTask, store};

/// A piece of work. It is stored as JSON with its kind under `task`, so a released kind must stay readable.
pub(crate) trait Task: Serialize {
    /// The value of `task`, for an enum whose own variants are told apart by another key.
    const FAMILY: Option<&'static str> = None;

    fn place(&self) -> Place;
}

/// Where a task waits.
pub(crate) struct Place {
    pub lane: Lane,
    pub track: Track,
    pub repo: Option<RepoId>,
    pub key: String,
}

impl Place {
    /// A place on the ordinary track.
    pub(crate) fn new(lane: Lane, repo: impl Into<Option<RepoId>>, key: impl Into<String>) -> Self {
        Self {
            lane,
            track: Track::Ordinary,
            repo: repo.into(),
            key: key.into(),
        }
    }

    pub(crate) fn on(self, track: Track) -> Self {
        Self { track, ..self }
    }
}

/// Each lane has its own workers, so that slow work in one never holds up another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Lane {
    Inbox,
    Work,
    Upkeep,
    Outbox,
}

impl Lane {
    pub(crate) const ALL: [Self; 4] = [Self::Inbox, Self::Work, Self::Upkeep, Self::Outbox];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Inbox => "inbox",
            Self::Work => "work",
            Self::Upkeep => "upkeep",
            Self::Outbox => "outbox",
        }
    }
}

/// Within a lane, each track has its own share of workers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, sqlx::Type)]
#[repr(i16)]
pub(crate) enum Track {
    /// It may take back a green gate. A task that puts itself off moves to the ordinary track.
    Urgent = 0,
    #[default]
    Ordinary = 1,
    /// It waits for a git remote, which may hang.
    Slow = 2,
}

/// What a task knows of its own history.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Try {
    /// How often in a row it has failed. After an error it runs again, later each time.
    pub failures: u32,
    pub track: Track,
    /// When it was first asked for.
    pub since: Timestamp,
}

/// What becomes of a task that did not fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Next {
    Done,
    At(Timestamp),
}
