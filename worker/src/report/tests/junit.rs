//! The reports of real test runners, and damaged ones.

use super::*;

#[test]
fn ctest_tests_that_could_not_start_have_failed() {
    let failed = [
        "after_setup",
        "crash",
        "gemm",
        "hang",
        "never_built",
        "setup",
    ];
    for test in tests_of(&sample("ctest.xml")) {
        let name = test.name.split('.').next().unwrap();
        let expected = if failed.contains(&name) {
            Failed
        } else if name == "conv" {
            Passed
        } else {
            Skipped
        };
        assert_eq!(test.outcome, expected, "{name}");
        assert_eq!(name == "hang", test.duration_ms == Some(201));
    }
    assert!(message("ctest.xml", "gemm.gemm").contains("wrong result"));
}

#[test]
fn ctest_tests_that_lack_their_gpus_or_their_folder_have_failed() {
    for reason in [
        "Insufficient resources",
        "Failed to change working directory",
    ] {
        let case = format!(
            "<testcase name='a' classname='a' status='notrun'><skipped message='{reason}'/></testcase>"
        );
        let test = tests_of(&format!("<testsuite>{case}</testsuite>")).remove(0);
        assert_eq!(
            (test.outcome, test.message.as_deref()),
            (Failed, Some(reason))
        );
    }
}

#[test]
fn tests_that_googletest_only_listed_have_not_passed() {
    let listing = r#"<testsuites tests="1" name="AllTests"><testsuite name="Gemm" tests="1">
        <testcase name="Square" file="t.cc" line="2" /></testsuite></testsuites>"#;
    Scene::new(&["out"])
        .file("out/tests.xml", listing)
        .log("")
        .assert(
            Verdict::Passed,
            Verdict::Failed,
            "no test ran: the reports list none",
        );
    let failed = listing.replace(" />", "><failure/></testcase>");
    assert_eq!(tests_of(&failed)[0].outcome, Failed);
    let of_another_tool = listing.replace("AllTests", "all");
    assert_eq!(tests_of(&of_another_tool)[0].outcome, Passed);
}

#[test]
fn a_status_counts_in_any_letter_case() {
    let tests = tests_of(
        "<testsuite><testcase name='a' status='FAILED'/><testcase name='b' status='Skipped'/></testsuite>",
    );
    assert_eq!([tests[0].outcome, tests[1].outcome], [Failed, Skipped]);
}

#[test]
fn googletest_is_read() {
    let expected = [
        ("Conv.Backward", Failed),
        ("Conv.DISABLED_Slow", Skipped),
        ("Conv.Forward", Passed),
        ("Conv.NeedsGpu", Skipped),
        ("Pool.Max", Skipped),
        ("Sizes/Gemm.Square/0", Passed),
        ("Sizes/Gemm.Square/1", Failed),
    ];
    assert_outcomes("googletest.xml", &expected);
    let words = "gt.cc:7\nExpected: (GetParam()) < (100), actual: 128 vs 100";
    assert_eq!(message("googletest.xml", "Sizes/Gemm.Square/1"), words);
}

#[test]
fn pytest_is_read() {
    let expected = [
        ("test_ops.TestPool.test_max", Passed),
        ("test_ops.test_both", Failed),
        ("test_ops.test_conv", Passed),
        (r"test_ops.test_gemm[\xe9<8>]", Failed),
        ("test_ops.test_gemm[fp16]", Passed),
        ("test_ops.test_rerun", Passed),
        ("test_ops.test_skipped", Skipped),
        ("test_ops.test_xfail", Skipped),
    ];
    assert_outcomes("pytest.xml", &expected);
    assert!(message("pytest.xml", "test_ops.test_both").starts_with("assert 1 == 2\n"));
    assert_outcomes("pytest-collection.xml", &[("test_bad", Failed)]);
}

#[test]
fn lit_is_read() {
    let expected = [
        ("SYCL.SYCL.empty.cpp", Failed),
        ("SYCL.SYCL.gpu.cpp", Skipped),
        ("SYCL.SYCL.xfail.cpp", Passed),
        ("SYCL.ptx.add.cpp", Passed),
        ("SYCL.ptx.tanh.cpp", Failed),
    ];
    assert_outcomes("lit.xml", &expected);
    assert!(message("lit.xml", "SYCL.ptx.tanh.cpp").contains("echo 'no ]]> match'"));
}

