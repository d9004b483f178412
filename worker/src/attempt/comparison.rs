//! Makes the job of a comparison's change from its assignment.

use weft_protocol::worker::{Assignment, ComparedChange};

use super::job_of;
use super::link::Link;
use crate::job::{Done, Execution, Fault, Job, Log, Slot};
use crate::placed;

/// Runs an attempt's job, or if it is a comparison, its two jobs in turn.
pub(super) async fn run_or_compare(
    execution: &Execution<'_, Link<'_>>,
    assignment: &Assignment,
    slot: &mut Slot,
    log: Log,
) -> Done {
    let Some(change) = &assignment.change else {
        return execution.run(slot, log).await;
    };
    let link = Link {
        client: &execution.origin.client.for_change(),
        needs: &change.needs,
        ..*execution.origin
    };
    match job_of_change(execution, assignment, change) {
        Ok(job) => execution.compare(job, &link, &slot.folder, log).await,
        Err(fault) => fault.outcome().into(),
    }
}

fn job_of_change(
    execution: &Execution<'_, Link<'_>>,
    assignment: &Assignment,
    change: &ComparedChange,
) -> Result<Job, Fault> {
    let (host, base) = (execution.host, execution.job);
    let ComparedChange {
        cell,
        commit,
        env,
        secrets,
        cache_scope,
        needs,
    } = change.clone();
    let of_change = Assignment {
        cell,
        commit,
        env,
        secrets,
        cache_scope,
        needs,
        ..assignment.clone()
    };
    let mut job = job_of(host, &of_change);
    if base.placed {
        // A worker that runs inside the cell's image has taken that out of the job.
        let image = &assignment.cell.spec.image;
        let in_image = image.is_some() && base.cell.spec.image.is_none();
        if in_image && *image != job.cell.spec.image {
            return Err(Fault::Job(
                "the base and the change name different images, and a cluster's job has only one"
                    .to_owned(),
            ));
        }
        job.time_runs_out = base.time_runs_out;
        placed::place(&mut job, host, in_image).map_err(Fault::Runner)?;
    }
    Ok(job)
}
