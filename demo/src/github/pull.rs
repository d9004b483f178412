//! What people do to a pull request, short of merging it.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::model::{APP_LOGIN, Check, Comment, DEFAULT_BRANCH, PullRequest, World, now};
use super::{BOT, Files, MAINTAINER, OUTSIDER, Repo, Site};

pub struct NewPull<'a> {
    pub title: &'a str,
    pub base: &'a str,
    /// The revision to branch from. By default, the tip of `base`.
    pub start: Option<&'a str>,
    /// An existing branch to propose as it is, in place of a new one with the files. A fork proposes its copy.
    pub branch: Option<&'a str>,
    pub fork: bool,
    pub draft: bool,
    /// By default, the owner of the fork or a maintainer.
    pub author: Option<&'a str>,
}

impl Default for NewPull<'_> {
    fn default() -> Self {
        Self {
            title: "Change something",
            base: DEFAULT_BRANCH,
            start: None,
            branch: None,
            fork: false,
            draft: false,
            author: None,
        }
    }
}

#[derive(Clone)]
pub struct Pull {
    pub(super) repo: Repo,
    pub(super) number: i64,
}

impl Repo {
    /// Its branch is `pr-NUMBER`.
    pub async fn open(&self, new: NewPull<'_>, files: Files<'_>) -> Result<Pull> {
        let base_sha = self.git().resolve(new.start.unwrap_or(new.base)).await?;
        let own_branch = format!("pr-{}", self.with(|repo| repo.pulls.len() + 1));
        let head = match new.branch {
            Some(branch) => {
                let tip = self.tip(branch).context("there is no such branch")?;
                if new.fork {
                    self.git()
                        .fork()
                        .await?
                        .run(&["update-ref", &format!("refs/heads/{branch}"), &tip])
                        .await?;
                }
                tip
            }
            None => {
                let git = if new.fork {
                    self.git().fork().await?
                } else {
                    self.git()
                };
                git.commit(&own_branch, Some(&base_sha), new.title, files)
                    .await?
            }
        };
        self.announce().await?;
        let number = self.site().world().open_pull(
            self.index,
            PullRequest {
                title: new.title.to_owned(),
                author: new
                    .author
                    .unwrap_or(if new.fork { OUTSIDER } else { MAINTAINER })
                    .to_owned(),
                branch: new.branch.map_or(own_branch, str::to_owned),
                base: new.base.to_owned(),
                fork: new.fork,
                draft: new.draft,
                head,
                base_sha,
                ..PullRequest::default()
            },
        );
        self.site()
            .publish_unless_delayed(self.index, number)
            .await?;
        self.site().change(|_| {}).await;
        Ok(self.pull(number))
    }
}

impl Pull {
    pub(super) fn read(&self) -> PullRequest {
        self.repo
            .site()
            .world()
            .pull_mut(self.repo.index, self.number)
            .clone()
    }

    pub fn number(&self) -> i64 {
        self.number
    }

    pub fn head(&self) -> String {
        self.read().head
    }

    pub fn branch(&self) -> String {
        self.read().branch
    }

    pub fn base(&self) -> String {
        self.read().base
    }

    pub fn title(&self) -> String {
        self.read().title
    }

    pub fn body(&self) -> String {
        self.read().body.unwrap_or_default()
    }

    pub fn labels(&self) -> Vec<String> {
        self.read().labels
    }

    pub fn gate(&self) -> Option<Check> {
        self.repo.gate(&self.head())
    }

    /// Weft's comments, oldest first.
    pub fn replies(&self) -> Vec<String> {
        let ours = |comment: &&Comment| {
            comment.number == self.number && [BOT, APP_LOGIN].contains(&&*comment.author)
        };
        self.repo.with(|repo| {
            repo.comments
                .iter()
                .filter(ours)
                .map(|comment| comment.body.clone())
                .collect()
        })
    }

    pub fn delete_replies(&self) {
        self.repo.with(|repo| {
            repo.comments
                .retain(|comment| ![BOT, APP_LOGIN].contains(&&*comment.author))
        });
    }

    /// Gives the comment's id.
    pub async fn comment(&self, login: &str, text: &str) -> Result<i64> {
        Ok(self
            .repo
            .site()
            .change(|world| {
                world
                    .add_comment(self.repo.index, self.number, login, text)
                    .id
            })
            .await)
    }

    pub fn reactions(&self, comment: i64) -> Vec<String> {
        self.repo.with(|repo| {
            repo.comments
                .iter()
                .filter(|it| it.id == comment)
                .flat_map(|it| it.reactions.clone())
                .collect()
        })
    }

    /// Gives the new head.
    pub async fn push(&self, message: &str, files: Files<'_>) -> Result<String> {
        self.commit_on(&self.head(), message, files).await
    }

    /// Replaces all its commits with one.
    pub async fn force_push(&self, message: &str, files: Files<'_>) -> Result<String> {
        self.commit_on(&self.read().base_sha, message, files).await
    }

    async fn commit_on(&self, parent: &str, message: &str, files: Files<'_>) -> Result<String> {
        let (pull, site) = (self.read(), self.repo.site());
        let git = if pull.fork {
            self.repo.git().fork().await?
        } else {
            self.repo.git()
        };
        let head = git
            .commit(&pull.branch, Some(parent), message, files)
            .await?;
        if pull.fork {
            site.world()
                .move_head(self.repo.index, self.number, OUTSIDER, &head);
            site.publish_unless_delayed(self.repo.index, self.number)
                .await?;
        }
        self.repo.announce().await?;
        Ok(head)
    }

