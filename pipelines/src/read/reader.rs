//! Reads the kinds of value that keys take, and records what is wrong with them.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use crate::diagnostic::Mark;
use crate::glob::Globs;
use crate::pipeline::When;
use crate::selector::Vocabulary;
use crate::text::{quoted, suggest};
use crate::yaml::{Entry, Node};
use crate::{Diagnostics, ManualInput, Selector};

const MAX_SELECTOR_TERMS: usize = 10_000;
const MAX_REQUIREMENT_TERMS: usize = 64;
const MAX_GLOBS: usize = 20_000;
const MAX_GLOB_BYTES: usize = 512;
const MAX_MEBIBYTES: u64 = 64 << 20;
const MAX_DURATION_SECS: u64 = 30 * 24 * 60 * 60;

/// What other CI systems, and people, call our keys.
const SYNONYMS: [(&str, &[&str]); 17] = [
    ("history", &["depth", "fetch-depth", "fetch_depth", "tags"]),
    ("deploy", &["concurrency", "concurrency_group"]),
    ("memory", &["mem", "ram"]),
    ("names", &["tags"]),
    ("run", &["steps", "script", "command", "commands"]),
    ("when", &["if", "rules"]),
    ("matrix", &["strategy"]),
    ("image", &["container"]),
    ("timeout", &["timeout-minutes", "timeout_in_minutes"]),
    (
        "optional",
        &["continue-on-error", "allow_failure", "soft_fail"],
    ),
    ("needs", &["depends_on", "dependencies"]),
    ("except", &["exclude"]),
    ("runs_on", &["tags", "agents"]),
    ("env", &["variables", "environment"]),
    ("triggers", &["on"]),
    ("archs", &["architectures", "gpus"]),
    ("toolkits", &["cuda", "rocm", "oneapi", "versions"]),
];

/// The cells among which a selector is expected to match something.
#[derive(Clone)]
pub(crate) enum Scope {
    Pipeline,
    Job(String),
    /// The job's cells before `only` and `except`.
    Candidates(String),
    /// The job's cells, judged as `requires` judges them.
    Requirement(String),
    /// A need that matches nothing is an error, which is found elsewhere.
    Need,
}

pub(crate) struct WrittenSelector {
    pub(crate) at: Mark,
    pub(crate) selector: Selector,
    pub(crate) scope: Scope,
}

pub(super) struct Reader {
    pub(super) report: Diagnostics,
    pub(super) vocabulary: Vocabulary,
    /// The axes that `${{ matrix.AXIS }}` may name here.
    pub(super) axes: BTreeSet<String>,
    pub(super) events: BTreeSet<String>,
    /// The back ends that `when.code` may name.
    pub(super) backends_with_code: Vec<String>,
    pub(super) manual_inputs: Vec<ManualInput>,
    pub(super) whens: Vec<When>,
    pub(super) selectors: Vec<WrittenSelector>,
    pub(super) path_patterns: Vec<(Mark, String)>,
    pub(super) terms: usize,
    globs: usize,
}

impl Reader {
    pub(super) fn new(report: Diagnostics) -> Self {
        Self {
            report,
            vocabulary: Vocabulary::default(),
            axes: BTreeSet::new(),
            events: BTreeSet::new(),
            backends_with_code: Vec::new(),
            manual_inputs: Vec::new(),
            whens: Vec::new(),
            selectors: Vec::new(),
            path_patterns: Vec::new(),
            terms: 0,
            globs: 0,
        }
    }

    pub(super) fn error(&mut self, at: Mark, message: impl AsRef<str>, help: impl AsRef<str>) {
        self.report.error(at, message, help);
    }

    pub(super) fn refuse<T>(
        &mut self,
        at: Mark,
        message: impl AsRef<str>,
        help: impl AsRef<str>,
    ) -> Option<T> {
        self.error(at, message, help);
        None
    }

