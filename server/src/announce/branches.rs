//! Tells when a branch breaks, and when it is fixed.

use itertools::Itertools;
use weft_protocol::{NoticeEvent, RunId, Sha};

use crate::analysis::{self, BranchCells};
use crate::notify::{self, Message, conditions, quoted, quoted_list};
use crate::platform::error::Result;
use crate::platform::tasks::Next;
use crate::platform::{Platform, Tx};
use crate::repos::Repo;
use crate::runs::{self, RunRecord};

fn subject(run: &RunRecord) -> String {
    format!("{} {}", run.repo, run.branch)
}

/// Records how a branch stands, and tells nobody, since that has not changed.
pub(super) async fn start(platform: &Platform, run: RunId) -> Result<Next> {
    let run = runs::record(platform, run).await?;
    let mut tx = platform.begin().await?;
    if analysis::record_standing(&mut tx, &run).await?.is_broken() {
        conditions::begin(&mut tx, NoticeEvent::BranchBroken, &subject(&run)).await?;
    }
    tx.commit().await.map(|()| Next::Done)
}

pub(super) async fn on_end(
    platform: &Platform,
    tx: &mut Tx,
    repo: &Repo,
    run: &RunRecord,
) -> Result<()> {
    let branch = sqlx::query!(
        r#"select inputs->'detached' is null as "is_branch!",
               (select commit from runs where repo_id = r.repo_id and branch = r.branch and event = 'push'
                order by id desc limit 1) as "last_push: Sha",
               exists (select from runs where repo_id = r.repo_id and branch = r.branch and event = 'schedule')
                   as "is_scheduled!"
           from runs r where id = $1"#,
        run.id.0
    );
    let branch = branch.fetch_one(&mut **tx).await?;
    if !run.event.tests_branch() || !branch.is_branch {
        return Ok(());
    }
    let cells = analysis::record_standing(tx, run).await?;
    // The check on the tip says whether the branch is still broken.
    if let Some(tip) = &branch.last_push {
        tx.enqueue(runs::Event::mark_changed(run.repo, tip));
    }
    // A branch that is only ever run by hand is somebody's experiment.
    if run.branch != repo.default_branch && branch.last_push.is_none() && !branch.is_scheduled {
        return Ok(());
    }
    let message = if cells.is_broken() {
        let is_news = conditions::begin(tx, NoticeEvent::BranchBroken, &subject(run)).await?;
        is_news.then(|| broken(repo, run, &cells))
    } else {
        let is_news = conditions::end(tx, NoticeEvent::BranchBroken, &subject(run)).await?;
        is_news.then(|| fixed(repo, run))
    };
    let Some(message) = message else {
        return Ok(());
    };
    let message = message.about(repo, &run.branch, &run.commit);
    notify::publish(tx, message.link("run", platform.run_url(run.id))).await
}

fn place(repo: &Repo, run: &RunRecord) -> String {
    format!("{} of {}", quoted(&run.branch), quoted(repo.name.as_str()))
}

fn broken(repo: &Repo, run: &RunRecord, cells: &BranchCells) -> Message {
    let failed = cells.failures().cloned().collect_vec();
    let what = match cells.is_pipeline_broken() {
        true => "its pipeline is missing or not valid".to_owned(),
        false => format!("{} failed", quoted_list(&failed)),
    };
    let sentence = format!(
        "{} is broken at {}: {what}.",
        place(repo, run),
        run.commit.short()
    );
    Message::new(NoticeEvent::BranchBroken, sentence).cells(&failed)
}

fn fixed(repo: &Repo, run: &RunRecord) -> Message {
    let sentence = format!(
        "{} is fixed at {}: each cell that had failed has passed, or is no longer required.",
        place(repo, run),
        run.commit.short()
    );
    Message::new(NoticeEvent::BranchFixed, sentence)
}
