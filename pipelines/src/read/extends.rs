//! Reads `templates`, and writes each job out with all that it `extends`.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{Reader, jobs};
use crate::text::{quoted, suggest};
use crate::yaml::{Entry, Node};

const MAX_DEPTH: usize = 16;
const MAX_NODES: usize = 1_000_000;
const MAX_BYTES: usize = 32 << 20;

struct Templates<'a> {
    written: IndexMap<&'a str, &'a Entry>,
    /// Each that has been used, with all that it extends.
    resolved: HashMap<&'a str, Node>,
    /// Those that are being resolved, outermost first.
    open: Vec<&'a str>,
    /// The nodes and bytes that `extends` has copied.
    copied: (usize, usize),
}

impl Reader {
    /// The pipeline with no `extends` left in its jobs. Gives none if a job could not be written out.
    pub(super) fn apply_templates(&mut self, root: Node) -> Option<Node> {
        let entries = self.named(
            root.get("templates"),
            "`templates`",
            "templates: {NAME: {timeout: 2h}}",
        );
        for entry in &entries {
            self.check_name(&entry.key, entry.at, "a template");
            self.map(&entry.value, "a template", &jobs::keys());
        }
        let mut templates = Templates {
            written: entries.iter().map(|entry| (&*entry.key, *entry)).collect(),
            resolved: HashMap::new(),
            open: Vec::new(),
            copied: (0, 0),
        };
        let Some(jobs) = root.get("jobs").filter(|jobs| jobs.is_map()) else {
            return Some(root.clone());
        };
        let extend = |job: &Entry| {
            Some(Entry {
                value: self.extended(&job.value, &mut templates)?,
                ..job.clone()
            })
        };
        let extended: Vec<Option<Entry>> = jobs.entries().map(extend).collect();
        let jobs = Node::map(jobs.at, extended.into_iter().collect::<Option<Vec<_>>>()?);
        for unused in entries
            .iter()
            .filter(|entry| !templates.resolved.contains_key(&*entry.key))
        {
            let message = format!("no job extends the template {}", quoted(&unused.key));
            self.report.warn(
                unused.at,
                message,
                "name it in a job's `extends`, or remove it",
            );
        }
        let replace = |entry: &Entry| match &*entry.key {
            "jobs" => Entry {
                value: jobs.clone(),
                ..entry.clone()
            },
            _ => entry.clone(),
        };
        Some(Node::map(root.at, root.entries().map(replace)))
    }

    /// A job or template laid over those that it extends, of which a later one wins.
    fn extended(&mut self, node: &Node, templates: &mut Templates<'_>) -> Option<Node> {
        let Some(names) = node.get("extends") else {
            return Some(node.clone());
        };
        let mut keys = IndexMap::new();
        for name in names.items() {
            lay_over(&mut keys, &self.template_named(name, templates)?);
        }
        lay_over(&mut keys, node);
        keys.shift_remove("extends");
        Some(Node::map(node.at, keys.into_values()))
    }

    fn template_named(&mut self, node: &Node, templates: &mut Templates<'_>) -> Option<Node> {
        let name = self.text(node)?;
        if self.report.is_full() || templates.is_over_limit() {
            return None;
        }
        let Some((&name, &entry)) = templates.written.get_key_value(name) else {
            let help = if templates.written.is_empty() {
                "define it under the top-level key `templates`".to_owned()
            } else {
                suggest(name, templates.written.keys().copied())
            };
            return self.refuse(
                node.at,
                format!("unknown template {} in `extends`", quoted(name)),
                help,
            );
        };
        if let Some(start) = templates.open.iter().position(|open| *open == name) {
            let message = format!(
                "`extends` forms a cycle: {} -> {name}",
                templates.open[start..].join(" -> ")
            );
            return self.refuse(node.at, message, "remove one of these");
        }
        if templates.open.len() >= MAX_DEPTH {
            let message =
                format!("templates extend one another deeper than the limit of {MAX_DEPTH}");
            return self.refuse(node.at, message, "flatten them");
        }
        let template = match templates.resolved.get(name) {
            Some(known) => known.clone(),
            None => {
                templates.open.push(name);
                let template = self.extended(&entry.value, templates);
                templates.open.pop();
                templates.resolved.entry(name).or_insert(template?).clone()
            }
        };
        let (nodes, bytes) = template.size();
        templates.copied = (templates.copied.0 + nodes, templates.copied.1 + bytes);
        if templates.is_over_limit() {
            let message = "templates expand to more than the limit of 1,000,000 nodes and 32 MiB";
            return self.refuse(
                node.at,
                message,
                "move long scripts into files, or use `matrix` for jobs that are alike",
            );
        }
        Some(template)
    }
}

impl Templates<'_> {
    fn is_over_limit(&self) -> bool {
        self.copied.0 > MAX_NODES || self.copied.1 > MAX_BYTES
    }
}

/// `env` merges, and any other key replaces the one below. A key with no value counts as absent.
fn lay_over(keys: &mut IndexMap<Arc<str>, Entry>, layer: &Node) {
    for entry in layer.entries() {
        let value = match keys.get(&entry.key).map(|below| &below.value) {
            Some(_) if entry.value.is_null() => continue,
            Some(below) if &*entry.key == "env" && below.is_map() && entry.value.is_map() => {
                let variables = below.entries().chain(entry.value.entries());
                let variables: IndexMap<&str, &Entry> =
                    variables.map(|it| (&*it.key, it)).collect();
                Node::map(entry.value.at, variables.into_values().cloned())
            }
            _ => entry.value.clone(),
        };
        keys.insert(
            entry.key.clone(),
            Entry {
                value,
                ..entry.clone()
            },
        );
    }
}
