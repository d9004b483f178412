//! Source from the server: one commit, its submodules and its LFS files.

use std::fs;
use std::path::Path;

use axum::extract::State;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use weft_protocol::CellStatus;

use super::exec::Here;
use super::{PLAIN, expect_passed, write};
use crate::harness::*;

const SHOWS: &str = r#"
    jobs:
      whole: {per: run, checkout: {submodules: true, lfs: true}, run: 'cat weights.bin lib/a.h lib/inner/b.bin; ls lib; touch lib/junk; git submodule status | wc -l'}
      plain: {per: run, needs: whole, run: 'head -c 8 weights.bin; ls -A lib; git cat-file --batch-all-objects --batch-check | grep -c commit'}
"#;
const WHOLE: &str = "weights\nheader\ninner\na.h\ninner\n1\n";

fn track_with_lfs(repo: &GitRepo) {
    repo.git("lfs install --local --skip-repo");
    write(
        repo.path().join(".gitattributes"),
        "*.bin filter=lfs diff=lfs merge=lfs -text\n",
    );
}

fn add_submodule(repo: &GitRepo, of: &GitRepo, at: &str) {
    let sibling = of.path().file_name().unwrap().to_str().unwrap();
    repo.git(&format!(
        "-c protocol.file.allow=always submodule add -q ../{sibling} {at}"
    ));
    repo.commit(&[], "Add a submodule");
}

/// A repository with an LFS file and the submodule `lib`, which has the submodule `inner`, which has an LFS file.
fn nested() -> (Here, [GitRepo; 2]) {
    let (inner, lib, top) = (
        GitRepo::new(&[]),
        GitRepo::new(&[("a.h", "header\n")]),
        Here::new(SHOWS, &[]),
    );
    track_with_lfs(&inner);
    inner.commit(&[("b.bin", "inner\n")], "Add data");
    add_submodule(&lib, &inner, "inner");
    track_with_lfs(&top.repo);
    top.repo
        .commit(&[("weights.bin", "weights\n")], "Add weights");
    add_submodule(&top.repo, &lib, "lib");
    (top, [lib, inner])
}

pub(super) async fn serve(repo: &Path) -> Weft {
    let weft = Weft::with("").start_empty().await;
    weft.cli(&format!("repo add {REPO} --git-url"))
        .arg(repo)
        .await
        .expect_code(0);
    weft.worker("box", PLAIN).await;
    weft
}

#[tokio::test]
async fn submodules_and_lfs_files_come_through_the_server_and_only_when_asked_for() {
    let Some(_) = require("git-lfs") else { return };
    let (top, _others) = nested();
    let weft = serve(top.repo.path()).await;
    let run = weft.run("main").await;
    expect_passed(&weft, &run).await;
    assert_eq!(weft.log(&run, "whole").await, WHOLE);
    assert_eq!(
        weft.log(&run, "plain").await,
        "version 1\n",
        "a pointer, an empty folder, and no history"
    );

    top.repo.commit(&[("weights.bin", "heavier\n")], "Retrain");
    assert_eq!(
        weft.log(&weft.run("main").await, "whole").await,
        WHOLE.replace("weights", "heavier")
    );

    top.repo
        .commit(&[("weights.bin", "unpushed\n")], "Retrain again");
    fs::remove_dir_all(top.repo.path().join(".git/lfs/objects")).unwrap();
    let run = weft.run("main").await;
    assert_eq!(cell(&run, "whole").status, CellStatus::Failed);
    assert!(
        cell(&run, "whole")
            .cell
            .why
            .contains("weights.bin: the remote does not have its content")
    );
}

#[tokio::test]
async fn a_submodule_marked_update_none_is_left_out_even_where_it_once_was() {
    let lib = GitRepo::new(&[("a.h", "")]);
    let top = Here::new(
        "jobs: {list: {per: run, checkout: {submodules: true}, run: ls -A lib}}",
        &[],
    );
    add_submodule(&top.repo, &lib, "lib");
    let weft = serve(top.repo.path()).await;
    assert_eq!(
        weft.log(&weft.run("main").await, "list").await,
        ".git\na.h\n"
    );

    top.repo
        .git("config -f .gitmodules submodule.lib.update none");
    top.repo.commit(&[], "Leave it out");
    drop(lib);
    let run = weft.run("main").await;
    expect_passed(&weft, &run).await;
    assert_eq!(weft.log(&run, "list").await, "");
}

