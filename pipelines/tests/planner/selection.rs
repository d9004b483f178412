//! What an event and a change select, sample and add.

use crate::support::*;

const CONDITIONS: &str = "ignore: ['docs/**', '**/*.md']
triggers: {push: {branches: '**'}, schedule: [{name: nightly, cron: 0 3 * * *}, {name: weekly, cron: 0 3 * * 0}]}
x-job: &job {per: run, run: x}
jobs:
  always: *job
  docs: {<<: *job, when: {paths: 'docs/**'}}
  ops: {<<: *job, when: {paths: ['ops/**', '!ops/gen/**']}}
  cuda: {<<: *job, when: {code: cuda}}
  both: {<<: *job, when: {code: cuda, labels: [Slow, big]}}
  either: {<<: *job, when: [{branches: 'rel-*'}, {events: [weekly, merge_group]}]}
  night: {<<: *job, when: {events: schedule}}";

#[test]
fn all_keys_of_a_when_must_hold_or_one_map_of_a_list() {
    assert_eq!(case(CONDITIONS).plan().ids(), ["always"]);
    assert_eq!(
        case(CONDITIONS).changing(&[("ops/a.cu", "")]).plan().ids(),
        ["always", "ops", "cuda"]
    );
    assert_eq!(
        case(CONDITIONS)
            .changing(&[("ops/gen/a.cu", "")])
            .label("slow")
            .plan()
            .ids(),
        ["always", "cuda", "both"]
    );
    assert_eq!(
        case(CONDITIONS).on("merge_group").plan().ids(),
        ["always", "either"]
    );
    let plan = case(CONDITIONS).changing(&[KERNEL]).plan();
    assert_eq!(plan.cell("cuda").why, "src/add.cu is CUDA code");
    assert_eq!(
        plan.skipped("both"),
        "not_selected: the job's `when` is not met: there is no label Slow or big"
    );
}

#[test]
fn files_narrow_only_pull_requests_and_merge_groups() {
    let on = |event| {
        case(CONDITIONS)
            .changing(&[("README.md", "")])
            .on(event)
            .plan()
    };
    assert!(on("pull_request").ids().is_empty() && on("merge_group").ids().is_empty());
    for event in ["push", "pick", "manual"] {
        assert_eq!(
            on(event).ids(),
            ["always", "docs", "ops", "cuda"],
            "{event}"
        );
    }
    assert_eq!(on("schedule").ids()[4..], ["night"]);
    assert_eq!(on("weekly").ids()[4..], ["either", "night"]);
    let narrow = CONDITIONS.replace("push: {", "push: {narrow: true, ");
    assert_eq!(case(&narrow).on("push").plan().ids(), ["always"]);
}

#[test]
fn an_ignored_change_selects_just_the_jobs_whose_paths_match() {
    assert_eq!(
        case(CONDITIONS)
            .changing(&[("docs/a.txt", "")])
            .plan()
            .ids(),
        ["docs"]
    );
    assert_eq!(
        case(CONDITIONS)
            .changing(&[("docs/a.txt", ""), PLAIN])
            .plan()
            .ids(),
        ["always", "docs"]
    );
    assert_eq!(case(CONDITIONS).changing(&[]).plan().ids(), ["always"]);
}

#[test]
fn a_pull_request_into_a_release_branch_is_a_pick() {
    let rest = "triggers: {pull_request: {cells: sm_80}, pick: {cells: sm>=80}}\njobs: {a: {run: x, when: {paths: none}}}";
    let pipeline = nvidia("sm_75, sm_80, sm_90", "", rest);
    assert_eq!(
        case(&pipeline).branch("release/2.1").plan().ids(),
        ["a/sm_80", "a/sm_90"]
    );
    assert!(
        case(&format!("{pipeline}\nreleases: {{branches: 'v*'}}"))
            .branch("release/2.1")
            .plan()
            .ids()
            .is_empty()
    );
}

#[test]
fn a_trigger_can_be_off_skip_drafts_or_watch_other_branches() {
    let pipeline =
        "triggers: {manual: false, pull_request: {drafts: false}}\njobs: {a: {per: run, run: x}}";
    assert_eq!(
        case(pipeline).on("manual").plan().skipped("a"),
        "not_selected: the trigger manual is off"
    );
    assert_eq!(
        case(pipeline).on("schedule").plan().skipped("a"),
        "not_selected: the trigger schedule is off"
    );
    assert_eq!(
        case(pipeline)
            .with(|it| it.draft = true)
            .plan()
            .skipped("a"),
        "not_selected: the pull request is a draft"
    );
    assert_has(
        case(pipeline)
            .on("push")
            .branch("topic")
            .plan()
            .skipped("a"),
        "topic is not among the branches",
    );
    assert_eq!(
        case(pipeline).on("push").branch("rel-1").plan().ids(),
        ["a"]
    );
}

