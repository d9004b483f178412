//! The server. It must refuse, and then go on as the same process.

use axum::body::Bytes;
use futures::future::join_all;
use futures::stream;
use reqwest::{Body, RequestBuilder};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use weft_protocol::RunStatus;
use weft_protocol::worker::Verdict;

use super::{THREADS, cap_memory, list, pipelines};
use crate::harness::*;

const CAP: u64 = 256 << 20;
const MIB: usize = 1 << 20;

async fn capped_server() -> Weft {
    let weft = Weft::with("triggers: {push: false}\njobs: {check: {per: run, run: make}}");
    start_capped(weft).await
}

async fn start_capped(builder: Builder) -> Weft {
    let weft = builder.env(THREADS.0, THREADS.1).start().await;
    cap_memory(weft.server.process().unwrap(), CAP);
    weft
}

async fn expect_serving(weft: &Weft) {
    let head = weft.push(1, &[("a.c", "int a;\n")]).await;
    weft.puppet("last").await.play(Verdict::Passed).await;
    assert!(weft.verdict(&head).await);
}

async fn expect_refusal(request: RequestBuilder, status: u16, words: &str) {
    let reply = request
        .send()
        .await
        .unwrap_or_else(|error| panic!("expected {words:?}, and got {error:?}"));
    let (got, said) = (reply.status(), reply.text().await.unwrap());
    assert!(
        got == status && said.contains(words),
        "expected {status} {words:?}, and got {got} {said:.500}"
    );
}

/// Of so many MiB, with no `Content-Length`.
fn chunked(mebibytes: usize) -> Body {
    let chunks = std::iter::repeat_n(Bytes::from(vec![b' '; MIB]), mebibytes);
    Body::wrap_stream(stream::iter(chunks.map(std::io::Result::Ok)))
}

fn endless() -> Body {
    chunked(usize::MAX)
}

/// The start of the answer to a request of which only the head is sent.
async fn answer_to(weft: &Weft, head: &str) -> String {
    let mut connection =
        tokio::net::TcpStream::connect(weft.server.url.trim_start_matches("http://"))
            .await
            .unwrap();
    connection
        .write_all(format!("{head}\r\nhost: weft\r\n\r\n").as_bytes())
        .await
        .unwrap();
    let mut start = [0; 12];
    within("the refusal", connection.read_exact(&mut start))
        .await
        .unwrap();
    String::from_utf8_lossy(&start).into_owned()
}

#[tokio::test]
async fn strangers_cannot_exhaust_its_memory() {
    let weft = capped_server().await;
    let post = |path: &str, body: Body| weft.http().post(format!("{}/{path}", weft.url)).body(body);
    let webhook = |body| post("webhooks/github", body);

    let largest = Bytes::from(vec![b' '; 25 * MIB]);
    let forged =
        |body| webhook(body).header("x-hub-signature-256", format!("sha256={}", "0".repeat(64)));
    let at_once = (0..6).flat_map(|_| {
        [
            webhook(largest.clone().into()),
            webhook(chunked(25)),
            forged(chunked(25)),
        ]
    });
    join_all(at_once.map(|request| expect_refusal(request, 401, "secret"))).await;

    expect_refusal(webhook(vec![b' '; 25 * MIB + 1].into()), 413, "25 MiB").await;
    expect_refusal(webhook(chunked(26)), 413, "25 MiB").await;
    expect_refusal(webhook(endless()), 413, "25 MiB").await;
    expect_refusal(
        post("login", format!("token={}", "x".repeat(MIB)).into()),
        413,
        "64 KiB",
    )
    .await;
    expect_refusal(post("login", endless()), 413, "64 KiB").await;
    let address = format!("GET /{} HTTP/1.1", "x".repeat(70_000));
    assert_eq!(answer_to(&weft, &address).await, "HTTP/1.1 414");
    assert_eq!(
        answer_to(&weft, &format!("GET / HTTP/1.1{}", "\r\nx: y".repeat(101))).await,
        "HTTP/1.1 431"
    );
    assert_eq!(
        answer_to(
            &weft,
            "POST /api/v1/runs HTTP/1.1\r\ncontent-length: 4000000"
        )
        .await,
        "HTTP/1.1 401"
    );
    expect_serving(&weft).await;
}

