//! The one comment that reports on a pull request. It appears only once there is something to say.

use serde_json::json;
use weft_protocol::{CellStatus, PullNumber, RepoId, Run, RunId, RunStatus};

use super::render;
use crate::app::App;
use crate::error::Result;
use crate::github::client::Client;
use crate::github::comments::Topic;
use crate::github::digest;
use crate::github::jobs::on_github;
use crate::github::pace::Urgency;
use crate::tasks::Next;
use crate::{picks, runs};

pub(in crate::github) async fn send_comment(app: &App, repo: RepoId, number: PullNumber) -> anyhow::Result<Next> {
    let Some(known) = on_github(app, repo).await? else { return Ok(Next::Done) };
    let Some(run) = runs::of_pull(app, repo, number).await? else { return Ok(Next::Done) };
    let client = Client::of(app, &known).await?;
    client.require_room(Urgency::Detail).await?;
    let topic = Topic { repo, number, name: "report" };
    if let Some((version, body)) = draft(app, run, topic.exists(&client).await?).await? {
        topic.say(&client, Urgency::Detail, &version, &body).await?;
    }
    Ok(Next::Done)
}

/// The comment's version and its body, if it `exists` or there is news.
async fn draft(app: &App, id: RunId, exists: bool) -> Result<Option<(String, String)>> {
    let head = runs::summary(app, id).await?;
    let heading = |words| format!("### Weft: {words} {}", head.commit.short());
    let undecided = sqlx::query_scalar!(
        "select id from cells where run_id = $1 and finished_at is null and required limit 1",
        id.0
    );
    let is_undecided = head.counts.is_empty() || undecided.fetch_optional(&app.db).await?.is_some();
    // This is asked every second of a run, so it is answered without the cells.
    if head.status == RunStatus::Running && is_undecided {
        let heading = heading(Stage::Running.words());
        let body = format!("{heading}\n\n[Follow run {id}]({}).", app.run_url(id));
        return Ok(exists.then(|| (digest(&json!([id, heading, null])), body)));
    }
    let _describing = app.github.describing.acquire().await;
    let (comparison, run) = (picks::comparison(app, id).await?, runs::get(app, id).await?);
    let stage = Stage::of(&run);
    if !(stage.is_news(&run) || comparison.is_some() || exists) {
        return Ok(None);
    }
    let heading = heading(stage.words());
    let body = format!("{heading}\n\n{}", render::whole_run(&app.public_url, &run, &run.head.summary, comparison));
    // While optional cells are still ending, each of them would change the body.
    let is_settled = run.head.status != RunStatus::Running;
    Ok(Some((digest(&json!([id, heading, is_settled.then_some(&body)])), body)))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    AwaitingApproval,
    Running,
    Passed,
    Failed,
    Cancelled,
}

impl Stage {
    fn of(run: &Run) -> Self {
        let required = || run.cells.iter().filter(|cell| cell.cell.required);
        match run.head.status {
            RunStatus::AwaitingApproval => Self::AwaitingApproval,
            RunStatus::Passed => Self::Passed,
            RunStatus::Failed => Self::Failed,
            RunStatus::Cancelled => Self::Cancelled,
            RunStatus::Running if run.cells.is_empty() || required().any(|it| !it.status.is_finished()) => {
                Self::Running
            }
            RunStatus::Running if required().all(|cell| cell.status.satisfies_gate()) => Self::Passed,
            RunStatus::Running => Self::Failed,
        }
    }

    fn words(self) -> &'static str {
        match self {
            Self::AwaitingApproval => "waiting for approval of",
            Self::Running => "testing",
            Self::Passed => "passed on",
            Self::Failed => "failed on",
            Self::Cancelled => "cancelled on",
        }
    }

    /// A green gate says all there is to say, unless a reviewer should know how it got there.
    fn is_news(self, run: &Run) -> bool {
        match self {
            Self::AwaitingApproval | Self::Failed => true,
            Self::Running | Self::Cancelled => false,
            Self::Passed => {
                run.cells.iter().any(|cell| cell.status == CellStatus::Waived)
                    || run.notes.warnings.iter().any(|warning| warning.contains("guard"))
            }
        }
    }
}
