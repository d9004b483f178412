//! The format as a JSON Schema, for editors. It describes shapes only: `weft check` knows much more.

mod job;
mod shapes;

use serde_json::{Value, json};

use self::job::{job, job_keys};
use self::shapes::{Key, either, env, flag, image, list, named, object, one_of, text, texts, when};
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
                list(one_of(&["any", "nvidia", "amd", "intel", "apple"])),
            ),
            ("when", "When its cells are selected", when()),
            ("env", "Variables for its cells", env()),
            ("image", "The container image of its cells", image()),
            ("runs_on", "Tags that the runner must have", texts()),
        ],
    )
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
