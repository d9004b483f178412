//! Each kind of bad input gets a clear answer, and holds up nothing else.

use std::time::Duration;

use aws_lc_rs::hmac;
use reqwest::StatusCode;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use weft_demo::github::{NewPull, State, WEBHOOK_SECRET};
use weft_protocol::Sha;
use weft_protocol::worker::Verdict;

use super::{A_FILE, CHECK};
use crate::harness::*;

async fn deliver(weft: &Weft, event: &str, secret: &str, body: &str) -> (StatusCode, String) {
    let signature = hmac::sign(
        &hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()),
        body.as_bytes(),
    );
    let request = weft
        .http()
        .post(format!("{}/webhooks/github", weft.url))
        .body(body.to_owned());
    let request = request.header(
        "x-hub-signature-256",
        format!("sha256={}", hex::encode(signature)),
    );
    let request = request
        .header("x-github-event", event)
        .header("x-github-delivery", fastrand::u64(..));
    let reply = request
        .header("content-type", "application/json")
        .send()
        .await
        .unwrap();
    (reply.status(), reply.text().await.unwrap())
}

/// Opens a pull request, and gives its head and the webhook that was not sent.
async fn unannounced(weft: &Weft) -> (Sha, String) {
    weft.settle().await;
    weft.github.faults(|faults| faults.drop_deliveries = true);
    let head = weft.push(1, A_FILE).await;
    let (_, payload) = weft
        .github
        .deliveries()
        .into_iter()
        .rfind(|(event, _)| *event == "pull_request")
        .unwrap();
    (head, payload.to_string())
}

#[tokio::test]
async fn a_wrong_signature_is_refused_before_the_body_is_read() {
    let weft = Weft::start(CHECK).await;
    let (_, payload) = unannounced(&weft).await;
    for body in [&payload, "{not json"] {
        let (status, reply) = deliver(&weft, "pull_request", "wrong", body).await;
        assert!(
            status == 401 && reply.contains("signature"),
            "{status} {reply}"
        );
    }
    weft.settle().await;
    assert!(weft.runs().await.is_empty());
    assert_eq!(
        deliver(&weft, "pull_request", WEBHOOK_SECRET, &payload)
            .await
            .0,
        202
    );
    weft.latest(1).await;
}

#[tokio::test]
async fn unknown_events_are_ignored_and_malformed_ones_refused() {
    let weft = Weft::start(CHECK).await;
    let (status, reply) = deliver(
        &weft,
        "from_the_future",
        WEBHOOK_SECRET,
        r#"{"action": "new"}"#,
    )
    .await;
    assert!(
        status.is_success() && reply.contains("ignored"),
        "{status} {reply}"
    );
    for body in [
        "",
        "[]",
        "{\"number\":",
        &format!("{{\"number\":{}", "[".repeat(100_000)),
    ] {
        let (status, reply) = deliver(&weft, "pull_request", WEBHOOK_SECRET, body).await;
        assert!(
            status == 400 && reply.contains("\"error\""),
            "{body:.20}: {status} {reply}"
        );
    }
    weft.settle().await;
    assert!(weft.runs().await.is_empty());
}

#[tokio::test]
async fn an_oversized_webhook_is_refused_without_being_sent() {
    let weft = Weft::start(CHECK).await;
    let mut connection = tokio::net::TcpStream::connect(weft.url.trim_start_matches("http://"))
        .await
        .unwrap();
    let head = "POST /webhooks/github HTTP/1.1\r\nhost: weft\r\nconnection: close\r\ncontent-length: 30000000\r\n\r\n";
    connection.write_all(head.as_bytes()).await.unwrap();
    let mut reply = String::new();
    within("the refusal", connection.read_to_string(&mut reply))
        .await
        .unwrap();
    assert!(
        reply.starts_with("HTTP/1.1 413") && reply.contains("25 MiB"),
        "{reply}"
    );
}

#[tokio::test]
async fn the_api_refuses_a_malformed_request_in_json() {
    let weft = Weft::start(CHECK).await;
    let nul = r#"{"repo": "acme/kernels", "branch": "ma\u0000in"}"#;
    for (path, body) in [
        ("runs", "{"),
        ("runs", "[]"),
        ("runs", nul),
        ("runs/x/retry", "{}"),
        ("runs/9/retry", "{}"),
        ("no", ""),
    ] {
        let request = weft
            .http()
            .post(format!("{}/api/v1/{path}", weft.url))
            .bearer_auth(ADMIN_TOKEN);
        let reply = request
            .header("content-type", "application/json")
            .body(body)
            .send()
            .await
            .unwrap();
        assert!(
            reply.status().is_client_error(),
            "{path} {body}: {}",
            reply.status()
        );
        assert!(
            !reply
                .json::<weft_protocol::ErrorBody>()
                .await
                .unwrap()
                .error
                .is_empty()
        );
    }
}

