//! The addresses of pages, from the server's root. People save and share these, so they never change.

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use weft_pipelines::CellId;
use weft_protocol::{AttemptId, PickId, RepoName, RunFilter, RunId};

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'=');

/// A name as the end of a path. Its slashes stay, unless a browser would resolve what lies between them.
pub(crate) fn tail(name: &str) -> String {
    let separator = if name.split('/').any(|part| matches!(part, "" | "." | "..")) {
        "%2F"
    } else {
        "/"
    };
    name.split('/')
        .map(|part| utf8_percent_encode(part, SEGMENT).to_string())
        .join(separator)
}

pub(crate) fn with_query(path: &str, query: impl Serialize) -> String {
    match serde_urlencoded::to_string(query) {
        Ok(query) if !query.is_empty() => format!("{path}?{query}"),
        _ => path.to_owned(),
    }
}

pub fn sign_in(next: &str) -> String {
    if next == "/" {
        "/login".to_owned()
    } else {
        with_query("/login", [("next", next)])
    }
}

pub fn run(run: RunId) -> String {
    format!("/runs/{run}")
}

/// The kernels of a run's builds, or of one of them.
pub fn kernels(run: RunId, cell: Option<&CellId>) -> String {
    with_query(&format!("/runs/{run}/kernels"), [("cell", cell)])
}

pub fn cell(run: RunId, cell: &CellId) -> String {
    format!("/runs/{run}/cells/{}", tail(cell.as_str()))
}

pub(crate) fn branch(repo: &RepoName, branch: &str) -> String {
    format!("/repos/{repo}/branches/{}", tail(branch))
}

/// The form that starts a run of `name`, or of the default branch.
pub(crate) fn start_run(repo: &RepoName, name: Option<&str>) -> String {
    with_query(&format!("/repos/{repo}/run"), [("name", name)])
}

pub fn pick(pick: PickId) -> String {
    format!("/picks/{pick}")
}

pub fn release(repo: &RepoName, branch: &str) -> String {
    format!("/repos/{repo}/releases/{}", tail(branch))
}

pub(crate) fn runs(filter: &RunFilter) -> String {
    with_query("/runs", filter)
}

pub(crate) fn repo_runs(repo: &RepoName) -> String {
    runs(&RunFilter {
        repo: Some(repo.clone()),
        ..RunFilter::default()
    })
}

pub fn run_cells(id: RunId, selector: &str) -> String {
    with_query(&run(id), [("cells", selector)])
}

pub(crate) fn attempt(run: RunId, id: &CellId, attempt: AttemptId) -> String {
    format!("{}?attempt={attempt}", cell(run, id))
}

pub fn quarantine(repo: &RepoName) -> String {
    format!("/repos/{repo}/quarantine")
}

pub(crate) fn repo(repo: &RepoName) -> String {
    format!("/repos/{repo}")
}

pub(crate) fn test(repo: &RepoName, branch: Option<&str>, name: &str) -> String {
    with_query(
        &format!("/repos/{repo}/tests/history"),
        [("name", Some(name)), ("branch", branch)],
    )
}

pub(crate) fn benchmark(repo: &RepoName, branch: Option<&str>, name: &str) -> String {
    with_query(
        &format!("/repos/{repo}/benchmarks/history"),
        [("name", Some(name)), ("branch", branch)],
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_keeps_a_readable_address() {
        assert_eq!(
            cell(RunId(7), &"test/sm_90/cuda-12.8/shard=2".into()),
            "/runs/7/cells/test/sm_90/cuda-12.8/shard=2"
        );
    }

    #[test]
    fn no_name_can_leave_its_place_in_an_address() {
        assert_eq!(
            tail("gfx90a:xnack+/a b?#%"),
            "gfx90a%3Axnack%2B/a%20b%3F%23%25"
        );
        assert_eq!(tail("dir=a/../../b"), "dir=a%2F..%2F..%2Fb");
        assert_eq!(
            test(&"a/b".parse().unwrap(), None, "x&y=<z>"),
            "/repos/a/b/tests/history?name=x%26y%3D%3Cz%3E"
        );
    }
}
