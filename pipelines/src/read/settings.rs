//! Reads the keys that a job and its overrides share.

use super::{Reader, Scope};
use crate::Reuse;
use crate::glob::FileFilter;
use crate::pipeline::{CheckoutTemplate, Settings, Step, Template};
use crate::yaml::{Entry, Node};

pub(super) const KEYS: [&str; 32] = [
    "run",
    "shell",
    "requires",
    "gpus",
    "gpu_memory",
    "cpus",
    "memory",
    "always",
    "on_request",
    "needs",
    "when",
    "shards",
    "split",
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
    "benchmarks",
    "benchmark_budget",
    "cache",
    "checkout",
];
pub(super) const STEP_KEYS: [&str; 2] = ["name", "run"];
pub(super) const CHECKOUT_KEYS: [&str; 4] = ["submodules", "lfs", "history", "paths"];
const MAX_STEP_NAME_BYTES: usize = 200;

impl Reader {
    pub(super) fn settings(&mut self, map: &Node, job: &str) -> Settings {
        self.check_line_breaks(map);
        let toolkits = [("runner", false), ("self", true)];
        Settings {
            run: map.get("run").map(|node| self.steps(node)),
            shell: map.get("shell").and_then(|node| self.template(node)),
            requires: map
                .get("requires")
                .and_then(|node| self.selector(node, Scope::Requirement(job.to_owned()))),
            gpus: self.number(map, "gpus", 0..=1024),
            gpu_memory_mib: self.mebibytes(map, "gpu_memory"),
            cpus: self.number(map, "cpus", 1..=4096),
            memory_mib: self.mebibytes(map, "memory"),
            always: self.flag(map, "always"),
            on_request: self.flag(map, "on_request"),
            needs: map.get("needs").map(|node| self.needs(node)),
            when: map.get("when").map(|node| self.when(node)),
            shards: self.number(map, "shards", 1..=10_000),
            split: map.get("split").and_then(|node| self.template(node)),
            runs_on: map
                .get("runs_on")
                .map(|node| self.templates(node))
                .unwrap_or_default(),
            os: map.get("os").and_then(|node| self.template(node)),
            cpu: map.get("cpu").and_then(|node| self.template(node)),
            image: map
                .get("image")
                .and_then(|node| self.image(node, Self::template_with_outputs)),
            own_toolkit: map
                .get("toolkit")
                .and_then(|node| self.choice(node, "toolkit", &toolkits)),
            env: self.env_with(map.get("env"), Self::template_with_outputs),
            secrets: map.get("secrets").map(|node| self.secrets(node)),
            timeout_secs: self.seconds(map, "timeout"),
            silence_secs: self.seconds(map, "silence"),
            retries: self.number(map, "retries", 0..=100),
            reuse: map.get("reuse").and_then(|node| self.reuse(node)),
            optional: self.flag(map, "optional"),
            artifacts: map.get("artifacts").map(|node| self.workspace_paths(node)),
            binaries: map.get("binaries").map(|node| self.file_patterns(node)),
            reports: map.get("reports").map(|node| self.workspace_paths(node)),
            benchmarks: map.get("benchmarks").map(|node| self.file_patterns(node)),
            benchmark_budget_secs: self.seconds(map, "benchmark_budget"),
            cache: map.get("cache").map(|node| self.workspace_paths(node)),
            checkout: map.get("checkout").map(|node| self.checkout(node)),
        }
    }

    /// Warns of a script of several lines below a key that lacks its `|`. YAML joins the lines, so the later commands become
    /// arguments of the first, and the job may pass without having run them.
    fn check_line_breaks(&mut self, map: &Node) {
        for Entry { key, at, value } in map.entries() {
            if matches!(&**key, "run" | "split")
                && value.is_joined_text()
                && value.at.line > at.line
            {
                self.report.warn(
                    *at,
                    format!("YAML joins the lines of this `{key}` into one command"),
                    format!("write `{key}: |` to keep them apart, or `{key}: >` if this is meant"),
                );
            }
        }
    }

    fn steps(&mut self, node: &Node) -> Vec<Step> {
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
        node.items()
            .iter()
            .filter_map(|item| self.step(item))
            .collect()
    }

    fn step(&mut self, node: &Node) -> Option<Step> {
        if !STEP_KEYS.iter().any(|key| node.get(key).is_some()) {
            let script = self.template(node)?;
            return Some(Step { name: None, script });
        }
        self.map(node, "a step", &STEP_KEYS);
        self.check_line_breaks(node);
        let name = node.get("name").and_then(|name| self.step_name(name));
        let script = self.required(node, "a step", "run", "SCRIPT")?;
        Some(Step {
            name,
            script: self.template(script)?,
        })
    }

    fn step_name(&mut self, node: &Node) -> Option<Template> {
        let name = self.text(node)?;
        if name.len() > MAX_STEP_NAME_BYTES || name.contains(char::is_control) {
            let message =
                format!("a step's `name` is limited to one line of {MAX_STEP_NAME_BYTES} bytes");
            return self.refuse(node.at, message, "use a shorter one");
        }
        self.template(node)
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
    pub(super) fn file_patterns(&mut self, node: &Node) -> Vec<Template> {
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

    fn checkout(&mut self, node: &Node) -> Option<CheckoutTemplate> {
        if let Some(wanted) = node.boolean() {
            return wanted.then(CheckoutTemplate::default);
        }
        if !node.is_map() {
            let help = format!(
                "write `false`, or a map with keys from: {}",
                CHECKOUT_KEYS.join(", ")
            );
            return self.refuse(
                node.at,
                format!("`checkout` cannot be {}", node.shape()),
                help,
            );
        }
        self.map(node, "`checkout`", &CHECKOUT_KEYS);
        let history = self.flag(node, "history").unwrap_or(false);
        let recursive = node.get("submodules").and_then(Node::text) == Some("recursive");
        let submodules = recursive || self.flag(node, "submodules").unwrap_or(false);
        Some(CheckoutTemplate {
            submodules,
            history: node
                .get("history")
                .filter(|_| history)
                .map(|written| written.at),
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
