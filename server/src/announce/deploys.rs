//! Tells when a deploy fails. One that keeps failing is told of once, until it has passed again.

use weft_pipelines::CellId;
use weft_protocol::{CellStatus, NoticeEvent, RunStatus};

use crate::notify::{self, Message, conditions, quoted, quoted_list};
use crate::platform::error::Result;
use crate::platform::{Platform, Tx};
use crate::repos::Repo;
use crate::runs::RunRecord;

pub(super) async fn on_end(
    platform: &Platform,
    tx: &mut Tx,
    repo: &Repo,
    run: &RunRecord,
) -> Result<()> {
    let deploys = sqlx::query!(
        r#"select key, status as "status: CellStatus" from cells where run_id = $1 and planned and deploy order by key"#,
        run.id.0
    );
    let mut failed = Vec::new();
    for deploy in deploys.fetch_all(&mut **tx).await? {
        let subject = format!("{} {} {}", run.repo, run.branch, deploy.key);
        if deploy.status == CellStatus::Passed {
            conditions::end(tx, NoticeEvent::DeployFailed, &subject).await?;
        }
        // A tag has no branch that would be called broken, so there a deploy that never started is news too.
        let counts = match deploy.status {
            CellStatus::Blocked => !run.event.tests_branch(),
            // `fail_fast` cancelled it. A run that a person cancels needs no notice.
            CellStatus::Cancelled => {
                !run.event.tests_branch() && run.head.status == RunStatus::Failed
            }
            status => status.is_failure(),
        };
        if counts && conditions::begin(tx, NoticeEvent::DeployFailed, &subject).await? {
            failed.push(CellId::from(deploy.key));
        }
    }
    if failed.is_empty() {
        return Ok(());
    }
    let sentence = format!(
        "{} did not deploy {} of {} at {}. Look at what it did before you retry it.",
        quoted_list(&failed),
        quoted(run.branch.strip_prefix("refs/tags/").unwrap_or(&run.branch)),
        quoted(repo.name.as_str()),
        run.commit.short()
    );
    let message = Message::new(NoticeEvent::DeployFailed, sentence)
        .about(repo, &run.branch, &run.commit)
        .cells(&failed)
        .link("run", platform.run_url(run.id));
    notify::publish(tx, message).await
}
