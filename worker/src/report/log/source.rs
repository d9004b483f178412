//! Turns the path in an error into one from the repository's root.

use std::path::{Component, Path, PathBuf};

use crate::files::paths::with_slashes;
use crate::report::Job;

/// The file that `printed` names. That ends with a path, and may start with whatever a build tool puts before its children's lines.
pub(super) fn from_root(printed: &str, job: &Job) -> String {
    let root = format!("{}/", with_slashes(&job.seen_as).trim_end_matches('/'));
    // MSBuild numbers the lines of its processes, as in `1>src\a.cpp`.
    let printed = printed
        .rsplit('>')
        .next()
        .unwrap_or(printed)
        .trim()
        .replace('\\', "/");
    let printed = printed.as_str();
    let last_word = printed.rsplit(' ').next().unwrap_or(printed);
    // An absolute path may hold spaces, as in `C:/Program Files`.
    let is_one_path = is_absolute(printed) && !is_absolute(last_word);
    let last_word = if is_one_path { printed } else { last_word };
    let inside = printed
        .match_indices(&root)
        .find(|(at, _)| *at == 0 || printed[..*at].ends_with(' '));
    if let Some((at, _)) = inside {
        return with_slashes(&tidy(&printed[at + root.len()..]));
    }
    // A build folder's compiler sees the sources as `../ops/conv.cu`.
    let candidates = [printed, last_word]
        .into_iter()
        .filter(|path| !path.starts_with('/'))
        .map(tidy);
    let found = candidates
        .into_iter()
        .find(|path| job.workspace.join(path).is_file());
    found.map_or_else(|| last_word.to_owned(), |path| with_slashes(&path))
}

fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/', ..] | [_, b':', b'/', ..])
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
