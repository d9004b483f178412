//! Serves an attempt its source. It can name only paths in its own commit, never a commit, an address or an object.

mod address;
mod history;
mod lfs;
mod submodules;

use std::fs::File;
use std::io::Seek;

use weft_protocol::Sha;
use weft_protocol::worker::{Outcome, Verdict};

pub(crate) use self::history::history;
use self::submodules::NestedPath;
use crate::auth::{LiveAttempt, attempt_gone};
use crate::mirrors::Mirror;
use crate::platform::error::{Error, Result};
use crate::repos;
use crate::runs::attempts::{self, EndedBy};
use crate::services::Services;

/// A git pack of the attempt's commit, or of its submodule at `path`, less the files of the commits that it `have`s.
pub(crate) async fn pack(
    services: &Services,
    attempt: &LiveAttempt,
    path: &str,
    have: Vec<Sha>,
) -> Result<File> {
    let repo = repos::get(services, attempt.repo).await?;
    let mirror = services.mirrors.open(&repo).await?;
    let place = locate(&mirror, attempt, path).await?;
    if !place.path.is_empty() {
        return Err(Error::NotFound(format!(
            "{} has no submodule at {path}",
            attempt.tested.short()
        )));
    }
    // Written out first, so that a failure is an answer and a slow worker holds up no git.
    let pack = mirror.with(move |_| -> Result<File> {
        let mut pack = tempfile::tempfile_in(place.git.git_dir())?;
        place.git.write_snapshot(&place.commit, &have, &mut pack)?;
        pack.rewind()?;
        Ok(pack)
    });
    pack.await
}

/// The content of the LFS file at `path` in the attempt's commit.
pub(crate) async fn lfs_file(
    services: &Services,
    attempt: &LiveAttempt,
    path: &str,
) -> Result<File> {
    let repo = repos::get(services, attempt.repo).await?;
    let mirror = services.mirrors.open(&repo).await?;
    let place = locate(&mirror, attempt, path).await?;
    let file = place.clone();
    let pointer = mirror
        .with(move |_| file.git.lfs_pointer(&file.commit, &file.path))
        .await?;
    let pointer = pointer.ok_or_else(|| Error::NotFound(format!("{path} is not an LFS file")))?;
    let kept = place.git.lfs_object(&pointer);
    // Every cell of a run asks at once, and one download is enough.
    let _turn = services.turns.take(&kept).await;
    if !kept.exists() {
        let remote = match place.remote {
            Some(remote) => remote,
            None => mirror.remote().await?,
        };
        lfs::fetch(&remote, &pointer, &kept)
            .await
            .map_err(|error| error.about(path))?;
    }
    let file = File::open(kept)?;
    // Tidying goes by this.
    file.set_modified(services.clock.now().into())?;
    Ok(file)
}

/// Brings the attempt's commit into the mirror, and follows `path` in it. If that commit cannot be had any more, the
/// attempt ends as a failure of the infrastructure: its worker would blame the job.
async fn locate(mirror: &Mirror<'_>, attempt: &LiveAttempt, path: &str) -> Result<NestedPath> {
    let platform = mirror.platform();
    let obtain = mirror.obtain_tested(&attempt.tested, attempt.base.as_ref(), &attempt.head);
    if !attempts::noting_outages(platform, attempt, obtain).await? {
        let why = format!(
            "the commit {} is lost, and cannot be made again; start a new run",
            attempt.tested.short()
        );
        attempts::end(
            platform,
            attempt.id,
            &Outcome::new(Verdict::Errored, Some(why)),
            EndedBy::Server,
        )
        .await?;
        return Err(attempt_gone(attempt.id));
    }
    submodules::locate(mirror, attempt, path).await
}
