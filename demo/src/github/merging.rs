//! Merges a pull request, at once or through the merge queue.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::git::Git;
use super::model::{PullRequest, now};
use super::{MAINTAINER, Pull};

impl Pull {
    async fn squash_onto(&self, git: &Git, parent: &str, branch: &str) -> Result<String> {
        let pull = self.read();
        let commit = git
            .merge(
                parent,
                &pull.head,
                &format!("{} (#{})", pull.title, pull.number),
                true,
            )
            .await?;
        git.run(&["update-ref", &format!("refs/heads/{branch}"), &commit])
            .await?;
        Ok(commit)
    }

    /// Squashes it onto its base, and gives that commit.
    pub async fn merge(&self) -> Result<String> {
        let base = self.base();
        let git = self.repo.git();
        self.close_as_merged(
            self.squash_onto(&git, &git.resolve(&base).await?, &base)
                .await?,
        )
        .await
    }

    /// Copies its commits onto its base, and gives the last copy.
    pub async fn merge_by_rebase(&self) -> Result<String> {
        let (pull, git) = (self.read(), self.repo.git());
        let mut tip = git.resolve(&pull.base).await?;
        for commit in git
            .run(&["rev-list", "--reverse", &format!("{tip}..{}", pull.head)])
            .await?
            .lines()
        {
            let (tree, parent) = (format!("{tip}^{{tree}}"), format!("{commit}^"));
            let ours = git
                .run(&["commit-tree", &tree, "-p", &parent, "-m", "Ours"])
                .await?;
            let tree = git
                .run(&["merge-tree", "--write-tree", &ours, commit])
                .await
                .context("the rebase conflicts")?;
            let message = git.run(&["log", "-1", "--format=%B", commit]).await?;
            tip = git
                .run(&["commit-tree", &tree, "-p", &tip, "-m", &message])
                .await?;
        }
        git.run(&["update-ref", &format!("refs/heads/{}", pull.base), &tip])
            .await?;
        self.close_as_merged(tip).await
    }

    async fn close_as_merged(&self, commit: String) -> Result<String> {
        let merged = |pull: &mut PullRequest| {
            (pull.closed_at, pull.merged_at, pull.merge_commit) =
                (Some(now()), Some(now()), Some(commit.clone()));
        };
        self.edit("closed", json!({}), merged).await?;
        self.repo.announce().await?;
        Ok(commit)
    }

    /// Adds it to the merge queue, behind the last pull request there, and gives the head of its group.
    pub async fn enqueue(&self) -> Result<String> {
        let base = self.base();
        let ahead = self.repo.with(|repo| {
            repo.pulls
                .iter()
                .filter_map(|pull| pull.queued.clone())
                .next_back()
        });
        let parent = ahead
            .map(|(_, head)| head)
            .or_else(|| self.repo.tip(&base))
            .context("its base is gone")?;
        let branch = self.queue_branch(&parent);
        // Nothing that is in the fork can be fetched from the repository.
        let is_delayed = self.repo.site().world().faults.delay_group_refs;
        let git = if is_delayed {
            self.repo.git().fork().await?
        } else {
            self.repo.git()
        };
        let head = self.squash_onto(&git, &parent, &branch).await?;
        self.request_checks(&branch, &head).await?;
        Ok(head)
    }

    /// Makes its group fetchable, after [`super::Faults::delay_group_refs`].
    pub async fn publish_group(&self) -> Result<()> {
        let (branch, _) = self.read().queued.context("it is not in the queue")?;
        let git = self.repo.git();
        git.copy_branch(
            &git.fork().await?.0,
            &branch,
            &format!("refs/heads/{branch}"),
        )
        .await?;
        self.repo.announce().await
    }

    pub async fn dequeue(&self) -> Result<()> {
        let (branch, _) = self.read().queued.context("it is not in the queue")?;
        self.repo
            .git()
            .run(&["update-ref", "-d", &format!("refs/heads/{branch}")])
            .await?;
        self.destroy_group().await
    }

    /// Takes it out of the queue and leaves its group's branch behind, as GitHub sometimes does.
    pub async fn destroy_group(&self) -> Result<()> {
        let queued = self
            .repo
            .site()
            .world()
            .pull_mut(self.repo.index, self.number)
            .queued
            .take();
        let (branch, head) = queued.context("it is not in the queue")?;
        self.tell_of_group(
            json!({"action": "destroyed", "reason": "dequeued"}),
            &branch,
            &head,
        )
        .await
    }

    /// Puts it back in the queue with the group that it had, whose head is `head`.
    pub async fn requeue(&self, head: &str) -> Result<()> {
        let parent = self.repo.git().resolve(&format!("{head}^")).await?;
        self.repo
            .git()
            .run(&[
                "update-ref",
                &format!("refs/heads/{}", self.queue_branch(&parent)),
                head,
            ])
            .await?;
        self.request_checks(&self.queue_branch(&parent), head).await
    }

    fn queue_branch(&self, parent: &str) -> String {
        format!(
            "gh-readonly-queue/{}/pr-{}-{parent}",
            self.base(),
            self.number
        )
    }

    async fn request_checks(&self, branch: &str, head: &str) -> Result<()> {
        self.repo
            .site()
            .world()
            .pull_mut(self.repo.index, self.number)
            .queued = Some((branch.into(), head.into()));
        self.tell_of_group(json!({"action": "checks_requested"}), branch, head)
            .await
    }

    async fn tell_of_group(&self, mut fields: Value, branch: &str, head: &str) -> Result<()> {
        fields["merge_group"] = json!({
            "head_sha": head, "head_ref": format!("refs/heads/{branch}"),
            "base_sha": branch.rsplit('-').next(), "base_ref": format!("refs/heads/{}", self.base()),
        });
        self.repo
            .site()
            .world()
            .emit(self.repo.index, MAINTAINER, "merge_group", fields);
        self.repo.announce().await
    }
}
