//! `weft plan`, `check`, `schema` and `catalog`, in real clones and with no server.

use std::process::Command;

use serde_json::{Value, json};
use weft_pipelines::Plan;

use crate::harness::*;

const PIPELINE: &str = "targets:
  nvidia: {archs: [sm_80, sm_100], toolkits: [11.8, 12.8]}
  amd: {archs: [gfx90a], toolkits: [6.4], when: {code: hip}}
triggers: {schedule: {name: nightly, cron: 0 3 * * *}}
jobs:
  build: {run: make, binaries: []}
  test: {needs: build, gpus: 1, run: make test}
unsupported: [{cells: sm_100, branches: 'rel-*', reason: too new for this release}]
";
const KERNEL: (&str, &str) = ("src/add.cu", "__global__ void add() {}\n");

/// On the branch `change`, which adds a kernel.
fn project(pipeline: &str) -> GitRepo {
    let repo = GitRepo::new(&[(".weft.yml", pipeline), ("src/util.c", "int one;\n")]);
    repo.git("checkout -q -b change");
    repo.commit(&[KERNEL], "Add a kernel");
    repo
}

async fn plan(repo: &GitRepo, flags: &str) -> Plan {
    cli(&format!("plan --json {flags}"))
        .dir(repo.path())
        .await
        .expect_code(0)
        .json()
}

fn has(plan: &Plan, id: &str) -> bool {
    plan.cells.iter().any(|cell| cell.id.as_str() == id)
}

#[tokio::test]
async fn a_plan_is_a_grid_and_then_the_reasons() {
    let repo = project(PIPELINE);
    insta::assert_snapshot!(
        cli("plan")
            .dir(repo.path().join("src"))
            .await
            .expect_code(0)
            .stdout
    );
}

#[tokio::test]
async fn the_working_tree_is_planned_and_left_as_it_is() {
    let repo = GitRepo::new(&[(".weft.yaml", PIPELINE)]);
    std::fs::write(repo.path().join("new.cu"), "").unwrap();
    let state = || {
        [
            repo.git("status --porcelain"),
            repo.git("count-objects"),
            repo.git("for-each-ref"),
        ]
    };
    let before = state();
    assert!(has(&plan(&repo, "").await, "build/gfx90a/rocm-6.4"));
    assert_eq!(state(), before);
}

#[tokio::test]
async fn the_head_is_planned_as_merged_or_else_alone_with_a_warning() {
    let repo = project(PIPELINE);
    repo.git("checkout -q main");
    repo.commit(
        &[(".weft.yml", &PIPELINE.replace("sm_80", "sm_86"))],
        "Move to sm_86",
    );
    assert!(has(
        &plan(&repo, "--head change").await,
        "build/sm_86/cuda-12.8"
    ));
    repo.commit(&[(KERNEL.0, "// another\n")], "Add another kernel");
    let alone = plan(&repo, "--head change").await;
    assert!(has(&alone, "build/sm_80/cuda-12.8"));
    assert!(
        alone.warnings[0].contains("conflicts with the base in src/add.cu"),
        "{:?}",
        alone.warnings
    );
}

#[tokio::test]
async fn the_branch_is_the_name_of_the_base_in_any_kind_of_clone() {
    let repo = project(PIPELINE);
    repo.git("branch rel-1 main");
    repo.git("clone -q . full");
    repo.git("clone -q --bare . bare");
    for (folder, base) in [
        ("full", "origin/rel-1"),
        ("full", "rel-1"),
        ("bare", "refs/heads/rel-1~0"),
    ] {
        let explained = cli(&format!(
            "plan --base {base} --explain build/sm_100/cuda-12.8"
        ))
        .dir(repo.path().join(folder));
        explained
            .await
            .expect_code(0)
            .expect_text("is skipped (unsupported): too new for this release");
    }
}

