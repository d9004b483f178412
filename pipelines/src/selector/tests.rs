use itertools::Itertools;

use super::*;
use crate::change::Change;
use crate::{Context, Event, Pipeline, plan};

const PIPELINE: &str = "targets:
  nvidia: {archs: [sm_70, sm_89, sm_90a, {name: sm_110, like: sm_100}], toolkits: [11.8, 12.10, 13.0]}
  amd: {archs: ['gfx90a:xnack+', gfx942], toolkits: [6.4.1]}
  intel: {archs: pvc, toolkits: [2025.1]}
jobs:
  b: {run: x}
  test-py: {per: run, run: x, matrix: {py: [3.9, 3.10], cuda: 12}}
  t: {only: pvc, gpus: 2, run: x}";

/// The planned cells that match, with less to read in their ids.
fn matching(selector: &str) -> String {
    let pipeline = Pipeline::parse("p", PIPELINE.as_bytes()).unwrap();
    let context = Context::new(Event::Manual, "main", chrono::NaiveDate::MIN);
    let (plan, selector) = (
        plan(&pipeline, None, &Change::default(), &context),
        selector.parse::<Selector>().unwrap(),
    );
    let short = |id: &str| {
        [
            "b/",
            "cuda-",
            "/rocm-6.4.1",
            "/oneapi-2025.1",
            "test-py/cuda=12/",
        ]
        .iter()
        .fold(id.to_owned(), |id, it| id.replace(it, ""))
    };
    plan.cells
        .iter()
        .filter(|cell| selector.matches(cell))
        .map(|cell| short(cell.id.as_str()))
        .join(" ")
}

#[test]
fn each_term_matches_what_the_manual_says() {
    for (selector, expected) in [
        ("AMD", "gfx90a:xnack+ gfx942"),
        ("sm_90", "sm_90a/12.10 sm_90a/13.0"),
        ("sm_100 cuda=13", "sm_110/13.0"),
        ("sm_110a", ""),
        ("gfx90a", "gfx90a:xnack+"),
        ("gfx90a:xnack-", ""),
        ("Volta or cdna3", "sm_70/11.8 sm_70/12.10 gfx942"),
        ("sm >= 90 cuda<13", "sm_90a/12.10 sm_110/12.10"),
        ("sm_70 cuda>12.9", "sm_70/12.10"),
        ("cuda=12.1", ""),
        ("ptx<8", "sm_70/11.8 sm_89/11.8"),
        ("rocm=6 not gfx942", "gfx90a:xnack+"),
        ("oneapi>=2025.1 gpus>=1", "t/pvc"),
        ("sm<=89 toolkit=newest", "sm_70/12.10 sm_89/13.0"),
        ("hopper toolkit=oldest", "sm_90a/12.10"),
        ("ada has=fp8", "sm_89/12.10 sm_89/13.0"),
        ("has=wgmma cuda=13.0", "sm_90a/13.0"),
        ("job=test*", "py=3.9 py=3.10"),
        ("job=t|none all", "t/pvc"),
        ("py=3.1*", "py=3.10"),
        ("py>3.9", "py=3.10"),
        ("cuda=12 not nvidia", "py=3.9 py=3.10"),
        ("b/sm_89/cuda-11.8", "sm_89/11.8"),
        ("not all", ""),
    ] {
        assert_eq!(matching(selector), expected, "{selector}");
    }
}

#[test]
fn a_bad_selector_says_how_to_write_it() {
    for (selector, expected) in [
        ("", "lacks a term"),
        ("amd not", "lacks a term"),
        ("cuda>=", "lacks a value"),
        ("sm_80,sm_90", "put a space"),
        ("!amd", "write `not amd`"),
        ("cuda>=new", "compare with a version"),
        ("toolkit=latest", "`toolkit=newest`"),
        (&"amd ".repeat(2000), "4096 bytes"),
    ] {
        let error = selector.parse::<Selector>().unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

fn names() -> Names {
    Names::of_pipeline(&Pipeline::parse("p", PIPELINE.as_bytes()).unwrap())
}

#[test]
fn a_bare_name_is_a_job_unless_it_means_something_else() {
    let ids = ["lint".into(), "amd".into(), "docs/sm_90".into()];
    let read = |text| Selector::for_plan(text, &Names::of_cells(&ids));
    for (text, meaning) in [
        ("lint", "job=lint"),
        ("not lint|docs or hopper", "not job=lint|docs or hopper"),
        ("amd", "amd"),
    ] {
        assert_eq!(read(text).unwrap().to_string(), meaning);
    }
    for (text, advice) in [("ampree", "`ampere`"), ("lint|hopper", "put `or`")] {
        let error = read(text).unwrap_err().to_string();
        assert!(error.contains(advice), "{error}");
    }
    assert_eq!(Selector::text_for(&ids[1]), "job=amd");
    let guarded = format!("{PIPELINE}\nunsupported: [{{cells: b volta, reason: old}}]");
    assert!(Pipeline::parse("p", guarded.as_bytes()).is_ok());
}

#[test]
fn a_result_can_be_asked_only_of_a_run_and_only_in_its_words() {
    let error = Selector::for_plan("amd status=failed", &names()).unwrap_err();
    assert!(error.to_string().contains("cells of a run"), "{error}");
    let in_file = format!("{PIPELINE}\nunsupported: [{{cells: finding=new, reason: r}}]");
    let error = Pipeline::parse("p", in_file.as_bytes()).unwrap_err();
    assert!(error.to_string().contains("cells of a run"), "{error}");

    let read = |text| Selector::for_run(text, &names(), &["failed", "passed"], &["new"]);
    assert!(read("b status=fail*|passed not finding=new").is_ok());
    let error = read("status=faild").unwrap_err();
    assert!(error.to_string().contains("`failed`"), "{error}");

    let with_axis = Names::of_cells(&["test/status=beta".into()]);
    assert!(Selector::for_plan("status=beta", &with_axis).is_ok());
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_typed_selector_prints_as_one_that_needs_no_names(
        text in r"(b|t|test-py|amd|status=|finding=|job=|failed|new|not |or | |\||\*|>|(?s:.)){0,8}",
        are_known: bool,
    ) {
        let names = if are_known { names() } else { Names::default() };
        if let Ok(selector) = Selector::for_run(&text, &names, &["failed"], &["new"]) {
            proptest::prop_assert_eq!(selector.to_string().parse(), Ok(selector));
        }
    }
}
