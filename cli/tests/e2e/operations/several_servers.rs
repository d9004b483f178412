use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use weft_protocol::{CellStatus, Client, LogRange, RunStatus};

use super::s3::S3;
use crate::harness::*;

const PIPELINE: &str = r#"
triggers: {push: false}
jobs:
  build:
    per: run
    artifacts: [built]
    run: |
      echo build >> $OUT/starts
      head -c 20000000 /dev/urandom > built; sha256sum built > $OUT/sum
      seq 1 10000; until [ -e $OUT/first ]; do sleep 0.05; done; seq 10001 20000
  test:
    per: run
    needs: build
    runs_on: [tester]
    run: |
      echo test >> $OUT/starts
      sha256sum --check --quiet $OUT/sum; test -e from-main; test -e from-pull
      seq 1 10000; until [ -e $OUT/second ]; do sleep 0.05; done; seq 10001 20000
"#;

/// Gives each connection to the first of `servers` that answers.
async fn balance(servers: [SocketAddr; 2]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(
                    &mut client,
                    &mut TcpStream::connect(&servers[..]).await?,
                )
                .await
            });
        }
    });
    url
}

#[tokio::test]
async fn two_servers_on_s3_finish_a_run_while_each_is_killed_in_turn() {
    let Some(s3) = S3::start().await else { return };
    let mut weft = Weft::with(PIPELINE)
        .config(|config| {
            config.blob_url = Some(format!("s3://{}/ci", S3::BUCKET));
            config.lease = Duration::from_secs(15);
        })
        .env("AWS_ENDPOINT_URL", &s3.endpoint)
        .env("AWS_ALLOW_HTTP", "true")
        .env(S3::KEYS[0].0, S3::KEYS[0].1)
        .env(S3::KEYS[1].0, S3::KEYS[1].1)
        .start()
        .await;
    let mut second = weft.another_server().await;
    let url =
        balance([&weft.url, &second.url].map(|url| url["http://".len()..].parse().unwrap())).await;
    weft.online(
        "builder",
        weft.worker_command("builder", "")
            .await
            .env("WEFT_URL", &url),
    )
    .await;

    weft.repo.create_branch("older", "main").await.unwrap();
    weft.commit("main", &[("from-main", "")]).await;
    let pull = weft_demo::github::NewPull {
        title: "Change",
        start: Some("older"),
        ..Default::default()
    };
    let head = weft
        .open(pull, &[("from-pull", "")])
        .await
        .head()
        .parse()
        .unwrap();
    let run = weft.latest(1).await.head.id;
    let build = cell(
        &weft.until_cell(run, "build", CellStatus::Running).await,
        "build",
    )
    .result
    .unwrap();
    let follow = LogRange {
        follow: Some(true),
        ..LogRange::default()
    };
    let mut live = Client::new(&second.url, ADMIN_TOKEN.into())
        .unwrap()
        .log(build, &follow)
        .await
        .unwrap();
    let mut seen = within("the live log", live.chunk())
        .await
        .unwrap()
        .unwrap()
        .to_vec();

    weft.crash().await;
    weft.client = Client::new(&url, ADMIN_TOKEN.into()).unwrap();
    weft.release("first");
    seen.extend(within("the live log's end", live.bytes()).await.unwrap());
    // The second server has never seen the merge, which only the first one made.
    weft.online(
        "tester",
        weft.worker_command("tester", "--tag tester")
            .await
            .env("WEFT_URL", &url),
    )
    .await;
    until("the test's output", async || {
        let run = weft.client.run(run).await.unwrap();
        cell(&run, "test")
            .attempts
            .iter()
            .any(|attempt| attempt.log_bytes > 0)
    })
    .await;

    weft.restart().await;
    second.crash().await;
    weft.client = Client::new(&url, ADMIN_TOKEN.into()).unwrap();
    weft.release("second");
    assert!(weft.verdict(&head).await);
    let run = weft.finished(run).await;
    weft.settle().await;

    assert_eq!(run.head.status, RunStatus::Passed);
    assert_eq!(weft.marks("starts"), ["build", "test"]);
    let whole: String = (1..=20_000).map(|line| format!("{line}\n")).collect();
    assert!(seen == whole.as_bytes(), "the live log has a gap");
    for id in ["build", "test"] {
        assert!(
            weft.log(&run, id).await == whole,
            "the log of {id} has a gap"
        );
    }
    assert!(
        !weft.home.join("server/blobs").exists(),
        "blobs went to the data folder"
    );
}
