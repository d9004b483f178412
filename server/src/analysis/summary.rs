//! One sentence: whether this change did it, on which hardware, and what broke.

use std::collections::{BTreeSet, HashMap};

use sqlx::types::Json;
use weft_model::CellRow;
use weft_protocol::{BreakingCommit, CellStatus, Finding, RunEvent};

use super::findings::Explained;
use crate::platform::Tx;
use crate::platform::error::Result;
use crate::platform::text::{clip, count, list};
use crate::quarantine;
use crate::runs::{self, RunRecord};

const MAX_CLAUSES: usize = 2;
const MAX_DETAIL: usize = 160;
/// What a reader must act on comes first.
const URGENCY: [Finding; 5] = [
    Finding::New,
    Finding::Unknown,
    Finding::Flaky,
    Finding::Infrastructure,
    Finding::Preexisting,
];

struct Setting<'a> {
    event: RunEvent,
    branch: &'a str,
    /// By cell.
    culprits: HashMap<CellRow, BreakingCommit>,
    blocked: usize,
}

/// The summary of a run in which a required cell's script failed. `None` for any other run.
pub(super) async fn of_failed(
    tx: &mut Tx,
    run: &RunRecord,
    explained: &[Explained],
) -> Result<Option<String>> {
    let failed: Vec<_> = explained
        .iter()
        .filter(|entry| entry.cell.required && !entry.cell.status.satisfies_gate())
        .collect();
    if !failed.iter().any(|entry| entry.cell.failure.is_some()) {
        return Ok(None);
    }
    let facts = sqlx::query!(
        r#"select (select count(*) from cells where run_id = $1 and planned and required and status = 'blocked') as "blocked!",
               (select coalesce(jsonb_object_agg(cell_id, culprit), '{}') from bisections
                where run_id = $1 and status = 'found') as "culprits!: Json<HashMap<CellRow, BreakingCommit>>""#,
        run.id.0
    );
    let facts = facts.fetch_one(&mut **tx).await?;
    let blocked = facts.blocked.unsigned_abs() as usize;
    let setting = Setting {
        event: run.event,
        branch: &run.branch,
        culprits: facts.culprits.0,
        blocked,
    };
    Ok(Some(sentence(&setting, failed)))
}

/// The summary of a green run that has something to say which its colour does not show. `None` for any other.
pub(super) async fn of_passed(
    tx: &mut Tx,
    run: &RunRecord,
    explained: &[Explained],
    removable: &[String],
) -> Result<Option<String>> {
    let flaky = explained
        .iter()
        .filter(|entry| entry.finding == Finding::Flaky && entry.cell.status == CellStatus::Passed);
    let flaky: Vec<&str> = flaky.map(|entry| entry.cell.id.as_str()).collect();
    let mut notes = Vec::new();
    if !flaky.is_empty() {
        notes.push(format!("flaky: {}", list(&flaky, 2)));
    }
    let quarantined = quarantined_failures(tx, run).await?;
    if !quarantined.is_empty() {
        notes.push(format!(
            "failed in quarantine: {}",
            clip(&list(&quarantined, 2), MAX_DETAIL)
        ));
    }
    if !removable.is_empty() {
        notes.push(format!(
            "removable: the workaround for {}",
            clip(&list(removable, 2), MAX_DETAIL)
        ));
    }
    if notes.is_empty() {
        return Ok(None);
    }
    Ok(Some(weft_model::summary::passed(
        &runs::tally(tx, run.id).await?,
        &notes,
    )))
}

/// The tests whose failures a quarantine has excused in the run's passes.
async fn quarantined_failures(tx: &mut Tx, run: &RunRecord) -> Result<Vec<String>> {
    let attempts = sqlx::query_scalar!(
        r#"select attempt_id as "id!" from cells c
           where exists (select from quarantines where repo_id = $2) and run_id = $1 and planned and status = 'passed'
               and exists (select from quarantine_uses where attempt_id = c.attempt_id)"#,
        run.id.0,
        run.repo.0
    );
    let attempts = attempts.fetch_all(&mut **tx).await?;
    if attempts.is_empty() {
        return Ok(Vec::new());
    }
    let excused = quarantine::excused_in(tx, &attempts)
        .await?
        .into_values()
        .flatten();
    let tests: std::collections::BTreeSet<_> = excused.flat_map(|excused| excused.tests).collect();
    Ok(tests.into_iter().collect())
}

