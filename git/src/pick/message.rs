//! What commit messages say about other commits: that they carry them, revert them, or merely name them.
//!
//! Patch ids do not survive a squashed batch, so its message is the only record of what is inside.

#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::sync::LazyLock;

use regex::Regex;

use super::CommitRef;
use super::spec::SHORTEST_ID;
use crate::Sha;

pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a valid constant")
}

macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $source:expr;)*) => {
        $($(#[$doc])* static $name: LazyLock<Regex> = LazyLock::new(|| pattern($source));)*
    };
}

patterns! {
    OWN_NUMBER = r"\(#([0-9]+)\)";
    MERGE = r"^\s*Merge pull request #([0-9]+)";
    /// `Revert "SUBJECT"`. GitHub cuts long subjects off with an ellipsis, closing quote and all.
    QUOTING = r#"(?i)^\s*(?:\[[^\]]*\]\s*)*(revert|reapply|reland)\w*:?\s+["“](?:(.*)["”]|(.*)…)"#;
    REFERENCE = concat!(
        r"(?x) (?: /(?<linked>(?:[A-Za-z0-9_.-]+/)?[A-Za-z0-9_.-]+)/pull/ | (?<named>[A-Za-z0-9-]+/[A-Za-z0-9_.-]+)\# | \#",
        r"| (?-u:\b)(?i:prs?|gh|pull\ request)[\ -]? ) (?<number>[0-9]+) (?-u:\b)",
        r"| (?-u:\b) (?<id>[0-9a-f]{7,64}) (?-u:\b)",
    );
    /// A word that makes what follows it the topic of a sentence, and not a thing that was picked.
    ASIDE = concat!(
        r"(?i)\b(?:after|before|since|until|unlike|like|without|except|excluding|not|see|by|in|on|for|to|around|with|",
        r"about|needs?|requires?|skip(?:s|ped|ping)?|drop(?:s|ped)?|fix(?:es|ed)?|closes|resolves|follow-?\s?up(?: of)?|",
        r"(?:regression|breakage|fallout|part|instead) (?:of|from)|not (?:include|contain|pick)\w*)",
        r"\s+(?:the\s+)?(?:(?:pr|commit|issue)s?\s+)?(?:https?://\S*)?$",
    );
    /// What comes before a reference that is a link's text, or a commit in the address of a file.
    IN_A_LINK = r#"(?:<a\s[^<>]*>(?:<code>)?|/(?:blob|tree|blame|raw)/)$"#;
    /// A link in Markdown, from its text on.
    LINK_TEXT = r"^[^\s\]]*\]\(";
    PICKING = r"(?i)\b(?:cherry[- ]?pick|back-?port|pick)";
    TRAILER = r"(?i)^\W*(?:cherry[- ]?picked|back-?ported) from\b";
    BULLET = r"^\s*(?:[-*+•]|[0-9]+[.)])\s+(?:\[[xX]\]\s+)?[*_`]*";
    /// A line that opens with a reference, and has a title or nothing after it.
    ENTRY = r"^\s*`?(?:\(?#[0-9]+\)?|https?://\S+/(?:pull/[0-9]+|commit/[0-9a-f]+)|[0-9a-f]{7,64})`?(?:\s*$|[:,]|\s+[-–(\[#A-Z])";
    REVERTING = r"(?i)^\s*(?:\[[^\]]*\]\s*)*(?:this (?:\w+ ){0,2})?(?:revert|reverts|back out|backs out)\b";
    REVERT_WORD = r"(?i-u)revert|backs? out";
    BARE_NUMBER = r"(?:^|[\s,(|])([0-9]{3,6})(?:$|[,)|]|\s)";
}

#[derive(Clone, Debug)]
pub(super) struct Message {
    pub(super) subject: String,
    body: String,
    may_revert: OnceCell<bool>,
}

/// The ways in which a message can refer to one change.
#[derive(Clone, Debug)]
pub(super) struct Identity<'a> {
    pub(super) pr: Option<u64>,
    pub(super) commits: Vec<&'a Sha>,
    pub(super) subject: &'a str,
    /// `OWNER/NAME`, if known: a number in another repository is another pull request.
    pub(super) repository: Option<&'a str>,
}

impl Message {
    pub(super) fn new(subject: &str, body: &str) -> Self {
        Self {
            subject: subject.to_owned(),
            body: body.to_owned(),
            may_revert: OnceCell::new(),
        }
    }

