//! Small pieces of the sentences in reasons and errors.

use std::fmt::Display;

use itertools::Itertools;

const SHOWN_CHARS: usize = 80;
const SHOWN_ITEMS: usize = 5;
const REASON_BYTES: usize = 1000;

/// The candidate that `word` most likely misspells.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let allowed = (word.len() / 3).clamp(1, 4);
    let close_in_length = candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= allowed);
    let scored = close_in_length.map(|candidate| {
        (
            strsim::osa_distance(&word, &candidate.to_lowercase()),
            candidate,
        )
    });
    scored
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, best)| best)
}

/// "did you mean ...?", or else what there is to choose from.
pub(crate) fn suggest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str> + Clone,
) -> String {
    match nearest(word, candidates.clone()) {
        Some(best) => format!("did you mean `{best}`?"),
        None => format!("use one of: {}", candidates.into_iter().take(40).join(", ")),
    }
}

/// Somebody's text in backticks, cut short and with no control characters.
pub(crate) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(SHOWN_CHARS).map(printable).collect();
    format!(
        "`{shown}{}`",
        if text.chars().nth(SHOWN_CHARS).is_some() {
            "..."
        } else {
            ""
        }
    )
}

/// A reason is copied into every cell that it concerns, so it must not grow with the file.
pub(crate) fn clipped(mut reason: String) -> String {
    if reason.len() > REASON_BYTES {
        reason.truncate(reason.floor_char_boundary(REASON_BYTES));
        reason.push_str("...");
        reason.shrink_to_fit();
    }
    reason
}

pub(crate) fn printable(c: char) -> char {
    if c.is_control() { ' ' } else { c }
}

/// "a, b, c, d, e and 7 more".
pub fn some_of<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items
        .by_ref()
        .take(SHOWN_ITEMS)
        .map(|item| item.to_string())
        .collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A size in MiB as GiB, to one decimal place.
pub fn gibibytes(mib: u64) -> String {
    format!("{} GiB", (mib as f64 / 102.4).round() / 10.0)
}
