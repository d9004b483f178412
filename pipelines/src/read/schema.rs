//! The format as a JSON Schema, for editors. It describes shapes only: `weft check` knows much more.

use serde_json::{Value, json};

use crate::{Event, Pipeline, Vendor, catalog};

impl Pipeline {
    pub fn schema() -> Value {
        let vendors =
            Vendor::ALL.map(|vendor| (vendor.as_str(), vendor.title(), vendor_targets(vendor)));
        let kinds = ["cuda", "hip", "sycl", "build"]
            .map(|kind| (kind, "Globs; `!` overrules the built-in rules", texts()));
        let mut targets = object(&[], vendors);
        targets["additionalProperties"] = backend();
        let mut schema = object(
            &[],
            [
                ("include", "Globs of more files of this pipeline", texts()),
                (
                    "templates",
                    "Keys that jobs share, by the name that `extends` gives",
                    named(job_keys()),
                ),
                (
                    "version",
                    "The version of the format",
                    json!({"enum": [1, "1"]}),
                ),
                (
                    "targets",
                    "The architectures and toolkits that jobs expand over",
                    targets,
                ),
                ("jobs", "What to run, by name", named(job())),
                ("env", "Variables for every cell", env()),
                (
                    "ignore",
                    "A change made only of these files selects just the jobs whose own paths match",
                    texts(),
                ),
                (
                    "code",
                    "More files that are, or are not, a kind of code",
                    object(&[], kinds),
                ),
                (
                    "triggers",
                    "What each event runs",
                    object(&[], Event::ALL.iter().map(trigger)),
                ),
                ("releases", "Release branches and their labels", releases()),
                (
                    "features",
                    "Variables that exactly one target gets",
                    named(feature()),
                ),
                ("unsupported", "Cells that never run", list(unsupported())),
                (
                    "workarounds",
                    "Temporary measures, each with its issue",
                    list(workaround()),
                ),
                (
                    "guards",
                    "Cells that a change must pass; `amd` is built in",
                    named(either(flag(), guard())),
                ),
            ],
        );
        schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
        schema["title"] = json!("Weft pipeline");
        schema["definitions"] = json!({"texts": list(text()), "when": list(clause())});
        schema
    }
}

type Key = (&'static str, &'static str, Value);

fn vendor_targets(vendor: Vendor) -> Value {
    let known = catalog::architectures()
        .filter(|entry| entry.vendor == vendor)
        .map(|entry| &entry.name);
    let name = either(json!({"enum": known.collect::<Vec<_>>()}), text());
    let in_full = [
        ("name", "The architecture", name.clone()),
        (
            "like",
            "Selectors that name this one match it too",
            name.clone(),
        ),
        ("build_only", "Skip its GPU cells", flag()),
    ];
    object(
        &["archs"],
        [
            (
                "archs",
                "Architectures",
                list(either(name, object(&["name"], in_full))),
            ),
            ("toolkits", "Toolkit versions", texts()),
            ("when", "When this vendor's cells are selected", when()),
            ("env", "Variables for this vendor's cells", env()),
            (
                "image",
                "The container image of this vendor's cells",
                image(),
            ),
            ("runs_on", "Tags that the runner must have", texts()),
        ],
    )
}

fn backend() -> Value {
    let arch = [
        ("name", "The architecture", text()),
        ("build_only", "Skip its GPU cells", flag()),
    ];
    object(
        &["backend"],
        [
            (
                "backend",
                "Declares a back end that Weft has no catalog for",
                json!({"const": true}),
            ),
            (
                "archs",
                "Its columns; by default its own name",
                list(either(text(), object(&["name"], arch))),
            ),
            (
                "code",
                "Globs of its files, for `when: {code: NAME}`",
                texts(),
            ),
            (
                "gpus",
                "Whose GPUs its cells take",
                list(one_of(&["any", "nvidia", "amd", "intel"])),
            ),
            ("when", "When its cells are selected", when()),
            ("env", "Variables for its cells", env()),
            ("image", "The container image of its cells", image()),
            ("runs_on", "Tags that the runner must have", texts()),
        ],
    )
}

