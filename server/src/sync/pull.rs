//! Keeps one current run for each open pull request.

use weft_protocol::{PullNumber, RepoId, RunEvent, RunId, Sha};

use crate::app::App;
use crate::database::Tx;
use crate::error::Result;
use crate::github::{self, PullFacts};
use crate::repos;
use crate::runs::{self, Inputs, NewRun};
use crate::tasks::{Next, Task};

pub(crate) async fn pull(app: &App, repo: RepoId, number: PullNumber) -> anyhow::Result<Next> {
    let Some(repo) = repos::active(app, repo).await? else { return Ok(Next::Done) };
    let read_at = app.clock.now();
    let Some(facts) = github::pull(app, &repo, number).await? else { return Ok(Next::Done) };

    let mut tx = app.begin().await?;
    // Locks the row and gives it as it was, unless a later reading has got there first.
    let known = sqlx::query!(
        r#"insert into pulls (repo_id, number, head, base_branch, open, read_at) values ($1, $2, $3, $4, false, $5)
           on conflict (repo_id, number) do update set read_at = $5 where pulls.read_at <= $5
           returning head as "head: Sha", base_branch, open, run_id as "run: RunId",
               exists (select from runs where id = pulls.run_id and status = 'cancelled') as "cancelled!""#,
        repo.id.0,
        number.0,
        facts.head.as_str(),
        facts.base_branch,
        read_at
    );
    let Some(known) = known.fetch_optional(&mut *tx).await? else { return Ok(Next::At(app.clock.now() + SKEW_PAUSE)) };
    let outdated = if known.head != facts.head {
        Some(format!("{} was pushed after it", facts.head.short()))
    } else if known.base_branch != facts.base_branch {
        Some(format!("the pull request now targets {}", facts.base_branch))
    } else {
        (facts.open && !known.open && known.cancelled).then(|| "the pull request was reopened".to_owned())
    };

    let mut run = known.run;
    if let Some(why) = outdated
        && let Some(old) = run.take()
    {
        runs::supersede(&mut tx, old, &why).await?;
    }
    match run {
        Some(run) if facts.open => runs::describe(&mut tx, run, &facts.title, &facts.labels, facts.draft).await?,
        Some(run) => runs::cancel(&mut tx, run, "the pull request was closed").await?,
        None if facts.open => run = Some(start(&mut tx, repo.id, number, &facts).await?),
        None => {}
    }
    sqlx::query!(
        "update pulls set head = $3, base_branch = $4, open = $5, run_id = $6 where repo_id = $1 and number = $2",
        repo.id.0,
        number.0,
        facts.head.as_str(),
        facts.base_branch,
        facts.open,
        run.map(|run| run.0)
    )
    .execute(&mut *tx)
    .await?;
    if known.open && !facts.open {
        crate::picks::on_close(&mut tx, repo.id, number).await?;
    }
    if known.open != facts.open && run.is_some() {
        tx.enqueue(Task::Report { repo: repo.id, commit: facts.head });
    }
    tx.commit().await?;
    Ok(Next::Done)
}

/// A reading that seems older than the stored one is tried again, in case it is only another server's clock.
const SKEW_PAUSE: std::time::Duration = std::time::Duration::from_secs(1);

async fn start(tx: &mut Tx, repo: RepoId, number: PullNumber, facts: &PullFacts) -> Result<RunId> {
    let run = NewRun {
        pr: Some(number),
        title: facts.title.clone(),
        fork: facts.fork,
        inputs: Inputs { labels: facts.labels.clone(), draft: facts.draft, ..Inputs::default() },
        ..NewRun::new(repo, RunEvent::PullRequest, &facts.base_branch, facts.head.clone(), &facts.author)
    };
    runs::create(tx, run).await
}
