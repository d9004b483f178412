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
    let (Some(dump), Some(restore)) = (require("pg_dump"), require("pg_restore")) else {
        return;
    };
    let mut weft = Weft::start(PIPELINE).await;
    weft.cli("secret set HUB_KEY")
        .stdin("correct-horse")
        .await
        .expect_code(0);
    weft.worker("box", "").await;
    let run = weft.run("main").await;
    weft.settle().await;
    let log = weft.log(&run, "build").await;

    let (url, file) = (weft.database.url(), weft.home.join("weft.dump"));
    assert!(
        Command::new(dump)
            .args(["--format=custom", &url, "--file"])
            .arg(&file)
            .status()
            .unwrap()
            .success()
    );
    weft.crash().await;
    std::fs::remove_dir_all(weft.home.join("server/mirrors")).unwrap();
    let mut database = weft.database.connect().await;
    sqlx::raw_sql("drop schema public cascade; create schema public")
        .execute(&mut database)
        .await
        .unwrap();
    let restored = Command::new(restore)
        .args(["--no-owner", "--exit-on-error", "--dbname", &url])
        .arg(&file)
        .status();
    assert!(restored.unwrap().success());
    weft.restart().await;

    let again = weft.finished(run.head.id).await;
    assert_eq!(serde_json::json!(again), serde_json::json!(run));
    assert_eq!(weft.log(&again, "build").await, log);
    assert_eq!(weft.run("main").await.head.status, RunStatus::Passed);
}

#[tokio::test]
async fn a_dump_of_one_private_postgres_loads_into_another() {
    if ["pg_dump", "pg_restore", "psql"]
        .into_iter()
        .any(|program| require(program).is_none())
    {
        return;
    }
    let home = scratch();
    let serve = async |folder: &str| {
        let server = cli("server --listen 127.0.0.1:0 --data-dir").arg(home.path().join(folder));
        let server = server.env("WEFT_ADMIN_TOKEN", ADMIN_TOKEN).spawn();
        let url = server.serving().await;
        (server, move |arguments: &str| {
            cli(arguments).env("WEFT_URL", &url).token(ADMIN_TOKEN)
        })
    };
    let follow_manual = |first_word: &str, folder: &str| {
        let mut blocks = include_str!("../../../../docs/operations.md").split("```sh\n");
        let block = blocks
            .find(|block| block.starts_with(first_word) && block.contains("postgres/socket"))
            .unwrap();
        let mut shell = Command::new("bash");
        shell
            .args(["-ec", block.split("```").next().unwrap()])
            .env("WEFT_DATA_DIR", home.path().join(folder));
        let output = shell.current_dir(home.path()).output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    };

    let (_old, client) = serve("old").await;
    let token = client("token create --role viewer")
        .await
        .expect_code(0)
        .stdout;
    follow_manual("pg_dump", "old");
    let (new, client) = serve("new").await;
    client("runs --all").token(&token).await.expect_code(3);
    follow_manual("pg_restore", "new");
    new.signal(Signal::SIGTERM);
    assert_eq!(new.wait().await, Some(0));
    let (_new, client) = serve("new").await;
    client("runs --all").token(&token).await.expect_code(0);
}
