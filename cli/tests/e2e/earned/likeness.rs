//! Two failures are the same only on evidence.

use weft_protocol::{Finding, PickReport, PickVerdict};

use super::*;

const OLD: &str = "echo \"$(date): cannot reach $(mktemp -d -p \"$OUT\")\"; exit 1\n";

async fn failing_on_main(script: &str) -> Weft {
    let weft = start(
        json!({"job": {"run": "bash -e build.sh"}}),
        &[("build.sh", script)],
    )
    .await;
    weft.repo.create_branch("rel-1.0", "main").await.unwrap();
    weft.run("main").await;
    weft
}

async fn after_change(weft: &Weft, number: i64, script: &str) -> Run {
    weft.verdict(&weft.push(number, &[("build.sh", script)]).await)
        .await;
    weft.finished(weft.latest(number).await.head.id).await
}

#[tokio::test]
async fn a_failure_with_no_known_error_is_old_only_if_it_ends_alike() {
    let weft = failing_on_main(OLD).await;
    let changes = [
        (format!("# A comment.\n{OLD}"), Finding::Preexisting),
        (OLD.replace("exit 1", "exit 2"), Finding::New),
        ("echo wrong checksum; exit 1\n".to_owned(), Finding::New),
    ];
    for (number, (script, finding)) in (1..).zip(changes) {
        let run = after_change(&weft, number, &script).await;
        assert_eq!(cell(&run, "job").finding, Some(finding), "{script}");
    }
    let run = weft.latest(3).await;
    let job = assert_cell(
        &run,
        "job",
        CellStatus::Failed,
        "code 1; the log ends: wrong checksum",
    );
    assert_eq!(job.log_end.as_deref(), Some("wrong checksum"));
}

#[tokio::test]
async fn a_pick_that_fails_in_another_way_has_not_passed() {
    let Some(_) = require("python3") else { return };
    let weft = failing_on_main("python3 -c 'import one_package'\n").await;
    let harmless = weft.commit("main", &[("notes.txt", "")]).await;
    let harmful = weft
        .commit(
            "main",
            &[("build.sh", "python3 -c 'import another_package'\n")],
        )
        .await;
    // The only cell fails either way, so the harmless pick is not tested, and not blamed.
    for (commit, verdict, says) in [
        (harmless, PickVerdict::Inconclusive, "was already failing"),
        (harmful, PickVerdict::Regression, "breaks"),
    ] {
        let report: PickReport = weft
            .cli(&format!("pick {commit} --onto rel-1.0 --json"))
            .await
            .json();
        assert_eq!(report.verdict, verdict, "{}", report.summary);
        assert_says(&report.summary, &[says]);
    }
}
