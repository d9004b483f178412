//! Tells which cells must give the same result, so that one's pass can stand for the other.

use std::collections::HashMap;

use sha2::{Digest, Sha256};
use weft_pipelines::{Cell, CellId};
use weft_protocol::{RepoId, Sha};

/// Variables that differ between runs of one tree. `WEFT_PR` also stands for `WEFT_PR_TITLE`.
const RUN_VARIABLES: [&str; 4] = ["WEFT_EVENT", "WEFT_BRANCH", "WEFT_COMMIT", "WEFT_PR"];

/// One for each cell, needs first. A cell that names a variable of the run has none, and nor have its dependants.
pub(super) fn fingerprints(repo: RepoId, tree: &Sha, cells: &[Cell]) -> Vec<Option<Vec<u8>>> {
    let mut known: HashMap<&CellId, Vec<u8>> = HashMap::new();
    let mut of = |cell| {
        let fingerprint = fingerprint(repo, tree, cell, &known)?;
        known.insert(&cell.id, fingerprint.clone());
        Some(fingerprint)
    };
    cells.iter().map(&mut of).collect()
}

fn fingerprint(repo: RepoId, tree: &Sha, cell: &Cell, known: &HashMap<&CellId, Vec<u8>>) -> Option<Vec<u8>> {
    let mut texts = cell.spec.run.iter().chain(cell.spec.env.values());
    if texts.any(|text| RUN_VARIABLES.iter().any(|name| text.contains(name))) {
        return None;
    }
    let mut hash = Sha256::new();
    hash.update(serde_json::to_vec(&(repo, tree, &cell.id, &cell.spec, &cell.workarounds)).ok()?);
    for need in &cell.needs {
        hash.update(known.get(need)?);
    }
    Some(hash.finalize().to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prints(tree: char, build: &str) -> Vec<Option<Vec<u8>>> {
        let cell = |id: &str, run: &str, needs: &[&str]| {
            let cell =
                serde_json::json!({"id": id, "job": id, "required": true, "why": "", "needs": needs, "run": [run]});
            serde_json::from_value(cell).unwrap()
        };
        let tree = tree.to_string().repeat(40).parse().unwrap();
        fingerprints(RepoId(1), &tree, &[cell("build", build, &[]), cell("test", "ctest", &["build"])])
    }

    #[test]
    fn a_cell_differs_if_its_tree_or_a_need_does() {
        assert_eq!(prints('a', "make"), prints('a', "make"));
        assert_ne!(prints('a', "make")[1], prints('b', "make")[1]);
        assert_ne!(prints('a', "make")[1], prints('a', "make -j")[1]);
    }

    #[test]
    fn a_cell_that_reads_the_run_is_never_reused() {
        assert_eq!(prints('a', "check $WEFT_PR_TITLE"), [None, None]);
    }
}
