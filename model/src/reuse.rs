//! Which cells must give the same result, so that the pass of one can stand for the other.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use sha2::{Digest, Sha256};
pub use weft_pipelines::RUN_VARIABLES;
use weft_pipelines::{Cell, CellId, Reuse, Spec};

use crate::{PullNumber, RepoId, RunEvent, Sha};

const TITLE_VARIABLE: &str = "WEFT_PR_TITLE";

/// What a run tells its jobs of itself.
pub struct RunFacts<'a> {
    pub event: RunEvent,
    /// Empty for a run of a tag or of a commit.
    pub branch: &'a str,
    pub tag: Option<&'a str>,
    pub tested: &'a Sha,
    pub base: Option<&'a Sha>,
    pub pr: Option<PullNumber>,
    pub title: &'a str,
}

impl RunFacts<'_> {
    /// The values of [`RUN_VARIABLES`].
    pub fn variables(&self) -> BTreeMap<String, String> {
        let pr = self.pr.filter(|_| self.event == RunEvent::PullRequest);
        let values: [String; RUN_VARIABLES.len()] = [
            self.event.to_string(),
            self.branch.to_owned(),
            self.tested.to_string(),
            pr.map(|pr| pr.to_string()).unwrap_or_default(),
            pr.map(|_| self.title.to_owned()).unwrap_or_default(),
            self.tag.unwrap_or_default().to_owned(),
            self.base.map(Sha::to_string).unwrap_or_default(),
        ];
        RUN_VARIABLES
            .map(str::to_owned)
            .into_iter()
            .zip(values)
            .collect()
    }
}

/// The key, if any, that lets a cell see or do more than any fingerprint covers.
pub(crate) fn key_against_reuse(spec: &Spec) -> Option<&'static str> {
    let has_history = spec.checkout.as_ref().is_some_and(|it| it.history);
    let keys = [
        (spec.deploy, "deploy"),
        (spec.always, "always"),
        (has_history, "checkout.history"),
    ];
    keys.into_iter()
        .find_map(|(is_set, key)| is_set.then_some(key))
}

/// How far the code of a run is trusted. Caches, and passes that were built from them, never go to a more trusted run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// It is on a branch, or about to be.
    Merged,
    /// It is a pull request of the repository's own, or one of its commits.
    Unmerged,
    Fork(PullNumber),
}

impl Trust {
    /// `parent` is the event of the run that this one helps to explain.
    pub fn of(
        event: RunEvent,
        parent: Option<RunEvent>,
        fork: bool,
        pr: Option<PullNumber>,
    ) -> Self {
        match (event, parent) {
            _ if fork => Self::Fork(pr.unwrap_or(PullNumber(0))),
            (RunEvent::PullRequest, _) | (RunEvent::Bisect, Some(RunEvent::PullRequest)) => {
                Self::Unmerged
            }
            _ => Self::Merged,
        }
    }

    /// The name of the caches that such a run may share. It is safe as a file name.
    pub fn cache_scope(self) -> String {
        match self {
            Self::Merged => "branches".to_owned(),
            Self::Unmerged => "pulls".to_owned(),
            Self::Fork(pr) => format!("fork-{pr}"),
        }
    }

    /// Whether such a run may reuse a pass from a run that was trusted as far as `source`.
    pub fn accepts(self, source: Self, uses_cache: bool) -> bool {
        match source {
            Self::Merged => true,
            Self::Unmerged => self != Self::Merged || !uses_cache,
            Self::Fork(_) => self == source,
        }
    }
}

/// What the cells of one run can see, beyond their own definitions.
pub struct Surroundings {
    pub repo: RepoId,
    pub tree: Sha,
    pub variables: BTreeMap<String, String>,
    /// The variables that a file in the tree names. Any cell might run that file.
    pub named_in_tree: BTreeSet<String>,
    /// For each secret that is set, bytes that change with its value. `None` for a fork, which gets no secrets.
    pub secrets: Option<HashMap<String, Vec<u8>>>,
}

/// The name of a secret, and its version unless it is withheld.
type SecretVersion<'a> = (&'a String, Option<&'a Vec<u8>>);

/// Equal for cells that see the same inputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub Vec<u8>);

impl Surroundings {
    /// Whether the cell's result may depend on the pull request's title.
    pub fn shows_title_to(&self, cell: &Cell) -> bool {
        self.named_in_tree.contains(TITLE_VARIABLE) || cell.spec.mentions(TITLE_VARIABLE)
    }

    /// One for each of `cells`, whose needs come first. A cell that has none is never reused, and nor are its dependants.
    pub fn fingerprints(&self, cells: &[Cell]) -> Vec<Option<Fingerprint>> {
        let mut known: HashMap<&CellId, Fingerprint> = HashMap::new();
        for cell in cells {
            if let Some(fingerprint) = self.fingerprint(cell, &known) {
                known.insert(&cell.id, fingerprint);
            }
        }
        cells.iter().map(|cell| known.remove(&cell.id)).collect()
    }