#[tokio::test]
async fn requests_beyond_a_limit_are_refused() {
    let weft = capped_server().await;
    let address = |path: &str| format!("{}/api/v1/{path}", weft.url);
    let post = |path: &str| weft.http().post(address(path)).bearer_auth(ADMIN_TOKEN);
    let secret = weft
        .http()
        .put(address(&format!("repos/{REPO}/secrets/KEY")))
        .bearer_auth(ADMIN_TOKEN);
    for (request, status, words) in [
        (post("runs").body(vec![b' '; 4 * MIB + 1]), 413, "4 MiB"),
        (post("runs").body(endless()), 413, "4 MiB"),
        (post("runners/match").body(endless()), 413, "32 MiB"),
        (
            post("runners/match").body(format!(r#"[{{"x": {}}}]"#, list("0", 15_000_000))),
            413,
            "1000000 JSON values",
        ),
        (
            post("runners/match").body(format!(r#"[{{"x": {}"#, "[".repeat(500_000))),
            400,
            "recursion limit",
        ),
        (
            post("runs").json(&json!({"repo": REPO, "branch": "x".repeat(3 * MIB)})),
            404,
            "no branch",
        ),
        (
            post("repos")
                .json(&json!({"name": REPO, "pipeline": {"content": "#".repeat(2 * MIB)}})),
            400,
            "1 MiB",
        ),
        (
            secret.json(&json!({"value": "x".repeat(MIB)})),
            400,
            "64 KiB",
        ),
    ] {
        expect_refusal(request, status, words).await;
    }

    let (runner, _) = (weft.puppet("box").await, weft.start_run("main").await);
    let job = runner.take().await;
    let (attempt, token) = (
        format!("worker/attempts/{}", job.attempt.id),
        &job.attempt.token,
    );
    let post = |path: &str| {
        weft.http()
            .post(address(&format!("{attempt}/{path}")))
            .bearer_auth(token)
    };
    let tests = |count| list(r#"{"name":"a","outcome":"passed"}"#, count);
    for (request, words) in [
        (post("log?offset=0").body(endless()), "1 MiB"),
        (
            post(&format!("log?offset={}", 2 * 1024 * MIB)).body("x"),
            "2 GiB",
        ),
        (post("finish").body(endless()), "1 MiB"),
        (post("tests").body(tests(10_001)), "10000 tests"),
        (post("tests").body(tests(1_000_000)), "JSON values"),
    ] {
        expect_refusal(request, 413, words).await;
    }
    join_all((0..5).map(|_| expect_refusal(post("tests").body(chunked(61)), 413, "60 MiB"))).await;
    let put = |path: &str| {
        weft.http()
            .put(address(&format!("{attempt}/{path}")))
            .bearer_auth(token)
    };
    for (request, words) in [
        (post("share"), "48 MiB"),
        (put("share/results"), "48 MiB"),
        (put("benchmarks"), "20 MiB"),
        (put("rounds"), "20 MiB"),
        (put("digests"), "16 MiB"),
        (put("kernels"), "16 MiB"),
        (post("kernels"), "16 MiB"),
        (post("caches"), "4 MiB"),
        (post("source/history"), "4 MiB"),
    ] {
        expect_refusal(request.body(endless()), 413, words).await;
    }
    let archive =
        format!("PUT /api/v1/{attempt}/artifacts HTTP/1.1\r\nauthorization: Bearer {token}");
    assert_eq!(
        answer_to(
            &weft,
            &format!("{archive}\r\ncontent-length: {}", 65_u64 << 30)
        )
        .await,
        "HTTP/1.1 413"
    );
    runner.finish(&job, Verdict::Failed).await;
    expect_serving(&weft).await;
}

#[tokio::test]
async fn what_people_type_is_refused_beyond_its_limit() {
    let weft = capped_server().await;
    weft.repo.create_branch("rel-1.0", "main").await.unwrap();
    let run = weft.start_run("main").await;
    let long = "x".repeat(3 * MIB);
    let (quarantine, of_repo) = (format!("repos/{REPO}/quarantine"), format!("repos/{REPO}"));
    let rules = Vec::from_iter((0..100_000).map(|number| format!("@u{number}")));
    for (path, body, words) in [
        (
            &*quarantine,
            json!({"test": long, "cells": "sm_90", "reason": "a"}),
            "1000",
        ),
        (
            &quarantine,
            json!({"test": "a", "cells": long, "reason": "a"}),
            "1000",
        ),
        (
            &quarantine,
            json!({"test": "a", "cells": "sm_90", "reason": long}),
            "500",
        ),
        (
            &format!("runs/{run}/waive"),
            json!({"cells": "job=check", "reason": long}),
            "500",
        ),
        (
            &format!("{of_repo}/release/accept"),
            json!({"branch": "rel-1.0", "pick": "1", "reason": long}),
            "1000",
        ),
        (
            "notifications",
            json!({"url": format!("http://127.0.0.1/{long}"), "events": []}),
            "2000",
        ),
        ("repos", json!({"name": REPO, "auto_approve": rules}), "200"),
        (
            "runs",
            json!({"repo": REPO, "branch": "main", "inputs": {"a": long}}),
            "input",
        ),
    ] {
        let request = weft.http().post(format!("{}/api/v1/{path}", weft.url));
        expect_refusal(request.bearer_auth(ADMIN_TOKEN).json(&body), 400, words).await;
    }
    weft.client.cancel(run).await.unwrap();
    expect_serving(&weft).await;
}

#[tokio::test]
async fn batches_of_picks_beyond_a_limit_are_refused() {
    let weft = capped_server().await;
    weft.repo.create_branch("rel-1.0", "main").await.unwrap();
    let long = "x".repeat(3 * MIB);
    let many = Vec::from_iter((1..=100_000).map(|number| number.to_string()));
    for (mut batch, words) in [
        (json!({"picks": [long]}), "1000 bytes"),
        (json!({"picks": many}), "500 picks"),
        (json!({"labels": [long]}), "100 characters"),
        (json!({"labels": many}), "10 labels"),
        (json!({"labels": ["a"], "except": many}), "500 picks"),
        (json!({"picks": ["1"], "also_onto": many}), "10 branches"),
    ] {
        batch["onto"] = json!("rel-1.0");
        if batch["also_onto"].is_null() {
            batch["also_onto"] = json!([]);
        }
        let address = format!("{}/api/v1/repos/{REPO}/picks/branches", weft.url);
        let request = weft.http().post(address).bearer_auth(ADMIN_TOKEN);
        expect_refusal(request.json(&batch), 400, words).await;
    }
    expect_serving(&weft).await;
}

#[tokio::test]
async fn a_reply_from_github_that_never_ends_is_given_up() {
    let weft = capped_server().await;
    weft.github.faults(|faults| faults.endless_replies = true);
    let doctor = weft.cli("doctor --github").await;
    doctor.expect_code(1).expect_text("limit of 32 MiB");
    weft.github.faults(|faults| faults.endless_replies = false);
    expect_serving(&weft).await;
}

#[tokio::test]
async fn a_pipeline_beyond_a_limit_fails_its_run() {
    let weft = capped_server().await;
    for (pipeline, words) in pipelines() {
        weft.commit("vast", &[(".weft.yml", &pipeline)]).await;
        let run = weft.run("vast").await;
        let problem = run.problem.unwrap_or_default();
        assert!(
            run.head.status == RunStatus::Failed && problem.contains(words),
            "{words}: {problem:.2000}"
        );
    }
    expect_serving(&weft).await;
}

#[tokio::test]
async fn a_cache_larger_than_its_memory_is_refused_at_its_limit() {
    let pipeline = "triggers: {push: false}\njobs: {check: {per: run, run: make, cache: [kept]}}";
    let weft = start_capped(Weft::with(pipeline).env("WEFT_CACHE_SIZE", "260MiB")).await;
    let (runner, _) = (weft.puppet("box").await, weft.start_run("main").await);
    let job = runner.take().await;
    let (url, attempt) = (&weft.url, job.attempt.id);
    let address = format!("{url}/api/v1/worker/attempts/{attempt}/caches/a?version=1");
    let upload = weft.http().put(address).bearer_auth(&job.attempt.token);
    expect_refusal(upload.body(endless()), 413, "--cache-size").await;
    let left = std::fs::read_dir(weft.home.join("server/blobs/caches/1"));
    assert_eq!(left.into_iter().flatten().count(), 0);
    runner.finish(&job, Verdict::Failed).await;
    expect_serving(&weft).await;
}
