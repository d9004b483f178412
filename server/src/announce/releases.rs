//! Tells when a release branch becomes ready. It is told of again only after something has stood in its way.

use weft_git::PipelineFile;
use weft_protocol::{NoticeEvent, Readiness, Release, RepoId};

use super::AnnounceTask;
use crate::notify::{self, Message, conditions, quoted};
use crate::platform::Tx;
use crate::platform::error::{Error, Result};
use crate::platform::tasks::Next;
use crate::runs::RunRecord;
use crate::services::Services;
use crate::{releases, repos};

pub(super) async fn on_end(tx: &mut Tx, run: &RunRecord) -> Result<()> {
    let pipeline = sqlx::query_scalar!(
        "select pipeline from runs where id = $1 and evidence",
        run.id.0
    );
    let pipeline = pipeline.fetch_optional(&mut **tx).await?.flatten();
    let pipeline = pipeline.and_then(|stored| PipelineFile::from_stored(stored).parse().ok());
    if run.event.tests_branch()
        && pipeline.is_some_and(|pipeline| pipeline.is_release_branch(&run.branch))
    {
        tx.enqueue(AnnounceTask::WatchRelease {
            repo: run.repo,
            branch: run.branch.clone(),
        });
    }
    Ok(())
}

/// Reads the board, and comes back for as long as something other than its cells keeps it from being ready.
pub(super) async fn watch(services: &Services, repo: RepoId, branch: &str) -> Result<Next> {
    let is_wanted = notify::is_wanted(services, NoticeEvent::ReleaseReady, Some(repo)).await?;
    let Some(repo) = repos::active(services, repo).await?.filter(|_| is_wanted) else {
        return Ok(Next::Done);
    };
    let later = Next::At(services.clock.now() + services.settings.reconcile);
    if !services.forge.may_poll(&repo).await? {
        return Ok(later);
    }
    let board = match releases::board(services, &repo, branch).await {
        Ok(board) if board.blockers_unknown.is_some() => return Ok(later),
        Ok(board) => board,
        Err(error) if error.is_outage() => return Ok(later),
        Err(error @ (Error::Unavailable(_) | Error::Internal(_))) => return Err(error),
        // The branch is gone, or its pipeline is broken.
        Err(_) => return Ok(Next::Done),
    };
    let has_cell =
        |states: &[Readiness]| board.cells.iter().any(|cell| states.contains(&cell.state));
    let is_failing = has_cell(&[Readiness::Failing]);
    let is_untested = board.cells.is_empty() || has_cell(&[Readiness::NeverRun, Readiness::Stale]);

    let subject = format!("{} {branch}", repo.id);
    let mut tx = services.begin().await?;
    if board.ready && conditions::begin(&mut tx, NoticeEvent::ReleaseReady, &subject).await? {
        let url = format!(
            "{}{}",
            services.public_url,
            weft_web::links::release(&repo.name, branch)
        );
        let message = ready(&board).about(&repo, branch, &board.commit);
        notify::publish(&mut tx, message.link("release", url)).await?;
    } else if !board.ready && (is_failing || !is_untested) {
        conditions::end(&mut tx, NoticeEvent::ReleaseReady, &subject).await?;
    }
    tx.commit().await?;
    Ok(if board.ready || is_failing || is_untested {
        Next::Done
    } else {
        later
    })
}

fn ready(board: &Release) -> Message {
    let mut sentence = format!(
        "{} of {} is ready to release at {}.",
        quoted(&board.branch),
        quoted(board.repo.as_str()),
        board.commit.short()
    );
    if board
        .cells
        .iter()
        .any(|cell| cell.state == Readiness::Waived)
    {
        sentence += " Some cells were waived, not tested.";
    }
    if board.archs.iter().any(|arch| arch.declared) {
        sentence += " Some GPUs were declared, not detected.";
    }
    Message::new(NoticeEvent::ReleaseReady, sentence)
}
