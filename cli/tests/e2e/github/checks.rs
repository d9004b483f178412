//! What a pull request shows: the gate, a check for each architecture, and one comment.

use weft_demo::github::{MAINTAINER, OUTSIDER};
use weft_protocol::worker::Verdict;

use super::*;

fn shown(weft: &Weft, commit: &str) -> Vec<(String, State, String)> {
    weft.repo
        .checks(commit)
        .into_iter()
        .map(|check| (check.name, check.state, check.title))
        .collect()
}

fn attempts(run: &weft_protocol::Run) -> Vec<usize> {
    run.cells.iter().map(|cell| cell.attempts.len()).collect()
}

#[tokio::test]
async fn a_guarded_failure_is_explained_annotated_and_retried_with_a_button() {
    let weft = with_app(MATRIX).await;
    weft.release("broken");
    let pull = open(&weft, KERNEL).await;
    let (head, amd) = (pull.head(), "weft / gfx90a");
    let gate = gate_becomes(&weft, &head, State::Failed).await;

    assert_eq!(
        shown(&weft, &head)[1..],
        [
            (
                amd.into(),
                State::Failed,
                "build/gfx90a/rocm-6.4 failed.".into()
            ),
            (
                "weft / sm_75".into(),
                State::Passed,
                "2 cells passed, on declared GPUs.".into()
            ),
            (
                "weft / sm_90".into(),
                State::Passed,
                "Built, not run: 1 cell passed. Unproved: no job names its binaries.".into()
            ),
        ]
    );
    assert_eq!(gate.title, weft.latest(1).await.head.summary);
    let report = [
        "| build | 🔨 built, unproved | 🔨 built, unproved | ❌ failed |",
        "Why a guard added cells",
        "conv.cu",
        "'__dp4a'",
    ];
    assert_says(&gate.summary, &report);
    assert_says(&pull.replies().concat(), &report);
    let [note] = &weft.repo.check(&head, amd).unwrap().annotations[..] else {
        panic!("one annotation is expected")
    };
    assert_eq!(
        (note["path"].as_str(), note["start_line"].as_u64()),
        (Some("conv.cu"), Some(2))
    );

    mend(&weft, "broken");
    weft.repo
        .press(OUTSIDER, &head, amd, Some("retry"))
        .await
        .unwrap();
    caught_up(&weft).await;
    assert_eq!(audited(&weft, "run.retry").await, []);
    weft.repo
        .press(MAINTAINER, &head, amd, Some("retry"))
        .await
        .unwrap();
    gate_becomes(&weft, &head, State::Passed).await;
    assert_eq!(attempts(&weft.latest(1).await).iter().sum::<usize>(), 5);
    let fresh = weft.repo.check(&head, amd).unwrap();
    assert_eq!((fresh.state, fresh.annotations.len()), (State::Passed, 0));
    let [comment] = &pull.replies()[..] else {
        panic!("one comment is expected")
    };
    assert_says(comment, &["passed on"]);
    contract::check(&weft.github);
}

#[tokio::test]
async fn githubs_own_buttons_run_an_architecture_or_everything_again() {
    let weft = with_app(MATRIX).await;
    let pull = open(&weft, KERNEL).await;
    gate_becomes(&weft, &pull.head(), State::Passed).await;
    assert_eq!(pull.replies(), [""; 0], "a plain pass is no news");

    weft.repo
        .press(MAINTAINER, &pull.head(), "weft / sm_90", None)
        .await
        .unwrap();
    gate_becomes(&weft, &pull.head(), State::Passed).await;
    assert_eq!(attempts(&weft.latest(1).await), [1, 2, 1, 1]);
    weft.repo.rerun_all(MAINTAINER, &pull.head()).await.unwrap();
    gate_becomes(&weft, &pull.head(), State::Passed).await;
    assert_eq!(attempts(&weft.latest(1).await), [2, 3, 2, 2]);
}

#[tokio::test]
async fn a_pass_on_a_gpu_shows_the_tests_that_it_skipped() {
    let pipeline = r#"
targets: {nvidia: {archs: [sm_75], toolkits: [12.8]}}
triggers: {push: false}
jobs:
  test:
    gpus: 1
    reports: [junit.xml]
    run: |
      echo '<testsuite><testcase name="parse"/><testcase name="conv"><skipped/></testcase></testsuite>' > junit.xml
"#;
    let weft = with_app(pipeline).await;
    let head = open(&weft, FINE).await.head();
    let gate = gate_becomes(&weft, &head, State::Passed).await;
    for check in [gate, weft.repo.check(&head, "weft / sm_75").unwrap()] {
        assert_says(
            &check.summary,
            &["`test/sm_75/cuda-12.8`: 1 passed, 1 skipped"],
        );
    }
}

