//! All that can happen to a pull request, and merge queues.

use weft_protocol::{RunEvent, RunStatus};

use super::*;

async fn run_statuses(weft: &Weft, pull: &Pull) -> Vec<RunStatus> {
    weft.runs_of(pull.number())
        .await
        .iter()
        .map(|run| run.status)
        .collect()
}

#[tokio::test]
async fn a_draft_waits_and_a_label_adds_cells_to_the_same_run() {
    let weft =
        with_app(&PIPELINE.replace("push: false", "push: false, pull_request: {drafts: false}"))
            .await;
    let pull = weft
        .open(
            NewPull {
                draft: true,
                ..NewPull::default()
            },
            FINE,
        )
        .await;
    caught_up(&weft).await;
    assert_eq!(weft.latest(1).await.cells.len(), 0);

    pull.set_draft(false).await.unwrap();
    assert_says(
        &gate_becomes(&weft, &pull.head(), State::Passed).await.title,
        &["1 cell passed"],
    );
    let before = writes(&weft);
    pull.set_title("A better title").await.unwrap();
    pull.label("unrelated").await.unwrap();
    caught_up(&weft).await;
    assert_eq!(writes(&weft), before);

    pull.label("thorough").await.unwrap();
    assert_says(
        &gate_becomes(&weft, &pull.head(), State::Passed).await.title,
        &["2 cells passed"],
    );
    assert_eq!(cell(&weft.latest(1).await, "check").attempts.len(), 1);
}

#[tokio::test]
async fn a_retarget_replaces_the_checks_on_the_same_commit() {
    let weft = with_app(MATRIX).await;
    weft.commit("next", &[(".weft.yml", PIPELINE), ("broken", "\n")])
        .await;
    let pull = open(&weft, KERNEL).await;
    gate_becomes(&weft, &pull.head(), State::Passed).await;

    pull.retarget("next").await.unwrap();
    gate_becomes(&weft, &pull.head(), State::Failed).await;
    let states: Vec<_> = weft
        .repo
        .checks(&pull.head())
        .iter()
        .map(|check| check.state)
        .collect();
    assert_eq!(
        states,
        [
            State::Failed,
            State::Neutral,
            State::Neutral,
            State::Neutral
        ]
    );
}

#[tokio::test]
async fn force_pushing_or_closing_cancels_and_reopening_runs_again() {
    let weft = with_app(PIPELINE).await;
    weft.release("hold");
    let pull = open(&weft, BROKEN).await;
    let first = pull.head();
    gate_becomes(&weft, &first, State::Pending).await;
    let second = pull.force_push("Rewritten", FINE).await.unwrap();
    gate_becomes(&weft, &first, State::Failed).await;
    pull.close().await.unwrap();
    assert_says(
        &gate_becomes(&weft, &second, State::Failed).await.title,
        &["was closed"],
    );

    mend(&weft, "hold");
    pull.reopen().await.unwrap();
    gate_becomes(&weft, &second, State::Passed).await;
    assert_eq!(
        run_statuses(&weft, &pull).await,
        [
            RunStatus::Passed,
            RunStatus::Cancelled,
            RunStatus::Cancelled
        ]
    );
}

#[tokio::test]
async fn a_deleted_fork_is_still_a_fork() {
    let weft = with_app(PIPELINE).await;
    weft.github.faults(|faults| faults.hold_deliveries = true);
    let pull = open_from_fork(&weft, FINE).await;
    pull.delete_fork().await.unwrap();
    weft.github.release_deliveries().await;
    gate_becomes(&weft, &pull.head(), State::Pending).await;
    assert_eq!(
        run_statuses(&weft, &pull).await,
        [RunStatus::AwaitingApproval]
    );
    say(
        &weft,
        &pull,
        weft_demo::github::MAINTAINER,
        &format!("/weft approve {}", pull.head()),
    )
    .await;
    gate_becomes(&weft, &pull.head(), State::Passed).await;
}

#[tokio::test]
async fn pull_requests_on_one_commit_share_the_worst_verdict() {
    let weft = with_app(PIPELINE).await;
    weft.commit("next", BROKEN).await;
    let good = open(&weft, FINE).await;
    gate_becomes(&weft, &good.head(), State::Passed).await;
    let bad = weft
        .open(
            NewPull {
                base: "next",
                branch: Some(&good.branch()),
                ..NewPull::default()
            },
            &[],
        )
        .await;
    gate_becomes(&weft, &good.head(), State::Failed).await;
    assert_eq!((good.replies().len(), bad.replies().len()), (0, 1));
    bad.close().await.unwrap();
    gate_becomes(&weft, &good.head(), State::Passed).await;
}

#[tokio::test]
async fn a_merge_group_is_built_once_and_answers_for_the_entries_ahead_of_it() {
    for access in [Access::App, Access::Token] {
        let weft = staffed(story(
            &PIPELINE.replace("{labels: thorough}", "{paths: [a.c]}"),
            access,
        ))
        .await;
        let (ahead, behind) = (
            open(&weft, FINE).await,
            open(&weft, &[("b.c", "int b;\n")]).await,
        );
        gate_becomes(&weft, &ahead.enqueue().await.unwrap(), State::Passed).await;
        gate_becomes(&weft, &behind.head(), State::Passed).await;

        weft.release("hold");
        // With a token, only reconciliation can find this one.
        weft.github
            .faults(|faults| faults.drop_deliveries = access == Access::Token);
        let group = behind.enqueue().await.unwrap();
        weft.github.faults(|faults| faults.drop_deliveries = false);
        reconciled(&weft).await;
        gate_becomes(&weft, &group, State::Pending).await;
        let runs: Vec<_> = weft
            .runs()
            .await
            .into_iter()
            .filter(|run| run.commit.as_str() == group)
            .collect();
        let [run] = &runs[..] else {
            panic!("one run is expected: {runs:?}")
        };
        assert_eq!(
            (run.event, run.branch.as_str(), run.counts.values().sum()),
            (RunEvent::MergeGroup, "main", 2)
        );

        behind.dequeue().await.unwrap();
        assert_says(
            &gate_becomes(&weft, &group, State::Failed).await.title,
            &["left the merge queue"],
        );
    }
}

