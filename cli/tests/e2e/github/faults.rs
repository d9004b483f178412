//! GitHub misbehaves, and Weft ends in the right state all the same.

use weft_demo::github::{MAINTAINER, OUTSIDER, RateLimit};
use weft_protocol::RunStatus;

use super::*;

#[tokio::test]
async fn dropped_events_are_made_up_for_even_through_short_pages() {
    let weft = with_app(&PIPELINE.replace("triggers: {push: false}", "")).await;
    weft.release("hold");
    let (labelled, closed) = (open(&weft, FINE).await, open(&weft, BROKEN).await);
    caught_up(&weft).await;

    weft.github
        .faults(|faults| (faults.drop_deliveries, faults.page_size) = (true, Some(1)));
    labelled.label("thorough").await.unwrap();
    closed.close().await.unwrap();
    let (opened, pushed) = (
        open(&weft, &[("b.c", "\n")]).await,
        weft.commit("main", &[("c.c", "\n")]).await,
    );
    let group = opened.enqueue().await.unwrap();
    let comment = labelled.comment(MAINTAINER, "/weft help").await.unwrap();
    weft.github.faults(|faults| faults.drop_deliveries = false);
    // GitHub keeps deliveries by its own clock, so it still has these.
    reconciled(&weft).await;
    until("the comment to be delivered again", async || {
        caught_up(&weft).await;
        labelled.reactions(comment) == ["+1"]
    })
    .await;
    mend(&weft, "hold");

    assert_says(
        &gate_becomes(&weft, &labelled.head(), State::Passed)
            .await
            .title,
        &["2 cells passed"],
    );
    gate_becomes(&weft, &opened.head(), State::Passed).await;
    gate_becomes(&weft, &group, State::Passed).await;
    assert_eq!(
        weft.latest(closed.number()).await.head.status,
        RunStatus::Cancelled
    );
    assert_eq!(
        weft.runs()
            .await
            .iter()
            .filter(|run| run.commit == pushed)
            .count(),
        1
    );
    contract::check(&weft.github);
}

#[tokio::test]
async fn a_list_that_ends_early_closes_nothing() {
    let weft = with_app(PIPELINE).await;
    weft.release("hold");
    let pull = open(&weft, FINE).await;
    caught_up(&weft).await;
    weft.github.faults(|faults| faults.truncate_lists = Some(0));
    reconciled(&weft).await;
    mend(&weft, "hold");
    gate_becomes(&weft, &pull.head(), State::Passed).await;
    assert_eq!(
        (
            weft.runs().await.len(),
            weft.client.repos().await.unwrap().len()
        ),
        (1, 1)
    );
}

#[tokio::test]
async fn repeated_reordered_and_form_encoded_events_count_once() {
    let weft = with_app(PIPELINE).await;
    weft.github.faults(|it| {
        (it.repeat_deliveries, it.form_deliveries, it.hold_deliveries) = (true, true, true)
    });
    let pull = open(&weft, FINE).await;
    let head = pull.push("Break it", BROKEN).await.unwrap();
    let left_at_once = pull.enqueue().await.unwrap();
    pull.dequeue().await.unwrap();
    weft.github.release_deliveries().await;
    gate_becomes(&weft, &head, State::Failed).await;
    assert_eq!(weft.runs_of(1).await.len(), 1);
    assert!(weft.repo.gate(&left_at_once).is_none());

    assert_eq!(say(&weft, &pull, MAINTAINER, "/weft retry").await, "+1");
    assert_eq!(audited(&weft, "run.retry").await.len(), 1);
}