#[tokio::test]
async fn why_cells_were_not_reused_is_folded_away() {
    let pipeline = MATRIX.replace("gpus: 1,", "gpus: 1, reuse: inputs,");
    let weft = with_app(&pipeline).await;
    let head = open(&weft, FINE).await.head();
    gate_becomes(&weft, &head, State::Passed).await;
    assert_says(
        &weft.repo.check(&head, "weft / sm_75").unwrap().summary,
        &["<summary>1 cell not reused</summary>\n\n- `test/sm_75/cuda-12.8`: "],
    );
}

#[tokio::test]
async fn a_token_reports_the_same_with_statuses() {
    let weft = staffed(story(MATRIX, Access::Token)).await;
    weft.release("broken");
    let pull = open(&weft, KERNEL).await;
    gate_becomes(&weft, &pull.head(), State::Failed).await;
    let checks = weft.repo.checks(&pull.head());
    assert!(
        checks
            .iter()
            .all(|check| check.is_status && check.url.starts_with(&weft.url))
    );
    let states: Vec<_> = checks.iter().map(|check| check.state).collect();
    assert_eq!(
        states,
        [State::Failed, State::Failed, State::Passed, State::Passed]
    );
    assert_eq!(pull.replies().len(), 1);
    assert!(
        weft.github
            .exchanges()
            .iter()
            .all(|exchange| exchange.status < 400),
        "a token may not write checks"
    );
    contract::check(&weft.github);
}

#[tokio::test]
async fn the_comment_is_edited_in_place_and_comes_back_if_deleted() {
    let weft = with_app(PIPELINE).await;
    let pull = open(&weft, BROKEN).await;
    gate_becomes(&weft, &pull.head(), State::Failed).await;
    for delete in [false, true] {
        if delete {
            pull.delete_replies();
        }
        let head = pull
            .push("Again", &[("a.c", &delete.to_string())])
            .await
            .unwrap();
        gate_becomes(&weft, &head, State::Failed).await;
        let [comment] = &pull.replies()[..] else {
            panic!("one comment is expected")
        };
        assert_says(comment, &[&format!("failed on {}", &head[..7])]);
    }
}

const HOSTILE_TESTS: &str = r#"
triggers: {push: false}
jobs:
  test:
    per: run
    matrix: {n: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]}
    reports: [junit.xml]
    run: |
      long=$(printf '🔥%.0s' $(seq 200))
      { echo '<testsuite>'
        for i in $(seq 12); do echo "<testcase classname='a' name='\`@team | &lt;/details> $i $long'><failure/></testcase>"; done
        echo '</testsuite>'; } > junit.xml
      exit 1
"#;

#[tokio::test]
async fn long_and_hostile_text_stays_text_and_within_the_limits() {
    for access in [Access::App, Access::Token] {
        let weft = staffed(story(HOSTILE_TESTS, access)).await;
        let pull = open(&weft, FINE).await;
        gate_becomes(&weft, &pull.head(), State::Failed).await;
        let comment = pull.replies().concat();
        assert_says(
            &comment,
            &[
                "- `` a.`@team | </details> 1 🔥",
                "- and 2 more",
                "did not fit here",
            ],
        );
        let mentions = |line: &&str| {
            line.match_indices('@')
                .any(|(at, _)| !line[at..].starts_with("@&#8203;"))
        };
        assert_eq!(
            comment
                .lines()
                .filter(mentions)
                .find(|line| !line.starts_with("- `` ")),
            None
        );
        assert!(
            weft.github
                .exchanges()
                .iter()
                .all(|exchange| exchange.status < 400)
        );
    }
}

const LARGE: &str = r#"
targets: {nvidia: {archs: [sm_60, sm_61, sm_70, sm_75, sm_80, sm_86, sm_89, sm_90], toolkits: [12.8]}}
triggers: {push: false}
jobs:
  early: {toolkit: self, run: make}
  build: {toolkit: self, matrix: {a: [1, 2, 3, 4], b: [1, 2, 3, 4, 5, 6]}, run: make}
"#;

/// The costliest way to go: every architecture fails early, goes on, and is then compared with the base branch.
#[tokio::test]
async fn a_run_of_200_cells_on_8_architectures_costs_at_most_40_writes() {
    let weft = story(LARGE, Access::App).start().await;
    let (runner, pull) = (weft.puppet("box").await, open(&weft, KERNEL).await);
    gate_becomes(&weft, &pull.head(), State::Pending).await;
    for done in 0..208 {
        let job = runner.take().await;
        let fails = job.cell.job == "early" && done < 200;
        runner
            .finish(
                &job,
                if fails {
                    Verdict::Failed
                } else {
                    Verdict::Passed
                },
            )
            .await;
        // Time passes, so that the pace saves no write.
        if done % 25 == 0 || done == 199 {
            caught_up(&weft).await;
        }
    }
    caught_up(&weft).await;

    assert_eq!(weft.latest(1).await.cells.len(), 200);
    let checks = weft.repo.checks(&pull.head());
    assert_eq!(
        checks
            .iter()
            .filter(|it| it.state == State::Failed && it.summary.contains("failed (new)"))
            .count(),
        9
    );
    println!("{} writes", writes(&weft));
    assert!(writes(&weft) <= 40);
}
