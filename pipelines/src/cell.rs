//! A cell: one job on one target, with all that a runner needs to run it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::shell::{KnownShell, is_of_windows};
use crate::{CellId, Cpu, Vendor, Version};

pub(crate) const DEFAULT_TIMEOUT_SECS: u64 = 60 * 60;
const DEFAULT_BENCHMARK_BUDGET: Duration = Duration::from_secs(30 * 60);

/// The variables that only a run knows, and that differ between runs of one tree.
pub const RUN_VARIABLES: [&str; 7] = [
    "WEFT_EVENT",
    "WEFT_BRANCH",
    "WEFT_COMMIT",
    "WEFT_PR",
    "WEFT_PR_TITLE",
    "WEFT_TAG",
    "WEFT_BASE",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cell {
    pub id: CellId,
    pub job: String,
    pub vendor: Option<Vendor>,
    /// A back end that the pipeline declares itself, such as `vulkan`. Such a cell has no `vendor`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backend: Option<String>,
    /// The architecture as the pipeline lists it; none unless the job is `per: target`.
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
    /// It is listed as `-virtual`, so that only PTX is to be made.
    #[serde(skip_serializing_if = "is_default")]
    pub ptx_only: bool,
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
    // This and later additions are left out at their defaults, so that the stored hashes of specs stay valid.
    #[serde(skip_serializing_if = "Reuse::is_auto")]
    pub reuse: Reuse,
    pub artifacts: Vec<String>,
    pub reports: Vec<String>,
    pub cache: Vec<String>,
    /// None means `checkout: false`.
    pub checkout: Option<Checkout>,
    /// The pipeline's `binaries`. An empty list says that the job compiles no GPU code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binary_paths: Option<Vec<String>>,
    /// By the job that is needed, the only ones of its artifacts that this cell gets.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub need_artifacts: BTreeMap<String, Vec<String>>,
    /// A job with `reuse: inputs` builds on this cell, which should therefore make the same files from the same sources.
    #[serde(skip_serializing_if = "is_default")]
    pub repeatable: bool,
    /// Needs link it to a job with `reuse: inputs`, so it is to see its workspace at the same path as that job's builds do.
    #[serde(skip_serializing_if = "is_default")]
    pub fixed_path: bool,
    /// The pipeline's `benchmarks`.
    #[serde(skip_serializing_if = "is_default")]
    pub benchmark_files: Vec<String>,
    /// The pipeline's `benchmark_budget`, if it gives one.
    #[serde(skip_serializing_if = "is_default")]
    pub benchmark_budget_secs: Option<u64>,
    /// Makes it a comparison of benchmarks: its job and that of this attempt run in turn, until its timeout at most.
    #[serde(skip_serializing_if = "is_default")]
    pub compared_with: Option<i64>,
    /// It acts on the world, so it is never reused, and runs again only if a person asks.
    #[serde(skip_serializing_if = "is_default")]
    pub deploy: bool,
    /// It runs once its needs have ended, whether or not they passed.
    #[serde(skip_serializing_if = "is_default")]
    pub always: bool,
    /// The name of each of the scripts, empty for one that has none. The list is empty if none has a name.
    #[serde(skip_serializing_if = "is_default")]
    pub step_names: Vec<String>,
    /// The needed jobs whose artifacts arrive in `needs/CELL_ID/`.
    #[serde(skip_serializing_if = "is_default")]
    pub needs_apart: BTreeSet<String>,
    /// What is filled in once its needs have given their outputs. Until then, `env` and `image` show the placeholders.
    #[serde(skip_serializing_if = "is_default")]
    pub from_outputs: FromOutputs,
    /// The least that it asks of its runner.
    #[serde(skip_serializing_if = "is_default")]
    pub resources: Resources,
    /// For a declared back end, whose GPUs it takes. With none, Weft hands out no device.
    #[serde(skip_serializing_if = "is_default")]
    pub gpu_vendors: Vec<Vendor>,
    /// The script that prints the items which are dealt out to the shards.
    #[serde(skip_serializing_if = "is_default")]
    pub split: Option<String>,
    /// It has `split`, and another job needs its artifacts, so a retry must make all of them.
    #[serde(skip_serializing_if = "is_default")]
    pub retries_whole_share: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Zero asks for nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Resources {
    pub cpus: u32,
    pub memory_mib: u64,
    /// Of each of its GPUs.
    pub gpu_memory_mib: u64,
}

/// The variables, and the image's name, that hold `${{ needs.JOB.KEY }}`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct FromOutputs {
    pub env: BTreeMap<String, Vec<TextPart>>,
    pub image: Option<Vec<TextPart>>,
}

/// A piece of a text that is complete only once a cell's needs have ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TextPart {
    Text(String),
    Output { job: String, key: String },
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
            binary_paths: None,
            need_artifacts: BTreeMap::new(),
            repeatable: false,
            fixed_path: false,
            benchmark_files: Vec::new(),
            benchmark_budget_secs: None,
            compared_with: None,
            deploy: false,
            always: false,
            step_names: Vec::new(),
            needs_apart: BTreeSet::new(),
            from_outputs: FromOutputs::default(),
            resources: Resources::default(),
            gpu_vendors: Vec::new(),
            split: None,
            retries_whole_share: false,
        }
    }
}

