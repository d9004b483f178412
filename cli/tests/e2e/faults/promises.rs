//! What must hold once the storm is over.

use std::fs::File;

use sqlx::{Connection, PgConnection};
use weft_demo::github::State;
use weft_protocol::{AttemptStatus, CellStatus, LogRange, Run, RunFilter, RunStatus};

use super::{LOG_LINES, Storm};
use crate::harness::*;

/// Has Postgres note any change to a finished state. Nobody retries or waives here, so none is in order, except that a
/// run which could not fetch starts again.
pub(super) async fn watch_finished_states(database: &str) {
    let watch = "
        create table changed_after_end (what text);
        create function note_change() returns trigger language plpgsql as $$ begin
            insert into changed_after_end values (format('%s %s: %s to %s', tg_table_name, old.id, old.status, new.status));
            return null;
        end $$;
        create trigger watch after update on attempts for each row when (old.finished_at is not null
            and (old.status, old.finished_at, old.log_bytes) is distinct from (new.status, new.finished_at, new.log_bytes))
            execute function note_change();
        create trigger watch after update on cells for each row
            when (old.finished_at is not null and old.status <> new.status) execute function note_change();
        create trigger watch after update on runs for each row
            when (old.finished_at is not null and old.status <> new.status and not old.unreachable)
            execute function note_change();";
    sqlx::raw_sql(watch).execute(&mut PgConnection::connect(database).await.unwrap()).await.unwrap();
}

pub(super) async fn check(storm: &Storm, broken: &[String]) {
    let (weft, mut database) = (&storm.weft, storm.connect().await);
    github_comes_to_agree(weft, &mut database).await;
    let mut runs = Vec::new();
    for run in weft.client.runs(&RunFilter { limit: Some(500), ..RunFilter::default() }).await.unwrap() {
        runs.push(weft.finished(run.id).await);
    }

    let acknowledged = storm.network.acknowledged.lock().unwrap().clone();
    let lost = sqlx::query_scalar("select unnest($1::text[]) except select id from deliveries").bind(&acknowledged);
    assert_eq!(lost.fetch_all(&mut database).await.unwrap() as Vec<String>, [""; 0], "acknowledged, and lost");
    let changed = sqlx::query_scalar("select what from changed_after_end").fetch_all(&mut database);
    assert_eq!(changed.await.unwrap() as Vec<String>, [""; 0], "changed after their end");

    for run in &runs {
        attempts_never_overlap(run);
        logs_have_no_gaps(weft, run).await;
        if run.head.event.gates() {
            the_gate_was_never_wrongly_green(weft, run, broken);
        }
    }
    let alive = File::open(weft.out.join("alive")).unwrap();
    until("the jobs' processes to end", async || alive.try_lock().is_ok()).await;
    storm.expect_all_running();

    let attempts = || runs.iter().flat_map(|run| &run.cells).flat_map(|cell| &cell.attempts);
    let errored = attempts().filter(|attempt| attempt.status == AttemptStatus::Errored).count();
    let passed = runs.iter().filter(|run| run.head.status == RunStatus::Passed).count();
    assert!(passed > 0, "the storm let nothing through, so it showed nothing");
    let (runs, attempts) = (runs.len(), attempts().count());
    println!("{runs} runs, of which {passed} passed; {attempts} attempts, of which {errored} were lost");
}

async fn github_comes_to_agree(weft: &Weft, database: &mut PgConnection) {
    for pull in weft.repo.pulls() {
        until(&format!("the verdict of pull request {}", pull.number()), async || {
            let status =
                sqlx::query_scalar("select status from runs where commit = $1 and pr = $2 and not unreachable");
            let status: Vec<String> =
                status.bind(pull.head()).bind(pull.number()).fetch_all(&mut *database).await.unwrap();
            assert!(status.len() <= 1, "one commit has several runs");
            let shown = pull.gate().map(|gate| gate.state);
            matches!(
                (status.first().map(String::as_str), shown),
                (Some("passed"), Some(State::Passed)) | (Some("failed"), Some(State::Failed))
            )
        })
        .await;
    }
}

fn attempts_never_overlap(run: &Run) {
    for cell in &run.cells {
        assert!(cell.attempts.iter().all(|attempt| attempt.status != AttemptStatus::Running), "{cell:?}");
        for pair in cell.attempts.windows(2) {
            assert!(pair[0].finished_at.unwrap() <= pair[1].started_at, "two attempts were live at once: {pair:?}");
            assert_eq!(pair[0].status, AttemptStatus::Errored, "it ran again after a result: {pair:?}");
        }
    }
}

async fn logs_have_no_gaps(weft: &Weft, run: &Run) {
    let whole: String = (1..=LOG_LINES).map(|line| format!("{line}\n")).collect();
    for attempt in run.cells.iter().flat_map(|cell| &cell.attempts) {
        let log = weft.client.log(attempt.id, &LogRange::default()).await.unwrap().text().await.unwrap();
        let has_result = matches!(attempt.status, AttemptStatus::Passed | AttemptStatus::Failed);
        assert!(
            if has_result { log == whole } else { whole.starts_with(&log) },
            "a gap in {attempt:?}; its log ends {:?}",
            log.lines().last()
        );
    }
}

fn the_gate_was_never_wrongly_green(weft: &Weft, run: &Run, broken: &[String]) {
    let is_broken = broken.iter().any(|commit| commit == run.head.commit.as_str());
    let history = weft.repo.check_history(run.head.commit.as_str());
    if history.iter().any(|check| check.name == "weft" && matches!(check.state, State::Passed)) {
        assert!(!is_broken, "run {} was green on a broken commit", run.head.id);
        assert_eq!(Vec::from_iter(run.cells.iter().map(|cell| cell.status)), [CellStatus::Passed; 4]);
    }
    for cell in run.cells.iter().filter(|cell| cell.status.is_script_failure()) {
        assert!(is_broken && cell.cell.id.as_str() == "test/sm_75", "a fault was blamed on the code: {cell:?}");
    }
}
