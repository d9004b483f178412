//! Commit statuses and check runs, with GitHub's limits.

use serde_json::{Value, json};

use super::{Answer, Call, Reply, ok, require};
use crate::github::json::merged;
use crate::github::model::{Caller, Check, State};

const MAX_OF_ONE_NAME: usize = 1000;
const MAX_OUTPUT_BYTES: usize = 65_535;

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn fits(value: &Value, most_chars: usize) -> bool {
    (1..=most_chars).contains(&text(value).chars().count())
}

fn holds_null(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_null),
        Value::Object(fields) => fields.values().any(holds_null),
        other => other.is_null(),
    }
}

fn check_annotation(note: &Value) -> Result<(), Reply> {
    let (start, end) = (
        note["start_line"].as_u64().unwrap_or(0),
        note["end_line"].as_u64().unwrap_or(0),
    );
    require(
        fits(&note["path"], usize::MAX) && 1 <= start && start <= end,
        "an annotation needs a path and its lines",
    )?;
    require(
        start == end || note.get("start_column").is_none(),
        "columns are allowed only on a single line",
    )?;
    require(
        matches!(
            text(&note["annotation_level"]),
            "notice" | "warning" | "failure"
        ),
        "unknown annotation_level",
    )?;
    require(
        (1..=65_536).contains(&text(&note["message"]).len()),
        "a message is 1 byte to 64 KB",
    )?;
    require(
        text(&note["raw_details"]).len() <= 65_536,
        "raw_details is too long",
    )?;
    require(
        note.get("title").is_none_or(|title| fits(title, 255)),
        "an annotation's title is too long",
    )
}

fn check_fields(body: &Value) -> Result<(), Reply> {
    require(!holds_null(body), "nil is not allowed")?;
    let status = body.get("status").map_or("queued", text);
    require(
        matches!(status, "queued" | "in_progress" | "completed"),
        "unknown status",
    )?;
    require(
        status != "completed" || body.get("conclusion").is_some(),
        "a completed check needs a conclusion",
    )?;
    let conclusions = [
        "success",
        "failure",
        "neutral",
        "cancelled",
        "skipped",
        "timed_out",
        "action_required",
    ];
    require(
        body.get("conclusion")
            .is_none_or(|it| conclusions.contains(&text(it))),
        "unknown conclusion",
    )?;
    if let Some(output) = body.get("output") {
        require(
            output["title"].is_string() && output["summary"].is_string(),
            "output needs a title and a summary",
        )?;
        let longest = text(&output["summary"])
            .len()
            .max(text(&output["text"]).len());
        require(
            longest <= MAX_OUTPUT_BYTES,
            "summary exceeds a maximum bytesize of 65535",
        )?;
        require(
            items(&output["annotations"]).len() <= 50,
            "no more than 50 annotations are allowed",
        )?;
        items(&output["annotations"])
            .iter()
            .try_for_each(check_annotation)?;
    }
    let sound = |it: &Value| {
        fits(&it["label"], 20) && fits(&it["description"], 40) && fits(&it["identifier"], 20)
    };
    require(
        items(&body["actions"]).len() <= 3 && items(&body["actions"]).iter().all(sound),
        "invalid actions",
    )
}

impl Check {
    fn new(id: i64, sha: &str, name: &str, is_status: bool) -> Self {
        Self {
            id,
            app: 0,
            is_status,
            created_at: chrono::Utc::now(),
            sha: sha.to_owned(),
            name: name.to_owned(),
            state: State::Pending,
            title: String::new(),
            summary: String::new(),
            url: String::new(),
            annotations: Vec::new(),
            buttons: Vec::new(),
            fields: json!({"status": "queued"}),
        }
    }

    /// Annotations add up. A completed check stays completed, without a word of complaint.
    fn apply(&mut self, body: &Value) {
        self.annotations
            .extend_from_slice(items(&body["output"]["annotations"]));
        self.fields = merged(self.fields.take(), body.clone());
        if self.fields.get("conclusion").is_some() {
            self.fields["status"] = json!("completed");
        }
        let (fields, output) = (&self.fields, &self.fields["output"]);
        self.state = match text(&fields["conclusion"]) {
            "" | "action_required" => State::Pending,
            "success" => State::Passed,
            "neutral" | "skipped" => State::Neutral,
            _ => State::Failed,
        };
        self.title = text(&output["title"]).to_owned();
        self.summary = [text(&output["summary"]), text(&output["text"])].concat();
        self.url = text(&fields["details_url"]).to_owned();
        self.buttons = items(&fields["actions"])
            .iter()
            .map(|it| text(&it["identifier"]).to_owned())
            .collect();
    }
}

