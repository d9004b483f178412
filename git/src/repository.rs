//! Opens a repository and answers questions about its commits and branches.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use crate::command::{self, Git};
use crate::platform::path_from;
use crate::{Error, Result, Sha};

/// A clone or a bare mirror. Cheap to clone; every method blocks.
#[derive(Clone, Debug)]
pub struct Repository {
    git_dir: PathBuf,
    /// Differs from `git_dir` in a linked working tree.
    common_dir: PathBuf,
    work_tree: Option<PathBuf>,
    scratch_objects: Option<Arc<TempDir>>,
}

impl Repository {
    /// The repository that holds `path`.
    pub fn discover(path: impl AsRef<Path>) -> Result<Self> {
        let path = std::path::absolute(path)?;
        command::version()?;
        // In a bare repository git answers the first two questions and fails at the third.
        let questions = [
            "--path-format=absolute",
            "--git-dir",
            "--git-common-dir",
            "--show-toplevel",
        ];
        let output = Git::new("rev-parse")
            .args(questions)
            .in_folder(&path)
            .output()?;
        let lines = output
            .stdout
            .split(|byte| *byte == b'\n')
            .filter(|line| !line.is_empty());
        let mut folders = lines.map(|line| path_from(line).into_owned());
        match (folders.next(), folders.next()) {
            (Some(git_dir), Some(common_dir)) => Ok(Self {
                git_dir,
                common_dir,
                work_tree: folders.next(),
                scratch_objects: None,
            }),
            _ if output.stderr.contains("not a git repository") => Err(Error::NotARepository(path)),
            _ => Err(output.error()),
        }
    }

    /// The bare repository at `path`, made if need be. Opening one that exists starts no process.
    pub fn open_or_init_bare(path: impl AsRef<Path>) -> Result<Self> {
        let path = std::path::absolute(path)?;
        command::version()?;
        let is_whole = || {
            ["HEAD", "config", "objects", "refs"]
                .iter()
                .all(|part| path.join(part).exists())
        };
        let init = |folder: &Path| {
            let options = [
                "--quiet",
                "--bare",
                "--template=",
                "--object-format=sha1",
                "--initial-branch=main",
            ];
            Git::new("init").args(options).arg(folder).run()
        };
        if !is_whole() {
            // Made aside and moved into place, so that a second process never sees half a repository.
            let parent = path.parent().unwrap_or(&path);
            fs::create_dir_all(parent)?;
            let aside = tempfile::Builder::new()
                .prefix(".new-")
                .tempdir_in(parent)?;
            init(aside.path())?;
            if fs::rename(aside.path(), &path).is_err() && !is_whole() {
                init(&path)?;
            }
        }
        Ok(Self {
            git_dir: path.clone(),
            common_dir: path,
            work_tree: None,
            scratch_objects: None,
        })
    }

