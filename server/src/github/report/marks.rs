//! The checks on a branch's commits, which are named after their events: `weft / push`, `weft / tag`, or a schedule's
//! name. None of them is the gate.

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::json;
use weft_model::gate::GateState;
use weft_pipelines::{CellId, catalog};
use weft_protocol::{RepoId, RunEvent, RunId, RunStatus, Sha};

use super::archs::PREFIX;
use super::checks::{Check, CheckState, Wanted};
use super::{gate, render};
use crate::analysis::{self, BranchCells};
use crate::github::GitHub;
use crate::github::client::Client;
use crate::github::error::Result;
use crate::github::pace::Urgency;
use crate::github::tasks::reported_on;
use crate::platform::error::{self, Error};
use crate::platform::tasks::Next;
use crate::platform::{Connection, text};
use crate::runs::{self, Overview, RunRecord};

/// What one run has to say under its name.
struct Mark {
    name: String,
    run: Overview,
    state: GateState,
    title: String,
}

impl Mark {
    /// A newer push took its place before it began.
    fn is_skipped(&self) -> bool {
        self.run.record.head.superseded && self.state == GateState::Cancelled
    }
}

fn name(event: RunEvent, schedule: Option<&str>) -> String {
    let is_taken = |name: &str| name.parse::<RunEvent>().is_ok() || catalog::parse(name).is_some();
    match schedule.filter(|_| event == RunEvent::Schedule) {
        Some(schedule) if is_taken(schedule) => format!("{PREFIX}schedule {schedule}"),
        Some(schedule) => format!("{PREFIX}{schedule}"),
        None => format!("{PREFIX}{event}"),
    }
}

/// The newest run of each event and branch on a commit. One that somebody narrowed, or gave inputs, does not count.
async fn marks(github: &GitHub, repo: RepoId, commit: &Sha) -> Result<Vec<Mark>> {
    let mut db = github.db.snapshot().await?;
    let rows = sqlx::query!(
        "select max(id) as \"id!\", inputs->>'schedule' as schedule from runs
         where repo_id = $1 and commit = $2 and event in ('push', 'tag', 'schedule')
             and inputs->>'cells' is null and inputs->'given' is null
         group by event, branch, schedule order by 1 desc",
        repo.0,
        commit.as_str()
    );
    let rows = rows.fetch_all(&mut db).await?;
    let overviews = runs::overviews(&mut db, &rows.iter().map(|row| row.id).collect_vec()).await?;
    let mut marks = Vec::new();
    for (row, run) in rows.iter().zip(overviews) {
        let mut mark = Mark {
            name: name(run.record.event, row.schedule.as_deref()),
            state: run.gate(),
            title: run.gate_description(),
            run,
        };
        let record = &mark.run.record;
        // A push may run only what it can affect, and the mark on a tip is taken for the state of its branch.
        if record.event == RunEvent::Push && mark.state == GateState::Passed {
            let failed = failures_left_out(&mut db, record).await?;
            if !failed.is_empty() {
                mark.title = format!(
                    "{} is still broken: {} failed in another run, and this push did not need to run it.",
                    record.branch,
                    text::list(&failed, 2)
                );
                mark.state = GateState::Failed;
            }
        }
        marks.push(mark);
    }
    Ok(marks)
}

/// The cells that stand failed on a push's branch, and that its run left out.
///
/// What later runs found counts only against the branch's latest push, since a later commit may have caused it.
async fn failures_left_out(db: &mut Connection, push: &RunRecord) -> error::Result<Vec<String>> {
    let cells = BranchCells::read(db, push.repo, &push.branch).await?;
    if cells.failures().next().is_none() {
        return Ok(Vec::new());
    }
    let later_push = sqlx::query_scalar!(
        "select id from runs where repo_id = $1 and branch = $2 and event = 'push' and id > $3 limit 1",
        push.repo.0,
        push.branch,
        push.id.0
    );
    if later_push.fetch_optional(&mut *db).await?.is_some() {
        let then = BranchCells::as_of(db, push).await?;
        let older = then.failures_not_tried_in(push.id);
        let older: HashSet<_> = older.chain(cells.failures_not_tried_in(push.id)).collect();
        let still_failed = cells.failures().filter(|id| older.contains(id));
        return Ok(still_failed.map(CellId::to_string).collect());
    }
    let keys = sqlx::query_scalar!(
        "select key from cells where run_id = $1 and planned and required",
        push.id.0
    );
    let keys = keys.fetch_all(&mut *db).await?.into_iter();
    let planned: HashSet<CellId> = keys.map(|key| CellId::from(key).without_shard()).collect();
    let left_out = cells.failures().filter(|id| !planned.contains(*id));
    Ok(left_out.map(CellId::to_string).collect())
}

