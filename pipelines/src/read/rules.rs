//! Reads `when`, `code`, `guards`, `features`, `unsupported` and `workarounds`.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use itertools::Itertools;

use super::{Reader, Scope};
use crate::glob::Globs;
use crate::pipeline::{Clause, Feature, Guard, Kind, Unsupported, When, WhenId, WorkaroundRule};
use crate::text::{quoted, suggest};
use crate::yaml::{Entry, Node};
use crate::{CodeKind, Selector};

pub(super) const WHEN_KEYS: [&str; 7] = [
    "paths", "code", "labels", "branches", "events", "inputs", "unless",
];
pub(super) const GUARD_KEYS: [&str; 2] = ["when", "require"];
pub(super) const FEATURE_KEYS: [&str; 2] = ["one_of", "env"];
pub(super) const UNSUPPORTED_KEYS: [&str; 3] = ["cells", "reason", "branches"];
pub(super) const WORKAROUND_KEYS: [&str; 6] =
    ["cells", "issue", "until", "env", "expect_failure", "skip"];
const CODE_KINDS: [(&str, CodeKind); 4] = [
    ("cuda", CodeKind::Cuda),
    ("hip", CodeKind::Hip),
    ("sycl", CodeKind::Sycl),
    ("build", CodeKind::Build),
];
const UNLESS: &str = "`unless`";
const AMD_BUILDS: &str = "amd gpus=0";
const MAX_NOTE_BYTES: usize = 1000;

impl Reader {
    pub(super) fn when(&mut self, node: &Node) -> WhenId {
        let When(clauses) = self.condition(node, "`when`");
        self.add_when(clauses)
    }

    fn condition(&mut self, node: &Node, what: &str) -> When {
        if node.items().is_empty() {
            self.error(
                node.at,
                format!("{what} is an empty list, which never holds"),
                "add a condition, or remove the key",
            );
        }
        When(
            node.items()
                .iter()
                .map(|clause| self.clause(clause, what))
                .collect(),
        )
    }

    fn add_when(&mut self, clauses: Vec<Clause>) -> WhenId {
        self.whens.push(When(clauses));
        WhenId(self.whens.len() - 1)
    }

    fn clause(&mut self, node: &Node, what: &str) -> Clause {
        let is_map = self.map(node, what, &WHEN_KEYS);
        if is_map && what == UNLESS && node.entries().all(|entry| entry.value.is_null()) {
            self.report.warn(
                node.at,
                "this `unless` has no condition, so it always holds and its `when` does not",
                "give its keys values, or remove it",
            );
        }
        Clause {
            paths: node.get("paths").map(|paths| self.path_globs(paths)),
            code: node.get("code").map(|kinds| {
                kinds
                    .items()
                    .iter()
                    .filter_map(|kind| self.kind(kind))
                    .collect()
            }),
            inputs: node.get("inputs").map(|inputs| self.wanted_inputs(inputs)),
            unless: node
                .get("unless")
                .map(|unless| self.condition(unless, UNLESS)),
            labels: node.get("labels").map(|labels| self.texts(labels)),
            branches: node
                .get("branches")
                .map(|branches| self.branch_globs(branches)),
            events: node.get("events").map(|events| {
                events
                    .items()
                    .iter()
                    .filter_map(|it| self.event(it))
                    .collect()
            }),
        }
    }

    fn kind(&mut self, node: &Node) -> Option<Kind> {
        let name = self.text(node)?;
        if let Ok(kind) = name.parse() {
            return Some(Kind::BuiltIn(kind));
        }
        if self
            .backends_with_code
            .iter()
            .any(|backend| backend == name)
        {
            return Some(Kind::Backend(name.to_owned()));
        }
        let help = if self.vocabulary.backends.contains(name) {
            "give that back end `code: [GLOB, ...]`".to_owned()
        } else {
            let declared = self.backends_with_code.iter().map(String::as_str);
            suggest(
                name,
                CODE_KINDS.map(|(name, _)| name).into_iter().chain(declared),
            )
        };
        self.refuse(
            node.at,
            format!("unknown value {} for `code`", quoted(name)),
            help,
        )
    }

    fn event(&mut self, node: &Node) -> Option<String> {
        let name = self.text(node)?;
        if self.events.contains(name) || self.report.is_full() {
            return Some(name.to_owned());
        }
        let help = suggest(name, self.events.iter().map(String::as_str));
        self.refuse(node.at, format!("unknown event {}", quoted(name)), help)
    }

    pub(super) fn code(&mut self, node: Option<&Node>) -> BTreeMap<CodeKind, Globs> {
        let node = node.filter(|node| self.map(node, "`code`", &CODE_KINDS.map(|(name, _)| name)));
        CODE_KINDS
            .iter()
            .filter_map(|(name, kind)| Some((*kind, self.path_globs(node?.get(name)?))))
            .collect()
    }

    /// The built-in AMD guard first, unless it is turned off.
    pub(super) fn guards(&mut self, node: Option<&Node>) -> Vec<Guard> {
        let entries = self.named(node, "`guards`", "guards: {amd: false}");
        let (amd, own): (Vec<&Entry>, Vec<&Entry>) = entries
            .into_iter()
            .partition(|entry| entry.key.eq_ignore_ascii_case(Guard::AMD));
        if let Some(second) = amd.get(1) {
            self.error(second.at, "duplicate key `amd`", "join the two into one");
        }
        let amd = self.amd_guard(amd.first().map(|entry| &entry.value));
        amd.into_iter()
            .chain(own.into_iter().filter_map(|entry| self.own_guard(entry)))
            .collect()
    }

