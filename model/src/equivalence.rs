//! The rules of `reuse: inputs`: what such a cell can see, and what differs between two of them.
//!
//! The cell gets nothing but its definition, its secrets, some files of the commit and some artifacts of its needs. So a
//! pass on equal ones stands for it, whatever else has changed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use weft_pipelines::glob::FileFilter;
use weft_pipelines::text::some_of;
use weft_pipelines::{Cell, CellId, Checkout, Reuse, Spec};

use crate::RunId;
use crate::outputs::Resolved;
use crate::reuse::{Fingerprint, Surroundings, key_against_reuse};

/// A file, link or submodule of a commit.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CommitFile {
    pub path: PathBuf,
    /// Changes whenever its mode or content does.
    pub version: String,
    pub is_submodule: bool,
}

/// For each file, link and folder of an attempt's artifacts, a hash that is equal for equivalent ones.
pub type ArtifactDigests = BTreeMap<String, String>;

/// Those of a commit's files that decide what a job checks out.
pub fn checked_out<'a>(
    files: &'a [CommitFile],
    checkout: Option<&Checkout>,
) -> Vec<&'a CommitFile> {
    let Some(checkout) = checkout else {
        return Vec::new();
    };
    // A list that cannot be read fails the job. All files then count, which is never too few.
    let Some(Ok(filter)) = checkout.paths.as_deref().map(FileFilter::new) else {
        return files.iter().collect();
    };
    let is_given = |file: &CommitFile| match file.is_submodule && checkout.submodules {
        true => filter.may_take_from(&file.path),
        false => filter.takes(&file.path),
    };
    let given: Vec<&CommitFile> = files.iter().filter(|file| is_given(file)).collect();
    let folders: HashSet<&Path> = given
        .iter()
        .flat_map(|file| file.path.ancestors())
        .collect();
    let has_submodule = given.iter().any(|file| file.is_submodule);
    // Git's own files say how the others are written, and which submodules are left out.
    let shapes_others = |file: &&CommitFile| {
        let is_above_one = file
            .path
            .parent()
            .is_some_and(|folder| folders.contains(folder));
        (file.path.ends_with(".gitattributes") && is_above_one)
            || (file.path == Path::new(".gitmodules") && has_submodule)
    };
    let shaping = files.iter().filter(shapes_others);
    BTreeSet::from_iter(given.iter().copied().chain(shaping))
        .into_iter()
        .collect()
}

/// The paths at which two lists of files differ.
pub fn differing_files(one: &[&CommitFile], other: &[&CommitFile]) -> Vec<String> {
    let [one, other] = [one, other].map(BTreeSet::from_iter);
    let paths = one
        .symmetric_difference(&other)
        .map(|file| file.path.display().to_string());
    BTreeSet::from_iter(paths).into_iter().collect()
}

/// Hashes of those of a cell's inputs that are known once it is planned.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnInputs {
    pub definition: String,
    pub secrets: String,
    pub files: String,
}

/// The own inputs of each of `cells` that has `reuse: inputs`, or why it must run whatever they are. `files` are all of
/// the commit's.
pub fn own_inputs(
    surroundings: &Surroundings,
    cells: &[Cell],
    files: &[CommitFile],
) -> HashMap<CellId, Result<OwnInputs, NotReused>> {
    let mut always_run: HashSet<&CellId> = HashSet::new();
    let mut file_hashes: HashMap<Option<&Checkout>, String> = HashMap::new();
    let mut inputs = HashMap::new();
    for cell in cells {
        let rerun_need = cell.needs.iter().find(|need| always_run.contains(need));
        if cell.spec.reuse == Reuse::Never || cell.spec.deploy || rerun_need.is_some() {
            always_run.insert(&cell.id);
        }
        if cell.spec.reuse != Reuse::Inputs {
            continue;
        }
        if let Some(key) = key_against_reuse(&cell.spec) {
            inputs.insert(cell.id.clone(), Err(NotReused::HasKey(key)));
            continue;
        }
        let checkout = cell.spec.checkout.as_ref();
        let files = file_hashes
            .entry(checkout)
            .or_insert_with(|| hash_files(&checked_out(files, checkout)));
        let own = match (rerun_need, surroundings.secret_versions(cell)) {
            (Some(need), _) => Err(NotReused::NeedAlwaysRuns(need.clone())),
            (None, None) => Err(NotReused::SecretIsUnset),
            (None, Some(secrets)) => Ok(OwnInputs {
                definition: hash(&(
                    surroundings.repo,
                    &cell.id,
                    &cell.archs,
                    &cell.spec,
                    &cell.workarounds,
                )),
                secrets: hash(&secrets),
                files: files.clone(),
            }),
        };
        inputs.insert(cell.id.clone(), own);
    }
    inputs
}

