//! The executor and the keys of a job, through `weft exec`.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use super::podman::Podman;
use super::{PLAIN, is_held, write};
use crate::harness::*;

/// A clone with a pipeline, and a folder that jobs know as `$OUT`.
pub(super) struct Here {
    pub repo: GitRepo,
    pub out: TempDir,
}

impl Here {
    pub(super) fn new(pipeline: &str, files: Files) -> Self {
        Self {
            repo: GitRepo::new(&[&[(".weft.yml", pipeline)], files].concat()),
            out: scratch(),
        }
    }

    pub(super) fn command(&self, arguments: &str) -> Cli {
        let exec = cli(&format!("exec {arguments} --pass-env OUT --data-dir"))
            .arg(self.out.path().join("data"));
        exec.dir(self.repo.path()).env("OUT", self.out.path())
    }

    pub(super) fn exec(&self, arguments: &str) -> Cli {
        self.command(&format!("{arguments} {PLAIN}"))
    }

    pub(super) fn exec_with(&self, podman: &Podman, arguments: &str) -> Cli {
        podman.for_worker(self.command(&format!("{arguments} --containers podman --sandbox none")))
    }
}

#[tokio::test]
async fn a_cell_runs_after_its_needs_on_the_working_tree_and_leaves_it_alone() {
    let here = Here::new(
        r#"
        targets: {nvidia: {archs: [sm_75, sm_90], toolkits: [12.8]}}
        triggers: {manual: {cells: sm_75}}
        jobs:
          build: {run: 'mkdir bin; echo "$(cat note) for $WEFT_ARCH" > bin/made', artifacts: [bin]}
          test: {needs: build, gpus: 1, run: 'cat bin/made; echo "GPU $CUDA_VISIBLE_DEVICES, ${PATH%%:*}"'}
        "#,
        &[("note", "committed")],
    );
    write(here.repo.path().join("note"), "edited");
    let kept = here.out.path().join("kept");
    let flags = "test/sm_90 --gpu sm_75 --gpu sm_90 --toolkit cuda=12.8.1:/opt/cuda";
    let ran = here
        .exec(flags)
        .arg("--artifacts")
        .arg(&kept)
        .await
        .expect_code(0);
    assert_eq!(ran.stdout, "edited for sm_90\nGPU 1, /opt/cuda/bin\n");
    assert!(
        ran.stderr
            .contains("test/sm_90/cuda-12.8 passed (declared)"),
        "{}",
        ran.stderr
    );
    assert_eq!(
        fs::read_to_string(kept.join("bin/made")).unwrap(),
        "edited for sm_90\n"
    );
    assert_eq!(here.repo.git("status --short"), "M note");
    here.exec("build/sm_75")
        .arg("--artifacts-into")
        .arg(&kept)
        .await
        .expect_code(0);
    assert_eq!(
        fs::read_to_string(kept.join("bin/made")).unwrap(),
        "edited for sm_75\n"
    );

    here.exec("test/sm_90 --gpu sm_75")
        .await
        .expect_code(3)
        .expect_text("needs 1 healthy sm_90 GPU")
        .expect_text("give `--gpu ARCH`");
    here.exec("test")
        .await
        .expect_code(2)
        .expect_text("test/sm_75/cuda-12.8");
}

#[tokio::test]
async fn scripts_stop_at_the_first_failure_which_blocks_what_needs_them() {
    let here = Here::new(
        r#"
        jobs:
          build: {per: run, retries: 1, run: ['echo one', 'false | true; echo hidden', 'echo hidden']}
          test: {per: run, needs: build, run: echo hidden}
          awk: {per: run, checkout: false, shell: 'awk -f {0}', run: 'BEGIN { print 6 * 7; exit system("test -e .weft.yml") != 1 }'}
          typo: {per: run, shell: pyhton, run: pass}
          empty: {per: run, run: 'true', artifacts: [build]}
        "#,
        &[],
    );
    let ran = here.exec("test --json").await.expect_code(1);
    let cells = &ran.json::<Value>()["cells"];
    assert_eq!(
        (&cells[0]["exit_code"], &cells[1]["status"]),
        (&1.into(), &"blocked".into())
    );
    assert_eq!(
        cells[0]["why"],
        "its script exited with code 1; the log ends: one"
    );
    assert_eq!(
        (
            ran.stderr.matches("one\n").count(),
            ran.stderr.contains("hidden")
        ),
        (2, false)
    );
    assert_eq!(here.exec("awk").await.expect_code(0).stdout, "42\n");
    here.exec("typo")
        .await
        .expect_code(1)
        .expect_text("`pyhton` is not on the job's PATH");
    here.exec("empty")
        .await
        .expect_code(1)
        .expect_text("the job made nothing at build");
}

