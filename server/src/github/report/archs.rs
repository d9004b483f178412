//! The check for each architecture.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};
use weft_model::rollup::{ArchCheck, CellOutcome, Rollup};
use weft_pipelines::Os;
use weft_protocol::{CellStatus, RepoId, Run, RunCell, RunId, RunStatus, RunSummary, Sha};
use weft_web::links;

use super::checks::{Check, CheckState, Wanted};
use super::{GATE, grid, render};
use crate::analysis;
use crate::github::GitHub;
use crate::github::client::Client;
use crate::github::error::Result;
use crate::github::pace::Urgency;
use crate::github::tasks::reported_on;
use crate::platform::tasks::Next;
use crate::platform::text::count;
use crate::sync;

pub(super) const PREFIX: &str = "weft / ";

/// The architecture that a check is named for.
pub(in crate::github) fn arch_of(check: &str) -> Option<&str> {
    check.strip_prefix(PREFIX)
}

pub(in crate::github) async fn send_archs(
    github: &GitHub,
    repo: RepoId,
    commit: &Sha,
) -> Result<Next> {
    let Some(known) = reported_on(github, repo).await? else {
        return Ok(Next::Done);
    };
    let Some(gate) = sync::gate::read(github, repo, commit).await? else {
        return Ok(Next::Done);
    };
    let client = Client::of(github, &known).await?;
    client.require_room(Urgency::Detail).await?;
    let head = gate.run.summary;
    if head.status == RunStatus::AwaitingApproval
        || (head.counts.is_empty() && !head.status.is_finished())
    {
        return Ok(Next::Done);
    }
    let earlier = sqlx::query_scalar!(
        "select name from github_checks where repo_id = $1 and commit = $2 and name <> $3 and not of_branch",
        repo.0,
        commit.as_str(),
        GATE
    );
    let earlier = earlier.fetch_all(&github.db).await?;
    if !head.status.is_finished() && !has_news(&client, repo, &head, &earlier).await? {
        return Ok(Next::Done);
    }
    let mut wanted = describe(github, head.id).await?;
    let is_dropped = |name: &&String| wanted.iter().all(|(planned, _)| planned != *name);
    let gone: Vec<_> = earlier
        .iter()
        .filter(is_dropped)
        .map(|name| (name.clone(), dropped(github.run_url(head.id))))
        .collect();
    wanted.extend(gone);

    for (name, wanted) in &wanted {
        let check = Check::load(&client, repo, commit, name).await?;
        let is_new = !earlier.contains(name);
        // Nobody needs a new check to learn that a superseded run was cancelled.
        if check.shows(wanted.verdict, &wanted.milestone)
            || (is_new && wanted.verdict == CheckState::Cancelled)
        {
            continue;
        }
        client.book(Urgency::Detail).await?;
        check.send(wanted).await?;
    }
    Ok(Next::Done)
}