fn job() -> Value {
    let mut job = job_keys();
    job["anyOf"] = json!([{"required": ["run"]}, {"required": ["extends"]}, {"required": ["<<"]}]);
    job
}

fn job_keys() -> Value {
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

fn clause() -> Value {
    object(
        &[],
        [
            (
                "paths",
                "Globs, of which a changed file must match one; `!` negates",
                texts(),
            ),
            (
                "code",
                "Kinds of code or back ends, of which one must change",
                list(either(one_of(&["cuda", "hip", "sycl", "build"]), text())),
            ),
            (
                "labels",
                "Labels, of which the pull request must have one",
                texts(),
            ),
            (
                "branches",
                "Globs of the branch merged into, or pushed to",
                texts(),
            ),
            ("events", "Names of triggers or schedules", texts()),
            (
                "inputs",
                "Manual inputs, each with the values of which it must have one",
                named(texts()),
            ),
            ("unless", "A condition that must not hold", when()),
        ],
    )
}

fn trigger(event: &Event) -> Key {
    let input = [
        (
            "default",
            "The value if none is given, and on other events",
            text(),
        ),
        ("options", "The only values allowed", texts()),
        ("description", "Shown to whoever starts the run", text()),
    ];
    let all = [
        (
            "fail_fast",
            "End the run at the first required failure",
            flag(),
        ),
        (
            "names",
            "Globs of the tags to run on; by default all",
            texts(),
        ),
        (
            "inputs",
            "Values that a person gives, by name",
            named(either(object(&[], input), json!({"type": "null"}))),
        ),
        ("cells", "Select only these cells", texts()),
        (
            "cover",
            "Run all cells, or a sample with every pair or every value",
            one_of(&["all", "pairs", "each"]),
        ),
        ("drafts", "Whether drafts run; by default they do", flag()),
        ("branches", "Globs of the branches to run on", texts()),
        (
            "narrow",
            "Let changed files narrow the run, as in a pull request",
            flag(),
        ),
        ("name", "The schedule's name", text()),
        (
            "cron",
            "Minute, hour, day, month and weekday, in UTC",
            text(),
        ),
    ];
    let keys = all
        .into_iter()
        .filter(|(key, ..)| super::triggers::keys_of(event).contains(key));
    let on = if matches!(event, Event::Schedule(_)) {
        list(object(&["name", "cron"], keys))
    } else {
        object(&[], keys)
    };
    (
        event.trigger(),
        "What this event runs, or `false`",
        either(flag(), on),
    )
}

fn releases() -> Value {
    object(
        &[],
        [
            (
                "branches",
                "Globs; by default rel-*, release-* and release/*",
                texts(),
            ),
            (
                "label",
                "Asks for a pick; by default release:${{ version }}",
                text(),
            ),
            (
                "blocker_label",
                "Marks what a release must wait for",
                text(),
            ),
        ],
    )
}

fn feature() -> Value {
    object(
        &["one_of"],
        [
            ("one_of", "The targets to choose from", texts()),
            ("env", "Variables for its cells", env()),
        ],
    )
}

fn unsupported() -> Value {
    object(
        &["cells", "reason"],
        [
            ("cells", "The cells that never run", texts()),
            ("reason", "Shown in every plan", text()),
            (
                "branches",
                "Globs of the branches where this holds; by default all",
                texts(),
            ),
        ],
    )
}

fn workaround() -> Value {
    object(
        &["cells", "issue"],
        [
            ("cells", "The cells that it affects", texts()),
            ("issue", "Where the fault is tracked", text()),
            (
                "until",
                "The date after which it gives a warning",
                json!({"type": "string", "format": "date"}),
            ),
            ("env", "Variables for those cells", env()),
            (
                "expect_failure",
                "Globs of the tests that may fail",
                texts(),
            ),
            ("skip", "Do not run those cells", flag()),
        ],
    )
}

fn guard() -> Value {
    object(
        &[],
        [
            ("when", "When the guard fires", when()),
            ("require", "The cells that must then pass", texts()),
        ],
    )
}

fn image() -> Value {
    let keys = [
        ("name", "The image", text()),
        (
            "artifact",
            "The path of an image archive that a need left",
            text(),
        ),
        (
            "options",
            "Options for the engine, which the runner must allow",
            texts(),
        ),
    ];
    let mut in_full = object(&[], keys);
    in_full["oneOf"] = json!([{"required": ["name"]}, {"required": ["artifact"]}]);
    either(text(), in_full)
}

/// A key may be left without a value, and `x-` keys and merges may stand anywhere.
fn object(required: &[&str], keys: impl IntoIterator<Item = Key>) -> Value {
    let described = |(key, about, value): Key| {
        (
            key.to_owned(),
            json!({"description": about, "anyOf": [value, {"type": "null"}]}),
        )
    };
    let mut object = named(json!(false));
    object["properties"] = Value::Object(keys.into_iter().map(described).collect());
    object["required"] = json!(required);
    object
}

fn named(value: Value) -> Value {
    json!({"type": "object", "patternProperties": {"^(x-|<<$)": true}, "additionalProperties": value})
}

fn list(item: Value) -> Value {
    either(item.clone(), json!({"type": "array", "items": item}))
}

fn either(one: Value, other: Value) -> Value {
    json!({"anyOf": [one, other]})
}

fn one_of(words: &[&str]) -> Value {
    json!({"enum": words})
}

/// An editor reads `12.8` as a number and `true` as a boolean; Weft keeps the text of both.
fn text() -> Value {
    json!({"type": ["string", "number", "boolean"]})
}

fn texts() -> Value {
    json!({"$ref": "#/definitions/texts"})
}

fn when() -> Value {
    json!({"$ref": "#/definitions/when"})
}

fn env() -> Value {
    named(either(text(), json!({"type": "null"})))
}

fn flag() -> Value {
    json!({"type": "boolean"})
}

fn number(minimum: u32) -> Value {
    json!({"type": "integer", "minimum": minimum})
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::super::{
        KEYS, backends, inputs, jobs, needs, rules, settings, strings, targets, triggers,
    };
    use super::*;

    fn key_sets<'a>(value: &'a Value, found: &mut BTreeSet<BTreeSet<&'a str>>) {
        found.extend(
            value["properties"]
                .as_object()
                .map(|keys| keys.keys().map(String::as_str).collect()),
        );
        let children = value.as_object().into_iter().flat_map(|map| map.values());
        children
            .chain(value.as_array().into_iter().flatten())
            .for_each(|child| key_sets(child, found));
    }

    #[test]
    fn the_schema_and_the_reader_know_the_same_keys() {
        let (schema, mut described) = (Pipeline::schema(), BTreeSet::new());
        key_sets(&schema, &mut described);
        let read: [&[&str]; 21] = [
            &KEYS,
            &Vendor::ALL.map(Vendor::as_str),
            &Event::ALL.map(|event| event.trigger()),
            &["cuda", "hip", "sycl", "build"],
            &targets::VENDOR_KEYS,
            &targets::ARCH_KEYS,
            &jobs::keys(),
            &backends::KEYS,
            &backends::ARCH_KEYS,
            &[&settings::KEYS[..], &["cells"]].concat(),
            &needs::KEYS,
            &inputs::KEYS,
            &settings::STEP_KEYS,
            &settings::CHECKOUT_KEYS,
            &strings::IMAGE_KEYS,
            &triggers::RELEASE_KEYS,
            &rules::WHEN_KEYS,
            &rules::GUARD_KEYS,
            &rules::FEATURE_KEYS,
            &rules::UNSUPPORTED_KEYS,
            &rules::WORKAROUND_KEYS,
        ];
        let read = read
            .into_iter()
            .chain(Event::ALL.map(|event| triggers::keys_of(&event)));
        assert_eq!(
            described,
            read.map(|keys| keys.iter().copied().collect()).collect()
        );
    }
}
