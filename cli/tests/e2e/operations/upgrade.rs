//! Data that a release stored opens whole in every later one.
//!
//! `releases/` holds a dump of each release's database, and what its API then answered. To add one, run this module
//! with `WEFT_FREEZE` set. A dump has the checksums of its migrations, so editing a released one fails here too.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Map, Value};
use weft_protocol::Role;

use crate::harness::*;

const PIPELINE: &str = r##"
targets:
  nvidia: {archs: [sm_90], toolkits: [12.8]}
  amd: {archs: [gfx90a], toolkits: [6.4]}
triggers: {push: false}
jobs:
  build: {run: echo built}
  test:
    only: nvidia
    needs: build
    gpus: 1
    secrets: [HUB_KEY]
    reports: [junit.xml]
    run: |
      test -e broken && failure='<failure message="wrong"/>'
      echo "<testsuite><testcase classname='ops' name='conv'>$failure</testcase></testsuite>" > junit.xml
      test ! -e broken
workarounds: [{cells: gfx90a, issue: "#1", env: {USE_ASM: "0"}}]
"##;

fn releases() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/operations/releases")
}

#[tokio::test]
async fn the_database_of_every_release_opens_whole() {
    let dumps = fs::read_dir(releases()).unwrap().map(|entry| entry.unwrap().path());
    let dumps: Vec<_> = dumps.filter(|path| path.extension().is_some_and(|it| it == "sql")).collect();
    assert!(!dumps.is_empty());
    for dump in dumps {
        let answers = serde_json::from_slice(&fs::read(dump.with_extension("json")).unwrap()).unwrap();
        open(fs::read_to_string(dump).unwrap(), answers).await;
    }
}

#[tokio::test]
async fn this_version_can_be_frozen_for_later_ones() {
    let Some(pg_dump) = require("pg_dump") else { return };
    let mut weft = Weft::start(PIPELINE).await;
    weft.cli("secret set HUB_KEY").stdin("correct-horse").await.expect_code(0);
    weft.token(Role::Viewer).await;
    weft.worker("box", "--gpu sm_90 --toolkit cuda=12.8 --toolkit rocm=6.4").await;
    weft.repo.create_branch("rel-1.0", "main").await.unwrap();
    weft.run("main").await;
    weft.verdict(&weft.push(1, &[("broken", ""), ("conv.cu", "")]).await).await;
    weft.cli(&format!("waive {} job=test --reason 'the test is wrong'", weft.latest(1).await.head.id))
        .await
        .expect_code(0);
    weft.repo.pull(1).merge().await.unwrap();
    weft.cli("pick 1 --onto rel-1.0").await.expect_code(1);
    weft.settle().await;

    let runs = weft.runs().await.into_iter().map(|run| format!("runs/{}", run.id));
    let fixed = ["tokens", "audit", "repos/acme/kernels/secrets", "attempts/1/log"].map(str::to_owned);
    let mut answers = Map::new();
    for path in runs.chain(fixed) {
        answers.insert(path.clone(), answer(&weft, &path).await);
    }
    weft.stop().await;
    let flags = ["--inserts", "--no-owner", "--no-privileges", "--no-comments"];
    let dump = Command::new(pg_dump).args(flags).arg(weft.database.url()).output().unwrap();
    assert!(dump.status.success());
    // The stand-in's port will be someone else's by the time that the dump is opened.
    let dump = String::from_utf8(dump.stdout).unwrap().replace(&weft.github.web_url(), "file:///nowhere");
    let is_statement = |line: &&str| !line.is_empty() && !line.starts_with("--") && !line.starts_with('\\');
    let dump: String = dump.lines().filter(is_statement).map(|line| format!("{line}\n")).collect();

    if std::env::var_os("WEFT_FREEZE").is_some() {
        let file = |extension| releases().join(format!("{}.{extension}", env!("CARGO_PKG_VERSION")));
        fs::write(file("sql"), &dump).unwrap();
        fs::write(file("json"), format!("{:#}\n", Value::from(answers.clone()))).unwrap();
    }
    open(dump, answers).await;
}

async fn open(dump: String, answers: Map<String, Value>) {
    let mut weft = Weft::with(PIPELINE).start_empty().await;
    weft.stop().await;
    let restore = sqlx::AssertSqlSafe(format!("drop schema public cascade; create schema public; {dump}"));
    sqlx::raw_sql(restore).execute(&mut weft.database.connect().await).await.unwrap();
    weft.restart().await;
    for (path, then) in answers {
        assert_holds(&answer(&weft, &path).await, &then, &path);
    }
}

async fn answer(weft: &Weft, path: &str) -> Value {
    let reply = weft.http().get(format!("{}/api/v1/{path}", weft.url)).bearer_auth(ADMIN_TOKEN).send().await;
    let text = reply.unwrap().error_for_status().unwrap().text().await.unwrap();
    serde_json::from_str(&text).unwrap_or(Value::String(text))
}

/// A later release may add fields.
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => {
            then.iter().for_each(|(key, then)| assert_holds(&now[key], then, &format!("{place}.{key}")));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, place));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}
