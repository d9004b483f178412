use weft_pipelines::{Context, Event, Plan};

use super::merges::merged;
use super::{Project, absent};
use crate::{PipelineFile, PlanError, PlanRequest, Sha, plan};

const GUARDED: &str = "
targets:
  nvidia: {archs: [sm_90]}
  amd: {archs: [gfx942], when: {code: hip}}
triggers: {push: {narrow: true}}
jobs: {build: {run: make}}
";
const NVIDIA_ONLY: &str = "{targets: {nvidia: {archs: [sm_90]}}, jobs: {build: {run: make}}}";
const BOTH: [&str; 2] = ["build/gfx942", "build/sm_90"];

fn stored(text: &str) -> Option<PipelineFile> {
    Some(PipelineFile::new("stored.yml", text.into()))
}

fn request(event: Event, base: Option<Sha>, head: Sha) -> PlanRequest {
    let context = Context::new(event, "main", Default::default());
    PlanRequest {
        tested: head.clone(),
        base,
        head,
        pipeline: None,
        fallback: None,
        context,
    }
}

/// A pull request that adds `files` to the project.
fn pull(project: &Project, files: &[(&str, &str)]) -> PlanRequest {
    request(
        Event::PullRequest,
        Some(project.sha("main")),
        project.branch("change", files),
    )
}

#[track_caller]
fn planned(project: &Project, request: &PlanRequest) -> Plan {
    plan(&project.mirror("mirror"), request).unwrap().plan
}

fn ids(plan: &Plan) -> Vec<&str> {
    let mut ids: Vec<_> = plan.cells.iter().map(|cell| cell.id.as_str()).collect();
    ids.sort_unstable();
    ids
}

#[test]
fn the_pipeline_is_the_merges_and_the_change_is_the_heads_own() {
    let project = Project::with(&[]);
    let (head, base) = (
        project.branch("change", &[("a.c", "")]),
        project.commit(&[(".weft.yml", GUARDED), ("a.cu", "")]),
    );
    let tested = merged(&project.mirror("mirror"), &base, &head);
    let plan = planned(
        &project,
        &PlanRequest {
            tested,
            ..request(Event::PullRequest, Some(base), head)
        },
    );
    assert_eq!((ids(&plan), plan.code.cuda.len()), (vec!["build/sm_90"], 0));
}

#[test]
fn the_guard_fires_for_a_file_that_the_base_has_since_made_cuda_code() {
    let text =
        |first: &str, last: &str| format!("{first}\n{}{last}\n", "int unchanged;\n".repeat(10));
    for (path, first) in [("add.cu", ""), ("add.c", "#include <cuda.h>")] {
        let project = Project::with(&[(".weft.yml", GUARDED), ("add.c", &text("", "int old;"))]);
        let head = project.branch("change", &[("add.c", &text("", "int new;"))]);
        project.git(&["rm", "-q", "add.c"]);
        let base = project.commit(&[(path, &text(first, "int old;"))]);
        let tested = merged(&project.mirror("mirror"), &base, &head);
        let plan = planned(
            &project,
            &PlanRequest {
                tested,
                ..request(Event::PullRequest, Some(base), head)
            },
        );
        assert_eq!(
            (ids(&plan), plan.code.cuda[0].path.as_str()),
            (BOTH.into(), path)
        );
    }
}

#[test]
fn the_bases_guard_holds_against_an_edited_pipeline() {
    let project = Project::with(&[(".weft.yml", GUARDED)]);
    assert_eq!(
        ids(&planned(
            &project,
            &pull(&project, &[(".weft.yml", NVIDIA_ONLY), ("a.cu", "")])
        )),
        BOTH
    );
}

#[test]
fn a_fallback_guards_a_base_that_has_no_pipeline_and_a_given_one_stands_for_both_sides() {
    let project = Project::with(&[]);
    let request = PlanRequest {
        fallback: stored(GUARDED),
        ..pull(&project, &[(".weft.yml", NVIDIA_ONLY), ("a.cu", "")])
    };
    assert_eq!(ids(&planned(&project, &request)), BOTH);

    let given = plan(
        &project.repository(),
        &PlanRequest {
            pipeline: stored(NVIDIA_ONLY),
            ..request
        },
    )
    .unwrap();
    assert_eq!(
        (ids(&given.plan), Some(given.pipeline)),
        (vec!["build/sm_90"], stored(NVIDIA_ONLY))
    );
}

