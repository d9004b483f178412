//! Writes a drafted pipeline out, with comments that say what to change.

use itertools::Itertools;

use super::recipe::Recipe;
use super::suite::Suite;
use super::targets::{FoundTarget, code_of, common_choices};
use super::{Survey, notes, releases};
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

const NO_BUILD: [&str; 2] = [
    "echo 'Put the commands that build this project in .weft.yml' >&2",
    "exit 1",
];

/// The guard builds for every AMD architecture, if there are no more than this.
const MOST_GUARDED: usize = 4;
/// A comment's text is broken into lines of about this length.
const COMMENT_WIDTH: usize = 108;

/// Patterns for documentation, each with the start and the end of the paths that it matches.
const DOCUMENTATION: [(&str, &str, &str); 4] = [
    ("docs/**", "docs/", ""),
    ("doc/**", "doc/", ""),
    ("**/*.md", "", ".md"),
    ("**/*.rst", "", ".rst"),
];

pub(super) fn pipeline(
    survey: &Survey,
    targets: &[FoundTarget],
    recipe: Option<&Recipe<'_>>,
    suite: Option<&Suite>,
) -> String {
    let triggers = if targets.is_empty() { "" } else { TRIGGERS };
    let jobs = format!(
        "jobs:\n{}\n{}",
        build_job(survey, targets, recipe, suite.is_some()),
        test_job(survey, targets, suite)
    );
    let sections = [
        HEADER,
        &targets_section(targets),
        &ignore_section(survey),
        triggers,
        &guards_section(targets, recipe),
        &releases_section(survey),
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
        unsupported,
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
    if !unsupported.is_empty() {
        let list = unsupported.join(", ");
        text += &comment(&format!(
            "Also listed, but not officially supported by this toolkit: {list}"
        ));
    }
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
    let (mut patterns, mut exceptions) = (Vec::new(), Vec::new());
    for (pattern, start, end) in present {
        patterns.push(format!("{pattern:?}"));
        // A change to GPU code must select a job, wherever that code is.
        let sources = survey
            .gpu_sources
            .iter()
            .filter(|path| end.is_empty() && path.starts_with(start));
        let extensions = sources
            .filter_map(|path| path.rsplit('.').next())
            .sorted()
            .dedup();
        exceptions.extend(extensions.map(|extension| format!("\"!{pattern}/*.{extension}\"")));
    }
    patterns.extend(exceptions);
    match patterns[..] {
        [] => String::new(),
        _ => format!(
            "# A pull request that changes only these runs nothing.\nignore: [{}]\n",
            patterns.join(", ")
        ),
    }
}

/// Narrows the AMD guard, where it would make every change of GPU code wait for many builds or for equal ones.
fn guards_section(targets: &[FoundTarget], recipe: Option<&Recipe<'_>>) -> String {
    let Some(amd) = targets.iter().find(|target| target.vendor == Vendor::Amd) else {
        return String::new();
    };
    let has = |arch: &String, capability: &str| {
        catalog::find(arch).is_some_and(|entry| entry.has.iter().any(|it| it == capability))
    };
    let are_equal = recipe.is_some_and(|recipe| recipe.compiles_at_run_time(Vendor::Amd));
    let (why, chosen): (&str, Vec<&String>) = match amd.archs.len() {
        2.. if are_equal => (
            "one AMD architecture, since all build the same",
            amd.archs.last().into_iter().collect(),
        ),
        count if count > MOST_GUARDED => {
            let newest = |size: &str| amd.archs.iter().rfind(|arch| has(arch, size));
            let chosen = ["wave64", "wave32"]
                .into_iter()
                .filter_map(newest)
                .collect();
            ("one AMD architecture of each wavefront size", chosen)
        }
        _ => ("", Vec::new()),
    };
    if chosen.is_empty() {
        return String::new();
    }
    let selectors = chosen
        .iter()
        .map(|arch| format!("{arch} gpus=0"))
        .join(", ");
    format!(
        "# A change to GPU code or build files must build for {why}.\n\
         # Without this, it must build for all {}.\nguards:\n  amd: {{require: [{selectors}]}}\n",
        amd.archs.len()
    )
}

fn releases_section(survey: &Survey) -> String {
    let globs = releases::find(&survey.branches, &survey.tags);
    if globs.is_empty() {
        return String::new();
    }
    format!(
        "# From the names of this repository's branches. Pushes to these are tested, and `weft pick` picks onto them.\n\
         releases: {{branches: [{}]}}\n",
        globs.iter().map(|glob| format!("{glob:?}")).join(", ")
    )
}

fn build_job(
    survey: &Survey,
    targets: &[FoundTarget],
    recipe: Option<&Recipe<'_>>,
    is_tested: bool,
) -> String {
    let mut text = "  build:\n".to_owned();
    text += match targets {
        [] => "    per: run\n",
        _ => {
            "    # Needs no GPU. CUDAARCHS, TORCH_CUDA_ARCH_LIST and GPU_TARGETS name the cell's architecture;\n    \
              # a build that sets its own list must yield to them, or each cell builds the whole list.\n"
        }
    };
    for note in recipe.iter().flat_map(|it| notes::on_build(targets, it)) {
        text += &comment(&format!("Note: {note}."));
    }
    let script =
        |vendor| recipe.map_or_else(|| NO_BUILD.map(str::to_owned).into(), |it| it.build(vendor));
    let binaries = |vendor| match recipe {
        Some(recipe) if recipe.compiles_at_run_time(vendor) => "[]",
        Some(recipe) => recipe.binaries(),
        None => "[.]",
    };
    let first = targets.first().map(|target| target.vendor);
    let (usual_script, usual_binaries) = (script(first), first.map(binaries));
    text += &format!("    run: |\n{}", indented(&usual_script, 6));
    let mut overrides = String::new();
    for vendor in targets.iter().skip(1).map(|target| target.vendor) {
        let mut settings = String::new();
        if script(Some(vendor)) != usual_script {
            settings += &format!("        run: |\n{}", indented(script(Some(vendor)), 10));
        }
        if Some(binaries(vendor)) != usual_binaries {
            settings += &format!("        binaries: {}\n", binaries(vendor));
        }
        if !settings.is_empty() {
            overrides += &format!("      - cells: {vendor}\n{settings}");
        }
    }
    if !overrides.is_empty() {
        text += &format!("    overrides:\n{overrides}");
    }
    let history = "    # The project takes its version from git's tags or commits.\n    checkout: {history: true";
    text += &match (
        recipe.is_some_and(Recipe::needs_history),
        survey.has_submodules,
    ) {
        (true, true) => format!("{history}, submodules: true}}\n"),
        (true, false) => format!("{history}}}\n"),
        (false, true) => "    checkout: {submodules: true}\n".to_owned(),
        (false, false) => String::new(),
    };
    text += &match usual_binaries {
        None => String::new(),
        Some("[]") => "    # If the build does compile kernels, name where it leaves them.\n    binaries: []\n".to_owned(),
        Some(list) => format!("    # The cell fails unless a kernel for its architecture is in here.\n    binaries: {list}\n"),
    };
    if let Some(folder) = recipe.and_then(Recipe::artifacts).filter(|_| is_tested) {
        text += &format!("    artifacts: [{folder}]\n");
    }
    text
}

fn test_job(survey: &Survey, targets: &[FoundTarget], suite: Option<&Suite>) -> String {
    let place = if targets.is_empty() {
        "per: run"
    } else {
        "gpus: 1"
    };
    let Some(suite) = suite else {
        let advice = "  # No tests were found. To run some, list what they need in the build's `artifacts`, and add:";
        return format!("{advice}\n  # test: {{needs: build, {place}, run: ./run-tests.sh}}\n");
    };
    let mut text = format!("  test:\n    needs: build\n    {place}\n");
    if let Some(note) = &suite.note {
        text += &comment(&format!("Note: {note}."));
    }
    if suite.shards > 1 {
        text += &format!("    shards: {}\n", suite.shards);
    }
    if let Some(split) = &suite.split {
        text += &format!("    split: |\n{}", indented(std::slice::from_ref(split), 6));
    }
    text += &format!("    run: |\n{}", indented(&suite.script, 6));
    if survey.has_submodules {
        text += "    checkout: {submodules: true}\n";
    }
    text + &format!("    reports: [{}]\n", suite.report)
}

/// A comment on a key of a job or a vendor. Nothing in the text can end it.
fn comment(text: &str) -> String {
    let text: String = text.chars().map(printable).collect();
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < COMMENT_WIDTH => *line += &format!(" {word}"),
            _ => lines.push(format!("# {word}")),
        }
    }
    indented(lines, 4)
}

fn indented(lines: impl IntoIterator<Item = impl AsRef<str>>, width: usize) -> String {
    lines
        .into_iter()
        .map(|line| [&" ".repeat(width), line.as_ref(), "\n"].concat())
        .collect()
}