#[tokio::test]
async fn the_server_drops_the_copies_that_no_job_asks_for_and_fetches_them_again() {
    const WEEK: std::time::Duration = std::time::Duration::from_secs(7 * 24 * 60 * 60);
    let Some(_) = require("git-lfs") else { return };
    let (top, _others) = nested();
    let weft = serve(top.repo.path()).await;
    let mirror = weft.home.join("server/mirrors/1.git");
    let kept_after = async |time| {
        weft.clock.advance(time);
        weft.settle().await;
        // The first is where `weights.bin` is kept, by its SHA-256.
        ["lfs/objects/1b/46", "submodules"]
            .map(|folder| fs::read_dir(mirror.join(folder)).map_or(0, Iterator::count))
    };
    weft.run("main").await;
    assert_eq!(kept_after(WEEK).await, [1, 2]);
    assert_eq!(kept_after(WEEK * 2).await, [0, 0]);

    weft.worker("new", &format!("{PLAIN} --tag new")).await;
    top.repo.commit(
        &[(
            ".weft.yml",
            &SHOWS.replace("per: run,", "per: run, runs_on: new,"),
        )],
        "Move",
    );
    assert_eq!(weft.log(&weft.run("main").await, "whole").await, WHOLE);

    weft.cli(&format!("repo remove {REPO}"))
        .await
        .expect_code(0);
    kept_after(WEEK).await;
    assert!(!mirror.exists());
}

#[tokio::test]
async fn exec_takes_them_from_the_clone() {
    let Some(_) = require("git-lfs") else { return };
    let (top, _others) = nested();
    top.exec("whole")
        .await
        .expect_code(3)
        .expect_text("git submodule update --init --recursive");
    top.repo
        .git("-c protocol.file.allow=always submodule update -q --init --recursive");
    top.repo
        .git("-C lib/inner -c protocol.file.allow=always lfs fetch");
    assert_eq!(top.exec("whole").await.expect_code(0).stdout, WHOLE);
}

#[tokio::test]
async fn lfs_files_come_from_an_lfs_service_and_are_checked() {
    // The SHA-256 of "weights\n".
    const OID: &str = "1b465fa6b6bcbc06a3199e3d2d8aec35d37494a712f888b6d5536684dd89d0f0";
    let pointer = |oid: &str, size: u64| {
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {size}\n")
    };
    let repo = GitRepo::new(&[
        (
            ".weft.yml",
            "jobs: {show: {per: run, checkout: {lfs: true}, run: cat weights.bin}}",
        ),
        (".gitattributes", "*.bin filter=lfs\n"),
        ("weights.bin", &pointer(OID, 8)),
    ]);
    repo.git("update-server-info");
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, git_dir) = (
        format!("http://{}", listener.local_addr().unwrap()),
        repo.path().join(".git"),
    );
    let batch = async |State(url): State<String>, Json(asked): Json<Value>| {
        let href = format!(
            "{url}/content/{}",
            asked["objects"][0]["oid"].as_str().unwrap()
        );
        Json(json!({"objects": [{"actions": {"download": {"href": href}}}]}))
    };
    let damaged = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(true));
    let content = move || async move {
        if damaged.swap(false, std::sync::atomic::Ordering::SeqCst) {
            "damaged\n"
        } else {
            "weights\n"
        }
    };
    let git_file = move |axum::extract::Path(path): axum::extract::Path<String>| async move {
        fs::read(git_dir.join(path)).map_err(|_| axum::http::StatusCode::NOT_FOUND)
    };
    let service = Router::new()
        .route("/kernels.git/info/lfs/objects/batch", post(batch))
        .route(&format!("/content/{OID}"), get(content))
        .route("/kernels.git/{*path}", get(git_file));
    let remote = format!("{url}/kernels.git");
    tokio::spawn(axum::serve(listener, service.with_state(url)).into_future());

    let weft = serve(remote.as_ref()).await;
    let run = weft.run("main").await;
    expect_passed(&weft, &run).await;
    assert_eq!(weft.log(&run, "show").await, "weights\n");

    repo.commit(
        &[("huge.bin", &pointer(&"0".repeat(64), (64 << 30) + 1))],
        "Add too much",
    );
    repo.git("update-server-info");
    let run = weft.run("main").await;
    assert_eq!(cell(&run, "show").status, CellStatus::Failed);
    assert!(
        cell(&run, "show")
            .cell
            .why
            .contains("huge.bin: it is over 64 GiB")
    );
}
