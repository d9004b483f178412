//! What workers and the server say to each other about the caches in the blob store.
//!
//! A worker names a cache, but never its scope: the server works that out from the attempt.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// For how long an attempt that has passed may still store its caches.
pub const UPLOAD_TIME: Duration = Duration::from_secs(30 * 60);

/// Asks which stored caches an attempt should start from.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CacheSearch {
    /// Each stands for a folder, a target and a kind of machine.
    pub names: Vec<String>,
    /// The path at which the job sees its workspace.
    pub workspace: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CacheOffer {
    /// Whose caches the attempt works on, such as `branch main` or `pull request 7`.
    pub scope: String,
    /// A secret may get into them, so they must not mix with those of other jobs.
    pub private: bool,
    /// Whether the attempt may store them.
    pub may_store: bool,
    /// The size of the largest cache that is stored.
    pub max_bytes: u64,
    /// By name.
    pub found: BTreeMap<String, StoredCache>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StoredCache {
    pub scope: String,
    pub version: String,
    /// Of its archive.
    pub bytes: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CacheDownload {
    /// The path at which the job sees its workspace.
    pub workspace: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CacheUpload {
    /// Changes whenever the cache's files do.
    pub version: String,
    /// The workspace that its files name, if they do. It then goes only to jobs that see theirs at that path.
    pub workspace: Option<String>,
}
