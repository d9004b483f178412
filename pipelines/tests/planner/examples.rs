//! Each example, pinned by its plan for the change that it was written for.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use itertools::Itertools;
use weft_pipelines::{IncludedFile, Pipeline};

use crate::support::*;

const SEVERAL_FILES: [&str; 3] = [".weft.yml", "ci/kernels.yml", "ci/vulkan.yml"];

fn read(path: &str) -> String {
    fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("examples")
            .join(path),
    )
    .expect("it exists")
}

fn example(name: &str) -> String {
    read(&format!("{name}.yml"))
}

/// One line for each cell; those that were only left out are counted.
fn outline(Planned(plan): Planned) -> String {
    let planned = plan.cells.iter().map(|cell| {
        format!(
            "{} {}: {}",
            if cell.required {
                "required"
            } else {
                "optional"
            },
            cell.id,
            cell.why
        )
    });
    let mut skipped: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for cell in &plan.skipped {
        skipped
            .entry(format!("{}: {}", cell.kind, cell.why))
            .or_default()
            .push(cell.id.as_str());
    }
    let skipped = skipped
        .iter()
        .map(|(why, ids)| format!("{why}\n    {}", weft_pipelines::text::some_of(ids)));
    planned
        .chain(skipped)
        .chain(plan.warnings.iter().cloned())
        .join("\n")
}

#[test]
fn each_example_plans_as_pinned() {
    let host_code = ("providers/cuda/nn/batch_norm.cc", "int norm;\n");
    let cases = [
        ("minimal", case(&example("minimal")).changing(&[KERNEL])),
        (
            "amd-guard",
            case(&example("amd-guard")).changing(&[host_code]),
        ),
        (
            "release-branch",
            case(&example("release-branch")).branch("rel-1.23.0"),
        ),
        (
            "minimum-toolkit",
            case(&example("minimum-toolkit")).changing(&[KERNEL]),
        ),
        ("workaround", case(&example("workaround")).on("nightly")),
        (
            "new-architecture",
            case(&example("new-architecture")).changing(&[KERNEL]),
        ),
        (
            "sycl",
            case(&example("sycl")).changing(&[("src/axpy.cpp", "#include <sycl/sycl.hpp>\n")]),
        ),
        (
            "large-library",
            case(&example("large-library")).changing(&[KERNEL]),
        ),
        ("release", case(&example("release")).on("tag").branch("")),
    ];
    // The example of several files has a test of its own.
    assert_eq!(
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples"))
            .unwrap()
            .count(),
        cases.len() + 1
    );
    for (name, case) in cases {
        let plan = case.plan();
        assert_eq!(plan.warnings(), "", "{name}");
        assert_fits_the_schema(&example(name));
        insta::assert_snapshot!(name, outline(plan));
    }
}

#[test]
fn the_example_of_several_files_plans_as_pinned() {
    let [top, included @ ..] = SEVERAL_FILES.map(|path| {
        let text = read(&format!("several-files/{path}"));
        assert_fits_the_schema(&text);
        IncludedFile {
            path: path.to_owned(),
            bytes: text.into(),
        }
    });
    let problems = Pipeline::check_with(&top.path, &top.bytes, &included, None, TODAY);
    assert_eq!(problems.to_string(), "");
    let pipeline = Pipeline::parse_with(&top.path, &top.bytes, &included).unwrap();
    let plan = case_of(pipeline)
        .changing(&[("src/vulkan/add.comp", "")])
        .plan();
    insta::assert_snapshot!("several-files", outline(plan));
}

#[test]
fn the_release_example_publishes_by_hand_only_when_told_to() {
    let text = example("release");
    assert_eq!(warnings_of(&text), "");
    assert_has(
        case(&text).on("manual").plan().skipped("publish"),
        "the input publish is not",
    );
    let told = case(&text)
        .on("manual")
        .with(|it| it.inputs = [("publish".into(), "pre-release".into())].into());
    assert!(told.plan().ids().contains(&"publish"));
}

#[test]
fn documentation_takes_no_gpu_time_whatever_it_mentions() {
    let change = [(
        "doc/GetStarted.md",
        "sm_75 needs CUDA 11.0 for tanh; see `cudaMalloc`.",
    )];
    assert_eq!(
        case(&example("minimum-toolkit"))
            .changing(&change)
            .title("[CUDA] sm_75")
            .plan()
            .ids(),
        ["docs"]
    );
}

#[test]
fn the_large_library_runs_over_five_hundred_cells_at_night() {
    assert!(
        case(&example("large-library"))
            .on("nightly")
            .plan()
            .ids()
            .len()
            > 500
    );
}

#[test]
fn the_schema_refuses_a_misspelt_key() {
    assert!(fits_the_schema("jobs: {a: {run: x, gpu: 1}}").is_err());
}

fn assert_fits_the_schema(text: &str) {
    fits_the_schema(text).unwrap_or_else(|error| panic!("{error}"));
}

fn fits_the_schema(text: &str) -> Result<(), String> {
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler
        .add_resource("urn:weft", Pipeline::schema())
        .expect("a resource");
    let schema = compiler
        .compile("urn:weft", &mut schemas)
        .expect("a valid schema");
    let value: serde_json::Value = serde_yaml::from_str(text).expect("YAML");
    schemas
        .validate(&value, schema)
        .map_err(|error| format!("{error:#}"))
}
