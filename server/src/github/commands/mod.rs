//! What people ask for on GitHub: `/weft` commands, and the buttons on checks.

mod buttons;
mod parse;
mod quarantine;
mod target;

use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;
use weft_protocol::{PullNumber, RepoId, Sha, Timestamp};

pub(crate) use buttons::Press;
pub(super) use parse::lines;

use self::parse::{Command, USAGE};
use super::access::may_write;
use super::client::Client;
use super::comments::Topic;
use super::digest;
use super::error::GitHubError;
use super::model::User;
use super::pace::Urgency;
use super::tasks::{GitHubTask, on_github};
use crate::audit::Requester;
use crate::forge::markdown::{Document, prose};
use crate::github::GitHub;
use crate::picks;
use crate::platform::error::{Error, Result};
use crate::platform::tasks::{Next, Try};
use crate::repos::Repo;
use crate::services::Services;

/// After this many failures of the server in a row, a command is answered with the failure.
const TRIES: u32 = 5;

/// A comment with commands in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Order {
    pub repo: RepoId,
    pub number: PullNumber,
    pub comment: i64,
    pub user: User,
    pub lines: Vec<String>,
    /// By GitHub's clock.
    pub written_at: Timestamp,
    /// The pull request's head when the comment arrived, as far as Weft knew.
    pub head: Option<Sha>,
}

/// Sent by a task of its own, so that a failure to answer does not carry the commands out again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub repo: RepoId,
    pub number: PullNumber,
    pub comment: i64,
    pub topic: String,
    reaction: String,
    reply: Option<String>,
}

fn help() -> String {
    let rows = USAGE
        .map(|(name, arguments, purpose)| format!("| `/weft {name}{arguments}` | {purpose} |"));
    format!(
        "| Command | What it does |\n| --- | --- |\n{}\n\n\
         A selector names cells: `sm_90`, `amd`, `test sm>=80`, `status=failed`, or a cell's id. Commands need write access.",
        rows.join("\n")
    )
}

/// The reaction and the reply to a comment with a mistake in it.
fn nothing_done(mistake: &str) -> (&'static str, Option<String>) {
    let reply = format!("Nothing was done: {}\n\n{}", prose(mistake), help());
    ("confused", Some(reply))
}

impl Order {
    pub(super) async fn carry_out(
        self,
        github: &GitHub,
        services: &Services,
        history: Try,
    ) -> Result<Next, GitHubError> {
        let Some(repo) = on_github(github, self.repo).await? else {
            return Ok(Next::Done);
        };
        let client = Client::of(github, &repo).await?;
        let commands = parse::commands(&self.lines);
        let mut topic = format!("answer-{}", self.comment);
        let (reaction, reply) = if !may_write(&client, &self.user).await? {
            // One reply for each person, however often they try.
            topic = format!("guest-{}", self.user.id);
            let asks_help = commands.is_ok_and(|commands| commands == [Command::Help]);
            let reply = format!(
                "Only people with write access to this repository can give Weft commands.\n\n{}",
                help()
            );
            (if asks_help { "+1" } else { "-1" }, Some(reply))
        } else {
            match commands {
                Ok(commands) => self.run_all(services, &repo, commands, history).await?,
                Err(mistake) => nothing_done(&mistake),
            }
        };
        let Self {
            repo,
            number,
            comment,
            ..
        } = self;
        let mut tx = github.begin().await?;
        tx.enqueue(GitHubTask::Answer(Answer {
            repo,
            number,
            comment,
            topic,
            reaction: reaction.into(),
            reply,
        }));
        tx.commit().await?;
        Ok(Next::Done)
    }

    /// Carries out the commands, up to the first that fails. Gives the reaction and the reply.
    async fn run_all(
        &self,
        services: &Services,
        repo: &Repo,
        commands: Vec<Command>,
        history: Try,
    ) -> Result<(&'static str, Option<String>), GitHubError> {
        let needs_run = commands
            .iter()
            .any(|command| matches!(command, Command::OnRun(_)));
        let target = if needs_run {
            Some(target::find(services, repo, self.number).await?)
        } else {
            None
        };
        if let Some(Ok(target)) = &target
            && let Some(mistake) = target.bad_selector(services, &commands).await?
        {
            return Ok(nothing_done(&mistake));
        }
        let mut reaction = "+1";
        let mut reply = Document::default();
        for (index, command) in commands.into_iter().enumerate() {
            let request = format!("comment {} {} {index}", self.repo, self.comment);
            let requester = Requester {
                name: &self.user.login,
                request: Some(&request),
            };
            let outcome = match (command, &target) {
                (Command::OnRun(action), Some(Ok(target))) => {
                    target.act(services, self, requester, action).await
                }
                (Command::OnRun(_), Some(Err(why))) => Err(Error::Conflict((*why).to_owned())),
                (Command::Pick(branch), _) => {
                    picks::from_comment(services, requester, repo, self.number, &branch).await
                }
                (Command::Quarantine(request), _) => {
                    request.carry_out(services, requester, repo).await
                }
                _ => Ok(help()),
            };
            match outcome {
                Ok(text) => reply.add(text),
                // The task runs again, and passes over the commands that it has carried out.
                Err(error @ Error::Unavailable(_)) => return Err(error.into()),
                Err(error @ Error::Internal(_)) if history.failures + 1 < TRIES => {
                    return Err(error.into());
                }
                Err(error) => {
                    reply.add(format!(
                        "That did not work: {}",
                        prose(&error.into_message())
                    ));
                    reaction = "confused";
                    break;
                }
            }
        }
        Ok((
            reaction,
            Some(reply.finish("").trim_end().to_owned()).filter(|reply| !reply.is_empty()),
        ))
    }
}

impl Answer {
    pub(super) async fn send(self, github: &GitHub) -> Result<Next, GitHubError> {
        let Some(repo) = on_github(github, self.repo).await? else {
            return Ok(Next::Done);
        };
        let client = Client::of(github, &repo).await?;
        if let Some(reply) = &self.reply {
            let topic = Topic {
                repo: self.repo,
                number: self.number,
                name: &self.topic,
            };
            topic
                .say(&client, Urgency::Answer, &digest(&json!(reply)), reply)
                .await?;
        }
        client.book(Urgency::Answer).await?;
        let path = format!("/issues/comments/{}/reactions", self.comment);
        let reaction = json!({"content": self.reaction});
        match client.send(Method::POST, &path, Some(&reaction)).await {
            // The comment may be gone, and it is unclear which permission a reaction needs.
            Ok(_) | Err(GitHubError::Refused { .. }) => Ok(Next::Done),
            Err(error) => Err(error),
        }
    }
}
