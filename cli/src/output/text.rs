//! Other people's text made harmless, and numbers put into words.

use std::fmt;

use chrono::{TimeDelta, Utc};
use itertools::Itertools;
use weft_protocol::Timestamp;

/// Text on one line, which cannot move the cursor, change colours or reverse what follows.
pub(crate) struct Text<'a>(pub &'a str);

/// Like [`Text`], but it keeps its lines.
pub(crate) struct Lines<'a>(pub &'a str);

impl Text<'_> {
    /// For a title in a table.
    pub(crate) fn shortened(&self) -> String {
        const WIDTH: usize = 64;
        console::truncate_str(&self.to_string(), WIDTH, "…").into_owned()
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let harmless = self.0.chars().map(|c| match c {
            '\n' | '\r' | '\t' => ' ',
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
            c if c.is_control() => char::REPLACEMENT_CHARACTER,
            c => c,
        });
        f.pad(&harmless.collect::<String>())
    }
}

impl fmt::Display for Lines<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.lines().map(|line| Text(line).to_string()).join("\n"))
    }
}

/// A state's name with spaces for its underscores.
pub(crate) fn words(state: impl fmt::Display) -> String {
    state.to_string().replace('_', " ")
}

pub(crate) fn declared(declared: bool) -> &'static str {
    if declared { " (declared)" } else { "" }
}

/// "1 cell", "2 cells".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "40s", "3m 05s", "2h 10m", "12d".
pub(crate) fn span(length: TimeDelta) -> String {
    match length.num_seconds().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds @ ..172_800 => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// "3m ago".
pub(crate) fn ago(time: Timestamp) -> String {
    format!(
        "{} ago",
        span(Utc::now() - time)
            .split(' ')
            .next()
            .unwrap_or_default()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_drive_the_terminal() {
        assert_eq!(
            Text("a\x1b[2J\u{9b}\u{202e}\r\nb").to_string(),
            "a\u{fffd}[2J\u{fffd}\u{fffd}  b"
        );
        assert_eq!(Lines("a\x07\r\nb\n").to_string(), "a\u{fffd}\nb");
    }

    #[test]
    fn spans_keep_two_units() {
        let spans = [-5, 59, 185, 7800, 1_036_800].map(|seconds| span(TimeDelta::seconds(seconds)));
        assert_eq!(spans, ["0s", "59s", "3m 05s", "2h 10m", "12d"]);
    }
}
