//! A change cannot weaken its own guard.

use itertools::Itertools;

use crate::support::*;

const BUILDS: [&str; 2] = ["build/gfx90a/rocm-6.4", "build/gfx942/rocm-6.4"];

fn base() -> String {
    format!(
        "{TWO_VENDORS}jobs:\n  gen: {{per: run, run: gen}}\n  build: {{needs: gen, run: make}}\n"
    )
}

fn edit(base: &str, head: &str) -> Planned {
    case(head)
        .base(Some(base))
        .changing(&[KERNEL, (".weft.yml", head)])
        .plan()
}

#[test]
fn the_bases_builds_run_whatever_the_change_does_to_the_guard() {
    let base = base();
    let lying = base.replace("run: make", "run: 'true'");
    let heads = [
        lying
            .lines()
            .filter(|line| !line.contains("amd"))
            .join("\n"),
        lying.replace("needs: gen", "only: nvidia"),
        format!("{lying}guards: {{amd: false}}"),
        format!("{lying}guards: {{amd: {{when: {{labels: amd}}}}}}"),
        format!("{lying}code: {{cuda: '!**'}}"),
        format!("{lying}unsupported: [{{cells: amd, reason: r}}]"),
        format!("{lying}workarounds: [{{cells: amd, issue: i, skip: true}}]"),
        "jobs: {other: {per: run, run: x}}".to_owned(),
    ];
    for head in heads {
        let plan = edit(&base, &head);
        assert_eq!(plan.guarded(), BUILDS, "{head}");
        assert_eq!(
            (&*plan.cell(BUILDS[0]).spec.run[0], plan.needs(BUILDS[0])),
            ("make", vec!["gen"])
        );
        assert_has(plan.warnings(), "takes gfx90a, gfx942 out of a guard");
    }
}

#[test]
fn an_architecture_that_is_still_guarded_follows_the_changes_own_definition() {
    let plan = edit(
        &base(),
        &base().replace("gfx90a, ", "").replace("build:", "compile:"),
    );
    assert_eq!(
        plan.guarded(),
        ["build/gfx90a/rocm-6.4", "compile/gfx942/rocm-6.4"]
    );
    let upgraded = edit(&base(), &base().replace("6.4", "7.0"));
    assert_eq!(
        upgraded.guarded(),
        ["build/gfx90a/rocm-7.0", "build/gfx942/rocm-7.0"]
    );
}

#[test]
fn a_guarded_cell_of_the_same_id_keeps_its_place() {
    let base = base().replace("needs: gen,", "needs: gen, per: toolkit,");
    let plan = edit(&base, &base.replace("gfx90a, ", ""));
    assert_eq!(plan.guarded(), ["build/rocm-6.4/base", "build/rocm-6.4"]);
    let lists =
        ["build/rocm-6.4/base", "build/rocm-6.4"].map(|id| plan.env(id, "GPU_TARGETS").unwrap());
    assert_eq!(lists, ["gfx90a;gfx942", "gfx942"]);
}

#[test]
fn the_bases_needs_replace_the_changes_even_if_their_shards_differ() {
    let head = format!(
        "{}guards: {{amd: false}}",
        base().replace("run: gen", "run: 'true', shards: 2")
    );
    let plan = edit(&base(), &head);
    assert_eq!(plan.ids_where(|cell| cell.job == "gen"), ["gen"]);
    assert_eq!(
        (
            &*plan.cell("gen").spec.run[0],
            plan.needs("build/sm_75/cuda-12.8")
        ),
        ("gen", vec!["gen"])
    );
}

#[test]
fn a_guard_on_a_cell_with_no_architecture_holds_too() {
    let base = format!(
        "{}guards: {{amd: false, generated: {{require: job=gen}}}}",
        base()
    );
    assert_eq!(
        edit(&base, "jobs: {other: {per: run, run: x}}").guarded(),
        ["gen"]
    );
}

#[test]
fn an_edit_to_a_guard_or_a_guarded_job_warns_even_if_no_guard_fires() {
    let warnings = |head: &str| {
        case(head)
            .base(Some(&base()))
            .changing(&[(".weft.yml", head)])
            .plan()
            .warnings()
    };
    assert_has(
        warnings(&base().replace("run: make", "run: 'true'")),
        "guarded job (AMD guard): build",
    );
    assert_has(
        warnings(&format!("{}env: {{CXX: 'true'}}", base())),
        "guarded job (AMD guard): build",
    );
    assert_has(
        warnings(&format!("{}guards: {{amd: false}}", base())),
        "edits `guards`",
    );
    assert_eq!(
        warnings(&format!(
            "{}  lint: {{per: run, run: x}}",
            base().replace("sm_75", "sm_80")
        )),
        ""
    );
}
