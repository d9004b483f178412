use std::{fs, io::Read, os::unix::fs::symlink, path::Path};

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;
use tempfile::TempDir;
use weft_protocol::{MAX_TEST_MESSAGE, MAX_TEST_NAME, TestOutcome, TestOutcome::*};

use super::*;

mod errors;
mod junit;
mod names;
mod scripts;

fn sample(name: &str) -> String {
    fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("src/report/samples")
            .join(name),
    )
    .unwrap()
}

fn tests_of(report: &str) -> Vec<TestResult> {
    read_junit(report.as_bytes()).unwrap()
}

#[track_caller]
fn assert_outcomes(name: &str, expected: &[(&str, TestOutcome)]) {
    let tests = tests_of(&sample(name));
    assert_eq!(
        tests
            .iter()
            .map(|test| (test.name.as_str(), test.outcome))
            .collect::<Vec<_>>(),
        expected
    );
}

fn message(report: &str, test: &str) -> String {
    tests_of(&sample(report))
        .into_iter()
        .find(|it| it.name == test)
        .unwrap()
        .message
        .unwrap()
}

/// A job on sm_80 with CUDA 12.8, whose script has left files.
struct Scene {
    cell: Cell,
    home: TempDir,
    secrets: Vec<String>,
}

impl Scene {
    fn new(reports: &[&str]) -> Self {
        let cell = json!({"id": "test", "job": "test", "vendor": "nvidia", "arch": "sm_80", "toolkit": "12.8",
            "required": true, "needs": [], "why": "", "run": ["test"], "reports": reports});
        let scene = Self {
            cell: serde_json::from_value(cell).unwrap(),
            home: TempDir::new().unwrap(),
            secrets: vec![],
        };
        scene.file("ops/conv.cu", "")
    }

