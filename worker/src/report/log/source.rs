//! Turns the path in an error into one from the repository's root.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::report::Job;

/// The places and names of the small programs with which a build finds out what its machine has.
static PROBE: LazyLock<Regex> = LazyLock::new(|| {
    let folders = r"(?:^/.*|^|/)(?:te?mp[^/]*|CMakeTmp|CMakeScratch|meson-private|\.sconf_temp)/";
    let names = r"(?:^|/)(?:conftest|test|dummy|flagcheck|[\w-]*probe[\w-]*|(?:check|try|has|have|detect|tmp)[\w-]*)\.\w+$";
    Regex::new(&format!("(?i){folders}|{names}")).expect("a valid pattern")
});

/// Whether a path that [`from_root`] gave looks like that of a probe.
pub(super) fn is_probe(file: &str) -> bool {
    PROBE.is_match(file)
}

/// The file that `printed` names. That ends with a path, and may start with whatever a build tool puts before its children's lines.
pub(super) fn from_root(printed: &str, job: &Job) -> String {
    let root = format!("{}/", job.seen_as.to_string_lossy().trim_end_matches('/'));
    // MSBuild numbers the lines of its processes, as in `1>src\a.cpp`.
    let printed = printed
        .rsplit('>')
        .next()
        .unwrap_or(printed)
        .trim()
        .replace('\\', "/");
    let printed = printed.as_str();
    let last_word = printed.rsplit(' ').next().unwrap_or(printed);
    let inside = printed
        .match_indices(&root)
        .find(|(at, _)| *at == 0 || printed[..*at].ends_with(' '));
    if let Some((at, _)) = inside {
        return tidy(&printed[at + root.len()..])
            .to_string_lossy()
            .into_owned();
    }
    // A build folder's compiler sees the sources as `../ops/conv.cu`.
    let candidates = [printed, last_word]
        .into_iter()
        .filter(|path| !path.starts_with('/'))
        .map(tidy);
    let found = candidates
        .into_iter()
        .find(|path| job.workspace.join(path).is_file());
    found.map_or_else(
        || last_word.to_owned(),
        |path| path.to_string_lossy().into_owned(),
    )
}

fn tidy(path: &str) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in Path::new(path).components() {
        match component {
            Component::Normal(name) => tidy.push(name),
            Component::ParentDir => _ = tidy.pop(),
            _ => {}
        }
    }
    tidy
}
