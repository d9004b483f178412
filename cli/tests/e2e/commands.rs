//! The commands that talk to a server: what they print, how they exit, and how they find their settings.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use weft_protocol::{Run, RunStatus, RunSummary, Runner, RunnerState, Secret, Token};

use crate::harness::*;

const PIPELINE: &str = r#"
targets: {nvidia: {archs: [sm_75, sm_90, {name: sm_100, build_only: true}], toolkits: [12.8]}}
jobs:
  build:
    run: mkdir bin; echo "echo $WEFT_ARCH" > bin/tool; chmod +x bin/tool; ln -s tool bin/link; printf 'not text \xff\n'
    artifacts: [bin]
    binaries: []
  test: {needs: build, gpus: 1, run: 'seq 100000; test "$(bin/link)" = sm_90'}
"#;

#[tokio::test]
async fn a_failed_run_can_be_read_from_the_terminal() {
    let weft = Weft::start(PIPELINE).await;
    weft.worker("box", "--gpu sm_75 --gpu sm_90 --toolkit cuda=12.8")
        .await;
    let shown = weft.cli("run main").await.expect_code(1).stdout;
    let commit = weft.repo.tip("main").unwrap();
    insta::assert_snapshot!("failed_run", shown.replace(&commit[..10], "COMMIT"));
    weft.cli("show 1 --list")
        .await
        .expect_code(1)
        .expect_text("test/sm_100/cuda-12.8")
        .expect_text("box (declared)");
    weft.cli("runs")
        .await
        .expect_code(0)
        .expect_text("manual on main");
    assert!(
        weft.cli("runs --status passed --json")
            .await
            .json::<Vec<RunSummary>>()
            .is_empty()
    );

    assert_eq!(
        weft.cli("logs 1 build/sm_90")
            .into_command()
            .output()
            .unwrap()
            .stdout,
        b"not text \xff\n"
    );
    assert_eq!(
        weft.cli("logs 1 test/sm_75 -f")
            .await
            .expect_code(0)
            .stdout
            .lines()
            .count(),
        100_000
    );
    let mut head = weft
        .cli("logs 1 test/sm_75")
        .into_command()
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    drop(head.stdout.take());
    assert_eq!(head.wait().unwrap().code(), Some(0));

    weft.cli("artifacts 1 build/sm_75 --into got")
        .await
        .expect_code(0);
    assert!(weft.home.join("got/bin/link").is_symlink());
    assert_ne!(
        weft.home
            .join("got/bin/tool")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o100,
        0
    );

    weft.commit("broken", &[(".weft.yml", "jobs: [")]).await;
    for (mistake, answer) in [
        ("logs 1 build", "could be build/sm_75/cuda-12.8"),
        (
            "logs 1 tset/sm_75/cuda-12.8",
            "did you mean `test/sm_75/cuda-12.8`?",
        ),
        ("logs 1 test/sm_100/cuda-12.8", "skipped"),
        ("logs 1 test/sm_75 --attempt 2", "has had 1 attempt"),
        ("artifacts 1 test/sm_90", "no artifacts"),
        ("show 99", "no run 99"),
        ("run mian", "mian"),
        ("run main --cells turign", "turing"),
        ("run main --cells amd", "amd"),
        ("run broken", ".weft.yml:"),
        ("retry 1 --cells amd", "amd"),
        ("waive 1 sm_75 --reason ''", "reason"),
        ("runs --repo acme/other", "weft repo add acme/other"),
    ] {
        weft.cli(mistake).await.expect_code(2).expect_text(answer);
    }
    weft.cli("cancel 1")
        .await
        .expect_code(0)
        .expect_text("Run 1 had already failed");
    let unplanned = weft.runs().await[0].id;
    weft.cli(&format!("retry {unplanned}"))
        .await
        .expect_code(0)
        .expect_text(&format!("Planning run {unplanned} again"));

    for (earlier, now) in [
        ("show 1 --cells", "show 1 --list"),
        ("export 1 --cells", "export 1 --rows cells"),
    ] {
        let shown = weft
            .cli(earlier)
            .await
            .expect_text("test/sm_100/cuda-12.8")
            .stdout;
        assert_eq!(shown, weft.cli(now).await.stdout);
    }
}

#[tokio::test]
async fn a_clone_finds_the_name_that_its_remote_was_added_under() {
    let weft = Weft::start(PIPELINE).await;
    let (remote, clone) = (GitRepo::new(&[]), GitRepo::new(&[]));
    clone.git(&format!("remote add origin {}", remote.path().display()));
    weft.cli("repo add lab/solver --git-url")
        .arg(remote.path())
        .await
        .expect_code(0);
    for place in [&clone, &remote] {
        let set = weft
            .cli("secret set KEY")
            .env("WEFT_REPO", "")
            .dir(place.path())
            .stdin("value");
        set.await.expect_code(0).expect_text("for lab/solver");
    }
}

