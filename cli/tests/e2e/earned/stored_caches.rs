//! Caches go from runner to runner through the blob store, and only where they may.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use nix::sys::signal::Signal;
use reqwest::StatusCode;
use weft_demo::github::NewPull;
use weft_protocol::caches::{CacheSearch, CacheUpload};
use weft_protocol::worker::{Assignment, Verdict};
use weft_protocol::{ClientError, RunStatus};

use super::*;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// Lists the cache, and adds a file to it that is named as the file `name` says.
const MARK: &str =
    r#"mkdir -p kept; ls kept | xargs; [ -e "kept/$(cat name)" ] || touch "kept/$(cat name)""#;

fn marking() -> String {
    pipeline(
        json!({"build": {"cache": ["kept"], "run": MARK, "reuse": "never"}}),
        json!({}),
    )
}

/// Does `work` with this runner as the only one, and lets it finish its uploads.
async fn on<T>(weft: &Weft, runner: &str, work: impl Future<Output = T>) -> T {
    let worker = weft.worker(runner, PLAIN).await;
    let result = work.await;
    worker.signal(Signal::SIGTERM);
    assert_eq!(worker.wait().await, Some(0));
    result
}

async fn log_of_branch(weft: &Weft, runner: &str, branch: &str) -> String {
    let run = on(weft, runner, weft.run(branch)).await;
    assert_eq!(run.head.status, RunStatus::Passed);
    weft.log(&run, "build").await
}

async fn log_of_pull(weft: &Weft, runner: &str, number: i64, name: &str) -> String {
    let head = weft.push(number, &[("name", name)]).await;
    assert!(on(weft, runner, weft.verdict(&head)).await);
    weft.log(&weft.latest(number).await, "build").await
}

fn from(scope: &str, files: &str) -> String {
    format!("weft: note: the cache kept comes from {scope}\n{files}\n")
}

fn blobs(weft: &Weft) -> Vec<PathBuf> {
    let folder = fs::read_dir(weft.home.join("server/blobs/caches/1"));
    let blobs = folder.into_iter().flatten();
    blobs.map(|blob| blob.unwrap().path()).collect()
}

#[tokio::test]
async fn a_run_starts_from_the_nearest_cache_and_writes_only_its_own() {
    let weft = Weft::with(&marking()).file("name", "main").start().await;
    assert_eq!(log_of_branch(&weft, "a", "main").await, "\n");
    assert_eq!(
        log_of_pull(&weft, "b", 1, "one").await,
        from("branch main", "main")
    );
    assert_eq!(
        log_of_pull(&weft, "b", 1, "more").await,
        "main one\n",
        "the runner's copy is the stored one"
    );
    assert_eq!(
        log_of_pull(&weft, "b", 2, "two").await,
        from("branch main", "main")
    );
    assert_eq!(
        log_of_pull(&weft, "a", 1, "last").await,
        from("pull request 1", "main more one")
    );

    weft.commit("rel-1", &[("name", "release")]).await;
    assert_eq!(
        log_of_branch(&weft, "b", "rel-1").await,
        from("branch main", "main")
    );
    let before = blobs(&weft);
    assert_eq!(before.len(), 4, "one for each branch and pull request");
    assert_eq!(
        log_of_branch(&weft, "b", "main").await,
        from("branch main", "main")
    );
    assert_eq!(blobs(&weft), before, "nothing has changed");

    weft.commit("main", &[("name", "newer")]).await;
    assert_eq!(log_of_branch(&weft, "b", "main").await, "main\n");
    assert_eq!(
        log_of_branch(&weft, "a", "main").await,
        from("branch main", "main newer")
    );
}