fn sentence(setting: &Setting, mut failed: Vec<&Explained>) -> String {
    let mut jobs: Vec<&str> = failed.iter().map(|entry| entry.group().1).collect();
    jobs.dedup();
    failed.sort_by_cached_key(|entry| {
        let (finding, job) = entry.group();
        (
            URGENCY.iter().position(|other| *other == finding),
            jobs.iter().position(|other| *other == job),
        )
    });
    let groups: Vec<&[&Explained]> = failed
        .chunk_by(|one, other| one.group() == other.group())
        .collect();
    let mut clauses: Vec<String> = groups
        .iter()
        .take(MAX_CLAUSES)
        .map(|group| format!("{}: {}", blame(setting, group), clause(group)))
        .collect();
    let others: usize = groups
        .iter()
        .skip(MAX_CLAUSES)
        .map(|group| group.len())
        .sum();
    if others > 0 {
        clauses.push(format!("{} did not pass", count(others, "more cell")));
    }
    if setting.blocked > 0 {
        clauses.push(format!(
            "{} could not start",
            count(setting.blocked, "cell")
        ));
    }
    let mut sentence = clauses.join("; ") + ".";
    sentence[..1].make_ascii_uppercase();
    sentence
}

fn blame(setting: &Setting, group: &[&Explained]) -> String {
    let culprit = |entry: &&Explained| setting.culprits.get(&entry.cell.row);
    let earlier = match setting.branch.strip_prefix("refs/tags/") {
        Some(tag) => format!("before {tag}"),
        None => format!("on {}", setting.branch),
    };
    match (group[0].finding, culprit(&group[0])) {
        (Finding::New, Some(first)) if group.iter().all(|entry| culprit(entry) == Some(first)) => {
            let pr = first.pr.map(|pr| format!(" (#{pr})")).unwrap_or_default();
            format!("broken by {}{pr}", first.commit.short())
        }
        (Finding::New, _) if setting.event.tests_branch() => format!("new on {}", setting.branch),
        (Finding::New, _) => "new in this change".to_owned(),
        (Finding::Preexisting, _) => format!("already failing {earlier}"),
        (Finding::Unknown, _) if group[0].evidence.baseline.is_some() => {
            format!("also failing {earlier}, perhaps for another reason")
        }
        (Finding::Unknown, _) => "no earlier result to compare with".to_owned(),
        (Finding::Flaky, _) => "flaky".to_owned(),
        // No other such cell has a failure of its script.
        (Finding::Infrastructure, _) if group[0].cell.failure.is_some() => {
            "a secret was withheld".to_owned()
        }
        (Finding::Infrastructure, _) => "infrastructure".to_owned(),
    }
}

fn clause(group: &[&Explained]) -> String {
    let first = group[0];
    let cells: Vec<&str> = group.iter().map(|entry| entry.cell.id.as_str()).collect();
    let place = match (&first.evidence.pattern, &first.cell.failure) {
        (Some(pattern), _) => format!("{} {}", first.group().1, pattern.text),
        (None, Some(_)) => format!(
            "{} {}",
            list(&cells, 2),
            if cells.len() == 1 { "fails" } else { "fail" }
        ),
        (None, None) => format!("{} could not run", list(&cells, 2)),
    };
    let tests: BTreeSet<&String> = group.iter().flat_map(|entry| &entry.tests).collect();
    let diagnosis = group
        .iter()
        .find_map(|entry| entry.cell.failure.as_ref()?.diagnosis.as_ref());
    let is_why_shared = group.iter().all(|entry| entry.cell.why == first.cell.why);
    let shared_why = if is_why_shared {
        first.cell.why.clone()
    } else {
        None
    };
    let detail = match Vec::from_iter(tests).as_slice() {
        [] => diagnosis.map(ToString::to_string).or(shared_why),
        [one, _, _, ..] => Some(format!("{one} and other tests")),
        few => Some(list(few, 2)),
    };
    let Some(detail) = detail else { return place };
    let detail = clip(detail.trim_end_matches('.'), MAX_DETAIL);
    match place.strip_suffix(')') {
        Some(open) => format!("{open}; {detail})"),
        None => format!("{place} ({detail})"),
    }
}

