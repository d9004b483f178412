//! Real compilers on one worker, and what they made on another. No GPU is involved, so nothing runs the kernels.

use super::{PLAIN, attempts, expect_passed};
use crate::harness::*;

const KERNEL: &str = r#"
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif
__global__ void scale(float *x) { x[threadIdx.x] *= 2; }
"#;

async fn start_pair(weft: &Weft, gpu: &str) {
    weft.worker("builder", &format!("{PLAIN} --tag builder"))
        .await;
    weft.worker("tester", &format!("{PLAIN} --gpu {gpu}")).await;
}

async fn compiles_here_and_arrives_there(vendor: &str, arch: &str, compile: &str) {
    let pipeline = format!(
        r#"
        targets: {{{vendor}: {{archs: [{arch}]}}}}
        jobs:
          build: {{runs_on: builder, run: 'mkdir out; {compile}; ln -s scale.bin out/current', artifacts: [out]}}
          test: {{needs: build, gpus: 1, toolkit: self, checkout: false, run: 'test -L out/current; grep -q "$WEFT_ARCH" out/current; grep -q _Z5scalePf out/current'}}
        "#
    );
    let weft = Weft::with(&pipeline).file("scale.cu", KERNEL).start().await;
    start_pair(&weft, arch).await;
    let run = weft.run("main").await;
    expect_passed(&weft, &run).await;
    let (build, test) = (format!("build/{arch}"), format!("test/{arch}"));
    assert_eq!(
        [attempts(&run, &build)[0].0, attempts(&run, &test)[0].0],
        ["builder", "tester"]
    );
    let (built, tested) = (
        &cell(&run, &build).attempts[0],
        &cell(&run, &test).attempts[0],
    );
    assert!(
        built.toolkit.is_some() && !built.declared && tested.declared,
        "{built:?} {tested:?}"
    );
}

#[tokio::test]
async fn a_detected_nvcc_builds_a_kernel_for_another_worker() {
    let Some(_) = require("nvcc") else { return };
    compiles_here_and_arrives_there(
        "nvidia",
        "sm_90",
        "nvcc -cubin -arch=$WEFT_ARCH scale.cu -o out/scale.bin",
    )
    .await;
}

#[tokio::test]
async fn a_detected_hipcc_builds_a_kernel_for_another_worker() {
    let Some(_) = require("hipcc") else { return };
    let compile = "hipcc --genco --offload-arch=$GPU_TARGETS scale.cu -o out/scale.bin";
    compiles_here_and_arrives_there("amd", "gfx90a", compile).await;
}

#[tokio::test]
async fn ctest_runs_a_build_that_was_made_under_another_path() {
    let Some(_) = require("ctest") else { return };
    let pipeline = r#"
        jobs:
          build: {per: run, runs_on: builder, run: cmake -B build, artifacts: [build]}
          test: {per: run, runs_on: tester, needs: build, run: ctest --test-dir build --output-junit junit.xml, reports: [build/junit.xml]}
    "#;
    let lists = "cmake_minimum_required(VERSION 3.21)\nproject(sample NONE)\nenable_testing()\n\
                 add_test(NAME here COMMAND sh ${CMAKE_SOURCE_DIR}/here.sh ${CMAKE_BINARY_DIR})\n";
    let here = "#!/bin/sh\ntest \"$1\" = \"$WEFT_WORKSPACE/build\"\n";
    let weft = Weft::with(pipeline)
        .file("CMakeLists.txt", lists)
        .file("here.sh", here)
        .start()
        .await;
    for name in ["builder", "tester"] {
        weft.worker(name, &format!("{PLAIN} --tag {name} --toolkit cuda=12.8"))
            .await;
    }
    let run = weft.run("main").await;
    expect_passed(&weft, &run).await;
    assert_eq!(cell(&run, "test").tests.unwrap().passed, 1);
}