#[tokio::test]
async fn another_runner_rebuilds_just_what_changed_unless_the_cache_names_its_workspace() {
    let makefile = "all: build/a.o build/b.o tied/c.o\n\
        build/%.o: %.c\n\t@mkdir -p build; echo compiling $<; cc -c $< -o $@\n\
        tied/%.o: %.c\n\t@mkdir -p tied; echo compiling $<; cc -MD -c $(CURDIR)/$< -o $@\n";
    let jobs = json!({"build": {"cache": ["build", "tied"], "run": "make"}});
    let builder = Weft::with(&pipeline(jobs, json!({}))).file("Makefile", makefile);
    let sources = ["a.c", "b.c", "c.c"].iter();
    let builder = sources.fold(builder, |builder, name| builder.file(name, "int k;\n"));
    let weft = builder.start().await;
    log_of_branch(&weft, "a", "main").await;
    weft.commit("main", &[("b.c", "long k;\n")]).await;
    let note = |cache| format!("weft: note: the cache {cache} comes from branch main\n");

    assert_eq!(
        log_of_branch(&weft, "b", "main").await,
        note("build") + "compiling b.c\ncompiling c.c\n"
    );

    fs::remove_dir_all(weft.home.join("workers/b/caches")).unwrap();
    weft.commit("main", &[("notes.txt", "")]).await;
    let log = log_of_branch(&weft, "b", "main").await;
    assert!(
        log.starts_with(&(note("build") + &note("tied"))) && !log.contains("compiling"),
        "{log}"
    );
}

#[tokio::test]
async fn a_cache_that_is_lost_damaged_or_too_large_costs_only_a_cold_start() {
    let builder = Weft::with(&marking()).file("name", "main");
    let weft = builder
        .config(|config| config.cache_size = 100_000)
        .start()
        .await;
    log_of_branch(&weft, "a", "main").await;
    let cold = "weft: note: the cache kept starts cold, since that of branch main cannot be used: ";

    fs::remove_file(&blobs(&weft)[0]).unwrap();
    let log = log_of_branch(&weft, "b", "main").await;
    assert_eq!(log, format!("{cold}the blob store no longer has it\n\n"));

    let blob = blobs(&weft).remove(0);
    let mut bytes = fs::read(&blob).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&blob, bytes).unwrap();
    let log = log_of_pull(&weft, "c", 1, "one").await;
    assert!(log.starts_with(cold) && log.ends_with("\n\n"), "{log}");
    assert!(!blob.exists(), "so that main stores another");
    log_of_branch(&weft, "b", "main").await;
    assert_eq!(
        log_of_branch(&weft, "d", "main").await,
        from("branch main", "main")
    );

    let stored = blobs(&weft);
    let large = marking().replace("ls kept", "seq 99999 > kept/large; ls kept");
    weft.commit("main", &[(".weft.yml", &large)]).await;
    let run = on(&weft, "d", weft.run("main")).await;
    let warnings = &assert_cell(&run, "build", CellStatus::Passed, "").warnings;
    assert!(warnings[0].contains("stays on its runner"), "{warnings:?}");
    assert_eq!(blobs(&weft), stored);
}

#[tokio::test]
async fn a_fork_starts_from_its_base_but_from_nothing_that_met_a_secret_or_another_pull_request() {
    let job = |folder: &str, mut keys: Value| {
        keys["cache"] = json!([folder]);
        keys["run"] = json!(
            MARK.replace("kept", folder)
                .replace("$(cat name)", "$(cat name)-$WEFT_JOB")
        );
        keys["reuse"] = json!("never");
        keys
    };
    let jobs = json!({
        "sign": job("kept", json!({"secrets": ["KEY"]})),
        "after": job("kept", json!({"needs": "sign"})),
        "build": job("kept", json!({})),
    });
    let weft = Weft::with(&pipeline(jobs, json!({})))
        .file("name", "main")
        .start()
        .await;
    weft.cli("secret set KEY")
        .stdin("correct-horse")
        .await
        .expect_code(0);
    let doctor = cli("doctor --json --containers none --data-dir")
        .arg(&weft.home)
        .await;
    if doctor.json::<Value>()["sandbox"].is_null() {
        return skip("this kernel allows no sandbox");
    }
    weft.fork_worker("box", "--containers none").await;
    weft.run("main").await;
    until("main's caches", async || blobs(&weft).len() == 2).await;
    assert!(weft.verdict(&weft.push(1, &[("name", "own")]).await).await);

    for name in ["first", "second"] {
        let fork = NewPull {
            fork: true,
            ..NewPull::default()
        };
        let number = weft.open(fork, &[("name", name)]).await.number();
        weft.settle().await;
        let id = weft.latest(number).await.head.id;
        weft.client.approve(id).await.unwrap();
        let run = weft.finished(id).await;
        for job in ["sign", "after", "build"] {
            let log = weft.log(&run, job).await;
            let files = log.lines().last().unwrap().split(' ');
            let others = Vec::from_iter(files.filter(|file| !file.starts_with(name)));
            assert_eq!(others, ["main-build"], "{job}");
        }
    }
}

