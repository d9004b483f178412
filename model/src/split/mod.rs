//! The items that a job's `split` lists, and how they are dealt out to its shards.

mod deal;
mod list;
mod pytest;
#[cfg(test)]
mod tests;

pub use deal::{ItemOutcome, ItemPast, deal};
pub use list::{InvalidList, MAX_ITEMS, MAX_LIST_BYTES, check, difference, read_list};
pub use pytest::NodeId;

/// Names the file that holds a shard's share.
pub const VARIABLE: &str = "WEFT_TESTS";
