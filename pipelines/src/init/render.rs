//! Writes a drafted pipeline out, with comments that say what to change.

use itertools::Itertools;

use super::Survey;
use super::recipe::Recipe;
use super::targets::{FoundTarget, code_of, common_choices};
use crate::text::printable;
use crate::{Vendor, catalog};

const HEADER: &str = "\
# What Weft builds and tests. After an edit, `weft check` validates this file, `weft plan` shows
# what your change would run, and `weft replay` shows what recent commits would have run.
version: 1
";

const TRIGGERS: &str = "\
triggers:
  # A pull request tries every architecture and every toolkit once. A push runs all combinations.
  pull_request: {cover: each}
";

/// Patterns for documentation, each with the start and the end of the paths that it matches.
const DOCUMENTATION: [(&str, &str, &str); 4] = [
    ("docs/**", "docs/", ""),
    ("doc/**", "doc/", ""),
    ("**/*.md", "", ".md"),
    ("**/*.rst", "", ".rst"),
];

pub(super) fn pipeline(survey: &Survey, targets: &[FoundTarget], recipe: &Recipe<'_>) -> String {
    let triggers = if targets.is_empty() { "" } else { TRIGGERS };
    let jobs = format!(
        "jobs:\n{}\n{}",
        build_job(survey, targets, recipe),
        test_job(survey, targets, recipe)
    );
    let sections = [
        HEADER,
        &targets_section(targets),
        &ignore_section(survey),
        triggers,
        &jobs,
    ];
    sections
        .into_iter()
        .filter(|section| !section.is_empty())
        .join("\n")
}

fn targets_section(targets: &[FoundTarget]) -> String {
    let example = |vendor: Vendor| {
        format!(
            "{vendor}: {{archs: [{}]}}",
            common_choices(vendor).join(", ")
        )
    };
    if targets.is_empty() {
        let advice = "# No GPU code was found. To build for GPUs, list them and take `per: run` off the jobs.";
        return format!("{advice}\n# targets:\n#   {}\n", example(Vendor::Nvidia));
    }
    let mut text =
        "# For a GPU that no runner has, write {name: ARCH, build_only: true}: it is built, not run.\n".to_owned();
    text += "targets:\n";
    for (index, target) in targets.iter().enumerate() {
        text += &target_entry(target, index > 0);
    }
    if targets[0].vendor == Vendor::Nvidia
        && targets.iter().all(|target| target.vendor != Vendor::Amd)
    {
        text += "  # With an AMD target, every change to CUDA code must also build for AMD.\n";
        text += &format!("  # {}\n", example(Vendor::Amd));
    }
    text
}

fn target_entry(
    FoundTarget {
        vendor,
        archs,
        archs_from,
        toolkits,
    }: &FoundTarget,
    is_secondary: bool,
) -> String {
    let mut text = format!("  {vendor}:\n");
    text += &match archs_from {
        Some(path) => format!("    # From {}\n", path.chars().map(printable).collect::<String>()),
        None => "    # No list was found, so these are common choices. List your own: see `weft catalog`.\n".to_owned(),
    };
    // Few fleets have a Jetson, unless that is what the project is for.
    let is_embedded = |arch: &String| {
        catalog::find(arch).is_some_and(|it| it.families.iter().any(|name| name == "tegra"))
    };
    text += &if archs.iter().any(is_embedded) && !archs.iter().all(is_embedded) {
        let entry = |arch| {
            if is_embedded(arch) {
                format!("{{name: {arch}, build_only: true}}")
            } else {
                arch.clone()
            }
        };
        format!(
            "    archs:\n{}",
            indented(archs.iter().map(|arch| format!("- {}", entry(arch))), 6)
        )
    } else {
        format!("    archs: [{}]\n", archs.join(", "))
    };
    let versions: Vec<&str> = toolkits.iter().map(|version| version.as_str()).collect();
    text += &match versions[..] {
        [] => format!(
            "    # List `toolkits` to require certain versions of {}.\n",
            vendor.toolkit_title()
        ),
        _ => format!("    toolkits: [{}]\n", versions.join(", ")),
    };
    if is_secondary {
        let kind = code_of(*vendor);
        text += &format!(
            "    # Pull requests use these GPUs only if they change {} code.\n",
            kind.title()
        );
        if *vendor == Vendor::Amd {
            text += "    # The AMD guard still requires the build for a change to CUDA code or build files.\n";
        }
        text += &format!("    when: {{code: {kind}}}\n");
    }
    text
}

fn ignore_section(survey: &Survey) -> String {
    let present = DOCUMENTATION.iter().filter(|(_, start, end)| {
        survey
            .paths
            .iter()
            .any(|path| path.starts_with(start) && path.ends_with(end))
    });
    let patterns: Vec<String> = present
        .map(|(pattern, ..)| format!("{pattern:?}"))
        .collect();
    match patterns[..] {
        [] => String::new(),
        _ => format!(
            "# A pull request that changes only these runs nothing.\nignore: [{}]\n",
            patterns.join(", ")
        ),
    }
}

fn build_job(survey: &Survey, targets: &[FoundTarget], recipe: &Recipe<'_>) -> String {
    let mut text = "  build:\n".to_owned();
    text += match targets {
        [] => "    per: run\n",
        _ => {
            "    # Needs no GPU. CUDAARCHS, TORCH_CUDA_ARCH_LIST and GPU_TARGETS name the cell's architecture;\n    \
              # a build that sets its own list must yield to them, or each cell builds the whole list.\n"
        }
    };
    let usual = recipe.build(targets.first().map(|target| target.vendor));
    text += &format!("    run: |\n{}", indented(&usual, 6));
    let others = targets
        .iter()
        .skip(1)
        .map(|target| (target.vendor, recipe.build(Some(target.vendor))));
    for (index, (vendor, script)) in others.filter(|(_, script)| *script != usual).enumerate() {
        text += if index == 0 { "    overrides:\n" } else { "" };
        text += &format!(
            "      - cells: {vendor}\n        run: |\n{}",
            indented(script, 10)
        );
    }
    if survey.has_submodules {
        text += "    checkout: {submodules: true}\n";
    }
    if !targets.is_empty() {
        text += "    # The cell fails unless a kernel for its architecture is in here.\n";
        text += &format!("    binaries: [{}]\n", recipe.binaries());
    }
    if let Some(folder) = recipe.artifacts().filter(|_| recipe.test().is_some()) {
        text += &format!("    artifacts: [{folder}]\n");
    }
    text
}

fn test_job(survey: &Survey, targets: &[FoundTarget], recipe: &Recipe<'_>) -> String {
    let place = if targets.is_empty() {
        "per: run"
    } else {
        "gpus: 1"
    };
    let Some(test) = recipe.test() else {
        let advice = "  # No tests were found. To run some, list what they need in the build's `artifacts`, and add:";
        return format!("{advice}\n  # test: {{needs: build, {place}, run: ./run-tests.sh}}\n");
    };
    let checkout = if survey.has_submodules {
        "    checkout: {submodules: true}\n"
    } else {
        ""
    };
    let script = indented(test.script, 6);
    format!(
        "  test:\n    needs: build\n    {place}\n    run: |\n{script}{checkout}    reports: [{}]\n",
        test.report
    )
}

fn indented(lines: impl IntoIterator<Item = impl AsRef<str>>, width: usize) -> String {
    lines
        .into_iter()
        .map(|line| [&" ".repeat(width), line.as_ref(), "\n"].concat())
        .collect()
}
