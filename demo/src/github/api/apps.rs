//! The App, its installations and its deliveries; and people's own view of them.

use std::collections::BTreeMap;

use chrono::{SecondsFormat, TimeDelta, Utc};
use serde_json::{Value, json};

use super::{Answer, Call, Reply, ok};
use crate::github::faults::Service;
use crate::github::json::merged;
use crate::github::model::{Caller, Delivery, GitHubApp, Repository, now};
use crate::github::{DEPENDABOT, MAINTAINER, OUTSIDER, OWNER, STRANGER, keys};

pub(super) fn permissions(level: &str) -> Value {
    json!({"admin": level == "admin", "push": matches!(level, "admin" | "write"), "pull": level != "none"})
}

fn decoded(login: &str) -> String {
    login.replace("%5B", "[").replace("%5D", "]")
}

impl Call<'_> {
    pub(super) fn account_route(&mut self, path: &[&str]) -> Answer {
        match (self.request.method.as_str(), path, self.caller.clone()) {
            ("POST", ["app-manifests", code, "conversions"], _) => self.convert_manifest(code),
            (_, _, Caller::Anonymous) => Err(Reply::error(401, "Requires authentication")),
            (_, ["app", rest @ ..], Caller::App) => self.app_route(rest),
            (_, ["app", ..], _) => Err(Reply::error(401, "A JSON web token could not be decoded")),
            ("GET", ["installation", "repositories"], Caller::Installation(id)) => {
                let repos = self
                    .world
                    .repos
                    .iter()
                    .filter(|repo| repo.installation() == Some(id));
                Ok(self
                    .page(repos.map(|repo| self.world.repository(repo)))
                    .wrapped("repositories"))
            }
            ("GET", ["user"], Caller::PersonalToken | Caller::Person(_)) => {
                ok(self.world.profile(self.caller.login()))
            }
            ("GET", ["user", "installations"], Caller::Person(login)) => Ok(self
                .page(self.installations(|repo| repo.granted(&login) != "none")?)
                .wrapped("installations")),
            ("GET", ["user", "installations", id, "repositories"], Caller::Person(login)) => {
                let repos = self
                    .world
                    .repos
                    .iter()
                    .filter(|repo| repo.installation() == id.parse().ok());
                let repos = repos
                    .filter(|repo| repo.granted(&login) != "none")
                    .map(|repo| {
                        merged(
                            self.world.repository(repo),
                            json!({"permissions": permissions(repo.granted(&login))}),
                        )
                    });
                Ok(self.page(repos).wrapped("repositories"))
            }
            ("GET", ["users", login], _)
                if [OWNER, MAINTAINER, OUTSIDER, STRANGER, DEPENDABOT]
                    .contains(&&*decoded(login)) =>
            {
                ok(self.world.profile(&decoded(login)))
            }
            ("GET", ["orgs", _, list @ ("members" | "public_members"), login], _) => {
                self.membership(list, login)
            }
            (_, ["user", ..], _) => {
                Err(Reply::error(403, "Resource not accessible by integration"))
            }
            _ => Err(Reply::not_found()),
        }
    }

    /// An App sees the members who do not show it only if it may read members.
    fn membership(&self, list: &str, login: &str) -> Answer {
        if list == "members" {
            self.needs("members", "read")?;
        }
        match self.world.members.get(login) {
            Some(is_public) if *is_public || list == "members" => Ok(Reply::new(204, Value::Null)),
            _ => Err(Reply::not_found()),
        }
    }

    fn app_route(&mut self, path: &[&str]) -> Answer {
        match (self.request.method.as_str(), path) {
            ("GET", []) => ok(self.world.integration(self.app()?)),
            ("GET", ["installations"]) => Ok(self.page(self.installations(|_| true)?)),
            ("POST", ["installations", id, "access_tokens"]) => self.mint_token(id),
            ("GET", ["hook", "config"]) => {
                ok(json!({"url": self.app()?.hook.url, "content_type": "json"}))
            }
            ("GET", ["hook", "deliveries"]) => {
                let tried = self
                    .world
                    .deliveries
                    .iter()
                    .enumerate()
                    .filter(|(_, it)| it.to_app && it.status.is_some());
                Ok(self.page_by(
                    "cursor",
                    tried.rev().map(|(id, delivery)| listed(id, delivery)),
                ))
            }
            ("POST", ["hook", "deliveries", id, "attempts"]) => {
                let old = id
                    .parse()
                    .ok()
                    .and_then(|id: usize| self.world.deliveries.get(id));
                let old = old.ok_or_else(Reply::not_found)?;
                let (guid, payload) = (old.guid.clone(), old.payload.clone());
                let again = Delivery {
                    guid,
                    payload,
                    redelivery: true,
                    status: None,
                    at: now(),
                    ..*old
                };
                self.world.queue(again);
                Ok(Reply::new(202, json!({})))
            }
            _ => Err(Reply::not_found()),
        }
    }

    fn app(&self) -> Result<&GitHubApp, Reply> {
        self.world.app.as_ref().ok_or_else(Reply::not_found)
    }

    /// Those with a repository that is `wanted`.
    fn installations(&self, wanted: impl Fn(&Repository) -> bool) -> Result<Vec<Value>, Reply> {
        let repos = self.world.repos.iter().filter(|repo| wanted(repo));
        let by_id: BTreeMap<_, _> = repos
            .filter_map(|repo| Some((repo.installation()?, repo)))
            .collect();
        let app = self.app()?;
        Ok(by_id
            .into_values()
            .map(|repo| self.world.installation(app, repo))
            .collect())
    }

    pub(super) fn installation_of(&self, repo: usize) -> Answer {
        let repo = &self.world.repos[repo];
        if self.caller != Caller::App || repo.installation().is_none() {
            return Err(Reply::not_found());
        }
        ok(self.world.installation(self.app()?, repo))
    }

    fn mint_token(&mut self, id: &str) -> Answer {
        let id = self
            .world
            .repos
            .iter()
            .filter_map(Repository::installation)
            .find(|it| it.to_string() == id);
        // Tokens are no longer 40 characters long, and hold dots and dashes.
        let token = format!(
            "ghs_{}_{}.{}-{}",
            self.world.app_id(),
            keys::random(),
            keys::random().repeat(12),
            keys::random()
        );
        self.world.tokens.insert(
            token.clone(),
            Caller::Installation(id.ok_or_else(Reply::not_found)?),
        );
        self.world.minted_tokens += 1;
        for service in [Service::Api, Service::Git] {
            self.world.refusals_left.insert(
                (token.clone(), service),
                self.world.faults.refuse_new_tokens,
            );
        }
        let expires_at =
            (Utc::now() + TimeDelta::hours(1)).to_rfc3339_opts(SecondsFormat::Secs, true);
        Ok(Reply::new(
            201,
            json!({"token": token, "expires_at": expires_at, "permissions": self.app()?.permissions}),
        ))
    }

    fn convert_manifest(&mut self, code: &str) -> Answer {
        let app = GitHubApp::from_manifest(
            &self
                .world
                .manifests
                .remove(code)
                .ok_or_else(Reply::not_found)?,
        );
        let keys = app.credentials(self.world.app_id());
        let secrets = json!({"pem": keys.key, "webhook_secret": keys.webhook_secret, "client_secret": keys.client_secret});
        let body = merged(self.world.integration(&app), secrets);
        self.world.app = Some(app);
        Ok(Reply::new(201, body))
    }
}

fn listed(id: usize, delivery: &Delivery) -> Value {
    let (code, payload) = (delivery.status.unwrap_or_default(), &delivery.payload);
    let status = match code {
        0 => "failed to connect to host".to_owned(),
        200..300 => "OK".to_owned(),
        _ => format!("Invalid HTTP Response: {code}"),
    };
    json!({
        "id": id, "guid": delivery.guid, "delivered_at": delivery.at, "redelivery": delivery.redelivery, "duration": 0.01,
        "status": status, "status_code": code, "event": delivery.event, "action": payload["action"],
        "installation_id": payload["installation"]["id"], "repository_id": payload["repository"]["id"],
    })
}