#[tokio::test]
async fn a_write_that_is_applied_and_then_fails_is_never_duplicated() {
    for access in [Access::App, Access::Token] {
        let weft = story(MATRIX, access).start().await;
        weft.release("broken");
        weft.github
            .faults(|faults| (faults.lose_replies, faults.page_size) = (true, Some(1)));
        let pull = open(&weft, KERNEL).await;
        pull.comment(OUTSIDER, "<!-- weft:report -->\nThis is not Weft's.")
            .await
            .unwrap();
        gate_becomes(&weft, &pull.head(), State::Pending).await;
        weft.worker("box", FLEET).await;
        gate_becomes(&weft, &pull.head(), State::Failed).await;
        assert_eq!(say(&weft, &pull, MAINTAINER, "/weft help").await, "+1");

        assert_eq!(pull.replies().len(), 2, "the report and the help");
        if access == Access::App {
            let made = weft.repo.check_history(&pull.head());
            assert_eq!(
                (
                    made.len(),
                    made.iter().map(|check| check.annotations.len()).sum()
                ),
                (4, 1)
            );
        }
        assert!(
            weft.repo
                .checks(&pull.head())
                .iter()
                .all(|check| check.state != State::Pending)
        );
        contract::check(&weft.github);
    }
}

#[tokio::test]
async fn rate_limits_are_waited_out() {
    let weft = with_app(PIPELINE).await;
    let limits = [
        (
            RateLimit::Secondary {
                retry_after_secs: None,
            },
            60,
        ),
        (
            RateLimit::Secondary {
                retry_after_secs: Some(900),
            },
            900,
        ),
        (
            RateLimit::Primary {
                resets_in_secs: 1800,
            },
            1800,
        ),
    ];
    for (limit, seconds) in limits {
        weft.release("hold");
        let pull = open(&weft, &[("a.c", &seconds.to_string())]).await;
        gate_becomes(&weft, &pull.head(), State::Pending).await;
        let (before, began) = (weft.github.exchanges().len(), weft.clock.now());
        weft.github.faults(|faults| faults.rate_limit = Some(limit));
        mend(&weft, "hold");
        weft.finished(weft.latest(pull.number()).await.head.id)
            .await;
        weft.settle().await;

        weft.github.faults(|faults| faults.rate_limit = None);
        weft.clock.advance(Duration::from_secs(seconds / 4));
        pull.label("anything").await.unwrap();
        weft.settle().await;
        assert_eq!(
            weft.github.exchanges().len(),
            before + 1,
            "only the request that met {limit:?}"
        );

        gate_becomes(&weft, &pull.head(), State::Passed).await;
        assert!((weft.clock.now() - began).num_seconds().unsigned_abs() >= seconds - 1);
    }
}

#[tokio::test]
async fn writes_keep_a_pace_and_gates_go_first() {
    let weft = story(LOTS_OF_ARCHS, Access::App).start().await;
    let began = weft.clock.now();
    let first = open(&weft, KERNEL).await;
    until("the burst to be spent", async || writes(&weft) >= 8).await;
    let second = open(&weft, &[("b.cu", "\n")]).await;
    until("the second gate", async || second.gate()).await;
    let (sent, seconds) = (writes(&weft), (weft.clock.now() - began).num_seconds());
    assert!(sent as i64 <= 13 + seconds, "{sent} writes in {seconds} s");

    caught_up(&weft).await;
    assert_eq!(
        [first, second].map(|pull| weft.repo.checks(&pull.head()).len()),
        [15, 15]
    );
}

const LOTS_OF_ARCHS: &str = r#"
targets:
  nvidia:
    archs: [sm_50, sm_52, sm_53, sm_60, sm_61, sm_62, sm_70, sm_72, sm_75, sm_80, sm_86, sm_87, sm_89, sm_90]
    toolkits: [12.8]
triggers: {push: false}
jobs: {build: {run: "true"}}
"#;

