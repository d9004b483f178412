//! What the fleet's GPU time went on, and how long cells waited for it.

use std::collections::BTreeMap;

use chrono::{DurationRound, TimeDelta};
use sqlx::types::Json;
use weft_pipelines::catalog;
use weft_pipelines::catalog::arch_order;
use weft_protocol::{
    ArchUsage, FleetUsage, Gpu, MAX_USAGE_DAYS, SavedHours, Timestamp, Usage, UsagePeriod,
    UsageQuery,
};

use crate::fleet;
use crate::platform::Platform;
use crate::platform::error::{Error, Result};

const DEFAULT_DAYS: u32 = 7;
const HOUR: f64 = 3600.0;

/// The attempts on one architecture that began in one period and ended in one period. Times are seconds from the
/// start of the first period, which is 0; an attempt that began earlier is cut there, and counts as period -1.
struct AttemptSpan {
    arch: String,
    declared: bool,
    first: i32,
    last: i32,
    attempts: i64,
    gpus: f64,
    /// Each weighted by its attempt's GPUs.
    starts: f64,
    ends: f64,
    waited: f64,
    longest_wait: f64,
}

/// The cells of one architecture that waited without starting. They count in the period in which their wait ended, or
/// in the last one if it has not.
struct Unstarted {
    arch: String,
    period: i32,
    cells: i64,
    waited: f64,
    longest_wait: f64,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    attempts: u32,
    unstarted: u32,
    gpu_secs: f64,
    waited: f64,
    longest_wait: f64,
}

impl Sum {
    fn plus(self, other: Self) -> Self {
        Self {
            attempts: self.attempts + other.attempts,
            unstarted: self.unstarted + other.unstarted,
            gpu_secs: self.gpu_secs + other.gpu_secs,
            waited: self.waited + other.waited,
            longest_wait: self.longest_wait.max(other.longest_wait),
        }
    }

    fn usage(self, capacity_secs: f64) -> Usage {
        let queued = self.attempts + self.unstarted;
        Usage {
            attempts: self.attempts,
            unstarted: self.unstarted,
            gpu_hours: self.gpu_secs / HOUR,
            utilisation: (capacity_secs > 0.0)
                .then(|| (self.gpu_secs / capacity_secs).clamp(0.0, 1.0)),
            mean_queue_secs: (queued > 0).then(|| self.waited / f64::from(queued)),
            longest_queue_secs: (queued > 0).then_some(self.longest_wait),
        }
    }
}

pub(crate) async fn usage(platform: &Platform, query: &UsageQuery) -> Result<FleetUsage> {
    let days = query.days.unwrap_or(DEFAULT_DAYS);
    let period_hours = match days {
        1..=2 => 1,
        3..=14 => 6,
        15..=MAX_USAGE_DAYS => 24,
        _ => {
            return Err(Error::BadRequest(format!(
                "ask for 1 to {MAX_USAGE_DAYS} days"
            )));
        }
    };
    let now = platform.clock.now();
    let period = TimeDelta::hours(period_hours.into());
    let periods = days * 24 / period_hours;
    let start =
        now.duration_trunc(period).map_err(anyhow::Error::from)? - period * (periods as i32 - 1);
    let period_secs = period.as_seconds_f64();
    let elapsed = (now - start).as_seconds_f64();
    let (unstarted, bands, gpus, gpu_hours_saved) = tokio::try_join!(
        unstarted(platform, start, elapsed, period_secs),
        bands(platform, start, elapsed, period_secs),
        gpus(platform, start),
        saved(platform, start)
    )?;

    let none = vec![Sum::default(); periods as usize];
    let mut sums: BTreeMap<&str, Vec<Sum>> = gpus
        .keys()
        .map(|arch| (arch.as_str(), none.clone()))
        .collect();
    for band in &bands {
        spread(
            band,
            period_secs,
            sums.entry(&band.arch).or_insert_with(|| none.clone()),
        );
    }
    for cells in &unstarted {
        let sums = sums.entry(&cells.arch).or_insert_with(|| none.clone());
        if let Some(sum) = usize::try_from(cells.period)
            .ok()
            .and_then(|at| sums.get_mut(at))
        {
            *sum = sum.plus(Sum {
                unstarted: cells.cells.try_into().unwrap_or(u32::MAX),
                waited: cells.waited,
                longest_wait: cells.longest_wait,
                ..Sum::default()
            });
        }
    }
    let archs = sums.into_iter().map(|(arch, sums)| {
        let gpus = gpus.get(arch).copied().unwrap_or(0);
        let periods = (0..).zip(&sums).map(|(at, sum)| {
            let length = period_secs.min(elapsed - period_secs * f64::from(at));
            UsagePeriod {
                start: start + period * at,
                usage: sum.usage(f64::from(gpus) * length),
            }
        });
        ArchUsage {
            vendor: catalog::parse(arch).map(|(vendor, _)| vendor),
            arch: arch.to_owned(),
            gpus,
            total: sums
                .iter()
                .copied()
                .fold(Sum::default(), Sum::plus)
                .usage(f64::from(gpus) * elapsed),
            periods: periods.collect(),
        }
    });
    let mut archs: Vec<ArchUsage> = archs.collect();
    archs.sort_by_cached_key(|usage| arch_order(usage.vendor, Some(&usage.arch)));
    let hours = |sum: f64, band: &AttemptSpan| sum + (band.ends - band.starts) / HOUR;
    Ok(FleetUsage {
        days,
        period_hours,
        gpu_hours_used: bands.iter().fold(0.0, hours),
        gpu_hours_declared: bands.iter().filter(|band| band.declared).fold(0.0, hours),
        gpu_hours_saved,
        archs,
    })
}

