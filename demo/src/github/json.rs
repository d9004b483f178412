//! The model as GitHub's JSON, with every field that its OpenAPI description requires.

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use serde_json::{Value, json};

use super::model::{
    APP_SLUG, Check, Comment, DEFAULT_BRANCH, GitHubApp, PullRequest, Repository, World, id_of,
};
use super::{OUTSIDER, OWNER};

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

pub(super) fn merged(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

/// Gives `value` to each of the blank-separated `keys`.
pub(super) fn filled(object: Value, keys: &str, value: Value) -> Value {
    merged(
        object,
        keys.split_whitespace()
            .map(|key| (key, value.clone()))
            .collect(),
    )
}

/// Adds a field `NAME_url` for each of the blank-separated `names`.
fn linked(object: Value, url: &str, names: &str) -> Value {
    merged(
        object,
        names
            .split_whitespace()
            .map(|name| (format!("{name}_url"), format!("{url}/{name}")))
            .collect(),
    )
}

fn node(id: i64, url: &str, html_url: &str, fields: Value) -> Value {
    merged(
        json!({"id": id, "node_id": format!("N_{id}"), "url": url, "html_url": html_url}),
        fields,
    )
}

impl World {
    pub(super) fn user(&self, login: &str) -> Value {
        let (id, kind) = (
            id_of(login),
            if login.ends_with("[bot]") {
                "Bot"
            } else {
                "User"
            },
        );
        let url = format!("{}/user/{id}", self.api());
        let fields = json!({"login": login, "type": kind, "site_admin": false, "gravatar_id": ""});
        let links = "avatar events followers following gists organizations received_events repos starred subscriptions";
        linked(node(id, &url, &url, fields), &url, links)
    }

    pub(super) fn profile(&self, login: &str) -> Value {
        let user = filled(
            self.user(login),
            "bio blog company email hireable location name",
            Value::Null,
        );
        let user = filled(
            user,
            "followers following public_gists public_repos",
            json!(0),
        );
        filled(user, "created_at updated_at", json!(LONG_AGO))
    }

    pub(super) fn repository(&self, repo: &Repository) -> Value {
        let pushed_at =
            LONG_AGO.parse::<DateTime<Utc>>().unwrap_or_default() + TimeDelta::seconds(repo.pushes);
        let activity = json!({
            "pushed_at": pushed_at.to_rfc3339_opts(SecondsFormat::Secs, true), "has_pull_requests": !repo.pulls_are_off,
            "open_issues_count": repo.pulls.iter().filter(|pull| pull.closed_at.is_none()).count(),
        });
        merged(
            self.repository_named(repo.id, &repo.name, repo.private),
            activity,
        )
    }

    fn repository_named(&self, id: i64, full_name: &str, private: bool) -> Value {
        let (owner, name) = full_name.split_once('/').unwrap_or_default();
        let (url, html_url) = (
            format!("{}/repos/{full_name}", self.api()),
            format!("{}/{full_name}", self.web),
        );
        let fields = json!({
            "name": name, "full_name": full_name, "owner": self.user(owner), "private": private,
            "fork": owner == OUTSIDER, "default_branch": DEFAULT_BRANCH, "clone_url": format!("{html_url}.git"),
        });
        let links = "archive assignees blobs branches collaborators comments commits compare contents contributors
            deployments downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events issues
            keys labels languages merges milestones notifications pulls releases ssh stargazers statuses subscribers
            subscription svn tags teams trees";
        let counts =
            "forks forks_count network_count open_issues open_issues_count size stargazers_count
            subscribers_count watchers watchers_count";
        let switches = "archived disabled has_discussions has_downloads has_issues has_pages has_projects has_wiki";
        let repo = filled(
            linked(node(id, &url, &html_url, fields), &url, links),
            counts,
            json!(0),
        );
        let repo = filled(
            filled(repo, switches, json!(false)),
            "created_at pushed_at updated_at",
            json!(LONG_AGO),
        );
        filled(
            repo,
            "description homepage language license mirror_url",
            Value::Null,
        )
    }

    /// Less its content, which Weft does not read.
    pub(super) fn file(&self, path: &str, sha: &str, size: u64) -> Value {
        let links = json!({"git": null, "html": null, "self": self.api()});
        let file = json!({
            "type": "file", "name": path, "path": path, "sha": sha, "size": size, "encoding": "none", "content": "",
            "url": self.api(), "_links": links,
        });
        filled(file, "git_url html_url download_url", Value::Null)
    }

    pub(super) fn label(&self, name: &str) -> Value {
        let label = json!({"name": name, "color": "ededed", "default": false, "description": ""});
        filled(
            node(id_of(name), &self.api(), &self.web, label),
            "archived_at archived_by",
            Value::Null,
        )
    }

    /// The fields that a pull request has as an issue too.
    fn thread(&self, repo: &Repository, pull: &PullRequest, kind: &str) -> Value {
        let url = format!("{}/repos/{}/{kind}/{}", self.api(), repo.name, pull.number);
        let fields = json!({
            "number": pull.number, "title": pull.title, "body": pull.body, "user": self.user(&pull.author),
            "state": if pull.closed_at.is_some() { "closed" } else { "open" }, "locked": false, "draft": pull.draft,
            "labels": pull.labels.iter().map(|name| self.label(name)).collect::<Value>(),
            "assignee": null, "milestone": null, "author_association": "MEMBER",
            "created_at": pull.created_at, "updated_at": pull.updated_at, "closed_at": pull.closed_at,
        });
        let html_url = format!("{}/{}/pull/{}", self.web, repo.name, pull.number);
        let links = "comments commits diff events issue labels patch repository review_comment review_comments statuses";
        linked(
            node(repo.id * 1000 + pull.number, &url, &html_url, fields),
            &url,
            links,
        )
    }

    pub(super) fn issue(&self, repo: &Repository, pull: &PullRequest) -> Value {
        let url = format!("{}/repos/{}/pulls/{}", self.api(), repo.name, pull.number);
        let link = linked(
            json!({"url": url, "merged_at": pull.merged_at}),
            &url,
            "diff html patch",
        );
        merged(
            self.thread(repo, pull, "issues"),
            json!({"comments": 0, "pull_request": link}),
        )
    }

    /// As lists give it: without `merged` and `mergeable`.
    pub(super) fn listed_pull(&self, repo: &Repository, pull: &PullRequest) -> Value {
        let side = |branch: &str, sha: &str, owner: &str, repo: Value| json!({"label": format!("{owner}:{branch}"), "ref": branch, "sha": sha, "user": self.user(owner), "repo": repo});
        let head = if pull.fork {
            let fork = self.repository_named(
                repo.id + 500,
                &repo.name.replacen(repo.owner(), OUTSIDER, 1),
                repo.private,
            );
            side(
                &pull.branch,
                &pull.head,
                OUTSIDER,
                if pull.fork_deleted { Value::Null } else { fork },
            )
        } else {
            side(
                &pull.branch,
                &pull.head,
                repo.owner(),
                self.repository(repo),
            )
        };
        let links = "comments commits html issue review_comment review_comments self statuses";
        let mut fields = json!({
            "head": head, "base": side(&pull.base, &pull.base_sha, repo.owner(), self.repository(repo)),
            "merged_at": pull.merged_at, "auto_merge": null,
            "_links": filled(json!({}), links, json!({"href": self.api()})),
        });
        if let Some(base) = &pull.stack {
            fields["stack"] = json!({"base": {"ref": base, "sha": repo.branches.get(base)}});
        }
        if !self.faults.omit_merge_commit_sha {
            fields["merge_commit_sha"] = json!(pull.merge_commit);
        }
        merged(self.thread(repo, pull, "pulls"), fields)
    }

    pub(super) fn pull(&self, repo: &Repository, pull: &PullRequest) -> Value {
        let fields = json!({
            "merged": pull.merged_at.is_some(), "merged_by": null, "mergeable": null, "mergeable_state": "unknown",
            "maintainer_can_modify": false,
        });
        let counts = "additions changed_files comments commits deletions review_comments";
        filled(
            merged(self.listed_pull(repo, pull), fields),
            counts,
            json!(0),
        )
    }

    pub(super) fn comment(&self, repo: &Repository, comment: &Comment) -> Value {
        let issues = format!("{}/repos/{}/issues", self.api(), repo.name);
        let fields = json!({
            "body": comment.body, "user": self.user(&comment.author), "issue_url": format!("{issues}/{}", comment.number),
            "author_association": "MEMBER", "created_at": comment.created_at, "updated_at": comment.created_at,
        });
        node(
            comment.id,
            &format!("{issues}/comments/{}", comment.id),
            &self.web,
            fields,
        )
    }

    pub(super) fn check(&self, repo: &Repository, check: &Check) -> Value {
        let (url, given) = (
            format!("{}/repos/{}/check-runs/{}", self.api(), repo.name, check.id),
            &check.fields,
        );
        if check.is_status {
            let fields = json!({
                "state": given["state"], "context": check.name, "description": given["description"],
                "target_url": given["target_url"], "avatar_url": null, "creator": null,
            });
            return filled(
                node(check.id, &url, &url, fields),
                "created_at updated_at",
                json!(LONG_AGO),
            );
        }
        let output = json!({
            "title": given["output"]["title"], "summary": given["output"]["summary"], "text": given["output"]["text"],
            "annotations_count": check.annotations.len(), "annotations_url": format!("{url}/annotations"),
        });
        let fields = json!({
            "name": check.name, "head_sha": check.sha, "output": output, "check_suite": {"id": repo.id},
            "app": self.app.as_ref().map(|app| self.integration(app)), "pull_requests": [],
        });
        let copied = [
            "status",
            "conclusion",
            "external_id",
            "details_url",
            "started_at",
            "completed_at",
        ];
        merged(
            node(check.id, &url, &url, fields),
            copied
                .into_iter()
                .map(|key| (key, given[key].clone()))
                .collect(),
        )
    }

    pub(super) fn integration(&self, app: &GitHubApp) -> Value {
        let folder = if self.api_path.is_empty() {
            "apps"
        } else {
            "github-apps"
        };
        json!({
            "id": self.app_id(), "node_id": "A_1", "slug": APP_SLUG, "name": "Weft", "description": null, "owner": self.user(OWNER),
            "client_id": GitHubApp::CLIENT_ID, "permissions": app.permissions, "events": app.events,
            "external_url": self.web, "html_url": format!("{}/{folder}/{APP_SLUG}", self.web),
            "created_at": LONG_AGO, "updated_at": LONG_AGO,
        })
    }

    /// The installation of the owner of `repo`.
    pub(super) fn installation(&self, app: &GitHubApp, repo: &Repository) -> Value {
        // The description asks for an enterprise's fields on every kind of account.
        let account = filled(self.profile(repo.owner()), "name slug", json!(repo.owner()));
        let fields = json!({
            "id": id_of(repo.owner()) + 1 + repo.replaced_apps, "app_id": self.app_id(), "app_slug": APP_SLUG, "account": account,
            "target_id": id_of(repo.owner()), "target_type": "Organization", "repository_selection": "selected",
            "permissions": app.permissions, "events": app.events, "created_at": LONG_AGO, "updated_at": LONG_AGO,
        });
        let installation = linked(fields, &self.web, "access_tokens html repositories");
        filled(
            installation,
            "single_file_name suspended_at suspended_by",
            Value::Null,
        )
    }
}
