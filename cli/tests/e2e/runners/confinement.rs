//! Jobs in a real container engine, and forks' jobs in the sandbox.

use std::fs;
use std::time::Duration;

use serde_json::Value;
use weft_demo::github::NewPull;
use weft_protocol::{CellStatus, CreateToken, Role, Run, RunStatus};

use super::podman::Podman;
use super::{PLAIN, expect_passed, is_held, write};
use crate::harness::*;

pub(crate) async fn fork_token(weft: &Weft) -> String {
    weft.client
        .create_token(&CreateToken {
            role: Role::Worker,
            name: None,
            forks: true,
        })
        .await
        .unwrap()
        .token
}

pub(crate) async fn approved_fork(weft: &Weft, files: Files<'_>) -> Run {
    let pull = weft
        .open(
            NewPull {
                fork: true,
                ..NewPull::default()
            },
            files,
        )
        .await
        .number();
    let waits = async || {
        Some(weft.latest(pull).await.head).filter(|run| run.status == RunStatus::AwaitingApproval)
    };
    let run = until("the run to await approval", waits).await.id;
    weft.client.approve(run).await.unwrap();
    weft.finished(run).await
}

#[tokio::test]
async fn jobs_run_in_a_real_container_which_ends_with_them() {
    let pipeline = r#"
        triggers: {push: false}
        jobs:
          build:
            per: run
            image: {name: localhost/tiny, options: [--hostname=given]}
            secrets: [HUB_KEY]
            env: {NOTE: "two\nlines"}
            artifacts: [made]
            run:
              - setsid sleep 1000 & echo "$(hostname) ${#HUB_KEY} $HUB_KEY $NOTE"; test ! -e $OUT
              - cp .weft.yml made; chown 1234 made
          test: {per: run, needs: build, run: 'cmp made .weft.yml'}
          fails: {per: run, optional: true, checkout: false, image: localhost/tiny, run: 'sh -c "exit 125"; echo hidden'}
          shm: {per: run, checkout: false, image: localhost/tiny, run: 'test "$(stat -f -c %b /dev/shm)" -gt 16384'}
          typo: {per: run, optional: true, checkout: false, image: localhost/Tiny, run: 'true'}
          hangs: {per: run, optional: true, checkout: false, image: localhost/tiny, run: 'trap "" TERM; echo up; sleep 1000'}
    "#;
    let weft = Weft::with(pipeline)
        .config(|config| config.lease = Duration::from_secs(8))
        .start()
        .await;
    let Some(podman) = Podman::set_up(&weft.home) else {
        return;
    };
    weft.cli("secret set HUB_KEY")
        .stdin("correct-horse")
        .await
        .expect_code(0);
    let flags =
        "--containers podman --sandbox none --slots 2 --allow-image-option=--hostname=given";
    let label = format!(
        "--label=weft.data-dir={}",
        weft.home
            .canonicalize()
            .unwrap()
            .join("workers/box")
            .display()
    );
    podman.run(&["create", &label, "localhost/tiny", "true"]);
    assert_eq!(podman.containers(), 1);
    let worker = weft
        .worker_command("box", flags)
        .await
        .token(fork_token(&weft).await);
    weft.online("box", podman.for_worker(worker)).await;
    assert_eq!(
        podman.containers(),
        0,
        "what an earlier worker left is swept"
    );

    let id = weft.start_run("main").await;
    weft.until_cell(id, "hangs", CellStatus::Running).await;
    weft.until_cell(id, "test", CellStatus::Passed).await;
    weft.until_cell(id, "fails", CellStatus::Failed).await;
    let run = weft.until_cell(id, "typo", CellStatus::Failed).await;
    assert_eq!(weft.log(&run, "build").await, "given 13 *** two\nlines\n");
    assert_eq!(
        (
            cell(&run, "fails").attempts[0].exit_code,
            weft.log(&run, "fails").await.as_str()
        ),
        (Some(125), "")
    );
    assert!(
        cell(&run, "typo").cell.why.contains("cannot be run"),
        "{}",
        cell(&run, "typo").cell.why
    );

    until("the last job's output", async || {
        weft.log(&run, "hangs").await == "up\n"
    })
    .await;
    assert_eq!(podman.containers(), 1);
    // A cancellation signals all of a container's processes only where this holds. Here nothing is signalled.
    let check = [
        "sh",
        "-c",
        "[ /proc/1/root -ef / ] && echo own || echo shared",
    ];
    let with = |start: &[&str]| podman.run(&[start, &check].concat());
    assert_eq!(with(&["exec", "--latest"]), "own\n");
    assert_eq!(
        with(&["run", "--rm", "--pid=host", "localhost/tiny"]),
        "shared\n"
    );
    weft.client.cancel(id).await.unwrap();
    until("the container to go", async || podman.containers() == 0).await;

    let script =
        r#"test ! -e $OUT; echo "${HUB_KEY-no secret}"; grep NoNewPrivs /proc/self/status"#;
    let forked = format!(
        "jobs: {{pry: {{per: run, image: localhost/tiny, secrets: [HUB_KEY], run: '{script}'}}}}"
    );
    let fork = approved_fork(&weft, &[(".weft.yml", &forked)]).await;
    assert_eq!(weft.log(&fork, "pry").await, "no secret\nNoNewPrivs:\t1\n");
}