/// Gives each period its exact share of the band's GPU time. Waiting counts where it ended.
fn spread(band: &AttemptSpan, period_secs: f64, sums: &mut [Sum]) {
    for (at, sum) in (0..)
        .zip(sums)
        .filter(|(at, _)| (band.first..=band.last).contains(at))
    {
        let edge = |at: i32| band.gpus * period_secs * f64::from(at);
        let from = if at == band.first {
            band.starts
        } else {
            edge(at)
        };
        sum.gpu_secs += if at == band.last {
            band.ends
        } else {
            edge(at + 1)
        } - from;
        if at == band.first {
            let attempts = band.attempts.try_into().unwrap_or(u32::MAX);
            *sum = sum.plus(Sum {
                attempts,
                waited: band.waited,
                longest_wait: band.longest_wait,
                ..Sum::default()
            });
        }
    }
}

async fn bands(
    platform: &Platform,
    start: Timestamp,
    elapsed: f64,
    period_secs: f64,
) -> Result<Vec<AttemptSpan>> {
    let bands = sqlx::query_as!(
        AttemptSpan,
        r#"select arch as "arch!", declared, greatest(floor(began / $3), -1)::int as "first!", floor(ended / $3)::int as "last!",
               count(*) as "attempts!", sum(gpus) as "gpus!", sum(gpus * greatest(began, 0)) as "starts!",
               sum(gpus * ended) as "ends!", sum(waited) as "waited!", max(waited) as "longest_wait!"
           from (select gpus->0->>'arch' collate "C" as arch, declared, jsonb_array_length(gpus)::float8 as gpus,
                     least(date_part('epoch', started_at - $1), $2) as began,
                     least(date_part('epoch', finished_at - $1), $2) as ended,
                     greatest(date_part('epoch', started_at - queued_at), 0) as waited
                 from attempts where gpus <> '[]' and (finished_at > $1 or finished_at is null) offset 0) a
           group by 1, 2, 3, 4"#,
        start,
        elapsed,
        period_secs
    );
    Ok(bands.fetch_all(&platform.db).await?)
}

async fn unstarted(
    platform: &Platform,
    start: Timestamp,
    elapsed: f64,
    period_secs: f64,
) -> Result<Vec<Unstarted>> {
    let ended = sqlx::query_as!(
        Unstarted,
        r#"select arch, floor(least(date_part('epoch', ended_at - $1), $2) / $3)::int as "period!",
               sum(cells)::bigint as "cells!", sum(total_secs) as "waited!", max(longest_secs) as "longest_wait!"
           from ended_waits where ended_at >= $1 group by 1, 2"#,
        start,
        elapsed,
        period_secs
    );
    let mut unstarted = ended.fetch_all(&platform.db).await?;
    let queues = fleet::queue(platform, None).await?;
    let now = platform.clock.now();
    unstarted.extend(queues.into_iter().filter_map(|queue| {
        Some(Unstarted {
            arch: queue.arch?,
            period: (elapsed / period_secs) as i32,
            cells: queue.cells.into(),
            waited: queue.mean_wait_secs * f64::from(queue.cells),
            longest_wait: (now - queue.oldest).as_seconds_f64().max(0.0),
        })
    }));
    Ok(unstarted)
}

/// Counts the fleet's GPUs by architecture.
async fn gpus(platform: &Platform, since: Timestamp) -> Result<BTreeMap<String, u32>> {
    let runners = sqlx::query_scalar!(
        r#"select machine->'gpus' as "gpus!: Json<Vec<Gpu>>" from runners where seen_at > $1"#,
        since
    );
    let mut counts = BTreeMap::new();
    for gpu in runners
        .fetch_all(&platform.db)
        .await?
        .into_iter()
        .flat_map(|gpus| gpus.0)
    {
        *counts.entry(gpu.arch).or_default() += 1;
    }
    Ok(counts)
}

async fn saved(platform: &Platform, since: Timestamp) -> Result<SavedHours> {
    let saved = sqlx::query_as!(
        SavedHours,
        r#"select coalesce(sum(not_needed_secs), 0) / 3600 as "not_needed!", coalesce(sum(reused_secs), 0) / 3600 as "reused!"
           from savings where at > $1"#,
        since
    );
    Ok(saved.fetch_one(&platform.db).await?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spread_over_four(first: i32, last: i32, start: f64, end: f64) -> Vec<(u32, f64)> {
        let arch = String::new();
        let starts = 2.0 * start;
        let ends = 2.0 * end;
        let band = AttemptSpan {
            arch,
            declared: false,
            first,
            last,
            attempts: 1,
            gpus: 2.0,
            starts,
            ends,
            waited: 0.0,
            longest_wait: 0.0,
        };
        let mut sums = [Sum::default(); 4];
        spread(&band, 100.0, &mut sums);
        sums.iter()
            .map(|sum| (sum.attempts, sum.gpu_secs))
            .collect()
    }

    #[test]
    fn an_attempt_is_shared_among_the_periods_that_it_spans() {
        assert_eq!(
            spread_over_four(1, 1, 110.0, 130.0),
            [(0, 0.0), (1, 40.0), (0, 0.0), (0, 0.0)]
        );
        assert_eq!(
            spread_over_four(0, 2, 90.0, 205.0),
            [(1, 20.0), (0, 200.0), (0, 10.0), (0, 0.0)]
        );
        assert_eq!(
            spread_over_four(-1, 0, 0.0, 30.0),
            [(0, 60.0), (0, 0.0), (0, 0.0), (0, 0.0)]
        );
    }
}
