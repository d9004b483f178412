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
    let dumps = fs::read_dir(releases())
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let dumps: Vec<_> = dumps
        .filter(|path| path.extension().is_some_and(|it| it == "sql"))
        .collect();
    assert!(!dumps.is_empty());
    for dump in dumps {
        let answers =
            serde_json::from_slice(&fs::read(dump.with_extension("json")).unwrap()).unwrap();
        open(fs::read_to_string(dump).unwrap(), answers).await;
    }
}

#[tokio::test]
async fn this_version_can_be_frozen_for_later_ones() {
    let Some(pg_dump) = require("pg_dump") else {
        return;
    };
    let mut weft = Weft::start(PIPELINE).await;
    weft.cli("secret set HUB_KEY")
        .stdin("correct-horse")
        .await
        .expect_code(0);
    weft.token(Role::Viewer).await;
    weft.worker("box", "--gpu sm_90 --toolkit cuda=12.8 --toolkit rocm=6.4")
        .await;
    weft.repo.create_branch("rel-1.0", "main").await.unwrap();
    weft.run("main").await;
    weft.verdict(&weft.push(1, &[("broken", ""), ("conv.cu", "")]).await)
        .await;
    weft.cli(&format!(
        "waive {} job=test --reason 'the test is wrong'",
        weft.latest(1).await.head.id
    ))
    .await
    .expect_code(0);
    weft.repo.pull(1).merge().await.unwrap();
    weft.cli("pick 1 --onto rel-1.0").await.expect_code(1);
    weft.settle().await;

    let runs = weft
        .runs()
        .await
        .into_iter()
        .map(|run| format!("runs/{}", run.id));
    let fixed = [
        "tokens",
        "audit",
        "repos/acme/kernels/secrets",
        "attempts/1/log",
    ]
    .map(str::to_owned);
    let mut answers = Map::new();
    for path in runs.chain(fixed) {
        answers.insert(path.clone(), answer(&weft, &path).await);
    }
    weft.stop().await;
    let last_migration = sqlx::query_scalar("select max(version) from _sqlx_migrations");
    let last_migration: i64 = last_migration
        .fetch_one(&mut weft.database.connect().await)
        .await
        .unwrap();
    let flags = [
        "--inserts",
        "--no-owner",
        "--no-privileges",
        "--no-comments",
    ];
    let dump = Command::new(pg_dump)
        .args(flags)
        .arg(weft.database.url())
        .output()
        .unwrap();
    assert!(dump.status.success());
    // The stand-in's port will be someone else's by the time that the dump is opened.
    let dump = String::from_utf8(dump.stdout)
        .unwrap()
        .replace(&weft.github.web_url(), "file:///nowhere");
    let is_statement =
        |line: &&str| !line.is_empty() && !line.starts_with("--") && !line.starts_with('\\');
    let dump: String = dump
        .lines()
        .filter(is_statement)
        .map(|line| format!("{line}\n"))
        .collect();

    if std::env::var_os("WEFT_FREEZE").is_some() {
        let name = format!("{}-{last_migration:04}", env!("CARGO_PKG_VERSION"));
        let file = |extension| releases().join(format!("{name}.{extension}"));
        assert!(
            !file("sql").exists(),
            "{name} is frozen already, and a frozen database is never edited"
        );
        fs::write(file("sql"), &dump).unwrap();
        fs::write(
            file("json"),
            format!("{:#}\n", Value::from(answers.clone())),
        )
        .unwrap();
    }
    open(dump, answers).await;
}

/// Migration 0008 works out, from the words and flags of older rows, the states that it gives columns of their own.
#[tokio::test]
async fn the_first_release_s_rows_get_their_states() {
    let dump = fs::read_to_string(releases().join("0.1.0.sql")).unwrap();
    let more_history = r#"
        set search_path = public;
        update runs set status = 'failed', plan = null, problem = 'Cannot plan this run: git is away' where id = 1;
        update runs set status = 'failed', plan = null, problem = 'There is no .weft.yml' where id = 3;
        update runs set event = 'merge_group', parent_id = null, created_at = now(),
            problem = 'the group left the merge queue' where id = 4;"#;
    let weft = restored(dump + more_history).await;
    let mut db = weft.database.connect().await;
    let mut ask = async |query: &'static str| -> Vec<String> {
        sqlx::query_scalar(query).fetch_all(&mut db).await.unwrap()
    };

    let causes =
        ask("select id || ' ' || cause from runs where cause is not null order by id").await;
    assert_eq!(causes, ["1 infrastructure", "3 change"]);
    assert_eq!(
        ask("select scope || ' ' || pr from waivers").await,
        ["pull 1"]
    );
    assert_eq!(
        ask("select run_id || ' ' || state from merge_groups").await,
        ["4 left"]
    );
    let needs =
        ask("select cell_id || ' needs ' || need_id from cell_needs order by cell_id").await;
    assert_eq!(
        needs,
        ["3 needs 1", "6 needs 4", "9 needs 7", "11 needs 10"]
    );
    let forgotten = "select c.key from cells c join attempts a on a.cell_id = c.id
                     where a.status = 'failed' and c.fingerprint not in (select fingerprint from failed_inputs)";
    assert_eq!(ask(forgotten).await, [""; 0]);
    assert!(
        !ask("select last_attempt::text from failed_inputs")
            .await
            .is_empty()
    );
}

/// A server of this version on a database that an earlier one left.
async fn restored(dump: String) -> Weft {
    let mut weft = Weft::with(PIPELINE).start_empty().await;
    weft.stop().await;
    let restore = sqlx::AssertSqlSafe(format!(
        "drop schema public cascade; create schema public; {dump}"
    ));
    sqlx::raw_sql(restore)
        .execute(&mut weft.database.connect().await)
        .await
        .unwrap();
    weft.restart().await;
    weft
}

async fn open(dump: String, answers: Map<String, Value>) {
    let weft = restored(dump).await;
    for (path, then) in answers {
        assert_holds(&answer(&weft, &path).await, &then, &path);
    }
}

async fn answer(weft: &Weft, path: &str) -> Value {
    let reply = weft
        .http()
        .get(format!("{}/api/v1/{path}", weft.url))
        .bearer_auth(ADMIN_TOKEN)
        .send()
        .await;
    let text = reply
        .unwrap()
        .error_for_status()
        .unwrap()
        .text()
        .await
        .unwrap();
    serde_json::from_str(&text).unwrap_or(Value::String(text))
}

/// A later release may add fields.
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => {
            then.iter()
                .for_each(|(key, then)| assert_holds(&now[key], then, &format!("{place}.{key}")));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter()
                .zip(then)
                .for_each(|(now, then)| assert_holds(now, then, place));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}