#[tokio::test]
async fn a_client_finds_its_repository_with_a_git_that_is_too_old_to_plan() {
    let (weft, clone) = (Weft::start(PIPELINE).await, GitRepo::new(&[]));
    clone.git("remote add origin git@example.com:acme/kernels.git");
    let old_git = weft.home.join("old-git");
    let script =
        "#!/bin/sh\n[ \"$1\" = version ] && exec echo git version 2.34.1\nexec git \"$@\"\n";
    std::fs::write(&old_git, script).unwrap();
    std::fs::set_permissions(&old_git, std::fs::Permissions::from_mode(0o755)).unwrap();
    let with_old_git = |line| {
        weft.cli(line)
            .env("WEFT_REPO", "")
            .env("WEFT_GIT", &old_git)
            .dir(clone.path())
    };
    with_old_git("secret set KEY")
        .stdin("value")
        .await
        .expect_code(0)
        .expect_text("for acme/kernels");
    with_old_git("plan").await.expect_text("2.34.1");
}

#[tokio::test]
async fn toolkits_are_declared_by_either_variable_but_not_by_that_of_a_job() {
    let home = scratch();
    for (name, value, declared) in [
        ("WEFT_TOOLKIT", "rocm=6.4,cuda=12.8", true),
        ("WEFT_TOOLKITS", "cuda=12.8", true),
        ("WEFT_TOOLKIT", "12.8", false),
    ] {
        let doctor =
            cli("doctor --containers none --sandbox none").env("WEFT_DATA_DIR", home.path());
        let shown = doctor
            .env("WEFT_SYSTEM_ROOT", home.path())
            .env(name, value)
            .await
            .expect_text("Toolkits")
            .stdout;
        assert_eq!(
            shown.contains("CUDA 12.8 (declared)"),
            declared,
            "{name}={value}: {shown}"
        );
    }
}

#[tokio::test]
async fn ctrl_c_leaves_the_run_going() {
    let weft = Weft::start(PIPELINE).await;
    let waiting = weft.cli("run main").spawn();
    until("progress", async || waiting.stderr().contains("Run 1:")).await;
    waiting.signal(Signal::SIGINT);
    assert_eq!(waiting.wait().await, Some(3));
    assert!(waiting.stderr().contains("weft show 1 --wait"));
    let link = format!("In the dashboard: {}/runs/1\n", weft.url);
    assert!(waiting.stderr().contains(&link), "{}", waiting.stderr());
    assert_eq!(
        weft.cli("show 1 --json").await.json::<Run>().head.status,
        RunStatus::Running
    );
    assert_eq!(
        weft.cli("run main --no-wait --json")
            .await
            .expect_code(0)
            .json::<Run>()
            .head
            .id
            .0,
        2
    );
}

#[tokio::test]
async fn a_login_and_a_clone_stand_in_for_every_setting() {
    let weft = Weft::start(PIPELINE).await;
    let clone = GitRepo::new(&[]);
    clone.git("remote add origin git@example.com:acme/kernels.git");
    let person = |arguments: &str| {
        cli(arguments)
            .dir(clone.path())
            .env("XDG_CONFIG_HOME", weft.home.join("config"))
    };
    let login = format!("login {}/", weft.url);
    person("runs")
        .await
        .expect_code(2)
        .expect_text("weft login");
    person(&login)
        .stdin("wrong")
        .await
        .expect_code(3)
        .expect_text("unknown or revoked");
    person(&login)
        .stdin(format!("{ADMIN_TOKEN}\r\n"))
        .await
        .expect_code(0)
        .expect_text("admin");
    assert_eq!(
        weft.home
            .join("config/weft/login.json")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o077,
        0
    );

    person("secret set HUB_KEY")
        .stdin("value")
        .await
        .expect_code(0);
    assert_eq!(
        weft.cli("secret list --json").await.json::<Vec<Secret>>()[0].name,
        "HUB_KEY"
    );
    person("secret set EMPTY")
        .await
        .expect_code(2)
        .expect_text("standard input");
    person("secret remove HUB_KEY").await.expect_code(0);
    let other = weft.another_server().await;
    person("runs")
        .env("WEFT_URL", &other.url)
        .await
        .expect_code(2)
        .expect_text("no token is set");
    person("logout").await.expect_code(0);
    person("runs").await.expect_code(2);
}

