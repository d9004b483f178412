//! Kernels' changes as the API shows them.

use std::collections::HashMap;

use sqlx::types::Json;
use weft_protocol::{Binaries, CellKernels, CellStatus, KernelChange, KernelSummary, Run, RunId};

use crate::platform::Platform;
use crate::platform::error::Result;

/// A run's changed cells share this many changes, but each gets at least [`FIRST_CHANGES`].
const CHANGES_IN_A_RUN: i64 = 10_000;
/// How many changes of a cell come with their figures in a run.
const FIRST_CHANGES: usize = 5;

/// What became of the kernels of each of a run's builds, in the plan's order. With `cell`, of that one alone.
pub(crate) async fn kernel_changes(
    platform: &Platform,
    run: RunId,
    cell: Option<&str>,
) -> Result<Vec<CellKernels>> {
    let rows = sqlx::query!(
        r#"select c.key, k.summary as "summary: Json<KernelSummary>",
               jsonb_path_query_array(k.changes, '$[0 to $most - 1]', jsonb_build_object('most',
                   greatest($3::bigint / greatest(count(*) filter (where k.changes <> '[]') over (), 1), $4::bigint)))
                   as "changes!: Json<Vec<KernelChange>>"
           from kernel_changes k join cells c on c.id = k.cell_id
           where k.run_id = $1 and c.planned and c.status = 'passed' and c.attempt_id = k.attempt_id
               and c.key = coalesce($2, c.key)
           order by c.position"#,
        run.0,
        cell,
        CHANGES_IN_A_RUN,
        FIRST_CHANGES as i64
    );
    let cells = rows
        .fetch_all(&platform.db)
        .await?
        .into_iter()
        .map(|row| CellKernels {
            cell: row.key.into(),
            summary: row.summary.0,
            changes: row.changes.0,
        });
    Ok(cells.collect())
}

/// Gives each of a run's builds its `binaries`.
pub(in crate::analysis) async fn attach(platform: &Platform, run: &mut Run) -> Result<()> {
    if run
        .cells
        .iter()
        .all(|cell| cell.cell.spec.binaries().is_empty())
    {
        return Ok(());
    }
    let builds = kernel_changes(platform, run.head.id, None)
        .await?
        .into_iter();
    let mut builds: HashMap<_, _> = builds.map(|build| (build.cell.clone(), build)).collect();
    for cell in run
        .cells
        .iter_mut()
        .filter(|cell| cell.status == CellStatus::Passed)
    {
        cell.binaries = builds.remove(&cell.cell.id).map(binaries);
    }
    Ok(())
}

fn binaries(build: CellKernels) -> Binaries {
    let mut binaries = Binaries {
        summary: build.summary,
        first_changes: build.changes.iter().take(FIRST_CHANGES).cloned().collect(),
        ..Binaries::default()
    };
    for change in build.changes {
        let names = match (change.before, change.after) {
            (None, _) => &mut binaries.added,
            (_, None) => &mut binaries.removed,
            _ => &mut binaries.changed,
        };
        names.push(change.name);
    }
    binaries
}
