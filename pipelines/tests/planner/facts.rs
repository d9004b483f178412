//! What a plan records about how it came about.

use weft_pipelines::{Description, Plan};

use crate::support::*;

const PLAIN_JOB: &str = "jobs: {a: {per: run, run: x}}";
const NO_DRAFTS: &str = "triggers: {pull_request: {drafts: false}}\njobs: {a: {per: run, run: x}}";

fn labelled(labels: &[&str]) -> Description {
    Description {
        labels: labels.iter().map(ToString::to_string).collect(),
        ..Description::default()
    }
}

fn draft() -> Description {
    Description {
        draft: true,
        ..Description::default()
    }
}

#[test]
fn a_plan_is_cut_only_for_a_draft_that_the_pipeline_skips() {
    assert!(
        case(NO_DRAFTS)
            .described(&draft())
            .plan()
            .0
            .facts
            .cut_for_draft
    );
    assert!(!case(NO_DRAFTS).plan().0.facts.cut_for_draft);
    assert!(
        !case(NO_DRAFTS)
            .described(&draft())
            .on("manual")
            .plan()
            .0
            .facts
            .cut_for_draft
    );
    assert!(
        !case(PLAIN_JOB)
            .described(&draft())
            .plan()
            .0
            .facts
            .cut_for_draft
    );
}

#[test]
fn a_warning_about_the_guards_is_told_from_one_that_only_holds_the_word() {
    let base = format!("{TWO_VENDORS}jobs: {{a: {{run: x}}}}");
    for head in [
        format!("{base}\nguards: {{amd: false}}"),
        base.replace("run: x", "run: y"),
    ] {
        assert!(
            case(&head).base(Some(&base)).plan().0.facts.guard_warning,
            "{head}"
        );
    }
    let without_amd = nvidia("sm_90", "", "jobs: {a: {run: x}}");
    assert!(
        case(&without_amd)
            .changing(&[KERNEL])
            .plan()
            .0
            .facts
            .guard_warning
    );

    let plan = case(&base)
        .changing(&[KERNEL])
        .label("weft:job=guard")
        .plan();
    assert_has(plan.warnings(), "guard");
    assert!(!plan.0.facts.guard_warning);
}

#[test]
fn only_what_either_pipeline_reads_makes_descriptions_differ() {
    let head = "jobs: {a: {per: run, run: x, when: {labels: Slow}}}";
    let base = format!("{PLAIN_JOB}\nguards: {{own: {{when: {{labels: risky}}, require: all}}}}");
    let reads = case(head).base(Some(&base)).plan().0.facts.reads;
    let differs = |new: Description| reads.differs(&Description::default(), &new);
    let titled = |title: &str| Description {
        title: title.to_owned(),
        ..Description::default()
    };
    for label in ["SLOW", "risky", "Weft:amd"] {
        assert!(differs(labelled(&[label])), "{label}");
    }
    assert!(differs(titled("Tune sm_90")));
    assert!(!differs(titled("Tune the kernel")));
    assert!(!differs(labelled(&["bug"])));
    assert!(!differs(draft()));
    assert!(!reads.differs(
        &labelled(&["slow", "weft:amd"]),
        &labelled(&["weft:amd", "Slow"])
    ));

    let reads = case(PLAIN_JOB).base(Some(NO_DRAFTS)).plan().0.facts.reads;
    assert!(reads.differs(&draft(), &Description::default()));
}

#[test]
fn for_a_plan_stored_without_facts_any_label_and_the_draft_state_count() {
    let mut stored = serde_json::to_value(case(PLAIN_JOB).plan().0).unwrap();
    stored.as_object_mut().unwrap().remove("facts");
    let reads = serde_json::from_value::<Plan>(stored).unwrap().facts.reads;
    assert!(reads.differs(&labelled(&[]), &labelled(&["bug"])));
    assert!(reads.differs(&labelled(&[]), &draft()));
    assert!(!reads.differs(&draft(), &draft()));
}
