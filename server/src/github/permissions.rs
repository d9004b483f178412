//! What the App asks GitHub for.

use serde_json::{Map, Value};

pub(super) const EVENTS: [&str; 7] = [
    "pull_request",
    "push",
    "issue_comment",
    "merge_group",
    "check_run",
    "check_suite",
    "repository",
];

#[derive(Clone, Copy)]
pub(super) struct Permission {
    pub name: &'static str,
    pub level: &'static str,
    /// Completes "to ...".
    pub purpose: &'static str,
}

const fn permission(name: &'static str, level: &'static str, purpose: &'static str) -> Permission {
    Permission {
        name,
        level,
        purpose,
    }
}

pub(super) const NEEDED: [Permission; 7] = [
    permission("metadata", "read", "look up who has write access"),
    permission("checks", "write", "report the gate and each architecture"),
    permission(
        "statuses",
        "write",
        "let a ruleset name the App as the source of the gate",
    ),
    permission("contents", "read", "fetch the code"),
    permission(
        "pull_requests",
        "write",
        "read pull requests and comment on them",
    ),
    permission("issues", "read", "hear `/weft` commands"),
    permission("merge_queues", "read", "test merge groups"),
];
pub(super) const FOR_PICKS: Permission =
    permission("contents", "write", "fetch the code and push cherry-picks");
pub(super) const FOR_WORKFLOWS: Permission = permission(
    "workflows",
    "write",
    "push cherry-picks to branches whose `.github/workflows` differ",
);

pub(super) const FOR_MEMBERS: Permission = permission(
    "members",
    "read",
    "see private members, for `--auto-approve members`",
);

impl Permission {
    pub(super) fn is_in(&self, granted: &Map<String, Value>) -> bool {
        granted
            .get(self.name)
            .is_some_and(|level| level == self.level || level == "write" || level == "admin")
    }
}
