//! Creating the GitHub App, and how it is doing.

use maud::html;
use weft_protocol::{GitHubHealth, Severity};

use crate::ui::{self, Tone};
use crate::{Context, Page};

const TITLE: &str = "Connect to GitHub";

/// `site` is this server's address, which `is_local` if GitHub cannot reach it.
pub fn choose(site: &str, is_local: bool) -> Page {
    let body = html! {
        form.narrow.card.pad.stack method="get" {
            h1 { (TITLE) }
            p { "This creates a private GitHub App for " code { (site) } ". Weft stores its credentials encrypted." }
            @if is_local {
                (ui::notice(Tone::Warn, html! { p {
                    "GitHub cannot send webhooks to that address. Start the server with " code { "--public-url" } " first."
                } }))
            }
            label.field {
                "Organization that owns the repositories"
                input name="organization" placeholder="Leave empty for your own account" autofocus spellcheck="false";
            }
            label { input type="checkbox" name="picks"; " Let Weft push cherry-picks and open their pull requests" }
            label { input type="checkbox" name="workflows"; " Also where their workflow files differ" }
            label { input type="checkbox" name="members"; " Let Weft see the organization's members, to run their forks without approval" }
            button.button.primary.wide { "Continue" }
            p.muted {
                "Only the organization's members can sign in through a private App. For outside contributors to read their logs, "
                "make each public repository public here too. This page offers that once the App is installed."
            }
        }
    };
    Page::new(TITLE, body)
}

/// Sends `manifest` to `action`, on GitHub. Each permission is its name, its level and its purpose.
pub fn confirm(action: &str, manifest: &str, permissions: &[[&str; 3]]) -> Page {
    let body = html! {
        form.narrow.card.pad.stack method="post" action=(action) {
            h1 { (TITLE) }
            p { "The App will have these permissions, and no others." }
            ul {
                @for [name, level, purpose] in permissions {
                    li { code { (name) ": " (level) } " to " (ui::prose(purpose)) }
                }
            }
            input type="hidden" name="manifest" value=(manifest);
            button.button.primary.wide { "Create the App on GitHub" }
            p.muted { "GitHub then asks which repositories to install it on." }
        }
    };
    Page::new(TITLE, body)
}

pub fn health(cx: &Context, health: &GitHubHealth) -> Page {
    let rows = html! {
        @for check in &health.checks {
            tr {
                td { (check.subject) }
                td { span.tag.warn[check.severity != Severity::Good] { (check.severity) } }
                td {
                    (ui::prose(&check.detail))
                    @if let Some(repo) = &check.could_be_public {
                        (ui::form(cx, &format!("{}/public", super::admin::repos::address(repo)), html! { button.button { "Let anyone read its logs" } }))
                    }
                }
            }
        }
    };
    let install = html! { @if let Some(url) = &health.install_url { a.button href=(url) { "Choose repositories" } } };
    let lead = html! { "The same checks as " code { "weft doctor --github" } ", against " (health.api_url) "." };
    let body = html! {
        (ui::heading("GitHub", lead, install))
        (ui::card("checks", "Connection", html! {}, ui::table(&["Subject", "State", "Finding"], rows)))
    };
    Page::new("GitHub", body)
}
