//! `weft exec --shell`.

use std::process::Command;

use super::exec::Here;
use super::is_held;
use super::podman::Podman;
use crate::harness::*;

const PIPELINE: &str = r#"
    jobs:
      build: {per: run, run: echo made > made, artifacts: [made]}
      test: {per: run, needs: build, cache: [kept], env: {NOTE: set}, run: [{name: Test, run: echo hidden}]}
      boxed: {per: run, needs: build, image: localhost/tiny, env: {NOTE: set}, run: echo hidden}
      broken: {per: run, run: 'false'}
      after: {per: run, needs: broken, run: echo hidden}
"#;
const COMMANDS: &str = "echo $NOTE $WEFT_CELL $(cat made)\nexit 42\n";

#[tokio::test]
async fn a_shell_has_what_the_cell_would_and_gives_its_exit_code() {
    let here = Here::new(PIPELINE, &[]);
    let ran = here.exec("test --shell").stdin(COMMANDS).await;
    assert_eq!(ran.expect_code(42).stdout, "set test made\n");

    let leaves = "mkdir kept; touch kept/a; exec 9> $OUT/lock; flock 9; tail -f /dev/null &";
    here.exec("test --shell").stdin(leaves).await.expect_code(0);
    assert!(!is_held(&here.out.path().join("lock")));
    here.exec("test --shell")
        .stdin("test -e kept/a")
        .await
        .expect_code(0);
    here.exec("after --shell")
        .await
        .expect_code(1)
        .expect_text("broken did not pass");

    let Some(podman) = Podman::set_up(here.out.path()) else {
        return;
    };
    let ran = here
        .exec_with(&podman, "boxed --shell")
        .stdin(COMMANDS)
        .await;
    assert_eq!(ran.expect_code(42).stdout, "set boxed made\n");
    assert_eq!(podman.containers(), 0);
}

/// Runs a command on a terminal of its own, and types these lines.
async fn exit_on_terminal(command: Cli, typed: &str) -> Option<i32> {
    let command = command.into_command();
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    let line = shlex::try_join(words.map(|word| word.to_str().unwrap())).unwrap();
    let mut script = Command::new("script");
    script.args(["--quiet", "--return", "--command", &line, "/dev/null"]);
    script.current_dir(command.get_current_dir().unwrap());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => script.env(name, value),
            None => script.env_remove(name),
        };
    }
    Process::spawn(&line, script, typed.as_bytes()).wait().await
}

#[tokio::test]
async fn on_a_terminal_the_shell_is_interactive() {
    let Some(_) = require("script") else { return };
    let here = Here::new(PIPELINE, &[]);
    let typed = "case $- in *i*) test -t 1 && exit 42;; esac; exit 1\n";
    assert_eq!(
        exit_on_terminal(here.exec("test --shell"), typed).await,
        Some(42)
    );
    let Some(podman) = Podman::set_up(here.out.path()) else {
        return;
    };
    assert_eq!(
        exit_on_terminal(here.exec_with(&podman, "boxed --shell"), typed).await,
        Some(42)
    );
}
