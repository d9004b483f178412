//! The release branch gets its tag, and the tag its notes.

use anyhow::{Result, ensure};
use weft_protocol::NotesQuery;

use super::branches::{CANDIDATE_TAG, RELEASE_BRANCH};
use crate::demo::Stage;
use crate::demo::story::tell;
use crate::output::Lines;
use crate::output::release::Board;

const TAG: &str = "v1.0.0";

pub(super) async fn play(stage: &Stage) -> Result<()> {
    stage.repo.tag(TAG, RELEASE_BRANCH).await?;
    let board = stage.client.release(&stage.name, TAG).await?;
    let is_recorded = board
        .tag
        .as_ref()
        .is_some_and(|tag| tag.recorded_at.is_some());
    ensure!(
        board.ready && is_recorded,
        "it should be on record as ready:\n{}",
        Board(&board)
    );
    tell(format_args!(
        "{RELEASE_BRANCH} is tagged {TAG}. The tag's board goes on record, and its artifacts are kept.\n\
         $ weft release {TAG} --since {CANDIDATE_TAG}"
    ))?;
    let query = NotesQuery {
        branch: TAG.into(),
        since: CANDIDATE_TAG.into(),
    };
    let notes = stage.client.release_notes(&stage.name, &query).await?;
    ensure!(
        notes.picks.len() == 3 && notes.lost.is_empty() && notes.warnings.is_empty(),
        "the notes should have three picks, and no support lost:\n{}",
        notes.markdown
    );
    tell(format_args!(
        "\n{}\n{}/repos/{}/releases/{TAG}",
        Lines(&notes.markdown),
        stage.url(),
        stage.name
    ))
}
