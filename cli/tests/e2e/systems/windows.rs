//! A Windows worker's jobs, from the checkout to the end of their processes.

use std::fs;

use serde_json::{Value, json};
use weft_protocol::CellStatus::{self, Failed, Passed};
use weft_protocol::LogRange;

use super::wine::{COMPILER, Wine, compile, on_drive_z};
use super::{ended, processes_with, run, serving, start};
use crate::harness::*;

/// A pipeline of jobs with no target, each in `cmd` on Windows.
pub(super) fn in_cmd(mut jobs: Value) -> String {
    for job in jobs
        .as_object_mut()
        .unwrap()
        .values_mut()
        .filter(|job| job["os"].is_null())
    {
        (job["os"], job["shell"], job["per"]) = (json!("windows"), json!("cmd"), json!("run"));
    }
    json!({"jobs": jobs}).to_string()
}

const REPORT: &str = "\u{feff}<testsuite>\r\n<testcase classname='k' name='adds'/>\r\n<testcase classname='k' name='scales'/>\r\n</testsuite>\r\n";
/// Assembler for a DLL's section of CUDA code, by the name that Microsoft's linker leaves of it.
const SECTION: &str = ".section .nv_fatb,\"dr\"\n.incbin \"k.fatbin\"\n";

#[tokio::test]
async fn a_windows_worker_builds_on_linuxs_artifacts_proves_a_dll_reports_tests_and_hands_its_files_back()
 {
    let (Some(wine), Some(_)) = (Wine::find(), require("nvcc")) else {
        return;
    };
    let stage = format!(
        "mkdir -p staged/lib; nvcc -fatbin -arch=sm_90 k.cu -o k.fatbin; {COMPILER} -shared k.s -o staged/lib/k.1.bin
         ln -s k.1.bin staged/lib/k.bin; ln -s lib staged/current"
    );
    let pipeline = json!({
        "targets": {"nvidia": {"archs": ["sm_80", "sm_90"]}},
        "jobs": {
            "stage": {"per": "run", "run": stage, "artifacts": "staged"},
            "dll": {
                "os": "windows", "shell": "cmd", "toolkit": "self", "needs": "stage", "gpus": 1,
                "run": "mkdir out\ncopy staged\\current\\k.bin out\\k.dll\ncopy hello.sh out\ncopy report.txt out\\tests.xml\n\
                        >>\"%WEFT_OUTPUT%\" echo built=%WEFT_ARCH%\ntool show CUDA_VISIBLE_DEVICES\ntool show HIP_VISIBLE_DEVICES",
                "binaries": "out\\*.dll", "reports": "out/*.xml", "artifacts": "out",
            },
            "ship": {
                "only": "sm_90", "toolkit": "self", "needs": "dll", "checkout": false, "env": {"BUILT": "${{ needs.dll.built }}"},
                "run": "out/hello.sh; test ! -x out/tests.xml; echo \"[$BUILT]\"; head -c 2 out/k.dll",
            },
        },
    });
    let repo = GitRepo::new(&[
        (".weft.yml", &pipeline.to_string()),
        (
            "k.cu",
            "__global__ void scale(float *x) { x[threadIdx.x] *= 2; }",
        ),
        ("k.s", SECTION),
        ("hello.sh", "#!/bin/sh\necho hello from a script\n"),
        ("report.txt", REPORT),
    ]);
    let weft = serving(&repo).await;
    weft.worker("linux", "--containers none --sandbox none")
        .await;
    let _worker = wine.worker(&weft, "--gpu sm_80 --gpu sm_90").await;
    let run = run(&weft).await;

    let told = ended(&weft, &run, "dll/sm_90", Passed).await;
    assert_says(
        &told,
        &[
            "2 passed",
            "CUDA_VISIBLE_DEVICES=[1]",
            "HIP_VISIBLE_DEVICES=[unset]",
        ],
    );
    assert_eq!(cell(&run, "dll/sm_90").proved, Some(true));
    assert_says(
        &ended(&weft, &run, "dll/sm_80", Failed).await,
        &["its binaries", "sm_80"],
    );
    assert_says(
        &ended(&weft, &run, "ship/sm_90", Passed).await,
        &["hello from a script\n[sm_90]\nMZ"],
    );

    let id = run.head.id;
    assert_says(
        &wine.cli(&weft, &format!("show {id}")).await.1,
        &["sm_90 on Windows"],
    );
    let (code, said) = wine
        .cli(&weft, &format!("artifacts {id} stage --into got"))
        .await;
    assert_eq!(code, 0, "{said}");
    assert!(weft.home.join("got/staged/current/k.bin").is_file());
    assert_says(
        &fs::read_to_string(weft.home.join("got/SHA256SUMS")).unwrap(),
        &["  staged/lib/k.1.bin\n"],
    );
    assert_says(
        &wine.cli(&weft, "inspect got/staged/lib/k.bin").await.1,
        &["sm_90"],
    );
    for command in ["server --listen 127.0.0.1:0", "demo"] {
        let (code, said) = wine.cli(&weft, command).await;
        assert!(code == 2 && said.contains("runs only on Linux"), "{said}");
    }
}

