//! A draft's targets, guard, `ignore` and release branches.

use super::*;

#[test]
fn generic_and_family_targets_are_kept() {
    let cmake = "set(CMAKE_CUDA_ARCHITECTURES 100 100f 120a 120f)\nset(GPU_TARGETS gfx11-generic gfx9-4-generic)";
    assert_eq!(
        archs(&[
            ("CMakeLists.txt", cmake),
            ("Dockerfile", "ARG ROCM_VERSION=6.2")
        ]),
        "sm_100f sm_120a sm_120f gfx9-4-generic gfx11-generic"
    );
}

#[test]
fn a_preset_yields_to_a_longer_list() {
    let files = [
        ("CMakePresets.json", r#"{"CMAKE_CUDA_ARCHITECTURES": "70"}"#),
        ("ci/jobs.yaml", "- {sm: '75;90'}\n- {sm: 120, count: 80}"),
    ];
    assert_eq!(archs(&files), "sm_75 sm_90 sm_120");
}

#[test]
fn of_many_amd_architectures_the_supported_are_listed_and_two_are_guarded() {
    let cmake = "project(k CUDA)\nset(GPU_TARGETS gfx906 gfx908 gfx90a gfx942 gfx1030 gfx1100)";
    let draft = draft(&[
        ("CMakeLists.txt", cmake),
        ("Dockerfile", "ARG ROCM_VERSION=6.4"),
    ]);
    assert_eq!(draft.targets[1].unsupported, ["gfx906"]);
    let plan = plan(&draft, "a.cu");
    let amd: Vec<_> = ids(&plan)
        .into_iter()
        .filter(|id| id.contains("gfx"))
        .collect();
    assert_eq!(amd, ["build/gfx1100/rocm-6.4", "build/gfx942/rocm-6.4"]);
}

#[test]
fn gpu_code_among_the_documents_is_not_ignored() {
    let draft = draft(&[("Makefile", ""), ("docs/a.txt", ""), ("docs/demo/a.cu", "")]);
    assert!(plan(&draft, "docs/b.txt").cells.is_empty());
    assert!(!plan(&draft, "docs/b.cu").cells.is_empty());
}

#[test]
fn release_branches_are_told_by_their_names_and_by_tags() {
    for (branches, tags, want) in [
        ("main rel-1.0 rel-1.1 release/2", "", None),
        (
            "branch/1.0.x branch/1.1.x port-7-to-branch/1.1.x",
            "",
            Some(r#""branch/[0-9]*""#),
        ),
        (
            "v1.0-release v1.1-release rel-0.9",
            "",
            Some(r#""v[0-9]*-release", "rel-*""#),
        ),
        ("v13 v14", "v13.1.0", Some(r#""v[0-9]*""#)),
        ("v13 v14 123 124", "", None),
        (
            "py-1.0-release py-1.1-release",
            "py-1.0 py-1.1",
            Some(r#""py-[0-9]*-release""#),
        ),
        (
            "fix-1.0 fix-1.1 new_doc_v1.0_release new_doc_v1.1_release",
            "v1.0 v1.1",
            None,
        ),
        ("\"1.0 \"1.1 é1.0", "", None),
    ] {
        let mut survey = Survey::default();
        branches.split(' ').for_each(|name| survey.add_branch(name));
        tags.split(' ').for_each(|name| survey.add_tag(name));
        let draft = survey.draft();
        assert_passes_check(&draft, &[]);
        let globs = draft.pipeline.lines().find_map(|line| {
            line.strip_prefix("releases: {branches: [")?
                .strip_suffix("]}")
        });
        assert_eq!(globs, want, "{branches}");
    }
}
