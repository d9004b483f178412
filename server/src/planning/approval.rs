//! Approves a fork's commit without a person, where one of its repository's rules allows that.

use weft_protocol::{ApprovalRule, RunStatus};

use super::{DefaultTip, pipeline_for};
use crate::platform::error::{Error, Result};
use crate::runs::{Locked, Prepared, RunRecord};
use crate::services::Services;
use crate::{audit, repos};

const ACTOR: &str = "weft";

/// An approval that is yet to be given.
pub(super) struct ByRule {
    rule: ApprovalRule,
    author: String,
}

/// No rule approves a change to the pipeline, which could otherwise pass by emptying its own plan, unseen by anyone.
pub(super) async fn by_rule(
    services: &Services,
    run: &RunRecord,
    prepared: &Prepared,
) -> Result<Option<ByRule>> {
    let (true, Some(number), Some(base)) = (run.head.needs_approval(), run.pr, &prepared.base)
    else {
        return Ok(None);
    };
    let repo = repos::get(services, run.repo).await?;
    if repo.auto_approve.is_empty() {
        return Ok(None);
    }
    let mirror = services.mirrors.open(&repo).await?;
    let of_base = pipeline_for(&mirror, &run.branch, base, DefaultTip::Fetched).await?;
    if !of_base.is_some_and(|of_base| of_base.says_the_same_as(&prepared.pipeline)) {
        return Ok(None);
    }
    match services.forge.approving_rule(&repo, number).await {
        Ok(found) => Ok(found.map(|(rule, author)| ByRule { rule, author })),
        Err(Error::Declined(why)) => {
            tracing::warn!(
                run = run.id.0,
                "cannot tell whether a rule approves a commit: {why}"
            );
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

impl ByRule {
    /// Does nothing if a person has approved or cancelled the run meanwhile.
    pub(super) async fn give(self, run: &mut Locked<'_>) -> Result<()> {
        let record = run.record().clone();
        if record.head.status != RunStatus::AwaitingApproval {
            return Ok(());
        }
        let Self { rule, author } = self;
        run.approve(&format!("the rule {rule}")).await?;
        let detail = format!(
            "run {}, commit {}, of {author}, by the rule {rule}",
            record.id, record.commit
        );
        audit::record(run.tx(), ACTOR, Some(record.repo), "run.approve", &detail).await
    }
}