    /// The same repository, except that new objects go to a temporary folder and vanish with the last clone of the
    /// result. Merging then leaves no trace, and works where the repository is read-only. Make no refs through it.
    pub fn with_scratch_objects(&self) -> Result<Self> {
        if self.scratch_objects.is_some() {
            return Ok(self.clone());
        }
        let scratch = tempfile::Builder::new().prefix("weft-objects-").tempdir()?;
        fs::create_dir(scratch.path().join("info"))?;
        fs::write(
            scratch.path().join("info/alternates"),
            self.common_dir
                .join("objects")
                .as_os_str()
                .as_encoded_bytes(),
        )?;
        Ok(Self {
            scratch_objects: Some(Arc::new(scratch)),
            ..self.clone()
        })
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// The top of the working tree; `None` in a bare repository.
    pub fn work_tree(&self) -> Option<&Path> {
        self.work_tree.as_deref()
    }

    pub(crate) fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// Begins the command `git NAME` in this repository.
    pub(crate) fn git(&self, name: &'static str) -> Git {
        let mut git = Git::new(name)
            .env("GIT_DIR", &self.git_dir)
            .in_folder(self.work_tree().unwrap_or(&self.git_dir));
        if let Some(work_tree) = &self.work_tree {
            git = git.env("GIT_WORK_TREE", work_tree);
        }
        if let Some(scratch) = &self.scratch_objects {
            git = git.env("GIT_OBJECT_DIRECTORY", scratch.path());
        }
        git
    }

    /// The commit that `revision` names, if it is here. Any text is safe to pass.
    pub fn resolve(&self, revision: &str) -> Result<Option<Sha>> {
        if revision.is_empty() || revision.contains('\0') {
            return Ok(None);
        }
        let verify = self
            .git("rev-parse")
            .args(["--verify", "--quiet", "--end-of-options"]);
        Ok(verify
            .arg(format!("{revision}^{{commit}}"))
            .optional_text()?
            .and_then(|id| id.parse().ok()))
    }

    pub fn tree(&self, commit: &Sha) -> Result<Sha> {
        self.objects()?.tree(commit)
    }

    pub fn subject(&self, commit: &Sha) -> Result<String> {
        self.git("rev-list")
            .args([
                "-1",
                "--no-commit-header",
                "--format=%s",
                commit.as_str(),
                "--",
            ])
            .text()
    }

    /// The committer's time, in Unix seconds. As in git, a date that cannot be read counts as 0.
    pub fn commit_time(&self, commit: &Sha) -> Result<u64> {
        let options = ["-1", "--no-commit-header", "--format=%ct"];
        let time = self
            .git("rev-list")
            .args(options)
            .args([commit.as_str(), "--"])
            .text()?;
        Ok(time.parse().unwrap_or(0))
    }

    /// Up to `limit` commits along first parents, starting with `commit` itself.
    pub fn first_parents(&self, commit: &Sha, limit: usize) -> Result<Vec<Sha>> {
        let count = format!("--max-count={}", limit.min(i32::MAX as usize));
        let ids = self
            .git("rev-list")
            .args(["--first-parent", &count, commit.as_str(), "--"])
            .text()?;
        ids.lines().map(|id| Ok(id.parse()?)).collect()
    }

    /// The local branches and their tips, by name.
    pub fn branches(&self) -> Result<Vec<(String, Sha)>> {
        let list = self
            .git("for-each-ref")
            .args(["--format=%(objectname) %(refname:strip=2)", "refs/heads/"])
            .text()?;
        let pairs = list.lines().filter_map(|line| line.split_once(' '));
        pairs
            .map(|(id, name)| Ok((name.to_owned(), id.parse()?)))
            .collect()
    }

    /// The tags that lead to commits, and those commits, with `v1.9` before `v1.10`.
    pub fn tags(&self) -> Result<Vec<(String, Sha)>> {
        let field = |name| format!("%(if)%(*{name})%(then)%(*{name})%(else)%({name})%(end)");
        let format = format!(
            "--format={} {} %(refname:strip=2)",
            field("objecttype"),
            field("objectname")
        );
        let list = self
            .git("for-each-ref")
            .args([&format, "--sort=version:refname", "refs/tags/"])
            .text()?;
        let pairs = list
            .lines()
            .filter_map(|line| line.strip_prefix("commit ")?.split_once(' '));
        pairs
            .map(|(id, name)| Ok((name.to_owned(), id.parse()?)))
            .collect()
    }

    /// Whether a branch or a tag leads to this commit.
    pub fn is_published(&self, commit: &Sha) -> Result<bool> {
        let found = self
            .git("for-each-ref")
            .args([
                "--count=1",
                "--contains",
                commit.as_str(),
                "refs/heads/",
                "refs/tags/",
            ])
            .text()?;
        Ok(!found.is_empty())
    }

    /// The branch that is checked out, even if it has no commit yet.
    pub fn current_branch(&self) -> Result<Option<String>> {
        let head = self
            .git("symbolic-ref")
            .args(["--quiet", "HEAD"])
            .optional_text()?;
        Ok(head.and_then(|name| name.strip_prefix("refs/heads/").map(str::to_owned)))
    }

    /// This clone's idea of the default branch, and its tip: what `origin` said, else `main`, `master`, `trunk` or
    /// `develop`, else the current branch. A local branch wins over the remote's of the same name.
    pub fn default_branch(&self) -> Result<Option<(String, Sha)>> {
        let origin = self
            .git("symbolic-ref")
            .args(["--quiet", "refs/remotes/origin/HEAD"])
            .optional_text()?;
        let origin =
            origin.and_then(|name| name.strip_prefix("refs/remotes/origin/").map(str::to_owned));
        let current = self.current_branch()?;
        // A bare clone keeps the default branch as its HEAD.
        let declared = origin.or_else(|| current.clone().filter(|_| self.work_tree.is_none()));
        for name in declared
            .into_iter()
            .chain(["main", "master", "trunk", "develop"].map(String::from))
            .chain(current)
        {
            for prefix in ["refs/heads", "refs/remotes/origin"] {
                if let Some(tip) = self.resolve(&format!("{prefix}/{name}"))? {
                    return Ok(Some((name, tip)));
                }
            }
        }
        Ok(None)
    }
}
