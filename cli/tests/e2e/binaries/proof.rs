//! A build passes only if it has compiled for its architectures.

use weft_demo::github::State;

use super::*;

#[tokio::test]
async fn a_build_fails_unless_it_has_made_a_kernel_for_its_own_architecture() {
    let (Some(_), Some(_)) = (require("nvcc"), require("hipcc")) else {
        return;
    };
    let job = |script: &str| json!({"run": format!("mkdir -p bin; {script}"), "binaries": ["bin", "!bin/left-out"]});
    let mut jobs = json!({
        "right": job("nvcc -c -arch=sm_90a k.cu -o k.o; ar rc bin/k.a k.o"),
        "older": job("nvcc -c -arch=sm_80 k.cu -o bin/k.o"),
        "relinked": job("nvcc -c -arch=sm_80 k.cu; echo 'int main() {}' > m.c; nvcc -arch=sm_90 k.o m.c -o bin/k"),
        "ptx": job("nvcc -c -gencode arch=compute_90,code=compute_90 k.cu -o bin/k.o"),
        "old-paths": job("nvcc -c -gencode arch=compute_75,code=sm_90 k.cu -o bin/k.o"),
        "amd": job("HIP_PLATFORM=amd hipcc --genco --offload-arch=gfx90a k.cu -o bin/k"),
        "host": job("echo 'int main() {}' | cc -x c - -o bin/k; nvcc -cubin -arch=sm_90 k.cu -o bin/left-out"),
        "nothing": job("true"),
        "cut": job("nvcc -c -arch=sm_90 k.cu; cp k.o bin/whole.o; head -c 3000 k.o > bin/k.o"),
        "inherited": job("true"),
    });
    jobs["right"]["artifacts"] = json!(["bin"]);
    jobs["inherited"]["needs"] = json!("right");
    let weft = Weft::with(&pipeline(&["sm_90"], jobs))
        .file("k.cu", KERNELS)
        .start()
        .await;
    weft.worker("box", &format!("{PLAIN} --slots 2")).await;
    let run = weft.run("main").await;

    let [right, old_paths] = ["right/sm_90", "old-paths/sm_90"].map(|id| cell(&run, id));
    assert_eq!(
        (right.proved, right.warnings.len()),
        (Some(true), 0),
        "{}",
        right.cell.why
    );
    assert_says(&old_paths.warnings.concat(), &["compiled as for sm_75"]);
    assert_failed(
        &run,
        "older/sm_90",
        &["no kernel for sm_90: they hold sm_80", "$CUDAARCHS"],
    );
    assert_failed(&run, "relinked/sm_90", &["an empty image for sm_90"]);
    assert_failed(&run, "ptx/sm_90", &["they hold PTX for sm_90"]);
    assert_failed(&run, "amd/sm_90", &["they hold gfx90a"]);
    assert_failed(&run, "host/sm_90", &["no GPU code at all"]);
    assert_failed(&run, "nothing/sm_90", &["made nothing at bin"]);
    assert_failed(&run, "cut/sm_90", &["bin/k.o is truncated"]);
    assert_failed(
        &run,
        "inherited/sm_90",
        &["came with its checkout or its needs"],
    );
}

#[tokio::test]
async fn a_cell_of_several_architectures_needs_them_all_and_a_cached_build_counts() {
    let Some(_) = require("nvcc") else { return };
    let build = "mkdir -p bin; for arch in $(cat archs); do [ -e bin/$arch ] || nvcc -cubin -arch=$arch k.cu -o bin/$arch; done";
    let jobs =
        json!({"build": {"per": "toolkit", "run": build, "binaries": ["bin"], "cache": ["bin"]}});
    let builder = Weft::with(&pipeline(&["sm_80", "sm_90"], jobs));
    let weft = builder
        .file("k.cu", KERNELS)
        .file("archs", "sm_80")
        .start()
        .await;
    weft.worker("box", PLAIN).await;
    let run = weft.run("main").await;
    assert_failed(
        &run,
        run.cells[0].cell.id.as_str(),
        &["no kernel for sm_90: they hold sm_80"],
    );
    weft.commit("main", &[("archs", "sm_80 sm_90")]).await;
    assert_passed(&weft.run("main").await);
    assert_passed(&weft.run("main").await);
}

