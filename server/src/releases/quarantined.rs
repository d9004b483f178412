//! Shows the quarantines that bear on a release among its rules, and as gaps in its architectures.

use itertools::Itertools;
use weft_protocol::{ArchSupport, Exclusion, Quarantine, ReleaseRule, RepoId, RuleKind};

use super::standing::CellReadiness;
use crate::platform::Platform;
use crate::platform::error::Result;
use crate::quarantine;

/// Those in force for any of the cells, and those that have ended after excusing a failure in one of their passes.
pub(super) async fn add(
    platform: &Platform,
    repo: RepoId,
    cells: &[CellReadiness],
    archs: &mut [ArchSupport],
    rules: &mut Vec<ReleaseRule>,
) -> Result<()> {
    let passes = cells
        .iter()
        .filter_map(|cell| Some(cell.standing.attempt?.0))
        .collect_vec();
    let excused = quarantine::excused_in(&mut platform.db.acquire().await?, &passes).await?;
    let used = excused
        .into_values()
        .flatten()
        .map(|excused| excused.quarantine);
    let all = quarantine::in_force(platform, repo)
        .await?
        .into_iter()
        .chain(used);
    for quarantine in all
        .sorted_by_key(|it| it.id)
        .dedup_by(|one, other| one.id == other.id)
    {
        let covered =
            quarantine::cells_under(&quarantine, cells.iter().map(|it| &it.cell)).collect_vec();
        for arch in archs.iter_mut() {
            let jobs = covered
                .iter()
                .filter(|cell| cell.archs.contains(&arch.arch) && cell.os() == arch.os)
                .map(|cell| cell.job.clone());
            let jobs = jobs.unique().collect_vec();
            if !jobs.is_empty() {
                arch.exclusions.push(gap(&quarantine, jobs));
            }
        }
        if !covered.is_empty() {
            rules.push(ReleaseRule {
                kind: RuleKind::ExpectFailure,
                reason: format!(
                    "Quarantined by {}: {}",
                    quarantine.added_by, quarantine.reason
                ),
                cells: quarantine.cells,
                tests: vec![quarantine.test],
                until: Some(quarantine.until),
            });
        }
    }
    Ok(())
}

fn gap(quarantine: &Quarantine, jobs: Vec<String>) -> Exclusion {
    Exclusion {
        toolkits: Vec::new(),
        why: format!("{} is quarantined: {}", quarantine.test, quarantine.reason),
        state: None,
        reason: quarantine.reason.clone(),
        jobs,
    }
}
