//! Named steps, in the log and in a failure's reason.

use serde_json::Value;

use super::confinement::{approved_fork, is_allowed};
use super::exec::Here;
use super::podman::Podman;
use crate::harness::*;

const STEPS: &str = r#"
    triggers: {push: false}
    jobs:
      plain:
        per: run
        run: &steps
          - {name: "a.cu:1:1: error: $(id) 'x'", run: 'printf out; printf err >&2'}
          - echo unnamed
          - {name: Build, run: 'echo "b.cu:7:3: error: no such intrinsic" >&2; exit 2'}
          - {name: Never, run: echo hidden}
"#;
const LOG: &str = "\
[weft: step 1 of 4: a.cu:1:1: error: $(id) 'x']
outerr
[weft: step 1 of 4 passed in T: a.cu:1:1: error: $(id) 'x']
[weft: step 2 of 4: echo unnamed]
unnamed
[weft: step 2 of 4 passed in T: echo unnamed]
[weft: step 3 of 4: Build]
b.cu:7:3: error: no such intrinsic
[weft: step 3 of 4 failed with code 2 after T: Build]
";

fn without_times(log: &str) -> String {
    let timeless = |line: &str| match line.split_once(" s: ") {
        Some((start, name)) => format!("{}T: {name}\n", start.trim_end_matches(|c| c != ' ')),
        None => format!("{line}\n"),
    };
    log.lines().map(timeless).collect()
}

#[tokio::test]
async fn steps_read_the_same_on_the_host_and_in_a_container() {
    let here = Here::new(
        &format!("{STEPS}      boxed: {{per: run, image: localhost/tiny, run: *steps}}\n"),
        &[],
    );
    let ran = here.exec("plain --json").await.expect_code(1);
    assert!(without_times(&ran.stderr).contains(LOG), "{}", ran.stderr);
    let cell = &ran.json::<Value>()["cells"][0];
    assert_eq!(cell["diagnosis"]["log_line"], 8);
    assert!(
        cell["why"]
            .as_str()
            .unwrap()
            .starts_with("in the step \"Build\", b.cu:7"),
        "{cell}"
    );

    let Some(podman) = Podman::set_up(here.out.path()) else {
        return;
    };
    let ran = here.exec_with(&podman, "boxed").await.expect_code(1);
    assert_eq!(without_times(&ran.stdout), LOG);
}

#[tokio::test]
async fn a_forks_steps_read_the_same_in_the_sandbox() {
    let weft = Weft::start(STEPS).await;
    if !is_allowed(&weft, "namespaces").await {
        return;
    }
    weft.fork_worker("box", "--containers none --sandbox namespaces")
        .await;
    let run = approved_fork(&weft, &[("a.cu", "")]).await;
    let why = &cell(&run, "plain").cell.why;
    assert!(why.starts_with("in the step \"Build\""), "{why}");
    assert_eq!(without_times(&weft.log(&run, "plain").await), LOG);
}

#[tokio::test]
async fn a_steps_lines_are_no_part_of_the_logs_end_and_an_excused_step_is_not_the_last() {
    let here = Here::new(
        r#"
        workarounds: [{cells: job=excused, issue: '#1', expect_failure: [asm]}]
        jobs:
          quiet: {per: run, run: [{name: One, run: echo first}, {name: Two, run: 'echo second; exit 3'}]}
          hangs: {per: run, timeout: 1s, run: [{name: Wait, run: tail -f /dev/null}]}
          excused:
            per: run
            reports: [a.xml]
            run:
              - name: Known
                run: echo '<testsuite><testcase name="asm"><failure/></testcase></testsuite>' > a.xml; exit 1
              - {name: Rest, run: 'true'}
        "#,
        &[],
    );
    here.exec("quiet").await.expect_code(1).expect_text(
        "in the step \"Two\", its script exited with code 3; the log ends: first | second\n",
    );
    here.exec("hangs")
        .await
        .expect_code(1)
        .expect_text("[weft: step 1 of 1 was stopped after")
        .expect_text("in the step \"Wait\", it ran longer");
    here.exec("excused")
        .await
        .expect_code(0)
        .expect_text("step 1 of 2 failed with code 1")
        .expect_text("step 2 of 2 passed");
}
