//! Runs, from their creation to their verdict. This is the only module that changes the state of a run, its cells or
//! their attempts.
//!
//! A change is a [`Command`] to a [`Locked`] run: `store` loads the run, `weft_model` decides, and `store` writes the
//! answer together with the [`Event`]s that it causes. Only a claim goes without the run's lock.

mod actions;
pub(crate) mod artifacts;
pub(crate) mod attempts;
mod events;
mod forecast;
mod inputs;
pub(crate) mod logs;
mod rank;
mod search;
mod selection;
mod store;
mod times;
mod view;

pub(crate) use actions::{approve, cancel_by, move_to_front, request, retry, waive};
pub(crate) use events::Event;
pub(crate) use forecast::{add_forecast, add_queue_places};
pub(crate) use inputs::{Detached, Inputs, MAX_TITLE, NewRun, QueuedPull, comparison_id};
#[cfg(test)]
pub(crate) use rank::{PRIORITY_GAP, Priority, delays};
pub(crate) use search::list;
pub(crate) use selection::{ToRetry, ToWaive};
pub(crate) use store::{
    Comparison, HeldCell, Locked, Pass, Prepared, RunRecord, Start, Swept, apply, create,
    forget_blobs, give_up_on_runners, held_cells, lock, mark_swept, record, record_passes,
    resume_planning, start_attempts, start_deploys_in_turn, waivers_on_branch,
};
pub(crate) use times::{forget_times, record_times};
pub(crate) use view::{
    Overview, around_cell, outline, overviews, repo_of, specs, stored_pipeline, summary, tally,
    until_explained,
};
pub(crate) use weft_model::run::Command;

use crate::platform::error::Error;

fn not_found(run: weft_protocol::RunId) -> Error {
    Error::NotFound(format!("there is no run {run}; see `weft runs`"))
}
