//! The one comment that reports on a pull request. It appears only once there is something to say.

use serde_json::json;
use weft_model::gate::GateState;
use weft_protocol::{CellBenchmarks, CellStatus, PullNumber, RepoId, Run, RunId, RunStatus};

use super::render;
use crate::analysis;
use crate::github::GitHub;
use crate::github::client::Client;
use crate::github::comments::Topic;
use crate::github::digest;
use crate::github::error::GitHubError;
use crate::github::pace::Urgency;
use crate::github::tasks::reported_on;
use crate::picks;
use crate::platform::error::Result;
use crate::platform::tasks::Next;
use crate::runs;
use crate::sync;

pub(in crate::github) async fn send_comment(
    github: &GitHub,
    repo: RepoId,
    number: PullNumber,
) -> Result<Next, GitHubError> {
    let Some(known) = reported_on(github, repo).await? else {
        return Ok(Next::Done);
    };
    let Some(run) = sync::current_run(github, repo, number).await? else {
        return Ok(Next::Done);
    };
    let client = Client::of(github, &known).await?;
    client.require_room(Urgency::Detail).await?;
    let topic = Topic {
        repo,
        number,
        name: "report",
    };
    if let Some((version, body)) = compose(github, run, topic.exists(&client).await?).await? {
        topic.say(&client, Urgency::Detail, &version, &body).await?;
    }
    Ok(Next::Done)
}

/// The comment's version and its body, if it `exists` or there is news.
async fn compose(github: &GitHub, id: RunId, exists: bool) -> Result<Option<(String, String)>> {
    let overview = runs::Overview::read(&mut github.db.snapshot().await?, id).await?;
    let state = overview.gate();
    let heading = format!(
        "### Weft: {} {}",
        words(state),
        overview.record.commit.short()
    );
    // Planning may yet approve it by a rule.
    if state == GateState::AwaitingApproval && overview.record.head.wants_plan() {
        return Ok(None);
    }
    // This is asked every second of a run, so it is answered without the cells.
    if state == GateState::Pending {
        let body = format!("{heading}\n\n[Follow run {id}]({}).", github.run_url(id));
        return Ok(exists.then(|| (digest(&json!([id, heading, null])), body)));
    }
    let _describing = github.describing.acquire().await;
    let comparison = picks::comparison(github, id).await?;
    let run = analysis::run(github, id).await?;
    // A change of the run asks for this task again, so nothing is said of a state that has passed or is incomplete.
    let has_moved_on =
        run.head.status != overview.summary.status || run.head.counts != overview.summary.counts;
    if has_moved_on
        || overview.record.is_explaining
        || !(is_news(state, &run) || comparison.is_some() || exists)
    {
        return Ok(None);
    }
    let body = format!(
        "{heading}\n\n{}",
        render::whole_run(
            &github.public_url,
            &run,
            &overview.gate_description(),
            comparison,
            &CellBenchmarks::of_notable(&run.cells)
        )
    );
    // While optional cells are still ending, each of them would change the body.
    let is_settled = run.head.status != RunStatus::Running;
    Ok(Some((
        digest(&json!([id, heading, is_settled.then_some(&body)])),
        body,
    )))
}

/// Completes "Weft: ... COMMIT".
fn words(state: GateState) -> &'static str {
    match state {
        GateState::AwaitingApproval => "waiting for approval of",
        GateState::Pending => "testing",
        GateState::Draft => "waiting for the draft to be ready at",
        GateState::Passed => "passed on",
        GateState::Failed => "failed on",
        GateState::Cancelled => "cancelled on",
    }
}

/// Whether a run is worth a first comment. A green gate says all there is to say, unless a reviewer should know how it
/// got there, that a kernel starts to spill, or that a benchmark has changed.
fn is_news(state: GateState, run: &Run) -> bool {
    let mut builds = run.cells.iter().filter_map(|cell| cell.binaries.as_ref());
    let starts_to_spill = builds.any(|build| build.summary.counts.start_to_spill > 0);
    let mut benchmarks = run.cells.iter().filter_map(|cell| cell.benchmarks.as_ref());
    let has_step = benchmarks.any(|benchmarks| benchmarks.counts.confirmed() > 0);
    match state {
        GateState::AwaitingApproval | GateState::Failed => true,
        GateState::Pending | GateState::Cancelled => false,
        GateState::Draft => starts_to_spill,
        GateState::Passed => {
            starts_to_spill
                || has_step
                || run.notes.guard_warning
                || run
                    .cells
                    .iter()
                    .any(|cell| cell.status == CellStatus::Waived)
        }
    }
}
