//! What a change did to the kernels, wherever a user looks for it.

use std::time::Duration;

use weft_demo::github::State;
use weft_protocol::{Binaries, CellKernels, PickReport};

use super::*;

/// It keeps more values than it has registers for.
const SPILLS: &str = r#"
__global__ void __launch_bounds__(1024, 2) hoard(const float *x, float *y) {
  float held[64];
#pragma unroll
  for (int k = 0; k < 64; k++) held[k] = x[k * 32 + threadIdx.x];
#pragma unroll
  for (int k = 0; k < 64; k++) y[k * 32 + threadIdx.x] += held[k];
}
"#;

async fn start() -> Option<Weft> {
    require("nvcc")?;
    let jobs = json!({"build": {"run": NVCC, "binaries": ["bin/k"]}});
    let builder = story(&pipeline(&["sm_80", "sm_90"], jobs), Access::App);
    let weft = builder.file("k.cu", KERNELS).start().await;
    weft.worker("box", &format!("{PLAIN} --slots 2")).await;
    Some(weft)
}

fn built<'a>(run: &'a Run, arch: &str) -> &'a Binaries {
    cell(run, &format!("build/{arch}"))
        .binaries
        .as_ref()
        .unwrap()
}

async fn stored_kernels(weft: &Weft) -> i64 {
    let count = sqlx::query_scalar("select count(*) from kernels");
    count
        .fetch_one(&mut weft.database.connect().await)
        .await
        .unwrap()
}

#[tokio::test]
async fn a_change_is_told_by_architecture_and_only_a_new_spill_earns_a_comment() {
    let Some(weft) = start().await else { return };
    let base = weft.run("main").await;
    assert_eq!(
        (
            built(&base, "sm_90").summary.kernels,
            built(&base, "sm_90").summary.base_run
        ),
        (2, None)
    );

    let pull = open(&weft, &[("k.cu", &KERNELS.replace("2.5f", "3.5f"))]).await;
    gate_becomes(&weft, &pull.head(), State::Passed).await;
    let run = ended_on(&weft, &pull.head()).await;
    assert_eq!(built(&run, "sm_90").changed, ["scale(float*)"]);
    assert_eq!(
        built(&run, "sm_80").summary.to_string(),
        format!("2 kernels, unchanged since run {}", base.head.id)
    );
    assert_eq!(
        stored_kernels(&weft).await,
        5,
        "what has not changed is stored once"
    );
    assert_says(
        &weft
            .repo
            .check(&pull.head(), "weft / sm_90")
            .unwrap()
            .summary,
        &["1 changed", "| Registers |", "scale"],
    );
    assert!(
        !weft
            .repo
            .check(&pull.head(), "weft / sm_80")
            .unwrap()
            .summary
            .contains("scale")
    );
    assert_eq!(pull.replies(), [""; 0]);

    let head = pull
        .push(
            "Hoard",
            &[(
                "k.cu",
                &(KERNELS.replace("void same", "void other") + SPILLS),
            )],
        )
        .await
        .unwrap();
    gate_becomes(&weft, &head, State::Passed).await;
    let run = ended_on(&weft, &head).await;
    let Binaries {
        changed,
        added,
        removed,
        ..
    } = built(&run, "sm_80");
    assert_eq!(
        [changed, added, removed].map(|names| names.join("; ")),
        [
            "",
            "hoard(float const*, float*); other(float*)",
            "same(float*)"
        ]
    );
    assert_says(
        &pull.replies().concat(),
        &["passed on", "1 starts to spill", "hoard"],
    );
    let id = run.head.id;
    weft.cli(&format!("show {id}"))
        .await
        .expect_code(0)
        .expect_text("2 added and 1 removed")
        .expect_text("hoard(");
    let listed: Vec<CellKernels> = weft
        .cli(&format!("show {id} --kernels build/sm_90 --json"))
        .await
        .json();
    assert!(
        listed.len() == 1 && listed[0].changes[0].starts_to_spill(),
        "{listed:?}"
    );
    for path in [
        "",
        "/kernels",
        "/kernels?cell=build/sm_80",
        "/cells/build/sm_80",
    ] {
        assert_says(
            &page(&weft, &format!("/runs/{id}{path}")).await,
            &["hoard(float const*, float*)", "starts to spill"],
        );
    }
}

#[tokio::test]
async fn a_pick_is_compared_with_the_release_branch_and_an_older_base_is_named_as_such() {
    let Some(weft) = start().await else { return };
    weft.repo.create_branch("rel-1.0", "main").await.unwrap();
    assert_passed(&weft.run("rel-1.0").await);
    let pull = open(&weft, &[("k.cu", &KERNELS.replace("4.5f", "5.5f"))]).await;
    gate_becomes(&weft, &pull.head(), State::Passed).await;
    pull.merge().await.unwrap();

    let picked = weft
        .cli("pick 1 --onto rel-1.0 --json")
        .await
        .expect_code(0);
    let report: PickReport = picked.json();
    let kernels = report
        .comparison
        .kernels
        .iter()
        .map(|build| (build.cell.as_str(), build.changes[0].name.as_str()));
    assert_eq!(Vec::from_iter(kernels), [("build/sm_80", "scale(float*)")]);
    assert_says(
        &page(&weft, &format!("/picks/{}", report.id.unwrap())).await,
        &["scale(float*)"],
    );

    let next = open(&weft, &[("notes.txt", "")]).await.head();
    let run = ended_on(&weft, &next).await;
    assert_says(
        &built(&run, "sm_80").summary.to_string(),
        &["1 changed", "1 commit before the base"],
    );
}

#[tokio::test]
async fn kernels_that_no_build_has_had_for_long_are_dropped_and_nothing_is_then_claimed_of_them() {
    let Some(weft) = start().await else { return };
    weft.run("main").await;
    let_pass(&weft, Duration::from_secs(3 * 365 * 24 * 60 * 60)).await;
    assert_eq!(stored_kernels(&weft).await, 0);
    let head = open(&weft, &[("k.cu", &KERNELS.replace("2.5f", "3.5f"))])
        .await
        .head();
    let run = ended_on(&weft, &head).await;
    assert_eq!(
        built(&run, "sm_90").summary.to_string(),
        "2 kernels, and no build of the base to compare with"
    );
}

#[tokio::test]
async fn a_build_with_other_inputs_is_no_base() {
    if require("nvcc").is_none() {
        return;
    }
    let triggers = r#""push":false,"manual":{"inputs":{"mode":{"default":"plain"}}}"#;
    let tune = "test $WEFT_INPUT_MODE = plain || sed -i s/4.5f/5.5f/ k.cu";
    let jobs = json!({"build": {"run": [tune, NVCC], "binaries": ["bin/k"]}});
    let with_input = pipeline(&["sm_80"], jobs).replace(r#""push":false"#, triggers);
    let builder = story(&with_input, Access::App);
    let weft = builder.file("k.cu", KERNELS).start().await;
    weft.worker("box", PLAIN).await;
    let base = weft.run("main").await.head.id;
    weft.cli("run main --input mode=tuned").await.expect_code(0);

    let pull = open(&weft, &[("a.c", "")]).await;
    gate_becomes(&weft, &pull.head(), State::Passed).await;
    let run = ended_on(&weft, &pull.head()).await;
    assert_eq!(
        built(&run, "sm_80").summary.to_string(),
        format!("2 kernels, unchanged since run {base}")
    );
}