#[tokio::test]
async fn a_job_gets_its_own_secrets_masked_and_nothing_else_of_the_worker() {
    let here = Here::new(
        r#"
        jobs:
          talk:
            per: run
            secrets: [HUB_KEY]
            env: {CUDA_VISIBLE_DEVICES: "0"}
            run: |
              printf 'key %s' "${HUB_KEY:0:7}"; printf '%s\n' "${HUB_KEY:7}" >&2
              echo "[${OTHER_KEY-unset}] [${WEFT_TOKEN-unset}] [${CUDA_VISIBLE_DEVICES-unset}]"
        "#,
        &[],
    );
    let exec = here
        .exec("talk")
        .env("HUB_KEY", "correct-horse")
        .env("OTHER_KEY", "other")
        .token("token");
    assert_eq!(
        exec.await.expect_code(0).stdout,
        "key ***\n[unset] [unset] []\n"
    );
}

#[tokio::test]
async fn a_long_log_keeps_both_ends_and_does_not_fail_the_job() {
    let here = Here::new("jobs: {loud: {per: run, run: 'seq 200000'}}", &[]);
    let log = here.exec("loud --max-log 4KiB").await.expect_code(0).stdout;
    assert!(
        log.len() <= 4096 && log.starts_with("1\n2\n") && log.ends_with("\n200000\n"),
        "{log}"
    );
    assert!(log.contains("bytes are left out here"));
}

#[tokio::test]
async fn nothing_outlives_a_job_however_it_hides() {
    let here = Here::new(
        r#"
        jobs:
          leaks:
            per: run
            run:
              - (env -i setsid flock $OUT/daemon sh -c "touch $OUT/up; sleep 1000" <&- >&- 2>&- &)
              - until [ -e $OUT/up ]; do sleep 0.02; done; ! flock -n $OUT/daemon true
          deaf: {per: run, timeout: 1s, run: 'trap "" TERM; flock $OUT/deaf sleep 1000 & wait'}
          mute: {per: run, silence: 1s, run: 'trap "echo tidied" TERM; sleep 1000 & wait'}
          rogue: {per: run, run: 'exec 9> $OUT/rogue; flock 9; kill -KILL $PPID; sleep 1000'}
        "#,
        &[],
    );
    let exec = |cell| here.exec(cell).into_future();
    let (leaks, deaf, mute, rogue) =
        tokio::join!(exec("leaks"), exec("deaf"), exec("mute"), exec("rogue"));
    leaks.expect_code(0);
    deaf.expect_code(1)
        .expect_text("longer than its timeout of 1s");
    assert_eq!(
        mute.expect_code(1)
            .expect_text("printed nothing for 1s")
            .stdout,
        "tidied\n"
    );
    rogue
        .expect_code(3)
        .expect_text("the process that kept the job was killed");
    assert_eq!(
        ["daemon", "deaf", "rogue"].map(|lock| is_held(&here.out.path().join(lock))),
        [false; 3]
    );
}

#[tokio::test]
async fn a_workspace_is_clean_for_each_job_but_for_its_caches() {
    let here = Here::new(
        r#"
        jobs:
          mess:
            per: run
            cache: [deps/kept]
            run: |
              find . -path ./.git -prune -o -not -type d -print | sort | xargs
              cat src/a.c; git status --short; git log --format=%s; stat -c %i src/same.c
              mkdir -p deps/kept junk/locked src/.git; touch deps/kept/seen junk/locked/file; chmod 0 junk/locked
              echo spoiled > src/a.c; mkfifo src/pipe; rm -r old.c; ln -s /etc old.c
              git config core.fsmonitor "touch $OUT/hooked"
        "#,
        &[
            ("src/a.c", "one\n"),
            ("src/same.c", ""),
            ("old.c", ""),
            (".gitignore", "deps\njunk\n"),
        ],
    );
    let first = here.exec("mess").await.expect_code(0).stdout;
    let inode = first.lines().last().unwrap();
    assert_eq!(
        first,
        format!("./.gitignore ./.weft.yml ./old.c ./src/a.c ./src/same.c\none\nStart\n{inode}\n")
    );
    here.repo.git("rm -q old.c");
    here.repo.commit(&[("old.c/new.c", "")], "Next");
    let files = "./.gitignore ./.weft.yml ./deps/kept/seen ./old.c/new.c ./src/a.c ./src/same.c";
    assert_eq!(
        here.exec("mess").await.expect_code(0).stdout,
        format!("{files}\none\nNext\n{inode}\n")
    );
    assert!(!here.out.path().join("hooked").exists());
}

#[tokio::test]
async fn a_spoiled_workspace_is_started_afresh() {
    let here = Here::new(
        r#"jobs: {vandal: {per: run, run: 'rm -r "$(cat .git/objects/info/alternates)"/pack'}}"#,
        &[],
    );
    here.exec("vandal").await.expect_code(0);
    here.exec("vandal").await.expect_code(0);
}
