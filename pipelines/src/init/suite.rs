//! Works out the commands that test what was built.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Survey;
use super::project::{Project, Tool};
use crate::change::content::pattern;
use crate::change::paths::{Role, file_name, in_folder, role};

const FILES_IN_A_SHARD: usize = 200;
const MOST_SHARDS: usize = 8;

static CTEST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i) \b enable_testing \s* \( | \b include \s* \( \s* CTest \b"));

pub(super) struct Suite {
    pub(super) script: Vec<String>,
    pub(super) report: &'static str,
    pub(super) shards: usize,
    /// The command that lists what the shards share.
    pub(super) split: Option<String>,
    /// Advice for a suite that is large.
    pub(super) note: Option<String>,
}

pub(super) fn find(survey: &Survey, project: &Project<'_>) -> Option<Suite> {
    match project.tool {
        Tool::CMake => ctest(survey),
        Tool::Pip => pytest(survey, project.file.folder()),
        Tool::Make => None,
    }
}

fn ctest(survey: &Survey) -> Option<Suite> {
    survey
        .sources
        .iter()
        .find(|file| CTEST.is_match(&file.text))?;
    let is_test = |path: &&String| role(path) == Role::Cpp && in_folder(path, "test tests testing");
    let files = survey.paths.iter().filter(is_test).count();
    // Many sources may make one test, which no shards would split.
    let note = (files > 2 * FILES_IN_A_SHARD).then(|| {
        format!(
            "one cell runs the tests of {files} source files; if that takes over an hour, \
             give it `shards` and `split`"
        )
    });
    let script = "ctest --test-dir build --output-on-failure --output-junit junit.xml";
    Some(Suite {
        script: vec![script.to_owned()],
        report: "build/junit.xml",
        shards: 1,
        split: None,
        note,
    })
}

fn pytest(survey: &Survey, package: &str) -> Option<Suite> {
    let is_test = |path: &str| {
        file_name(path)
            .strip_suffix(".py")
            .is_some_and(|name| name.starts_with("test_") || name.ends_with("_test"))
    };
    let tests_in = |folder: String| {
        let paths = survey.paths.iter();
        let files = paths
            .filter(|path| path.starts_with(&folder) && is_test(path))
            .count();
        (files > 0).then_some((folder, files))
    };
    // Left to search the whole tree, pytest would also find the tests of submodules.
    let folders = ["tests/", "test/", ""].map(|name| [package, name].concat());
    let (folder, files) = folders.into_iter().find_map(tests_in)?;
    let shards = files.div_ceil(FILES_IN_A_SHARD).min(MOST_SHARDS);
    let mut script = vec![
        "python3 -m venv --system-site-packages .venv".to_owned(),
        ".venv/bin/python -m pip install dist/*.whl pytest".to_owned(),
    ];
    let mut tests = format!("./{folder}");
    let mut split = None;
    if shards > 1 {
        split = Some(format!(
            "find {tests} -name .venv -prune -o \\( -name 'test_*.py' -o -name '*_test.py' \\) -print"
        ));
        script.push("mapfile -t files < \"$WEFT_TESTS\"".to_owned());
        tests = "\"${files[@]}\"".to_owned();
    }
    script
        .push("# -I keeps the unbuilt sources from hiding the package that was built.".to_owned());
    script.push(format!(
        ".venv/bin/python -I -m pytest --junitxml=junit.xml {tests}"
    ));
    let note = (shards > 1).then(|| {
        format!("the {files} test files are split into {shards} shards of up to an hour; narrow them to what a pull request needs")
    });
    Some(Suite {
        script,
        report: "junit.xml",
        shards,
        split,
        note,
    })
}