/// Whether a verdict has changed. This is asked every second of a run, so it reads no cell's definition.
async fn has_news(
    client: &Client<'_>,
    repo: RepoId,
    run: &RunSummary,
    earlier: &[String],
) -> sqlx::Result<bool> {
    let rows = sqlx::query!(
        r#"select distinct name as "arch!", requirement->>'os' as "os!", required, status as "status: CellStatus", gpus > 0 as "uses_gpus!"
           from cells, unnest(archs) name where run_id = $1 and planned"#,
        run.id.0
    );
    let mut checks: BTreeMap<String, Vec<_>> = earlier
        .iter()
        .map(|name| (name.clone(), Vec::new()))
        .collect();
    for row in rows.fetch_all(&client.github.db).await? {
        checks
            .entry(format!("{PREFIX}{}", Os::new(&row.os).heading(&row.arch)))
            .or_default()
            .push(CellOutcome {
                required: row.required,
                status: row.status,
                uses_gpus: row.uses_gpus,
            });
    }
    for (name, states) in &checks {
        let check = Check::load(client, repo, &run.commit, name).await?;
        let is_shown = match verdict(states) {
            settled @ (CheckState::Passed | CheckState::Cancelled | CheckState::Dropped) => {
                check.shows_verdict(settled)
            }
            unsettled => check.shows(unsettled, &milestone(run.id, None)),
        };
        if !is_shown {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The check that each architecture of a run should have, with its name. Failures come first, in
/// case the pace of writes holds the rest back.
async fn describe(github: &GitHub, id: RunId) -> Result<Vec<(String, Wanted)>> {
    let _describing = github.describing.acquire().await;
    let run = analysis::run(github, id).await?;
    let explaining = sqlx::query_scalar!(
        "select id from runs
         where (parent_id = $1 and finished_at is null and not inputs ? 'comparisons') or (id = $1 and explaining) limit 1",
        id.0
    );
    let is_explained =
        run.head.status.is_finished() && explaining.fetch_optional(&github.db).await?.is_none();
    let mut wanted: Vec<_> = grid::archs(run.cells.iter())
        .into_iter()
        .map(|arch| {
            (
                format!("{PREFIX}{arch}"),
                of_arch(&github.public_url, &run, &arch, is_explained),
            )
        })
        .collect();
    wanted.sort_by_key(|(_, wanted)| wanted.verdict != CheckState::Failed);
    Ok(wanted)
}

/// What must change before an architecture's check is written again. A summary counts only once it
/// is settled.
fn milestone(run: RunId, summary: Option<&String>) -> Value {
    json!([run, summary])
}

fn dropped(url: String) -> Wanted {
    let title = "Not tested: the latest run does not plan this architecture.".to_owned();
    Wanted {
        verdict: CheckState::Dropped,
        milestone: json!(null),
        summary: title.clone(),
        title,
        url,
        annotations: Vec::new(),
    }
}

/// The check of one architecture. A run `is_explained` once it has ended, and so have the runs that
/// try its failures on the base.
fn of_arch(site: &str, run: &Run, arch: &str, is_explained: bool) -> Wanted {
    let cells: Vec<_> = run
        .cells
        .iter()
        .filter(|cell| cell.cell.headings().iter().any(|own| own == arch))
        .collect();
    let verdict = verdict(&cells.iter().map(|cell| cell.outcome()).collect_vec());
    let title = title(verdict, &cells);
    let summary = render::some_cells(site, run, &cells, arch, &title);
    let is_settled = match verdict {
        CheckState::Running => false,
        // A failure is shown at once, and again with its findings.
        CheckState::Failed | CheckState::Excused => is_explained,
        _ => true,
    };
    Wanted {
        milestone: milestone(run.head.id, is_settled.then_some(&summary)),
        url: format!(
            "{site}{}",
            links::run_cells(run.head.id, &Os::selector_for(arch))
        ),
        annotations: render::annotations(cells.into_iter()),
        verdict,
        title,
        summary,
    }
}

/// The verdict on an architecture that has these cells.
fn verdict(cells: &[CellOutcome]) -> CheckState {
    match Rollup::of(cells).map(|rollup| rollup.check) {
        None => CheckState::Dropped,
        Some(ArchCheck::Failed) => CheckState::Failed,
        Some(ArchCheck::Running) => CheckState::Running,
        Some(ArchCheck::Cancelled) => CheckState::Cancelled,
        Some(ArchCheck::Excused) => CheckState::Excused,
        Some(ArchCheck::Passed) => CheckState::Passed,
    }
}

fn title(verdict: CheckState, cells: &[&RunCell]) -> String {
    let those = |wanted: &dyn Fn(&RunCell) -> bool| {
        cells
            .iter()
            .copied()
            .filter(|cell| wanted(cell))
            .collect::<Vec<_>>()
    };
    let failed = those(&|cell| cell.status.is_failure() && cell.cell.required);
    if let Some(first) = failed
        .iter()
        .min_by_key(|cell| cell.status == CellStatus::Blocked)
    {
        let more = if failed.len() > 1 {
            format!(", and {} more did not pass", failed.len() - 1)
        } else {
            String::new()
        };
        return format!("{} {}{more}.", first.cell.id, render::verb(first.status));
    }
    let [passed, waived] = [CellStatus::Passed, CellStatus::Waived]
        .map(|status| those(&|cell| cell.status == status).len());
    let tally = format!("{} passed", count(passed, "cell"));
    let on_gpus = those(&|cell| cell.cell.spec.gpus > 0);
    match verdict {
        CheckState::Running => format!("Running {}.", count(cells.len(), "cell")),
        CheckState::Cancelled => "Cancelled.".to_owned(),
        _ if waived > 0 => format!("{} waived, not tested.", count(waived, "cell")),
        CheckState::Excused => format!(
            "{} did not pass.",
            count(cells.len() - passed, "optional cell")
        ),
        _ if on_gpus.is_empty() => {
            let proof = match cells.iter().filter_map(|cell| cell.proved).max() {
                Some(true) => " Proved by its kernels.",
                Some(false) => " Unproved: no job names its binaries.",
                None => "",
            };
            format!("Built, not run: {tally}.{proof}")
        }
        _ if on_gpus.iter().any(|cell| cell.declared_gpu) => format!("{tally}, on declared GPUs."),
        _ => format!("{tally}."),
    }
}
