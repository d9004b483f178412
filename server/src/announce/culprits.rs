//! Tells of the commits that bisection has blamed: once in a notice, and in one comment on each one's pull request.

use std::collections::BTreeMap;

use itertools::Itertools;
use weft_protocol::{
    BreakingCommit, Finding, NoticeEvent, PullNumber, RepoId, Run, RunCell, RunId, Sha,
};
use weft_web::links;

use crate::analysis;
use crate::forge::markdown::{self, Document, block, code, prose};
use crate::notify::{self, Message, conditions, quoted, quoted_list};
use crate::platform::error::{Error, Result};
use crate::platform::tasks::Next;
use crate::platform::{Tx, text};
use crate::repos::{self, Repo};
use crate::runs::RunRecord;
use crate::services::Services;

const TOPIC: &str = "culprit";
const MAX_CELLS: usize = 5;
const MAX_TESTS: usize = 5;
const MAX_EXCERPT: usize = 1500;

/// One commit, and the cells of a run that it broke.
struct Blame<'a> {
    culprit: &'a BreakingCommit,
    cells: Vec<&'a RunCell>,
}

/// Has the blame of a run looked at again when it ends anew, since a retry may have passed.
pub(super) async fn on_end(tx: &mut Tx, run: &RunRecord) -> Result<()> {
    let told = sqlx::query_scalar!(
        "select pr from culprits where run_id = $1 limit 1",
        run.id.0
    );
    if told.fetch_optional(&mut **tx).await?.is_some() {
        tx.enqueue(analysis::Event::CulpritFound {
            repo: run.repo,
            run: run.id,
        });
    }
    Ok(())
}

fn blames(run: &Run) -> BTreeMap<&Sha, Blame<'_>> {
    let mut blames = BTreeMap::new();
    for cell in run
        .cells
        .iter()
        .filter(|cell| cell.finding == Some(Finding::New))
    {
        if let Some(culprit) = cell.bisection.as_ref().and_then(|it| it.culprit.as_ref()) {
            let blame = Blame {
                culprit,
                cells: Vec::new(),
            };
            blames
                .entry(&culprit.commit)
                .or_insert(blame)
                .cells
                .push(cell);
        }
    }
    blames
}

/// Makes the notices and the comments agree with what a run's searches have found.
pub(crate) async fn tell_of_culprits(services: &Services, repo: RepoId, id: RunId) -> Result<Next> {
    let run = analysis::run(services, id).await?;
    let repo = repos::active(services, repo).await?;
    let Some(repo) = repo.filter(|_| run.head.status.is_finished()) else {
        return Ok(Next::Done);
    };
    let blames = blames(&run);
    // The notices come first, since they need nothing of the forge.
    let mut tx = services.begin().await?;
    for (commit, blame) in &blames {
        let subject = format!("{} {commit}", repo.id);
        if conditions::begin(&mut tx, NoticeEvent::CulpritFound, &subject).await? {
            notify::publish(&mut tx, notice(services, &repo, &run, blame)).await?;
        }
    }
    tx.commit().await?;
    if !repo.is_reported() {
        return Ok(Next::Done);
    }
    let commented = comment(services, &repo, &run, &blames).await;
    commented
        .map(|()| Next::Done)
        .or_else(Error::unless_declined)
}

async fn comment(
    services: &Services,
    repo: &Repo,
    run: &Run,
    blames: &BTreeMap<&Sha, Blame<'_>>,
) -> Result<()> {
    for (commit, blame) in blames {
        let merged =
            services
                .forge
                .pull_that_merged(repo, &run.head.branch, commit, blame.culprit.pr);
        let Some(number) = merged.await? else {
            continue;
        };
        // A pull request's comment belongs to the first run that blamed it.
        sqlx::query!(
            "insert into culprits select $1, $2, $3 where not exists (
                 select from culprits c join runs r on r.id = c.run_id where r.repo_id = $4 and c.pr = $3 and c.run_id <> $1)
             on conflict do nothing",
            run.head.id.0,
            commit.as_str(),
            number.0,
            repo.id.0
        )
        .execute(&services.db)
        .await?;
    }
    let told = sqlx::query!(
        r#"select pr as "pr: PullNumber", commit as "commit: Sha" from culprits where run_id = $1"#,
        run.head.id.0
    );
    let told = told.fetch_all(&services.db).await?.into_iter();
    for (number, commits) in told.map(|row| (row.pr, row.commit)).into_group_map() {
        let standing = commits
            .iter()
            .filter_map(|commit| blames.get(commit))
            .collect_vec();
        let body = match standing.is_empty() {
            true => withdrawal(services, run),
            false => accusation(services, run, &standing),
        };
        services.forge.comment(repo, number, TOPIC, &body).await?;
        if standing.is_empty() {
            sqlx::query!(
                "delete from culprits where run_id = $1 and pr = $2",
                run.head.id.0,
                number.0
            )
            .execute(&services.db)
            .await?;
        }
    }
    Ok(())
}

