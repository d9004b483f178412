//! Tests one repository: the API, git, and whether its contributors can read their logs.

use std::time::Duration;

use serde_json::Value;
use weft_git::Remote;
use weft_protocol::{ApprovalRule, Severity};

use super::Findings;
use crate::github::GitHub;
use crate::github::client::Client;
use crate::github::credentials::{self, GitHubApp};
use crate::github::installations::Installation;
use crate::github::permissions::FOR_MEMBERS;
use crate::repos::Repo;
use crate::services::Services;

const WAIT_FOR_GIT: Duration = Duration::from_secs(20);

pub(super) async fn examine(github: &GitHub, services: &Services, repo: &Repo) -> Findings {
    let mut findings = Findings::default();
    if let Err(error) = look(github, services, repo, &mut findings).await {
        findings.note(repo.name.as_str(), Severity::Problem, format!("{error:#}"));
    }
    findings
}

async fn look(
    github: &GitHub,
    services: &Services,
    repo: &Repo,
    findings: &mut Findings,
) -> anyhow::Result<()> {
    let name = repo.name.as_str();
    let client = Client::of(github, repo).await?;
    let facts: Value = client.get("").await?;
    if repo.dormant {
        findings.note(
            name,
            Severity::Good,
            "it has no pipeline, so Weft leaves it alone",
        );
        return Ok(());
    }
    let (severity, detail) = match facts["permissions"]["push"].as_bool() {
        _ if repo.quiet => (
            Severity::Warning,
            format!("quiet, so nothing is reported until `weft repo add {name} --no-quiet`"),
        ),
        _ if client.is_app() => (Severity::Good, "reported with checks".to_owned()),
        Some(false) => (
            Severity::Problem,
            "the token cannot set statuses; give its owner write access".to_owned(),
        ),
        _ => (Severity::Good, "reported with statuses".to_owned()),
    };
    findings.note(name, severity, detail);
    if facts["has_pull_requests"] == false {
        let detail =
            "pull requests are turned off in its settings, so only its branches are tested";
        findings.note(name, Severity::Warning, detail);
    }
    if facts["private"] == false && !repo.public {
        let detail = format!(
            "it is public on GitHub, but outside contributors cannot open its logs; allow that with `weft repo add {name} --public`"
        );
        findings.note(name, Severity::Warning, detail);
        if let Some(finding) = findings.0.last_mut() {
            finding.could_be_public = Some(repo.name.clone());
        }
    }
    if facts["private"] == true && repo.public {
        let detail = format!(
            "it is private on GitHub, but anyone can read its logs here; end that with `weft repo add {name} --private`"
        );
        findings.note(name, Severity::Warning, detail);
    }
    if cannot_see_members(github, repo).await? {
        let detail = "`--auto-approve members` sees only public members; give the App the organization's permission `members: read`";
        findings.note(name, Severity::Warning, detail);
    }
    try_git(github, services, repo).await
}

async fn cannot_see_members(github: &GitHub, repo: &Repo) -> anyhow::Result<bool> {
    let needs_to = repo
        .auto_approve
        .iter()
        .any(|stored| stored.rule == ApprovalRule::Members);
    let (true, Some(_), Some(github_app)) =
        (needs_to, repo.installation_id, GitHubApp::of(github).await?)
    else {
        return Ok(false);
    };
    let path = format!("/repos/{}/installation", repo.name);
    let installation: Installation = github_app.client(github).get(&path).await?;
    Ok(!FOR_MEMBERS.is_in(&installation.permissions))
}

/// Asks the remote for its default branch, with the credentials that a fetch has.
async fn try_git(github: &GitHub, services: &Services, repo: &Repo) -> anyhow::Result<()> {
    let remote = Remote {
        url: repo.git_url.clone(),
        token: credentials::git_token(github, repo).await?,
    };
    let advice = "check that the server can reach it, and that Weft may read its contents";
    match tokio::time::timeout(WAIT_FOR_GIT, services.mirrors.default_branch_of(remote)).await {
        Ok(Ok(_)) => Ok(()),
        Ok(Err(error)) => anyhow::bail!("git fails: {error}; {advice}"),
        Err(_) => anyhow::bail!(
            "git did not answer within {} s; {advice}",
            WAIT_FOR_GIT.as_secs()
        ),
    }
}
