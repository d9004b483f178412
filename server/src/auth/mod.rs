//! Who is asking, and what they may do.

mod attempt;

pub(crate) mod tokens;

use std::collections::HashMap;

use weft_protocol::{RepoId, Role, Token, TokenId};

pub(crate) use attempt::{AttemptToken, LiveAttempt, attempt_gone};

use crate::platform::error::{Error, Result};

/// A person or a script.
#[derive(Clone, Debug)]
pub(crate) struct Actor {
    pub name: String,
    pub access: Access,
}

#[derive(Clone, Debug)]
pub(crate) enum Access {
    Everywhere(Role),
    /// A role in each of some repositories, and nothing beyond them.
    Repos(HashMap<RepoId, Role>),
}

impl Actor {
    /// Whether it has `role` or better in `repo`; without a repository, across the server.
    pub(crate) fn may(&self, role: Role, repo: Option<RepoId>) -> bool {
        let held = match &self.access {
            Access::Everywhere(held) => Some(held),
            Access::Repos(roles) => repo.and_then(|repo| roles.get(&repo)),
        };
        match held {
            Some(Role::Admin) => role != Role::Worker,
            Some(Role::Maintainer) => matches!(role, Role::Maintainer | Role::Viewer),
            Some(Role::Viewer) => role == Role::Viewer,
            Some(Role::Worker) | None => false,
        }
    }

    pub(crate) fn require(&self, role: Role, repo: Option<RepoId>) -> Result<()> {
        if self.may(role, repo) {
            return Ok(());
        }
        Err(Error::Forbidden(format!(
            "this needs the {role} role, which {} does not have",
            self.name
        )))
    }

    /// The repositories that it may read; `None` means all.
    pub(crate) fn visible_repos(&self) -> Option<Vec<i64>> {
        match &self.access {
            Access::Everywhere(_) => None,
            Access::Repos(roles) => Some(roles.keys().map(|repo| repo.0).collect()),
        }
    }
}

impl TryFrom<Token> for Actor {
    type Error = Error;

    fn try_from(token: Token) -> Result<Self> {
        if token.role == Role::Worker {
            return Err(Error::Forbidden(
                "a worker's token only runs jobs; use a viewer's token, or better".into(),
            ));
        }
        Ok(Self {
            name: token.name,
            access: Access::Everywhere(token.role),
        })
    }
}

/// A worker's token.
#[derive(Clone, Copy)]
pub(crate) struct WorkerToken {
    pub id: TokenId,
    pub forks: bool,
}
