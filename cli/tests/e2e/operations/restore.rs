//! A restore takes the database back to a time that GitHub and the workers have left behind.

use std::path::PathBuf;
use std::process::Command;

use weft_demo::github::State;
use weft_protocol::worker::{Outcome, Renewal, Verdict};
use weft_protocol::{Retry, RunStatus};

use crate::harness::*;

const PIPELINE: &str =
    "{triggers: {push: false}, jobs: {check: {per: run, run: test ! -e broken}}}";

struct Dump(PathBuf);

impl Dump {
    fn is_possible() -> bool {
        require("pg_dump").is_some() && require("pg_restore").is_some()
    }

    async fn take(weft: &Weft) -> Self {
        caught_up(weft).await;
        let file = weft.home.join("weft.dump");
        let status = Command::new("pg_dump")
            .args(["--format=custom", &weft.database.url(), "--file"])
            .arg(&file)
            .status();
        assert!(status.unwrap().success());
        Self(file)
    }

    async fn restore(self, weft: &mut Weft) {
        weft.crash().await;
        let mut database = weft.database.connect().await;
        sqlx::raw_sql("drop schema public cascade; create schema public")
            .execute(&mut database)
            .await
            .unwrap();
        let flags = [
            "--no-owner",
            "--exit-on-error",
            "--dbname",
            &weft.database.url(),
        ];
        assert!(
            Command::new("pg_restore")
                .args(flags)
                .arg(self.0)
                .status()
                .unwrap()
                .success()
        );
        weft.restart().await;
    }
}

async fn github_is_told_the_restored_verdicts(access: Access) {
    if !Dump::is_possible() {
        return;
    }
    let mut weft = story(PIPELINE, access).start().await;
    let runner = weft.puppet("box").await;
    let green = open(&weft, &[("a.c", "\n")]).await.head();
    let passed = runner.play(Verdict::Passed).await.run;
    let red = open(&weft, &[("broken", "\n")]).await.head();
    let failed = runner.play(Verdict::Failed).await.run;
    let dump = Dump::take(&weft).await;

    weft.client.retry(passed, &Retry::default()).await.unwrap();
    weft.cli(&format!("waive {failed} all --reason 'It is known'"))
        .await
        .expect_code(0);
    gate_becomes(&weft, &green, State::Pending).await;
    gate_becomes(&weft, &red, State::Passed).await;

    dump.restore(&mut weft).await;
    reconciled(&weft).await;
    assert_eq!(
        [green, red].map(|head| weft.repo.gate(&head).unwrap().state),
        [State::Passed, State::Failed]
    );
    crate::github::contract::check(&weft.github);
}

#[tokio::test]
async fn the_restored_verdicts_replace_later_statuses() {
    github_is_told_the_restored_verdicts(Access::Token).await;
}

#[tokio::test]
async fn the_restored_verdicts_replace_later_check_runs() {
    github_is_told_the_restored_verdicts(Access::App).await;
}

#[tokio::test]
async fn a_token_from_before_a_restore_cannot_speak_for_the_attempt_that_got_its_id() {
    if !Dump::is_possible() {
        return;
    }
    let mut weft = story(PIPELINE, Access::Token).start().await;
    let runner = weft.puppet("box").await;
    let dump = Dump::take(&weft).await;
    weft.start_run("main").await;
    let old = runner.take().await.attempt;

    dump.restore(&mut weft).await;
    let other = weft.puppet("other").await;
    let run = weft.start_run("main").await;
    let new = other.take().await;
    assert_eq!(new.attempt.id, old.id);
    let refusal = other
        .client
        .finish(&old, &Outcome::new(Verdict::Passed, None))
        .await
        .unwrap_err();
    assert!(refusal.is_gone(), "{refusal}");
    assert!(
        other
            .client
            .renew(&old, &Renewal::default())
            .await
            .unwrap_err()
            .is_gone()
    );

    other.finish(&new, Verdict::Failed).await;
    assert_eq!(weft.finished(run).await.head.status, RunStatus::Failed);
}
