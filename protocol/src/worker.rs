//! What workers and the server say to each other. Every request is safe to repeat.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
pub use weft_model::equivalence::ArtifactDigests;
pub use weft_model::kernels::BuiltKernel;
use weft_model::words;
pub use weft_model::{KernelId, Verdict};
use weft_pipelines::{Cell, CellId, Resources, Spec, Vendor, Version};

use crate::{AttemptId, Gpu, Machine, RepoId, RepoName, RunId, RunnerId, Sha};

/// The most bytes in one write to a log.
pub const MAX_LOG_CHUNK: usize = 1 << 20;
/// The most bytes of one attempt's log that the server keeps.
pub const MAX_LOG: u64 = 2 << 30;

/// Rises whenever a cell can ask for something that an earlier worker would overlook.
pub const PROTOCOL: u32 = 2;

/// The least [`PROTOCOL`] of a worker that obeys all of a spec.
pub fn protocol_for(spec: &Spec) -> u32 {
    let needs_second = [spec.split.is_some(), !spec.benchmark_files.is_empty()];
    if needs_second.contains(&true) {
        return 2;
    }
    let needs_first = [
        spec.gets_only_files(),
        !spec.binaries().is_empty(),
        !spec.need_artifacts.is_empty(),
        !spec.needs_apart.is_empty(),
        spec.checkout
            .as_ref()
            .is_some_and(|checkout| checkout.history),
        spec.image.as_ref().is_some_and(|image| image.is_artifact),
        spec.mentions("WEFT_OUTPUT") && !spec.keeps_own("WEFT_OUTPUT"),
    ];
    u32::from(needs_first.contains(&true))
}

/// A runner with this tag takes no cell without GPUs, unless the cell's `runs_on` names a GPU's product.
pub const GPU_CELLS_ONLY: &str = "gpu-cells-only";
/// Among a Kubernetes pool's [`Machine::image_options`], it permits that option with any size.
pub const ANY_SHM_SIZE: &str = "--shm-size";

impl Gpu {
    /// Whether it is a MIG slice, whose id is its card's with `:` and a number. A cell can use only one slice.
    pub fn is_slice(&self) -> bool {
        self.vendor == Vendor::Nvidia && self.id.starts_with("nvidia") && self.id.contains(':')
    }
}

/// The most kernels of one attempt that are compared with the base.
pub const MAX_KERNELS: usize = 500_000;
/// The most kernels in one request.
pub const MAX_KERNEL_BATCH: usize = 5000;
/// The most bytes of an attempt's [`ArtifactDigests`], as JSON.
pub const MAX_DIGEST_BYTES: usize = 16 << 20;

/// The most warnings of one attempt.
pub const MAX_WARNINGS: usize = 10;

/// Registers a runner, and keeps it online: sent at least three times a lease.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Heartbeat {
    pub name: String,
    /// Random, and kept in the worker's data folder, so that a restart is told from a second worker of that name.
    pub instance: String,
    pub machine: Machine,
    pub phase: Phase,
}

words! {
    Phase {
        /// Asks for the attempts that an earlier process left.
        Starting,
        Working,
        /// Goes offline at once.
        Stopped,
    }


}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct HeartbeatReply {
    pub runner: RunnerId,
    pub lease_ms: u64,
    /// Rises with each `weft runners resume`, which lifts the runner's quarantines.
    pub resumes: i64,
    /// When starting: this runner's live attempts, to adopt or to end.
    pub live: Vec<AttemptKey>,
}

/// Asks for one cell, and waits a while for one. A runner has one claim open at a time.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Claim {
    pub runner: RunnerId,
    /// Random. Keep it until it yields an assignment: a repeat then gives that same one.
    pub key: String,
    pub machine: Machine,
    /// The ids of the GPUs that no job holds.
    pub free_gpus: Vec<String>,
    /// The CPUs and the memory that the jobs in hand have asked for. A pool leaves it to its cluster to share those out.
    #[serde(default)]
    pub taken: Resources,
}

