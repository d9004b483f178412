//! The cells that wait for a runner now, by architecture.

use std::collections::HashSet;

use itertools::Itertools;
use sqlx::types::Json;
use weft_pipelines::Vendor;
use weft_protocol::{ArchQueue, Timestamp};

use super::{Capacity, Requirement};
use crate::platform::Platform;
use crate::platform::error::Result;

/// The queued cells that ask the same of a runner.
struct QueuedClass {
    requirement: Json<Requirement>,
    cells: i64,
    oldest: Timestamp,
    waited_secs: f64,
}

impl QueuedClass {
    fn hardware(&self) -> (Option<Vendor>, Option<String>) {
        let gpus = self.requirement.gpus.as_ref();
        let chip = gpus.map(|gpus| gpus.chip.clone());
        (
            gpus.map(|gpus| gpus.vendor),
            chip.filter(|chip| !chip.is_empty()),
        )
    }
}

/// The worst come first: those with cells that no runner can take, and then those that have waited longest. `repos`
/// holds the repositories whose cells count; `None` means all.
pub(crate) async fn queue(platform: &Platform, repos: Option<&[i64]>) -> Result<Vec<ArchQueue>> {
    let classes = sqlx::query_as!(
        QueuedClass,
        r#"select (select requirement from ready where class = queued.class order by rank limit 1)
                   as "requirement!: Json<Requirement>",
               count(*) as "cells!", min(since) as "oldest!",
               sum(greatest(date_part('epoch', $2 - since), 0)) as "waited_secs!"
           from ready queued
           where $1::bigint[] is null or run_id in (select id from runs where finished_at is null and repo_id = any($1))
           group by class order by min(since)"#,
        repos,
        platform.clock.now()
    );
    let classes = classes.fetch_all(&platform.db).await?;
    if classes.is_empty() {
        return Ok(Vec::new());
    }
    let capacity = Capacity::read(platform).await?;
    let by_hardware = classes.iter().into_group_map_by(|class| class.hardware());
    let queues = by_hardware
        .into_values()
        .filter_map(|classes| sum_up(&classes, &capacity));
    Ok(queues
        .sorted_by_key(|queue| (queue.stranded == 0, queue.oldest, queue.name()))
        .collect())
}

/// `classes` wait for the same hardware, and the oldest comes first.
fn sum_up(classes: &[&QueuedClass], capacity: &Capacity) -> Option<ArchQueue> {
    let first = classes.first()?;
    let (vendor, arch) = first.hardware();
    let count = |classes: &[&QueuedClass]| {
        let cells: i64 = classes.iter().map(|class| class.cells).sum();
        u32::try_from(cells).unwrap_or(u32::MAX)
    };
    let able: HashSet<_> = classes
        .iter()
        .flat_map(|class| capacity.able(&class.requirement))
        .collect();
    let mut stranded = classes.to_vec();
    stranded.retain(|class| !capacity.serves(&class.requirement));
    let waited: f64 = classes.iter().map(|class| class.waited_secs).sum();
    let mut members = capacity.0.iter().filter(|member| able.contains(&member.id));
    Some(ArchQueue {
        vendor,
        arch,
        cells: count(classes),
        oldest: first.oldest,
        mean_wait_secs: waited / f64::from(count(classes)),
        runners: able.len().try_into().unwrap_or(u32::MAX),
        declared: vendor.is_some() && members.any(|member| member.machine.declared),
        stranded: count(&stranded),
        why: stranded
            .first()
            .and_then(|class| capacity.lack(&class.requirement)),
    })
}
