//! `checkout: {history: true}`: a commit's ancestors and tags, and nothing else.

use std::fs;

use super::confinement::{approved_fork, is_allowed};
use super::exec::Here;
use super::source::serve;
use super::{PLAIN, expect_passed};
use crate::harness::*;

const SHOWS: &str = r#"
    triggers: {push: false}
    jobs:
      deep: {per: run, reuse: never, checkout: {history: true}, run: 'git rev-list --count HEAD; git describe --abbrev=0; git tag | xargs; git status -s'}
      flat: {per: run, reuse: never, needs: deep, run: 'git rev-list --count --all; git tag; git cat-file --batch-all-objects --batch-check | grep -c tag || true'}
"#;

fn tagged() -> Here {
    let here = Here::new(SHOWS, &[]);
    here.repo.git("tag -am One v1");
    here.repo.commit(&[("a.c", "")], "Second");
    here.repo.git("tag plain");
    here
}

#[tokio::test]
async fn a_job_has_the_tags_of_the_moment_and_the_next_job_has_none() {
    let here = tagged();
    let weft = serve(here.repo.path()).await;
    let logs = async || {
        let run = weft.run("main").await;
        expect_passed(&weft, &run).await;
        assert_eq!(weft.log(&run, "flat").await, "1\n0\n");
        weft.log(&run, "deep").await
    };
    assert_eq!(logs().await, "2\nv1\nplain v1\n");

    here.repo.git("tag -d plain v1");
    here.repo.git("tag -am Two v1/again");
    assert_eq!(logs().await, "2\nv1/again\nv1/again\n");

    let packs = "workers/box/workspaces/1-0/history/objects/pack";
    fs::remove_dir_all(weft.home.join(packs)).unwrap();
    here.repo.commit(&[("b.c", "")], "Third");
    assert_eq!(
        logs().await,
        "3\nv1/again\nv1/again\n",
        "a spoiled store is filled again"
    );
}

#[tokio::test]
async fn exec_gives_the_history_of_the_clone() {
    let here = tagged();
    let shown = here.exec("flat").await.expect_code(0).stdout;
    assert_eq!(shown, "2\nv1\nplain v1\n1\n0\n");

    let head = here.repo.git("rev-parse HEAD");
    fs::write(here.repo.path().join(".git/shallow"), head + "\n").unwrap();
    let refusal = here.exec("deep").await;
    assert!(refusal.stderr.contains("--unshallow"), "{}", refusal.stderr);
}

#[tokio::test]
async fn a_fork_has_no_object_that_its_merge_does_not_reach() {
    let pipeline = r#"
        triggers: {push: false}
        jobs:
          look:
            per: run
            checkout: {history: true}
            run: |
              git rev-list --count HEAD
              git diff --name-only HEAD^ HEAD
              git cat-file --batch-all-objects --batch-check='%(objectname)' | sort > "$TMPDIR/all"
              git rev-list --objects --no-object-names HEAD | sort | cmp - "$TMPDIR/all"
    "#;
    for method in ["namespaces", "landlock"] {
        let weft = Weft::start(pipeline).await;
        if !is_allowed(&weft, method).await {
            continue;
        }
        let flags = PLAIN.replace("--sandbox none", &format!("--sandbox {method}"));
        weft.fork_worker("box", &flags).await;
        weft.commit("elsewhere", &[("hidden.c", "hidden")]).await;
        weft.run("elsewhere").await;
        for name in ["first.c", "second.c"] {
            let run = approved_fork(&weft, &[(name, name)]).await;
            expect_passed(&weft, &run).await;
            assert_eq!(weft.log(&run, "look").await, format!("3\n{name}\n"));
        }
    }
}
