//! `weft init` and `weft replay`: a team's first minutes with Weft.

use std::fs;

use serde_json::{Value, json};
use weft_protocol::CellStatus;

use crate::harness::*;

const CMAKE: &str = "\
cmake_minimum_required(VERSION 3.21)
project(kernels C)
option(KERNELS_CUDA \"Use CUDA\" OFF)
option(KERNELS_HIP \"Use HIP\" OFF)
set(KERNELS_CUDA_ARCHS \"80;90a\")
set(KERNELS_HIP_ARCHS gfx942)
add_executable(check check.c)
enable_testing()
add_test(NAME adds COMMAND check)
";
const CHECK: &str = "int main(void) { return 0; }\n";

fn kernels() -> GitRepo {
    GitRepo::new(&[
        ("CMakeLists.txt", CMAKE),
        ("check.c", CHECK),
        ("docs/index.md", ""),
    ])
}

#[tokio::test]
async fn init_writes_a_pipeline_that_checks_and_plans() {
    let repo = kernels();
    let report: Value = cli("init --json")
        .dir(repo.path().join("docs"))
        .await
        .expect_code(0)
        .json();
    assert_eq!(report["build_file"], "CMakeLists.txt");
    assert_eq!(report["targets"][0]["archs"], json!(["sm_80", "sm_90a"]));
    assert_eq!(
        report["pipeline"],
        fs::read_to_string(repo.path().join(".weft.yml")).unwrap()
    );

    let checked = cli("check").dir(repo.path()).await.expect_code(0);
    assert!(!(checked.stdout + &checked.stderr).contains("warning:"));
    let plan: Value = cli("plan --json")
        .dir(repo.path())
        .await
        .expect_code(0)
        .json();
    assert_eq!(plan["cells"].as_array().unwrap().len(), 6);
}

#[tokio::test]
async fn the_pipeline_that_init_writes_builds_in_one_cell_and_tests_in_another() {
    if require("cmake").is_none() {
        return;
    }
    let repo = kernels();
    let pipeline = cli("init --print")
        .dir(repo.path())
        .await
        .expect_code(0)
        .stdout;
    // This project is plain C, so its build would rightly fail for holding no kernel.
    assert!(pipeline.contains("binaries: [build]"), "{pipeline}");
    let weft = Weft::with(&pipeline.replace("binaries: [build]", "binaries: []"))
        .file("CMakeLists.txt", CMAKE)
        .file("check.c", CHECK)
        .start()
        .await;
    let _nvidia = weft
        .worker("nvidia", "--gpu sm_80 --gpu sm_90 --toolkit cuda=12.8")
        .await;
    let _amd = weft.worker("amd", "--gpu gfx942 --toolkit rocm=6.4").await;
    let run = weft.run("main").await;
    assert_eq!(
        statuses(&run).into_values().collect::<Vec<_>>(),
        [CellStatus::Passed; 6],
        "{run:#?}"
    );
    assert!(
        weft.log(&run, "test/gfx942")
            .await
            .contains("100% tests passed")
    );
}

#[tokio::test]
async fn init_replaces_a_pipeline_only_when_told_to() {
    let repo = kernels();
    let path = repo.path().join(".weft.yaml");
    fs::write(&path, "mine").unwrap();
    assert!(
        cli("init")
            .dir(repo.path())
            .await
            .expect_code(2)
            .stderr
            .contains("--force")
    );
    let printed = cli("init --print")
        .dir(repo.path())
        .await
        .expect_code(0)
        .stdout;
    assert_eq!(fs::read_to_string(&path).unwrap(), "mine");

    cli("init --force").dir(repo.path()).await.expect_code(0);
    assert_eq!(fs::read_to_string(&path).unwrap(), printed);
    assert!(!repo.path().join(".weft.yml").exists());
}

#[tokio::test]
async fn init_reads_a_bare_clone_as_it_does_a_working_tree() {
    let (repo, bare) = (kernels(), scratch());
    repo.git(&format!("clone -q --bare . {}", bare.path().display()));
    assert!(
        cli("init")
            .dir(bare.path())
            .await
            .expect_code(2)
            .stderr
            .contains("--print")
    );
    let from_tree = cli("init --print")
        .dir(repo.path())
        .await
        .expect_code(0)
        .stdout;
    assert_eq!(
        cli("init --print")
            .dir(bare.path())
            .await
            .expect_code(0)
            .stdout,
        from_tree
    );
}

#[tokio::test]
async fn replay_counts_guards_and_cells_under_a_pipeline_that_no_commit_has() {
    let repo = kernels();
    repo.commit(&[("add.cu", "")], "Add a kernel");
    repo.commit(
        &[("docs/index.md", "cudaMalloc")],
        "Explain \u{1b}[2Jmemory",
    );
    repo.commit(&[("util.c", "")], "Tune for gfx942");
    repo.commit(&[("util.c", "int a;")], "Tidy");
    cli("init").dir(repo.path()).await.expect_code(0);

    let replay: Value = cli("replay -n 99 --json")
        .dir(repo.path())
        .await
        .expect_code(0)
        .json();
    let column = |name: &str| {
        Value::from_iter(
            replay["commits"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it[name].clone()),
        )
    };
    assert_eq!(column("cells"), json!([4, 6, 0, 5]));
    assert_eq!(column("guards"), json!([[], [], [], ["amd"]]));
    assert_eq!(replay["guards"], json!({"amd": 1}));
    assert_eq!(
        ["cells", "full_cells", "gpu_cells", "full_gpu_cells"].map(|name| &replay[name]),
        [15, 24, 7, 12]
    );

    let shown = cli("replay --commits 2 --head HEAD~2")
        .dir(repo.path())
        .await
        .expect_code(0)
        .stdout;
    assert!(
        shown.contains("guard amd fired on 1 of 2 (50%)") && shown.contains("5 of 12 (42%)"),
        "{shown}"
    );
    assert!(!shown.contains('\u{1b}'), "{shown:?}");
}

#[tokio::test]
async fn replay_names_what_it_lacks() {
    let repo = kernels();
    repo.commit(&[("bad.yml", "jobs: {build: {rum: make}}")], "Add a draft");
    for (command, want) in [
        ("replay", "weft init"),
        ("replay --limit 0", "1..=10000"),
        ("replay --head nowhere", "nowhere"),
        ("replay --pipeline bad.yml", "bad.yml:1"),
        ("replay --pipeline bad.yml --head HEAD^", "no parent"),
    ] {
        let refusal = cli(command).dir(repo.path()).await.expect_code(2).stderr;
        assert!(refusal.contains(want), "{command}: {refusal}");
    }
}

#[tokio::test]
async fn init_sees_a_remotes_branches_and_what_a_sparse_checkout_leaves_out() {
    let repo = GitRepo::new(&[("native/CMakeLists.txt", CMAKE), ("docs/index.md", "")]);
    repo.git("sparse-checkout set docs");
    repo.git("update-ref refs/remotes/origin/v2 HEAD");
    repo.git("tag v2.1.0");
    let printed = cli("init --print")
        .dir(repo.path())
        .await
        .expect_code(0)
        .stdout;
    for part in ["cmake -S native ", r#"releases: {branches: ["v[0-9]*"]}"#] {
        assert!(printed.contains(part), "{printed}");
    }
}
