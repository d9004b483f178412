//! Reads the keys that a job and its overrides share.

use std::collections::HashMap;

use super::{Reader, Scope};
use crate::Reuse;
use crate::glob::FileFilter;
use crate::pipeline::{CheckoutTemplate, Need, Settings, Template};
use crate::text::quoted;
use crate::yaml::Node;

pub(super) const KEYS: [&str; 24] = [
    "run",
    "shell",
    "requires",
    "gpus",
    "needs",
    "when",
    "shards",
    "runs_on",
    "os",
    "cpu",
    "image",
    "toolkit",
    "env",
    "secrets",
    "timeout",
    "silence",
    "retries",
    "reuse",
    "optional",
    "artifacts",
    "binaries",
    "reports",
    "cache",
    "checkout",
];
pub(super) const NEED_KEYS: [&str; 3] = ["job", "cells", "artifacts"];
pub(super) const CHECKOUT_KEYS: [&str; 3] = ["submodules", "lfs", "paths"];

impl Reader {
    pub(super) fn settings(&mut self, map: &Node, job: &str) -> Settings {
        let toolkits = [("runner", false), ("self", true)];
        Settings {
            run: map.get("run").map(|node| self.scripts(node)),
            shell: map.get("shell").and_then(|node| self.template(node)),
            requires: map
                .get("requires")
                .and_then(|node| self.selector(node, Scope::Requirement(job.to_owned()))),
            gpus: self.number(map, "gpus", 0..=1024),
            needs: map.get("needs").map(|node| self.needs(node)),
            when: map.get("when").map(|node| self.when(node)),
            shards: self.number(map, "shards", 1..=10_000),
            runs_on: map
                .get("runs_on")
                .map(|node| self.templates(node))
                .unwrap_or_default(),
            os: map.get("os").and_then(|node| self.template(node)),
            cpu: map.get("cpu").and_then(|node| self.template(node)),
            image: map.get("image").and_then(|node| self.image(node)),
            own_toolkit: map
                .get("toolkit")
                .and_then(|node| self.choice(node, "toolkit", &toolkits)),
            env: self.env(map.get("env")),
            secrets: map.get("secrets").map(|node| self.secrets(node)),
            timeout_secs: self.seconds(map, "timeout"),
            silence_secs: self.seconds(map, "silence"),
            retries: self.number(map, "retries", 0..=100),
            reuse: map.get("reuse").and_then(|node| self.reuse(node)),
            optional: self.flag(map, "optional"),
            artifacts: map.get("artifacts").map(|node| self.workspace_paths(node)),
            binaries: map.get("binaries").map(|node| self.file_patterns(node)),
            reports: map.get("reports").map(|node| self.workspace_paths(node)),
            cache: map.get("cache").map(|node| self.workspace_paths(node)),
            checkout: map.get("checkout").map(|node| self.checkout(node)),
        }
    }

    fn scripts(&mut self, node: &Node) -> Vec<Template> {
        if node
            .items()
            .iter()
            .all(|script| script.text().is_some_and(|text| text.trim().is_empty()))
        {
            self.error(
                node.at,
                "`run` is empty, so the job would pass having done nothing",
                "give it a script",
            );
        }
        self.templates(node)
    }

    fn reuse(&mut self, node: &Node) -> Option<Reuse> {
        if node.boolean().is_some() {
            let help = "write `reuse: never` to always run the job, or `reuse: auto` to let an earlier pass count";
            return self.refuse(node.at, "`reuse` is not a switch", help);
        }
        self.choice(
            node,
            "reuse",
            &[
                ("auto", Reuse::Auto),
                ("inputs", Reuse::Inputs),
                ("never", Reuse::Never),
            ],
        )
    }

    /// Paths and globs in the workspace, which [`FileFilter`] can read.
    fn file_patterns(&mut self, node: &Node) -> Vec<Template> {
        let patterns = self.workspace_paths(node);
        for pattern in &patterns {
            if let Err(error) = FileFilter::new(&[pattern.render(|_| "X")]) {
                self.error(
                    pattern.at,
                    error.to_string(),
                    "put a `\\` before a bracket or brace that is part of a name",
                );
            }
        }
        patterns
    }

    fn needs(&mut self, node: &Node) -> Vec<Need> {
        let mut needs = Vec::new();
        // A job's artifacts are chosen once, whichever of its cells they come from.
        let mut choices: HashMap<String, Option<&Node>> = HashMap::new();
        for item in node.items() {
            let Some(need) = self.need(item) else {
                continue;
            };
            let choice = item.get("artifacts");
            if *choices.entry(need.job.clone()).or_insert(choice) != choice {
                self.error(
                    need.at,
                    format!(
                        "{} is needed twice, with different `artifacts`",
                        quoted(&need.job)
                    ),
                    "give both the same list",
                );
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
                artifacts: None,
            });
        }
        self.map(node, "a need", &NEED_KEYS).then_some(())?;
        let cells = node
            .get("cells")
            .map(|cells| self.selector(cells, Scope::Need));
        let job = self.required(node, "a need", "job", "NAME")?;
        let cells = match cells {
            Some(read) => Some(read?),
            None => None,
        };
        Some(Need {
            at: job.at,
            job: self.text(job)?.to_owned(),
            cells,
            artifacts: node.get("artifacts").map(|node| self.file_patterns(node)),
        })
    }

    fn checkout(&mut self, node: &Node) -> Option<CheckoutTemplate> {
        if let Some(wanted) = node.boolean() {
            return wanted.then(CheckoutTemplate::default);
        }
        self.map(node, "`checkout`, unless it is `false`,", &CHECKOUT_KEYS);
        let recursive = node.get("submodules").and_then(Node::text) == Some("recursive");
        let submodules = recursive || self.flag(node, "submodules").unwrap_or(false);
        Some(CheckoutTemplate {
            submodules,
            lfs: self.flag(node, "lfs").unwrap_or(false),
            paths: node.get("paths").map(|node| self.checkout_paths(node)),
        })
    }

    fn checkout_paths(&mut self, node: &Node) -> Vec<Template> {
        if node.items().is_empty() {
            self.error(
                node.at,
                "`paths` is empty, so the job would get no file",
                "list some, or write `checkout: false`",
            );
        }
        self.file_patterns(node)
    }
}