#[tokio::test]
async fn a_cell_explains_itself() {
    let repo = project(PIPELINE);
    let explain = |flags: &str| cli(&format!("plan --explain {flags}")).dir(repo.path());
    let guarded = explain("build/gfx90a/rocm-6.4").await.expect_code(0);
    guarded
        .expect_text("runs (guarded): AMD guard: src/add.cu is CUDA code")
        .expect_text("GPU_TARGETS=gfx90a");
    assert_eq!(
        explain("test/gfx90a --json").await.json::<Value>()["skipped"]["kind"],
        "not_selected"
    );
    explain("test/sm80/cuda-12.8")
        .await
        .expect_code(2)
        .expect_text("did you mean `test/sm_80/cuda-12.8`?");
}

#[tokio::test]
async fn bad_usage_names_its_cause() {
    let repo = project(PIPELINE);
    assert!(has(
        &plan(&repo, "--event nightly").await,
        "test/gfx90a/rocm-6.4"
    ));
    for (flags, cause) in [
        ("--event nigthly", "did you mean `nightly`?"),
        ("--base nowhere", "`nowhere` names no commit"),
        (
            "--pipeline missing.yml",
            "cannot read the pipeline missing.yml",
        ),
        ("--pipeline src/util.c", "src/util.c:1:1"),
    ] {
        cli(&format!("plan {flags}"))
            .dir(repo.path())
            .await
            .expect_code(2)
            .expect_text(cause);
    }
    let (outside, empty) = (scratch(), GitRepo::new(&[]));
    cli("plan")
        .dir(outside.path())
        .await
        .expect_code(2)
        .expect_text("not in a git repository");
    cli("plan")
        .dir(empty.path())
        .await
        .expect_code(2)
        .expect_text("weft init");
}

const AWKWARD: &str = r#"targets: {nvidia: {archs: [sm_90a], toolkits: [12.8]}}
jobs:
  build:
    run: ['printf ''#!/bin/sh\necho "it''\''''s $1"'' > tool', chmod +x tool]
    artifacts: [too*]
  test:
    needs: build
    gpus: 1
    optional: true
    runs_on: [queue=gpu]
    shell: sh -eu
    env: {PRICE: $5}
    run: ./tool "\$PRICE=$PRICE $WEFT_ARCH" > "$RESULT"
"#;

/// Runs another CI system's entry as that system would, with a stand-in for Buildkite's artifact store.
fn run_entry(command: &Value, env: &Value, folder: &std::path::Path, store: &std::path::Path) {
    let agent = r#"buildkite-agent() { if [ "$2" = upload ]; then cp "$3" "$STORE"; else cp "$STORE/$3" .; fi; }"#;
    let env = env
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, value)| (name, value.as_str().unwrap()));
    let mut bash = Command::new("bash");
    bash.arg("-c")
        .arg(format!("{agent}; {}", command.as_str().unwrap()))
        .current_dir(folder);
    assert!(
        bash.envs(env)
            .env("STORE", store)
            .env("RESULT", store.join("result"))
            .status()
            .unwrap()
            .success()
    );
}

#[tokio::test]
async fn the_github_matrix_is_one_line_whose_entries_run() {
    let (repo, folder) = (project(AWKWARD), scratch());
    let printed = cli("plan --format github")
        .dir(repo.path())
        .await
        .expect_code(0);
    assert_eq!(printed.stdout.lines().count(), 1);
    assert!(printed.stderr.contains("no AMD build exists"));
    for entry in printed.json::<Value>()["include"].as_array().unwrap() {
        run_entry(&entry["run"], &entry["env"], folder.path(), folder.path());
    }
    assert_eq!(
        std::fs::read_to_string(folder.path().join("result")).unwrap(),
        "it's $PRICE=$5 sm_90a\n"
    );
}

#[tokio::test]
async fn buildkite_steps_wait_for_their_needs_and_get_their_artifacts() {
    let (repo, store) = (project(AWKWARD), scratch());
    let printed = cli("plan --format buildkite")
        .dir(repo.path())
        .await
        .expect_code(0)
        .stdout;
    assert!(
        !printed.replace("$$", "").contains('$') && !printed.contains(r"\\$"),
        "{printed}"
    );
    let uploaded: Value = serde_json::from_str(&printed.replace("$$", "$")).unwrap();
    let [build, test] = uploaded["steps"].as_array().unwrap().as_array().unwrap();
    assert_eq!(
        (&test["depends_on"], &test["soft_fail"]),
        (&json!([build["key"]]), &json!(true))
    );
    assert_eq!(
        test["agents"],
        json!({"gpu": "sm_90", "cuda-12.8": "true", "queue": "gpu"})
    );
    for step in [build, test] {
        run_entry(
            &step["command"],
            &step["env"],
            scratch().path(),
            store.path(),
        );
    }
    assert_eq!(
        std::fs::read_to_string(store.path().join("result")).unwrap(),
        "it's $PRICE=$5 sm_90a\n"
    );
}

