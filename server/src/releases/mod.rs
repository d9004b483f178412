//! The release board: whether a branch's tip or a tag is ready to ship, what it was tested on, and its notes.

mod backlog;
mod board;
mod evidence;
mod follow_ups;
mod green;
mod items;
mod list;
mod matrix;
mod notes;
mod quarantined;
mod readiness;
mod sizes;
mod standing;
mod subject;
mod support;
mod tags;

pub(crate) use board::{board, prompt_board, recent_board, require_known, support};
pub(crate) use follow_ups::accept;
pub(crate) use green::{green, green_as_known};
pub(crate) use list::{list, tag_names};
pub(crate) use notes::notes;
pub(crate) use support::markdown as support_table;
pub(crate) use tags::{ReleaseTask, on_end, on_tag};
