//! Makes GitHub show one named result on a commit: a check run for an App, a status for a token.

use http::{Method, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sqlx::types::Json;
use weft_protocol::{RepoId, Sha};

use crate::forge::markdown::plain;
use crate::github::client::Client;
use crate::github::digest;
use crate::github::error::GitHubError;
use crate::github::model::Id;
use crate::platform::keys;

pub(in crate::github) const RETRY_BUTTON: &str = "retry";
pub(in crate::github) const APPROVE_BUTTON: &str = "approve";
const MAX_ANNOTATIONS: usize = 50;
const MAX_STATUS_CHARS: usize = 140;
const MAX_TITLE_CHARS: usize = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(super) enum CheckState {
    AwaitingApproval,
    Running,
    /// The plan was cut short for a draft.
    Draft,
    Passed,
    Failed,
    Cancelled,
    /// It did not pass, and does not have to. Never the gate's.
    Excused,
    /// It is no longer planned. Never the gate's.
    Dropped,
}

impl CheckState {
    /// GitHub's word for how a check ended, or `None` while it is under way.
    fn conclusion(self) -> Option<&'static str> {
        Some(match self {
            Self::Running => return None,
            Self::AwaitingApproval | Self::Draft => "action_required",
            Self::Passed => "success",
            Self::Failed => "failure",
            Self::Cancelled => "cancelled",
            Self::Excused => "neutral",
            Self::Dropped => "skipped",
        })
    }

    fn buttons(self) -> Value {
        let button = |id, label, description| json!([{"identifier": id, "label": label, "description": description}]);
        match self {
            Self::AwaitingApproval => button(
                APPROVE_BUTTON,
                "Approve and run",
                "Let this commit of a fork run",
            ),
            Self::Failed | Self::Cancelled => button(
                RETRY_BUTTON,
                "Retry what failed",
                "Run what did not pass again",
            ),
            _ => json!([]),
        }
    }
}

/// The state of the status that stands for a check's conclusion. A status cannot be neutral, or be taken away.
fn status_state(conclusion: Option<&str>) -> &'static str {
    match conclusion {
        None | Some("action_required") => "pending",
        Some("success" | "skipped") => "success",
        Some("failure") => "failure",
        Some(_) => "error",
    }
}

/// What GitHub says that it shows under a name.
pub(super) enum OnGitHub {
    CheckRun {
        id: i64,
        conclusion: Option<String>,
        title: Option<String>,
    },
    Status {
        state: String,
        title: Option<String>,
    },
}

/// What should be shown.
pub(super) struct Wanted {
    pub verdict: CheckState,
    /// It is sent only when this changes, which is what bounds the writes of a run.
    pub milestone: Value,
    /// Plain text.
    pub title: String,
    pub url: String,
    /// Markdown.
    pub summary: String,
    pub annotations: Vec<Value>,
}

/// What was last sent, or was being sent.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Shown {
    milestone: String,
    conclusion: Option<String>,
    title: Option<String>,
    id: Option<i64>,
    /// Finds the check run if the reply to its creation is lost.
    external_id: String,
    /// Digests, in the order sent. GitHub adds each update's annotations to those that it has.
    annotations: Vec<String>,
}

/// One name on one commit. Only one task at a time may write to it.
pub(super) struct Check<'a> {
    client: &'a Client<'a>,
    repo: RepoId,
    commit: &'a Sha,
    name: &'a str,
    shown: Option<Shown>,
    unsure: bool,
    /// It reports a push, a tag or a schedule.
    is_mark: bool,
}

#[derive(Deserialize)]
struct ListedCheck {
    id: i64,
    external_id: Option<String>,
    conclusion: Option<String>,
    output: ListedOutput,
}

#[derive(Deserialize)]
struct ListedOutput {
    annotations_count: usize,
}