/// The steps as Buildkite has them once they are uploaded.
async fn buildkite_steps(repo: &GitRepo) -> Vec<Value> {
    let export = cli("plan --format buildkite").dir(repo.path());
    let printed = export.await.expect_code(0).stdout;
    let uploaded: Value = serde_json::from_str(&printed.replace("$$", "$")).unwrap();
    uploaded["steps"].as_array().unwrap().clone()
}

/// What a step prints, where the script `agent` stands in for `buildkite-agent`.
fn output_of_step(steps: &[Value], label: &str, agent: &str) -> String {
    let step = steps.iter().find(|step| step["label"] == label).unwrap();
    let command = step["command"].as_str().unwrap();
    let script = format!("buildkite-agent() {{ {agent}; }}; {command}");
    let output = Command::new("bash").args(["-c", &script]).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn a_buildkite_step_does_not_run_after_an_optional_need_failed() {
    let repo = project(
        "jobs:
  a: {per: run, optional: true, run: x}
  b: {per: run, optional: true, needs: a, run: echo ran}
  c: {per: run, optional: true, needs: a, always: true, run: echo ran}
",
    );
    let steps = buildkite_steps(&repo).await;
    let runs_after = |label: &str, outcome: &str| {
        output_of_step(&steps, label, &format!("echo {outcome}")) == "ran\n"
    };
    assert!(runs_after("b", "passed") && !runs_after("b", "soft_failed"));
    assert!(runs_after("c", "soft_failed"));
}

#[tokio::test]
async fn a_buildkite_step_with_always_is_told_which_needs_did_not_pass() {
    let repo = project(
        "jobs:
  a: {per: run, run: x}
  b: {per: run, optional: true, run: x}
  c: {per: run, needs: [a, b], always: true, run: printenv WEFT_UNPASSED_NEEDS}
",
    );
    let steps = buildkite_steps(&repo).await;
    let told = |a: &str, b: &str| {
        let agent = format!("case $5 in weft-a-*) echo {a};; *) echo {b};; esac");
        output_of_step(&steps, "c", &agent)
    };
    assert_eq!(told("passed", "passed"), "\n");
    assert_eq!(told("passed", "soft_failed"), "b\n");
    assert_eq!(told("hard_failed", "soft_failed"), "a\nb\n");
}

#[tokio::test]
async fn more_cells_than_a_system_takes_are_refused_and_can_be_split() {
    let repo =
        project("jobs: {a: {per: run, run: x, shards: 256}, b: {per: run, run: x, shards: 245}}");
    let export = |flags: &str| cli(&format!("plan --format {flags}")).dir(repo.path());
    export("github")
        .await
        .expect_code(2)
        .expect_text("501 cells are more than the 256");
    export("buildkite")
        .await
        .expect_code(2)
        .expect_text("more than the 500");
    assert_eq!(
        export("github --cells job=a").await.json::<Value>()["include"]
            .as_array()
            .unwrap()
            .len(),
        256
    );
    assert_eq!(
        export("github --only job=c").await.json::<Value>(),
        json!({"include": []})
    );
}

#[tokio::test]
async fn check_tries_patterns_on_the_working_tree_and_fails_only_on_errors() {
    let repo = project(&format!("{PIPELINE}ignore: [notes/**]\n"));
    let check = |flags: &str| cli(&format!("check {flags}")).dir(repo.path());
    check("")
        .await
        .expect_code(0)
        .expect_text(".weft.yml:9:10")
        .expect_text("is valid: 10 cells, 1 warning");
    check("--strict")
        .await
        .expect_code(1)
        .expect_text("`notes/**` matches no file");
    std::fs::create_dir(repo.path().join("notes")).unwrap();
    std::fs::write(
        repo.path().join("notes/bad.yml"),
        PIPELINE.replace("gpus", "gpu"),
    )
    .unwrap();
    check("--strict").await.expect_code(0);
    let report = check("notes/bad.yml --json")
        .await
        .expect_code(2)
        .json::<Value>();
    let error = json!({"file": "notes/bad.yml", "line": 7, "column": 24, "severity": "error",
        "message": "unknown key `gpu` in a job", "help": "did you mean `gpus`?"});
    assert_eq!(
        (&report["valid"], &report["errors"]),
        (&json!(false), &json!([error]))
    );
}

#[tokio::test]
async fn check_schema_and_catalog_need_no_clone() {
    let folder = scratch();
    std::fs::write(folder.path().join(".weft.yml"), PIPELINE).unwrap();
    cli("check")
        .dir(folder.path())
        .await
        .expect_code(0)
        .expect_text("is valid");
    assert!(cli("schema").await.json::<Value>()["properties"]["jobs"].is_object());
    let found = cli("catalog has=wgmma --json").await.json::<Value>();
    assert_eq!(
        (
            &found["architectures"][0]["name"],
            &found["architectures"][1]
        ),
        (&json!("sm_90"), &Value::Null)
    );
    cli("catalog")
        .await
        .expect_code(0)
        .expect_text("CUDA 9.0 to 12.9")
        .expect_text("MI300X")
        .expect_text("bmg_g21");
    cli("catalog amd turing").await.expect_code(1);
    cli("catalog h100")
        .await
        .expect_code(2)
        .expect_text("sm_90");
}

#[tokio::test]
async fn a_sparse_clone_that_lacks_a_blob_is_checked_and_planned() {
    let repo = GitRepo::new(&[
        (".weft.yml", PIPELINE),
        ("data/model.onnx", "large"),
        ("src/util.c", ""),
    ]);
    repo.git("sparse-checkout set src");
    let blob = repo.git("rev-parse HEAD:data/model.onnx");
    let (folder, file) = blob.trim().split_at(2);
    std::fs::remove_file(repo.path().join(".git/objects").join(folder).join(file)).unwrap();
    std::fs::write(repo.path().join(KERNEL.0), KERNEL.1).unwrap();
    cli("check").dir(repo.path()).await.expect_code(0);
    let plan = plan(&repo, "").await;
    assert!(has(&plan, "build/gfx90a/rocm-6.4") && !has(&plan, "test/gfx90a/rocm-6.4"));
}

#[tokio::test]
async fn a_large_plan_fits_a_screen_unless_it_is_asked_for_in_full() {
    let targets = "targets: {nvidia: {archs: [sm_80, sm_90]}, amd: {archs: [gfx942]}}\njobs:\n";
    let job = |n| format!("  suite-{n}: {{run: make, gpus: 1, when: {{paths: [part-{n}/**]}}}}\n");
    let many_jobs: String = (0..300)
        .map(job)
        .chain(["  build: {run: make}".into()])
        .collect();
    let values = (0..100)
        .map(|n| format!("a-rather-long-value-{n}"))
        .collect::<Vec<_>>()
        .join(", ");
    let many_cells = format!("  build: {{run: make, shards: 33, matrix: {{part: [{values}]}}}}");
    for (jobs, last) in [
        (many_jobs, "suite-299/gfx942"),
        (many_cells, "value-99/shard=33"),
    ] {
        let repo = project(&format!("{targets}{jobs}"));
        let brief = cli("plan").dir(repo.path()).await.expect_code(0).stdout;
        assert!(brief.lines().count() <= 40, "{brief}");
        assert!(
            brief.lines().all(|line| line.chars().count() <= 120),
            "{brief}"
        );
        assert!(
            ["\nbuild ", "AMD guard", "--full"]
                .iter()
                .all(|part| brief.contains(part)),
            "{brief}"
        );
        assert!(
            cli("plan --full")
                .dir(repo.path())
                .await
                .expect_code(0)
                .stdout
                .contains(last)
        );
    }
}
