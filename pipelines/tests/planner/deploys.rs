//! Jobs that act on the world, and the events and inputs that start them.

use std::collections::BTreeMap;

use weft_pipelines::{Event, Reuse};

use crate::support::*;

const PUBLISH: &str = "jobs:
  check: {per: run, run: x}
  publish: {per: run, run: x, deploy: true, secrets: KEY, when: {events: push, branches: main}}
  tell: {per: run, run: x, needs: publish}
";

#[test]
fn a_deploy_job_runs_where_its_when_holds_and_is_never_reused() {
    let plan = case(PUBLISH).on("push").plan();
    assert_eq!(plan.ids(), ["check", "publish", "tell"]);
    let spec = &plan.cell("publish").spec;
    assert!(spec.deploy && spec.reuse == Reuse::Never);
    assert!(parse(PUBLISH).has_deploy_jobs());
}

#[test]
fn nothing_draws_a_deploy_job_in() {
    let guarded = format!("guards: {{all: {{require: all}}}}\n{PUBLISH}");
    for (name, case) in [
        (
            "label",
            case(PUBLISH).label("weft:all").label("weft:job=publish"),
        ),
        (
            "edit",
            case(&format!("env: {{A: 1}}\n{PUBLISH}")).base(Some(PUBLISH)),
        ),
        ("new pipeline", case(PUBLISH).base(None)),
        ("guard", case(&guarded)),
        ("the base's guard", case(PUBLISH).base(Some(&guarded))),
        ("other branch", case(PUBLISH).on("push").branch("rel-1")),
        (
            "bisection",
            case(PUBLISH).on("push").with(|it| it.may_deploy = false),
        ),
    ] {
        let plan = case.plan();
        assert_eq!(plan.ids(), ["check"], "{name}");
        assert_has(plan.skipped("publish"), "unsupported: a deploy job");
        assert_has(plan.skipped("tell"), "needs: needs publish");
    }
}

#[test]
fn the_base_branchs_deploy_job_is_not_imported() {
    let base = "guards: {all: {require: all}}
jobs:
  preview: {per: run, run: x, deploy: true, when: {events: pull_request}}
  visit: {per: run, run: x, needs: preview}";
    assert_eq!(
        case("jobs: {a: {per: run, run: x}}")
            .base(Some(base))
            .plan()
            .ids(),
        ["a"]
    );
}

#[test]
fn a_deploy_job_is_neither_sampled_nor_probed() {
    let text = "triggers: {schedule: {name: night, cron: 0 3 * * *, cover: each}}
workarounds: {cells: all, issue: '#1', env: {A: 1}}
jobs: {up: {per: run, run: x, deploy: true, when: {events: night}, matrix: {a: [1, 2], b: [1, 2]}}}";
    assert_eq!(case(text).on("night").plan().ids().len(), 4);
}

#[test]
fn a_deploy_job_must_say_where_it_runs_and_run_once() {
    for (keys, expected) in [
        ("", "needs `events`"),
        ("when: [{events: push}, {branches: main}]", "needs `events`"),
        (
            "when: {events: push}, overrides: {cells: all, when: {labels: x}}",
            "needs `events`",
        ),
        ("when: {events: push}, retries: 1", "remove `retries`"),
        ("when: {events: push}, reuse: auto", "remove `reuse`"),
        (
            "when: {events: push}, overrides: {cells: all, deploy: false}",
            "cannot change `deploy`",
        ),
    ] {
        assert_has(
            errors_of(&format!(
                "jobs: {{a: {{per: run, run: x, deploy: true, {keys}}}}}"
            )),
            expected,
        );
    }
}

#[test]
fn an_edit_tries_another_events_job_only_before_the_merge() {
    let plain = PUBLISH
        .replace("deploy: true, ", "")
        .replace("events: push", "events: manual");
    let plain = plain.replace(", needs: publish", "");
    let edit = || case(&format!("env: {{A: 1}}\n{plain}")).base(Some(&plain));
    assert_eq!(edit().on("push").plan().ids(), ["check", "tell"]);
    assert_eq!(edit().base(None).on("push").plan().ids(), ["check", "tell"]);
    let plan = edit().plan();
    assert_eq!(plan.ids(), ["check", "publish", "tell"]);
    assert_has(plan.warnings(), "jobs with secrets run although");
    assert_has(warnings_of(&plain), "add `deploy: true`");
    assert_eq!(warnings_of(PUBLISH), "");
}

#[test]
fn a_tag_is_off_unless_given_and_is_on_no_branch() {
    let jobs = "jobs:
  a: {per: run, run: x, when: {events: tag}}
  b: {per: run, run: x, when: {branches: '!x'}}";
    assert!(!parse(jobs).runs_on_tag("v1"));
    let text = format!("triggers: {{tag: {{names: ['v*'], fail_fast: true}}}}\n{jobs}");
    assert!(parse(&text).runs_on_tag("v1") && !parse(&text).runs_on_tag("nightly"));
    let plan = case(&text).on("tag").branch("").plan();
    assert_eq!(plan.ids(), ["a"]);
    assert!(plan.0.facts.fail_fast && !case(&text).plan().0.facts.fail_fast);
    assert_has(
        warnings_of(&jobs.replace("!x", "refs/tags/v*")),
        "never matches a tag",
    );
}

