//! Reads a webhook's payload. Mostly, all that is taken from it is what to look at.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use weft_protocol::{PullNumber, Sha, Timestamp};

use super::model::{self, Id, User};
use crate::forge::{Pull, QueueEntry};

/// What a branch stands for, if it is a merge group's: `gh-readonly-queue/TARGET/pr-NUMBER-BASE`.
pub(super) fn queue_entry(branch: &str) -> Option<QueueEntry> {
    let (target, rest) = branch
        .strip_prefix("gh-readonly-queue/")?
        .rsplit_once("/pr-")?;
    let pull = rest
        .split('-')
        .next()
        .and_then(|number| number.parse().ok());
    Some(QueueEntry {
        target: target.to_owned(),
        pull,
    })
}

#[derive(Debug, PartialEq)]
pub(super) struct Event {
    pub repository: Option<Named>,
    pub sender: Option<User>,
    /// It was sent to an App.
    pub is_for_app: bool,
    pub hint: Hint,
}

#[derive(Debug, PartialEq, Deserialize)]
pub(super) struct Named {
    pub id: i64,
    pub full_name: Option<String>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Hint {
    Pull {
        number: PullNumber,
        /// As the event has it, if that is in full.
        pull: Option<Box<Pull>>,
        was_reopened: bool,
    },
    Branch(String),
    Tag(String),
    /// `live` is false once the group is destroyed.
    MergeGroup {
        head: Sha,
        entry: QueueEntry,
        live: bool,
    },
    Comment {
        number: PullNumber,
        comment: Comment,
    },
    /// Someone pressed a button on a check, or with no `check` on all of them.
    Button {
        app: i64,
        commit: Sha,
        check: Option<String>,
        action: Option<String>,
    },
    Installations,
    RepositoryChanged,
    RepositoryDeleted,
}

#[derive(Debug, PartialEq, Deserialize)]
pub(super) struct Comment {
    pub id: i64,
    pub body: Option<String>,
    pub user: Option<User>,
    pub created_at: Timestamp,
}

impl Event {
    /// Reads a webhook's body. `None` for an event or an action that Weft has no use for, whatever
    /// it holds.
    pub(super) fn parse(name: &str, json: &[u8]) -> serde_json::Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Action {
            action: Option<serde_json::Value>,
        }
        #[derive(Deserialize)]
        struct Envelope {
            repository: Option<Named>,
            sender: Option<User>,
            installation: Option<serde::de::IgnoredAny>,
        }
        let action = read::<Action>(json)?.action;
        let Some(hint) = hint(
            name,
            action
                .as_ref()
                .and_then(|action| action.as_str())
                .unwrap_or(""),
            json,
        )?
        else {
            return Ok(None);
        };
        let Envelope {
            repository,
            sender,
            installation,
        } = read(json)?;
        Ok(Some(Self {
            repository,
            sender,
            is_for_app: installation.is_some(),
            hint,
        }))
    }

    pub(super) fn actor(&self) -> String {
        model::login(self.sender.as_ref())
    }
}

fn read<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(json)
}

fn hint(name: &str, action: &str, json: &[u8]) -> serde_json::Result<Option<Hint>> {
    Ok(match (name, action) {
        (
            "pull_request",
            "opened" | "synchronize" | "reopened" | "edited" | "closed" | "ready_for_review"
            | "converted_to_draft" | "labeled" | "unlabeled" | "stacked",
        ) => {
            let number = read::<PullEvent<Issue>>(json)?.pull_request.number;
            let pull = read::<PullEvent<model::Pull>>(json)
                .ok()
                .map(|event| Box::new(event.pull_request.into()));
            Some(Hint::Pull {
                number,
                pull,
                was_reopened: action == "reopened",
            })
        }
        ("push", _) => read::<Push>(json)?.hint(),
        ("merge_group", "checks_requested" | "destroyed") => {
            let group = read::<GroupEvent>(json)?.merge_group;
            let target = group
                .base_ref
                .strip_prefix("refs/heads/")
                .unwrap_or(&group.base_ref)
                .to_owned();
            let own_branch = group
                .head_ref
                .strip_prefix("refs/heads/")
                .unwrap_or(&group.head_ref);
            let entry = QueueEntry {
                target,
                pull: queue_entry(own_branch).and_then(|entry| entry.pull),
            };
            Some(Hint::MergeGroup {
                head: group.head_sha,
                entry,
                live: action == "checks_requested",
            })
        }
        // Whoever edits a comment need not be its author.
        ("issue_comment", "created") => {
            let CommentEvent { issue, comment } = read(json)?;
            issue.pull_request.map(|_| Hint::Comment {
                number: issue.number,
                comment,
            })
        }
        ("check_run", "rerequested" | "requested_action") | ("check_suite", "rerequested") => {
            let ButtonEvent {
                check_run: check,
                requested_action,
            } = read(json)?;
            let action = requested_action.map(|action| action.identifier);
            check.app.map(|app| Hint::Button {
                app: app.id,
                commit: check.head_sha,
                check: check.name,
                action,
            })
        }
        ("installation" | "installation_repositories" | "installation_target", _) => {
            Some(Hint::Installations)
        }
        ("repository", "deleted") => Some(Hint::RepositoryDeleted),
        ("repository", _) => Some(Hint::RepositoryChanged),
        _ => None,
    })
}

#[derive(Deserialize)]
struct PullEvent<P> {
    pull_request: P,
}

#[derive(Deserialize)]
struct Issue {
    number: PullNumber,
    pull_request: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Push {
    #[serde(rename = "ref")]
    name: String,
    before: Option<Sha>,
    after: Option<Sha>,
}

impl Push {
    fn hint(self) -> Option<Hint> {
        if let Some(tag) = self.name.strip_prefix("refs/tags/") {
            return Some(Hint::Tag(tag.to_owned()));
        }
        let branch = self.name.strip_prefix("refs/heads/")?;
        let Some(entry) = queue_entry(branch) else {
            return Some(Hint::Branch(branch.to_owned()));
        };
        // Only Apps get `merge_group`, but anyone hears of the queue's branches.
        let after = self.after.filter(|after| !after.is_zero());
        let live = after.is_some();
        Some(Hint::MergeGroup {
            head: after.or(self.before)?,
            entry,
            live,
        })
    }
}

#[derive(Deserialize)]
struct GroupEvent {
    merge_group: Group,
}

#[derive(Deserialize)]
struct Group {
    head_sha: Sha,
    #[serde(default)]
    head_ref: String,
    base_ref: String,
}

#[derive(Deserialize)]
struct CommentEvent {
    issue: Issue,
    comment: Comment,
}

#[derive(Deserialize)]
struct ButtonEvent {
    #[serde(alias = "check_suite")]
    check_run: Check,
    requested_action: Option<RequestedAction>,
}

#[derive(Deserialize)]
struct Check {
    name: Option<String>,
    head_sha: Sha,
    app: Option<Id>,
}

#[derive(Deserialize)]
struct RequestedAction {
    identifier: String,
}
