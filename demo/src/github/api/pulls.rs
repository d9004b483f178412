//! Pull requests, with their comments and labels.

use serde_json::{Value, json};

use super::{Answer, Call, Reply, ok, require};
use crate::github::model::{Comment, PullRequest, now};

const MAX_BODY_CHARS: usize = 65_536;
const REACTIONS: [&str; 8] = [
    "+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes",
];

impl<'a> Call<'a> {
    pub(super) fn pull_route(&mut self, repo: usize, path: &[&str]) -> Answer {
        let method = self.request.method.as_str();
        self.needs(
            "pull_requests",
            if method == "GET" { "read" } else { "write" },
        )?;
        let (world, repository) = (&*self.world, &self.world.repos[repo]);
        match (method, path) {
            ("GET", ["pulls", ..] | ["commits", _, "pulls"]) if world.faults.fail_pull_reads => {
                Err(Reply::new(502, Value::Null))
            }
            ("GET", ["pulls"]) => Ok(self.page(
                self.matching(repo)
                    .map(|pull| world.listed_pull(repository, pull)),
            )),
            ("GET", ["issues"]) => Ok(self.page(
                self.matching(repo)
                    .map(|pull| world.issue(repository, pull)),
            )),
            ("GET", ["pulls", number]) => {
                let pull = world
                    .readable_pulls(repo)
                    .iter()
                    .find(|pull| pull.number.to_string() == *number);
                ok(world.pull(repository, pull.ok_or_else(Reply::not_found)?))
            }
            ("GET", ["commits", sha, "pulls"]) => {
                let holds = |pull: &&PullRequest| {
                    pull.head == *sha || pull.merge_commit.as_deref() == Some(*sha)
                };
                let pulls = world.readable_pulls(repo).iter().filter(holds);
                Ok(self.page(pulls.map(|pull| world.listed_pull(repository, pull))))
            }
            ("POST", ["pulls"]) => self.create_pull(repo),
            ("PATCH", ["pulls", number]) => self.update_pull(repo, number),
            ("GET", ["issues", number, "comments"]) => {
                let number = self.pull(repo, number)?.number;
                let comments = repository
                    .comments
                    .iter()
                    .filter(|comment| comment.number == number);
                Ok(self.page(comments.map(|comment| world.comment(repository, comment))))
            }
            ("POST", ["issues", number, "comments"]) => {
                let (number, body) = (self.pull(repo, number)?.number, self.comment_body()?);
                let comment = self
                    .world
                    .add_comment(repo, number, self.caller.login(), body);
                Ok(Reply::new(
                    201,
                    self.world.comment(&self.world.repos[repo], &comment),
                ))
            }
            ("PATCH", ["issues", "comments", id]) => {
                self.comment(repo, id)?.body = self.comment_body()?.to_owned();
                let comment = self.comment(repo, id)?.clone();
                ok(self.world.comment(&self.world.repos[repo], &comment))
            }
            ("POST", ["issues", "comments", id, "reactions"]) => self.react(repo, id),
            ("POST", ["issues", number, "labels"]) => self.add_labels(repo, number),
            _ => Err(Reply::not_found()),
        }
    }

