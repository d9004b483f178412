//! The release board, for a terminal.

use std::fmt;

use itertools::Itertools;
use weft_pipelines::text::some_of;
use weft_protocol::{
    ArchSupport, FollowedUp, Green, ItemState, PickReport, Readiness, Release, ReleaseCell,
    ReleaseItem,
};

use super::list::{write_list, write_warnings};
use super::pick::{named, verdict};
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
        if let Some(time) = release.tag.as_ref().and_then(|tag| tag.recorded_at) {
            writeln!(f, "  This was put on record {}.", ago(time))?;
        }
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

        let failing = release
            .cells
            .iter()
            .filter(|it| it.state == Readiness::Failing);
        write_list(f, BAD, "Failing", failing.map(cell))?;
        write_list(f, BAD, "Blockers", release.blockers.iter().map(item))?;
        let followed_up = release.followed_up.iter();
        let followed_up = followed_up.sorted_by_key(|it| !it.is_holding_up());
        let followed_up = followed_up.map(|it| followed_up_pick(&release.branch, it));
        write_list(
            f,
            WARN,
            "Picks that have since been reverted or fixed",
            followed_up,
        )?;
        let not_covered = release.archs.iter().flat_map(|arch| {
            let words = arch.not_covered().map(|it| arch.exclusion_in_words(it));
            words.map(|words| format!("{}, {}", Text(&arch.heading()), Text(&words)))
        });
        write_list(f, WARN, "Not covered", not_covered)?;
        let rules = release.rules.iter().map(|rule| {
            Text(&format!(
                "{}: {}. {}",
                rule.cells,
                rule.effect(),
                rule.reason
            ))
            .to_string()
        });
        write_list(f, BOLD, "Exclusions and workarounds", rules)?;
        let label = Text(release.label.as_deref().unwrap_or_default());
        let unpicked = format!("Labelled {label}, and not yet picked");
        write_list(f, WARN, &unpicked, release.unpicked.iter().map(item))?;
        let reverted = format!("Labelled {label}, but reverted here");
        write_list(f, BOLD, &reverted, release.reverted_here.iter().map(item))?;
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

/// What stands behind the answer of `weft green`.
pub(crate) struct GreenText<'a>(pub &'a Green);

impl fmt::Display for GreenText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", Text(&self.0.summary()))?;
        let Some(nearest) = &self.0.nearest else {
            return Ok(());
        };
        let heading = format!("{} {}", nearest.commit, Text(&nearest.subject));
        write_list(f, BOLD, &heading, nearest.lacking.iter().map(cell))
    }
}

fn cell(cell: &ReleaseCell) -> String {
    format!("{}: {}", Text(cell.id.as_str()), Text(&cell.why))
}

fn followed_up_pick(branch: &str, it: &FollowedUp) -> String {
    let mut lines = vec![named(&it.pick)];
    let later = it.follow_ups.iter();
    lines.extend(later.map(|later| format!("later {} {}", later.kind, named(&later.source))));
    if let Some(accepted) = &it.accepted {
        lines.push(format!(
            "accepted by {}: {}",
            Text(&accepted.actor),
            Text(&accepted.reason)
        ));
    } else if it.is_holding_up() {
        let (pick, branch) = (it.pick.spec(), shlex::try_quote(branch).unwrap_or_default());
        let branch = Text(&branch);
        lines.push(format!(
            "to take it back: weft pick {pick} --onto {branch} --revert --open-pr"
        ));
        lines.push(format!(
            "to keep it: weft release {branch} --accept {pick} --reason WHY"
        ));
    }
    lines.join("\n    ")
}

fn row(arch: &ArchSupport) -> [String; 4] {
    let style = match arch.state {
        Readiness::Tested => GOOD,
        Readiness::BuiltOnly => BUSY,
        Readiness::Failing => BAD,
        Readiness::Waived | Readiness::Stale | Readiness::NeverRun => WARN,
        Readiness::Unsupported => DIM,
    };
    let state = match arch.running {
        true => paint(BUSY, "running"),
        false => paint(style, words(arch.state)),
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
        Text(&arch.heading()).to_string(),
        [state.as_str()]
            .into_iter()
            .chain(arch.proof())
            .chain(arch.optional.then_some("optional"))
            .join(", "),
        toolkits + &ran_on(&arch.ran_on) + declared(arch.declared),
        Text(&arch.why).to_string(),
    ]
}

fn item(item: &ReleaseItem) -> String {
    let state = match (&item.reverted_by, item.state) {
        (Some(revert), _) => format!("reverted here by {revert}"),
        (None, ItemState::Open) => "open".to_owned(),
        (None, ItemState::Applies) => "merged; it applies".to_owned(),
        (None, ItemState::Conflicts) => "merged; by itself it conflicts".to_owned(),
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
        "{} {}{what}: {} {}",
        verdict(report),
        if report.revert { "taking back " } else { "" },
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
