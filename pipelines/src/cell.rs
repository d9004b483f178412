//! A cell: one job on one target, with all that a runner needs to run it.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{CellId, Cpu, Vendor, Version};

pub(crate) const DEFAULT_TIMEOUT_SECS: u64 = 60 * 60;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cell {
    pub id: CellId,
    pub job: String,
    pub vendor: Option<Vendor>,
    /// The architecture as the pipeline lists it; none for `per: toolkit` and `per: run`.
    pub arch: Option<String>,
    /// All that the cell builds: one architecture, several for `per: toolkit`, or none.
    #[serde(default)]
    pub archs: Vec<String>,
    pub toolkit: Option<Version>,
    #[serde(default)]
    pub matrix: BTreeMap<String, String>,
    /// Counted from 1.
    pub shard: Option<u32>,
    pub required: bool,
    /// The guard that demands this cell.
    pub guard: Option<String>,
    pub needs: Vec<CellId>,
    pub why: String,
    #[serde(default)]
    pub workarounds: Vec<Workaround>,
    /// The cell that this one repeats without its workarounds.
    pub probe_of: Option<CellId>,
    /// What the pipeline said of each of `archs`, in the same order, so that selectors can judge a stored cell.
    #[serde(default)]
    pub arch_facts: Vec<ArchFacts>,
    #[serde(flatten)]
    pub spec: Spec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ArchFacts {
    pub like: Option<String>,
    /// The architecture is built and never run.
    pub build_only: bool,
    /// Of the listed toolkits that compile the architecture, the cell's is the newest.
    pub newest_toolkit: bool,
    pub oldest_toolkit: bool,
}

/// How a cell runs. Two cells with one id and equal specs do the same work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Spec {
    /// Scripts, run in order until one fails.
    pub run: Vec<String>,
    /// None means bash with `-eo pipefail`.
    pub shell: Option<String>,
    pub gpus: u32,
    pub runs_on: Vec<String>,
    pub os: String,
    pub cpu: Option<Cpu>,
    pub image: Option<Image>,
    /// `toolkit: self`: the script brings its own toolkit.
    pub own_toolkit: bool,
    pub env: BTreeMap<String, String>,
    pub secrets: Vec<String>,
    pub timeout_secs: u64,
    pub silence_secs: Option<u64>,
    pub retries: u32,
    // Left out when it is `auto`, so that the stored hashes of specs stay valid.
    #[serde(skip_serializing_if = "Reuse::is_auto")]
    pub reuse: Reuse,
    pub artifacts: Vec<String>,
    pub reports: Vec<String>,
    pub cache: Vec<String>,
    /// None means `checkout: false`.
    pub checkout: Option<Checkout>,
}

impl Default for Spec {
    fn default() -> Self {
        Self {
            run: Vec::new(),
            shell: None,
            gpus: 0,
            runs_on: Vec::new(),
            os: "linux".to_owned(),
            cpu: None,
            image: None,
            own_toolkit: false,
            env: BTreeMap::new(),
            secrets: Vec::new(),
            timeout_secs: DEFAULT_TIMEOUT_SECS,
            silence_secs: None,
            retries: 0,
            reuse: Reuse::Auto,
            artifacts: Vec::new(),
            reports: Vec::new(),
            cache: Vec::new(),
            checkout: Some(Checkout::default()),
        }
    }
}

/// Whether an earlier pass on the same inputs may stand in for running a cell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reuse {
    #[default]
    Auto,
    /// The cell, and those that need it, always run.
    Never,
}

impl Reuse {
    fn is_auto(&self) -> bool {
        *self == Self::Auto
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Image {
    pub name: String,
    /// Options for the container engine, which the runner must allow.
    #[serde(default)]
    pub options: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Checkout {
    pub submodules: bool,
    pub lfs: bool,
}

/// A workaround as it bears on one cell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Workaround {
    pub issue: String,
    pub until: Option<NaiveDate>,
    /// Globs of test names.
    #[serde(default)]
    pub expect_failure: Vec<String>,
}

impl Spec {
    /// The cell's shell with the flags that stop it at the first failure, if it is a known shell and was given no flags.
    ///
    /// A script that carried on would pass by its last line alone.
    pub fn strict_shell(&self) -> Option<Vec<&str>> {
        let mut words: Vec<&str> = self
            .shell
            .as_deref()
            .unwrap_or("bash")
            .split_whitespace()
            .collect();
        let names: Vec<&str> = words
            .iter()
            .filter_map(|word| word.rsplit('/').next())
            .collect();
        let ([name] | ["env" | "busybox", name]) = names[..] else {
            return None;
        };
        match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-') {
            "bash" | "zsh" | "ksh" | "mksh" => words.extend(["-eo", "pipefail"]),
            "sh" | "dash" | "ash" => words.push("-e"),
            _ => return None,
        }
        Some(words)
    }
}

impl Workaround {
    /// CTest reports `conv` with the class `conv`, and that test answers to both `conv.conv` and `conv`.
    pub fn expects_failure_of(&self, test: &str) -> bool {
        let halves = test.split_at_checked(test.len() / 2);
        let short = halves
            .filter(|(class, name)| name.strip_prefix('.') == Some(class))
            .map(|(class, _)| class);
        let names = |pattern: &String| {
            [test]
                .into_iter()
                .chain(short)
                .any(|name| crate::glob::wildcard(pattern, name))
        };
        self.expect_failure.iter().any(names)
    }
}