    fn field(&self, name: &str) -> Option<&'a str> {
        self.body[name].as_str()
    }

    fn pull(&self, repo: usize, number: &str) -> Result<&PullRequest, Reply> {
        self.world.repos[repo]
            .pulls
            .iter()
            .find(|pull| pull.number.to_string() == number)
            .ok_or_else(Reply::not_found)
    }

    fn comment(&mut self, repo: usize, id: &str) -> Result<&mut Comment, Reply> {
        self.world.repos[repo]
            .comments
            .iter_mut()
            .find(|it| it.id.to_string() == id)
            .ok_or_else(Reply::not_found)
    }

    fn comment_body(&self) -> Result<&'a str, Reply> {
        let body = self.field("body").unwrap_or_default();
        require(
            (1..=MAX_BODY_CHARS).contains(&body.chars().count()),
            "Body must be 1 to 65536 characters",
        )?;
        Ok(body)
    }

    /// Those that the query's filters let through, newest first.
    fn matching(&self, repo: usize) -> impl Iterator<Item = &PullRequest> {
        let pulls = self.world.readable_pulls(repo);
        let repo = &self.world.repos[repo];
        let query = self.request;
        pulls.iter().rev().filter(move |pull| {
            let state = if pull.closed_at.is_some() {
                "closed"
            } else {
                "open"
            };
            let labelled = |labels: &str| {
                labels
                    .split(',')
                    .all(|it| pull.labels.iter().any(|has| has.eq_ignore_ascii_case(it)))
            };
            [state, "all"].contains(&query.param("state").unwrap_or("open"))
                && query.param("base").is_none_or(|base| base == pull.base)
                && query.param("head").is_none_or(|head| {
                    !pull.fork && head == format!("{}:{}", repo.owner(), pull.branch)
                })
                && query
                    .param("creator")
                    .is_none_or(|creator| creator == pull.author)
                && query.param("labels").is_none_or(labelled)
        })
    }

    fn create_pull(&mut self, repo: usize) -> Answer {
        let [title, head, base] =
            ["title", "head", "base"].map(|name| self.field(name).unwrap_or_default());
        let (repository, branch) = (
            &self.world.repos[repo],
            head.rsplit(':').next().unwrap_or(head),
        );
        let [head_sha, base_sha] =
            [branch, base].map(|name| repository.branches.get(name).cloned().unwrap_or_default());
        require(
            (1..=256).contains(&title.chars().count()),
            "title must be 1 to 256 characters",
        )?;
        require(
            self.field("body")
                .is_none_or(|body| body.chars().count() <= MAX_BODY_CHARS),
            "body is too long",
        )?;
        require(
            !head_sha.is_empty() && !base_sha.is_empty(),
            "head or base is invalid",
        )?;
        require(
            head_sha != base_sha,
            &format!("No commits between {base} and {branch}"),
        )?;
        let exists = repository
            .pulls
            .iter()
            .any(|it| it.closed_at.is_none() && it.branch == branch && it.base == base);
        require(
            !exists,
            &format!(
                "A pull request already exists for {}:{branch}.",
                repository.owner()
            ),
        )?;
        let pull = PullRequest {
            title: title.to_owned(),
            body: self.field("body").map(str::to_owned),
            author: self.caller.login().to_owned(),
            branch: branch.to_owned(),
            head: head_sha,
            base: base.to_owned(),
            base_sha,
            draft: self.body["draft"] == true,
            ..PullRequest::default()
        };
        let number = self.world.open_pull(repo, pull).to_string();
        Ok(Reply::new(
            201,
            self.world
                .pull(&self.world.repos[repo], self.pull(repo, &number)?),
        ))
    }

    fn update_pull(&mut self, repo: usize, number: &str) -> Answer {
        let (title, body, known) = (
            self.field("title"),
            self.field("body"),
            self.pull(repo, number)?.number,
        );
        require(
            body.is_none_or(|body| body.chars().count() <= MAX_BODY_CHARS),
            "body is too long",
        )?;
        let pull = self.world.pull_mut(repo, known);
        pull.title = title.unwrap_or(&pull.title).to_owned();
        pull.body = body.map(str::to_owned).or(pull.body.take());
        self.world.emit_pull(
            repo,
            known,
            self.caller.login(),
            "edited",
            json!({"changes": {}}),
        );
        ok(self
            .world
            .pull(&self.world.repos[repo], self.pull(repo, number)?))
    }

    fn react(&mut self, repo: usize, id: &str) -> Answer {
        let content = self.field("content").unwrap_or_default();
        require(REACTIONS.contains(&content), "unknown reaction")?;
        let reactions = &mut self.comment(repo, id)?.reactions;
        let new = !reactions.iter().any(|known| known == content);
        reactions.extend(new.then(|| content.to_owned()));
        let user = self.world.user(self.caller.login());
        let body = json!({"id": 1, "node_id": "R_1", "user": user, "content": content, "created_at": now()});
        Ok(Reply::new(if new { 201 } else { 200 }, body))
    }

    fn add_labels(&mut self, repo: usize, number: &str) -> Answer {
        let known = self.pull(repo, number)?.number;
        for name in self.body["labels"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
        {
            require(
                (1..=50).contains(&name.chars().count()),
                "a label's name is 1 to 50 characters",
            )?;
            let labels = &mut self.world.pull_mut(repo, known).labels;
            if !labels.iter().any(|label| label == name) {
                labels.push(name.to_owned());
                self.world.emit_pull(
                    repo,
                    known,
                    self.caller.login(),
                    "labeled",
                    json!({"label": {"name": name}}),
                );
            }
        }
        ok(self
            .pull(repo, number)?
            .labels
            .iter()
            .map(|name| self.world.label(name))
            .collect())
    }
}