    /// Makes its head fetchable, after [`super::Faults::delay_pull_refs`].
    pub async fn publish_refs(&self) -> Result<()> {
        self.repo.site().publish(self.repo.index, self.number).await
    }

    pub(super) async fn edit(
        &self,
        action: &str,
        fields: Value,
        edit: impl FnOnce(&mut PullRequest),
    ) -> Result<()> {
        let edit = |world: &mut World| {
            edit(world.pull_mut(self.repo.index, self.number));
            world.emit_pull(self.repo.index, self.number, MAINTAINER, action, fields);
        };
        self.repo.site().change(edit).await;
        Ok(())
    }

    pub async fn label(&self, name: &str) -> Result<()> {
        self.edit("labeled", json!({"label": {"name": name}}), |pull| {
            pull.labels.push(name.to_owned())
        })
        .await
    }

    pub async fn unlabel(&self, name: &str) -> Result<()> {
        self.edit("unlabeled", json!({"label": {"name": name}}), |pull| {
            pull.labels.retain(|it| it != name)
        })
        .await
    }

    pub async fn set_title(&self, title: &str) -> Result<()> {
        let changes = json!({"changes": {"title": {"from": self.title()}}});
        self.edit("edited", changes, |pull| pull.title = title.to_owned())
            .await
    }

    pub async fn set_draft(&self, draft: bool) -> Result<()> {
        self.edit(
            if draft {
                "converted_to_draft"
            } else {
                "ready_for_review"
            },
            json!({}),
            |pull| pull.draft = draft,
        )
        .await
    }

    pub async fn retarget(&self, base: &str) -> Result<()> {
        let old = self.read();
        let changes = json!({"changes": {"base": {"ref": {"from": old.base}, "sha": {"from": old.base_sha}}}});
        self.edit("edited", changes, |pull| pull.base = base.to_owned())
            .await
    }

    /// Makes it part of a stack that will land on `base`.
    pub async fn stack_onto(&self, base: &str) -> Result<()> {
        self.edit("stacked", json!({}), |pull| {
            pull.stack = Some(base.to_owned())
        })
        .await
    }

    pub async fn close(&self) -> Result<()> {
        self.edit("closed", json!({}), |pull| pull.closed_at = Some(now()))
            .await
    }

    pub async fn reopen(&self) -> Result<()> {
        self.edit("reopened", json!({}), |pull| pull.closed_at = None)
            .await
    }

    /// It stays open, and its head stays fetchable.
    pub async fn delete_fork(&self) -> Result<()> {
        self.edit("edited", json!({"changes": {}}), |pull| {
            pull.fork_deleted = true
        })
        .await
    }
}

impl World {
    pub(super) fn pull_mut(&mut self, repo: usize, number: i64) -> &mut PullRequest {
        &mut self.repos[repo].pulls[number as usize - 1]
    }

    pub(super) fn open_pull(&mut self, repo: usize, pull: PullRequest) -> i64 {
        let (number, author) = (self.repos[repo].pulls.len() as i64 + 1, pull.author.clone());
        self.repos[repo].pulls.push(PullRequest {
            number,
            created_at: now(),
            ..pull
        });
        self.emit_pull(repo, number, &author, "opened", json!({}));
        number
    }

    pub(super) fn move_head(&mut self, repo: usize, number: i64, sender: &str, head: &str) {
        let before = std::mem::replace(&mut self.pull_mut(repo, number).head, head.to_owned());
        self.emit_pull(
            repo,
            number,
            sender,
            "synchronize",
            json!({"before": before, "after": head}),
        );
    }

    /// Weft's own comments come back to it as events too.
    pub(super) fn add_comment(
        &mut self,
        repo: usize,
        number: i64,
        author: &str,
        body: &str,
    ) -> Comment {
        let (id, body) = (self.next_id(), body.to_owned());
        let comment = Comment {
            id,
            number,
            author: author.to_owned(),
            body,
            reactions: Vec::new(),
            created_at: now(),
        };
        self.repos[repo].comments.push(comment.clone());
        self.touch_pull(repo, number);
        let repository = &self.repos[repo];
        let issue = self.issue(repository, &repository.pulls[number as usize - 1]);
        let fields = json!({"action": "created", "issue": issue, "comment": self.comment(repository, &comment)});
        self.emit(repo, author, "issue_comment", fields);
        comment
    }
}

impl Site {
    pub(super) async fn publish_unless_delayed(&self, repo: usize, number: i64) -> Result<()> {
        if self.world().faults.delay_pull_refs {
            Ok(())
        } else {
            self.publish(repo, number).await
        }
    }

    /// Moves `refs/pull/N/head`. `refs/pull/N/merge` is made once, and then left to go stale.
    async fn publish(&self, repo: usize, number: i64) -> Result<()> {
        let (git, pull) = (self.git(repo), self.world().pull_mut(repo, number).clone());
        let head_ref = format!("refs/pull/{number}/head");
        if pull.fork {
            git.copy_branch(&git.fork().await?.0, &pull.branch, &head_ref)
                .await?;
        } else {
            git.run(&["update-ref", &head_ref, &pull.head]).await?;
        }
        if pull.merge_commit.is_none()
            && let Ok(merge) = git.merge(&pull.base_sha, &pull.head, "Merge", false).await
        {
            git.run(&["update-ref", &format!("refs/pull/{number}/merge"), &merge])
                .await?;
            self.world().pull_mut(repo, number).merge_commit = Some(merge);
        }
        Ok(())
    }
}