#[tokio::test]
async fn a_container_can_read_its_history_if_it_asks_for_that() {
    // The image has no git, so the jobs look where git would.
    let pipeline = r#"
        triggers: {push: false}
        jobs:
          deep: {per: run, image: localhost/tiny, checkout: {history: true}, run: 'test ! -e .git/shallow; ls "$(cat .git/objects/info/alternates)"/pack/*.pack'}
          flat: {per: run, image: localhost/tiny, needs: deep, run: 'test -e .git/shallow; test ! -e ../history'}
    "#;
    let weft = Weft::start(pipeline).await;
    let Some(podman) = Podman::set_up(&weft.home) else {
        return;
    };
    let worker = weft.worker_command("box", "--containers podman --sandbox none");
    weft.online("box", podman.for_worker(worker.await)).await;
    expect_passed(&weft, &weft.run("main").await).await;
}

/// `reach NAME COMMAND` prints the name if the command works. All that it tries belongs to this test.
const PRYING: &str = r#"
    triggers: {push: false}
    jobs:
      pry:
        per: run
        secrets: [HUB_KEY]
        cache: [kept]
        artifacts: [made]
        run: |
          reach() { if eval "$2" > /dev/null 2>&1; then echo "$1"; fi; }
          reach token-file 'cat $OUT/token'
          reach worker-environment "grep -q WEFT_TOKEN_FILE /proc/$(cat worker-id || echo 0)/environ"
          reach data-folder 'cat $OUT/../workers/box/instance'
          reach other-folders 'touch $OUT/written'
          reach secret 'test -n "$HUB_KEY"'
          reach cache-of-main 'test -e kept/by-manual'
          reach cache-of-a-fork 'test -e kept/by-pull_request'
          reach git-store 'touch "$(cat .git/objects/info/alternates)/written"'
          mkdir -p kept; touch "kept/by-$WEFT_EVENT" made "$(mktemp)"
          git log -1 --format=tformat:works > /dev/stdout
          setsid flock made sleep 1000 &
"#;

pub(super) async fn is_allowed(weft: &Weft, method: &str) -> bool {
    let doctor = cli(&format!(
        "doctor --json --containers none --sandbox {method} --data-dir"
    ))
    .arg(&weft.home)
    .await;
    let is_allowed = !doctor.json::<Value>()["sandbox"].is_null();
    if !is_allowed {
        skip(&format!("this kernel does not allow {method}"));
    }
    is_allowed
}

async fn a_fork_reaches_only_its_own(method: &str) {
    let weft = Weft::with(PRYING).file("worker-id", "0").start().await;
    if !is_allowed(&weft, method).await {
        return;
    }
    weft.cli("secret set HUB_KEY")
        .stdin("correct-horse")
        .await
        .expect_code(0);
    write(weft.out.join("token"), &fork_token(&weft).await);
    // Even from a folder that the sandbox is told to show, the token stays hidden.
    let flags = format!(
        "--containers none --sandbox {method} --sandbox-read {}",
        weft.out.display()
    );
    let worker = weft
        .worker_command("box", &flags)
        .await
        .without("WEFT_TOKEN")
        .env("WEFT_TOKEN_FILE", weft.out.join("token"));
    let worker = weft.online("box", worker).await.id().to_string();

    let trusted = weft.run("main").await;
    assert_eq!(
        weft.log(&trusted, "pry").await,
        "token-file\ndata-folder\nother-folders\nsecret\ngit-store\nworks\n"
    );
    fs::remove_file(weft.out.join("written")).unwrap();
    let fork = approved_fork(&weft, &[("worker-id", &worker)]).await;
    expect_passed(&weft, &fork).await;
    assert_eq!(weft.log(&fork, "pry").await, "works\n");
    let workspaces = fs::read_dir(weft.home.join("workers/box/workspaces")).unwrap();
    assert!(
        workspaces
            .flatten()
            .all(|workspace| !is_held(&workspace.path().join("src/made")))
    );

    weft.commit("main", &[("other", "")]).await;
    let log = weft.log(&weft.run("main").await, "pry").await;
    assert!(
        log.contains("cache-of-main") && !log.contains("cache-of-a-fork"),
        "{log}"
    );
}

#[tokio::test]
async fn a_fork_in_namespaces_reaches_only_its_own() {
    a_fork_reaches_only_its_own("namespaces").await;
}

#[tokio::test]
async fn a_fork_under_landlock_reaches_only_its_own() {
    a_fork_reaches_only_its_own("landlock").await;
}