impl<'a> Check<'a> {
    pub(super) async fn load(
        client: &'a Client<'a>,
        repo: RepoId,
        commit: &'a Sha,
        name: &'a str,
    ) -> sqlx::Result<Self> {
        let row = sqlx::query!(
            r#"select shown as "shown: Json<Shown>", unsure from github_checks
               where repo_id = $1 and commit = $2 and name = $3"#,
            repo.0,
            commit.as_str(),
            name
        );
        let (shown, unsure) = row
            .fetch_optional(&client.github.db)
            .await?
            .map(|row| (row.shown.0, row.unsure))
            .unzip();
        Ok(Self {
            client,
            repo,
            commit,
            name,
            shown,
            unsure: unsure.unwrap_or(false),
            is_mark: false,
        })
    }

    /// Keeps it apart from the checks of architectures, whose names look the same.
    pub(super) fn of_branch(self) -> Self {
        Self {
            is_mark: true,
            ..self
        }
    }

    pub(super) fn was_written(&self) -> bool {
        self.shown.is_some()
    }

    fn mark(&self, verdict: CheckState, milestone: &Value) -> String {
        digest(&json!([self.client.is_app(), verdict, milestone]))
    }

    pub(super) fn shows(&self, verdict: CheckState, milestone: &Value) -> bool {
        !self.unsure
            && self
                .shown
                .as_ref()
                .is_some_and(|shown| shown.milestone == self.mark(verdict, milestone))
    }

    /// Whether GitHub shows a success, or might, since the last write was not seen to succeed.
    pub(super) fn may_show_success(&self) -> bool {
        self.unsure || self.shows_verdict(CheckState::Passed)
    }

    /// Holds the record against what GitHub shows, and returns whether they agree. If not, the next write makes a new
    /// check, and goes as one that may take back a success.
    pub(super) async fn verify(self, actual: Option<&OnGitHub>) -> Result<bool, GitHubError> {
        let Some(shown) = &self.shown else {
            return Ok(true);
        };
        let has_title = |title: &Option<String>| shown.title.is_none() || shown.title == *title;
        let agrees = match actual {
            Some(OnGitHub::CheckRun {
                id,
                conclusion,
                title,
            }) => shown.id == Some(*id) && shown.conclusion == *conclusion && has_title(title),
            Some(OnGitHub::Status { state, title }) => {
                status_state(shown.conclusion.as_deref()) == state && has_title(title)
            }
            None => false,
        };
        if agrees {
            self.store(shown, self.unsure).await?;
        } else {
            self.store(
                &Shown {
                    external_id: keys::random_token()?,
                    ..Shown::default()
                },
                true,
            )
            .await?;
        }
        Ok(agrees)
    }

    /// Whether GitHub shows this verdict, with whatever details.
    pub(super) fn shows_verdict(&self, verdict: CheckState) -> bool {
        !self.unsure
            && self
                .shown
                .as_ref()
                .is_some_and(|shown| shown.conclusion.as_deref() == verdict.conclusion())
    }

    /// Makes one write, which the caller has booked.
    pub(super) async fn send(mut self, wanted: &Wanted) -> Result<(), GitHubError> {
        let mut shown = self.shown.take().unwrap_or_default();
        if self.client.is_app() {
            shown = self.continued(shown, wanted.verdict).await?;
        }
        shown.milestone = self.mark(wanted.verdict, &wanted.milestone);
        shown.conclusion = wanted.verdict.conclusion().map(str::to_owned);
        shown.title = Some(plain(
            &wanted.title,
            if self.client.is_app() {
                MAX_TITLE_CHARS
            } else {
                MAX_STATUS_CHARS
            },
        ));
        if self.client.is_app() {
            let mut sent = self.send_check_run(&mut shown, wanted).await;
            // Only the App that made a check run may change it, and that App may have been replaced.
            let is_foreign = |error: &GitHubError| {
                error.is(StatusCode::FORBIDDEN) || error.is(StatusCode::NOT_FOUND)
            };
            if shown.id.is_some() && sent.as_ref().is_err_and(is_foreign) {
                shown = Shown {
                    id: None,
                    external_id: keys::random_token()?,
                    annotations: Vec::new(),
                    ..shown
                };
                sent = self.send_check_run(&mut shown, wanted).await;
            }
            shown.id = Some(sent?);
        } else {
            self.store(&shown, true).await?;
            self.send_status(wanted).await?;
        }
        self.store(&shown, false).await
    }