/// Whether an earlier pass on the same inputs may stand in for running a cell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reuse {
    /// A pass on the same tree counts.
    #[default]
    Auto,
    /// So does a pass with the same checked-out files and equivalent artifacts of its needs, on any tree.
    Inputs,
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
    /// `name` is the path, in the workspace, of an image archive that a need left as an artifact.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_artifact: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Checkout {
    pub submodules: bool,
    pub lfs: bool,
    /// The commit's ancestors, and the tags among them.
    #[serde(skip_serializing_if = "is_default")]
    pub history: bool,
    /// The only files that the job gets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paths: Option<Vec<String>>,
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

impl Cell {
    /// How many shards it is one of.
    pub fn shard_count(&self) -> u32 {
        let count = self.spec.env.get("WEFT_SHARDS");
        count.and_then(|count| count.parse().ok()).unwrap_or(1)
    }

    /// The ids of all those shards, its own too.
    pub fn shard_ids(&self) -> Vec<CellId> {
        match self.shard {
            None => vec![self.id.clone()],
            Some(_) => (1..=self.shard_count())
                .map(|shard| self.id.with_shard(Some(shard)))
                .collect(),
        }
    }

    /// Whether a pass shows that the cell compiled kernels for each of its architectures.
    pub fn proves_its_archs(&self) -> bool {
        !self.archs.is_empty() && !self.spec.binaries().is_empty()
    }

    /// Whether it is a build for some architecture, and does not say that it compiles no GPU code.
    pub fn is_gpu_build(&self) -> bool {
        let is_declared_plain = self.spec.binary_paths.as_ref().is_some_and(Vec::is_empty);
        self.backend.is_none()
            && !self.archs.is_empty()
            && self.spec.gpus == 0
            && !is_declared_plain
    }
}

impl Spec {
    /// Whether the pipeline sets this variable of Weft's itself. Pipelines could do so before Weft used the name, so theirs wins.
    pub fn keeps_own(&self, variable: &str) -> bool {
        ["WEFT_TAG", "WEFT_BASE", "WEFT_OUTPUT"].contains(&variable)
            && self.env.contains_key(variable)
    }

    /// The paths of what the job compiles.
    pub fn binaries(&self) -> &[String] {
        self.binary_paths.as_deref().unwrap_or_default()
    }

    /// The longest that one comparison of its benchmarks may hold a runner.
    pub fn benchmark_budget(&self) -> Duration {
        self.benchmark_budget_secs
            .map_or(DEFAULT_BENCHMARK_BUDGET, Duration::from_secs)
    }

    /// The only files of the commit that the job gets, if it does not get all.
    pub fn checkout_paths(&self) -> Option<&[String]> {
        self.checkout.as_ref()?.paths.as_deref()
    }

    /// Whether the job gets files alone: no `.git`, and none of the [`RUN_VARIABLES`]. It then cannot tell one commit
    /// from another except by those files.
    pub fn gets_only_files(&self) -> bool {
        self.reuse == Reuse::Inputs || self.checkout_paths().is_some()
    }

    /// Whether the job's scripts, variables or shell hold this text. On Windows, where the names of variables have no
    /// case, any case counts.
    pub fn mentions(&self, wanted: &str) -> bool {
        let scripts = self.run.iter().chain(&self.split);
        let mut texts = scripts.chain(self.env.values()).chain(&self.shell);
        if self.os == crate::Os::WINDOWS {
            let wanted = wanted.to_ascii_uppercase();
            return texts.any(|text| text.to_ascii_uppercase().contains(&wanted));
        }
        texts.any(|text| text.contains(wanted))
    }

    /// The cell's shell with the flags that stop it at the first failure, if it is a known shell and was given no flags.
    ///
    /// A script that carried on would pass by its last line alone.
    pub fn strict_shell(&self) -> Option<Vec<&str>> {
        let shell = KnownShell::parse(self.shell.as_deref().unwrap_or("bash"))?;
        shell
            .flags
            .is_empty()
            .then(|| [&shell.command, shell.strict_flags].concat())
    }

    /// Whether it is for Windows, and its `shell` names PowerShell or cmd.
    pub fn has_windows_shell(&self) -> bool {
        self.os == crate::Os::WINDOWS && self.shell.as_deref().is_some_and(is_of_windows)
    }
}

impl Workaround {
    /// The `issue` of one that stands for a quarantine.
    pub const QUARANTINE: &str = "a quarantine";

    /// A test of CTest also answers to its short name.
    pub fn expects_failure_of(&self, test: &str) -> bool {
        let names = |pattern: &String| {
            [test]
                .into_iter()
                .chain(ctest_name(test))
                .any(|name| crate::glob::wildcard(pattern, name))
        };
        self.expect_failure.iter().any(names)
    }
}

/// The name by which CTest knows a test. It reports `conv` with the class `conv`, which makes `conv.conv`.
pub fn ctest_name(test: &str) -> Option<&str> {
    let (class, name) = test.split_at_checked(test.len() / 2)?;
    (name.strip_prefix('.') == Some(class)).then_some(class)
}
