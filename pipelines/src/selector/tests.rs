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