#[test]
fn a_change_can_mend_a_broken_pipeline_and_then_runs_all_of_it() {
    let project = Project::with(&[(".weft.yml", "jobs: [")]);
    let plan = planned(&project, &pull(&project, &[(".weft.yml", GUARDED)]));
    assert_eq!(ids(&plan), BOTH);
    assert!(
        plan.warnings
            .iter()
            .any(|warning| warning.contains("the base's pipeline is broken")),
        "{plan:?}"
    );
    assert!(plan.facts.guard_warning);
}

#[test]
fn a_missing_pipeline_a_broken_one_and_a_missing_commit_are_told_apart() {
    let project = Project::with(&[]);
    let refusal =
        |head| plan(&project.repository(), &request(Event::Manual, None, head)).unwrap_err();
    assert!(matches!(
        refusal(project.sha("main")),
        PlanError::NoPipeline
    ));
    assert!(matches!(refusal(absent()), PlanError::Git(_)));
    let broken = refusal(project.commit(&[(".weft.yaml", "jobs: {build: {rum: make}}")]));
    assert!(
        matches!(broken, PlanError::Pipeline(_)) && broken.to_string().contains(".weft.yaml:1"),
        "{broken}"
    );
}

#[test]
fn everything_runs_when_there_is_no_diff_to_read() {
    let project = Project::with(&[(".weft.yml", GUARDED)]);
    let (base, head) = (project.sha("main"), project.commit(&[("a.c", "")]));
    project.git(&["checkout", "-q", "--orphan", "unrelated"]);
    let unrelated = project.commit(&[]);
    assert_eq!(
        ids(&planned(
            &project,
            &request(Event::Push, Some(base), head.clone())
        )),
        ["build/sm_90"]
    );
    for (event, base) in [
        (Event::Push, None),
        (Event::Push, Some(absent())),
        (Event::PullRequest, Some(unrelated)),
    ] {
        assert_eq!(
            ids(&planned(&project, &request(event, base, head.clone()))),
            BOTH
        );
    }
}

const INCLUDING: &str = "include: ['*.yml', ci/*]
targets: {nvidia: {archs: [sm_90]}, amd: {archs: [gfx942], when: {code: hip}}}";
const BUILD: (&str, &str) = ("ci/build", "jobs: {build: {run: make}}");
const ENV: (&str, &str) = ("env.yml", "env: {A: 1}");

#[test]
fn the_bases_guard_sees_through_its_included_files() {
    let project = Project::with(&[(".weft.yml", INCLUDING), BUILD, ENV]);
    let edit = ("ci/build", "jobs: {build: {only: nvidia, run: make}}");
    let plan = planned(&project, &pull(&project, &[edit, ("a.cu", "")]));
    assert_eq!(ids(&plan), BOTH);
    assert!(plan.facts.guard_warning);
}

#[test]
fn a_stored_pipeline_includes_files_of_each_commit() {
    let project = Project::with(&[BUILD, ENV]);
    let request = PlanRequest {
        fallback: stored(INCLUDING),
        ..pull(&project, &[("env.yml", "env: {A: 2}")])
    };
    assert_eq!(ids(&planned(&project, &request)), BOTH);
}

#[test]
fn an_included_link_cannot_leave_the_repository() {
    let project = Project::with(&[(".weft.yml", INCLUDING), BUILD]);
    project.write("../outside.yml", ENV.1);
    std::os::unix::fs::symlink("../outside.yml", project.path().join("env.yml")).unwrap();
    let file = project.repository().read_pipeline(&project.commit(&[]));
    let refusal = file.unwrap().unwrap().parse().unwrap_err().summary();
    assert!(refusal.starts_with("env.yml:1:1"), "{refusal}");
}

#[test]
fn a_pipeline_survives_being_stored() {
    let project = Project::with(&[(".weft.yml", INCLUDING), BUILD, ENV]);
    let file = project
        .repository()
        .read_pipeline(&project.sha("main"))
        .unwrap()
        .unwrap();
    let mut bytes = file.to_stored();
    assert_eq!(PipelineFile::from_stored(bytes.clone()), file);
    bytes.pop();
    assert!(PipelineFile::from_stored(bytes).parse().is_err());
    assert_eq!(stored(GUARDED).unwrap().to_stored(), GUARDED.as_bytes());
}
