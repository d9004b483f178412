//! A job gets only the files that it names, and sees its workspace at one path.

use super::*;

const LIST: &str = "find . -not -type d | sort | xargs";

#[tokio::test]
async fn a_job_gets_only_the_files_that_it_names_and_no_word_of_the_run() {
    let variables = "env | grep -cE '^WEFT_(EVENT|BRANCH|COMMIT|PR)' || true";
    let jobs = json!({
        "build": {"run": "mkdir bin cache; touch bin/k bin/k.pdb log.txt cache/secret", "artifacts": ["bin", "log.txt"], "cache": ["cache"]},
        "test": {
            "needs": {"job": "build", "artifacts": ["bin", "!**/*.pdb"]},
            "checkout": {"paths": ["tests", "!tests/large", "*.cfg"]},
            "cache": ["cache"],
            "run": [LIST, variables],
        },
        "after": {"needs": {"job": "build", "artifacts": []}, "checkout": false, "run": LIST},
        "whole": {"reuse": "inputs", "run": [LIST, variables]},
        "typo": {"checkout": {"paths": ["test"]}, "run": "true"},
        "other-typo": {"needs": {"job": "build", "artifacts": ["lib"]}, "run": "true"},
    });
    let files = ["a.cfg", "src/b.cfg", "tests/a", "tests/large/b"];
    let builder = Weft::with(&pipeline(&["sm_90"], jobs));
    let weft = files
        .iter()
        .fold(builder, |builder, path| builder.file(path, ""))
        .start()
        .await;
    weft.worker("box", PLAIN).await;
    let run = weft.run("main").await;
    assert_eq!(
        weft.log(&run, "test/sm_90").await,
        "./a.cfg ./bin/k ./tests/a\n0\n"
    );
    assert_eq!(weft.log(&run, "after/sm_90").await, "\n");
    assert_eq!(
        weft.log(&run, "whole/sm_90").await,
        "./.weft.yml ./a.cfg ./src/b.cfg ./tests/a ./tests/large/b\n0\n"
    );
    assert_failed(&run, "typo/sm_90", &["no file at test", "`paths`"]);
    assert_failed(
        &run,
        "other-typo/sm_90",
        &["no artifact of build matches lib"],
    );
}

#[tokio::test]
async fn what_names_the_fixed_path_works_there_and_on_a_runner_without_it() {
    let report = "<testsuite><testcase name='ok'/></testsuite>";
    let build = format!(
        r#"test $PWD = $WEFT_WORKSPACE; git status --short; mkdir out real; echo made > real/k; ln -s $PWD/real/k out/k
           echo $PWD > out/place.cmake; echo "{report}" > real/a.xml; ln -s $PWD/real reports; echo $PWD; echo "$NVCC_APPEND_FLAGS" >&2"#
    );
    let test = |runner: &str| {
        json!({"needs": "build", "runs_on": runner, "reuse": "inputs", "checkout": false,
               "run": "grep -q made out/k; test $(cat out/place.cmake) = $PWD; echo $PWD"})
    };
    let jobs = json!({
        "build": {"runs_on": "fixed", "run": build, "artifacts": ["out"], "reports": ["reports/a.xml"], "env": {"NVCC_APPEND_FLAGS": ""}},
        "here": test("fixed"),
        "there": test("plain"),
        "apart": {"runs_on": "fixed", "run": "echo $PWD"},
    });
    let weft = Weft::start(&pipeline(&["sm_90"], jobs)).await;
    weft.worker("fixed", &format!("{PLAIN} --tag fixed")).await;
    weft.worker("plain", &format!("{PLAIN} --tag plain --no-fixed-path"))
        .await;
    let run = weft.run("main").await;
    assert_passed(&run);
    let mut places = Vec::new();
    for job in ["build", "here", "there", "apart"] {
        places.push(
            weft.log(&run, &format!("{job}/sm_90")).await.trim() == "/var/tmp/weft-workspace",
        );
    }
    if !places[0] {
        return skip("this machine allows no mount namespace");
    }
    assert_eq!(places, [true, true, false, false]);
}
