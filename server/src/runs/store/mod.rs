//! All the SQL that changes the state of runs, cells, their needs, the ready queue, attempts and waivers.

mod attempts;
mod columns;
mod create;
mod deploys;
mod held;
mod load;
mod passes;
mod plan;
#[cfg(test)]
mod properties;
mod queue;
mod record;
mod reuse;
mod starts;
mod waivers;
mod write;

use weft_model::run::{Changes, Command, Run};
use weft_protocol::RunId;

pub(super) use attempts::{AttemptEnding, lock_by_attempt};
pub(crate) use columns::{Swept, forget_blobs, mark_swept};
pub(super) use columns::{
    append_log, forget_lost_artifacts, free_claim_key, mark_log_archived, renew_lease,
    set_artifacts, shorten_leases,
};
pub(crate) use create::{create, resume_planning};
pub(crate) use deploys::start_deploys_in_turn;
pub(crate) use held::{Comparison, HeldCell, held_cells};
pub(crate) use passes::{Pass, record_passes};
pub(crate) use plan::Prepared;
pub(crate) use queue::give_up_on_runners;
pub(super) use record::records;
pub(crate) use record::{RunRecord, record};
pub(crate) use starts::{Start, start_attempts};
pub(crate) use waivers::waivers_on_branch;

use crate::platform::Tx;
use crate::platform::error::Result;

/// A run whose row this transaction has locked. Only [`lock`] makes one, so it is proof of the lock.
pub(crate) struct Locked<'tx> {
    tx: &'tx mut Tx,
    record: RunRecord,
}

/// Waits for a run's lock. A parent is locked before its children, and a pull request's run before its merge groups'.
pub(crate) async fn lock(tx: &mut Tx, run: RunId) -> Result<Locked<'_>> {
    let record = record::lock(tx, run).await?;
    Ok(Locked { tx, record })
}

/// Locks a run, and carries out one command.
pub(crate) async fn apply(tx: &mut Tx, run: RunId, command: Command) -> Result<Applied> {
    lock(tx, run).await?.apply(command).await
}

/// A run after a command, and what the command did.
pub(crate) struct Applied {
    pub run: Run,
    pub changes: Changes,
}

impl Locked<'_> {
    pub(crate) fn record(&self) -> &RunRecord {
        &self.record
    }

    /// The transaction that holds the lock.
    pub(crate) fn tx(&mut self) -> &mut Tx {
        self.tx
    }

    /// Carries out a command on the whole run. A cancellation also reaches the runs that help to explain this one.
    pub(crate) async fn apply(&mut self, command: Command) -> Result<Applied> {
        let cancellation = match &command {
            Command::Cancel(why) | Command::Supersede(why) => Some(why.clone()),
            _ => None,
        };
        let loaded = load::whole(self.tx, &self.record).await?;
        let applied = self.decide_and_write(loaded, command).await?;
        if let Some(why) = cancellation {
            let children = sqlx::query_scalar!(
                "select id from runs where parent_id = $1 and finished_at is null order by id",
                self.record.id.0
            );
            for child in children.fetch_all(&mut **self.tx).await? {
                Box::pin(apply(self.tx, child.into(), Command::Cancel(why.clone()))).await?;
            }
        }
        Ok(applied)
    }

    async fn decide_and_write(
        &mut self,
        loaded: load::Loaded,
        command: Command,
    ) -> Result<Applied> {
        let load::Loaded { mut run, group_ids } = loaded;
        let changes = run.apply(command, self.tx.now)?;
        self.write(&run, &changes, &group_ids).await?;
        Ok(Applied { run, changes })
    }
}
