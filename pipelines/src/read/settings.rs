//! Reads the keys that a job and its overrides share.

use super::{Reader, Scope};
use crate::pipeline::{Need, Settings, Template};
use crate::yaml::Node;
use crate::{Checkout, Reuse};

pub(super) const KEYS: [&str; 23] = [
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
    "reports",
    "cache",
    "checkout",
];
pub(super) const NEED_KEYS: [&str; 2] = ["job", "cells"];
pub(super) const CHECKOUT_KEYS: [&str; 2] = ["submodules", "lfs"];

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
            needs: map.get("needs").map(|node| {
                node.items()
                    .iter()
                    .filter_map(|item| self.need(item))
                    .collect()
            }),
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
            &[("auto", Reuse::Auto), ("never", Reuse::Never)],
        )
    }

    fn need(&mut self, node: &Node) -> Option<Need> {
        if let Some(job) = node.text() {
            return Some(Need {
                at: node.at,
                job: job.to_owned(),
                cells: None,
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
        })
    }

    fn checkout(&mut self, node: &Node) -> Option<Checkout> {
        if let Some(wanted) = node.boolean() {
            return wanted.then(Checkout::default);
        }
        self.map(node, "`checkout`, unless it is `false`,", &CHECKOUT_KEYS);
        let recursive = node.get("submodules").and_then(Node::text) == Some("recursive");
        let submodules = recursive || self.flag(node, "submodules").unwrap_or(false);
        Some(Checkout {
            submodules,
            lfs: self.flag(node, "lfs").unwrap_or(false),
        })
    }
}