async fn store(weft: &Weft, job: &Assignment, name: &str, bytes: usize) -> Result<(), ClientError> {
    let about = CacheUpload {
        version: job.run.to_string(),
        workspace: None,
    };
    let archive = vec![0; bytes].into();
    weft.client
        .upload_cache(&job.attempt, name, &about, archive)
        .await
}

/// The version that the attempt is offered.
async fn offered(weft: &Weft, job: &Assignment, name: &str) -> Option<String> {
    let search = CacheSearch {
        names: vec![name.to_owned()],
        workspace: "/src".to_owned(),
    };
    let offer = weft.client.find_caches(&job.attempt, &search).await;
    Some(offer.unwrap().found.remove(name)?.version)
}

#[tokio::test]
async fn the_server_decides_what_is_stored_and_for_how_long() {
    let weft = Weft::with(&marking()).config(|config| {
        (config.cache_size, config.cache_quota, config.lease) = (100, 250, DAY * 100);
    });
    let weft = weft.start().await;
    let hand = weft.puppet("hand").await;
    let status = |refusal: Result<(), ClientError>| refusal.unwrap_err().status().unwrap();
    weft.start_run("main").await;
    let older = hand.take().await;
    weft.commit("main", &[("a.c", "")]).await;
    weft.start_run("main").await;
    let newer = hand.play(Verdict::Passed).await;
    assert_eq!(
        status(store(&weft, &newer, "a", 101).await),
        StatusCode::PAYLOAD_TOO_LARGE
    );
    store(&weft, &newer, "a", 100).await.unwrap();
    store(&weft, &older, "a", 100).await.unwrap();
    let of_main = Some(newer.run.to_string());
    assert_eq!(
        (offered(&weft, &older, "a").await, blobs(&weft).len()),
        (of_main.clone(), 1)
    );

    weft.push(1, &[("b.c", "")]).await;
    let pull = hand.take().await;
    for name in ["b", "a"] {
        store(&weft, &pull, name, 100).await.unwrap();
    }
    assert_eq!(offered(&weft, &pull, "a").await, Some(pull.run.to_string()));
    assert_eq!(
        offered(&weft, &pull, "b").await,
        None,
        "it is beyond the quota"
    );
    assert_eq!(offered(&weft, &older, "a").await, of_main);
    hand.finish(&pull, Verdict::HandedBack).await;
    assert_eq!(status(store(&weft, &pull, "a", 1).await), StatusCode::GONE);

    weft.repo.pull(1).close().await.unwrap();
    weft.settle().await;
    weft.clock.advance(DAY);
    assert_eq!(status(store(&weft, &newer, "a", 1).await), StatusCode::GONE);
    until("the pull request's cache to go", async || {
        blobs(&weft).len() == 1
    })
    .await;
    weft.clock.advance(DAY * 14);
    until("the unused cache to go", async || blobs(&weft).is_empty()).await;
}

#[tokio::test]
async fn a_cell_gets_no_cache_and_no_history_that_it_did_not_ask_for() {
    let weft = Weft::start(&pipeline(json!({"lint": {"run": "true"}}), json!({}))).await;
    weft.start_run("main").await;
    let job = weft.puppet("hand").await.take().await;
    let history = weft_protocol::worker::HistoryRequest { have: Vec::new() };
    let refusals = [
        store(&weft, &job, "a", 1).await,
        weft.client.history(&job.attempt, &history).await.map(drop),
    ];
    for refusal in refusals {
        assert_eq!(refusal.unwrap_err().status(), Some(StatusCode::FORBIDDEN));
    }
}