    fn fingerprint(
        &self,
        cell: &Cell,
        known: &HashMap<&CellId, Fingerprint>,
    ) -> Option<Fingerprint> {
        if cell.spec.reuse == Reuse::Never
            || key_against_reuse(&cell.spec).is_some()
            || RUN_VARIABLES
                .iter()
                .any(|variable| cell.spec.mentions(variable))
        {
            return None;
        }
        let mut hash = Sha256::new();
        hash.update(
            serde_json::to_vec(&(
                self.repo,
                &self.tree,
                &cell.id,
                &cell.spec,
                &cell.workarounds,
            ))
            .ok()?,
        );
        for variable in &self.named_in_tree {
            hash.update(serde_json::to_vec(&(variable, self.variables.get(variable))).ok()?);
        }
        for secret in self.secret_versions(cell)? {
            hash.update(serde_json::to_vec(&secret).ok()?);
        }
        for need in &cell.needs {
            hash.update(&known.get(need)?.0);
        }
        Some(Fingerprint(hash.finalize().to_vec()))
    }

    /// The name and version of each of the cell's secrets. `None` if one is not set, since it may be set before the cell
    /// runs, and removed again.
    pub(crate) fn secret_versions<'a>(&'a self, cell: &'a Cell) -> Option<Vec<SecretVersion<'a>>> {
        let version = |name| match &self.secrets {
            Some(secrets) => Some((name, Some(secrets.get(name)?))),
            None => Some((name, None)),
        };
        cell.spec.secrets.iter().map(version).collect()
    }
}

/// Whether two cells do the same work and are judged alike, so that a result of one speaks for the other on one tree.
pub fn is_same_work(one: &Cell, other: &Cell) -> bool {
    one.id == other.id
        && one.archs == other.archs
        && one.spec == other.spec
        && one.workarounds == other.workarounds
}

#[cfg(test)]
mod tests {
    use super::*;

    fn surroundings(change: impl FnOnce(&mut Surroundings)) -> Surroundings {
        let tree: Sha = "a".repeat(40).parse().unwrap();
        let mut surroundings = Surroundings {
            repo: RepoId(1),
            variables: [("WEFT_EVENT".to_owned(), "push".to_owned())].into(),
            tree,
            named_in_tree: BTreeSet::new(),
            secrets: Some([("KEY".to_owned(), vec![1])].into()),
        };
        change(&mut surroundings);
        surroundings
    }

    /// The fingerprint of a test, which needs a build that has these further keys.
    fn of_test(surroundings: &Surroundings, keys: serde_json::Value) -> Option<Fingerprint> {
        let mut build = serde_json::json!({"id": "build", "job": "build", "required": true, "why": "", "needs": []});
        build
            .as_object_mut()
            .unwrap()
            .extend(keys.as_object().unwrap().clone());
        let test = serde_json::json!({"id": "test", "job": "test", "required": true, "why": "", "needs": ["build"]});
        let cells = [build, test].map(|cell| serde_json::from_value(cell).unwrap());
        surroundings.fingerprints(&cells).pop().unwrap()
    }

    #[test]
    fn a_cell_differs_if_its_tree_or_a_need_does() {
        let make = || serde_json::json!({"run": ["make"]});
        let usual = of_test(&surroundings(|_| {}), make());
        assert!(usual.is_some());
        assert_eq!(usual, of_test(&surroundings(|_| {}), make()));
        assert_ne!(
            usual,
            of_test(
                &surroundings(|seen| seen.tree = "b".repeat(40).parse().unwrap()),
                make()
            )
        );
        assert_ne!(
            usual,
            of_test(
                &surroundings(|_| {}),
                serde_json::json!({"run": ["make -j"]})
            )
        );
    }

    #[test]
    fn some_cells_are_never_reused() {
        for keys in [
            r#"{"run": ["check $WEFT_PR_TITLE"]}"#,
            r#"{"reuse": "never"}"#,
            r#"{"checkout": {"history": true}}"#,
            r#"{"secrets": ["UNSET"]}"#,
        ] {
            assert_eq!(
                of_test(&surroundings(|_| {}), serde_json::from_str(keys).unwrap()),
                None,
                "{keys}"
            );
        }
    }

    #[test]
    fn a_secret_counts_by_its_value_and_by_being_withheld() {
        let with = |secrets| {
            of_test(
                &surroundings(|seen| seen.secrets = secrets),
                serde_json::json!({"secrets": ["KEY"]}),
            )
        };
        let value = |byte| Some([("KEY".to_owned(), vec![byte])].into());
        assert_eq!(with(value(1)), with(value(1)));
        assert_ne!(with(value(1)), with(value(2)));
        assert_ne!(with(value(1)), with(None));
    }

    #[test]
    fn a_variable_counts_only_if_the_tree_names_it() {
        let with = |named: &str, event: &str| {
            let surroundings = surroundings(|seen| {
                seen.named_in_tree.insert(named.to_owned());
                seen.variables
                    .insert("WEFT_EVENT".to_owned(), event.to_owned());
            });
            of_test(&surroundings, serde_json::json!({}))
        };
        assert_ne!(
            with("WEFT_EVENT", "push"),
            with("WEFT_EVENT", "merge_group")
        );
        assert_eq!(
            with("WEFT_BRANCH", "push"),
            with("WEFT_BRANCH", "merge_group")
        );
    }

    #[test]
    fn nothing_goes_to_a_more_trusted_run_through_a_cache_or_from_a_fork() {
        let fork = Trust::Fork(PullNumber(1));
        assert!(
            Trust::Merged.accepts(Trust::Unmerged, false)
                && !Trust::Merged.accepts(Trust::Unmerged, true)
        );
        assert!(fork.accepts(fork, true) && !Trust::Fork(PullNumber(2)).accepts(fork, false));
        assert!(!Trust::Unmerged.accepts(fork, false));
        assert_eq!(
            Trust::of(RunEvent::Bisect, Some(RunEvent::PullRequest), false, None),
            Trust::Unmerged
        );
    }
}