/// Makes GitHub show how the push, tag and scheduled runs of a commit stand.
pub(crate) async fn send_marks(github: &GitHub, repo: RepoId, commit: &Sha) -> error::Result<Next> {
    let sent = send_all(github, repo, commit).await.map_err(Error::from);
    sent.map(|()| Next::Done).or_else(Error::unless_declined)
}

async fn send_all(github: &GitHub, repo: RepoId, commit: &Sha) -> Result<()> {
    let Some(known) = reported_on(github, repo).await? else {
        return Ok(());
    };
    let client = Client::of(github, &known).await?;
    let marks = marks(github, repo, commit).await?.into_iter();
    for (name, alike) in marks.into_group_map_by(|mark| mark.name.clone()) {
        // Of several branches on one commit, the worst decides.
        let worst = alike
            .into_iter()
            .max_by_key(|mark| (!mark.is_skipped(), mark.state));
        // The end of its findings asks for this task again.
        if let Some(mark) = worst.filter(|mark| !mark.run.record.is_explaining) {
            send(
                &client,
                Check::load(&client, repo, commit, &name).await?.of_branch(),
                mark,
            )
            .await?;
        }
    }
    Ok(())
}

async fn send(client: &Client<'_>, check: Check<'_>, mark: Mark) -> Result<()> {
    let id = mark.run.record.id;
    let verdict = match mark.is_skipped() {
        true => CheckState::Excused,
        false => gate::verdict(mark.state),
    };
    let is_running = verdict == CheckState::Running;
    let milestone = json!([id, (!is_running).then_some(&mark.title)]);
    // A commit takes 1,000 statuses of one name, which a schedule on a branch that stands still would use up.
    let is_sparing =
        !client.is_app() && mark.run.record.event == RunEvent::Schedule && check.was_written();
    if check.shows(verdict, &milestone)
        || (mark.is_skipped() && !check.was_written())
        || (is_sparing && (is_running || check.shows_verdict(verdict)))
    {
        return Ok(());
    }
    client.book(Urgency::Detail).await?;
    let mut wanted = Wanted {
        verdict,
        milestone,
        title: mark.title,
        url: client.github.run_url(id),
        summary: format!("[Follow run {id}]({}).", client.github.run_url(id)),
        annotations: Vec::new(),
    };
    if client.is_app() && !is_running {
        let _describing = client.github.describing.acquire().await;
        let run = analysis::run(client.github, id).await?;
        wanted.summary =
            render::whole_run(&client.github.public_url, &run, &wanted.title, None, &[]);
        wanted.annotations = render::annotations(run.cells.iter());
    }
    check.send(&wanted).await
}

/// The runs that did not pass under a commit's check of this name. `None` if that check is not one of these.
pub(in crate::github) async fn unpassed_under_mark(
    github: &GitHub,
    repo: RepoId,
    commit: &Sha,
    name: &str,
) -> error::Result<Option<Vec<RunId>>> {
    let mark = sqlx::query_scalar!(
        "select name from github_checks where repo_id = $1 and commit = $2 and name = $3 and of_branch",
        repo.0,
        commit.as_str(),
        name
    );
    if mark.fetch_optional(&github.db).await?.is_none() {
        return Ok(None);
    }
    let has_not_passed = |mark: &Mark| {
        matches!(
            mark.run.summary.status,
            RunStatus::Failed | RunStatus::Cancelled
        )
    };
    let marks = marks(github, repo, commit).await?.into_iter();
    let unpassed = marks.filter(|mark| mark.name == name && has_not_passed(mark));
    Ok(Some(unpassed.map(|mark| mark.run.record.id).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedule_never_takes_another_checks_name() {
        let of = |schedule| name(RunEvent::Schedule, Some(schedule));
        assert_eq!(of("nightly"), "weft / nightly");
        assert_eq!(of("Push"), "weft / schedule Push");
        assert_eq!(of("sm_90"), "weft / schedule sm_90");
    }
}
