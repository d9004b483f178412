//! The code that a macOS worker runs, forced on Linux.

use serde_json::json;
use weft_protocol::CellStatus::{self, Failed, Passed};

use super::{ended, processes_with, run, serving, start};
use crate::harness::*;

async fn portable_worker(weft: &Weft) -> Process {
    let command = weft.worker_command("mac", "").await;
    weft.online("mac", command.env("WEFT_PORTABLE", "1")).await
}

#[tokio::test]
async fn it_runs_jobs_with_no_sandbox_and_takes_no_two_names_for_one() {
    let pipeline = json!({"jobs": {
        "build": {
            "per": "run", "artifacts": "out", "reports": "tests.xml",
            "run": [
                {"name": "Link", "run": "mkdir out; echo made > out/k.1; ln -s k.1 out/k"},
                "echo '<testsuite><testcase name=\"a\"/></testsuite>' > tests.xml",
            ],
        },
        "test": {"per": "run", "needs": "build", "run": "test -L out/k; cat out/k"},
    }});
    let repo = GitRepo::new(&[(".weft.yml", &pipeline.to_string())]);
    let weft = serving(&repo).await;
    portable_worker(&weft).await;
    let machine = weft.client.runners().await.unwrap().remove(0).machine;
    assert!(!machine.sandbox && !machine.containers && machine.memory_mib > Some(0));

    let first = run(&weft).await;
    assert_says(
        &ended(&weft, &first, "build", Passed).await,
        &["1 passed", "step 1 of 2 passed"],
    );
    assert_says(&ended(&weft, &first, "test", Passed).await, &["made"]);
    repo.commit(&[("a.h", ""), ("A.h", "")], "Twins");
    assert_says(
        &ended(&weft, &run(&weft).await, "build", Failed).await,
        &["A.h and a.h differ only by case"],
    );

    let with_docker = weft.worker_command("other", "--containers docker").await;
    with_docker
        .env("WEFT_PORTABLE", "1")
        .await
        .expect_text("leave out --containers");
}

#[tokio::test]
async fn it_ends_daemons_that_leave_the_session_or_drop_their_variables() {
    let repo = GitRepo::new(&[]);
    let weft = serving(&repo).await;
    let worker = portable_worker(&weft).await;
    let mark = weft.out.join("daemon").display().to_string();
    let daemon = format!("bash -c 'trap \"\" TERM; exec -a {mark} sleep 600'");
    let script =
        format!("(setsid {daemon} &); (env -i {daemon} &); setsid env -i {daemon} &\nwait");
    let start_daemons = async || {
        repo.commit(
            &[(
                ".weft.yml",
                &json!({"jobs": {"job": {"per": "run", "run": script}}}).to_string(),
            )],
            "Again",
        );
        let id = start(&weft).await;
        weft.until_cell(id, "job", CellStatus::Running).await;
        until("the daemons", async || {
            processes_with(&format!("{mark}\0")) == 3
        })
        .await;
        id
    };

    weft.client.cancel(start_daemons().await).await.unwrap();
    until("the cancelled job's daemons to end", async || {
        processes_with(&mark) == 0
    })
    .await;
    start_daemons().await;
    worker.kill();
    until("the killed worker's daemons to end", async || {
        processes_with(&mark) == 0
    })
    .await;
}
