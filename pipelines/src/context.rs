//! What a plan depends on besides the pipeline and the change.

use std::collections::BTreeMap;
use std::fmt;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Selector;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    PullRequest,
    MergeGroup,
    Push,
    Tag,
    Pick,
    Manual,
    /// The schedule of that name, or the first.
    Schedule(Option<String>),
}

impl Event {
    pub const ALL: [Self; 7] = [
        Self::PullRequest,
        Self::MergeGroup,
        Self::Push,
        Self::Tag,
        Self::Pick,
        Self::Manual,
        Self::Schedule(None),
    ];

    /// Reads a trigger's name; any other is taken as a schedule's.
    pub fn from_name(name: &str) -> Self {
        let trigger = Self::ALL.into_iter().find(|event| event.trigger() == name);
        trigger.unwrap_or_else(|| Self::Schedule(Some(name.to_owned())))
    }

    /// The key under `triggers`.
    pub fn trigger(&self) -> &'static str {
        match self {
            Self::PullRequest => "pull_request",
            Self::MergeGroup => "merge_group",
            Self::Push => "push",
            Self::Tag => "tag",
            Self::Pick => "pick",
            Self::Manual => "manual",
            Self::Schedule(_) => "schedule",
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.trigger())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Context {
    pub event: Event,
    /// The branch merged into, or pushed to. It is empty for a tag.
    pub branch: String,
    /// For a run of a tag, the branch that the tag was made on. Only `unsupported` goes by it.
    #[serde(default)]
    pub tag_branch: Option<String>,
    pub default_branch: String,
    /// What `${{ commit }}` stands for.
    pub commit: String,
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub labels: Vec<String>,
    #[serde(default)]
    pub draft: bool,
    /// True for a pull request, also when it is planned as a pick.
    #[serde(default)]
    pub is_pull_request: bool,
    /// Cells asked for with `/weft run`.
    #[serde(default)]
    pub requested: Vec<Selector>,
    /// The values that a person gave for the pipeline's manual inputs.
    #[serde(default)]
    pub inputs: BTreeMap<String, String>,
    /// False for a run that must not act on the world, such as a baseline, a bisection or a fork's.
    #[serde(default = "may_deploy_by_default")]
    pub may_deploy: bool,
    pub today: NaiveDate,
}

fn may_deploy_by_default() -> bool {
    true
}

impl Context {
    /// A context with no title, labels or commit, in which `branch` is also the default branch.
    pub fn new(event: Event, branch: &str, today: NaiveDate) -> Self {
        Self {
            is_pull_request: event == Event::PullRequest,
            event,
            branch: branch.to_owned(),
            tag_branch: None,
            default_branch: branch.to_owned(),
            commit: String::new(),
            title: String::new(),
            labels: Vec::new(),
            draft: false,
            requested: Vec::new(),
            inputs: BTreeMap::new(),
            may_deploy: true,
            today,
        }
    }

    /// The branch, unless the run is on none.
    pub(crate) fn on_branch(&self) -> Option<&str> {
        (self.event != Event::Tag && !self.branch.is_empty()).then_some(&self.branch)
    }
}
