//! The check for each architecture.

use serde_json::json;
use weft_protocol::{CellStatus, RepoId, Run, RunCell, RunStatus, Sha};

use super::checks::{Check, Verdict, Wanted};
use super::{GATE, grid, render};
use crate::app::App;
use crate::github::client::Client;
use crate::github::jobs::on_github;
use crate::github::pace::Urgency;
use crate::runs;
use crate::tasks::Next;
use crate::text::count;

const PREFIX: &str = "weft / ";

/// The architecture that a check is named for.
pub(in crate::github) fn arch_of(check: &str) -> Option<&str> {
    check.strip_prefix(PREFIX)
}

pub(in crate::github) async fn send_archs(app: &App, repo: RepoId, commit: &Sha) -> anyhow::Result<Next> {
    let Some(known) = on_github(app, repo).await? else { return Ok(Next::Done) };
    let Some(gate) = runs::gate::read(app, repo, commit).await? else { return Ok(Next::Done) };
    let client = Client::of(app, &known).await?;
    client.require_room(Urgency::Detail).await?;
    let run = runs::get(app, gate.run).await?;
    if run.head.status == RunStatus::AwaitingApproval || (run.cells.is_empty() && !run.head.status.is_finished()) {
        return Ok(Next::Done);
    }
    let explaining =
        sqlx::query_scalar!("select id from runs where parent_id = $1 and finished_at is null limit 1", gate.run.0);
    let is_explained = run.head.status.is_finished() && explaining.fetch_optional(&app.db).await?.is_none();
    let mut wanted: Vec<_> = grid::archs(run.cells.iter())
        .into_iter()
        .map(|arch| (format!("{PREFIX}{arch}"), of_arch(&app.public_url, &run, arch, is_explained)))
        .collect();
    // Failures first, in case the pace holds the rest back.
    wanted.sort_by_key(|(_, wanted)| wanted.verdict != Verdict::Failed);
    let earlier = sqlx::query_scalar!(
        "select name from github_checks where repo_id = $1 and commit = $2 and name <> $3",
        repo.0,
        commit.as_str(),
        GATE
    );
    let earlier = earlier.fetch_all(&app.db).await?;
    let is_dropped = |name: &&String| wanted.iter().all(|(planned, _)| planned != *name);
    let gone: Vec<_> =
        earlier.iter().filter(is_dropped).map(|name| (name.clone(), dropped(app.run_url(gate.run)))).collect();
    wanted.extend(gone);

    for (name, wanted) in &wanted {
        let check = Check::load(&client, repo, commit, name).await?;
        let is_new = !earlier.contains(name);
        // Nobody needs a new check to learn that a superseded run was cancelled.
        if check.shows(wanted.verdict, &wanted.milestone) || (is_new && wanted.verdict == Verdict::Cancelled) {
            continue;
        }
        client.book(Urgency::Detail).await?;
        check.send(wanted).await?;
    }
    Ok(Next::Done)
}

fn dropped(url: String) -> Wanted {
    let title = "Not tested: the latest run does not plan this architecture.".to_owned();
    Wanted {
        verdict: Verdict::Dropped,
        milestone: json!(null),
        summary: title.clone(),
        title,
        url,
        annotations: Vec::new(),
    }
}

/// A run `is_explained` once it has ended, and so have the runs that try its failures on the base.
fn of_arch(site: &str, run: &Run, arch: &str, is_explained: bool) -> Wanted {
    let cells: Vec<_> = run.cells.iter().filter(|cell| cell.cell.archs.iter().any(|it| it == arch)).collect();
    let (verdict, title) = judge(&cells);
    let summary = render::some_cells(site, run, &cells, arch, &title);
    let is_settled = match verdict {
        Verdict::Running => false,
        // A failure is shown at once, and again with its findings.
        Verdict::Failed | Verdict::Excused => is_explained,
        _ => true,
    };
    Wanted {
        milestone: json!([run.head.id, is_settled.then_some(&summary)]),
        url: format!("{site}{}", weft_web::links::run_cells(run.head.id, arch)),
        annotations: render::annotations(cells.into_iter()),
        verdict,
        title,
        summary,
    }
}

fn judge(cells: &[&RunCell]) -> (Verdict, String) {
    let those =
        |wanted: &dyn Fn(&RunCell) -> bool| cells.iter().copied().filter(|cell| wanted(cell)).collect::<Vec<_>>();
    let failed = those(&|cell| render::is_failure(cell) && cell.cell.required);
    if let Some(first) = failed.iter().min_by_key(|cell| cell.status == CellStatus::Blocked) {
        let more =
            if failed.len() > 1 { format!(", and {} more did not pass", failed.len() - 1) } else { String::new() };
        return (Verdict::Failed, format!("{} {}{more}.", first.cell.id, render::verb(first.status)));
    }
    if cells.iter().any(|cell| !cell.status.is_finished()) {
        return (Verdict::Running, format!("Running {}.", count(cells.len(), "cell")));
    }
    if cells.iter().any(|cell| cell.status == CellStatus::Cancelled && cell.cell.required) {
        return (Verdict::Cancelled, "Cancelled.".to_owned());
    }
    let (passed, waived) = (those(&|it| it.status == CellStatus::Passed), those(&|it| it.status == CellStatus::Waived));
    if !waived.is_empty() {
        return (Verdict::Excused, format!("{} waived, not tested.", count(waived.len(), "cell")));
    }
    if passed.len() < cells.len() {
        return (Verdict::Excused, format!("{} did not pass.", count(cells.len() - passed.len(), "optional cell")));
    }
    let tally = format!("{} passed", count(passed.len(), "cell"));
    let title = match those(&|cell| cell.cell.spec.gpus > 0) {
        on_gpus if on_gpus.is_empty() => format!("Built, not run: {tally}."),
        on_gpus if on_gpus.iter().any(|cell| cell.declared_gpu) => format!("{tally}, on declared GPUs."),
        _ => format!("{tally}."),
    };
    (Verdict::Passed, title)
}
