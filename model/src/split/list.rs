//! Reads and compares lists of items.

use std::collections::HashSet;

use itertools::Itertools;
use weft_pipelines::text::some_of;

use crate::text::clip;

pub const MAX_ITEMS: usize = 100_000;
pub const MAX_LIST_BYTES: usize = 16 << 20;
const MAX_ITEM_BYTES: usize = 4000;
const MAX_QUOTED: usize = 100;

/// Each completes "its `split` command ...".
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidList {
    #[error("printed nothing, so no test would run; it must print one test or file a line")]
    Empty,
    #[error("printed more than {MAX_ITEMS} items; list files or suites, and not single tests")]
    TooMany,
    #[error("printed more than {} MiB; list files or suites, and not single tests", MAX_LIST_BYTES >> 20)]
    TooLarge,
    #[error(
        "printed a line of more than {MAX_ITEM_BYTES} bytes, starting {0:?}; print one item a line"
    )]
    TooLong(String),
    #[error(
        "printed {0:?}, which is not plain text; turn its colours off, and print one item a line"
    )]
    NotText(String),
    #[error("printed an item twice")]
    Repeated,
}

/// The items in what a command printed, in their order. Blank lines, surrounding space and repeats do not count.
pub fn read_list(printed: &str) -> Result<Vec<String>, InvalidList> {
    let lines = printed.lines().map(str::trim);
    let items = lines.filter(|line| !line.is_empty()).unique();
    let items = items.take(MAX_ITEMS + 1).map(str::to_owned).collect_vec();
    check(&items).map(|()| items)
}

/// Whether these could have come from [`read_list`].
pub fn check(items: &[String]) -> Result<(), InvalidList> {
    let is_not_text = |letter: char| letter.is_control() || letter == char::REPLACEMENT_CHARACTER;
    if items.is_empty() {
        Err(InvalidList::Empty)
    } else if items.len() > MAX_ITEMS {
        Err(InvalidList::TooMany)
    } else if items.iter().map(String::len).sum::<usize>() > MAX_LIST_BYTES {
        Err(InvalidList::TooLarge)
    } else if let Some(item) = items.iter().find(|item| item.len() > MAX_ITEM_BYTES) {
        Err(InvalidList::TooLong(clip(item, MAX_QUOTED)))
    } else if let Some(item) = items
        .iter()
        .find(|item| item.is_empty() || item.contains(is_not_text))
    {
        Err(InvalidList::NotText(clip(item, MAX_QUOTED)))
    } else if !items.iter().all_unique() {
        Err(InvalidList::Repeated)
    } else {
        Ok(())
    }
}

/// How `own` differs from `other`, in words. Their order does not count, since `find` has none.
pub fn difference(own: &[String], other: &[String]) -> Option<String> {
    let only_in = |one: &[String], other: &[String]| {
        let other: HashSet<&String> = other.iter().collect();
        let only = one.iter().filter(|item| !other.contains(item));
        some_of(only.map(|item| clip(item, MAX_QUOTED)))
    };
    let parts = [("has", only_in(own, other)), ("lacks", only_in(other, own))];
    let parts = parts.iter().filter(|(_, items)| !items.is_empty());
    let words = parts
        .map(|(verb, items)| format!("{verb} {items}"))
        .join(", and ");
    (!words.is_empty()).then_some(words)
}
