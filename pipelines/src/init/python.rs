//! Works out the commands that make a wheel of a Python package.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::bytes::Regex;

use super::project::Project;
use super::{Survey, backend};
use crate::Vendor;
use crate::change::content::pattern;

/// Where a package with no `[build-system]` lists what its build needs, the most exact first.
const REQUIREMENT_FILES: [&str; 4] = [
    "requirements-build.txt",
    "requirements/build.txt",
    "build-requirements.txt",
    "requirements.txt",
];

static NEEDS_TORCH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b torch \. utils \b | ^ \s* import \s+ torch \b"));
static REQUIRES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^ \[build-system\] (?: \s* ^ [^\[\n] .* )*? \s* ^ requires \s* = \s* \[ ( (?: " (?: [^"\\\n] | \\. )* " | ' [^'\n]* ' | [\s,] )* ) \]"#,
    )
});
static STRING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"" ( (?: [^"\\\n] | \\. )* ) " | ' ( [^'\n]* ) '"#));
/// An argument of `setup.py`'s own, and the values that it takes.
static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"add_argument \( \s* ["'] ( -- [\w-]+ ) ["'] [^()]*? \b choices \s* = \s* [\[(] ( [^\])]* )"#,
    )
});

/// Whether the build imports PyTorch, and so must see the runner's own.
pub(super) fn needs_torch(project: &Project<'_>) -> bool {
    project.says(&NEEDS_TORCH)
}

/// The argument of `setup.py` that picks a vendor's back end, such as `--variant=rocm`.
pub(super) fn selection(project: &Project<'_>, vendor: Vendor) -> Option<String> {
    let mut arguments = ARGUMENT.captures_iter(&project.own("setup.py")?.text);
    arguments.find_map(|found| {
        let [flag, choices] = found.extract().1;
        let value = strings(choices).find(|value| backend::is_named(vendor, value))?;
        Some(format!("{}={value}", String::from_utf8_lossy(flag)))
    })
}

/// The lines that leave a wheel in `dist`.
pub(super) fn build(survey: &Survey, project: &Project<'_>, vendor: Option<Vendor>) -> Vec<String> {
    let place = project.place();
    let source = if place == "." {
        place.to_owned()
    } else {
        format!("./{place}")
    };
    let wheel = match vendor.and_then(|vendor| selection(project, vendor)) {
        // pip has no way to hand it on that every build back end honours.
        Some(argument) => format!(
            "(dist=\"$PWD/dist\" && cd {source} && python3 setup.py bdist_wheel -d \"$dist\" {argument})"
        ),
        None if needs_torch(project) => {
            format!("python3 -m pip wheel --no-deps --no-build-isolation -w dist {source}")
        }
        None => return vec![format!("python3 -m pip wheel --no-deps -w dist {source}")],
    };
    vec![
        "python3 -m venv --system-site-packages .venv && . .venv/bin/activate".to_owned(),
        format!("python3 -m pip install {}", requirements(survey, project)),
        wheel,
    ]
}

/// What to install for a build without isolation, as pip's arguments.
fn requirements(survey: &Survey, project: &Project<'_>) -> String {
    let declared = project
        .own("pyproject.toml")
        .and_then(|file| REQUIRES.captures(&file.text));
    if let Some(list) = declared {
        // A pinned PyTorch would replace the runner's with one for another toolkit or vendor.
        let is_torch = |it: &str| {
            it.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c))
                .next()
                == Some("torch")
        };
        let wanted = strings(list.extract::<1>().1[0]).filter(|it| !is_torch(it));
        let words = wanted.filter_map(|it| shell_word(&it)).join(" ");
        if !words.is_empty() {
            return words;
        }
    }
    let files = REQUIREMENT_FILES.map(|name| [project.file.folder(), name].concat());
    match files.iter().find(|path| survey.paths.contains(path)) {
        Some(path) => format!("setuptools wheel -r {path}"),
        None => "setuptools wheel ninja packaging".to_owned(),
    }
}

/// A requirement as one word of a script. None if it is no name with versions and markers, as an option or a URL is not.
fn shell_word(requirement: &str) -> Option<String> {
    let text = requirement.replace("\\\"", "\"").replace('\'', "\"");
    let only = |others: &str| {
        text.chars()
            .all(|c| c.is_ascii_alphanumeric() || others.contains(c))
    };
    match text.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        true if only("._-") => Some(text),
        true if only("._-+ ,<>=!~*;[]()\"") => Some(format!("'{text}'")),
        _ => None,
    }
}

fn strings(list: &[u8]) -> impl Iterator<Item = String> {
    let texts = STRING
        .captures_iter(list)
        .filter_map(|found| found.get(1).or(found.get(2)));
    texts.map(|text| String::from_utf8_lossy(text.as_bytes()).into_owned())
}
