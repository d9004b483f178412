//! Says what a draft could not find out.

use itertools::Itertools;

use super::project::Tool;
use super::recipe::Recipe;
use super::targets::FoundTarget;
use super::{Survey, backend, python};
use crate::text::some_of;

/// Extensions that only a back end outside the catalog compiles.
const OTHER_KERNELS: [(&str, &str); 3] =
    [(".metal", "Metal"), (".mu", "MUSA"), (".wgsl", "WebGPU")];

pub(super) fn on_targets(
    survey: &Survey,
    targets: &[FoundTarget],
    recipe: Option<&Recipe<'_>>,
) -> Vec<String> {
    let mut notes = Vec::new();
    for target in targets {
        let vendor = target.vendor.title();
        if target.archs_from.is_none() {
            notes.push(format!(
                "no list of {vendor} architectures was found; list your own"
            ));
        }
        if !target.unsupported.is_empty() {
            notes.push(format!(
                "left out, as that version of {} does not officially support them: {}",
                target.vendor.toolkit_title(),
                some_of(&target.unsupported)
            ));
        }
    }
    if targets.is_empty() {
        notes.push("no GPU code was found; add `targets` when there is some".to_owned());
    }
    let cmake = recipe.and_then(|recipe| recipe.cmake.as_ref());
    let switched = backend::UNCATALOGUED
        .into_iter()
        .filter(|(name, _)| cmake.is_some_and(|cmake| cmake.switch(&[name]).is_some()));
    let written = OTHER_KERNELS
        .into_iter()
        .filter(|(end, _)| survey.paths.iter().any(|path| path.ends_with(end)));
    let others = switched
        .chain(written)
        .map(|(_, title)| title)
        .unique()
        .join(", ");
    if !others.is_empty() {
        notes.push(format!(
            "Weft has no catalog for these back ends, so no cell builds or tests them until you add each to `targets` with `backend: true`: {others}"
        ));
    }
    notes
}

/// These also stand in the draft, above the script that they are about.
pub(super) fn on_build(targets: &[FoundTarget], recipe: &Recipe<'_>) -> Vec<String> {
    let (project, mut notes) = (recipe.project, Vec::new());
    let file = &project.file.path;
    if let Some(top) = project.passed_over {
        notes.push(format!(
            "{} never mentions the folder with the GPU code, so {file} is built instead",
            top.path
        ));
    }
    let is_targeted = |vendor| targets.iter().any(|target| target.vendor == vendor);
    let unset: Vec<_> = recipe
        .own_lists
        .iter()
        .filter(|list| list.value.is_none() && list.vendor.is_none_or(is_targeted))
        .collect();
    for (index, FoundTarget { vendor, .. }) in targets.iter().enumerate() {
        let title = vendor.title();
        if recipe.compiles_at_run_time(*vendor) {
            notes.push(format!(
                "{file} seems to compile no kernel for {title}, so its builds are all the same, and only tests can prove them"
            ));
            continue;
        }
        if !recipe.turns_on(*vendor, index == 0) {
            notes.push(format!(
                "no option that selects {title} was found in {file}; turn its GPU code on in the script, or the build fails for lack of kernels"
            ));
        }
        let is_named = unset
            .iter()
            .any(|list| list.vendor.is_none_or(|it| it == *vendor));
        if !recipe.passes_architecture(*vendor) && !is_named {
            notes.push(format!(
                "no way to give {file} an architecture for {title} was found; pass $WEFT_ARCH on, or all cells build the same"
            ));
        }
    }
    notes.extend(unset.iter().map(|list| {
        format!(
            "{} takes architectures from {}; set that from $WEFT_ARCH, or all cells may build the same",
            list.file, list.name
        )
    }));
    if recipe.is_tuned_for_builder() {
        notes.push(
            "the build tunes for the CPU that it runs on, as by -march=native; turn that off, since another runner may test it"
                .to_owned(),
        );
    }
    if project.tool == Tool::Pip && python::needs_torch(project) {
        notes.push("the build uses the runner's PyTorch; install one for each toolkit, or name an `image` that has it".to_owned());
    }
    notes
}
