use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use weft_pipelines::CodeKind;
use weft_pipelines::change::Change;

use super::merges::merged;
use super::{Project, absent};
use crate::{Repository, Sha};

fn change(repository: &Repository, base: &Sha, head: &Sha) -> Change {
    repository.change(&mut repository.objects().unwrap(), base, head, head)
}

/// The change that the last commit made.
fn last_change(project: &Project) -> Change {
    change(
        &project.repository(),
        &project.sha("HEAD^"),
        &project.sha("HEAD"),
    )
}

fn reasons(change: &Change, kind: CodeKind) -> Vec<String> {
    change
        .code(|_, _| None)
        .of(kind)
        .iter()
        .map(|file| format!("{}: {}", file.path, file.why))
        .collect()
}

fn paths(change: &Change) -> Vec<&str> {
    change.paths().collect()
}

fn named(change: &Change) -> Vec<&str> {
    change
        .mentions()
        .iter()
        .map(|mention| mention.arch.as_str())
        .collect()
}

fn lose(project: &Project, revision: &str) {
    let blob = project.sha(revision);
    let (folder, name) = blob.as_str().split_at(2);
    fs::remove_file(project.path().join(".git/objects").join(folder).join(name)).unwrap();
}

#[test]
fn a_change_starts_at_the_merge_base() {
    let project = Project::with(&[("a.c", "")]);
    let (head, base) = (
        project.branch("change", &[("a.c", "int a;")]),
        project.commit(&[("later.cu", "")]),
    );
    assert_eq!(
        paths(&change(&project.mirror("mirror"), &base, &head)),
        ["a.c"]
    );
}

#[test]
fn with_two_merge_bases_a_file_counts_if_it_differs_from_either() {
    let project = Project::with(&[]);
    let (left, right) = (
        project.branch("left", &[("left.cu", "l")]),
        project.branch("right", &[("right.c", "r")]),
    );
    let repository = project.repository();
    let change = change(
        &repository,
        &merged(&repository, &left, &right),
        &merged(&repository, &right, &left),
    );
    assert_eq!(
        (paths(&change), change.why_unreadable()),
        (vec!["left.cu", "right.c"], None)
    );
}

#[test]
fn both_names_of_a_rename_count_and_its_unchanged_lines_name_nothing() {
    let project = Project::with(&[
        ("add.cu", "#if __CUDA_ARCH__ >= 800\n#endif\n"),
        ("gone.hip", ""),
    ]);
    project.git(&["mv", "add.cu", "add.inc"]);
    project.git(&["rm", "-q", "gone.hip"]);
    project.commit(&[]);
    let change = last_change(&project);
    assert_eq!(
        reasons(&change, CodeKind::Cuda),
        ["add.cu: a .cu file", "add.inc: uses __CUDA_ARCH__"]
    );
    assert_eq!(reasons(&change, CodeKind::Hip), ["gone.hip: a .hip file"]);
    assert_eq!(named(&change), [""; 0]);
}

#[test]
fn odd_file_names_hide_nothing() {
    let project = Project::with(&[("k.cu", "#include \"größe und maß.h\"\n")]);
    project.write(OsStr::from_bytes(b"latin\xe9.cc"), "cudaFree(a);");
    let names = [
        "--stat.cc",
        ":(glob)*.cc",
        "line\nbreak.cc",
        "tab\t\"quote\".cc",
    ];
    names
        .iter()
        .for_each(|name| project.write(name, "cudaFree(b);"));
    project.commit(&[("größe und maß.h", "")]);
    let code = last_change(&project).code(|_, _| None);
    let found: Vec<&str> = code.cuda.iter().map(|file| &*file.path).collect();
    assert_eq!(
        found,
        [
            names[0],
            names[1],
            "größe und maß.h",
            "latin\u{fffd}.cc",
            names[2],
            names[3]
        ]
    );
}

#[test]
fn attributes_and_settings_that_hide_a_diff_hide_nothing() {
    let project = Project::with(&[(".gitattributes", "* -diff\n*.cc binary\n"), ("a.cc", "")]);
    project.git(&["config", "diff.external", "false"]);
    project.git(&["config", "diff.relative", "true"]);
    project.commit(&[("a.cc", "#if __CUDA_ARCH__ >= 860\n#endif\n")]);
    let change = last_change(&project);
    assert_eq!(
        (reasons(&change, CodeKind::Cuda).len(), named(&change)),
        (1, vec!["sm_86"])
    );
}