fn notice(services: &Services, repo: &Repo, run: &Run, blame: &Blame) -> Message {
    let cells = blame
        .cells
        .iter()
        .map(|cell| cell.cell.id.clone())
        .collect_vec();
    let sentence = format!(
        "Commit {}, {}, broke {} on {} of {}.",
        blame.culprit.commit.short(),
        quoted(&blame.culprit.subject),
        quoted_list(&cells),
        quoted(&run.head.branch),
        quoted(repo.name.as_str())
    );
    Message::new(NoticeEvent::CulpritFound, sentence)
        .about(repo, &run.head.branch, &blame.culprit.commit)
        .cells(&cells)
        .link("run", services.run_url(run.head.id))
}

fn accusation(services: &Services, run: &Run, blames: &[&Blame]) -> String {
    let cells = || blames.iter().flat_map(|blame| &blame.cells);
    let archs = cells()
        .flat_map(|cell| cell.cell.headings())
        .unique()
        .map(|arch| markdown::text(&arch));
    let on = match archs.collect_vec() {
        archs if archs.is_empty() => String::new(),
        archs => format!(" on {}", text::list(&archs, 5)),
    };
    let mut document = Document::default();
    document.add(format!(
        "### Weft: this change broke {}{on}",
        code(&run.head.branch)
    ));
    for blame in blames {
        let commit = &blame.culprit.commit;
        document.add(format!(
            "Bisection found that {} began to fail with {commit}.",
            text::count(blame.cells.len(), "cell")
        ));
        for cell in blame.cells.iter().take(MAX_CELLS) {
            describe(&mut document, services, run, cell);
        }
        if let Some(first) = blame.cells.first() {
            let id = shlex::try_quote(first.cell.id.as_str()).unwrap_or_default();
            document.add("To reproduce it, in a clone:");
            document.add(block(&format!(
                "git fetch origin {commit}\ngit checkout {commit}\nweft exec {id}"
            )));
        }
    }
    if cells().any(|cell| cell.declared_gpu) {
        document.add("Some of these GPUs were declared by their runner, not detected. They may be simulated.");
    }
    document.finish(&format!(
        "[Run {}]({})",
        run.head.id,
        services.run_url(run.head.id)
    ))
}

fn describe(document: &mut Document, services: &Services, run: &Run, cell: &RunCell) {
    document.add(format!(
        "**[{}]({}{}):** {}",
        code(cell.cell.id.as_str()),
        services.public_url,
        links::cell(run.head.id, &cell.cell.id),
        prose(&cell.cell.why)
    ));
    let excerpt = cell
        .diagnosis
        .as_ref()
        .map(ToString::to_string)
        .or(cell.log_end.clone());
    if let Some(excerpt) = excerpt {
        document.add(block(&text::clip(&excerpt, MAX_EXCERPT)));
    }
    let tests = cell.failed_tests_new_first().take(MAX_TESTS).map(|name| {
        match cell.failure_messages.get(name) {
            Some(message) => format!("- {}: {}", code(name), code(message)),
            None => format!("- {}", code(name)),
        }
    });
    document.add(tests.collect_vec().join("\n"));
}

fn withdrawal(services: &Services, run: &Run) -> String {
    format!(
        "### Weft no longer blames this change\n\nBisection had named it for a failure on {}, but a retry of [run {}]({}) \
         did not bear that out.",
        code(&run.head.branch),
        run.head.id,
        services.run_url(run.head.id)
    )
}