    fn amd_guard(&mut self, node: Option<&Node>) -> Option<Guard> {
        if node.and_then(Node::boolean) == Some(false) {
            return None;
        }
        let node =
            node.filter(|node| node.boolean().is_none() && self.map(node, "a guard", &GUARD_KEYS));
        let when = match node.and_then(|node| node.get("when")) {
            Some(when) => self.when(when),
            None => {
                let code = Some(
                    [CodeKind::Cuda, CodeKind::Hip, CodeKind::Build]
                        .map(Kind::BuiltIn)
                        .into(),
                );
                self.add_when(vec![Clause {
                    code,
                    ..Clause::default()
                }])
            }
        };
        let require = match node.and_then(|node| node.get("require")) {
            Some(require) => self.selector(require, Scope::Pipeline)?,
            None => AMD_BUILDS.parse::<Selector>().ok()?,
        };
        let fallback = Guard::AMD
            .parse()
            .ok()
            .filter(|_| require.to_string() == AMD_BUILDS);
        Some(Guard {
            name: Guard::AMD.to_owned(),
            when: Some(when),
            require,
            fallback,
        })
    }

    fn own_guard(&mut self, entry: &Entry) -> Option<Guard> {
        let node = &entry.value;
        self.check_name(&entry.key, entry.at, "a guard");
        (node.boolean() != Some(false) && self.map(node, "a guard", &GUARD_KEYS)).then_some(())?;
        let when = node.get("when").map(|when| self.when(when));
        let require = self.required_selector(node, "a guard", "require")?;
        Some(Guard {
            name: entry.key.to_string(),
            when,
            require,
            fallback: None,
        })
    }

    pub(super) fn features(&mut self, node: Option<&Node>) -> Vec<Feature> {
        let entries = self.named(
            node,
            "`features`",
            "features: {NAME: {one_of: SELECTOR, env: {...}}}",
        );
        let feature = |entry: &Entry| {
            let node = &entry.value;
            self.check_name(&entry.key, entry.at, "a feature");
            self.map(node, "a feature", &FEATURE_KEYS).then_some(())?;
            let env = self.env(node.get("env"));
            Some(Feature {
                name: entry.key.to_string(),
                one_of: self.required_selector(node, "a feature", "one_of")?,
                env,
            })
        };
        entries.into_iter().filter_map(feature).collect()
    }

    pub(super) fn unsupported(&mut self, node: Option<&Node>) -> Vec<Unsupported> {
        const WHAT: &str = "an entry of `unsupported`";
        let rule = |node: &Node| {
            self.map(node, WHAT, &UNSUPPORTED_KEYS).then_some(())?;
            let cells = self.required_selector(node, WHAT, "cells");
            let branches = node
                .get("branches")
                .map(|branches| self.branch_globs(branches));
            let reason = self.note(node, WHAT, "reason", "TEXT");
            Some(Unsupported {
                cells: cells?,
                reason: reason?,
                branches,
            })
        };
        node.map_or(&[][..], Node::items)
            .iter()
            .filter_map(rule)
            .collect()
    }

    pub(super) fn workarounds(&mut self, node: Option<&Node>) -> Vec<WorkaroundRule> {
        node.map_or(&[][..], Node::items)
            .iter()
            .filter_map(|node| self.workaround(node))
            .collect()
    }

    fn workaround(&mut self, node: &Node) -> Option<WorkaroundRule> {
        const WHAT: &str = "a workaround";
        self.map(node, WHAT, &WORKAROUND_KEYS).then_some(())?;
        let cells = self.required_selector(node, WHAT, "cells");
        let issue = self.note(node, WHAT, "issue", "\"#123\"");
        let until = node.get("until").and_then(|until| self.date(until));
        let env = self.env(node.get("env"));
        let expect_failure = node
            .get("expect_failure")
            .map(|tests| self.texts(tests))
            .unwrap_or_default();
        let skip = self.flag(node, "skip").unwrap_or(false);
        if ["env", "expect_failure", "skip"]
            .iter()
            .all(|key| node.get(key).is_none())
        {
            self.report.warn(
                node.at,
                "this workaround changes nothing",
                "add `env`, `expect_failure` or `skip: true`",
            );
        }
        let at = node.get("until").unwrap_or(node).at;
        Some(WorkaroundRule {
            at,
            cells: cells?,
            issue: issue?,
            until,
            env,
            expect_failure,
            skip,
        })
    }

    fn required_selector(&mut self, map: &Node, what: &str, key: &str) -> Option<Selector> {
        let node = self.required(map, what, key, "SELECTOR")?;
        self.selector(node, Scope::Pipeline)
    }

    /// Text that ends up in the reasons of many cells, as one line.
    fn note(&mut self, map: &Node, what: &str, key: &str, example: &str) -> Option<String> {
        let node = self.required(map, what, key, example)?;
        let text = self.text(node)?;
        if text.len() > MAX_NOTE_BYTES {
            return self.refuse(
                node.at,
                format!("`{key}` is limited to {MAX_NOTE_BYTES} bytes"),
                "link to the details",
            );
        }
        Some(text.split_whitespace().join(" "))
    }

    fn date(&mut self, node: &Node) -> Option<NaiveDate> {
        let text = self.text(node)?;
        let year_first = text.find('-') == Some(4);
        let date = NaiveDate::parse_from_str(text, "%Y-%m-%d")
            .ok()
            .filter(|_| year_first);
        date.or_else(|| {
            self.refuse(
                node.at,
                format!("{} is not a date", quoted(text)),
                "write it as in `2027-06-01`",
            )
        })
    }
}