    /// Also tells whether `read` found an error.
    pub(super) fn doubting<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        let before = self.report.errors_raised();
        (read(self), self.report.errors_raised() > before)
    }

    /// Whether the node is a map, or empty. Keys other than `keys` are errors.
    pub(super) fn map(&mut self, node: &Node, what: &str, keys: &[&str]) -> bool {
        if !node.is_map() && !node.is_null() {
            let help = format!("write `KEY: VALUE`, with keys from: {}", keys.join(", "));
            self.error(
                node.at,
                format!("{what} must be a map, not {}", node.shape()),
                help,
            );
            return false;
        }
        for entry in node.entries().filter(|entry| !keys.contains(&&*entry.key)) {
            let synonym = SYNONYMS
                .iter()
                .find(|(key, others)| keys.contains(key) && others.contains(&&*entry.key));
            let help = match synonym {
                _ if self.report.is_full() => String::new(),
                Some((key, _)) => format!("did you mean `{key}`?"),
                None => suggest(&entry.key, keys.iter().copied()),
            };
            self.error(
                entry.at,
                format!("unknown key {} in {what}", quoted(&entry.key)),
                help,
            );
        }
        true
    }

    /// The entries of a map whose keys the user chooses.
    pub(super) fn named<'a>(
        &mut self,
        node: Option<&'a Node>,
        what: &str,
        example: &str,
    ) -> Vec<&'a Entry> {
        let Some(node) = node else { return Vec::new() };
        if !node.is_map() {
            self.error(
                node.at,
                format!("{what} must be a map, not {}", node.shape()),
                format!("write `{example}`"),
            );
        }
        node.entries().collect()
    }

    pub(super) fn required<'a>(
        &mut self,
        map: &'a Node,
        what: &str,
        key: &str,
        example: &str,
    ) -> Option<&'a Node> {
        let is_blank = |node: &Node| node.text().is_some_and(|text| text.trim().is_empty());
        let found = map.get(key).filter(|node| !is_blank(node));
        found.or_else(|| {
            self.refuse(
                map.at,
                format!("{what} needs `{key}`"),
                format!("add `{key}: {example}`"),
            )
        })
    }

    pub(super) fn text<'a>(&mut self, node: &'a Node) -> Option<&'a str> {
        let help = "put quotes around text that holds `: `, or starts with `{` or `[`";
        node.text().or_else(|| {
            self.refuse(
                node.at,
                format!("expected text, not {}", node.shape()),
                help,
            )
        })
    }

    pub(super) fn texts(&mut self, node: &Node) -> Vec<String> {
        node.items()
            .iter()
            .filter_map(|item| self.text(item).map(str::to_owned))
            .collect()
    }

    pub(super) fn choice<T: Copy>(
        &mut self,
        node: &Node,
        key: &str,
        choices: &[(&str, T)],
    ) -> Option<T> {
        let text = self.text(node)?;
        let found = choices
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(text))
            .map(|(_, value)| *value);
        found.or_else(|| {
            let help = suggest(text, choices.iter().map(|(name, _)| *name));
            self.refuse(
                node.at,
                format!("unknown value {} for `{key}`", quoted(text)),
                help,
            )
        })
    }

    pub(super) fn flag(&mut self, map: &Node, key: &str) -> Option<bool> {
        let node = map.get(key)?;
        node.boolean().or_else(|| {
            self.refuse(
                node.at,
                format!("`{key}` is a switch"),
                "write `true` or `false`",
            )
        })
    }

    pub(super) fn number(
        &mut self,
        map: &Node,
        key: &str,
        range: RangeInclusive<u32>,
    ) -> Option<u32> {
        let node = map.get(key)?;
        node.text()
            .and_then(|text| text.parse().ok())
            .filter(|number| range.contains(number))
            .or_else(|| {
                let message = format!(
                    "`{key}` must be a whole number from {} to {}",
                    range.start(),
                    range.end()
                );
                self.refuse(
                    node.at,
                    message,
                    format!("write `{key}: 2`, say; `overrides` can vary it between cells"),
                )
            })
    }

    pub(super) fn seconds(&mut self, map: &Node, key: &str) -> Option<u64> {
        let node = map.get(key)?;
        let text = self.text(node)?;
        let help = match text.parse::<u32>() {
            Ok(number @ 1..) => format!("add a unit, as in `{number}m` or `{number}s`"),
            _ => "write a time from `1s` to `30d`, as in `90s`, `45m` or `1h30m`".to_owned(),
        };
        let seconds = humantime::parse_duration(text).map(|time| time.as_secs_f64().ceil() as u64);
        let seconds = seconds
            .ok()
            .filter(|seconds| (1..=MAX_DURATION_SECS).contains(seconds));
        seconds.or_else(|| {
            self.refuse(
                node.at,
                format!("{} is not a duration for `{key}`", quoted(text)),
                help,
            )
        })
    }

    /// An amount of memory, in MiB.
    pub(super) fn mebibytes(&mut self, map: &Node, key: &str) -> Option<u64> {
        let node = map.get(key)?;
        let text = self.text(node)?;
        let size = parse_mebibytes(text).filter(|size| (1..=MAX_MEBIBYTES).contains(size));
        size.or_else(|| {
            self.refuse(
                node.at,
                format!("{} is not a size for `{key}`", quoted(text)),
                "write a size from `1MiB` to `64TiB` with its unit, as in `512MiB`, `64GiB` or `80GB`",
            )
        })
    }

    /// A selector, or a list of which one must match.
    pub(super) fn selector(&mut self, node: &Node, scope: Scope) -> Option<Selector> {
        let (parts, failed) = self.doubting(|reader| {
            node.items()
                .iter()
                .filter_map(|item| Some((item.at, reader.one_selector(item)?)))
                .collect::<Vec<_>>()
        });
        if failed {
            return None;
        }
        if parts.is_empty() && matches!(scope, Scope::Pipeline | Scope::Job(_)) {
            // A rule costs a look at every cell, whatever it holds.
            self.terms += 1;
            self.report.warn(
                node.at,
                "an empty list of selectors matches no cell",
                "write `all`, or remove it",
            );
        }
        let whole = Selector::any_of(parts.iter().map(|(_, part)| part.clone()));
        let is_one = matches!(scope, Scope::Requirement(_));
        if is_one && whole.term_count() > MAX_REQUIREMENT_TERMS {
            let message = format!("`requires` is limited to {MAX_REQUIREMENT_TERMS} terms");
            return self.refuse(
                node.at,
                message,
                "list cells under `only` or `except` instead",
            );
        }
        let written = if is_one {
            vec![(node.at, whole.clone())]
        } else {
            parts
        };
        let written = written.into_iter().map(|(at, selector)| WrittenSelector {
            at,
            selector,
            scope: scope.clone(),
        });
        self.selectors.extend(written);
        Some(whole)
    }

    fn one_selector(&mut self, node: &Node) -> Option<Selector> {
        let Some(text) = node.text() else {
            let help = "write its terms with spaces between them, as in `nvidia cuda>=12 job=test`";
            return self.refuse(
                node.at,
                format!("a selector is text, not {}", node.shape()),
                help,
            );
        };
        if self.terms > MAX_SELECTOR_TERMS || self.report.is_full() {
            return self.refuse(
                Mark::START,
                "selectors hold more than the limit of 10,000 terms",
                "use fewer",
            );
        }
        match Selector::parse_fully(text, Some(&self.vocabulary)) {
            Ok(selector) => {
                self.terms += selector.term_count();
                Some(selector)
            }
            Err(errors) => {
                errors
                    .into_iter()
                    .for_each(|error| self.error(node.at, error.cause, error.help));
                None
            }
        }
    }

    pub(super) fn globs(&mut self, node: &Node) -> Globs {
        self.globs += node.items().len();
        if self.globs > MAX_GLOBS {
            self.error(
                Mark::START,
                "the file holds more than the limit of 20,000 globs",
                "use fewer, wider ones",
            );
            return Globs::default();
        }
        let valid: Vec<&str> = node
            .items()
            .iter()
            .filter_map(|item| self.glob(item))
            .collect();
        Globs::new(valid).unwrap_or_else(|error| {
            self.error(node.at, error.to_string(), "split the list");
            Globs::default()
        })
    }

    pub(super) fn branch_globs(&mut self, node: &Node) -> Globs {
        let is_for_tags = |item: &&Node| {
            item.text()
                .is_some_and(|text| text.starts_with("refs/tags/"))
        };
        for item in node.items().iter().filter(is_for_tags) {
            self.report.warn(
                item.at,
                "`branches` never matches a tag",
                "write `triggers: {tag: {names: [GLOB]}}`, and give jobs `when: {events: [tag]}`",
            );
        }
        self.ref_globs(node, "branch", "refs/heads/")
    }

    pub(super) fn tag_globs(&mut self, node: &Node) -> Globs {
        self.ref_globs(node, "tag", "refs/tags/")
    }

    /// Globs of branches or tags. It warns of those that can match none, since what they select would never run.
    fn ref_globs(&mut self, node: &Node, what: &str, prefix: &str) -> Globs {
        for item in node.items() {
            let glob = item.text().unwrap_or_default();
            let help = if glob.contains(' ') {
                "a name holds no space; write several as a list, in `[...]` with commas".to_owned()
            } else if glob.trim_start_matches('!').starts_with(prefix) {
                format!("leave out `{prefix}`")
            } else {
                continue;
            };
            self.report
                .warn(item.at, format!("{} matches no {what}", quoted(glob)), help);
        }
        self.globs(node)
    }

    /// Globs that `weft check` tries against the repository's files.
    pub(super) fn path_globs(&mut self, node: &Node) -> Globs {
        let (globs, failed) = self.doubting(|reader| reader.globs(node));
        if !failed {
            self.path_patterns.extend(
                node.items()
                    .iter()
                    .map(|item| item.at)
                    .zip(globs.patterns().iter().cloned()),
            );
        }
        globs
    }

    fn glob<'a>(&mut self, node: &'a Node) -> Option<&'a str> {
        let text = self.text(node)?;
        if text.len() > MAX_GLOB_BYTES {
            return self.refuse(
                node.at,
                format!("a glob is limited to {MAX_GLOB_BYTES} bytes"),
                "use a shorter one",
            );
        }
        match Globs::validate(text) {
            Ok(()) => Some(text),
            Err(error) => self.refuse(
                node.at,
                error.to_string(),
                "put `\\` before a bracket that stands for itself",
            ),
        }
    }
}

/// Reads `64GiB` and `64Gi` in powers of two, and `80GB` and `80G` in powers of ten. It rounds down.
fn parse_mebibytes(text: &str) -> Option<u64> {
    const MIB: f64 = 1024.0 * 1024.0;
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic())?);
    let unit = unit.to_ascii_lowercase();
    let bytes = match unit.strip_suffix('b').unwrap_or(&unit) {
        "mi" => MIB,
        "gi" => MIB * 1024.0,
        "ti" => MIB * MIB,
        "m" => 1e6,
        "g" => 1e9,
        "t" => 1e12,
        _ => return None,
    };
    Some((number.trim().parse::<f64>().ok()? * bytes / MIB) as u64)
}
