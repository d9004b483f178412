//! Who somebody is to a repository. What a payload says of that is never enough, so GitHub is asked.

use http::{Method, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use weft_protocol::{ApprovalRule, PullNumber};

use super::GitHub;
use super::client::Client;
use super::error::{GitHubError, Result, optional};
use super::model::{self, Id, User};
use crate::repos::{Origin, Repo, StoredRule};

const IN_LOGIN: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

fn encoded(login: &str) -> impl std::fmt::Display {
    utf8_percent_encode(login, IN_LOGIN)
}

/// Whether GitHub gives `user` write access. `None` if it knows no such person.
pub(super) async fn write_access(client: &Client<'_>, user: &User) -> Result<Option<bool>> {
    #[derive(Deserialize)]
    struct Collaborator {
        permission: String,
        user: Option<Id>,
    }
    let path = format!("/collaborators/{}/permission", encoded(&user.login));
    let access = optional(client.get::<Collaborator>(&path).await)?;
    // A login can pass to somebody else.
    let access = access.filter(|access| access.user.is_none_or(|holder| holder.id == user.id));
    Ok(access.map(|access| matches!(access.permission.as_str(), "write" | "admin")))
}

pub(super) async fn may_write(client: &Client<'_>, user: &User) -> Result<bool> {
    Ok(write_access(client, user).await? == Some(true))
}

pub(super) async fn person_id(
    github: &GitHub,
    origin: &Origin,
    login: &str,
) -> Result<Option<i64>> {
    let client = Client::for_installation(github, origin.installation_id).await?;
    let found = optional(
        client
            .get::<Id>(&format!("/users/{}", encoded(login)))
            .await,
    )?;
    Ok(found.map(|found| found.id))
}

/// The first of the repository's rules that approves a pull request, with its author's login.
///
/// Anyone can propose anyone's fork, and its owner decides what is pushed there. So the fork must be the author's own,
/// or belong to somebody whom a rule names.
pub(super) async fn approving_rule(
    github: &GitHub,
    repo: &Repo,
    number: PullNumber,
) -> Result<Option<(ApprovalRule, String)>> {
    let client = Client::of(github, repo).await?;
    // The API can lag behind the event that started the run.
    let unread = || GitHubError::Unclear(format!("it does not show #{number} yet"));
    let pull: model::Pull =
        optional(client.get(&format!("/pulls/{number}")).await)?.ok_or_else(unread)?;
    let Some(author) = &pull.user else {
        return Ok(None);
    };
    let is_named = |id: i64| {
        repo.auto_approve
            .iter()
            .any(|stored| stored.person == Some(id))
    };
    let owner = pull.head.repo.as_ref().and_then(|fork| fork.owner);
    if !pull.is_within_repository()
        && !owner.is_some_and(|owner| owner.id == author.id || is_named(owner.id))
    {
        return Ok(None);
    }
    for StoredRule { rule, person } in repo.auto_approve.iter() {
        let applies = match rule {
            ApprovalRule::Person(_) => *person == Some(author.id),
            ApprovalRule::Members => is_member(github, repo, author).await?,
            // A bot's merged updates say nothing of its next one.
            ApprovalRule::Merged => !author.is_bot() && has_merged_pull(&client, author).await?,
        };
        if applies {
            return Ok(Some((rule.clone(), author.login.clone())));
        }
    }
    Ok(None)
}

/// Without the permission to read members, GitHub admits only to those who show their membership.
async fn is_member(github: &GitHub, repo: &Repo, user: &User) -> Result<bool> {
    let client = Client::for_installation(github, repo.installation_id).await?;
    let organization = repo.name.as_str().split('/').next().unwrap_or_default();
    let path = |list| format!("/orgs/{organization}/{list}/{}", encoded(&user.login));
    let reply = match client.send(Method::GET, &path("members"), None).await {
        Err(error) if error.is(StatusCode::FORBIDDEN) => {
            client
                .send(Method::GET, &path("public_members"), None)
                .await
        }
        reply => reply,
    };
    Ok(optional(reply)?.is_some())
}

/// Looks at the latest hundred of their closed issues and pull requests.
async fn has_merged_pull(client: &Client<'_>, user: &User) -> Result<bool> {
    let path = format!(
        "/issues?state=closed&per_page=100&creator={}",
        encoded(&user.login)
    );
    let closed: Vec<model::Issue> = client.get(&path).await?;
    Ok(closed.iter().any(|issue| issue.is_merged_pull_of(user)))
}
