//! What the planner knows about a plan, for callers that would otherwise have to search its sentences.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::change::architectures_in;
use crate::pipeline::{Definition, When};
use crate::planner::selector_in_label;

/// How a plan came about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct PlanFacts {
    /// The trigger was off because the pull request is a draft and the pipeline has `drafts: false`.
    pub cut_for_draft: bool,
    /// One of the plan's warnings is about the guards, so reviewers should see it even if the run passes.
    pub guard_warning: bool,
    /// The first required cell that fails ends the run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fail_fast: bool,
    pub reads: Reads,
}

/// What the planner looked at in a pull request's description, besides the title and the `weft:` labels, which it
/// always reads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Reads {
    /// False for a plan that was stored without this record. Any label, and the draft state, may then have counted.
    pub recorded: bool,
    /// The labels that a `when` of the head's or the base's pipeline names, in lower case.
    pub labels: BTreeSet<String>,
    /// The head's or the base's pipeline has `drafts: false`.
    pub draft: bool,
}

/// What can be edited in a pull request without a new commit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    pub title: String,
    pub labels: Vec<String>,
    pub draft: bool,
}

impl Reads {
    /// What planning with these pipelines looks at.
    pub(crate) fn of(head: &Definition, base: Option<&Definition>) -> Self {
        let definitions = || std::iter::once(head).chain(base);
        let clauses = definitions()
            .flat_map(|definition| &definition.whens)
            .flat_map(When::clauses_at_any_depth);
        let labels = clauses.flat_map(|clause| clause.labels.iter().flatten());
        Self {
            recorded: true,
            labels: labels.map(|label| label.to_lowercase()).collect(),
            draft: definitions().any(|definition| definition.triggers.skips_drafts),
        }
    }

    /// Whether planning with `new` in place of `old` could give another plan. If not, the plans are equal, so a
    /// verdict on the old one still holds.
    pub fn differs(&self, old: &Description, new: &Description) -> bool {
        let reads_draft = self.draft || !self.recorded;
        (reads_draft && old.draft != new.draft)
            || self.named_labels(old) != self.named_labels(new)
            || requests(old) != requests(new)
            || architectures_in(&old.title) != architectures_in(&new.title)
    }

    /// The labels of the description that a `when` may name, in lower case.
    fn named_labels(&self, description: &Description) -> BTreeSet<String> {
        let labels = description.labels.iter().map(|label| label.to_lowercase());
        labels
            .filter(|label| !self.recorded || self.labels.contains(label))
            .collect()
    }
}

/// The `weft:` labels, sorted. They keep their letter case, because the plan quotes them and selectors heed it.
fn requests(description: &Description) -> Vec<&String> {
    let mut labels: Vec<_> = description
        .labels
        .iter()
        .filter(|label| selector_in_label(label).is_some())
        .collect();
    labels.sort();
    labels
}
