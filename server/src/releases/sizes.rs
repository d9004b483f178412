//! The size of what a release's cells built.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use weft_pipelines::CellId;
use weft_protocol::{BuildSize, ReleaseCell, SizeChange};

use crate::platform::Platform;
use crate::platform::error::Result;

pub(super) type Sizes = BTreeMap<CellId, BuildSize>;

/// Of each of `cells` that passed, and left artifacts or kernels.
pub(super) async fn of(platform: &Platform, cells: &[ReleaseCell]) -> Result<Sizes> {
    let attempts = cells.iter().filter_map(|cell| cell.attempt);
    let rows = sqlx::query!(
        r#"select a.id, a.artifacts_bytes, k.kernels as "kernels?",
               (select sum(code_bytes) from kernels where id = any(s.kernels))::bigint as code_bytes
           from attempts a left join attempt_kernels k on k.attempt_id = a.id left join kernel_sets s on s.id = k.set_id
           where a.id = any($1) and (a.artifacts_bytes is not null or k.kernels is not null)"#,
        &attempts.map(|attempt| attempt.0).collect_vec()
    );
    let sizes = rows.fetch_all(&platform.db).await?.into_iter().map(|row| {
        let size = BuildSize {
            code_bytes: row.code_bytes.map(i64::unsigned_abs),
            kernels: row.kernels.map(|number| number.unsigned_abs().into()),
            artifact_bytes: row.artifacts_bytes.map(i64::unsigned_abs),
        };
        (row.id, size)
    });
    let sizes: HashMap<i64, BuildSize> = sizes.collect();
    let of_cell = |cell: &ReleaseCell| Some((cell.id.clone(), *sizes.get(&cell.attempt?.0)?));
    Ok(cells.iter().filter_map(of_cell).collect())
}

pub(super) fn changes(before: &Sizes, after: &Sizes) -> Vec<SizeChange> {
    let cells = before.keys().merge(after.keys()).dedup();
    let change = |cell: &CellId| SizeChange {
        cell: cell.clone(),
        before: before.get(cell).copied(),
        after: after.get(cell).copied(),
    };
    cells.map(change).collect()
}
