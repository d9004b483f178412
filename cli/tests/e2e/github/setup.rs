//! From an empty server to a checked pull request, and `weft doctor --github`.

use weft_demo::github::MAINTAINER;
use weft_protocol::{GitHubHealth, Role, Severity};

use super::*;
use crate::dashboard::browser::Browser;

#[tokio::test]
async fn a_browser_creates_and_installs_the_app_on_an_enterprise_server() {
    let mut weft = story(PIPELINE, Access::Nothing)
        .enterprise()
        .start_empty()
        .await;
    weft.cli("doctor --github")
        .await
        .expect_code(1)
        .expect_text("/github/setup");
    weft.cli("repo add acme/kernels")
        .await
        .expect_code(3)
        .expect_text("/github/setup");
    let Some(browser) = Browser::start(&weft).await else {
        return;
    };
    browser.sign_in("/", ADMIN_TOKEN).await;
    browser.click("a[href='/github/setup']").await;
    browser.until_text("main", "--public-url").await;
    browser.type_in("[name=organization]", "acme").await;
    browser.click("main button").await;
    browser.until_text("main", "contents: read").await;
    browser.click("main button").await;
    browser.until_text("#checks", "installed by acme").await;

    browser.click(".account form button").await;
    weft.github.browse_as(MAINTAINER);
    browser.click("a[href^='/login/github']").await;
    browser.until_text(".account", MAINTAINER).await;
    browser.finish().await;

    let stored = sqlx::query_scalar("select value from settings where name = 'github_app'");
    let stored: Vec<u8> = stored
        .fetch_one(&mut weft.database.connect().await)
        .await
        .unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains("PRIVATE KEY"));
    assert_eq!(audited(&weft, "app.create").await.len(), 1);
    weft.restart().await;
    weft.worker("box", "").await;
    let gate = gate_becomes(&weft, &open(&weft, FINE).await.head(), State::Passed).await;
    assert!(!gate.is_status);
    weft.cli("doctor --github")
        .await
        .expect_code(0)
        .expect_text("`contents: write`");
    contract::check(&weft.github);
}

#[tokio::test]
async fn only_an_admin_who_began_it_can_finish_the_set_up() {
    let weft = story(PIPELINE, Access::Nothing).start_empty().await;
    let get = async |path: &str, token: &str| {
        weft.http()
            .get(format!("{}/github/setup{path}", weft.url))
            .bearer_auth(token)
            .send()
            .await
            .unwrap()
    };
    assert_eq!(
        get("", &weft.token(Role::Maintainer).await).await.status(),
        403
    );
    assert_eq!(
        get("/callback?code=abc&state=made.up", ADMIN_TOKEN)
            .await
            .status(),
        403
    );
    assert_eq!(get("?organization=a/b", ADMIN_TOKEN).await.status(), 400);
    let page = get("?organization=&picks=on", ADMIN_TOKEN)
        .await
        .text()
        .await
        .unwrap();
    assert_says(
        &page,
        &[
            "contents: write",
            &format!("{}/settings/apps/new?state=", weft.github.web_url()),
        ],
    );
    assert!(!page.contains("workflows") && weft.github.exchanges().is_empty());
}

async fn problems(weft: &Weft) -> String {
    let output = weft.cli("doctor --github --json").await;
    let checks = output
        .json::<GitHubHealth>()
        .checks
        .into_iter()
        .filter(|check| check.severity == Severity::Problem);
    let problems: String = checks
        .map(|check| format!("{}: {}\n", check.subject, check.detail))
        .collect();
    output.expect_code(i32::from(!problems.is_empty()));
    problems
}

#[tokio::test]
async fn the_doctor_names_what_is_wrong_with_an_app() {
    let weft = story(PIPELINE, Access::App).start_empty().await;
    assert_says(
        &problems(&weft).await,
        &["installations: none; install the App at"],
    );
    weft.repo.install().await.unwrap();
    caught_up(&weft).await;
    assert_eq!(problems(&weft).await, "");

    weft.github.set_app_permission("checks", Some("read"));
    weft.github.faults(|faults| faults.drop_deliveries = true);
    open(&weft, FINE).await;
    assert_says(
        &problems(&weft).await,
        &["add checks: write", "failed to connect"],
    );
    weft.github.faults(|faults| faults.outage = true);
    assert_says(
        &problems(&weft).await,
        &["credentials: the App: GitHub did not answer properly: 502"],
    );
    weft.cli("doctor --github")
        .token(weft.token(Role::Maintainer).await)
        .await
        .expect_code(3);
}

#[tokio::test]
async fn the_doctor_names_what_is_wrong_with_a_token() {
    let weft = story(PIPELINE, Access::Token).start().await;
    assert_eq!(problems(&weft).await, "");
    weft.repo.set_access(weft_demo::github::BOT, "read");
    assert_says(
        &problems(&weft).await,
        &["acme/kernels: the token cannot set statuses"],
    );

    let wrong = |config: &mut weft_server::Config| config.github.token = Some("expired".into());
    let weft = story(PIPELINE, Access::Nothing)
        .config(wrong)
        .start_empty()
        .await;
    assert_says(
        &problems(&weft).await,
        &["Bad credentials", "WEFT_WEBHOOK_SECRET"],
    );
}