/// CUDA's driver gives up if it cannot name a thread.
#[tokio::test]
async fn under_landlock_only_a_job_with_an_nvidia_gpu_may_name_its_threads() {
    let pipeline = r#"
        triggers: {push: false}
        targets: {nvidia: {archs: sm_90}}
        jobs:
          build:
            run: &script |
              reach() { if (eval "$2") > /dev/null 2>&1; then echo "$1"; fi; }
              reach own-thread 'echo named > /proc/thread-self/comm'
              reach worker-memory ": 3<> /proc/$(cat worker-id)/mem"
              reach other-folders ': > $OUT/written'
          test: {gpus: 1, run: *script}
    "#;
    let weft = Weft::with(pipeline).start().await;
    if !is_allowed(&weft, "landlock").await {
        return;
    }
    let flags = "--containers none --sandbox landlock --gpu sm_90 --toolkit cuda=12.8";
    let worker = weft
        .worker_command("box", flags)
        .await
        .token(fork_token(&weft).await);
    let worker = weft.online("box", worker).await.id().to_string();
    let fork = approved_fork(&weft, &[("worker-id", &worker)]).await;
    expect_passed(&weft, &fork).await;
    assert_eq!(weft.log(&fork, "build/sm_90").await, "");
    assert_eq!(weft.log(&fork, "test/sm_90").await, "own-thread\n");
}

#[tokio::test]
async fn a_fork_never_runs_on_a_worker_that_cannot_confine_it() {
    let weft = Weft::with(PRYING)
        .config(|config| config.no_runner_timeout = Duration::from_secs(1))
        .start()
        .await;
    weft.fork_worker("box", PLAIN).await;
    let fork = approved_fork(&weft, &[("a.c", "")]).await;
    assert_eq!(cell(&fork, "pry").status, CellStatus::NoRunner);
}

/// The first script fails as expected, and the second then shows that it ran.
const EXCUSED: &str = r##"
workarounds: [{cells: all, issue: "#1", expect_failure: [asm]}]
jobs:
  test:
    per: run
    IMAGE
    reports: [a.xml]
    run: ['echo "<testsuite><testcase name=\"asm\"><failure/></testcase></testsuite>" > a.xml; exit 1', echo second]
  link: {per: run, needs: test, optional: true, IMAGE_TOO run: ln -s /var out, artifacts: [out]}
"##;

#[tokio::test]
async fn a_confined_job_goes_on_after_an_excused_script_and_no_link_leads_out_of_it() {
    let in_image = EXCUSED
        .replace("IMAGE_TOO", "image: localhost/tiny,")
        .replace("IMAGE", "image: localhost/tiny");
    let weft = Weft::start(&in_image).await;
    let Some(podman) = Podman::set_up(&weft.home) else {
        return;
    };
    let worker = weft
        .worker_command("box", "--containers podman --sandbox none")
        .await;
    weft.online("box", podman.for_worker(worker)).await;
    let in_container = weft.run("main").await;
    assert_eq!(weft.log(&in_container, "test").await, "second\n");
    assert_says(
        &cell(&in_container, "link").cell.why,
        &["leads outside the workspace"],
    );

    weft.fork_worker("sandbox", "--containers none").await;
    let on_host = EXCUSED.replace("IMAGE_TOO", "").replace("IMAGE", "");
    let in_sandbox = approved_fork(&weft, &[(".weft.yml", &on_host)]).await;
    assert_eq!(weft.log(&in_sandbox, "test").await, "second\n");
    assert_says(
        &cell(&in_sandbox, "link").cell.why,
        &["leads outside the workspace"],
    );
}

#[tokio::test]
async fn a_container_and_a_sandbox_show_the_workspace_at_the_fixed_path() {
    let pipeline = r#"
        triggers: {push: false}
        jobs:
          build:
            per: run
            image: localhost/tiny
            artifacts: [out]
            run: 'mkdir out; echo $PWD $WEFT_WORKSPACE $NVCC_APPEND_FLAGS > made; ln -s $PWD/made out/link; touch /dev/null.ii'
          test: {per: run, image: localhost/tiny, needs: build, reuse: inputs, checkout: false, run: 'cat out/link; pwd'}
    "#;
    let expected = "/var/tmp/weft-workspace /var/tmp/weft-workspace --objdir-as-tempdir\n/var/tmp/weft-workspace\n";
    let weft = Weft::start(pipeline).await;
    let Some(podman) = Podman::set_up(&weft.home) else {
        return;
    };
    let worker = weft
        .worker_command("box", "--containers podman --sandbox none")
        .await;
    weft.online("box", podman.for_worker(worker)).await;
    assert_eq!(weft.log(&weft.run("main").await, "test").await, expected);

    if is_allowed(&weft, "namespaces").await {
        weft.fork_worker("sandbox", "--containers none --sandbox namespaces")
            .await;
        let on_host = pipeline
            .replace("image: localhost/tiny,", "")
            .replace("image: localhost/tiny", "");
        let run = approved_fork(&weft, &[(".weft.yml", &on_host)]).await;
        assert_eq!(weft.log(&run, "test").await, expected);
    }
}
