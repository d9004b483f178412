use std::os::unix::fs::symlink;

use super::{Project, absent};
use crate::{Error, Repository};

#[test]
fn a_repository_is_found_from_a_subfolder_a_linked_tree_and_a_bare_mirror() {
    let project = Project::with(&[("src/a.c", "")]);
    let top = project.path().canonicalize().unwrap();
    assert_eq!(
        Repository::discover(top.join("src")).unwrap().work_tree(),
        Some(&*top)
    );

    project.git(&["worktree", "add", "-q", "../linked"]);
    let linked = Repository::discover(top.join("../linked")).unwrap();
    assert_eq!(linked.common_dir(), top.join(".git"));
    assert_eq!(linked.current_branch().unwrap().unwrap(), "linked");

    let bare = Repository::discover(project.mirror("mirror").git_dir()).unwrap();
    assert!(matches!(bare.snapshot_work_tree(), Err(Error::NoWorkTree)));
    assert!(matches!(
        Repository::discover(top.join("absent")),
        Err(Error::NotARepository(_))
    ));
}

#[test]
fn only_a_commit_that_is_here_resolves() {
    let project = Project::with(&[("a.c", "")]);
    project.git(&["tag", "-a", "-m", "One", "v1"]);
    let repository = project.repository();
    assert_eq!(repository.resolve("v1").unwrap(), Some(project.sha("main")));
    for odd in [
        "",
        "--all",
        "-h",
        "main~9",
        "main:a.c",
        "main..main",
        "^main",
        "a\0b",
        "a\nb",
        absent().as_str(),
    ] {
        assert_eq!(repository.resolve(odd).unwrap(), None, "{odd:?}");
    }
}

#[test]
fn the_default_branch_is_the_one_that_origin_names() {
    let project = Project::with(&[]);
    let (main, next) = (project.sha("main"), project.branch("next", &[]));
    project.git(&["checkout", "-q", "-b", "work"]);
    assert_eq!(
        project.repository().default_branch().unwrap(),
        Some(("main".to_owned(), main))
    );
    project.git(&["update-ref", "refs/remotes/origin/stable", "next"]);
    project.git(&[
        "symbolic-ref",
        "refs/remotes/origin/HEAD",
        "refs/remotes/origin/stable",
    ]);
    assert_eq!(
        project.repository().default_branch().unwrap(),
        Some(("stable".to_owned(), next))
    );
}

#[test]
fn remotes_are_listed_in_the_order_in_which_they_were_added() {
    let project = Project::with(&[]);
    let listed = || {
        crate::Whereabouts::of(project.repository().work_tree().unwrap())
            .unwrap()
            .remotes
    };
    assert_eq!(listed(), []);
    let remotes = [
        ("up.stream", "/srv/my kernels"),
        ("origin", "git@git.example:acme/kernels"),
    ];
    remotes
        .iter()
        .for_each(|(name, url)| drop(project.git(&["remote", "add", name, url])));
    assert_eq!(
        listed(),
        remotes.map(|(name, url)| (name.into(), url.into()))
    );
}

#[test]
fn a_snapshot_holds_unsaved_work_and_leaves_the_index_alone() {
    let project = Project::with(&[(".gitignore", "build/\n"), ("gone.c", "")]);
    let repository = project.repository().with_scratch_objects().unwrap();
    assert_eq!(
        repository.snapshot_work_tree().unwrap(),
        project.sha("main")
    );

    project.write("new.cu", "");
    project.write("build/a.o", "");
    std::fs::remove_file(project.path().join("gone.c")).unwrap();
    let status = project.git(&["status", "--short"]);
    let files = repository
        .files(&repository.snapshot_work_tree().unwrap())
        .unwrap();
    assert_eq!(
        files.iter().map(|file| &file.path).collect::<Vec<_>>(),
        [".gitignore", "new.cu"]
    );
    assert_eq!(project.git(&["status", "--short"]), status);
}

#[test]
fn a_pipeline_may_be_a_link_but_only_within_its_commit() {
    let project = Project::with(&[("ci/weft.yml", "linked"), (".weft.yaml", "second")]);
    let read = |commit| {
        project
            .repository()
            .read_pipeline(&commit)
            .map(|file| file.map(|file| file.bytes))
    };
    let link = project.path().join(".weft.yml");
    symlink("ci/weft.yml", &link).unwrap();
    assert_eq!(read(project.commit(&[])).unwrap().unwrap(), b"linked");

    project.write("../outside.yml", "outside");
    std::fs::remove_file(&link).unwrap();
    symlink("../outside.yml", &link).unwrap();
    assert_eq!(read(project.commit(&[])).unwrap().unwrap(), b"second");
    project.git(&["rm", "-q", ".weft.yaml"]);
    assert_eq!(read(project.commit(&[])).unwrap(), None);
    assert!(matches!(read(absent()), Err(Error::Missing(_))));
}

#[test]
fn a_commits_time_is_its_committers() {
    let project = Project::with(&[]);
    let now = project.clock.get();
    project.git(&[
        "commit",
        "-q",
        "--allow-empty",
        "-m",
        "Old work",
        "--date",
        "2001-01-01T00:00:00Z",
    ]);
    assert_eq!(
        project
            .repository()
            .commit_time(&project.sha("main"))
            .unwrap(),
        now
    );
    assert!(project.repository().commit_time(&super::absent()).is_err());
}
