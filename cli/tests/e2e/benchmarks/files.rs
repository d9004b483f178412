//! The files that `benchmarks` names decide whether the cell passes, and only a worker that reads them gets the cell.

use weft_protocol::CellStatus;

use super::*;

#[tokio::test]
async fn a_malformed_missing_or_inherited_file_fails_the_cell() {
    let weft = start(json!({})).await;
    let writing = |script| pipeline(json!({"run": script}));
    let build_measures = ["cp cost built", MEASURE];
    let mut inherits: Value = serde_json::from_str(&writing("true")).unwrap();
    inherits["jobs"]["build"] =
        json!({"per": "run", "run": build_measures, "artifacts": ["b.json"]});
    let mut gathers = inherits.clone();
    gathers["jobs"]["bench"]["gpus"] = json!(0);
    for (text, why) in [
        (
            gathers.to_string(),
            "no benchmark file was written at b.json",
        ),
        (
            writing("echo '[{' > b.json"),
            "the benchmark file b.json is cut short",
        ),
        (writing("true"), "no benchmark file was written at b.json"),
        (
            inherits.to_string(),
            "no benchmark file was written at b.json",
        ),
    ] {
        let head = weft.push(1, &[(".weft.yml", &text)]).await;
        let run = ended_on(&weft, head.as_str()).await;
        assert_eq!(cell(&run, CELL).status, CellStatus::Failed);
        assert_says(&cell(&run, CELL).cell.why, &[why]);
        assert!(benchmarks_of(&run).settled);
    }
}

#[tokio::test]
async fn a_worker_of_an_earlier_release_never_gets_the_cell() {
    let weft = Weft::start("jobs: {bench: {per: run, run: make, benchmarks: [b.json]}}").await;
    weft.puppet("old").await;
    let run = weft.start_run("main").await;
    let run = weft.until_cell(run, "bench", CellStatus::Queued).await;
    assert_says(&cell(&run, "bench").cell.why, &["new enough"]);
    assert!(!cell(&run, "bench").benchmarks.as_ref().unwrap().settled);
}

#[tokio::test]
async fn exec_prints_the_values() {
    let repo = GitRepo::new(&[(".weft.yml", &pipeline(json!({}))), ("cost", "100")]);
    let data = scratch();
    let exec = cli(&format!("exec {CELL} {HOST} --data-dir")).arg(data.path());
    let printed = exec.dir(repo.path()).await.expect_code(0);
    printed.expect_text("gemm       1.000 ms  lower");
}
