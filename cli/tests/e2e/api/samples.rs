//! A sound request for every operation, in an order in which each succeeds.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Value, json};

use super::stage::{self, Stage};
use crate::harness::*;

/// In a path, the attempt that the stage is running.
pub(super) const ATTEMPT: &str = "ATTEMPT";

#[derive(Clone)]
pub(super) struct Request {
    pub method: &'static str,
    pub path: Vec<String>,
    pub query: BTreeMap<String, String>,
    pub body: Option<Value>,
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} /{:.100}",
            self.method,
            self.path.join("/").escape_debug().to_string()
        )
    }
}

pub(super) fn bare(method: &'static str, address: &str) -> Request {
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    let query = url::form_urlencoded::parse(query.as_bytes())
        .into_owned()
        .collect();
    Request {
        method,
        path: path.split('/').map(str::to_owned).collect(),
        query,
        body: None,
    }
}

fn with(method: &'static str, address: &str, body: Value) -> Request {
    Request {
        body: Some(body),
        ..bare(method, address)
    }
}

pub(super) fn all(stage: &Stage) -> Vec<Request> {
    let removals = [
        bare("DELETE", &format!("repos/{REPO}/secrets/HUB_KEY")),
        bare("DELETE", &format!("tokens/{}", stage.spare_token)),
        bare("DELETE", "notifications/1"),
        bare(
            "DELETE",
            &format!("repos/{REPO}/quarantine?test=ops.other&cells=amd"),
        ),
        bare("DELETE", "repos/acme/plain"),
    ];
    [
        settings(stage),
        reads(stage),
        of_workers(stage),
        actions(stage),
        removals.into(),
    ]
    .concat()
}

/// No sample has a `git_url`, and the receiver is the server itself, so no change to one can send it anywhere.
fn settings(stage: &Stage) -> Vec<Request> {
    let pipeline = json!({"branches": "old-*", "content": "jobs: {check: {per: run, run: make}}"});
    vec![
        with(
            "POST",
            "repos",
            json!({"name": REPO, "public": true, "pipeline": pipeline, "quiet": false, "auto_approve": ["members"]}),
        ),
        with(
            "POST",
            "notifications",
            json!({"url": format!("{}/nowhere", stage.weft.url), "events": ["branch_broken"], "repo": REPO}),
        ),
        bare("POST", "notifications/1/test"),
        with(
            "POST",
            &format!("repos/{REPO}/quarantine"),
            json!({"test": "ops.other", "cells": "amd", "reason": "it is flaky", "until": "2099-01-01"}),
        ),
        with(
            "PUT",
            &format!("repos/{REPO}/secrets/HUB_KEY"),
            json!({"value": "correct-horse"}),
        ),
        with(
            "POST",
            "tokens",
            json!({"role": "worker", "name": "spare", "forks": true}),
        ),
    ]
}

/// None gives an empty list.
pub(super) fn reads(stage: &Stage) -> Vec<Request> {
    let (run, attempt) = (
        stage.failed.head.id,
        cell(&stage.failed, "test/sm_75/cuda-12.8").result.unwrap(),
    );
    let (pick, pick_run) = (stage.pick.id.unwrap(), stage.pick.run.unwrap());
    let measured = cell(&stage.failed, "compile/sm_90/cuda-12.8")
        .result
        .unwrap();
    let addresses = format!(
        "identity repos tokens notifications audit github/health runners queue usage?days=1
         runs runs?repo={REPO}&pr=1&branch=main&status=failed&before=1000&limit=5 runs?q=main&commit={}
         runs/{run} runs/{} runs/{} runs/{pick_run} runs/{run}/summary?wait=1 runs/{pick_run}/pick picks/{pick}
         runs/{run}/kernels runs/{run}/kernels?cell=compile/sm_90/cuda-12.8
         runs/{run}/export runs/{run}/export?format=json runs/{run}/export?format=json&rows=cells
         attempts/{attempt}/log?offset=1&length=10&follow=true attempts/{attempt}/artifacts
         attempts/{attempt}/tests?notable=false&offset=0&limit=1 attempts/{attempt}/share repos/{REPO}/quarantine
         attempts/{measured}/benchmarks repos/{REPO}/benchmarks?name=co&branch=main repos/{REPO}/benchmarks/history?name=conv
         repos/{REPO}/secrets repos/{REPO}/health repos/{REPO}/health/history?branch=main
         repos/{REPO}/tests?name=conv&after=a repos/{REPO}/tests/history?name=ops.conv&branch=main repos/{REPO}/tests/flaky
         repos/{REPO}/workarounds?branch=main repos/{REPO}/release?branch=rel-1.0 repos/{REPO}/support?branch=main
         repos/{REPO}/green?branch=main repos/{REPO}/release/notes?branch=main&since=rel-1.0",
        stage.failed.head.commit, stage.bisected, stage.from_fork
    );
    addresses
        .split_whitespace()
        .map(|address| bare("GET", address))
        .collect()
}

