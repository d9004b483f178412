use weft_demo::github::{MAINTAINER, NewPull, RateLimit};

use super::*;

impl Weft {
    fn pulls_into_release(&self) -> Vec<Pull> {
        self.repo
            .pulls()
            .into_iter()
            .filter(|pull| pull.base() == RELEASE)
            .collect()
    }

    async fn audited(&self, action: &str) -> String {
        let entry = async || {
            self.client
                .audit_log()
                .await
                .unwrap()
                .into_iter()
                .find(|entry| entry.action == action)
        };
        until(action, entry).await.detail
    }
}

async fn reply(pull: &Pull, part: &str) -> String {
    until(part, async || {
        pull.replies()
            .into_iter()
            .find(|reply| reply.contains(part))
    })
    .await
}

#[tokio::test]
async fn a_repeated_batch_updates_its_one_pull_request() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    let source = weft
        .repo
        .open_pull("Tune @everyone's <b>", &[("a.c", "x\n")])
        .await
        .unwrap()
        .merge()
        .await
        .unwrap();
    weft.merge("breaks-sm_75", "x\n").await;
    weft.worker("box", BOX).await;

    weft.github.faults(|faults| faults.lose_replies = true);
    weft.pick("1 2 --open-pr", 1).await;
    weft.github.faults(|faults| faults.lose_replies = false);
    let [pull] = &weft.pulls_into_release()[..] else {
        panic!("there should be one pull request")
    };
    assert!(
        pull.body()
            .contains("`test/sm_75/cuda-12.8`: the culprit is #2"),
        "{}",
        pull.body()
    );

    let report = weft.pick("1 --open-pr", 0).await;
    assert_eq!(
        (
            report.pull_request.unwrap().number.0,
            weft.pulls_into_release().len()
        ),
        (pull.number(), 1)
    );
    assert_eq!(pull.title(), "Cherry-pick #1 onto rel-1.0");
    let body = pull.body();
    assert!(
        body.starts_with("**Passed.**")
            && body.contains("- #1 Tune")
            && !body.contains("@everyone"),
        "{body}"
    );
    let clone = GitRepo::new(&[("README", "")]);
    let message = clone.git(&format!(
        "--git-dir {} log -1 --format=%B {}",
        weft.repo.git_dir().display(),
        pull.head()
    ));
    assert!(
        message.ends_with(&format!("(cherry picked from commit {source})")),
        "{message}"
    );
    assert!(
        weft.audited("pick.start")
            .await
            .ends_with("#1 onto rel-1.0")
    );
    assert!(
        weft.audited("pick.land")
            .await
            .contains("as #3 into rel-1.0")
    );

    let theirs = pull.push("Add a note", &[("NOTES", "x")]).await.unwrap();
    assert!(
        weft.pick("1 --open-pr", 3)
            .await
            .problem
            .unwrap()
            .contains("somebody has pushed")
    );
    assert_eq!(pull.head(), theirs);
}

#[tokio::test]
async fn any_pull_request_into_a_release_branch_is_compared_and_its_merge_is_recorded() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    let first = weft
        .repo
        .open_pull("Write a.c", &[("a.c", "x\n")])
        .await
        .unwrap()
        .merge()
        .await
        .unwrap();
    weft.merge("breaks-sm_75", "x\n").await;
    weft.worker("box", BOX).await;

    let message = format!("Fixes\n\n(cherry picked from commit {first})");
    let pull = weft
        .open(
            NewPull {
                title: "Fixes",
                base: RELEASE,
                ..NewPull::default()
            },
            &[("VERSION", "2")],
        )
        .await;
    pull.push(&message, &[("a.c", "x\n")]).await.unwrap();
    pull.push("Write breaks-sm_75 (#2)", &[("breaks-sm_75", "x\n")])
        .await
        .unwrap();
    let comment = reply(&pull, "the culprit is #2").await;
    assert!(
        comment.contains("- #1 Write a.c") && comment.contains("it changes `VERSION`"),
        "{comment}"
    );
    assert_eq!(pull.replies().len(), 1);

    pull.merge().await.unwrap();
    assert_eq!(
        weft.audited("pick.record").await,
        "#3 brought #1 and #2 to rel-1.0"
    );
    weft.commit(RELEASE, &[("a.c", "edited on the branch\n")])
        .await;
    assert_eq!(
        pick_statuses(&weft.pick("1 --dry-run", 0).await),
        "#1 already picked",
        "no message there names it"
    );
}

#[tokio::test]
async fn a_comment_picks_a_merged_pull_request() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    let (applies, conflicts) = (
        weft.merge("a.c", "one\n").await,
        weft.merge("a.c", "two\n").await,
    );
    weft.worker("box", BOX).await;
    for pull in [&applies, &conflicts] {
        pull.comment(MAINTAINER, "/weft pick rel-1.0")
            .await
            .unwrap();
    }
    assert!(
        reply(&applies, "The pick is in #3")
            .await
            .contains("**Passed.**")
    );
    assert!(
        reply(&conflicts, "with `rel-1.0` in `a.c`: it lacks #1")
            .await
            .contains("--checkout")
    );
    assert_eq!(weft.pulls_into_release().len(), 1);
}

#[tokio::test]
async fn the_comparison_of_a_pull_request_outlasts_a_long_rate_limit() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    weft.commit(RELEASE, &[("a.c", "theirs\n")]).await;
    weft.open(
        NewPull {
            base: RELEASE,
            start: Some("main"),
            ..NewPull::default()
        },
        &[("a.c", "ours\n")],
    )
    .await;
    let conflicted = weft.finished(weft.latest(1).await.head.id).await.head.id;
    weft.commit(RELEASE, &[("a.c", "ours\n")]).await;

    weft.github.faults(|faults| {
        faults.rate_limit = Some(RateLimit::Secondary {
            retry_after_secs: Some(1),
        })
    });
    weft.client
        .retry(conflicted, &Default::default())
        .await
        .unwrap();
    let wait = async || {
        weft.settle().await;
        weft.clock.advance(std::time::Duration::from_secs(31));
    };
    for _ in 0..8 {
        wait().await;
    }
    weft.github.faults(|faults| faults.rate_limit = None);
    until("the comparison", async || {
        wait().await;
        weft.client.pick_of_run(conflicted).await.unwrap()
    })
    .await;
}
