//! Jobs that ask for CPUs, memory, GPU memory, or any GPU of a vendor.

use super::*;

#[tokio::test]
async fn a_job_gets_any_gpu_of_its_vendor_that_is_large_enough() {
    let job = |memory: &str| json!({"per": "vendor", "gpus": 1, "gpu_memory": memory, "toolkit": "self", "run": "true"});
    let jobs = json!({"large": job("80GiB"), "huge": job("141GiB")});
    let weft = Weft::start(&pipeline(json!({"targets": {"nvidia": {"archs": ["sm_80"]}}, "guards": {"amd": false}, "jobs": jobs}))).await;
    weft.worker(
        "box",
        "--gpu sm_75:16GiB --gpu sm_90:81559MiB --gpu gfx942:192GiB",
    )
    .await;
    let id = weft.start_run("main").await;
    let run = weft
        .until_cell(id, "large/nvidia", CellStatus::Passed)
        .await;
    assert_eq!(cell(&run, "large/nvidia").ran_on, ["sm_90"]);
    assert_says(
        &cell(&run, "huge/nvidia").cell.why,
        &["no runner has 141 GiB of memory on each GPU"],
    );
}

#[tokio::test]
async fn jobs_do_not_share_the_cpus_that_they_ask_for() {
    let all = std::thread::available_parallelism().unwrap().get();
    let jobs = json!({
        "wide": {"matrix": {"n": [1, 2]}, "cpus": all, "run": held_until("done")},
        "small": {"run": "true"},
        "vast": {"optional": true, "memory": "60TiB", "run": "true"},
    });
    let weft = Weft::start(&pipeline(json!({"jobs": jobs}))).await;
    weft.worker("box", "--slots 3").await;
    let id = weft.start_run("main").await;
    weft.until_cell(id, "wide/n=1", CellStatus::Running).await;
    let run = weft.until_cell(id, "small", CellStatus::Passed).await;
    assert_eq!(cell(&run, "wide/n=2").status, CellStatus::Queued);
    assert_says(
        &cell(&run, "vast").cell.why,
        &["no runner has 61440 GiB of memory"],
    );
    weft.release("done");
    weft.until_cell(id, "wide/n=2", CellStatus::Passed).await;
}
