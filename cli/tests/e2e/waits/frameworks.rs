//! The manual's recipes for `split`, with the real pytest, CTest and GoogleTest.

use super::*;

const MANUAL: &str = include_str!("../../../../docs/splitting.md");

/// The keys of the job in the first example under a heading of the manual.
fn recipe(heading: &str) -> Value {
    let (_, section) = MANUAL.split_once(&format!("### {heading}\n")).unwrap();
    let (_, example) = section.split_once("```yaml\n").unwrap();
    serde_yaml::from_str(example.split("```").next().unwrap()).unwrap()
}

/// Runs a suite in two shards. Each of its tests adds its name to `$OUT/ran`, and `flaky` fails while `$OUT/broken` exists.
/// Gives all the tests that ran, and those that a retry ran.
async fn run_and_retry(heading: &str, build: &str, files: Files<'_>) -> (Vec<String>, Vec<String>) {
    let mut test = recipe(heading);
    test["per"] = json!("run");
    test["shards"] = json!(2);
    test["needs"] = json!("build");
    let build = json!({"per": "run", "run": format!("mkdir build; touch build/made; {build}"), "artifacts": ["build"]});
    let pipeline = json!({"triggers": {"push": false}, "jobs": {"build": build, "test": test}});
    let builder = Weft::with(&pipeline.to_string());
    let weft = files
        .iter()
        .fold(builder, |builder, (path, text)| builder.file(path, text))
        .start()
        .await;
    weft.worker("box", BOX).await;
    weft.release("broken");
    let run = weft.run("main").await;
    let failed: Vec<_> = run
        .cells
        .iter()
        .flat_map(|cell| &cell.failed_tests)
        .collect();
    assert!(
        failed.len() == 1 && failed[0].contains("flaky"),
        "{}",
        run.head.summary
    );
    let mut all = weft.marks("ran");

    mend(&weft, "broken");
    let run = retry(&weft, &run, "").await;
    assert_eq!(run.head.status, RunStatus::Passed, "{}", run.head.summary);
    assert_eq!(
        run.cells.iter().flat_map(|cell| &cell.warnings).next(),
        None
    );
    let passed: u32 = run
        .cells
        .iter()
        .filter_map(|cell| Some(cell.tests?.passed))
        .sum();
    assert_eq!(passed as usize, all.len());
    let retried = weft.marks("ran").split_off(all.len());
    all.sort();
    (all, retried)
}

const CONFTEST: &str = "
import pytest

@pytest.fixture(autouse=True)
def note(request):
    with open('$OUT/ran', 'a') as ran:
        print(request.node.name.replace(' ', '_'), file=ran)
";
const PYTEST_FILES: Files = &[
    ("tests/conftest.py", CONFTEST),
    (
        "tests/test_a.py",
        "import os\ndef test_one(): pass\ndef test_flaky(): assert not os.path.exists('$OUT/broken')\n",
    ),
    (
        "tests/test_ab.py",
        "class TestGemm:\n    def test_two(self): pass\n",
    ),
    (
        "tests/sub/test_c.py",
        "import pytest\n@pytest.mark.parametrize('x', ['a.b', 'c d::e'])\ndef test_many(x): pass\n",
    ),
];
const PYTEST_TESTS: [&str; 5] = [
    "test_flaky",
    "test_many[a.b]",
    "test_many[c_d::e]",
    "test_one",
    "test_two",
];

#[tokio::test]
async fn pytest_by_file() {
    let Some(_) = require("pytest") else { return };
    let (all, retried) = run_and_retry("pytest, by file", "true", PYTEST_FILES).await;
    assert_eq!(all, PYTEST_TESTS);
    assert_eq!(retried, ["test_one", "test_flaky"]);
}

#[tokio::test]
async fn pytest_by_test() {
    let Some(_) = require("pytest") else { return };
    let (all, retried) = run_and_retry("pytest, by test", "true", PYTEST_FILES).await;
    assert_eq!(all, PYTEST_TESTS);
    assert_eq!(retried, ["test_flaky"]);
}

#[tokio::test]
async fn ctest() {
    let Some(_) = require("ctest") else { return };
    let project = r#"
cmake_minimum_required(VERSION 3.20)
project(kernels NONE)
enable_testing()
foreach(name conv conv.fast conv.flaky "gemm+(fp16)" off)
  add_test(NAME "${name}" COMMAND sh -c "echo '${name}' >> $OUT/ran; [ '${name}' != conv.flaky -o ! -e $OUT/broken ]")
endforeach()
set_tests_properties(off PROPERTIES DISABLED TRUE)
"#;
    let (all, retried) =
        run_and_retry("CTest", "cmake -B build", &[("CMakeLists.txt", project)]).await;
    assert_eq!(all, ["conv", "conv.fast", "conv.flaky", "gemm+(fp16)"]);
    assert_eq!(retried, ["conv.flaky"]);
}

#[tokio::test]
async fn googletest() {
    if require("g++").is_none() || !std::path::Path::new("/usr/include/gtest").exists() {
        return skip("GoogleTest is not installed");
    }
    let source = r#"
#include <fstream>
#include <gtest/gtest.h>
std::string out(const char* name) { return std::string("$OUT") + name; }
struct Noted : testing::Test {
  Noted() { std::ofstream(out("/ran"), std::ios::app) << testing::UnitTest::GetInstance()->current_test_info()->name() << "\n"; }
};
TEST_F(Noted, flaky) { EXPECT_FALSE(std::ifstream(out("/broken")).good()); }
TEST_F(Noted, DISABLED_off) {}
struct Gemm : Noted, testing::WithParamInterface<int> {};
TEST_P(Gemm, Square) {}
INSTANTIATE_TEST_SUITE_P(Sizes, Gemm, testing::Values(1, 2, 3));
template <class T> struct Typed : Noted {};
TYPED_TEST_SUITE(Typed, testing::Types<float>);
TYPED_TEST(Typed, Adds) {}
"#;
    let build = "g++ tests.cc -lgtest -lgtest_main -pthread -o build/tests";
    let (all, retried) = run_and_retry("GoogleTest", build, &[("tests.cc", source)]).await;
    assert_eq!(all, ["Adds", "Square/0", "Square/1", "Square/2", "flaky"]);
    assert_eq!(retried, ["flaky"]);
}

#[tokio::test]
async fn a_shard_with_only_a_file_of_helpers_is_mended_by_a_new_deal() {
    let Some(_) = require("pytest") else { return };
    let mut test = recipe("pytest, by file");
    test["per"] = json!("run");
    test["shards"] = json!(2);
    let pipeline = json!({"triggers": {"push": false}, "jobs": {"test": test}});
    let weft = Weft::with(&pipeline.to_string()).file("tests/test_a.py", "def test_a(): pass");
    let weft = weft.file("tests/test_utils.py", "").start().await;
    weft.worker("box", BOX).await;
    let run = weft.run("main").await;
    let warnings: String = run
        .cells
        .iter()
        .flat_map(|cell| cell.warnings.clone())
        .collect();
    assert_says(&warnings, &["retry all the shards, as `test`"]);
    assert_eq!(
        retry(&weft, &run, "test").await.head.status,
        RunStatus::Passed
    );
}
