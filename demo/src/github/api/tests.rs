//! The stand-in is only worth having if it refuses what GitHub refuses.

use reqwest::Method;
use serde_json::{Value, json};

use crate::github::faults::Service;
use crate::github::git::Git;
use crate::github::json::merged;
use crate::github::model::Caller;
use crate::github::{GitHub, Repo, State, TOKEN};

const INSTALLED: &str = "token-of-an-installation";

async fn installed(dir: &tempfile::TempDir) -> Repo {
    let github = GitHub::start(dir.path()).await.unwrap();
    github.register_app();
    let repo = github
        .create_repo("acme/kernels", &[("a.c", "")])
        .await
        .unwrap();
    repo.install().await.unwrap();
    let installation = Caller::Installation(repo.with(|repo| repo.installation().unwrap()));
    github
        .site
        .world()
        .tokens
        .insert(INSTALLED.to_owned(), installation);
    repo
}

async fn call(repo: &Repo, token: &str, method: Method, path: &str, body: Value) -> (u16, Value) {
    let url = format!("{}/repos/acme/kernels/{path}", repo.github.api_url());
    let request = repo
        .site()
        .http
        .request(method, url)
        .header("x-github-api-version", super::API_VERSION);
    let reply = request.bearer_auth(token).json(&body).send().await.unwrap();
    (reply.status().as_u16(), reply.json().await.unwrap())
}

#[tokio::test]
async fn size_limits_hold_to_the_byte() {
    let dir = tempfile::tempdir().unwrap();
    let repo = installed(&dir).await;
    let head = repo
        .open_pull("Change", &[("b.c", "")])
        .await
        .unwrap()
        .head();
    let check = |fields| merged(json!({"name": "weft", "head_sha": head}), fields);
    let output =
        |fields| check(json!({"output": merged(json!({"title": "", "summary": ""}), fields)}));
    let note = json!({"path": "a.c", "start_line": 1, "end_line": 1, "annotation_level": "failure", "message": "no"});
    let button = |label: String| {
        check(json!({"actions": [{"label": label, "description": "a", "identifier": "a"}]}))
    };
    let statuses = format!("statuses/{head}");
    type BodyOfSize<'a> = &'a dyn Fn(usize) -> Value;
    let limits: [(&str, &str, usize, BodyOfSize); 5] = [
        (INSTALLED, "check-runs", 32_767, &|n| {
            output(json!({"summary": "é".repeat(n)}))
        }),
        (INSTALLED, "check-runs", 50, &|n| {
            output(json!({"annotations": vec![&note; n]}))
        }),
        (INSTALLED, "check-runs", 20, &|n| button("a".repeat(n))),
        (
            INSTALLED,
            "issues/1/comments",
            65_536,
            &|n| json!({"body": "é".repeat(n)}),
        ),
        (
            TOKEN,
            &statuses,
            140,
            &|n| json!({"state": "success", "description": "é".repeat(n)}),
        ),
    ];
    for (token, path, most, body) in limits {
        assert_eq!(
            call(&repo, token, Method::POST, path, body(most)).await.0,
            201,
            "{path} {most}"
        );
        assert_eq!(
            call(&repo, token, Method::POST, path, body(most + 1))
                .await
                .0,
            422,
            "{path} {most}"
        );
    }
    assert_eq!(
        call(
            &repo,
            TOKEN,
            Method::POST,
            &statuses,
            json!({"state": "error", "description": "🔥"})
        )
        .await
        .0,
        422
    );
    assert_eq!(
        call(
            &repo,
            INSTALLED,
            Method::POST,
            "check-runs",
            check(json!({"external_id": null}))
        )
        .await
        .0,
        422
    );
}

#[tokio::test]
async fn only_an_app_writes_checks_and_it_cannot_reopen_one() {
    let dir = tempfile::tempdir().unwrap();
    let repo = installed(&dir).await;
    let tip = repo.tip("main").unwrap();
    let failed = json!({"name": "weft", "head_sha": tip, "conclusion": "failure"});
    assert_eq!(
        call(&repo, TOKEN, Method::POST, "check-runs", failed.clone())
            .await
            .0,
        403
    );
    let (_, made) = call(&repo, INSTALLED, Method::POST, "check-runs", failed).await;
    call(
        &repo,
        INSTALLED,
        Method::PATCH,
        &format!("check-runs/{}", made["id"]),
        json!({"status": "in_progress"}),
    )
    .await;
    assert_eq!(repo.gate(&tip).unwrap().state, State::Failed);
}

#[tokio::test]
async fn an_app_needs_the_permission_to_push_a_workflow() {
    let dir = tempfile::tempdir().unwrap();
    let (repo, clone) = (installed(&dir).await, Git(dir.path().join("clone.git")));
    clone.init().await.unwrap();
    let commit = clone
        .commit(
            "ci",
            None,
            "Add a workflow",
            &[(".github/workflows/ci.yml", "on: push\n")],
        )
        .await
        .unwrap();
    let url = repo
        .github
        .web_url()
        .replace("://", &format!("://x-access-token:{INSTALLED}@"))
        + "/acme/kernels.git";
    let refusal = clone.run(&["push", &url, "ci"]).await.unwrap_err();
    assert!(
        format!("{refusal:#}")
            .contains("refusing to allow a GitHub App to create or update workflow"),
        "{refusal:#}"
    );

    repo.github.set_app_permission("workflows", Some("write"));
    clone.run(&["push", &url, "ci"]).await.unwrap();
    assert_eq!(repo.tip("ci"), Some(commit));
}

#[tokio::test]
async fn a_new_token_is_refused_at_first_by_the_api_and_by_git() {
    let dir = tempfile::tempdir().unwrap();
    let repo = installed(&dir).await;
    for service in [Service::Api, Service::Git] {
        repo.site()
            .world()
            .refusals_left
            .insert((INSTALLED.to_owned(), service), 1);
    }
    for status in [401, 200] {
        assert_eq!(
            call(&repo, INSTALLED, Method::GET, "pulls", Value::Null)
                .await
                .0,
            status
        );
    }
    let url = format!(
        "{}/acme/kernels.git/info/refs?service=git-upload-pack",
        repo.github.web_url()
    );
    let fetch = async || {
        repo.site()
            .http
            .get(&url)
            .basic_auth("x-access-token", Some(INSTALLED))
            .send()
            .await
            .unwrap()
    };
    let refusal = fetch().await;
    assert_eq!(refusal.status(), 404);
    assert_eq!(refusal.text().await.unwrap(), "Repository not found.");
    assert_eq!(fetch().await.status(), 200);
    assert_eq!(repo.github.git_requests(), 2);
}

#[tokio::test]
async fn a_lagging_read_is_older_than_the_change_that_it_misses() {
    let dir = tempfile::tempdir().unwrap();
    let repo = installed(&dir).await;
    let pull = repo.open_pull("Old", &[("b.c", "")]).await.unwrap();
    let read = async |path| call(&repo, TOKEN, Method::GET, path, Value::Null).await;
    repo.github.faults(|faults| faults.lag_pull_reads = true);
    pull.set_title("New").await.unwrap();
    repo.open_pull("Another", &[("c.c", "")]).await.unwrap();
    let stale = read("pulls/1").await.1;
    assert_eq!(stale["title"], "Old");
    assert_eq!(read("pulls/2").await.0, 404);

    repo.github.faults(|faults| faults.lag_pull_reads = false);
    let fresh = read("pulls/1").await.1;
    assert_eq!(fresh["title"], "New");
    assert!(fresh["updated_at"].as_str() > stale["updated_at"].as_str());
    assert_eq!(read("pulls/2").await.0, 200);
}
