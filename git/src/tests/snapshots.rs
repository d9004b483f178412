use std::fs;

use tempfile::TempDir;

use super::Project;
use crate::{Sha, SnapshotStore};

fn head(project: &Project) -> Sha {
    project.git(&["rev-parse", "HEAD"]).parse().unwrap()
}

/// How many objects the pack holds.
fn send(project: &Project, commit: &Sha, have: &[Sha], store: &mut SnapshotStore) -> u32 {
    let mut pack = tempfile::NamedTempFile::new().unwrap();
    project
        .repository()
        .write_snapshot(commit, have, &mut pack)
        .unwrap();
    store.add(commit, pack.path()).unwrap();
    u32::from_be_bytes(fs::read(pack.path()).unwrap()[8..12].try_into().unwrap())
}

#[test]
fn a_snapshot_holds_one_commit_less_what_the_store_has() {
    let project = Project::with(&[("key", "removed since"), ("src/a.c", "one")]);
    project.git(&["rm", "-q", "key"]);
    project.commit(&[("b.c", "old")]);
    let old = head(&project);
    project.commit(&[("b.c", "new")]);
    let (new, folder) = (head(&project), TempDir::new().unwrap());
    let mut store = SnapshotStore::open(&folder.path().join("store")).unwrap();

    assert_eq!(
        send(&project, &new, &[], &mut store),
        5,
        "a commit, two trees and two files"
    );
    let unknown = "1".repeat(40).parse().unwrap();
    assert_eq!(
        send(&project, &old, &[unknown, new.clone()], &mut store),
        3,
        "a commit, a tree and a file"
    );

    let store = SnapshotStore::open(&folder.path().join("store")).unwrap();
    assert_eq!(store.commits(), [new, old.clone()]);
    store.check_out(&old, folder.path()).unwrap();
    assert_eq!(
        ["b.c", "src/a.c"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap()),
        ["old", "one"]
    );
}

#[test]
fn a_path_leads_to_the_submodule_that_holds_it_however_gitmodules_was_saved() {
    let listed =
        "\u{feff}[submodule \"a.b\"]\r\n\tpath = third party/cub\r\n\turl = ../cub.git \r\n";
    let project = Project::with(&[(".gitmodules", listed), ("third party/README", "")]);
    let pinned = "2".repeat(40);
    project.git(&[
        "update-index",
        "--add",
        "--cacheinfo",
        &format!("160000,{pinned},third party/cub"),
    ]);
    project.git(&["commit", "-qm", "Add cub"]);
    let holding = |path| {
        project
            .repository()
            .submodule_holding(&head(&project), path)
            .unwrap()
    };

    let found = holding("third party/cub/include/cub.h").unwrap();
    assert_eq!(
        (found.commit.as_str(), found.url.as_deref()),
        (pinned.as_str(), Some("../cub.git"))
    );
    assert_eq!(holding("third party/cub"), Some(found));
    for outside in [
        "",
        "third party",
        "third party/README",
        "third party/cubs",
        "../x",
        "/third party/cub",
    ] {
        assert_eq!(holding(outside), None, "{outside}");
    }
}