fn hash(value: &impl Serialize) -> String {
    hex::encode(Sha256::digest(serde_json::json!(value).to_string()))
}

fn hash_files(files: &[&CommitFile]) -> String {
    let mut hash = Sha256::new();
    for file in files {
        // Neither a path nor a version can hold a NUL.
        for part in [
            file.path.as_os_str().as_encoded_bytes(),
            file.version.as_bytes(),
        ] {
            hash.update(part);
            hash.update([0]);
        }
    }
    hex::encode(hash.finalize())
}

/// All that a cell can see.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CellInputs {
    pub own: OwnInputs,
    /// What it gets from each need, in the order in which that is unpacked.
    needs: Vec<(CellId, ArtifactDigests)>,
    /// The variables, and the image, that its needs' outputs fill in.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    filled_in: BTreeMap<String, String>,
}

impl CellInputs {
    /// `needs` has all the artifacts of each need, of which the cell gets those that `spec` asks for.
    pub fn new<'a>(
        own: OwnInputs,
        spec: &Spec,
        needs: impl IntoIterator<Item = (&'a CellId, &'a ArtifactDigests)>,
    ) -> Self {
        let given = needs.into_iter().map(|(need, digests)| {
            let filter = spec
                .need_artifacts
                .get(need.job())
                .and_then(|patterns| FileFilter::new(patterns).ok());
            let is_given = |name: &String| {
                filter
                    .as_ref()
                    .is_none_or(|filter| filter.takes(name.as_ref()))
            };
            let given = digests.iter().filter(|(name, _)| is_given(name));
            (
                need.clone(),
                given
                    .map(|(name, digest)| (name.clone(), digest.clone()))
                    .collect(),
            )
        });
        Self {
            own,
            needs: given.collect(),
            filled_in: BTreeMap::new(),
        }
    }

    /// Adds what the outputs of its needs give it.
    pub fn with_outputs(self, Resolved { mut env, image }: Resolved) -> Self {
        // No variable has a space in its name.
        env.extend(image.map(|image| ("its image".to_owned(), image)));
        Self {
            filled_in: env,
            ..self
        }
    }

    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint(Sha256::digest(serde_json::json!(self).to_string()).to_vec())
    }

    /// What differs from `earlier`. `files` names the checked-out files that do, as far as they are known.
    pub fn differences(&self, earlier: &Self, files: Vec<String>) -> Vec<Difference> {
        let need_ids =
            |inputs: &Self| Vec::from_iter(inputs.needs.iter().map(|(need, _)| need.clone()));
        let mut differences = Vec::new();
        if self.own.definition != earlier.own.definition || need_ids(self) != need_ids(earlier) {
            return vec![Difference::Definition];
        }
        if self.own.secrets != earlier.own.secrets {
            differences.push(Difference::Secrets);
        }
        if self.own.files != earlier.own.files {
            differences.push(Difference::Files(files));
        }
        let filled_in = self.filled_in.iter();
        let changed = filled_in.filter(|(name, value)| earlier.filled_in.get(*name) != Some(value));
        differences.extend(changed.map(|(name, _)| Difference::Output(name.clone())));
        for ((need, now), (_, before)) in self.needs.iter().zip(&earlier.needs) {
            let names: BTreeSet<&String> = now.keys().chain(before.keys()).collect();
            let names = names
                .into_iter()
                .filter(|name| now.get(*name) != before.get(*name));
            let names: Vec<String> = names.cloned().collect();
            if !names.is_empty() {
                differences.push(Difference::Artifacts {
                    need: need.clone(),
                    names,
                });
            }
        }
        differences
    }
}