#[test]
fn nextest_retries_show_flaky_tests() {
    assert_outcomes(
        "nextest.xml",
        &[
            ("kernels.conv", Passed),
            ("kernels.gemm", Failed),
            ("kernels.race", Flaky),
        ],
    );
}

#[test]
fn a_failure_is_never_hidden_by_a_namesake_or_by_lying_outside_any_test() {
    let twice = tests_of(&suite(&[
        ("conv", ""),
        ("conv", "<failure/><skipped/>"),
        ("conv", ""),
    ]));
    assert_eq!(
        twice.iter().map(|test| test.outcome).collect::<Vec<_>>(),
        [Failed]
    );
    for inside in [
        "<error message='no device'/>",
        "<testcase name=''><failure>no device</failure></testcase>",
    ] {
        let test = tests_of(&format!("<testsuite name='Pool'>{inside}</testsuite>")).remove(0);
        assert_eq!(
            (&*test.name, test.outcome, test.message.as_deref()),
            ("Pool", Failed, Some("no device"))
        );
    }
}

#[test]
fn a_report_reads_the_same_however_it_was_saved() {
    for name in ["pytest.xml", "googletest.xml", "ctest.xml"] {
        let clean = sample(name);
        let latin = clean
            .replace("utf-8", "ISO-8859-1")
            .replace("UTF-8", "ISO-8859-1");
        let variants: [Vec<u8>; 5] = [
            format!("\u{feff}{clean}\n\n  ").into(),
            clean.replace('\n', "\r\n").into(),
            clean.replace('\n', "\r").into(),
            format!("\u{feff}{clean}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect(),
            latin.chars().map(|c| c as u8).collect(),
        ];
        for (index, variant) in variants.iter().enumerate() {
            assert_eq!(
                read_junit(variant.as_slice()).unwrap(),
                tests_of(&clean),
                "{name} {index}"
            );
        }
    }
}

#[test]
fn bytes_that_xml_forbids_do_not_spoil_a_report() {
    let report =
        b"<testsuite><testcase name='a & b'><failure>\x1b[31mbad\x00 \xff &#0; &x;</failure></testcase></testsuite>";
    let test = read_junit(&report[..]).unwrap().remove(0);
    assert_eq!(
        (&*test.name, test.message.as_deref()),
        ("a & b", Some("bad \u{fffd} &#0; &x;"))
    );
}

#[test]
fn a_malformed_report_says_what_is_wrong_and_where() {
    let deep = "<testsuite>".repeat(101);
    for (report, reason) in [
        (" \n", "is empty"),
        (
            "<testsuite>\n<testcase name='a'/>\n",
            "it ends at line 3 with elements still open",
        ),
        (
            "<testsuite>\n<testcase name='a'>\n</testsuite>",
            "is malformed XML at line 3",
        ),
        (
            "<testsuite>\n<testcase name=a/></testsuite>",
            "is malformed XML at line 2",
        ),
        ("<html></html>", "it starts with <html>"),
        ("\n{\"tests\": 1}", "line 2 has text outside any element"),
        (&deep, "more than 100 deep"),
    ] {
        let outcome = Scene::new(&["junit.xml"])
            .file("junit.xml", report)
            .ends(Verdict::Passed)
            .outcome;
        let why = outcome.why.unwrap();
        assert_eq!(outcome.verdict, Verdict::Failed);
        assert!(
            why.starts_with("the report junit.xml ") && why.contains(reason),
            "{why}"
        );
    }
}

#[test]
fn long_output_is_streamed_and_its_end_is_kept() {
    let start = &b"<testsuite><testcase name='a'><failure/><system-out>"[..];
    let report = start
        .chain(std::io::repeat(b'x').take(3 << 20))
        .chain(&b"last</system-out></testcase></testsuite>"[..]);
    let message = read_junit(report).unwrap().remove(0).message.unwrap();
    assert!(message.len() <= MAX_TEST_MESSAGE && message.ends_with("xlast"));
}