    /// The pull request that this commit is. A number inside a quoted subject belongs to the quoted commit.
    pub(super) fn pull_request(&self) -> Option<u64> {
        let quoted = QUOTING.find(&self.subject).map_or(0, |found| found.end());
        let found = OWN_NUMBER
            .captures_iter(&self.subject[quoted..])
            .last()
            .or_else(|| MERGE.captures(&self.subject));
        found?[1].parse().ok()
    }

    pub(super) fn refer_to(&self, commit: &Sha) -> CommitRef {
        // The subject of GitHub's merge commit names only a branch; the title is the first line below it.
        let title = MERGE
            .is_match(&self.subject)
            .then(|| self.body.lines().next())
            .flatten();
        let subject = title
            .filter(|title| !title.trim().is_empty())
            .unwrap_or(&self.subject);
        CommitRef {
            pr: self.pull_request(),
            commit: commit.clone(),
            subject: subject.trim().to_owned(),
        }
    }

    /// Whether this commit speaks of `change`, as a fix of it would. Listing it as squashed in does not count.
    pub(super) fn names(&self, change: &Identity) -> bool {
        let lists_it = |line: &str| {
            let own_number = OWN_NUMBER.captures_iter(line).last();
            BULLET.is_match(line)
                && own_number.is_some_and(|found| {
                    change.has_number(&found[1]) && found.get_match().end() == line.trim_end().len()
                })
        };
        let speaks = |line: &str| !lists_it(line) && change.is_mentioned_in(line);
        let is_named = || change.is_mentioned_in(&self.subject) || self.body.lines().any(speaks);
        (self.may_refer_to(change) && is_named()) || self.reverts(change)
    }

    /// Whether the commit's id, or the start of it, is anywhere in this message.
    pub(super) fn has_id(&self, id: &Sha) -> bool {
        self.subject.contains(id.short()) || self.body.contains(id.short())
    }

    /// Every run of digits and the start of every word that could be a commit's id.
    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        [&self.subject, &self.body].into_iter().flat_map(|text| {
            let numbers = text.split(|c: char| !c.is_ascii_digit());
            let words = text.split(|c: char| !c.is_ascii_hexdigit());
            let ids = words.filter_map(|word| word.get(..SHORTEST_ID));
            numbers.filter(|digits| !digits.is_empty()).chain(ids)
        })
    }

    /// Whether the subject, a list item or a `cherry picked from` line says that this commit holds `change`.
    pub(super) fn carries(&self, change: &Identity) -> bool {
        if !self.may_refer_to(change) || self.reverts(change) {
            return false;
        }
        let repeats_subject = change.pr.is_some() && self.has_line_starting(change.subject);
        let lists_it = |line: &str| match BULLET.find(line) {
            Some(bullet) => title_carries(&line[bullet.end()..], change),
            None if line.contains('|') => line.split('|').any(|cell| cell_carries(cell, change)),
            None => (TRAILER.is_match(line) || ENTRY.is_match(line)) && title_carries(line, change),
        };
        title_carries(&self.subject, change) || repeats_subject || self.body.lines().any(lists_it)
    }

    /// Whether this commit, or one squashed into it, undoes `change`.
    pub(super) fn reverts(&self, change: &Identity) -> bool {
        let by_line = |line: &str| {
            line_reverts(
                BULLET
                    .find(line)
                    .map_or(line, |bullet| &line[bullet.end()..]),
                change,
            )
        };
        self.may_revert() && (line_reverts(&self.subject, change) || self.body.lines().any(by_line))
    }

    /// A cheap first sieve: without the change's number or the start of an id, a message can only quote its subject.
    fn may_refer_to(&self, change: &Identity) -> bool {
        let holds = |key: &str| self.subject.contains(key) || self.body.contains(key);
        change.pr.is_some_and(|pr| holds(&pr.to_string()))
            || change.commits.iter().any(|id| holds(id.short()))
    }

    pub(super) fn may_revert(&self) -> bool {
        *self
            .may_revert
            .get_or_init(|| REVERT_WORD.is_match(&self.subject) || REVERT_WORD.is_match(&self.body))
    }

    /// GitHub wraps descriptions at 72 columns, so a title may run over several lines.
    fn has_line_starting(&self, title: &str) -> bool {
        let starts = std::iter::once(0).chain(self.body.match_indices('\n').map(|(at, _)| at + 1));
        let has_title = |rest: &str| {
            let mut words =
                rest[BULLET.find(rest).map_or(0, |bullet| bullet.end())..].split_whitespace();
            title.split_whitespace().all(|word| {
                words.next().map(|next| next.trim_end_matches(['*', '`'])) == Some(word)
            })
        };
        OWN_NUMBER.is_match(title) && starts.map(|at| &self.body[at..]).any(has_title)
    }
}