#[test]
fn a_submodule_pointer_is_build_code_even_if_git_is_told_to_ignore_it() {
    let modules =
        "[submodule \"cutlass\"]\npath = deps/cutlass.md\nurl = ../cutlass\nignore = all\n";
    let project = Project::with(&[(".gitmodules", modules)]);
    for commit in [absent(), project.sha("main")] {
        project.git(&[
            "update-index",
            "--add",
            "--cacheinfo",
            &format!("160000,{commit},deps/cutlass.md"),
        ]);
        project.commit_index();
        let change = last_change(&project);
        assert_eq!(
            reasons(&change, CodeKind::Build),
            ["deps/cutlass.md: a submodule"]
        );
        assert_eq!(change.why_unreadable(), None);
    }
}

#[test]
fn a_submodule_that_a_file_replaces_is_build_code() {
    let project = Project::with(&[("a.c", "")]);
    let pointer = format!("160000,{},dep", absent());
    project.git(&["update-index", "--add", "--cacheinfo", &pointer]);
    project.commit_index();
    project.commit(&[("dep", "../elsewhere")]);
    assert_eq!(
        reasons(&last_change(&project), CodeKind::Build),
        ["dep: a submodule"]
    );
}

#[test]
fn a_header_counts_if_a_kernel_that_is_new_on_the_base_includes_it() {
    let project = Project::with(&[("a.h", "")]);
    let (head, base) = (
        project.branch("change", &[("a.h", "int a;")]),
        project.commit(&[("k.cu", "#include <a.h>")]),
    );
    let mirror = project.mirror("mirror");
    let change = mirror.change(
        &mut mirror.objects().unwrap(),
        &base,
        &head,
        &merged(&mirror, &base, &head),
    );
    assert_eq!(reasons(&change, CodeKind::Cuda), ["a.h: included by k.cu"]);
}

#[test]
fn a_scanned_file_is_not_read_again_and_a_damaged_cache_is_not_believed() {
    let project = Project::with(&[
        ("k.cu", "#include \"a.h\"\n"),
        ("a.h", "#include \"b.h\"\n"),
        ("b.h", ""),
    ]);
    project.commit(&[("b.h", "int b;")]);
    let reached = ["b.h: included by k.cu through a.h"];
    assert_eq!(reasons(&last_change(&project), CodeKind::Cuda), reached);

    let cache = project.path().join(".git/weft/includes");
    fs::write(
        &cache,
        fs::read_to_string(&cache).unwrap().replace("b.h", "c.h") + "\ntorn\t",
    )
    .unwrap();
    assert_eq!(reasons(&last_change(&project), CodeKind::Cuda), reached);

    lose(&project, "HEAD:k.cu");
    lose(&project, "HEAD:a.h");
    let change = last_change(&project);
    assert_eq!(change.why_unreadable(), None);
    assert_eq!(reasons(&change, CodeKind::Cuda), reached);
}

#[test]
fn deleting_a_model_that_the_clone_lacks_is_still_a_readable_change() {
    let project = Project::with(&[("weights.onnx", "large")]);
    project.git(&["rm", "-q", "weights.onnx"]);
    project.commit(&[("a.cu", "small")]);
    lose(&project, "HEAD^:weights.onnx");
    let change = last_change(&project);
    assert_eq!(
        (paths(&change), change.why_unreadable()),
        (vec!["a.cu", "weights.onnx"], None)
    );
}

#[test]
fn a_lost_file_or_base_makes_the_change_unreadable() {
    let project = Project::with(&[]);
    let head = project.commit(&[("a.cc", "int a;"), ("b.cc", "cudaFree(p);")]);
    assert!(
        change(&project.repository(), &absent(), &head)
            .why_unreadable()
            .is_some()
    );

    lose(&project, "HEAD:a.cc");
    let change = last_change(&project);
    assert!(
        change
            .why_unreadable()
            .unwrap()
            .contains("is not in this repository")
    );
    assert_eq!(reasons(&change, CodeKind::Cuda), ["b.cc: uses cudaFree"]);
}