fn of_workers(stage: &Stage) -> Vec<Request> {
    let (beat, attempt) = (stage::heartbeat(), format!("worker/attempts/{ATTEMPT}"));
    let test =
        json!({"name": "ops.held", "outcome": "failed", "duration_ms": 5, "message": "wrong"});
    let kernel = json!({
        "arch": "sm_80", "name": "scale(float*)", "fingerprint": "00ff", "registers": 8, "stack": 0, "shared": 0, "spills": 0,
        "code_bytes": 256,
    });
    let value = json!({"name": "conv", "unit": "s", "direction": "lower", "value": 0.5});
    let samples =
        json!({"name": "conv", "unit": "s", "direction": "lower", "base": [0.5], "change": [0.6]});
    let diagnosis = json!({
        "cause": "compiler", "file": "a.cu", "line": 2, "column": 5, "message": "no", "explanation": "why", "log_line": 1,
    });
    let outcome = json!({
        "verdict": "failed", "why": "it failed", "exit_code": 1, "gpus": beat["machine"]["gpus"], "declared": true,
        "toolkit": "12.8", "sickened": [], "diagnosis": diagnosis,
    });
    vec![
        with("POST", "worker/heartbeat", beat),
        with("POST", "worker/claim", json!(stage.claim)),
        bare("GET", &attempt),
        bare("GET", &format!("{attempt}/source")),
        bare("GET", &format!("{attempt}/source/lfs?path=weights.bin")),
        with(
            "POST",
            &format!("{attempt}/source/history"),
            json!({"have": [stage.job.commit]}),
        ),
        with(
            "PUT",
            &format!("{attempt}/caches/00ff?version=1&workspace=/src"),
            json!("an archive"),
        ),
        with(
            "POST",
            &format!("{attempt}/caches"),
            json!({"names": ["00ff"], "workspace": "/src"}),
        ),
        bare("GET", &format!("{attempt}/caches/00ff?workspace=/src")),
        bare(
            "GET",
            &format!("{attempt}/needs/{}", stage.job.needs[0].attempt),
        ),
        with(
            "POST",
            &format!("{attempt}/renew"),
            json!({"waiting": "for a node"}),
        ),
        with(
            "POST",
            &format!("{attempt}/log?offset=0"),
            json!("some output"),
        ),
        with("PUT", &format!("{attempt}/artifacts"), json!("an archive")),
        with(
            "PUT",
            &format!("{attempt}/digests"),
            json!({"libk.so": "00ff"}),
        ),
        with("PUT", &format!("{attempt}/benchmarks"), json!([value])),
        with("PUT", &format!("{attempt}/rounds"), json!([samples])),
        with("PUT", &format!("{attempt}/kernels"), json!([7])),
        with("POST", &format!("{attempt}/kernels"), json!([kernel])),
        with("POST", &format!("{attempt}/tests"), json!([test])),
        with(
            "POST",
            &format!("{attempt}/share"),
            json!({"items": ["held"]}),
        ),
        with(
            "PUT",
            &format!("{attempt}/share/results"),
            json!({"items": [], "to_retry": []}),
        ),
        with("POST", &format!("{attempt}/finish"), outcome),
    ]
}

fn actions(stage: &Stage) -> Vec<Request> {
    let (run, fork) = (stage.bisected, stage.from_fork);
    let pick = json!({
        "picks": ["1"], "labels": ["release:1.0"], "onto": "rel-1.0", "from": "main", "head": null, "open_pr": false,
        "dry_run": false,
    });
    let picks = json!({
        "picks": [], "labels": ["release:1.0"], "except": [], "onto": "rel-1.0", "also_onto": ["rel-0.9"], "revert": false,
    });
    let accept = json!({"branch": "rel-0.9", "pick": "90", "reason": "it does no harm here"});
    let mut cell = json!(cell(&stage.failed, "test/sm_75/cuda-12.8").cell);
    cell["runs_on"] = json!(["elsewhere"]);
    vec![
        with(
            "POST",
            "runs",
            json!({"repo": REPO, "branch": "main", "cells": "amd"}),
        ),
        with(
            "POST",
            &format!("runs/{run}/waive"),
            json!({"cells": "sm_75", "reason": "a known fault"}),
        ),
        with(
            "POST",
            &format!("runs/{run}/retry"),
            json!({"cells": "sm_75"}),
        ),
        bare("POST", &format!("runs/{fork}/approve")),
        bare("POST", &format!("runs/{}/front", stage.job.run)),
        bare("POST", &format!("runs/{fork}/cancel")),
        with("POST", &format!("repos/{REPO}/picks"), pick),
        with("POST", &format!("repos/{REPO}/picks/branches"), picks),
        with("POST", &format!("repos/{REPO}/release/accept"), accept),
        with("POST", "runners/match", json!([cell])),
        with("POST", "runners/drain", json!({"name": "box"})),
        with("POST", "runners/resume", json!({"name": "box"})),
    ]
}
