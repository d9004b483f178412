//! `/weft quarantine`, which is written as on the command line, or in short like `/weft waive`.

use std::collections::HashMap;

use itertools::Itertools;
use weft_protocol::{AddQuarantine, QuarantineReport, RemoveQuarantine};

use super::parse::{around_because, first_word, unquoted};
use crate::audit::{self, Requester};
use crate::forge::markdown::{code, prose, text_with_references};
use crate::platform::Platform;
use crate::platform::error::Result;
use crate::quarantine;
use crate::repos::Repo;

pub(super) const USAGE: &str = " add TEST --cells SELECTOR --reason TEXT";
const FLAGS: [&str; 3] = ["--cells", "--reason", "--until"];
const MAX_LISTED: usize = 50;

#[derive(Debug, PartialEq)]
pub(super) enum Request {
    Add(AddQuarantine),
    List,
    Remove(RemoveQuarantine),
}

/// Reads what follows the word `quarantine`. A value runs up to the next flag, so it needs no quotes.
pub(super) fn read(text: &str) -> Result<Request, String> {
    let (verb, rest) = first_word(text);
    let verb = verb.to_lowercase();
    let rest = if matches!(verb.as_str(), "add" | "remove") {
        rest
    } else {
        text
    };
    let (test, mut flags) = split_at_flags(rest);
    let mut value = |flag| {
        flags
            .remove(flag)
            .filter(|value| !value.is_empty())
            .map(str::to_owned)
    };
    let request = match verb.as_str() {
        "list" if test.eq_ignore_ascii_case("list") => Some(Request::List),
        _ if test.is_empty() => None,
        "remove" => Some(Request::Remove(RemoveQuarantine {
            test: test.to_owned(),
            cells: value("--cells"),
        })),
        _ => {
            let until = value("--until").map(|day| day.parse()).transpose();
            let until = until.map_err(|_| "write the day of `--until` as YYYY-MM-DD")?;
            let long = value("--cells")
                .zip(value("--reason"))
                .map(|(cells, reason)| [test.to_owned(), cells, reason]);
            let parts = long.or_else(|| read_short(test));
            parts.map(|[test, cells, reason]| {
                Request::Add(AddQuarantine {
                    test,
                    cells,
                    reason,
                    until,
                })
            })
        }
    };
    request.ok_or_else(|| format!("write it as `/weft quarantine{USAGE}`, `/weft quarantine list` or `/weft quarantine remove TEST`"))
}

/// Reads `TEST on SELECTOR because REASON`.
fn read_short(text: &str) -> Option<[String; 3]> {
    let (what, reason) = around_because(text)?;
    let (test, cells) = what.rsplit_once(" on ")?;
    Some([unquoted(test), unquoted(cells), reason].map(str::to_owned))
}

/// What stands before the first flag, and the value of each.
fn split_at_flags(text: &str) -> (&str, HashMap<&'static str, &str>) {
    let place_of = |flag: &'static str| {
        let stands_alone = |at: &usize| {
            text[..*at].ends_with(char::is_whitespace)
                && text[at + flag.len()..].starts_with([' ', '=', '\u{a0}'])
        };
        text.match_indices(flag)
            .map(|(at, _)| at)
            .find(stands_alone)
            .map(|at| (at, flag))
    };
    let (mut rest, mut values) = (text, HashMap::new());
    for (at, flag) in FLAGS.into_iter().filter_map(place_of).sorted().rev() {
        values.insert(
            flag,
            without_quotes(rest[at + flag.len()..].trim_start_matches('=')),
        );
        rest = &rest[..at];
    }
    (without_quotes(rest), values)
}

/// Takes off quotes only if they enclose all of it, since a reason may end in a quoted word.
fn without_quotes(text: &str) -> &str {
    let text = text.trim();
    let pairs = [('`', '`'), ('"', '"'), ('\'', '\''), ('“', '”')];
    let inside = |(open, close)| {
        text.strip_prefix(open)?
            .strip_suffix(close)
            .filter(|inside| !inside.contains(close))
    };
    pairs.into_iter().find_map(inside).unwrap_or(text)
}

impl Request {
    /// Gives what its author should be told.
    pub(super) async fn carry_out(
        self,
        platform: &Platform,
        requester: Requester<'_>,
        repo: &Repo,
    ) -> Result<String> {
        if audit::is_done(platform, requester).await? {
            return Ok(String::new());
        }
        Ok(match self {
            Self::Add(add) => {
                let added = quarantine::add(platform, requester, repo, &add).await?;
                format!(
                    "{} To run the cells that have failed again, comment `/weft retry`.",
                    prose(&added.as_added())
                )
            }
            Self::Remove(which) => {
                let removed = quarantine::remove(platform, requester, repo, &which).await?;
                removed.iter().map(|it| prose(&it.as_removed())).join(" ")
            }
            Self::List => list(&quarantine::reports(platform, repo).await?),
        })
    }
}

fn list(reports: &[QuarantineReport]) -> String {
    let item = |QuarantineReport {
                    quarantine, why, ..
                }: &QuarantineReport| {
        let (test, cells) = (code(&quarantine.test), code(&quarantine.cells));
        format!(
            "- {test} on {cells}, {} ({})",
            text_with_references(&quarantine.in_words()),
            prose(why)
        )
    };
    let items = reports.iter().take(MAX_LISTED).map(item).join("\n");
    match reports.len() {
        0 => "No test is quarantined.".to_owned(),
        1..=MAX_LISTED => items,
        all => format!(
            "{items}\n\nFor the other {}, see `weft quarantine list`.",
            all - MAX_LISTED
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quarantine_is_read_as_on_the_command_line_or_in_short() {
        let add = || {
            Ok(Request::Add(AddQuarantine {
                test: "ops.gemm[a b]".into(),
                cells: "amd job=test".into(),
                reason: "It's `flaky`".into(),
                until: "2027-01-31".parse().ok(),
            }))
        };
        for text in [
            "add ops.gemm[a b] --cells amd job=test --reason It's `flaky` --until 2027-01-31",
            "ADD `ops.gemm[a b]` --until=2027-01-31 --reason “It's `flaky`” --cells 'amd job=test'",
            "ops.gemm[a b] on amd job=test because It's `flaky` --until 2027-01-31",
        ] {
            assert_eq!(read(text), add(), "{text}");
        }
        assert_eq!(read("List"), Ok(Request::List));
        let remove = RemoveQuarantine {
            test: "a.b".into(),
            cells: Some("amd".into()),
        };
        assert_eq!(read("remove a.b --cells amd"), Ok(Request::Remove(remove)));
    }

    #[test]
    fn a_part_that_is_missing_is_never_guessed() {
        for text in [
            "",
            "add",
            "remove",
            "a.b",
            "add a.b --cells amd",
            "add a.b --reason x",
            "a.b because x",
            "add --cells a --reason x",
        ] {
            assert!(read(text).unwrap_err().starts_with("write it as"), "{text}");
        }
        assert!(
            read("add a --cells amd --reason x --until soon")
                .unwrap_err()
                .contains("YYYY-MM-DD")
        );
    }
}