    /// Writes the check as a commit status. A repeated status does no harm: the newest counts.
    async fn send_status(&self, wanted: &Wanted) -> Result<Id, GitHubError> {
        let status = json!({
            "context": self.name, "state": status_state(wanted.verdict.conclusion()), "target_url": wanted.url,
            "description": plain(&wanted.title, MAX_STATUS_CHARS),
        });
        self.client
            .send(
                Method::POST,
                &format!("/statuses/{}", self.commit),
                Some(&status),
            )
            .await?
            .json()
    }

    /// The check run to write `verdict` to: the last one, or a new one, since a completed run cannot be reopened.
    async fn continued(&self, mut shown: Shown, verdict: CheckState) -> Result<Shown, GitHubError> {
        if self.unsure {
            let query = serde_urlencoded::to_string([
                ("check_name", self.name),
                ("filter", "all"),
                ("app_id", &self.client.app.unwrap_or_default().to_string()),
                ("per_page", "100"),
            ]);
            let path = format!(
                "/commits/{}/check-runs?{}",
                self.commit,
                query.map_err(anyhow::Error::new)?
            );
            let listed: Vec<ListedCheck> = self.client.list(&path).await?;
            let found = listed
                .into_iter()
                .find(|run| run.external_id.as_ref() == Some(&shown.external_id));
            shown.id = found.as_ref().map(|run| run.id);
            shown
                .annotations
                .truncate(found.as_ref().map_or(0, |run| run.output.annotations_count));
            shown.conclusion = found.and_then(|run| run.conclusion);
        }
        if shown.id.is_some()
            && shown
                .conclusion
                .as_deref()
                .is_none_or(|conclusion| Some(conclusion) == verdict.conclusion())
        {
            return Ok(shown);
        }
        Ok(Shown {
            external_id: keys::random_token()?,
            ..Shown::default()
        })
    }

    async fn send_check_run(&self, shown: &mut Shown, wanted: &Wanted) -> Result<i64, GitHubError> {
        let unsent = wanted
            .annotations
            .iter()
            .take(MAX_ANNOTATIONS)
            .filter(|annotation| !shown.annotations.contains(&digest(annotation)));
        let annotations: Vec<_> = unsent.collect();
        shown
            .annotations
            .extend(annotations.iter().copied().map(digest));
        let title = plain(&wanted.title, MAX_TITLE_CHARS);
        let mut body = json!({
            "name": self.name, "external_id": shown.external_id, "details_url": wanted.url, "status": "in_progress",
            "output": {"title": title, "summary": wanted.summary, "annotations": annotations},
            "actions": wanted.verdict.buttons(),
        });
        if let Some(conclusion) = wanted.verdict.conclusion() {
            body["status"] = json!("completed");
            body["conclusion"] = json!(conclusion);
        }
        let (method, path) = match shown.id {
            Some(id) => (Method::PATCH, format!("/check-runs/{id}")),
            None => {
                body["head_sha"] = json!(self.commit);
                (Method::POST, "/check-runs".to_owned())
            }
        };
        self.store(shown, true).await?;
        let reply = match self.client.send(method.clone(), &path, Some(&body)).await {
            // The verdict matters more than its details.
            Err(error) if error.is(StatusCode::UNPROCESSABLE_ENTITY) => {
                tracing::warn!("a check goes without its details: {error}");
                body["output"] =
                    json!({"title": title, "summary": format!("[See the run]({}).", wanted.url)});
                self.client.send(method, &path, Some(&body)).await?
            }
            reply => reply?,
        };
        Ok(reply.json::<Id>()?.id)
    }

    async fn store(&self, shown: &Shown, unsure: bool) -> Result<(), GitHubError> {
        sqlx::query!(
            "insert into github_checks values ($1, $2, $3, $4, $5, $6, false, $7)
             on conflict (repo_id, commit, name) do update set shown = $4, unsure = $5, written_at = $6, unverified = false",
            self.repo.0,
            self.commit.as_str(),
            self.name,
            Json(shown) as _,
            unsure,
            self.client.github.clock.now(), self.is_mark
        )
        .execute(&self.client.github.db)
        .await?;
        Ok(())
    }
}