#[cfg(test)]
mod tests {
    use weft_model::judge::Failure;
    use weft_protocol::{Evidence, Pattern, PullNumber, RunId};

    use super::*;
    use crate::analysis::compare::CellEnd;

    /// A build breaks with a compiler's error, and a test job with one failed test.
    fn failure(id: &str) -> Failure {
        let is_build = id.starts_with("build");
        let error = serde_json::json!({"cause": "compiler", "file": "conv.cu", "line": 3, "message": "no x", "log_line": 1});
        let diagnosis = is_build.then(|| serde_json::from_value(error).unwrap());
        Failure {
            attempt: 1.into(),
            timed_out: false,
            failed_tests: u32::from(!is_build),
            diagnosis,
            exit_code: Some(1),
            log_end: None,
            why: None,
        }
    }

    fn failed(id: &str, finding: Finding, tests: &[&str], pattern: Option<&str>) -> Explained {
        let cell = CellEnd {
            os: Default::default(),
            row: CellRow(1),
            run: RunId(1),
            id: id.into(),
            status: CellStatus::Failed,
            required: true,
            is_probe: false,
            why: Some("it exited with 1".into()),
            attempt: None,
            failure: Some(failure(id)),
        };
        let pattern = pattern.map(|text| Pattern {
            selector: String::new(),
            text: text.into(),
        });
        let evidence = Evidence {
            pattern,
            ..Evidence::default()
        };
        Explained {
            cell,
            finding,
            evidence,
            tests: tests.iter().map(|test| test.to_string()).collect(),
            good: None,
            has_old_tests: false,
        }
    }

    fn setting(event: RunEvent) -> Setting<'static> {
        Setting {
            event,
            branch: "main",
            culprits: HashMap::new(),
            blocked: 0,
        }
    }

    #[test]
    fn what_is_new_comes_first() {
        let old = failed("test/gfx90a", Finding::Preexisting, &["ops.conv"], None);
        let new = failed(
            "test/sm_75",
            Finding::New,
            &["ops.gemm"],
            Some("fails only on Turing (sm_75)"),
        );
        assert_eq!(
            sentence(&setting(RunEvent::PullRequest), vec![&old, &new]),
            "New in this change: test fails only on Turing (sm_75; ops.gemm); \
             already failing on main: test/gfx90a fails (ops.conv)."
        );
    }

    #[test]
    fn a_broken_build_gives_its_commit_its_line_and_what_it_blocked() {
        let build = failed(
            "build/gfx90a",
            Finding::New,
            &[],
            Some("fails on all AMD, passes on NVIDIA"),
        );
        let commit = "a".repeat(40).parse().unwrap();
        let culprits = [(
            CellRow(1),
            BreakingCommit {
                commit,
                subject: String::new(),
                pr: Some(PullNumber(7)),
            },
        )]
        .into();
        assert_eq!(
            sentence(
                &Setting {
                    culprits,
                    blocked: 2,
                    ..setting(RunEvent::Push)
                },
                vec![&build]
            ),
            "Broken by aaaaaaa (#7): build fails on all AMD, passes on NVIDIA (conv.cu:3: no x); 2 cells could not start."
        );
    }

    #[test]
    fn many_failures_still_make_one_short_sentence() {
        let cells = ["a", "b", "c", "d"].map(|job| failed(job, Finding::Flaky, &[], None));
        assert_eq!(
            sentence(&setting(RunEvent::Push), cells.iter().collect()),
            "Flaky: a fails (it exited with 1); flaky: b fails (it exited with 1); 2 more cells did not pass."
        );
    }
}
