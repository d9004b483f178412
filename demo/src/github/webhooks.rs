//! Makes webhooks from the model, and sends them.

use std::time::Duration;

use serde_json::{Value, json};

use super::json::merged;
use super::model::{Delivery, World, now};
use super::{Site, keys};

const DEADLINE: Duration = Duration::from_secs(10);
const FOR_APPS_ONLY: [&str; 5] = [
    "merge_group",
    "check_run",
    "check_suite",
    "installation",
    "installation_repositories",
];

pub(super) fn client() -> reqwest::Result<reqwest::Client> {
    let builder = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .pool_max_idle_per_host(0);
    builder
        .timeout(DEADLINE)
        .user_agent("GitHub-Hookshot/stand-in")
        .build()
}

impl World {
    /// Queues `event` for each hook that would get it.
    pub(super) fn emit(&mut self, repo: usize, sender: &str, event: &'static str, fields: Value) {
        let repo = &self.repos[repo];
        let about_app = event.starts_with("installation");
        let mut payload = merged(fields, json!({"sender": self.user(sender)}));
        if !about_app {
            payload["repository"] = self.repository(repo);
        }
        let subscribed = self
            .app
            .as_ref()
            .filter(|app| about_app || (repo.installed && app.events.contains(&json!(event))));
        let for_app = subscribed.map(|app| {
            merged(
                payload.clone(),
                json!({"installation": self.installation(app, repo)}),
            )
        });
        let for_repo =
            Some(payload).filter(|_| self.hook.is_some() && !FOR_APPS_ONLY.contains(&event));
        for (payload, to_app) in [(for_app, true), (for_repo, false)] {
            let Some(payload) = payload else { continue };
            let first = keys::random();
            let repeats = if self.faults.repeat_deliveries {
                vec![first.clone(), keys::random()]
            } else {
                Vec::new()
            };
            for guid in [first].into_iter().chain(repeats) {
                let payload = payload.clone();
                self.queue(Delivery {
                    guid,
                    event,
                    payload,
                    to_app,
                    redelivery: false,
                    status: None,
                    at: now(),
                });
            }
        }
    }

    pub(super) fn emit_pull(
        &mut self,
        repo: usize,
        number: i64,
        sender: &str,
        action: &str,
        fields: Value,
    ) {
        self.touch_pull(repo, number);
        let pull = self.pull(
            &self.repos[repo],
            &self.repos[repo].pulls[number as usize - 1],
        );
        let fields = merged(
            json!({"action": action, "number": number, "pull_request": pull}),
            fields,
        );
        self.emit(repo, sender, "pull_request", fields);
    }

    pub(super) fn queue(&mut self, delivery: Delivery) {
        self.due.push(self.deliveries.len());
        self.deliveries.push(delivery);
    }

    pub(super) fn take_due(&mut self) -> Vec<usize> {
        if self.faults.hold_deliveries {
            Vec::new()
        } else {
            std::mem::take(&mut self.due)
        }
    }
}

impl Site {
    /// Tries each delivery once, as GitHub does.
    pub(super) async fn deliver(&self, due: Vec<usize>) {
        for index in due {
            let status = match self.request_for(index) {
                Some(request) => request
                    .send()
                    .await
                    .map_or(0, |reply| reply.status().as_u16()),
                None => 0,
            };
            self.world().deliveries[index].status = Some(status);
        }
    }

    fn request_for(&self, index: usize) -> Option<reqwest::RequestBuilder> {
        let world = self.world();
        let delivery = &world.deliveries[index];
        let hook = if delivery.to_app {
            world.app.as_ref().map(|app| &app.hook)
        } else {
            world.hook.as_ref()
        };
        let hook = hook.filter(|_| !world.faults.drop_deliveries)?;
        let json = delivery.payload.to_string();
        let (kind, body) = if world.faults.form_deliveries {
            (
                "application/x-www-form-urlencoded",
                serde_urlencoded::to_string([("payload", json)]).ok()?,
            )
        } else {
            ("application/json", json)
        };
        let request = self.http.post(&hook.url).header("content-type", kind);
        let request = request
            .header("x-github-event", delivery.event)
            .header("x-github-delivery", &delivery.guid);
        Some(
            request
                .header(
                    "x-hub-signature-256",
                    keys::signature(&hook.secret, body.as_bytes()),
                )
                .body(body),
        )
    }
}
