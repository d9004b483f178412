//! Serves the ancestors and tags of an attempt's commit, if its cell asks for them.

use std::fs::File;
use std::io::Seek;

use weft_git::History;
use weft_protocol::Sha;

use super::locate;
use crate::auth::LiveAttempt;
use crate::platform::error::{Error, Result};
use crate::repos;
use crate::runs::attempts;
use crate::services::Services;

/// A git bundle of the attempt's history and its run's base, less what the ids that it `have`s reach.
pub(crate) async fn history(
    services: &Services,
    attempt: &LiveAttempt,
    have: Vec<Sha>,
) -> Result<File> {
    let asked = sqlx::query!(
        r#"select r.branch, c.definition -> 'checkout' -> 'history' = 'true' as wants_history
           from attempts a join cells c on c.id = a.cell_id join runs r on r.id = a.run_id where a.id = $1"#,
        attempt.change.unwrap_or(attempt.id).0
    );
    let asked = asked.fetch_one(&services.db).await?;
    if asked.wants_history != Some(true) {
        return Err(Error::Forbidden(format!(
            "{} does not ask for history; add `checkout: {{history: true}}`",
            attempt.cell
        )));
    }
    let repo = repos::get(services, attempt.repo).await?;
    let mirror = services.mirrors.open(&repo).await?;
    let commit = locate(&mirror, attempt, "").await?.commit;
    let fetch = async {
        mirror.refresh_tags().await?;
        // A forced push can take the base away for good.
        Ok(match &attempt.base {
            Some(base) if mirror.obtain(base).await? => Some(base.clone()),
            _ => None,
        })
    };
    let history = History {
        commit,
        base: attempts::noting_outages(services, attempt, fetch).await?,
        tag: asked.branch.strip_prefix("refs/tags/").map(str::to_owned),
    };
    // Written out first, so that a failure is an answer and a slow worker holds up no git.
    let bundle = mirror.with(move |git| -> Result<File> {
        let mut bundle = tempfile::tempfile_in(git.git_dir())?;
        git.write_history(&history, &have, &mut bundle)?;
        bundle.rewind()?;
        Ok(bundle)
    });
    bundle.await
}