#[test]
fn everything_runs_if_the_change_cannot_be_read() {
    let rest = "triggers: {pull_request: {cells: sm_75, cover: each}}\njobs: {a: {run: x, when: {paths: none}}}";
    let plan = case(&format!("{TWO_VENDORS}{rest}")).unreadable().plan();
    assert_eq!((plan.ids().len(), plan.guarded().len()), (4, 2));
    assert_has(plan.warnings(), "everything runs: the clone is shallow");
}

#[test]
fn a_named_architecture_runs_unless_ignore_or_its_jobs_when_left_it_out() {
    let rest = "ignore: 'bench/**'\ntriggers: {pull_request: {cells: sm_75}}
jobs: {a: {run: x}, b: {run: x, when: {paths: none}}}";
    let pipeline = format!("{TWO_VENDORS}{rest}");
    let plan = case(&pipeline)
        .title("Tune GFX942")
        .changing(&[("a.c", "// SM90 only")])
        .plan();
    assert_eq!(
        plan.ids(),
        [
            "a/sm_75/cuda-12.8",
            "a/sm_90/cuda-12.8",
            "a/gfx942/rocm-6.4"
        ]
    );
    assert_eq!(plan.cell("a/gfx942/rocm-6.4").why, "the title names gfx942");
    assert!(
        case(&pipeline)
            .title("sm_90")
            .changing(&[("bench/a.c", "")])
            .plan()
            .ids()
            .is_empty()
    );
    let silent = [("notes.md", "sm_90"), (".weft.yml", "sm_90")];
    assert_eq!(
        case(&pipeline).changing(&silent).plan().ids(),
        ["a/sm_75/cuda-12.8"]
    );
}

#[test]
fn labels_and_comments_ask_for_cells() {
    let pipeline = format!(
        "{TWO_VENDORS}triggers: {{pull_request: false}}\njobs: {{a: {{run: x, shards: 2, only: amd}}}}"
    );
    let plan = case(&pipeline)
        .label("weft:cdna3")
        .label("weft:amper")
        .label("bug")
        .plan();
    assert_eq!(
        plan.ids(),
        ["a/gfx942/rocm-6.4/shard=1", "a/gfx942/rocm-6.4/shard=2"]
    );
    assert_has(plan.warnings(), "did you mean `ampere`?");
    let asked = case(&pipeline)
        .with(|it| {
            it.requested
                .push("a/gfx90a/rocm-6.4/shard=2".parse().unwrap())
        })
        .plan();
    assert_eq!(
        asked.ids(),
        ["a/gfx90a/rocm-6.4/shard=1", "a/gfx90a/rocm-6.4/shard=2"]
    );
}

#[test]
fn cells_that_a_change_adds_or_redefines_run() {
    let jobs = "triggers: {pull_request: false}
jobs: {a: {run: one}, b: {run: two}, all: {per: run, run: x, needs: a}}";
    let base = nvidia("sm_80", "", jobs);
    let planned = |head: &str| case(head).base(Some(&base)).plan().ids().join(" ");
    assert_eq!(
        planned(&format!("# a comment\n{base}\nignore: docs/**")),
        ""
    );
    assert_eq!(planned(&base.replace("two", "three")), "b/sm_80");
    assert_eq!(
        planned(&base.replace("sm_80", "sm_80, sm_90")),
        "a/sm_90 b/sm_90"
    );
    assert_eq!(
        planned(&format!(
            "{base}\nworkarounds: [{{cells: job=a, issue: i, expect_failure: '*'}}]"
        )),
        "a/sm_80"
    );
    let unsupported = format!("{base}\nunsupported: [{{cells: job=b, reason: r}}]");
    assert_eq!(
        case(&base).base(Some(&unsupported)).plan().ids(),
        ["b/sm_80"]
    );
    assert_eq!(case(&base).base(None).plan().ids().len(), 3);
}

#[test]
fn a_sample_reuses_the_builds_that_its_tests_need() {
    let rest = "triggers: {pull_request: {cover: each}}
jobs: {build: {run: x}, test: {run: x, needs: build, except: sm_75, shards: 2}, lint: {per: run, run: x}}";
    let plan = case(&nvidia(
        "sm_75, sm_80, sm_86, sm_90",
        "11.8, 12.4, 12.8",
        rest,
    ))
    .plan();
    let counts = ["build", "test", "lint"].map(|job| plan.ids_where(|cell| cell.job == job).len());
    assert_eq!(counts, [4, 3 * 2, 1]);
}

#[test]
fn pairs_take_far_fewer_cells_than_the_whole() {
    let rest = "triggers: {pull_request: {cover: pairs}}\njobs: {a: {run: x, matrix: {p: [1, 2, 3], q: [1, 2, 3]}}}";
    let plan = case(&nvidia(
        "sm_75, sm_80, sm_86, sm_90",
        "11.8, 12.4, 12.8",
        rest,
    ))
    .plan();
    assert!(
        (12..=16).contains(&plan.ids().len()),
        "{} of 108",
        plan.ids().len()
    );
}
