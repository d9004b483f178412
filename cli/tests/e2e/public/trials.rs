//! Trying Weft beside another CI: quiet repositories, and those that have no pipeline.

use weft_demo::github::{MAINTAINER, Repo};

use super::*;

#[tokio::test]
async fn a_quiet_repository_runs_everything_and_is_told_nothing_until_that_ends() {
    for access in [Access::Token, Access::App] {
        let weft = staffed(story(PIPELINE, access)).await;
        set(&weft, "--quiet").await;
        let chat = listen(&weft, "--events branch_broken").await;
        pushed(&weft, "main", FINE).await;
        let pull = open(&weft, BROKEN).await;
        assert_eq!(
            ended_on(&weft, &pull.head()).await.head.status,
            RunStatus::Failed
        );
        open_from_fork(&weft, DOCS).await;
        assert_eq!(say(&weft, &pull, MAINTAINER, "/weft help").await, "");
        let merged = open(&weft, BROKEN).await.merge().await.unwrap();
        ended_on(&weft, &merged).await;
        weft.repo.create_branch("rel-1.0", "main~1").await.unwrap();
        weft.cli("pick 3 --onto rel-1.0 --open-pr")
            .await
            .expect_text("--no-quiet");
        reconciled(&weft).await;
        assert_eq!((writes(&weft), chat.posts().len()), (0, 1));
        weft.cli("repo list").await.expect_text("quiet");

        set(&weft, "--no-quiet").await;
        gate_becomes(&weft, &pull.head(), State::Failed).await;
        assert_eq!(pull.replies().len(), 1);
        assert_eq!(
            weft.repo.check(&merged, "weft / push").unwrap().state,
            State::Failed
        );
    }
}

/// A server with only a website installed, and a worker.
async fn with_website() -> (Weft, Repo) {
    let weft = story(PIPELINE, Access::App).start_empty().await;
    weft.fork_worker("box", "").await;
    let site = weft.github.create_repo("acme/site", DOCS).await.unwrap();
    site.install().await.unwrap();
    caught_up(&weft).await;
    (weft, site)
}

async fn gate_of(weft: &Weft, pull: &Pull, state: State) {
    until("the gate", async || {
        caught_up(weft).await;
        pull.gate().is_some_and(|gate| gate.state == state)
    })
    .await;
}

#[tokio::test]
async fn a_repository_with_no_pipeline_is_not_checked_mirrored_or_polled() {
    let (weft, site) = with_website().await;
    let pull = site.open_pull("Reword", FINE).await.unwrap();
    site.open(
        NewPull {
            fork: true,
            ..NewPull::default()
        },
        FINE,
    )
    .await
    .unwrap();
    pull.enqueue().await.unwrap();
    site.push("main", "Reword", &[("b.md", "\n")])
        .await
        .unwrap();
    site.tag("v1", "main").await.unwrap();
    caught_up(&weft).await;
    let asked = || {
        weft.github
            .exchanges()
            .iter()
            .filter(|it| it.path.starts_with("/repos"))
            .count()
    };
    let before = asked();
    reconciled(&weft).await;
    assert_eq!(
        (writes(&weft), weft.github.git_requests(), asked()),
        (0, 0, before)
    );
    assert!(weft.runs().await.is_empty() && !weft.home.join("server/mirrors").exists());
    weft.cli("repo list").await.expect_text("no pipeline");
    crate::github::contract::check(&weft.github);
}

#[tokio::test]
async fn the_pull_request_that_brings_a_pipeline_is_checked_and_the_others_only_once_it_has_landed()
{
    let (weft, site) = with_website().await;
    let adopting = site
        .open_pull(
            "Adopt Weft",
            &[(".weft.yml", &PIPELINE.replace("$OUT", "."))],
        )
        .await
        .unwrap();
    gate_of(&weft, &adopting, State::Passed).await;
    let other = site.open_pull("Break it", BROKEN).await.unwrap();
    reconciled(&weft).await;
    assert!(other.gate().is_none());

    let merged = adopting.merge().await.unwrap();
    assert_eq!(
        ended_on(&weft, &merged).await.head.status,
        RunStatus::Passed
    );
    other.push("More", FINE).await.unwrap();
    gate_of(&weft, &other, State::Failed).await;
}

#[tokio::test]
async fn a_push_that_brings_a_pipeline_is_run_and_so_is_a_stored_one() {
    let (weft, site) = with_website().await;
    let pipeline = "jobs: {test: {per: run, run: 'true'}}";
    let commit = site
        .push("main", "Adopt Weft", &[(".weft.yaml", pipeline)])
        .await
        .unwrap();
    assert_eq!(
        ended_on(&weft, &commit).await.head.status,
        RunStatus::Passed
    );

    let blog = weft.github.create_repo("acme/blog", DOCS).await.unwrap();
    blog.install().await.unwrap();
    weft.cli("repo add acme/blog")
        .await
        .expect_code(0)
        .expect_text("has no pipeline");
    std::fs::write(weft.home.join("trial.yml"), pipeline).unwrap();
    weft.cli("repo add acme/blog --pipeline trial.yml")
        .await
        .expect_code(0)
        .expect_text("is testing");
    gate_of(
        &weft,
        &blog.open_pull("Post", FINE).await.unwrap(),
        State::Passed,
    )
    .await;
}

#[tokio::test]
async fn a_run_by_hand_finds_a_pipeline_that_no_event_told_of() {
    let (weft, site) = with_website().await;
    weft.github.faults(|faults| faults.drop_deliveries = true);
    let pipeline = [(".weft.yml", "jobs: {test: {per: run, run: 'true'}}")];
    site.push("main", "Adopt Weft", &pipeline).await.unwrap();
    weft.cli("run main --repo acme/site").await.expect_code(0);
    caught_up(&weft).await;
    let next = site.push("main", "More", FINE).await.unwrap();
    reconciled(&weft).await;
    assert_eq!(ended_on(&weft, &next).await.head.status, RunStatus::Passed);
}

#[tokio::test]
async fn a_change_that_deletes_the_pipeline_fails_and_its_repository_is_then_left_alone() {
    let weft = staffed(story(PIPELINE, Access::App)).await;
    let chat = listen(&weft, "").await;
    let pull = open(&weft, &[(".weft.yml", weft_demo::github::DELETED)]).await;
    assert_says(
        &gate_becomes(&weft, &pull.head(), State::Failed).await.title,
        &["deletes .weft.yml"],
    );

    let merged = pull.merge().await.unwrap();
    assert_eq!(
        ended_on(&weft, &merged).await.head.status,
        RunStatus::Failed
    );
    reconciled(&weft).await;
    assert_eq!(events(&chat), ["branch_broken"]);
    assert!(weft.client.repos().await.unwrap()[0].dormant);
    assert!(!weft.home.join("server/mirrors/1.git").exists());
    let later = open(&weft, FINE).await;
    caught_up(&weft).await;
    assert!(later.gate().is_none());
}
