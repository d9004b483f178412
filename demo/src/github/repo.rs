//! What people do to a repository.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::git::Git;
use super::model::{Check, DEFAULT_BRANCH, Repository, World};
use super::{Files, GitHub, MAINTAINER, NewPull, OWNER, Pull, Site};

const NO_COMMIT: &str = "0000000000000000000000000000000000000000";

#[derive(Clone)]
pub struct Repo {
    pub(super) github: GitHub,
    pub(super) index: usize,
}

impl Repo {
    pub(super) async fn create(github: GitHub, name: &str, files: Files<'_>) -> Result<Self> {
        let index = github.site.world().add_repo(name);
        let repo = Self { github, index };
        repo.git().init().await?;
        let tip = repo
            .git()
            .commit(DEFAULT_BRANCH, None, "Start", files)
            .await?;
        repo.with(|repo| repo.branches.insert(DEFAULT_BRANCH.to_owned(), tip));
        Ok(repo)
    }

    pub(super) fn site(&self) -> &Site {
        &self.github.site
    }

    pub(super) fn git(&self) -> Git {
        self.site().git(self.index)
    }

    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Repository) -> T) -> T {
        work(&mut self.site().world().repos[self.index])
    }

    pub fn name(&self) -> String {
        self.with(|repo| repo.name.clone())
    }

    /// A bare repository. After changing its branches, call [`Self::announce`].
    pub fn git_dir(&self) -> PathBuf {
        self.git().0
    }

    pub fn tip(&self, branch: &str) -> Option<String> {
        self.with(|repo| repo.branches.get(branch).cloned())
    }

    /// Sends the webhooks for whatever has happened to the branches.
    pub async fn announce(&self) -> Result<()> {
        self.site().scan(self.index, MAINTAINER).await
    }

    /// Commits `files`, and gives the commit. A new branch starts from `main`.
    pub async fn push(&self, branch: &str, message: &str, files: Files<'_>) -> Result<String> {
        let parent = self.tip(branch).or_else(|| self.tip(DEFAULT_BRANCH));
        let commit = self
            .git()
            .commit(branch, parent.as_deref(), message, files)
            .await?;
        self.announce().await?;
        Ok(commit)
    }

    /// Points the branch `name` at the revision `start`.
    pub async fn create_branch(&self, name: &str, start: &str) -> Result<()> {
        self.git()
            .run(&["update-ref", &format!("refs/heads/{name}"), start])
            .await?;
        self.announce().await
    }

    /// Points the annotated tag `name` at the revision `start`.
    pub async fn tag(&self, name: &str, start: &str) -> Result<()> {
        let identity = [
            "-c",
            "user.name=Maintainer",
            "-c",
            "user.email=maintainer@example.com",
        ];
        let tag = [
            "tag",
            "--force",
            "--annotate",
            "--message",
            name,
            name,
            start,
        ];
        self.git().run(&[&identity[..], &tag].concat()).await?;
        let full_name = format!("refs/tags/{name}");
        let object = self.git().run(&["rev-parse", &full_name]).await?;
        let fields = json!({
            "ref": full_name, "before": NO_COMMIT, "after": object.trim(), "created": true, "deleted": false,
            "forced": false, "commits": [], "head_commit": null,
        });
        self.site()
            .change(|world| world.emit(self.index, MAINTAINER, "push", fields))
            .await;
        Ok(())
    }

    pub async fn delete_branch(&self, name: &str) -> Result<()> {
        self.git()
            .run(&["update-ref", "-d", &format!("refs/heads/{name}")])
            .await?;
        self.announce().await
    }

    pub async fn open_pull(&self, title: &str, files: Files<'_>) -> Result<Pull> {
        self.open(
            NewPull {
                title,
                ..NewPull::default()
            },
            files,
        )
        .await
    }

    pub fn pull(&self, number: i64) -> Pull {
        Pull {
            repo: self.clone(),
            number,
        }
    }

    /// Closed ones too, oldest first.
    pub fn pulls(&self) -> Vec<Pull> {
        (1..=self.with(|repo| repo.pulls.len() as i64))
            .map(|number| self.pull(number))
            .collect()
    }

    /// Every check run and status ever created on a commit, oldest first.
    pub fn check_history(&self, sha: &str) -> Vec<Check> {
        self.with(|repo| {
            repo.checks
                .iter()
                .filter(|check| check.sha == sha)
                .cloned()
                .collect()
        })
    }

    /// What GitHub shows on a commit: the newest of each name, in order of name.
    pub fn checks(&self, sha: &str) -> Vec<Check> {
        let newest: BTreeMap<_, _> = self
            .check_history(sha)
            .into_iter()
            .map(|it| (it.name.clone(), it))
            .collect();
        newest.into_values().collect()
    }

    pub fn check(&self, sha: &str, name: &str) -> Option<Check> {
        self.check_history(sha)
            .into_iter()
            .rfind(|check| check.name == name)
    }

    pub fn gate(&self, sha: &str) -> Option<Check> {
        self.check(sha, "weft")
    }

    /// Presses one of a check's own buttons or, without `button`, GitHub's "Re-run".
    pub async fn press(
        &self,
        login: &str,
        sha: &str,
        name: &str,
        button: Option<&str>,
    ) -> Result<()> {
        let check = self.check(sha, name).context("there is no such check")?;
        ensure!(
            check.fields["status"] == "completed",
            "only a completed check run has buttons"
        );
        ensure!(
            button.is_none_or(|id| check.buttons.iter().any(|it| it == id)),
            "{name} has no such button"
        );
        let press = |world: &mut World| {
            let check_run = world.check(&world.repos[self.index], &check);
            let fields = match button {
                Some(id) => {
                    json!({"action": "requested_action", "check_run": check_run, "requested_action": {"identifier": id}})
                }
                None => json!({"action": "rerequested", "check_run": check_run}),
            };
            world.emit(self.index, login, "check_run", fields);
        };
        self.site().change(press).await;
        Ok(())
    }

    /// Presses "Re-run all checks".
    pub async fn rerun_all(&self, login: &str, sha: &str) -> Result<()> {
        let suite = json!({"head_sha": sha, "head_branch": null, "pull_requests": [], "app": {"id": self.site().world().app_id()}});
        self.tell(
            login,
            "check_suite",
            json!({"action": "rerequested", "check_suite": suite}),
            |_| {},
        )
        .await
    }

    /// Installs the App on it.
    pub async fn install(&self) -> Result<()> {
        self.site()
            .change(|world| world.set_installed(self.index, true))
            .await;
        Ok(())
    }

    pub async fn uninstall(&self) -> Result<()> {
        self.site()
            .change(|world| world.set_installed(self.index, false))
            .await;
        Ok(())
    }

    /// With another owner in `name`, it is a transfer.
    pub async fn rename(&self, name: &str) -> Result<()> {
        let same_owner = self.with(|repo| name.starts_with(&format!("{}/", repo.owner())));
        let fields = json!({"action": if same_owner { "renamed" } else { "transferred" }});
        let rename = |repo: &mut Repository| {
            repo.former_names
                .push(std::mem::replace(&mut repo.name, name.to_owned()))
        };
        self.tell(OWNER, "repository", fields, rename).await
    }

    pub async fn delete(&self) -> Result<()> {
        self.tell(OWNER, "repository", json!({"action": "deleted"}), |repo| {
            repo.deleted = true
        })
        .await
    }

    pub async fn make_public(&self) -> Result<()> {
        self.tell(
            OWNER,
            "repository",
            json!({"action": "publicized"}),
            |repo| repo.private = false,
        )
        .await
    }

    pub async fn make_private(&self) -> Result<()> {
        self.tell(
            OWNER,
            "repository",
            json!({"action": "privatized"}),
            |repo| repo.private = true,
        )
        .await
    }

    /// After this, it has no list of pull requests.
    pub fn turn_pulls_off(&self) {
        self.with(|repo| repo.pulls_are_off = true);
    }

    /// `permission` is `admin`, `write`, `read` or `none`.
    pub fn set_access(&self, login: &str, permission: &'static str) {
        self.with(|repo| repo.access.insert(login.to_owned(), permission));
    }

    async fn tell(
        &self,
        sender: &str,
        event: &'static str,
        fields: Value,
        change: impl FnOnce(&mut Repository),
    ) -> Result<()> {
        let change = |world: &mut World| {
            change(&mut world.repos[self.index]);
            world.emit(self.index, sender, event, fields);
        };
        self.site().change(change).await;
        Ok(())
    }
}

