//! Tells when a GPU is quarantined, and when cells wait that no runner could take.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use itertools::Itertools;
use sqlx::types::Json;
use weft_protocol::{Gpu, NoticeEvent};

use crate::dispatch;
use crate::fleet::{Capacity, Requirement};
use crate::notify::{self, Message, conditions, quoted, quoted_list};
use crate::platform::error::Result;
use crate::platform::tasks::Next;
use crate::platform::{Platform, text};

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A lack that has not come up for this long is news again.
const FORGET_LACK_AFTER: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub(super) async fn watch(platform: &Platform) -> Result<Next> {
    // Long enough for a worker to restart, and short enough that its cells are still waiting.
    let patience = platform
        .settings
        .lease
        .min(platform.settings.no_runner_timeout / 2);
    if notify::is_wanted(platform, NoticeEvent::GpuQuarantined, None).await? {
        watch_gpus(platform).await?;
    }
    if notify::is_wanted(platform, NoticeEvent::QueueUnserved, None).await? {
        watch_queues(platform, patience).await?;
    }
    Ok(Next::At(
        platform.clock.now() + (patience / 3).clamp(SHORTEST_PAUSE, LONGEST_PAUSE),
    ))
}

fn with_link(platform: &Platform, message: Message) -> Message {
    message.link("fleet", format!("{}/fleet", platform.public_url))
}

async fn watch_gpus(platform: &Platform) -> Result<()> {
    let event = NoticeEvent::GpuQuarantined;
    let mut tx = platform.begin().await?;
    let sick = sqlx::query!(
        r#"select r.id, r.name, gpu as "gpu!: Json<Gpu>"
           from runners r, jsonb_path_query(r.machine, '$.gpus[*] ? (@.quarantine != null)') gpu"#
    );
    let sick = sick.fetch_all(&mut *tx).await?.into_iter();
    let sick: BTreeMap<_, _> = sick
        .map(|row| (format!("{} {}", row.id, row.gpu.id), row))
        .collect();
    for known in conditions::list::<()>(&mut tx, event).await? {
        if !sick.contains_key(&known.subject) {
            conditions::end(&mut tx, event, &known.subject).await?;
        }
    }
    let mut news: BTreeMap<&str, Vec<&Gpu>> = BTreeMap::new();
    for (subject, row) in &sick {
        if conditions::begin(&mut tx, event, subject).await? {
            news.entry(&row.name).or_default().push(&row.gpu);
        }
    }
    for (runner, gpus) in news {
        let names = gpus.iter().map(|gpu| format!("{} ({})", gpu.id, gpu.arch));
        let reasons = gpus
            .iter()
            .filter_map(|gpu| gpu.quarantine.as_ref())
            .unique();
        let sentence = format!(
            "The runner {} has quarantined {}, {}: {}.",
            quoted(runner),
            text::count(gpus.len(), "GPU"),
            quoted_list(&names.collect_vec()),
            quoted_list(&reasons.collect_vec())
        );
        notify::publish(&mut tx, with_link(platform, Message::new(event, sentence))).await?;
    }
    tx.commit().await
}

/// A lack ends when a runner could serve it, and not when its cells give up: the next run would only meet it again.
async fn watch_queues(platform: &Platform, patience: Duration) -> Result<()> {
    let event = NoticeEvent::QueueUnserved;
    let waiting = dispatch::waiting_requirements(platform).await?.into_iter();
    let waiting: HashMap<_, _> = waiting.map(|it| (it.class().0.to_string(), it)).collect();
    let capacity = Capacity::read(platform).await?;
    let mut tx = platform.begin().await?;
    for (subject, requirement) in &waiting {
        if !capacity.serves(requirement) {
            conditions::suspect(&mut tx, event, subject, requirement).await?;
        }
    }
    let mut news = Vec::new();
    for known in conditions::list::<Requirement>(&mut tx, event).await? {
        let is_waiting = waiting.contains_key(&known.subject);
        let is_remembered = known.is_announced && tx.now < known.since + FORGET_LACK_AFTER;
        if !(is_waiting || is_remembered) || capacity.serves(&known.detail) {
            conditions::end(&mut tx, event, &known.subject).await?;
        } else if known.since + patience <= tx.now
            && conditions::begin(&mut tx, event, &known.subject).await?
        {
            news.extend(capacity.lack(&known.detail));
        }
    }
    if !news.is_empty() {
        let lacks = news.into_iter().sorted().dedup().collect_vec();
        let sentence = format!(
            "Cells are waiting that no runner can take: {}.",
            quoted_list(&lacks)
        );
        notify::publish(&mut tx, with_link(platform, Message::new(event, sentence))).await?;
    }
    tx.commit().await
}