impl Identity<'_> {
    /// The offsets at which `text` refers to this change. The owner may differ, since a fork has its upstream's history.
    fn places_in<'t>(&'t self, text: &'t str) -> impl Iterator<Item = usize> + 't {
        let project = |name: &str| name.rsplit('/').next().map(str::to_lowercase);
        self.references(text, move |named, ours| project(named) == project(ours))
    }

    /// Whether `text` refers to this change in this very repository, other than as a link's text or in a file's address.
    fn is_mentioned_in(&self, text: &str) -> bool {
        self.references(text, str::eq_ignore_ascii_case).any(|at| {
            let (before, rest) = text.split_at(at);
            let is_link_text = before.ends_with('[') && LINK_TEXT.is_match(rest);
            !is_link_text && !IN_A_LINK.is_match(before)
        })
    }

    fn references<'t>(
        &'t self,
        text: &'t str,
        is_same_repository: impl Fn(&str, &str) -> bool + 't,
    ) -> impl Iterator<Item = usize> + 't {
        REFERENCE.captures_iter(text).filter_map(move |found| {
            let is_ours = match (found.name("number"), found.name("id")) {
                (Some(number), _) => {
                    let named = found.name("linked").or(found.name("named"));
                    self.has_number(number.as_str())
                        && named
                            .zip(self.repository)
                            .is_none_or(|(named, ours)| is_same_repository(named.as_str(), ours))
                }
                (None, id) => id.is_some_and(|id| {
                    self.commits
                        .iter()
                        .any(|sha| sha.as_str().starts_with(id.as_str()))
                }),
            };
            is_ours.then(|| found.get_match().start())
        })
    }

    fn has_number(&self, digits: &str) -> bool {
        self.pr.is_some() && digits.parse().ok() == self.pr
    }

    fn is_listed_bare_in(&self, text: &str) -> bool {
        // Doubled, so that one space can end a number and begin the next.
        let text = text.replace(' ', "  ");
        let is_ours = |found: regex::Match| {
            self.has_number(found.as_str()) && !ASIDE.is_match(&text[..found.start()])
        };
        BARE_NUMBER
            .captures_iter(&text)
            .filter_map(|found| found.get(1))
            .any(is_ours)
    }

    fn has_subject(&self, quoted: &str, is_cut_off: bool) -> bool {
        let (subject, quoted) = (self.subject.trim(), quoted.trim());
        let title = self
            .pr
            .and_then(|pr| subject.strip_suffix(&format!("(#{pr})")))
            .map(str::trim);
        quoted == subject || Some(quoted) == title || (is_cut_off && subject.starts_with(quoted))
    }
}

fn title_carries(title: &str, change: &Identity) -> bool {
    if let Some(found) = QUOTING.captures(title) {
        // What is quoted is undone, or redone by undoing its revert; only the number after it is carried.
        return change
            .places_in(&title[found.get_match().end()..])
            .next()
            .is_some();
    }
    let is_claim = |at: usize| title[..at].ends_with('(') || !ASIDE.is_match(&title[..at]);
    change.places_in(title).any(is_claim)
        || (PICKING.is_match(title) && change.is_listed_bare_in(title))
}

fn cell_carries(cell: &str, change: &Identity) -> bool {
    let cell = cell.trim();
    title_carries(cell, change) || (cell.len() >= 3 && change.has_number(cell))
}

fn line_reverts(line: &str, change: &Identity) -> bool {
    if let Some(found) = QUOTING.captures(line) {
        let quoted = found
            .get(2)
            .or(found.get(3))
            .map_or("", |part| part.as_str());
        let quoted_message = Message::new(quoted, "");
        let is_quoted = match quoted_message.pull_request() {
            Some(_) if !QUOTING.is_match(quoted) => {
                OWN_NUMBER
                    .captures_iter(quoted)
                    .any(|number| change.has_number(&number[1]))
                    || change.has_subject(quoted, false)
            }
            Some(pr) => Some(pr) == change.pr,
            None => change.has_subject(quoted, found.get(3).is_some()),
        };
        return found[1].eq_ignore_ascii_case("revert") && is_quoted;
    }
    let Some(opening) = REVERTING.find(line) else {
        return false;
    };
    // `Revert the new layout (#17)` is pull request 17 and does not revert it; nor does a second sentence count.
    let rest = line[opening.end()..]
        .split(". ")
        .next()
        .unwrap_or_default()
        .trim_end();
    let own = OWN_NUMBER
        .find_iter(rest)
        .last()
        .filter(|found| found.end() == rest.len());
    change
        .places_in(&rest[..own.map_or(rest.len(), |found| found.start())])
        .next()
        .is_some()
}
