//! Reads `nvidia-smi`.

use super::System;
use super::nvidia::{Card, Slice, Status};
use crate::tool::Answer;

const PROGRAM: &str = "nvidia-smi";
/// An old driver refuses a whole query for one field that it lacks, so each has shorter choices to fall back on.
pub(super) const CARD_FIELDS: [&str; 2] = [
    "index,uuid,name,compute_cap,memory.total,driver_version,pci.bus_id,mig.mode.current",
    "index,uuid,name,memory.total,driver_version",
];
pub(super) const HEALTH_FIELDS: [&str; 4] = [
    "uuid,memory.used,memory.total,ecc.errors.uncorrected.volatile.total,remapped_rows.failure,fabric.state,gpu_recovery_action",
    "uuid,memory.used,memory.total,ecc.errors.uncorrected.volatile.total,remapped_rows.failure,fabric.state",
    "uuid,memory.used,memory.total,ecc.errors.uncorrected.volatile.total,remapped_rows.failure",
    "uuid,memory.used,memory.total,ecc.errors.uncorrected.volatile.total",
];

/// The cards, and what else it said if it failed. `None` if it is not installed.
pub(super) async fn cards(system: &System) -> Option<(Vec<Card>, Option<String>)> {
    let (answer, fields) = query(system, &CARD_FIELDS, &[]).await?;
    let mut cards = parse_cards(&answer.stdout, fields);
    if cards.iter().any(|card| card.slices.is_some()) {
        add_slices(&mut cards, &system.ask(PROGRAM, &["-L"]).await?.stdout);
    }
    let prose = answer
        .stdout
        .lines()
        .find(|line| !line.trim().is_empty() && !line.starts_with(char::is_numeric));
    Some((
        cards,
        (!answer.ok).then(|| prose.unwrap_or(answer.complaint()).trim().to_owned()),
    ))
}

/// One card is asked for, because one lost card can fail a query about them all.
pub(super) async fn status(system: &System, uuid: &str) -> Status {
    let Some((answer, fields)) = query(system, &HEALTH_FIELDS, &["-i", uuid]).await else {
        return Status::failed("nvidia-smi is no longer installed");
    };
    parse_status(&answer.stdout, fields, uuid).unwrap_or_else(|| match answer.ok {
        true => Status::failed("nvidia-smi no longer lists it"),
        false => Status::failed(format!("nvidia-smi says: {}", answer.complaint())),
    })
}

/// The answer to the first choice of fields that the driver knows, with that choice.
async fn query(
    system: &System,
    choices: &[&'static str],
    more: &[&str],
) -> Option<(Answer, &'static str)> {
    let mut last = None;
    for fields in choices {
        let query = format!("--query-gpu={fields}");
        let arguments = [&[query.as_str(), "--format=csv,noheader,nounits"], more].concat();
        let answer = system.ask(PROGRAM, &arguments).await?;
        let is_refused = !answer.ok && answer.complaint().contains("not a valid field");
        last = Some((answer, *fields));
        if !is_refused {
            break;
        }
    }
    last
}

struct Row<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Row<'a> {
    fn all(text: &'a str, fields: &'a str) -> impl Iterator<Item = Self> {
        text.lines().map(move |line| {
            Self(
                fields
                    .split(',')
                    .zip(line.split(',').map(str::trim))
                    .collect(),
            )
        })
    }

    /// `[N/A]` and the like mean unknown.
    fn get(&self, field: &str) -> Option<&'a str> {
        let (_, value) = self.0.iter().find(|(name, _)| *name == field)?;
        Some(*value).filter(|value| !value.starts_with('[') && *value != "N/A")
    }

    fn parse<T: std::str::FromStr>(&self, field: &str) -> Option<T> {
        self.get(field)?.parse().ok()
    }
}

pub(super) fn parse_cards(text: &str, fields: &str) -> Vec<Card> {
    let card = |row: Row| {
        let capability = row
            .get("compute_cap")
            .and_then(|version| version.split_once('.'));
        Some(Card {
            index: row.parse("index")?,
            uuid: row.parse("uuid"),
            name: row.parse("name")?,
            capability: capability
                .and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok())),
            memory_mib: row.parse("memory.total"),
            driver: row.parse("driver_version"),
            minor: None,
            slices: (row.get("mig.mode.current") == Some("Enabled")).then(Vec::new),
            is_numa_node: false,
        })
    };
    Row::all(text, fields).filter_map(card).collect()
}

/// `nvidia-smi -L` lists each card's slices below it.
pub(super) fn add_slices(cards: &mut [Card], listing: &str) {
    let mut parent = None;
    for line in listing.lines().map(str::trim) {
        let Some(uuid) = line
            .split_once("(UUID: ")
            .map(|(_, rest)| rest.trim_end_matches(')'))
        else {
            continue;
        };
        let Some(profile) = line.strip_prefix("MIG ") else {
            parent = cards
                .iter()
                .position(|card| card.uuid.as_deref() == Some(uuid));
            continue;
        };
        let gigabytes = profile
            .split_once("gb")
            .and_then(|(name, _)| name.rsplit('.').next()?.parse::<u32>().ok());
        if let Some(slices) = parent.and_then(|parent| cards[parent].slices.as_mut()) {
            slices.push(Slice {
                uuid: uuid.to_owned(),
                memory_mib: gigabytes.map(|size| u64::from(size) << 10),
            });
        }
    }
}

pub(super) fn parse_status(text: &str, fields: &str, uuid: &str) -> Option<Status> {
    const FATAL: [&str; 3] = ["[GPU is lost]", "[GPU requires reset]", "[Unknown Error]"];
    let row = Row::all(text, fields)
        .find(|row| row.0.len() > 1 && row.0.iter().any(|(_, value)| *value == uuid))?;
    if let Some((_, said)) = row.0.iter().find(|(_, value)| FATAL.contains(value)) {
        return Some(Status::failed(format!(
            "nvidia-smi says: {}",
            said.trim_matches(['[', ']'])
        )));
    }
    let worn_out = matches!(row.get("remapped_rows.failure"), Some("Yes" | "1"));
    let action = row.get("gpu_recovery_action");
    Some(Status {
        error: worn_out.then(|| "a bad memory row could not be remapped".to_owned()),
        xid: None,
        recovery_action: action
            .filter(|it| !["None", ""].contains(it))
            .map(str::to_owned),
        lacks_fabric: matches!(row.get("fabric.state"), Some("Not Started" | "In Progress")),
        ecc_errors: row
            .parse("ecc.errors.uncorrected.volatile.total")
            .unwrap_or(0),
        memory_mib: row.parse("memory.used").zip(row.parse("memory.total")),
    })
}