#[tokio::test]
async fn without_the_key_a_build_passes_unproved_and_every_report_says_so() {
    let Some(_) = require("nvcc") else { return };
    let jobs = json!({
        "build": {"run": NVCC, "artifacts": ["bin"], "overrides": [
            {"cells": "sm_80", "binaries": ["bin"]},
            {"cells": "sm_90", "run": NVCC.replace("$WEFT_ARCH", "sm_80")},
        ]},
        "notes": {"only": "sm_80", "run": "echo > notes.txt", "artifacts": ["notes.txt"], "binaries": []},
    });
    let builder = story(&pipeline(&["sm_80", "sm_90"], jobs), Access::App);
    let weft = builder.file("k.cu", KERNELS).start().await;
    weft.worker("box", PLAIN).await;
    let head = open(&weft, &[("k.cu", &format!("{KERNELS}\n"))])
        .await
        .head();
    gate_becomes(&weft, &head, State::Passed).await;
    let run = ended_on(&weft, &head).await;

    let cells = ["build/sm_80", "build/sm_90", "notes/sm_80"].map(|id| cell(&run, id));
    assert_eq!(
        cells.map(|cell| cell.proved),
        [Some(true), Some(false), None]
    );
    assert_eq!(cells.map(|cell| cell.warnings.len()), [0, 1, 0]);
    assert_says(
        &cells[1].warnings[0],
        &["no kernel for sm_90: they hold sm_80", "`binaries`"],
    );
    let [proved, unproved] =
        ["weft / sm_80", "weft / sm_90"].map(|name| weft.repo.check(&head, name).unwrap());
    assert_says(
        &(proved.title + &proved.summary),
        &["Proved by its kernels", "| Job |", "built, proved"],
    );
    assert_says(
        &(unproved.title + &unproved.summary),
        &["Unproved", "built, unproved"],
    );
    let shown = weft
        .cli(&format!("show {}", run.head.id))
        .await
        .expect_code(0);
    shown
        .expect_text("Proved by their binaries: build/sm_80")
        .expect_text("for lack of `binaries`: build/sm_90");
    assert_says(
        &page(&weft, &format!("/runs/{}", run.head.id)).await,
        &[">proved", ">unproved"],
    );

    weft.repo.create_branch("rel-1.0", "main").await.unwrap();
    assert_passed(&weft.run("rel-1.0").await);
    let table = weft.cli("support rel-1.0").await.expect_code(0);
    table
        .expect_text("| built, not run, proved |")
        .expect_text("were not checked: sm");
}

#[tokio::test]
async fn a_worker_that_would_overlook_a_key_gets_no_cell_with_it() {
    let jobs = json!({
        "a": {"run": "true", "binaries": ["bin"]},
        "b": {"run": "true", "checkout": {"paths": ["tests"]}},
        "c": {"run": "true", "reuse": "inputs"},
        "d": {"run": "true"},
        "e": {"run": "true", "needs": {"job": "d", "artifacts": ["bin"]}},
    });
    let weft = Weft::start(&pipeline(&["sm_90"], jobs)).await;
    let old = weft.puppet("old").await;
    let id = weft.start_run("main").await;
    assert_eq!(
        old.play(weft_protocol::worker::Verdict::Passed)
            .await
            .cell
            .job,
        "d"
    );
    weft.settle().await;
    let run = weft.client.run(id).await.unwrap();
    for waiting in run.cells.iter().filter(|cell| cell.cell.job != "d") {
        assert_eq!(waiting.status, CellStatus::Queued);
        assert_says(&waiting.cell.why, &["upgrade `weft`"]);
    }
}
