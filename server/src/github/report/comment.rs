//! The one comment that reports on a pull request. It appears only once there is something to say.

use serde_json::json;
use weft_protocol::{CellStatus, PullNumber, RepoId, Run, RunStatus};

use super::render;
use crate::app::App;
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
    let (comparison, run) = (picks::comparison(app, run).await?, runs::get(app, run).await?);
    let (topic, stage) = (Topic { repo, number, name: "report" }, Stage::of(&run));
    if !(stage.is_news(&run) || comparison.is_some() || topic.exists(&client).await?) {
        return Ok(Next::Done);
    }
    let heading = format!("### Weft: {} {}", stage.words(), run.head.commit.short());
    let body = match stage {
        Stage::Running => format!("{heading}\n\n[Follow run {}]({}).", run.head.id, app.run_url(run.head.id)),
        _ => format!("{heading}\n\n{}", render::whole_run(&app.public_url, &run, &run.head.summary, comparison)),
    };
    // While optional cells are still ending, each of them would change the body.
    let is_settled = run.head.status != RunStatus::Running;
    let version = digest(&json!([run.head.id, heading, is_settled.then_some(&body)]));
    topic.say(&client, Urgency::Detail, &version, &body).await?;
    Ok(Next::Done)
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