#[tokio::test]
async fn a_merge_group_runs_again_when_it_is_back_and_stops_when_its_branch_is_gone() {
    for access in [Access::App, Access::Token] {
        let weft = story(PIPELINE, access).start().await;
        let pull = open(&weft, FINE).await;
        let group = pull.enqueue().await.unwrap();
        gate_becomes(&weft, &group, State::Pending).await;
        pull.dequeue().await.unwrap();
        gate_becomes(&weft, &group, State::Failed).await;
        pull.requeue(&group).await.unwrap();
        caught_up(&weft).await;
        assert_eq!(weft.repo.gate(&group).unwrap().state, State::Pending);

        let again = weft.runs().await[0].id;
        weft.cli(&format!("cancel {again}")).await;
        reconciled(&weft).await;
        assert_eq!(
            (
                weft.runs().await[0].id,
                weft.repo.gate(&group).unwrap().state
            ),
            (again, State::Failed)
        );

        weft.client.retry(again, &Default::default()).await.unwrap();
        weft.github.faults(|faults| faults.drop_deliveries = true);
        pull.dequeue().await.unwrap();
        reconciled(&weft).await;
        assert_says(
            &weft.repo.gate(&group).unwrap().title,
            &["left the merge queue"],
        );
    }
}

#[tokio::test]
async fn a_stacked_pull_request_answers_to_the_branch_that_its_stack_lands_on() {
    let weft =
        with_app(&PIPELINE.replace("{labels: thorough}", "{branches: [main], paths: [a.c]}")).await;
    let lower = open(&weft, FINE).await;
    let upper = weft
        .open(
            NewPull {
                base: &lower.branch(),
                ..NewPull::default()
            },
            &[("b.c", "int b;\n")],
        )
        .await;
    assert_says(
        &gate_becomes(&weft, &upper.head(), State::Passed)
            .await
            .title,
        &["1 cell passed"],
    );

    upper.stack_onto("main").await.unwrap();
    assert_says(
        &gate_becomes(&weft, &upper.head(), State::Passed)
            .await
            .title,
        &["2 cells passed"],
    );
    assert_eq!(weft.latest(upper.number()).await.head.branch, "main");
    assert_eq!(
        say(&weft, &upper, weft_demo::github::MAINTAINER, "/weft retry").await,
        "+1"
    );
}

#[tokio::test]
async fn an_old_green_is_taken_back_even_when_other_writes_must_wait() {
    let weft = story(
        &PIPELINE.replace("push: false", "push: false, pull_request: false"),
        Access::Token,
    )
    .start()
    .await;
    weft.commit("next", &[(".weft.yml", PIPELINE)]).await;
    // An ordinary write must then wait about a second for its turn.
    let spend_the_burst = async || {
        let book = "insert into github_pace values (0, $1) on conflict (account) do update set booked_until = $1";
        sqlx::query(book)
            .bind(weft.clock.now() + FULL_BURST)
            .execute(&mut weft.database.connect().await)
            .await
            .unwrap();
    };
    let pull = open(&weft, FINE).await;
    gate_becomes(&weft, &pull.head(), State::Passed).await;

    spend_the_burst().await;
    pull.retarget("next").await.unwrap();
    weft.settle().await;
    assert_eq!(pull.gate().unwrap().state, State::Pending);
}

#[tokio::test]
async fn a_gate_left_pending_by_an_uninstall_answers_once_the_app_is_back() {
    let weft = story(PIPELINE, Access::App).start().await;
    let pull = open(&weft, FINE).await;
    gate_becomes(&weft, &pull.head(), State::Pending).await;
    weft.repo.uninstall().await.unwrap();
    caught_up(&weft).await;
    weft.repo.install().await.unwrap();
    reconciled(&weft).await;
    assert_says(&pull.gate().unwrap().title, &["the repository was removed"]);
}

#[tokio::test]
async fn reopening_tests_against_the_present_base_whatever_the_verdict_was() {
    let pipeline = "{triggers: {push: false}, jobs: {check: {per: run, run: grep -q sound state}}}";
    let weft = staffed(story(pipeline, Access::App).file("state", "broken")).await;
    let pull = open(&weft, FINE).await;
    gate_becomes(&weft, &pull.head(), State::Failed).await;
    for (state, verdict) in [("sound", State::Passed), ("broken again", State::Failed)] {
        let tip = weft.commit("main", &[("state", state)]).await;
        pull.close().await.unwrap();
        caught_up(&weft).await;
        pull.reopen().await.unwrap();
        assert_eq!(run_on(&weft, &pull.head()).await.head.base, Some(tip));
        gate_becomes(&weft, &pull.head(), verdict).await;
    }
    assert_eq!(weft.runs_of(1).await.len(), 3);
}
