use std::fs;

use super::{Project, absent};
use crate::Sha;

const WORDS: [&str; 4] = ["WEFT_PR", "WEFT_PR_TITLE", "WEFT_BRANCH", "a.b(c)"];

fn tree(project: &Project, files: &[(&str, &str)]) -> Sha {
    project.repository().tree(&project.commit(files)).unwrap()
}

fn found(project: &Project, tree: &Sha) -> Vec<String> {
    let words = project.mirror("mirror").words_in(tree, &WORDS).unwrap();
    assert_eq!(project.repository().words_in(tree, &WORDS).unwrap(), words);
    words.into_iter().collect()
}

#[test]
fn the_longest_word_counts_in_any_file_but_the_pipeline() {
    let project = Project::with(&[
        (".gitattributes", "* binary\n"),
        (".weft.yml", "WEFT_BRANCH"),
    ]);
    project.git(&["config", "grep.lineNumber", "true"]);
    let after = |files| found(&project, &tree(&project, files));
    assert!(after(&[(".weft.yaml", "WEFT_PR"), ("near", "axbc weft_pr")]).is_empty());
    assert_eq!(after(&[("a.sh", "echo $WEFT_PR_TITLE")]), ["WEFT_PR_TITLE"]);
    assert_eq!(
        after(&[("b.bin", "\0WEFT_PR_TITLE\0WEFT_PR_T")]),
        ["WEFT_PR", "WEFT_PR_TITLE"]
    );
    assert_eq!(after(&[("sub/.weft.yml", "a.b(c)WEFT_BRANCH")]).len(), 4);
}

#[test]
fn no_words_are_in_no_tree_and_an_unreadable_tree_is_an_error() {
    let project = Project::with(&[]);
    let tree = tree(&project, &[("a.sh", "WEFT_PR\n")]);
    let repository = project.repository();
    assert!(
        repository
            .words_in(&tree, &["", "WEFT_PR\n"])
            .unwrap()
            .is_empty()
    );
    assert!(repository.words_in(&absent(), &WORDS).is_err());
    assert!(repository.changes_words(&tree, &absent(), &WORDS).is_err());
    fs::remove_file(super::loose_object(&repository, &project.sha("HEAD:a.sh"))).unwrap();
    assert!(repository.words_in(&tree, &WORDS).is_err());
}

#[test]
fn only_an_edit_near_a_word_can_change_the_words() {
    let project = Project::with(&[(".gitattributes", "* binary\n"), ("z.sh", "WEFT_PR\none\n")]);
    let changes = |files: &[(&str, &str)]| {
        let old = project.sha("HEAD^{tree}");
        project
            .repository()
            .changes_words(&old, &tree(&project, files), &WORDS)
            .unwrap()
    };
    assert!(!changes(&[
        ("z.sh", "WEFT_PR\ntwo\n"),
        (".weft.yml", "WEFT_BRANCH")
    ]));
    assert!(changes(&[
        ("a.c", "first"),
        ("z.sh", "WEFT_PR_TITLE\ntwo\n")
    ]));
    assert!(changes(&[("deep/b.bin", "\0\0WEFT_BRANCH")]));
    fs::remove_file(project.path().join("z.sh")).unwrap();
    assert!(changes(&[]));

    std::os::unix::fs::symlink("WEFT_PR", project.path().join("link")).unwrap();
    project.commit(&[]);
    fs::remove_file(project.path().join("link")).unwrap();
    assert!(changes(&[("link", "WEFT_PR")]));
}