#[tokio::test]
async fn a_token_works_from_a_file_until_it_is_revoked() {
    let mut weft = Weft::start(PIPELINE).await;
    let token = weft
        .cli("token create --role viewer --name reader")
        .await
        .expect_code(0)
        .stdout;
    std::fs::write(
        weft.home.join("token"),
        format!("\u{feff}{}\r\n", token.trim()),
    )
    .unwrap();
    let reader = |arguments| {
        weft.cli(arguments)
            .without("WEFT_TOKEN")
            .env("WEFT_TOKEN_FILE", "token")
    };
    reader("repo list").await.expect_code(0).expect_text(REPO);
    reader("run main")
        .await
        .expect_code(3)
        .expect_text("maintainer");
    reader("runs")
        .token(ADMIN_TOKEN)
        .await
        .expect_code(2)
        .expect_text("both set");
    reader("runs")
        .env("WEFT_TOKEN_FILE", "missing")
        .await
        .expect_code(2)
        .expect_text("cannot read missing");

    let tokens: Vec<Token> = weft.cli("token list --json").await.json();
    let id = tokens
        .iter()
        .find(|token| token.name == "reader")
        .unwrap()
        .id;
    weft.cli(&format!("token revoke {id}")).await.expect_code(0);
    reader("runs").await.expect_code(3).expect_text("revoked");
    weft.cli("audit").await.expect_text("token.revoke");

    weft.cli("runs --url localhost:8080")
        .await
        .expect_code(2)
        .expect_text("https://");
    weft.stop().await;
    weft.cli("runs")
        .await
        .expect_code(3)
        .expect_text(&format!("no answer from the Weft server at {}", weft.url));
}

#[tokio::test]
async fn a_drained_runner_gets_nothing_until_it_is_resumed() {
    let weft = Weft::start("jobs: {check: {per: run, run: 'true'}}").await;
    weft.cli("runners")
        .await
        .expect_code(0)
        .expect_text("weft worker");
    weft.worker("box", "--gpu sm_90 --gpu sm_90").await;
    weft.cli("runners").await.expect_text("2× sm_90 (declared)");
    weft.cli("runners drain bx").await.expect_code(2);
    weft.cli("runners drain box").await.expect_code(0);
    assert_eq!(
        weft.cli("runners --json").await.json::<Vec<Runner>>()[0].state,
        RunnerState::Draining
    );
    let id = weft.start_run("main").await;
    weft.settle().await;
    assert!(
        cell(&weft.client.run(id).await.unwrap(), "check")
            .attempts
            .is_empty()
    );
    weft.cli("runners resume box").await.expect_code(0);
    assert_eq!(weft.finished(id).await.head.status, RunStatus::Passed);
}

#[tokio::test]
async fn a_server_with_no_settings_shows_its_admin_token_once() {
    let home = scratch();
    let server = || cli("server --listen 127.0.0.1:0").env("XDG_DATA_HOME", home.path());
    let first = server().spawn();
    first.serving().await;
    until("the token", async || first.stdout().contains("weft login")).await;
    let token = first
        .stdout()
        .split_whitespace()
        .find(|word| word.starts_with("weft_"))
        .unwrap()
        .to_owned();
    server()
        .await
        .expect_code(3)
        .expect_text("another Weft server is using");
    first.signal(Signal::SIGINT);
    assert_eq!(first.wait().await, Some(0));

    let second = server().spawn();
    let url = second.serving().await;
    cli("token list")
        .env("WEFT_URL", url)
        .token(&token)
        .await
        .expect_code(0);
    second.signal(Signal::SIGTERM);
    assert_eq!(
        (second.wait().await, second.stdout()),
        (Some(0), String::new())
    );
}

#[tokio::test]
async fn a_server_refuses_bad_settings_before_it_touches_anything() {
    let home = scratch();
    let server = |flags| {
        cli(&format!("server {flags}"))
            .env("WEFT_LISTEN", "127.0.0.1:0")
            .env("XDG_DATA_HOME", home.path())
    };
    for (flags, answer) in [
        ("--lease 0s", "--lease"),
        ("--reconcile often", "--reconcile"),
        ("--public-url weft", "https://"),
    ] {
        server(flags).await.expect_code(2).expect_text(answer);
    }
    server("")
        .env("WEFT_ADMIN_TOKEN", " ")
        .await
        .expect_code(2)
        .expect_text("WEFT_ADMIN_TOKEN is blank");
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn completions_exist_for_the_usual_shells() {
    for shell in ["bash", "zsh", "fish"] {
        cli(&format!("completions {shell}"))
            .await
            .expect_code(0)
            .expect_text("no-runner-timeout");
    }
    let script = cli("completions bash").await.stdout;
    let complete = "COMP_WORDS=(weft token create --role w); COMP_CWORD=4; _weft weft w --role; echo ${COMPREPLY[*]}";
    let home = scratch();
    std::fs::write(home.path().join("complete"), script + complete).unwrap();
    assert_eq!(
        Command::new("bash")
            .arg(home.path().join("complete"))
            .output()
            .unwrap()
            .stdout,
        b"worker\n"
    );
}
