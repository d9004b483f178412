//! Finding a run, and reading its page.

use std::path::Path;
use std::process::Command;

use weft_demo::github::NewPull;
use weft_protocol::{AddRepo, CellStatus, RunSummary, StartRun, StoredPipeline};

use super::browser::{Browser, ENTER};
use crate::harness::*;

const ONE_JOB: &str = "triggers: {push: false}\njobs: {check: {per: run, run: 'true'}}";

#[tokio::test]
async fn one_box_finds_a_run_by_its_commit_pull_request_branch_title_or_day() {
    let weft = story(ONE_JOB, Access::Token).start().await;
    let manual = weft.start_run("main").await;
    weft.until_cell(manual, "check", CellStatus::Queued).await;
    let first_day = weft.runs().await[0].created_at.date_naive().to_string();
    weft.clock.advance(48 * 60 * MINUTE);
    weft.commit("fused-adam", &[("a", "")]).await;
    let new = NewPull {
        title: "Speed up 50% of Conv_3x3",
        branch: Some("fused-adam"),
        ..NewPull::default()
    };
    let pull = weft.open(new, &[]).await;
    let (head, of_pull) = (pull.head(), run_on(&weft, &pull.head()).await.head.id);

    for (arguments, wanted) in [
        (&head[..7], vec![of_pull]),
        (&format!("--commit {}", head.to_uppercase()), vec![of_pull]),
        ("'#1'", vec![of_pull]),
        ("1", vec![of_pull, manual]),
        ("adam", vec![of_pull]),
        ("conv_ SPEED main", vec![of_pull]),
        ("%", vec![of_pull]),
        (&first_day, vec![manual]),
        ("speed slow", vec![]),
    ] {
        let found: Vec<RunSummary> = weft.cli(&format!("runs {arguments} --json")).await.json();
        assert_eq!(
            Vec::from_iter(found.iter().map(|run| run.id)),
            wanted,
            "{arguments}"
        );
    }
    weft.cli("runs --commit main")
        .await
        .expect_code(2)
        .expect_text("`commit`");

    let Some(browser) = Browser::at(&weft, &format!("/runs?commit={head}")).await else {
        return;
    };
    assert_eq!(browser.count(".run-list > li").await, 1);
    browser.open("/fleet").await;
    browser.type_in("body", "/").await;
    browser.type_in(":focus", &format!("fused{ENTER}")).await;
    browser
        .until_text("#runs", "from fused-adam into main")
        .await;
    assert_eq!(browser.count(".run-list > li").await, 1);
    browser.click(".run-title").await;
    for page in ["pull/1", &format!("commit/{head}")] {
        browser
            .until(&format!(
                "document.querySelector(\".heading a[href$='/{REPO}/{page}']\")"
            ))
            .await;
    }
    browser.finish().await;
}

#[tokio::test]
async fn an_old_and_a_new_failure_each_get_their_own_hardware() {
    let pipeline = "
targets: {nvidia: {archs: [sm_75, sm_80, sm_90]}, amd: {archs: [gfx90a]}}
triggers: {push: false}
jobs: {test: {run: bash test.sh, reports: [junit.xml]}}";
    let weft = Weft::with(pipeline)
        .file("test.sh", super::SUITE)
        .file("conv.sm_75", "")
        .start()
        .await;
    weft.worker("box", "").await;
    weft.run("main").await;
    weft.push(1, &[("gemm.sm_90", "")]).await;
    let run = weft.finished(weft.latest(1).await.head.id).await.head.id;
    let Some(browser) = Browser::at(&weft, &format!("/runs/{run}")).await else {
        return;
    };
    let old = "Counting old failures alone, test fails only on Turing (sm_75)";
    let new = "Counting new failures alone, test fails only on Hopper (sm_90)";
    assert_says(&browser.text("#failures").await, &[old, new]);

    weft.push(2, &[("gemm.sm_90", ""), ("gemm.gfx90a", "")])
        .await;
    let run = weft.finished(weft.latest(2).await.head.id).await.head.id;
    browser.open(&format!("/runs/{run}")).await;
    let page = browser.text("main").await;
    assert_says(&page, &[old, "on AMD"]);
    assert!(!page.contains("only on NVIDIA"), "{page}");
    browser.finish().await;
}