/// An input in which a cell differs from an earlier one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Difference {
    Definition,
    Secrets,
    Files(Vec<String>),
    /// An output fills in this variable, or the image, otherwise.
    Output(String),
    Artifacts {
        need: CellId,
        names: Vec<String>,
    },
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Definition => f.write_str("its definition in the pipeline"),
            Self::Secrets => f.write_str("its secrets"),
            Self::Files(names) if names.is_empty() => f.write_str("a file that it checks out"),
            Self::Files(names) => write!(f, "the checked-out {}", some_of(names)),
            Self::Output(name) => write!(f, "the output that fills in {name}"),
            Self::Artifacts { need, names } => write!(f, "{} from {need}", some_of(names)),
        }
    }
}

/// Why a cell with `reuse: inputs` had to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NotReused {
    /// It is in a manual or scheduled run, or somebody asked for it again.
    AskedToRun,
    /// It has this key, and so sees or does more than can be compared.
    HasKey(&'static str),
    NeedAlwaysRuns(CellId),
    SecretIsUnset,
    /// This need left artifacts, and no digests of them.
    NoDigests(CellId),
    NoEarlierPass,
    /// The pass in this run had the same inputs, and no longer counts.
    PassRuledOut(RunId),
    Differs {
        from: RunId,
        differences: Vec<Difference>,
    },
    /// The server could not make the comparison.
    NotCompared,
}

impl NotReused {
    /// Divides one that was stored in words. Its advice, which may be empty, is what follows a semicolon.
    pub fn cause_and_advice(words: &str) -> (&str, &str) {
        words.split_once("; ").unwrap_or((words, ""))
    }
}

