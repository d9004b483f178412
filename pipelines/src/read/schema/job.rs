//! The keys of a job, a template and an override.

use serde_json::{Value, json};

use super::shapes::{
    Key, either, env, flag, image, list, named, number, object, one_of, text, texts, when,
};

pub(super) fn job() -> Value {
    let mut job = job_keys();
    job["anyOf"] = json!([{"required": ["run"]}, {"required": ["extends"]}, {"required": ["<<"]}]);
    job
}

pub(super) fn job_keys() -> Value {
    let mut with_fields = named(text());
    with_fields["required"] = json!(["name"]);
    let layer = object(
        &["cells"],
        settings()
            .into_iter()
            .chain([("cells", "The cells to change", texts())]),
    );
    let shape = [
        (
            "per",
            "One cell for each target, toolkit or vendor, or one for the run",
            one_of(&["target", "toolkit", "vendor", "run"]),
        ),
        (
            "deploy",
            "It acts on the world, so it runs only where its `when` holds, in turn, and is never reused",
            flag(),
        ),
        ("only", "Cells outside this selector do not exist", texts()),
        ("except", "Cells in this selector do not exist", texts()),
        (
            "matrix",
            "More axes, or a list of rows of them, each with an optional `cells`",
            list(named(list(either(text(), with_fields)))),
        ),
        (
            "extends",
            "Templates to take keys from; a later one wins",
            texts(),
        ),
        ("overrides", "Other settings for some cells", list(layer)),
    ];
    object(&[], settings().into_iter().chain(shape))
}

fn settings() -> [Key; 32] {
    let step = [
        ("name", "What the log calls the step", text()),
        ("run", "A script", text()),
    ];
    let need = [
        ("job", "The job needed", text()),
        ("cells", "Replaces the agreement on shared axes", texts()),
        (
            "match",
            "The only things to agree on: axes, `arch`, `toolkit` and `vendor`",
            texts(),
        ),
        (
            "apart",
            "Put each cell's artifacts in needs/CELL_ID/",
            flag(),
        ),
        (
            "artifacts",
            "The only ones of its artifacts to get",
            texts(),
        ),
    ];
    let checkout = [
        (
            "submodules",
            "Fetch submodules",
            either(flag(), one_of(&["recursive"])),
        ),
        ("lfs", "Fetch LFS files", flag()),
        (
            "history",
            "Fetch the commit's ancestors and their tags",
            flag(),
        ),
        (
            "paths",
            "The only files to get, with no .git and none of the run's variables",
            texts(),
        ),
    ];
    [
        (
            "run",
            "A script, or a list of scripts and named steps",
            list(either(text(), object(&["run"], step))),
        ),
        (
            "shell",
            "What runs the scripts; by default bash with -eo pipefail, or PowerShell on Windows",
            text(),
        ),
        (
            "requires",
            "A cell that fails this selector is skipped as incompatible",
            texts(),
        ),
        ("gpus", "GPUs of the cell's architecture", number(0)),
        (
            "gpu_memory",
            "The least memory of each GPU, such as 40GiB",
            json!({"type": "string"}),
        ),
        ("cpus", "CPU cores", number(1)),
        ("memory", "Memory, such as 64GiB", json!({"type": "string"})),
        (
            "always",
            "Run once its needs have ended, whatever they did",
            flag(),
        ),
        (
            "on_request",
            "Run only if it is asked for by name, or needed",
            flag(),
        ),
        (
            "needs",
            "Jobs whose cells must pass first",
            list(either(text(), object(&["job"], need))),
        ),
        ("when", "When the job is selected", when()),
        ("shards", "Split each cell into this many", number(1)),
        (
            "split",
            "A command that prints the tests or test files, one a line. Each shard finds its share in the file $WEFT_TESTS",
            text(),
        ),
        ("runs_on", "Tags that the runner must have", texts()),
        (
            "os",
            "The runner's system: linux, windows or macos; by default linux, or macos for Apple's GPU",
            text(),
        ),
        (
            "cpu",
            "The runner's CPU architecture",
            either(one_of(&["x64", "arm64"]), text()),
        ),
        (
            "image",
            "A container image, which supplies the toolkit",
            image(),
        ),
        (
            "toolkit",
            "`self` if the script brings its own toolkit",
            one_of(&["runner", "self"]),
        ),
        ("env", "Variables", env()),
        ("secrets", "Names of repository secrets", texts()),
        (
            "timeout",
            "The longest that a cell may take; by default 60m",
            json!({"type": "string"}),
        ),
        (
            "silence",
            "The longest time without output",
            json!({"type": "string"}),
        ),
        ("retries", "Retries of a failed script", number(0)),
        (
            "reuse",
            "`inputs` to reuse a pass on the same files and artifacts, whatever the tree; `never` to always run",
            one_of(&["auto", "inputs", "never"]),
        ),
        ("optional", "Its failure does not fail the run", flag()),
        (
            "artifacts",
            "Paths to keep, and to give to cells that need this one",
            texts(),
        ),
        (
            "binaries",
            "What it compiles, which must hold a kernel for each of the cell's architectures",
            texts(),
        ),
        ("reports", "JUnit XML files", texts()),
        (
            "benchmarks",
            "JSON files of Google Benchmark, nvbench or pytest-benchmark, or plain lists of values",
            texts(),
        ),
        (
            "benchmark_budget",
            "The longest that one comparison of its benchmarks may hold a runner",
            json!({"type": "string"}),
        ),
        ("cache", "Folders kept on the runner between jobs", texts()),
        (
            "checkout",
            "`false`, or what to check out",
            either(flag(), object(&[], checkout)),
        ),
    ]
}