#[tokio::test]
async fn a_broken_pipeline_fails_its_gate_at_the_line_and_the_next_push_mends_it() {
    let weft = Weft::start(CHECK).await;
    let broken = weft
        .push(
            1,
            &[(
                ".weft.yml",
                "jobs:\n  check:\n    per: run\n    rnu: make\n",
            )],
        )
        .await;
    assert!(
        weft.until_gate(&broken, State::Failed)
            .await
            .contains(".weft.yml:")
    );
    let id = weft.latest(1).await.head.id;
    weft.cli(&format!("show {id}"))
        .await
        .expect_text(".weft.yml:4:5")
        .expect_text("rnu");

    let mended = weft
        .push(
            1,
            &[(
                ".weft.yml",
                &format!("\u{feff}{}", CHECK.replace('\n', "\r\n")),
            )],
        )
        .await;
    weft.puppet("box").await.play(Verdict::Passed).await;
    assert!(weft.verdict(&mended).await);
}

#[tokio::test]
async fn a_merge_conflict_fails_its_gate_and_names_the_file() {
    let weft = Weft::start(CHECK).await;
    weft.commit("main", &[("conv.cu", "// one side\n")]).await;
    let behind = NewPull {
        start: Some("main~"),
        ..NewPull::default()
    };
    let head = weft
        .open(behind, &[("conv.cu", "// the other\n")])
        .await
        .head()
        .parse()
        .unwrap();
    assert!(
        weft.until_gate(&head, State::Failed)
            .await
            .contains("conflict with main in conv.cu")
    );
}

#[tokio::test]
async fn a_repository_with_no_pipeline_is_told_how_to_get_one() {
    let weft = Weft::with(CHECK).start_empty().await;
    weft.github.create_repo("acme/bare", A_FILE).await.unwrap();
    let added = weft.cli("repo add acme/bare").await;
    added.expect_code(0).expect_text("weft init");
    let run = weft.cli("run main --repo acme/bare").await;
    run.expect_text("There is no .weft.yml");
}

#[tokio::test]
async fn an_unreachable_repository_fails_its_gate_holds_up_no_other_and_recovers() {
    let weft = Weft::start(CHECK).await;
    let (head, payload) = unannounced(&weft).await;
    let (place, away) = (weft.repo.git_dir(), weft.home.join("away"));
    std::fs::rename(&place, &away).unwrap();
    deliver(&weft, "pull_request", WEBHOOK_SECRET, &payload).await;
    weft.until_gate(&head, State::Pending).await;

    let other = GitRepo::new(&[(".weft.yml", CHECK)]);
    weft.cli("repo add acme/other --git-url")
        .arg(other.path())
        .await
        .expect_code(0);
    let waiting = weft.cli("run main --repo acme/other").spawn();
    let runner = weft.puppet("box").await;
    assert_eq!(
        runner.play(Verdict::Passed).await.repo.as_str(),
        "acme/other"
    );
    assert_eq!(waiting.wait().await, Some(0));

    until("the gate to give up", async || {
        weft.settle().await;
        weft.clock.advance(Duration::from_secs(2 * 60));
        weft.gate(&head) == Some(State::Failed)
    })
    .await;
    weft.cli("run main")
        .await
        .expect_code(3)
        .expect_text("fetch");
    weft.cli("show 1")
        .await
        .expect_code(3)
        .expect_text("Cannot plan this run");

    std::fs::rename(away, place).unwrap();
    weft.clock.advance(Duration::from_secs(5 * 60));
    runner.play(Verdict::Passed).await;
    weft.until_gate(&head, State::Passed).await;
}

#[tokio::test]
async fn without_its_database_the_server_acknowledges_nothing_and_then_carries_on() {
    let weft = Weft::with(super::SLOW).cuttable().start().await;
    weft.worker("box", "").await;
    let (head, payload) = unannounced(&weft).await;
    deliver(&weft, "pull_request", WEBHOOK_SECRET, &payload).await;
    until("the job", async || weft.marks("starts").len() == 1).await;

    weft.database.cut();
    weft.release("go");
    let get = async |path: &str| {
        weft.http()
            .get(format!("{}{path}", weft.url))
            .send()
            .await
            .unwrap()
            .status()
            .as_u16()
    };
    let webhook = deliver(&weft, "pull_request", WEBHOOK_SECRET, &payload);
    let (health, ready, webhook, runs) = tokio::join!(
        get("/healthz"),
        get("/readyz"),
        webhook,
        weft.cli("runs").into_future()
    );
    assert_eq!((health, ready, webhook.0.as_u16()), (200, 503, 503));
    runs.expect_code(3)
        .expect_text("the database is unavailable");

    weft.database.restore();
    assert!(weft.verdict(&head).await);
    let run = weft.latest(1).await;
    assert_eq!(weft.log(&run, "slow").await, "started\nfinished\n");
    assert_eq!(cell(&run, "slow").attempts.len(), 1);
}
