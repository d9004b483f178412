use super::{Project, absent};
use crate::{Error, Merge, Repository, Sha};

#[track_caller]
pub(super) fn merged(repository: &Repository, base: &Sha, head: &Sha) -> Sha {
    match repository.merge(base, head).unwrap() {
        Merge::Clean { commit, .. } => commit,
        conflict @ Merge::Conflict { .. } => panic!("{conflict:?}"),
    }
}

#[test]
fn a_merge_equals_a_maintainers_and_is_the_same_commit_on_every_mirror() {
    let project = Project::with(&[("a.c", "1\n2\n3\n4\n5\n6\n7\n8\n")]);
    let head = project.branch("change", &[("a.c", "one\n2\n3\n4\n5\n6\n7\n8\n")]);
    project.git(&["mv", "a.c", "b.c"]);
    let base = project.commit(&[("b.c", "1\n2\n3\n4\n5\n6\n7\neight\n")]);
    let (one, other) = (project.mirror("one"), project.mirror("other"));

    let commit = merged(&one, &base, &head);
    assert_eq!(merged(&other, &base, &head), commit);
    assert_eq!(
        one.first_parents(&commit, 2).unwrap(),
        [commit.clone(), base]
    );
    assert_eq!(one.resolve(&format!("{commit}^2")).unwrap(), Some(head));
    project.git(&["merge", "-q", "--no-edit", "change"]);
    assert_eq!(one.tree(&commit).unwrap(), project.sha("HEAD^{tree}"));
}

#[test]
fn a_conflict_names_its_files_as_they_are_spelt() {
    let files =
        |content| ["a b.c", "line\nbreak.c", "naïve \"quoted\".c"].map(|name| (name, content));
    let project = Project::with(&files("0\n"));
    let (head, base) = (
        project.branch("change", &files("1\n")),
        project.commit(&files("2\n")),
    );
    let conflict = Merge::Conflict {
        files: files("").map(|(name, _)| name.to_owned()).into(),
    };
    assert_eq!(
        project.mirror("mirror").merge(&base, &head).unwrap(),
        conflict
    );
}

#[test]
fn a_mirror_merges_under_the_attributes_of_the_base() {
    let project = Project::with(&[
        ("docs/.gitattributes", "NEWS merge=union\n"),
        ("docs/NEWS", ""),
    ]);
    let (head, base) = (
        project.branch("change", &[("docs/NEWS", "a\n")]),
        project.commit(&[("docs/NEWS", "b\n")]),
    );
    let mirror = project.mirror("mirror");
    let news = format!("{}:docs/NEWS", merged(&mirror, &base, &head));
    assert_eq!(
        mirror
            .objects()
            .unwrap()
            .read(&news, 100)
            .unwrap()
            .unwrap()
            .bytes,
        b"b\na\n"
    );
}

#[test]
fn a_missing_or_unrelated_commit_is_an_error_and_not_a_conflict() {
    let project = Project::with(&[("a.c", "")]);
    let (repository, base) = (project.repository(), project.sha("main"));
    assert!(matches!(
        repository.merge(&base, &absent()),
        Err(Error::Missing(_))
    ));
    project.git(&["checkout", "-q", "--orphan", "other"]);
    assert!(matches!(
        repository.merge(&base, &project.commit(&[])),
        Err(Error::Unrelated(..))
    ));
}

#[test]
fn a_merge_with_scratch_objects_leaves_no_trace() {
    let project = Project::with(&[("a.c", "")]);
    let (head, base) = (
        project.branch("change", &[("b.c", "b")]),
        project.commit(&[("c.c", "c")]),
    );
    let objects = project.git(&["count-objects"]);
    let scratch = project.repository().with_scratch_objects().unwrap();
    assert_eq!(
        scratch
            .files(&merged(&scratch, &base, &head))
            .unwrap()
            .len(),
        3
    );
    assert_eq!(project.git(&["count-objects"]), objects);
}

#[test]
fn a_pack_carries_a_merge_to_a_mirror_that_has_only_the_base() {
    let project = Project::with(&[("a.c", "")]);
    let (base, other) = (project.commit(&[("c.c", "c")]), project.mirror("other"));
    let (head, one) = (
        project.branch("change", &[("b.c", "b")]),
        project.mirror("one"),
    );
    let commit = merged(&one, &base, &head);
    let mut pack = Vec::new();
    one.write_pack(&commit, &[base], &mut pack).unwrap();

    assert!(other.read_pack(&pack[..pack.len() - 30]).is_err());
    assert_eq!(other.resolve(commit.as_str()).unwrap(), None);
    other.read_pack(&pack[..]).unwrap();
    assert_eq!(other.files(&commit).unwrap(), one.files(&commit).unwrap());
    assert!(one.write_pack(&absent(), &[], &mut Vec::new()).is_err());
}