#[tokio::test]
async fn runs_carry_on_through_an_outage_and_a_restart_and_github_hears_afterwards() {
    let mut weft = with_app(PIPELINE).await;
    weft.release("hold");
    let pull = open(&weft, BROKEN).await;
    gate_becomes(&weft, &pull.head(), State::Pending).await;
    weft.github.faults(|faults| faults.outage = true);
    let meanwhile = open(&weft, FINE).await;
    mend(&weft, "hold");
    assert_eq!(
        weft.finished(weft.latest(1).await.head.id)
            .await
            .head
            .status,
        RunStatus::Failed
    );
    weft.restart().await;

    weft.github.faults(|faults| faults.outage = false);
    gate_becomes(&weft, &pull.head(), State::Failed).await;
    gate_becomes(&weft, &meanwhile.head(), State::Passed).await;
    assert_eq!(
        (
            weft.repo.check_history(&pull.head()).len(),
            pull.replies().len()
        ),
        (1, 1)
    );
}

#[tokio::test]
async fn an_expired_token_is_replaced_for_the_api_and_for_git() {
    let weft = with_app(&PIPELINE.replace("triggers: {push: false}", "")).await;
    let_pass(&weft, 2 * MINUTE).await;
    weft.github.expire_tokens();
    let pull = open(&weft, FINE).await;
    gate_becomes(&weft, &pull.head(), State::Passed).await;

    let_pass(&weft, 2 * MINUTE).await;
    weft.github.expire_tokens();
    let pushed = weft.commit("main", FINE).await;
    caught_up(&weft).await;
    assert_eq!(weft.runs().await[0].commit, pushed);
}

#[tokio::test]
async fn late_pull_refs_a_stale_merge_ref_and_no_merge_commit_sha_do_not_matter() {
    let weft = with_app(PIPELINE).await;
    weft.github
        .faults(|faults| (faults.delay_pull_refs, faults.omit_merge_commit_sha) = (true, true));
    let pull = open_from_fork(&weft, FINE).await;
    until("the gate, before anything can be fetched", async || {
        pull.gate()
    })
    .await;
    weft.settle().await;
    pull.publish_refs().await.unwrap();
    let approve = async || {
        say(
            &weft,
            &pull,
            MAINTAINER,
            &format!("/weft approve {}", pull.head()),
        )
        .await
    };
    approve().await;
    gate_becomes(&weft, &pull.head(), State::Passed).await;

    weft.github.faults(|faults| faults.delay_pull_refs = false);
    weft.commit("main", BROKEN).await;
    pull.push("More", &[("b.c", "\n")]).await.unwrap();
    approve().await;
    // `refs/pull/1/merge` still holds the old base, on which this would pass.
    gate_becomes(&weft, &pull.head(), State::Failed).await;
}

#[tokio::test]
async fn a_refused_gate_is_sent_once_the_permission_is_back() {
    let weft = with_app(PIPELINE).await;
    weft.github.set_app_permission("checks", Some("read"));
    let pull = open(&weft, FINE).await;
    weft.finished(weft.latest(1).await.head.id).await;
    caught_up(&weft).await;
    assert!(pull.gate().is_none());
    weft.github.set_app_permission("checks", Some("write"));
    reconciled(&weft).await;
    assert_eq!(pull.gate().unwrap().state, State::Passed);
}

#[tokio::test]
async fn a_pick_whose_workflows_github_refuses_says_so_and_lands_once_they_are_allowed() {
    let weft = with_app(PIPELINE).await;
    weft.commit("rel-1.0", &[(".github/workflows/ci.yml", "on: push\n")])
        .await;
    open(&weft, FINE).await.merge().await.unwrap();
    let pick = "pick 1 --onto rel-1.0 --open-pr";
    weft.cli(pick)
        .await
        .expect_code(3)
        .expect_text("without `workflows` permission");
    assert_eq!(weft.repo.pulls().len(), 1);

    weft.github.set_app_permission("workflows", Some("write"));
    weft.cli(pick).await.expect_code(0);
    // Weft's own pull request is tested like any other.
    gate_becomes(&weft, &weft.repo.pull(2).head(), State::Passed).await;
    contract::check(&weft.github);
}
