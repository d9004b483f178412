//! The real git repositories behind the model.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::model::DEFAULT_BRANCH;
use super::{DELETED, Files, SUBMODULE_AT};

const COMMITTER: [&str; 2] = ["Stand-in GitHub", "stand-in@example.com"];

/// GitHub compares a new branch with the default one, and so also refuses a backport whose workflows are merely older.
const PRE_RECEIVE: &str = r#"#!/bin/sh
[ -n "$MAY_CHANGE_WORKFLOWS" ] && exit 0
while read -r old new ref; do
    git cat-file -e "$new" 2>/dev/null || continue
    git cat-file -e "$old" 2>/dev/null || old=HEAD
    file=$(git diff --name-only --diff-filter=AM "$old" "$new" -- .github/workflows | head -n 1)
    if [ -n "$file" ]; then
        echo "refusing to allow a GitHub App to create or update workflow \`$file\` without \`workflows\` permission" >&2
        exit 1
    fi
done
"#;

/// A bare repository.
pub(super) struct Git(pub PathBuf);

impl Git {
    pub(super) fn of(dir: &Path, repo: usize) -> Self {
        Self(dir.join(format!("{repo}.git")))
    }

    /// The id and the size of a file. GitHub finds the commits of forks too.
    pub(super) fn find_file(&self, revision: &str, path: &str) -> Option<(String, u64)> {
        let fork = Self(self.0.with_extension("fork.git"));
        [self, &fork].into_iter().find_map(|git| {
            let mut command = git.command().into_std();
            let listed = command
                .args(["ls-tree", "--long", "--end-of-options", revision, path])
                .output()
                .ok()?;
            let line = String::from_utf8(listed.stdout).ok()?;
            let mut fields = line.split_whitespace().skip(2);
            Some((fields.next()?.to_owned(), fields.next()?.parse().ok()?))
        })
    }

    pub(super) async fn init(&self) -> Result<()> {
        let hook = self.0.join("hooks/pre-receive");
        std::fs::create_dir_all(self.0.join("hooks"))?;
        self.run(&[
            "init",
            "--bare",
            "--template=",
            "--initial-branch",
            DEFAULT_BRANCH,
        ])
        .await?;
        std::fs::write(&hook, PRE_RECEIVE)?;
        #[cfg(unix)]
        std::fs::set_permissions(&hook, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        Ok(())
    }

    /// Its fork, which can read its objects and keeps its own to itself.
    pub(super) async fn fork(&self) -> Result<Self> {
        let fork = Self(self.0.with_extension("fork.git"));
        if !fork.0.exists() {
            fork.init().await?;
            std::fs::write(
                fork.0.join("objects/info/alternates"),
                format!("{}\n", self.0.join("objects").display()),
            )?;
        }
        Ok(fork)
    }

    /// Heeds none of the user's settings.
    pub(super) fn command(&self) -> Command {
        // Given a bare name and another environment, a command copies this whole process to search for the program.
        static PROGRAM: LazyLock<PathBuf> =
            LazyLock::new(|| which::which("git").unwrap_or_else(|_| "git".into()));
        let mut git = Command::new(&*PROGRAM);
        git.env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH"))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        git.env("GIT_DIR", &self.0)
            .arg("-c")
            .arg(format!("user.name={}", COMMITTER[0]));
        git.arg("-c")
            .arg(format!("user.email={}", COMMITTER[1]))
            .args(["-c", "gc.auto=0", "-c", "core.fsync=none"]);
        git.args(["-c", "maintenance.auto=false"])
            .kill_on_drop(true);
        git
    }

    pub(super) async fn run(&self, args: &[&str]) -> Result<String> {
        let output = pipe(self.command().args(args), &[])
            .await
            .with_context(|| format!("git {}", args.join(" ")))?;
        Ok(String::from_utf8_lossy(&output).trim().to_owned())
    }

    pub(super) async fn resolve(&self, revision: &str) -> Result<String> {
        self.run(&["rev-parse", "--verify", &format!("{revision}^{{commit}}")])
            .await
    }

    pub(super) async fn branches(&self) -> Result<BTreeMap<String, String>> {
        let refs = self
            .run(&[
                "for-each-ref",
                "--format=%(refname:strip=2) %(objectname)",
                "refs/heads",
            ])
            .await?;
        Ok(refs
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(name, sha)| (name.into(), sha.into()))
            .collect())
    }

    /// Commits `files` on top of `parent`, and points `branch` at the result.
    pub(super) async fn commit(
        &self,
        branch: &str,
        parent: Option<&str>,
        message: &str,
        files: Files<'_>,
    ) -> Result<String> {
        let [name, email] = COMMITTER;
        let mut script =
            format!("commit refs/heads/{branch}\nmark :1\ncommitter {name} <{email}> now\n");
        writeln!(script, "data {}\n{message}\n", message.len() + 1)?;
        if let Some(parent) = parent {
            writeln!(script, "from {parent}")?;
        }
        for (path, content) in files {
            if *content == DELETED {
                writeln!(script, "D {path}")?;
                continue;
            }
            if let Some(commit) = content.strip_prefix(SUBMODULE_AT) {
                writeln!(script, "M 160000 {commit} {path}")?;
                continue;
            }
            let mode = if content.starts_with("#!") {
                "100755"
            } else {
                "100644"
            };
            writeln!(
                script,
                "M {mode} inline {path}\ndata {}\n{content}",
                content.len()
            )?;
        }
        script.push_str("\nget-mark :1\n");
        let import = ["fast-import", "--quiet", "--force", "--date-format=now"];
        Ok(
            String::from_utf8(pipe(self.command().args(import), script.as_bytes()).await?)?
                .trim()
                .to_owned(),
        )
    }

    /// A commit of `head` merged into `base`. With `squash`, its one parent is `base`.
    pub(super) async fn merge(
        &self,
        base: &str,
        head: &str,
        message: &str,
        squash: bool,
    ) -> Result<String> {
        let tree = self
            .run(&["merge-tree", "--write-tree", base, head])
            .await
            .context("the merge conflicts")?;
        let args = ["commit-tree", &tree, "-m", message, "-p", base, "-p", head];
        self.run(&args[..if squash { 6 } else { 8 }]).await
    }

    pub(super) async fn copy_branch(&self, from: &Path, branch: &str, to: &str) -> Result<()> {
        let refspec = format!("+refs/heads/{branch}:{to}");
        self.run(&["fetch", "--quiet", &from.to_string_lossy(), &refspec])
            .await
            .map(drop)
    }
}

async fn pipe(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let output = exchange(command, input).await?;
    ensure!(
        output.status.success(),
        "git failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(output.stdout)
}

/// Runs `command` on `input`, however it ends.
pub(super) async fn exchange(command: &mut Command, input: &[u8]) -> Result<Output> {
    let piped = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = piped
        .spawn()
        .context("cannot start git; is it installed?")?;
    let mut stdin = child.stdin.take().context("git has no input")?;
    // If git stops reading, its exit status says why.
    let (_, output) = tokio::join!(
        async move { stdin.write_all(input).await },
        child.wait_with_output()
    );
    Ok(output?)
}