    fn file(self, name: &str, text: &str) -> Self {
        let path = self.home.path().join("workspace").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    fn log(self, text: &str) -> Self {
        self.file("../log", text)
    }

    fn expecting(mut self, glob: &str) -> Self {
        self.cell.workarounds =
            serde_json::from_value(json!([{"issue": "#1", "expect_failure": [glob]}])).unwrap();
        self
    }

    fn job(&self) -> Job {
        Job {
            cell: self.cell.clone(),
            workspace: self.home.path().canonicalize().unwrap().join("workspace"),
            seen_as: "/tmp/kernels".into(),
            log: self.home.path().join("log"),
            secrets: self.secrets.clone(),
            reach: Reach::Workspace,
            started: SystemTime::now(),
        }
    }

    fn ends(&self, verdict: Verdict) -> Examined {
        let has_failed = verdict != Verdict::Passed;
        let outcome = Outcome {
            exit_code: (verdict != Verdict::TimedOut).then_some(has_failed.into()),
            ..Outcome::new(verdict, has_failed.then(|| "it exited with 1".to_owned()))
        };
        examine(
            &self.job(),
            &Committed::default(),
            Excuses::default(),
            None,
            outcome,
        )
    }

    #[track_caller]
    fn assert(&self, script: Verdict, verdict: Verdict, why: &str) {
        let outcome = self.ends(script).outcome;
        assert_eq!(
            (outcome.verdict, outcome.why.as_deref()),
            (verdict, Some(why))
        );
    }
}

fn diagnosis(log: &str) -> Option<Diagnosis> {
    Scene::new(&[])
        .log(log)
        .ends(Verdict::Failed)
        .outcome
        .diagnosis
}

/// Each entry is a test's name and the XML inside it.
fn suite(cases: &[(&str, &str)]) -> String {
    let cases = cases.iter().map(|(name, inside)| {
        format!("<testcase classname='ops' name='{name}'>{inside}</testcase>")
    });
    format!("<testsuite>{}</testsuite>", cases.collect::<String>())
}

#[test]
fn a_cell_in_which_no_test_ran_does_not_pass() {
    let scene = || Scene::new(&["junit.xml"]);
    scene().assert(
        Verdict::Passed,
        Verdict::Failed,
        "no test report was written at junit.xml; check `reports`",
    );
    let empty = scene().file("junit.xml", "<testsuites/>");
    empty.assert(
        Verdict::Passed,
        Verdict::Failed,
        "no test ran: the reports list none",
    );
    let skipped = scene()
        .file("junit.xml", &suite(&[("conv", "<skipped/>")]))
        .expecting("*");
    skipped.assert(Verdict::Passed, Verdict::Failed, "no test ran: 1 skipped");
}

#[test]
fn the_script_and_the_report_must_both_pass() {
    let with = |inside| Scene::new(&["junit.xml"]).file("junit.xml", &suite(&[("conv", inside)]));
    with("").assert(Verdict::Passed, Verdict::Passed, "1 passed");
    with("").assert(Verdict::Failed, Verdict::Failed, "it exited with 1");
    with("<failure/>").assert(Verdict::Passed, Verdict::Failed, "ops.conv failed");
}

#[test]
fn an_expected_failure_excuses_only_itself() {
    let with = |conv, gemm| {
        Scene::new(&["junit.xml"])
            .file("junit.xml", &suite(&[("conv", conv), ("gemm", gemm)]))
            .expecting("*conv*")
    };
    with("<failure/>", "").assert(
        Verdict::Failed,
        Verdict::Passed,
        "1 passed, 1 failed as expected",
    );
    with("<failure/>", "<error/>").assert(Verdict::Failed, Verdict::Failed, "ops.gemm failed");
    with("<failure/>", "").assert(Verdict::TimedOut, Verdict::TimedOut, "it exited with 1");
    with("", "").assert(Verdict::Failed, Verdict::Failed, "it exited with 1");
    assert_eq!(
        with("", "").ends(Verdict::Passed).tests[0].outcome,
        UnexpectedPass
    );
}

#[test]
fn a_ctest_test_is_excused_by_the_name_that_ctest_shows() {
    let tests = Scene::new(&["r.xml"])
        .file("r.xml", &sample("ctest.xml"))
        .expecting("gemm")
        .ends(Verdict::Failed)
        .tests;
    let excused: Vec<_> = tests
        .iter()
        .filter(|test| test.outcome == ExpectedFailure)
        .map(|test| &test.name)
        .collect();
    assert_eq!(excused, ["gemm.gemm"]);
}

#[test]
fn reports_are_files_folders_or_globs() {
    for patterns in [
        &["./out/"][..],
        &["out/**/*.xml"],
        &["out/a.xml", "out/*/b.xml", "absent/*.xml"],
    ] {
        let scene = Scene::new(patterns)
            .file("out/a.xml", &suite(&[("a", "")]))
            .file("out/notes.txt", "notes");
        scene.file("out/more/b.xml", &suite(&[("b", "")])).assert(
            Verdict::Passed,
            Verdict::Passed,
            "2 passed",
        );
    }
}

#[test]
fn an_exclusion_leaves_out_a_whole_folder() {
    let scene = Scene::new(&["out", "!out/data/"]).file("out/a.xml", &suite(&[("a", "")]));
    scene
        .file("out/data/model.xml", "<net/>")
        .assert(Verdict::Passed, Verdict::Passed, "1 passed");
}

#[test]
fn a_report_outside_the_workspace_is_refused() {
    for pattern in ["link.xml", "*.xml", "../outside.xml"] {
        let scene = Scene::new(&[pattern]).file("../outside.xml", &suite(&[("conv", "")]));
        symlink(
            "../outside.xml",
            scene.home.path().join("workspace/link.xml"),
        )
        .unwrap();
        assert!(
            scene
                .ends(Verdict::Passed)
                .outcome
                .why
                .unwrap()
                .contains("lies outside the workspace"),
            "{pattern}"
        );
    }
}

#[test]
fn a_report_left_in_a_cache_does_not_count() {
    let mut scene = Scene::new(&["build/*.xml"]).file("build/junit.xml", &suite(&[("conv", "")]));
    scene.cell.spec.cache = vec!["build/".to_owned()];
    discard_stale(&scene.cell, &scene.home.path().join("workspace"));
    assert_eq!(scene.ends(Verdict::Passed).outcome.verdict, Verdict::Failed);
}

#[test]
fn a_committed_report_is_shown_but_does_not_hide_that_no_test_ran() {
    let ends_with = |patterns: &[&str], written: Option<&str>| {
        let scene = Scene::new(patterns)
            .file("old.xml", &suite(&[("conv", "")]))
            .log("");
        let job = scene.job();
        let committed = Committed::note(&job.cell, &job.workspace, |_| true);
        if let Some(inside) = written {
            fs::write(job.workspace.join("new.xml"), suite(&[("gemm", inside)])).unwrap();
        }
        let outcome = Outcome::new(Verdict::Passed, None);
        let Examined { outcome, tests, .. } =
            examine(&job, &committed, Excuses::default(), None, outcome);
        assert_eq!(tests[0].name, "ops.conv");
        assert!(outcome.warnings[0].starts_with("the job did not write old.xml"));
        (outcome.verdict, outcome.why.unwrap())
    };
    for (patterns, written, start) in [
        (&["*.xml"][..], None, "no test report was written at *.xml"),
        (
            &["old.xml", "new.xml"][..],
            Some(""),
            "no test report was written at old.xml",
        ),
        (&["*.xml"][..], Some("<skipped/>"), "no test ran"),
    ] {
        let (verdict, why) = ends_with(patterns, written);
        assert!(
            verdict == Verdict::Failed && why.starts_with(start),
            "{why}"
        );
    }
    assert_eq!(
        ends_with(&["*.xml"], Some("")),
        (Verdict::Passed, "2 passed".to_owned())
    );
}

#[test]
fn tests_that_a_need_ran_do_not_count_as_run_on_a_gpu() {
    for (gpus, verdict) in [(1, Verdict::Failed), (0, Verdict::Passed)] {
        let mut scene =
            Scene::new(&["build/*.xml"]).file("build/host.xml", &suite(&[("parse", "")]));
        (scene.cell.needs, scene.cell.spec.gpus) = (vec!["build".into()], gpus);
        discard_stale(&scene.cell, &scene.home.path().join("workspace"));
        let scene = scene.file("build/gpu.xml", &suite(&[("conv", "<skipped/>")]));
        assert_eq!(
            scene.ends(Verdict::Passed).outcome.verdict,
            verdict,
            "{gpus}"
        );
    }
}

#[test]
fn secrets_are_masked_even_when_escaped_overlapping_or_at_a_cut() {
    let long = format!(
        "<failure>{}s3cr&amp;t-key</failure>",
        "x".repeat(MAX_TEST_MESSAGE - 8)
    );
    let report = suite(&[
        ("s3cr&amp;t-key", &long),
        ("other", "<failure message='s3cr&amp;t-keyring'/>"),
    ]);
    let mut scene = Scene::new(&["junit.xml"])
        .file("junit.xml", &report)
        .log("s3cr\x1b[m&t-key: misaligned address");
    scene.secrets = vec!["s3cr&t-key".to_owned(), "keyring".to_owned(), String::new()];
    let examined = scene.ends(Verdict::Failed);
    let uploaded = json!([examined.outcome, examined.tests]).to_string();
    assert!(
        !uploaded.contains("s3") && !uploaded.contains("ring"),
        "{uploaded}"
    );
    assert_eq!(
        examined.outcome.diagnosis.unwrap().message,
        "***: misaligned address"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_report_cut_short_is_never_accepted(share in 0.0..1.0) {
        let whole = sample("nextest.xml");
        let kept = (whole.trim_end().len() as f64 * share) as usize;
        prop_assert!(read_junit(&whole.as_bytes()[..kept]).is_err());
    }

    #[test]
    fn a_damaged_report_gives_a_reason_or_storable_tests(damage in prop::collection::vec((0..1500usize, any::<u8>()), 1..4)) {
        let mut report = sample("googletest.xml").into_bytes();
        for (at, byte) in damage {
            report[at] = byte;
        }
        for test in read_junit(report.as_slice()).unwrap_or_default() {
            prop_assert!((1..=MAX_TEST_NAME).contains(&test.name.len()) && !test.name.contains(char::is_control));
            prop_assert!(test.message.is_none_or(|text| text.len() <= MAX_TEST_MESSAGE && !text.contains('\0')));
        }
    }

    #[test]
    fn any_printable_name_survives_the_trip(name in r"[^\s\pC][^\pC]{0,30}[^\s\pC]") {
        let escaped = quick_xml::escape::escape(name.as_str());
        prop_assert_eq!(&tests_of(&suite(&[(&escaped, "")]))[0].name, &format!("ops.{name}"));
    }
}