#[tokio::test]
async fn a_job_gets_the_gpu_that_nvml_lists() {
    let Some(wine) = Wine::find() else { return };
    let pipeline = "targets: {nvidia: {archs: [sm_89]}}
jobs: {test: {os: windows, shell: cmd, gpus: 1, gpu_memory: 24GiB, runs_on: rtx4090, run: tool show CUDA_VISIBLE_DEVICES}}";
    let repo = GitRepo::new(&[(".weft.yml", pipeline)]);
    let weft = serving(&repo).await;
    // Windows also looks for a DLL in the folder that a program starts in, so no other story gets this one.
    compile(&["-shared", "nvml.c"], &weft.home.join("nvml.dll"));
    let _worker = wine.worker(&weft, "").await;
    assert_says(
        &ended(&weft, &run(&weft).await, "test/sm_89", Passed).await,
        &["CUDA_VISIBLE_DEVICES=[GPU-made-up]"],
    );
}

#[tokio::test]
async fn cmd_stops_at_a_line_that_fails_whatever_its_code() {
    let Some(wine) = Wine::find() else { return };
    let steps = json!([{"name": "One", "run": "echo one"}, {"name": "Two", "run": "tool exit 0xC0000005"}, "echo never"]);
    let pipeline = in_cmd(json!({
        "middle": {"run": "echo before\ntool exit 256\necho never"},
        "block": {"run": "if 1==1 (\n  tool exit 3\n  echo never\n)\necho never"},
        "crash": {"run": steps},
        "compile": {"run": "echo %CD%\\src\\k.cpp(12): error C2065: 'x': undeclared identifier\ntool exit 2"},
        "missing": {"run": "no-such-program\necho never"},
        "uncalled": {"run": "other.cmd --exitfirst & if errorlevel 1 exit /b 1\necho never"},
        "called": {"run": "call other.cmd\nif 1==1 exit /b 0\ntool exit 1"},
        "variables": {
            "run": "tool show PATH\ntool show CUDA_VISIBLE_DEVICES\ntool show WEFT_TOKEN",
            "env": {"Path": "C:\\first;$Path", "cuda_visible_devices": "0"},
        },
    }));
    let repo = GitRepo::new(&[(".weft.yml", &pipeline), ("other.cmd", "echo other\r\n")]);
    let weft = serving(&repo).await;
    let _worker = wine.worker(&weft, "").await;
    let run = run(&weft).await;

    for (id, code) in [
        ("middle", 256),
        ("block", 3),
        ("crash", -1_073_741_819),
        ("missing", 9009),
        ("uncalled", 1),
    ] {
        let told = ended(&weft, &run, id, Failed).await;
        assert!(!told.contains("never"), "{id}: {told}");
        assert_eq!(
            cell(&run, id).attempts[0].exit_code,
            Some(code),
            "{id}: {told}"
        );
    }
    assert_says(
        &weft.log(&run, "crash").await,
        &[
            "step 1 of 3 passed",
            "step 2 of 3 failed with code -1073741819",
        ],
    );
    assert_says(&weft.log(&run, "uncalled").await, &["without `call`"]);
    ended(&weft, &run, "called", Passed).await;
    assert!(
        ended(&weft, &run, "compile", Failed)
            .await
            .starts_with("src/k.cpp:12: ")
    );
    let told = ended(&weft, &run, "variables", Passed).await;
    assert_says(
        &told,
        &[
            r"PATH=[C:\first;C:\windows",
            "CUDA_VISIBLE_DEVICES=[-1]",
            "WEFT_TOKEN=[unset]",
        ],
    );
}

