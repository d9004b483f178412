//! The release board, for a terminal.

use std::fmt;

use itertools::Itertools;
use weft_pipelines::text::some_of;
use weft_protocol::{ArchSupport, ItemState, PickReport, Readiness, Release, ReleaseItem};

use super::list::{write_list, write_warnings};
use super::pick::verdict;
use super::style::{BAD, BOLD, BUSY, DIM, GOOD, WARN, paint};
use super::{Table, Text, ago, declared, words};

const MOST_VALIDATIONS: usize = 5;

pub(crate) struct Board<'a>(pub &'a Release);

impl fmt::Display for Board<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let release = self.0;
        let standing = if release.ready {
            paint(GOOD, "ready")
        } else {
            paint(BAD, "not ready")
        };
        writeln!(
            f,
            "{} of {} at {:.10} is {standing}.",
            paint(BOLD, Text(&release.branch)),
            release.repo,
            release.commit
        )?;
        release
            .reasons
            .iter()
            .try_for_each(|reason| writeln!(f, "  {}", Text(reason)))?;
        let headings = ["ARCHITECTURE", "STATE", "TESTED WITH", "WHY"];
        write!(
            f,
            "\n{}",
            Table::of(
                headings,
                release.archs.iter().map(row),
                "The pipeline lists no architectures."
            )
        )?;

        write_list(f, BAD, "Blockers", release.blockers.iter().map(item))?;
        let unpicked = format!(
            "Labelled {}, and not yet picked",
            Text(release.label.as_deref().unwrap_or_default())
        );
        write_list(f, WARN, &unpicked, release.unpicked.iter().map(item))?;
        let expired = release.expired_workarounds.iter();
        let expired = expired.map(|it| {
            format!(
                "{} on {}, since {}",
                Text(&it.issue),
                Text(&it.cells),
                it.until
            )
        });
        write_list(f, WARN, "Expired workarounds", expired)?;
        write_list(
            f,
            BOLD,
            "Latest validations",
            release
                .validations
                .iter()
                .take(MOST_VALIDATIONS)
                .map(validation),
        )?;
        write_warnings(f, &release.warnings)
    }
}

fn row(arch: &ArchSupport) -> [String; 4] {
    let style = match arch.state {
        Readiness::Tested => GOOD,
        Readiness::BuiltOnly => BUSY,
        Readiness::Failing => BAD,
        Readiness::Waived | Readiness::Stale | Readiness::NeverRun => WARN,
        Readiness::Unsupported => DIM,
    };
    let versions: Vec<&str> = arch
        .toolkits
        .iter()
        .map(|toolkit| toolkit.as_str())
        .collect();
    let toolkits = if versions.is_empty() {
        "-".to_owned()
    } else {
        format!("{} {}", arch.vendor.toolkit_title(), versions.join(", "))
    };
    [
        Text(&arch.arch).to_string(),
        paint(style, words(arch.state))
            + &arch
                .proof()
                .map(|word| format!(", {word}"))
                .unwrap_or_default(),
        toolkits + &ran_on(&arch.ran_on) + declared(arch.declared),
        Text(&arch.why).to_string(),
    ]
}

fn item(item: &ReleaseItem) -> String {
    let state = match item.state {
        ItemState::Open => "open",
        ItemState::Applies => "merged; it applies",
        ItemState::Conflicts => "merged; by itself it conflicts",
    };
    format!(
        "#{} {} {}",
        item.number,
        Text(&item.title),
        paint(DIM, format!("({state})"))
    )
}

fn validation(report: &PickReport) -> String {
    let picks = some_of(report.picks.iter().map(|pick| &pick.source));
    let pull = report
        .pull_request
        .as_ref()
        .map(|pull| format!("pull request #{}", pull.number));
    let facts = [
        report.run.map(|run| format!("run {run}")),
        pull,
        report.created_at.map(ago),
    ];
    let facts = facts.into_iter().flatten().join(", ");
    let what = if report.picks.is_empty() {
        "no picks"
    } else {
        &picks
    };
    format!(
        "{} {what}: {} {}",
        verdict(report),
        Text(&report.summary),
        paint(DIM, format!("({facts})"))
    )
}

/// " on gfx1100", for a family target.
fn ran_on(chips: &[String]) -> String {
    if chips.is_empty() {
        String::new()
    } else {
        format!(" on {}", Text(&chips.join(", ")))
    }
}