/// An attempt, and the token that opens that attempt alone.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct AttemptKey {
    pub id: AttemptId,
    pub token: String,
}

impl std::fmt::Debug for AttemptKey {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "attempt {}", self.id)
    }
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Assignment {
    pub attempt: AttemptKey,
    pub lease_ms: u64,
    pub repo_id: RepoId,
    pub repo: RepoName,
    pub run: RunId,
    pub cell: Cell,
    /// The commit to check out.
    pub commit: Sha,
    /// The ids of its GPUs.
    pub gpus: Vec<String>,
    /// `WEFT_EVENT` and the other variables that only a run knows.
    pub env: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, String>,
    /// It runs a fork's code, and must be confined.
    pub fork: bool,
    /// Attempts may share caches only within one repository and scope. Safe as a file name.
    pub cache_scope: String,
    /// The needs that left artifacts.
    pub needs: Vec<Need>,
    /// Makes it a comparison of benchmarks, in which all of the above is the base's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Box<ComparedChange>>,
}

/// With this header, a comparison's request for source or artifacts is answered with those of its change.
pub const CHANGE_HEADER: &str = "weft-for-change";

/// The job that a comparison runs in turn with the base's. The fields are those of an [`Assignment`].
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ComparedChange {
    pub cell: Cell,
    pub commit: Sha,
    pub env: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, String>,
    pub cache_scope: String,
    pub needs: Vec<Need>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Need {
    pub cell: CellId,
    pub attempt: AttemptId,
}

/// The most commits in [`SourceQuery::have`].
pub const MAX_HAVE: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct SourceQuery {
    /// The path of a submodule, at any depth; empty for the repository itself.
    pub path: String,
    /// Commits whose files the worker has, separated by commas.
    pub have: String,
}

/// The most ids in [`HistoryRequest::have`].
pub const MAX_HISTORY_HAVE: usize = 20_000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct HistoryRequest {
    /// Commits and annotated tags that the worker has, with all that they reach.
    pub have: Vec<Sha>,
}

#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LfsQuery {
    /// From the repository's root; it may lead into a submodule.
    pub path: String,
}

/// Extends an attempt's lease. A refusal means: stop, and discard the work.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Renewal {
    /// Why the job has not started yet, such as its place in a cluster's queue.
    pub waiting: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LogOffset {
    /// Where these bytes start in the log.
    pub offset: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LogReceipt {
    /// How much of the log is stored: send on from here.
    pub next: u64,
}

/// How an attempt ended. Sent after its log, artifacts and tests.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    pub verdict: Verdict,
    /// One sentence.
    pub why: Option<String>,
    pub exit_code: Option<i32>,
    /// The GPUs that it really had, where a cluster chose them.
    pub gpus: Option<Vec<Gpu>>,
    /// Whether those were declared, not detected.
    pub declared: Option<bool>,
    /// The toolkit version that it really had.
    pub toolkit: Option<Version>,
    /// The ids of the GPUs that were healthy before the job and sick after it.
    #[serde(default)]
    pub sickened: Vec<String>,
    pub diagnosis: Option<crate::Diagnosis>,
    /// What else tells this failure from another: the log's last lines, if neither a first error nor a failed test accounts
    /// for it, or a sentence on what went wrong besides its failed tests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_end: Option<String>,
    /// What may make the result mean less than it seems to, a sentence for each thing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// What a job that passed wrote to `$WEFT_OUTPUT`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub outputs: BTreeMap<String, String>,
}

impl Outcome {
    pub fn new(verdict: Verdict, why: Option<String>) -> Self {
        Self {
            verdict,
            why,
            exit_code: None,
            gpus: None,
            declared: None,
            toolkit: None,
            sickened: Vec::new(),
            diagnosis: None,
            log_end: None,
            warnings: Vec::new(),
            outputs: BTreeMap::new(),
        }
    }
}