impl World {
    pub(super) fn set_installed(&mut self, index: usize, installed: bool) {
        self.repos[index].installed = installed;
        let repo = &self.repos[index];
        let listed = json!([{"id": repo.id, "full_name": repo.name, "private": repo.private}]);
        let has_others = self
            .repos
            .iter()
            .any(|it| it.id != repo.id && it.installed && it.owner() == repo.owner());
        let (event, fields) = match (has_others, installed) {
            (false, true) => (
                "installation",
                json!({"action": "created", "repositories": listed}),
            ),
            (false, false) => (
                "installation",
                json!({"action": "deleted", "repositories": listed}),
            ),
            (true, true) => (
                "installation_repositories",
                json!({"action": "added", "repositories_added": listed}),
            ),
            (true, false) => (
                "installation_repositories",
                json!({"action": "removed", "repositories_removed": listed}),
            ),
        };
        self.emit(index, OWNER, event, fields);
    }

    /// Takes in the branches as they now are, and gives the pull requests that they moved.
    fn set_branches(
        &mut self,
        repo: usize,
        sender: &str,
        tips: BTreeMap<String, String>,
    ) -> Vec<i64> {
        let before = std::mem::replace(&mut self.repos[repo].branches, tips.clone());
        let names: BTreeSet<_> = before.keys().chain(tips.keys()).collect();
        for name in names
            .into_iter()
            .filter(|name| before.get(*name) != tips.get(*name))
        {
            self.repos[repo].pushes += 1;
            let (old, new) = (before.get(name), tips.get(name));
            let [before, after] = [old, new].map(|sha| sha.map_or(NO_COMMIT, String::as_str));
            let fields = json!({
                "ref": format!("refs/heads/{name}"), "before": before, "after": after, "created": old.is_none(),
                "deleted": new.is_none(), "forced": false, "commits": [], "head_commit": null,
            });
            self.emit(repo, sender, "push", fields);
        }
        let open = self.repos[repo]
            .pulls
            .iter()
            .filter(|pull| pull.closed_at.is_none() && !pull.fork);
        let moved = open.filter_map(|pull| {
            Some((
                pull.number,
                tips.get(&pull.branch).filter(|tip| **tip != pull.head)?,
            ))
        });
        let moved: Vec<_> = moved.collect();
        moved
            .iter()
            .for_each(|(number, tip)| self.move_head(repo, *number, sender, tip));
        moved.into_iter().map(|(number, _)| number).collect()
    }
}

impl Site {
    pub(super) fn git(&self, repo: usize) -> Git {
        Git::of(&self.dir, repo)
    }

    pub(super) async fn scan(&self, repo: usize, sender: &str) -> Result<()> {
        let scanning = self.scanning.lock().await;
        let tips = self.git(repo).branches().await?;
        let moved = self.world().set_branches(repo, sender, tips);
        for number in moved {
            self.publish_unless_delayed(repo, number).await?;
        }
        drop(scanning);
        self.change(|_| {}).await;
        Ok(())
    }
}
