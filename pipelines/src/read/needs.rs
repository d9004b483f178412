//! Reads a job's `needs`.

use std::collections::HashMap;

use super::{Reader, Scope};
use crate::pipeline::{Agreement, Need};
use crate::text::{quoted, suggest};
use crate::yaml::Node;

pub(super) const KEYS: [&str; 5] = ["job", "cells", "match", "artifacts", "apart"];

impl Reader {
    pub(super) fn needs(&mut self, node: &Node) -> Vec<Need> {
        let mut needs = Vec::new();
        // A job's artifacts are chosen and placed once, whichever of its cells they come from.
        let mut choices: HashMap<String, (Option<&Node>, bool)> = HashMap::new();
        for item in node.items() {
            let Some(need) = self.need(item) else {
                continue;
            };
            let choice = (item.get("artifacts"), need.apart);
            let first = *choices.entry(need.job.clone()).or_insert(choice);
            if first != choice {
                let (key, help) = if first.0 == choice.0 {
                    ("apart", "give both the same value")
                } else {
                    ("artifacts", "give both the same list")
                };
                let message = format!(
                    "{} is needed twice, with different `{key}`",
                    quoted(&need.job)
                );
                self.error(need.at, message, help);
            }
            needs.push(need);
        }
        needs
    }

    fn need(&mut self, node: &Node) -> Option<Need> {
        if let Some(job) = node.text() {
            return Some(Need {
                at: node.at,
                job: job.to_owned(),
                cells: None,
                agreement: Agreement::FULL,
                apart: false,
                artifacts: None,
            });
        }
        self.map(node, "a need", &KEYS).then_some(())?;
        let cells = node
            .get("cells")
            .map(|cells| self.selector(cells, Scope::Need));
        let job = self.required(node, "a need", "job", "NAME")?;
        let cells = match cells {
            Some(read) => Some(read?),
            None => None,
        };
        let agreement = match node.get("match") {
            Some(names) => self.agreement(names),
            None if cells.is_some() => Agreement::NONE,
            None => Agreement::FULL,
        };
        Some(Need {
            at: job.at,
            job: self.text(job)?.to_owned(),
            cells,
            agreement,
            apart: self.flag(node, "apart").unwrap_or(false),
            artifacts: node.get("artifacts").map(|node| self.file_patterns(node)),
        })
    }

    /// As in selectors, an axis hides a built-in word of the same name.
    fn agreement(&mut self, node: &Node) -> Agreement {
        let (mut agreement, mut axes) = (Agreement::NONE, Vec::new());
        for item in node.items() {
            match self.text(item) {
                Some(axis) if self.axes.contains(axis) => axes.push(axis.to_owned()),
                Some("vendor") => agreement.vendor = true,
                Some("toolkit") => (agreement.vendor, agreement.toolkit) = (true, true),
                Some("arch") => (agreement.vendor, agreement.arch) = (true, true),
                Some(name) if !self.report.is_full() => {
                    let own = self.axes.iter().map(String::as_str);
                    let help = suggest(name, own.chain(["arch", "toolkit", "vendor"]));
                    self.error(
                        item.at,
                        format!("unknown axis {} in `match`", quoted(name)),
                        help,
                    );
                }
                _ => {}
            }
        }
        axes.sort();
        axes.dedup();
        Agreement {
            axes: Some(axes),
            ..agreement
        }
    }
}