#[test]
fn a_tag_leaves_out_what_its_branch_does_not_support() {
    let text = "triggers: {tag: true}
unsupported: [{cells: job=rtx, branches: 'rel-*', reason: Dropped}]
jobs:
  test: {per: run, run: x}
  rtx: {per: run, run: x}
  docs: {per: run, run: x, when: {branches: 'rel-*'}}";
    let made_on = |branch: &str| {
        let tag = case(text).on("tag").branch("");
        tag.with(|it| it.tag_branch = Some(branch.into())).plan()
    };
    assert_eq!(made_on("rel-1").ids(), ["test"]);
    assert_eq!(made_on("rel-1").skipped("rtx"), "unsupported: Dropped");
    assert!(made_on("main").ids().contains(&"rtx"));
}

#[test]
fn a_schedule_may_be_called_tag_while_that_trigger_is_off() {
    let text = "triggers: {schedule: {name: tag, cron: 0 3 * * *}}
jobs: {a: {per: run, run: x, when: {events: tag}}}";
    let plan = case(text)
        .with(|it| it.event = Event::Schedule(Some("tag".into())))
        .plan();
    assert_eq!(plan.ids(), ["a"]);
    assert_has(
        errors_of(&text.replace("{schedule", "{tag: true, schedule")),
        "name of a trigger",
    );
}

const INPUTS: &str =
    "triggers: {manual: {inputs: {dry-run: {default: on, options: [on, off]}, note: }}}
jobs:
  a: {per: run, run: x}
  b: {per: run, run: x, when: {inputs: {dry-run: off}}}";

fn given(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs
        .iter()
        .map(|&(name, value)| (name.into(), value.into()))
        .collect()
}

#[test]
fn inputs_arrive_as_text_and_can_select_a_job() {
    let plan = case(INPUTS).plan();
    assert_eq!(plan.ids(), ["a"]);
    assert_eq!(plan.env("a", "WEFT_INPUT_DRY_RUN"), Some("on"));
    assert_eq!(plan.env("a", "WEFT_INPUT_NOTE"), None);
    let inputs = given(&[("dry-run", "off"), ("note", "${{ commit }}")]);
    let plan = case(INPUTS)
        .on("manual")
        .with(|it| it.inputs = inputs)
        .plan();
    assert_eq!(plan.env("b", "WEFT_INPUT_NOTE"), Some("${{ commit }}"));
    assert_has(
        errors_of(&INPUTS.replace("dry-run: off", "dry-run: no")),
        "is never `no`",
    );
    assert_has(
        errors_of(&INPUTS.replace("note", "dry_run")),
        "would set one variable",
    );
}

#[test]
fn bad_inputs_are_refused_by_the_flag_that_gives_them() {
    let (pipeline, long) = (parse(INPUTS), "x".repeat(4097));
    assert_eq!(pipeline.check_inputs(&given(&[("note", "")])), Ok(()));
    for (pairs, expected) in [
        (&[("nite", "x")][..], "did you mean `note`?"),
        (&[("dry-run", "maybe")], "use one of: on, off"),
        (&[], "has no default"),
        (&[("note", &long)], "4096 bytes"),
        (&[("note", "\0")], "NUL"),
    ] {
        let refusal = pipeline.check_inputs(&given(pairs)).unwrap_err();
        assert_has(&refusal, expected);
        assert_has(&refusal, "--input");
    }
}

#[test]
fn an_edit_elsewhere_does_not_redefine_a_job_that_needs_a_deploy() {
    let pipeline = "jobs:
  check: {per: run, run: x}
  preview: {per: run, run: x, deploy: true, on_request: true, when: {events: pull_request}}
  smoke: {per: run, run: x, needs: preview, when: {labels: smoke}}
";
    let edited = pipeline.replacen("run: x", "run: y", 1);
    assert_eq!(case(&edited).base(Some(pipeline)).plan().ids(), ["check"]);
}

#[test]
fn a_deploy_that_can_never_run_is_warned_of() {
    for (triggers, when, can_run) in [
        ("{tag: true}", "{events: tag}", true),
        ("{}", "{events: tag}", false),
        ("{tag: true}", "{events: tag, branches: main}", false),
    ] {
        let text = format!(
            "triggers: {triggers}\njobs: {{p: {{per: run, run: x, deploy: true, when: {when}}}}}"
        );
        let report =
            weft_pipelines::Pipeline::check("p.yml", text.as_bytes(), None, Default::default());
        assert_eq!(
            report.to_string().contains("can never run"),
            !can_run,
            "{text}"
        );
    }
}
