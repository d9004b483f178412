//! What set-up and the doctor say to a public project, and what happens when its App is replaced.

use super::*;

#[tokio::test]
async fn a_public_repository_is_made_readable_in_one_step_and_hidden_again_with_it() {
    let weft = story(PIPELINE, Access::App).start().await;
    weft.repo.make_public().await.unwrap();
    caught_up(&weft).await;
    let advice = format!("weft repo add {REPO} --public");
    weft.cli("doctor --github")
        .await
        .expect_code(0)
        .expect_text(&advice);
    let action = format!("/admin/repos/{REPO}/public");
    assert_says(
        &super::admin_pages::get(&weft, "/github/setup").await,
        &[&action],
    );

    let page = async || {
        weft.http()
            .get(format!("{}/repos/{REPO}", weft.url))
            .send()
            .await
            .unwrap()
            .status()
    };
    assert_eq!(page().await, 303);
    super::admin_pages::post(&weft, &action, &[]).await;
    assert_eq!(page().await, 200);
    weft.repo.make_private().await.unwrap();
    caught_up(&weft).await;
    assert_eq!(page().await, 303);
}

#[tokio::test]
async fn the_doctor_tries_git_and_wants_the_permission_that_rulesets_need() {
    let weft = story(PIPELINE, Access::App).start().await;
    weft.github.faults(|faults| faults.git_outage = true);
    weft.cli("doctor --github")
        .await
        .expect_code(1)
        .expect_text("git fails");
    weft.github.faults(|faults| faults.git_outage = false);
    weft.github.set_app_permission("statuses", None);
    weft.cli("doctor --github")
        .await
        .expect_code(1)
        .expect_text("statuses: write");
}

#[tokio::test]
async fn a_new_app_writes_its_own_checks_in_place_of_the_old_ones() {
    let mut weft = story(PIPELINE, Access::App).start().await;
    let settled = open(&weft, DOCS).await;
    gate_becomes(&weft, &settled.head(), State::Passed).await;
    let running = open(&weft, FINE).await;
    let pushed = weft.commit("main", &[("b.c", "\n")]).await;
    gate_becomes(&weft, &running.head(), State::Pending).await;

    weft.stop().await;
    let app = weft.github.register_app();
    weft.github
        .send_webhooks_to(&format!("{}/webhooks/github", weft.url));
    weft.server.reconfigure(|config| {
        (config.github.app_id, config.github.app_key) = (Some(app.id), Some(app.key.into()));
        config.github.webhook_secret = Some(app.webhook_secret.into());
    });
    weft.restart().await;
    caught_up(&weft).await;
    weft.worker("box", "").await;
    gate_becomes(&weft, &running.head(), State::Passed).await;
    ended_on(&weft, pushed.as_str()).await;
    caught_up(&weft).await;
    assert_eq!(
        weft.repo
            .check(pushed.as_str(), "weft / push")
            .unwrap()
            .state,
        State::Passed
    );
    assert_eq!(
        weft.repo.check_history(&settled.head()).len(),
        2,
        "a ruleset may name the new App"
    );
}
