//! Notifications, and the addresses that receive them.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use weft_model::words;
use weft_pipelines::CellId;

use crate::{ReceiverId, RepoName, Sha};

words! {
    /// What a notice tells of.
    NoticeEvent {
        BranchBroken,
        BranchFixed,
        CulpritFound,
        ReleaseReady,
        DeployFailed,
        GpuQuarantined,
        QueueUnserved,
        /// Sent only by `weft notify test`.
        Test,
        /// An event that a later release added.
        #[serde(other)]
        Other,
    }
}

impl NoticeEvent {
    /// Those that a receiver can ask for.
    pub const OFFERED: [Self; 7] = [
        Self::BranchBroken,
        Self::BranchFixed,
        Self::CulpritFound,
        Self::ReleaseReady,
        Self::DeployFailed,
        Self::GpuQuarantined,
        Self::QueueUnserved,
    ];
}

/// The body that a receiver is sent.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Notice {
    /// The same if the notice is sent twice.
    pub id: String,
    pub event: NoticeEvent,
    /// A sentence and a link, which a chat can show as it is.
    pub text: String,
    pub at: DateTime<Utc>,
    pub repo: Option<RepoName>,
    pub branch: Option<String>,
    pub commit: Option<Sha>,
    /// The first 20 of the cells that it is about.
    pub cells: Vec<CellId>,
    /// By what they lead to: `run`, `release`, `fleet` or `dashboard`.
    pub links: BTreeMap<String, String>,
}

/// An address that notices are sent to.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Receiver {
    pub id: ReceiverId,
    /// The rest of the address is a secret.
    pub host: String,
    /// Empty for all.
    pub events: Vec<NoticeEvent>,
    /// The one repository that it hears of.
    pub repo: Option<RepoName>,
    pub created_at: DateTime<Utc>,
    pub delivered_at: Option<DateTime<Utc>>,
    /// How many notices are still to be sent.
    pub waiting: i64,
    /// Why the latest delivery failed, if it did.
    pub problem: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct AddReceiver {
    pub url: String,
    /// Empty for all.
    #[serde(default)]
    pub events: Vec<NoticeEvent>,
    pub repo: Option<RepoName>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct AddedReceiver {
    #[serde(flatten)]
    pub receiver: Receiver,
    /// Signs its notices. Shown only this once.
    pub secret: String,
}
