//! What Weft learns from the files that builds make: proof, changed kernels, and reuse by inputs.

mod given;
mod inputs;
mod kernels;
mod proof;

use serde_json::{Value, json};
use weft_protocol::{CellStatus, Run, RunStatus};

use crate::harness::*;

const KERNELS: &str = r#"
#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#endif
__global__ void same(float *x) { x[threadIdx.x] = 1; }
__global__ void scale(float *x) {
#if __CUDA_ARCH__ >= 900
  x[threadIdx.x] *= 2.5f;
#else
  x[threadIdx.x] *= 4.5f;
#endif
}
"#;
const NVCC: &str = "mkdir -p bin; nvcc -cubin -arch=$WEFT_ARCH k.cu -o bin/k";
const PLAIN: &str = "--containers none --sandbox none --toolkit cuda=12.8";

/// A pipeline of these jobs for these NVIDIA architectures, each job with the toolkit that is on the PATH.
fn pipeline(archs: &[&str], mut jobs: Value) -> String {
    for job in jobs.as_object_mut().unwrap().values_mut() {
        job["toolkit"] = json!("self");
    }
    json!({"targets": {"nvidia": {"archs": archs}}, "triggers": {"push": false}, "guards": {"amd": false}, "jobs": jobs})
        .to_string()
}

/// Opens pull request `number` or pushes to it, and gives that run at its end.
async fn change(weft: &Weft, number: i64, files: Files<'_>) -> Run {
    let head = weft.push(number, files).await;
    weft.verdict(&head).await;
    weft.finished(weft.latest(number).await.head.id).await
}

#[track_caller]
fn assert_passed(run: &Run) {
    let reasons = Vec::from_iter(
        run.cells
            .iter()
            .map(|cell| format!("{}: {}", cell.cell.id, cell.cell.why)),
    );
    assert_eq!(
        run.head.status,
        RunStatus::Passed,
        "{}\n{reasons:#?}",
        run.head.summary
    );
}

#[track_caller]
fn assert_failed(run: &Run, id: &str, phrases: &[&str]) {
    let failed = cell(run, id);
    assert_eq!(
        failed.status,
        CellStatus::Failed,
        "{id}: {}",
        failed.cell.why
    );
    assert_says(&failed.cell.why, phrases);
}

/// A page of the dashboard, as an admin sees it.
pub(crate) async fn page(weft: &Weft, path: &str) -> String {
    let response = weft
        .http()
        .get(format!("{}{path}", weft.url))
        .bearer_auth(ADMIN_TOKEN)
        .send()
        .await;
    response
        .unwrap()
        .error_for_status()
        .unwrap()
        .text()
        .await
        .unwrap()
}
