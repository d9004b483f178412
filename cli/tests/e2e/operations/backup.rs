use std::process::Command;

use weft_protocol::RunStatus;

use crate::harness::*;

const PIPELINE: &str = r#"
jobs:
  build: {per: run, secrets: [HUB_KEY], run: 'test "${#HUB_KEY}" = 13; seq 1 10000'}
"#;

/// The steps of the manual's operations page.
#[tokio::test]
async fn a_dump_the_blobs_and_the_key_bring_a_lost_server_back() {
    let (Some(dump), Some(restore)) = (require("pg_dump"), require("pg_restore")) else { return };
    let mut weft = Weft::start(PIPELINE).await;
    weft.cli("secret set HUB_KEY").stdin("correct-horse").await.expect_code(0);
    weft.worker("box", "").await;
    let run = weft.run("main").await;
    weft.settle().await;
    let log = weft.log(&run, "build").await;

    let (url, file) = (weft.database.url(), weft.home.join("weft.dump"));
    assert!(Command::new(dump).args(["--format=custom", &url, "--file"]).arg(&file).status().unwrap().success());
    weft.crash().await;
    std::fs::remove_dir_all(weft.home.join("server/mirrors")).unwrap();
    let mut database = weft.database.connect().await;
    sqlx::raw_sql("drop schema public cascade; create schema public").execute(&mut database).await.unwrap();
    let restored = Command::new(restore).args(["--no-owner", "--exit-on-error", "--dbname", &url]).arg(&file).status();
    assert!(restored.unwrap().success());
    weft.restart().await;

    let again = weft.finished(run.head.id).await;
    assert_eq!(serde_json::json!(again), serde_json::json!(run));
    assert_eq!(weft.log(&again, "build").await, log);
    assert_eq!(weft.run("main").await.head.status, RunStatus::Passed);
}
