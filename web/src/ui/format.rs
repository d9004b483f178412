//! Numbers, times and names, as people read them.

use std::borrow::Cow;

use chrono::TimeDelta;
use maud::{Markup, html};
use weft_pipelines::{Os, Vendor, Version, catalog};
use weft_protocol::{Sha, Timestamp};

use crate::Context;

/// "1,234,567".
pub(crate) fn number(value: u64) -> String {
    let digits = value.to_string();
    let mut text = String::new();
    for (place, digit) in digits.chars().enumerate() {
        if place > 0 && (digits.len() - place).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// "1 cell", "2,000 cells".
pub(crate) fn count(value: usize, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        number(value as u64),
        if value == 1 { "" } else { "s" }
    )
}

pub(crate) fn size(bytes: u64) -> String {
    match [("GB", 1e9), ("MB", 1e6), ("kB", 1e3)]
        .into_iter()
        .find(|(_, unit)| bytes as f64 >= *unit)
    {
        Some((name, unit)) => format!("{:.1} {name}", bytes as f64 / unit),
        None => format!("{bytes} B"),
    }
}

/// In its two largest units: "4m 12s".
pub(crate) fn duration(span: TimeDelta) -> String {
    match span.num_seconds() {
        ..1 => format!("{}ms", span.num_milliseconds().max(0)),
        seconds @ 1..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds @ 3600..86_400 => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d {}h", seconds / 86_400, seconds / 3600 % 24),
    }
}

pub(crate) fn milliseconds(ms: u32) -> String {
    duration(TimeDelta::milliseconds(ms.into()))
}

/// How long something took, or has taken so far.
pub(crate) fn elapsed(cx: &Context, start: Timestamp, end: Option<Timestamp>) -> String {
    duration(end.unwrap_or(cx.now) - start)
}

/// "5 min ago", with the exact time behind it.
pub(crate) fn ago(cx: &Context, time: Timestamp) -> Markup {
    let text = match (cx.now - time).num_minutes() {
        ..1 => "just now".to_owned(),
        minutes @ 1..60 => format!("{minutes} min ago"),
        minutes @ 60..1440 => format!("{} h ago", minutes / 60),
        minutes @ 1440..86_400 => format!("{} ago", count(minutes as usize / 1440, "day")),
        _ => time.format("%-d %b %Y").to_string(),
    };
    html! { time datetime=(time.format("%FT%TZ")) title=(time.format("%F %T UTC")) { (text) } }
}

pub(crate) fn commit(sha: &Sha) -> Markup {
    html! { code.sha title=(sha) { (sha.short()) } }
}

/// One of Weft's own sentences, in which backticks enclose code.
pub(crate) fn prose(text: &str) -> Markup {
    if !text.matches('`').count().is_multiple_of(2) {
        return html! { (text) };
    }
    html! {
        @for (place, part) in text.split('`').enumerate() {
            @if place % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

/// An error's message. It gets a capital only if it starts with a common word, since a name must keep its spelling.
pub(crate) fn message(text: &str) -> Markup {
    const COMMON_WORDS: [&str; 16] = [
        "a", "an", "ask", "cannot", "name", "no", "only", "run", "sign", "text", "that", "the",
        "there", "this", "unknown", "you",
    ];
    let mut text = text.to_owned();
    if text
        .split_once(' ')
        .is_some_and(|(first, _)| COMMON_WORDS.contains(&first))
    {
        text[..1].make_ascii_uppercase();
    }
    prose(&text)
}

/// `word` as one argument of a shell command.
pub(crate) fn shell_word(word: &str) -> Cow<'_, str> {
    // Only a NUL is refused, which no stored name holds.
    shlex::try_quote(word).unwrap_or_default()
}

/// "CUDA 12.8".
pub(crate) fn toolkit(vendor: Vendor, version: &Version) -> String {
    format!("{} {version}", vendor.toolkit_title())
}

/// An architecture and its family.
pub(crate) fn arch_name(heading: &str) -> Markup {
    let (arch, _) = Os::split_heading(heading);
    html! { span.arch-name { b { (heading) } @if let Some(family) = family(arch) { " " small { (family) } } } }
}

/// "Hopper", "CDNA2".
fn family(arch: &str) -> Option<String> {
    let name = catalog::family(arch)?;
    let initialism = ["cdna", "rdna", "gcn"]
        .iter()
        .any(|start| name.starts_with(start));
    let (upper, rest) = name.split_at_checked(if initialism { name.len() } else { 1 })?;
    Some(upper.to_uppercase() + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_read_well() {
        assert_eq!(
            [0, 999, 1000, 1_234_567].map(number),
            ["0", "999", "1,000", "1,234,567"]
        );
        assert_eq!(
            [12, 1500, 100_000_000].map(size),
            ["12 B", "1.5 kB", "100.0 MB"]
        );
        let spans = [-5, 40, 59_999, 252_000, 3_660_000, 90_000_000]
            .map(|ms| duration(TimeDelta::milliseconds(ms)));
        assert_eq!(spans, ["0ms", "40ms", "59s", "4m 12s", "1h 1m", "1d 1h"]);
    }

    #[test]
    fn only_paired_backticks_make_code() {
        assert_eq!(
            prose("run `weft <x>` now").into_string(),
            "run <code>weft &lt;x&gt;</code> now"
        );
        assert_eq!(
            prose("undefined reference to `f'").into_string(),
            "undefined reference to `f'"
        );
    }

    #[test]
    fn architectures_name_their_family() {
        assert_eq!(
            ["sm_90", "gfx90a"].map(|arch| family(arch).unwrap()),
            ["Hopper", "CDNA2"]
        );
    }
}