#[tokio::test]
async fn a_script_that_fails_as_expected_is_followed_by_the_next() {
    let Some(wine) = Wine::find() else { return };
    let scripts = ["copy report.txt tests.xml\ntool exit 1", "echo went on"];
    let mut pipeline: Value = serde_json::from_str(&in_cmd(
        json!({"test": {"run": scripts, "reports": "tests.xml"}, "aborts": {"run": "copy report.txt tests.xml\ntool exit 3", "reports": "tests.xml"}}),
    ))
    .unwrap();
    pipeline["workarounds"] = json!([{"cells": "os=windows", "issue": "https://example.com/1", "expect_failure": "k.scales"}]);
    let report = REPORT.replace("'scales'/>", "'scales'><failure/></testcase>");
    let repo = GitRepo::new(&[
        (".weft.yml", &pipeline.to_string()),
        ("report.txt", &report),
    ]);
    let weft = serving(&repo).await;
    let _worker = wine.worker(&weft, "").await;
    let run = run(&weft).await;
    assert_says(&ended(&weft, &run, "test", Passed).await, &["went on"]);
    assert_says(
        &ended(&weft, &run, "aborts", Failed).await,
        &["does not excuse"],
    );
}

#[tokio::test]
async fn a_split_deals_out_the_lines_that_its_command_prints() {
    let Some(wine) = Wine::find() else { return };
    let job = json!({"split": "echo adds\necho scales", "run": "type \"%WEFT_TESTS%\"\ncopy report.txt tests.xml", "reports": "tests.xml"});
    let repo = GitRepo::new(&[
        (".weft.yml", &in_cmd(json!({"test": job}))),
        ("report.txt", REPORT),
    ]);
    let weft = serving(&repo).await;
    let _worker = wine.worker(&weft, "").await;
    assert_says(
        &ended(&weft, &run(&weft).await, "test", Passed).await,
        &["running 2 of 2 items: adds"],
    );
}

#[tokio::test]
async fn no_process_outlives_a_job_that_ends_times_out_is_cancelled_or_loses_its_worker() {
    let Some(wine) = Wine::find() else { return };
    let repo = GitRepo::new(&[]);
    let weft = serving(&repo).await;
    let never = on_drive_z(&weft.out.join("never"));
    let worker = wine.worker(&weft, "").await;
    let start_waiting = async |last_line: &str, timeout: &str| {
        let script = format!("tool daemon {never}\necho the daemon runs\n{last_line}");
        repo.commit(
            &[(
                ".weft.yml",
                &in_cmd(json!({"job": {"run": script, "timeout": timeout}})),
            )],
            "Change",
        );
        let id = start(&weft).await;
        // The log arrives while the job is still running.
        let attempt = cell(
            &weft.until_cell(id, "job", CellStatus::Running).await,
            "job",
        )
        .attempts[0]
            .id;
        until("the job's first line", async || {
            let log = weft
                .client
                .log(attempt, &LogRange::default())
                .await
                .unwrap();
            log.text().await.unwrap().contains("the daemon runs")
        })
        .await;
        until("the daemon", async || processes_with(&never) > 0).await;
        id
    };
    let until_none_is_left = async || {
        until("the job's processes to end", async || {
            processes_with(&never) == 0
        })
        .await
    };
    let wait = format!("tool wait {never}");

    let id = start_waiting(
        &format!("tool wait {}", on_drive_z(&weft.out.join("go"))),
        "10m",
    )
    .await;
    weft.release("go");
    ended(&weft, &weft.finished(id).await, "job", Passed).await;
    until_none_is_left().await;

    let id = start_waiting(&wait, "15s").await;
    ended(&weft, &weft.finished(id).await, "job", CellStatus::TimedOut).await;
    until_none_is_left().await;

    weft.client
        .cancel(start_waiting(&wait, "10m").await)
        .await
        .unwrap();
    until_none_is_left().await;

    start_waiting(&wait, "11m").await;
    worker.kill();
    until_none_is_left().await;
}
