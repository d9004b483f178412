//! What counts as a test, what it is called, and how long it took.

use super::*;

fn named_suite(name: &str, inside: &str) -> String {
    format!("<testsuite name='{name}'>{inside}</testsuite>")
}

fn outcomes(tests: &[TestResult]) -> Vec<(&str, TestOutcome)> {
    tests
        .iter()
        .map(|test| (test.name.as_str(), test.outcome))
        .collect()
}

#[test]
fn a_nameless_entry_is_no_test() {
    for entry in [
        "<testcase time='0.000'/>",
        "<testcase classname='ops' name=' '/>",
    ] {
        let scene =
            |inside: &str| Scene::new(&["r.xml"]).file("r.xml", &named_suite("pytest", inside));
        scene(entry).assert(
            Verdict::Passed,
            Verdict::Failed,
            "no test ran: the reports list none",
        );
        scene(&format!("<testcase name='a'/>{entry}")).assert(
            Verdict::Passed,
            Verdict::Passed,
            "1 passed",
        );
    }
}

#[test]
fn namesakes_in_different_suites_stay_apart_and_other_names_stay_as_they_are() {
    let conv = named_suite(
        "conv",
        "<testcase name='small'><failure/></testcase><testcase name='only'/>",
    );
    let gemm = named_suite("gemm", "<testcase name='small'/>");
    let scene = || {
        Scene::new(&["*.xml"])
            .file("a.xml", &conv)
            .file("b.xml", &gemm)
    };
    let expected = [
        ("conv > small", Failed),
        ("gemm > small", Passed),
        ("only", Passed),
    ];
    assert_eq!(outcomes(&scene().ends(Verdict::Failed).tests), expected);
    for (glob, verdict) in [
        ("small", Verdict::Passed),
        ("conv > *", Verdict::Passed),
        ("gemm > *", Verdict::Failed),
        ("*conv*", Verdict::Failed),
    ] {
        assert_eq!(
            scene()
                .expecting(glob)
                .ends(Verdict::Failed)
                .outcome
                .verdict,
            verdict,
            "{glob}"
        );
    }

    let nested = format!(
        "<testsuites>{}{}</testsuites>",
        named_suite("fp16", &gemm),
        named_suite("fp32", &gemm)
    );
    assert_eq!(
        outcomes(&tests_of(&nested)),
        [
            ("fp16 > gemm > small", Passed),
            ("fp32 > gemm > small", Passed)
        ]
    );
}

#[test]
fn a_duration_is_read_in_any_locale() {
    let duration = |time| {
        tests_of(&named_suite(
            "s",
            &format!("<testcase name='a' time='{time}'/>"),
        ))[0]
            .duration_ms
    };
    for time in [
        "1234.5",
        "1,234.5",
        "1234,5",
        "1.234,5",
        "1 234,500",
        "1.2345e3",
    ] {
        assert_eq!(duration(time), Some(1_234_500), "{time}");
    }
    assert_eq!(
        ["0,125", "1,000,000", "-1", "soon"].map(duration),
        [Some(125), Some(1_000_000_000), None, None]
    );
}

#[test]
fn a_report_that_is_named_outright_must_be_there() {
    for missing in ["b.xml", "empty"] {
        let scene = Scene::new(&["a.xml", missing])
            .file("a.xml", &suite(&[("a", "")]))
            .file("empty/notes.txt", "");
        scene.assert(
            Verdict::Passed,
            Verdict::Failed,
            &format!("no test report was written at {missing}; check `reports`"),
        );
    }
    let stopped = Scene::new(&["a.xml", "b.xml"]).file("a.xml", &suite(&[("a", "<failure/>")]));
    stopped.assert(
        Verdict::Failed,
        Verdict::Failed,
        "ops.a failed, and no test report was written at b.xml; check `reports`",
    );
}

#[test]
fn namesakes_in_different_reports_packages_or_files_stay_apart() {
    let (fails, passes) = (
        "<testcase name='t'><failure/></testcase>",
        "<testcase name='t'/>",
    );
    let scene = || {
        Scene::new(&["*.xml"])
            .file(
                "a.xml",
                &named_suite("pytest", &format!("{fails}<testcase name='only'/>")),
            )
            .file("b.xml", &named_suite("pytest", passes))
    };
    assert_eq!(
        outcomes(&scene().ends(Verdict::Failed).tests),
        [
            ("a.xml > pytest > t", Failed),
            ("b.xml > pytest > t", Passed),
            ("only", Passed)
        ]
    );
    for (glob, verdict) in [
        ("t", Verdict::Passed),
        ("pytest > t", Verdict::Passed),
        ("a.xml > pytest > t", Verdict::Passed),
        ("b.xml > *", Verdict::Failed),
    ] {
        let outcome = scene().expecting(glob).ends(Verdict::Failed).outcome;
        assert_eq!(outcome.verdict, verdict, "{glob}");
    }

    for (one, other, names) in [
        (
            "name='S' package='p'",
            "name='S' package='q'",
            ["p > S > t", "q > S > t"],
        ),
        (
            "file='/tmp/kernels/a.js'",
            "file='b.js'",
            ["a.js > t", "b.js > t"],
        ),
        (
            "name='A' file='a.js'",
            "name='B' file='b.js'",
            ["A > t", "B > t"],
        ),
    ] {
        let report = format!(
            "<testsuites><testsuite {one}>{fails}</testsuite><testsuite {other}>{passes}</testsuite></testsuites>"
        );
        let tests = Scene::new(&["r.xml"])
            .file("r.xml", &report)
            .ends(Verdict::Failed)
            .tests;
        assert_eq!(outcomes(&tests), [(names[0], Failed), (names[1], Passed)]);
    }
}

#[test]
fn a_report_that_is_named_outright_must_hold_a_test_unless_it_is_a_shard_s() {
    for empty in [
        "<testsuites/>",
        "<testsuite><testcase time='0'/></testsuite>",
    ] {
        let scene = |patterns| {
            Scene::new(patterns)
                .file("a.xml", &suite(&[("a", "")]))
                .file("b.xml", empty)
        };
        let mut named = scene(&["a.xml", "./b.xml"]);
        named.assert(
            Verdict::Passed,
            Verdict::Failed,
            "the report b.xml lists no test",
        );
        named.cell.shard = Some(1);
        named.assert(Verdict::Passed, Verdict::Passed, "1 passed");
        scene(&["*.xml"]).assert(Verdict::Passed, Verdict::Passed, "1 passed");
    }
}

#[test]
fn a_pass_beside_a_nameless_entry_gets_a_warning() {
    for (entry, warnings) in [
        ("<testcase time='0'/>", 1),
        ("<testcase name=''><skipped/></testcase>", 0),
    ] {
        let report = named_suite("pytest", &format!("<testcase name='a'/>{entry}"));
        let outcome = Scene::new(&["r.xml"])
            .file("r.xml", &report)
            .ends(Verdict::Passed)
            .outcome;
        assert_eq!(
            (outcome.verdict, outcome.warnings.len()),
            (Verdict::Passed, warnings)
        );
    }
}