#[tokio::test]
async fn the_reproducing_command_runs_where_the_pipeline_is_a_stored_one() {
    let weft = Weft::start(ONE_JOB).await;
    let origin = GitRepo::new(&[("word", "woven")]);
    origin.git("branch rel-1.0");
    let content = "jobs:\n  say: {per: run, run: 'echo \"$(cat word) on $WEFT_BRANCH\"'}\n";
    let plain = AddRepo {
        git_url: Some(origin.path().display().to_string()),

        pipeline: Some(StoredPipeline {
            branches: None,
            content: content.to_owned(),
        }),
        ..AddRepo::new("acme/plain".parse().unwrap())
    };
    weft.client.add_repo(&plain).await.unwrap();
    let run = weft
        .client
        .start_run(&StartRun::new(plain.name, "rel-1.0"))
        .await
        .unwrap()
        .id;
    weft.until_cell(run, "say", CellStatus::Queued).await;
    let Some(browser) = Browser::at(&weft, &format!("/runs/{run}/cells/say")).await else {
        return;
    };
    let commands = browser
        .property("#reproduce .command pre", "textContent")
        .await;
    assert!(!browser.text(".heading").await.contains("GitHub"));
    browser.finish().await;

    let clone = weft.home.join("clone");
    origin.git(&format!("clone -q . {}", clone.display()));
    let programs = Path::new(env!("CARGO_BIN_EXE_weft")).parent().unwrap();
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", &commands])
        .current_dir(clone)
        .env_clear()
        .env("HOME", &weft.home)
        .env(
            "PATH",
            format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()),
        );
    let shell = Process::spawn("the pasted commands", shell, b"");
    assert_eq!(shell.wait().await, Some(0), "{}", shell.stderr());
    assert_says(&shell.stdout(), &["woven on rel-1.0"]);
}

#[tokio::test]
async fn a_forks_banner_has_the_button_and_a_pipelines_error_is_shown_once() {
    let weft = story(ONE_JOB, Access::Token).start().await;
    let fork = run_on(&weft, &open_from_fork(&weft, &[("a", "")]).await.head())
        .await
        .head
        .id;
    let Some(browser) = Browser::at(&weft, &format!("/runs/{fork}")).await else {
        return;
    };
    assert!(!browser.text("#verdict").await.contains("/weft approve"));
    browser.click("#verdict #approve").await;
    browser.until_text(".verdict-word", "Running").await;

    let broken = open(
        &weft,
        &[(
            ".weft.yml",
            "jobs: {a: {per: run, run: x, retries: many}}\n",
        )],
    )
    .await;
    let broken = ended_on(&weft, &broken.head()).await.head.id;
    browser.open(&format!("/runs/{broken}")).await;
    let page = browser.text("main").await;
    assert_eq!(page.matches(".weft.yml:1:").count(), 1, "{page}");
    browser.finish().await;
}

/// 588 cells, as 14 architectures by `toolkits` by `jobs` by `shards`.
fn large_pipeline(toolkits: usize, jobs: usize, shards: usize) -> String {
    let cuda = ["12.4", "12.5", "12.6", "12.8", "12.9", "12.3", "12.2"][..toolkits].join(", ");
    let archs = "sm_50, sm_52, sm_53, sm_60, sm_61, sm_62, sm_70, sm_72, sm_75, sm_80, sm_86, sm_87, sm_89, sm_90";
    let jobs = (0..jobs)
        .map(|job| format!("  test-of-part-{job}: {{gpus: 1, shards: {shards}, run: x}}\n"));
    format!(
        "triggers: {{push: false}}\ntargets: {{nvidia: {{archs: [{archs}], toolkits: [{cuda}]}}}}\njobs:\n{}",
        String::from_iter(jobs)
    )
}

#[tokio::test]
async fn a_grid_of_588_cells_fits_two_screens_in_any_shape_and_keeps_its_headings() {
    let weft = Weft::start(ONE_JOB).await;
    let Some(browser) = Browser::at(&weft, "/").await else {
        return;
    };
    for (toolkits, jobs, shards) in [(3, 14, 1), (3, 2, 7), (7, 6, 1), (1, 1, 42), (1, 42, 1)] {
        weft.commit(
            "main",
            &[(".weft.yml", &large_pipeline(toolkits, jobs, shards))],
        )
        .await;
        let run = weft.start_run("main").await;
        browser.resize(1280, 800).await;
        browser.open(&format!("/runs/{run}")).await;
        browser.until_text("#matrix .legend", "588 queued").await;
        assert_eq!(browser.count("#matrix a.square").await, 588);
        let height = browser
            .eval("document.querySelector('#matrix').offsetHeight")
            .await;
        assert!(
            height.as_u64().unwrap() <= 1600,
            "{toolkits} by {jobs}: {height}"
        );

        let last = "[...document.querySelectorAll('#matrix a.square')].at(-1)";
        browser
            .eval(&format!("{last}.scrollIntoView({{block: 'end'}})"))
            .await;
        let heading =
            "[...document.querySelectorAll('#matrix th.job')].at(-1).getBoundingClientRect()";
        let is_in_sight = format!("{heading}.top >= -1 && {heading}.right <= innerWidth");
        assert_eq!(
            browser.eval(&is_in_sight).await,
            true,
            "{toolkits} by {jobs}"
        );

        browser.become_a_phone().await;
        let fits = "document.documentElement.scrollWidth <= document.documentElement.clientWidth";
        assert_eq!(browser.eval(fits).await, true, "{toolkits} by {jobs}");
        weft.client.cancel(run).await.unwrap();
    }
    browser.finish().await;
}