impl Call<'_> {
    pub(super) fn create_status(&mut self, repo: usize, sha: &str) -> Answer {
        self.needs("statuses", "write")?;
        let (name, description) = (
            self.body.get("context").map_or("default", text),
            text(&self.body["description"]),
        );
        require(
            description.chars().count() <= 140,
            "description is too long (maximum is 140 characters)",
        )?;
        require(
            description.chars().all(|c| c.len_utf8() < 4),
            "description doesn't accept 4-byte Unicode",
        )?;
        let earlier = self.world.repos[repo]
            .checks
            .iter()
            .filter(|it| it.sha == sha && it.name.eq_ignore_ascii_case(name));
        require(
            earlier.count() < MAX_OF_ONE_NAME,
            "This SHA and context has reached the maximum number of statuses.",
        )?;
        let mut status = Check::new(self.world.next_id(), sha, name, true);
        status.state = match text(&self.body["state"]) {
            "pending" => State::Pending,
            "success" => State::Passed,
            other => require(matches!(other, "failure" | "error"), "unknown state")
                .map(|()| State::Failed)?,
        };
        (status.title, status.url) = (
            description.to_owned(),
            text(&self.body["target_url"]).to_owned(),
        );
        status.fields = self.body.clone();
        self.store(repo, status)
    }

    /// Every status of a commit, newest first.
    pub(super) fn list_statuses(&self, repo: usize, sha: &str) -> Answer {
        self.needs("statuses", "read")?;
        let repo = &self.world.repos[repo];
        let statuses = repo
            .checks
            .iter()
            .rev()
            .filter(|check| check.is_status && check.sha == sha);
        Ok(self.page(statuses.map(|status| self.world.check(repo, status))))
    }

    pub(super) fn create_check(&mut self, repo: usize) -> Answer {
        self.may_write_checks()?;
        let (name, sha) = (text(&self.body["name"]), text(&self.body["head_sha"]));
        require(
            !name.is_empty() && sha.len() == 40,
            "a check needs a name and a head_sha",
        )?;
        let mut check = Check::new(self.world.next_id(), sha, name, false);
        check.app = self.world.app_id();
        check.apply(self.body);
        self.store(repo, check)
    }

    pub(super) fn update_check(&mut self, repo: usize, id: &str) -> Answer {
        self.may_write_checks()?;
        let app = self.world.app_id();
        let check = self.world.repos[repo]
            .checks
            .iter_mut()
            .find(|it| !it.is_status && it.id.to_string() == id);
        let check = check.ok_or_else(Reply::not_found)?;
        if check.app != app {
            return Err(Reply::error(
                403,
                "Invalid app_id - check run can only be modified by the GitHub App that created it.",
            ));
        }
        check.apply(self.body);
        let check = check.clone();
        ok(self.world.check(&self.world.repos[repo], &check))
    }

    pub(super) fn list_checks(&self, repo: usize, sha: &str) -> Answer {
        self.needs("checks", "read")?;
        let (repo, name) = (&self.world.repos[repo], self.request.param("check_name"));
        let all = || {
            repo.checks.iter().filter(|it| {
                self.request
                    .param("app_id")
                    .is_none_or(|app| app == it.app.to_string())
                    && !it.is_status
                    && it.sha == sha
                    && name.is_none_or(|name| name == it.name)
            })
        };
        let latest =
            |check: &&Check| !all().any(|later| later.name == check.name && later.id > check.id);
        let listed = all()
            .rev()
            .filter(|check| self.request.param("filter") == Some("all") || latest(check));
        Ok(self
            .page(listed.map(|check| self.world.check(repo, check)))
            .wrapped("check_runs"))
    }

    fn may_write_checks(&self) -> Result<(), Reply> {
        if !matches!(self.caller, Caller::Installation(_)) {
            return Err(Reply::error(403, "You must authenticate via a GitHub App."));
        }
        self.needs("checks", "write")?;
        check_fields(self.body)
    }

    fn store(&mut self, repo: usize, check: Check) -> Answer {
        let body = self.world.check(&self.world.repos[repo], &check);
        self.world.repos[repo].checks.push(check);
        Ok(Reply::new(201, body))
    }
}