impl fmt::Display for NotReused {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::AskedToRun => {
                f.write_str("a manual run, a scheduled run, a tag and a retry always run it")
            }
            Self::HasKey(key) => write!(f, "a job with `{key}` always runs"),
            Self::NeedAlwaysRuns(need) => write!(
                f,
                "it needs {need}, which always runs because of `reuse: never` or `deploy`"
            ),
            Self::SecretIsUnset => {
                f.write_str("one of its secrets is not set; see `weft secret list`")
            }
            Self::NoDigests(need) => write!(
                f,
                "the artifacts of {need} cannot be compared; upgrade its worker, or keep fewer files in `artifacts`"
            ),
            Self::NoEarlierPass => f.write_str("this branch has no recent pass to compare it with"),
            Self::PassRuledOut(run) => write!(
                f,
                "its pass in run {run} had the same inputs, but is too old, is trusted less, or was followed by a failure"
            ),
            Self::Differs { from, differences } => {
                write!(
                    f,
                    "it differs from its pass in run {from} in {}",
                    some_of(differences.iter().map(ToString::to_string))
                )?;
                if differences
                    .iter()
                    .any(|difference| matches!(difference, Difference::Artifacts { .. }))
                {
                    f.write_str(
                        "; if the change does not explain that, the usual causes are an embedded commit id or date, \
                         the workspace's path, `-lineinfo` or `-g`, and logs among the `artifacts`",
                    )?;
                }
                Ok(())
            }
            Self::NotCompared => f.write_str("the server could not compare its inputs"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::RepoId;

    fn files(listed: &[(&str, &str)]) -> Vec<CommitFile> {
        let file = |&(path, version): &(&str, &str)| CommitFile {
            path: path.into(),
            version: version.to_owned(),
            is_submodule: version.starts_with("commit"),
        };
        listed.iter().map(file).collect()
    }

    fn cell(id: &str, keys: Value) -> Cell {
        let mut cell = json!({"id": id, "job": id, "required": true, "why": "", "needs": []});
        cell.as_object_mut()
            .unwrap()
            .extend(keys.as_object().unwrap().clone());
        serde_json::from_value(cell).unwrap()
    }

    fn own(cells: &[Cell], files: &[CommitFile]) -> Result<OwnInputs, NotReused> {
        let surroundings = Surroundings {
            repo: RepoId(1),
            tree: "a".repeat(40).parse().unwrap(),
            variables: BTreeMap::new(),
            named_in_tree: BTreeSet::new(),
            secrets: Some(HashMap::new()),
        };
        own_inputs(&surroundings, cells, files)
            .remove(&"test".into())
            .unwrap()
    }

    #[test]
    fn a_file_counts_if_it_is_checked_out_or_shapes_one_that_is() {
        let all = files(&[
            (".gitattributes", "1"),
            (".gitmodules", "1"),
            ("src/.gitattributes", "1"),
            ("src/k.cu", "1"),
            ("tests/.gitattributes", "1"),
            ("tests/a.py", "1"),
            ("tests/data", "commit 1"),
            ("third_party/cub", "commit 1"),
        ]);
        let counted = |checkout: Value| {
            let checkout: Option<Checkout> = serde_json::from_value(checkout).unwrap();
            let counted = checked_out(&all, checkout.as_ref()).into_iter();
            Vec::from_iter(counted.map(|file| file.path.to_str().unwrap()))
        };
        assert_eq!(
            counted(json!({"paths": ["tests/*.py"]})),
            [".gitattributes", "tests/.gitattributes", "tests/a.py"]
        );
        assert_eq!(
            counted(json!({"paths": ["tests/data/small"], "submodules": true})),
            [
                ".gitattributes",
                ".gitmodules",
                "tests/.gitattributes",
                "tests/data"
            ]
        );
        assert_eq!(counted(json!({})).len(), all.len());
        assert!(counted(Value::Null).is_empty());
    }

    #[test]
    fn a_cell_behind_one_that_always_runs_is_never_reused() {
        let cells = [
            cell("fetch", json!({"reuse": "never"})),
            cell("build", json!({"needs": ["fetch"]})),
            cell("test", json!({"needs": ["build"], "reuse": "inputs"})),
        ];
        assert_eq!(
            own(&cells, &[]),
            Err(NotReused::NeedAlwaysRuns("build".into()))
        );
        let with_secret = cell("test", json!({"reuse": "inputs", "secrets": ["UNSET"]}));
        assert_eq!(own(&[with_secret], &[]), Err(NotReused::SecretIsUnset));
    }

    #[test]
    fn the_fingerprint_differs_exactly_when_a_difference_is_named() {
        let inputs = |script: &str, source: &str, case: &str, program: &str, log: &str| {
            let test = cell(
                "test",
                json!({"reuse": "inputs", "run": [script], "checkout": {"paths": ["tests"]}, "need_artifacts": {"build": ["bin"]}}),
            );
            let own = own(
                std::slice::from_ref(&test),
                &files(&[("k.cu", source), ("tests/a", case)]),
            );
            let digests = [("bin/k", program), ("log.txt", log)]
                .map(|(name, digest)| (name.to_owned(), digest.to_owned()));
            CellInputs::new(
                own.unwrap(),
                &test.spec,
                [(&"build/sm_90".into(), &digests.into())],
            )
        };
        let usual = inputs("run", "1", "1", "1", "1");
        let program = Difference::Artifacts {
            need: "build/sm_90".into(),
            names: vec!["bin/k".to_owned()],
        };
        for (changed, expected) in [
            (inputs("run", "2", "1", "1", "2"), vec![]),
            (
                inputs("run -v", "1", "1", "1", "1"),
                vec![Difference::Definition],
            ),
            (
                inputs("run", "1", "2", "2", "1"),
                vec![Difference::Files(Vec::new()), program],
            ),
        ] {
            assert_eq!(
                changed.fingerprint() == usual.fingerprint(),
                expected.is_empty()
            );
            assert_eq!(changed.differences(&usual, Vec::new()), expected);
        }
    }
}
