//! The repositories, and each one's settings and secrets.

use itertools::Itertools;
use maud::{Markup, html};
use weft_protocol::{Repo, RepoName, Secret};

use super::checkbox;
use crate::ui::{self, Tone};
use crate::{Context, Page, links};

pub(super) const ADDRESS: &str = "/admin";
const QUIET: &str = "Quiet: run everything, and write nothing to GitHub";

pub fn address(repo: &RepoName) -> String {
    format!("/admin/repos/{repo}")
}

pub fn index(cx: &Context, repos: &[Repo]) -> Page {
    let rows = html! {
        @for repo in repos.iter().sorted_by_key(|repo| repo.dormant) {
            tr {
                td { a href=(address(&repo.name)) { (repo.name) } }
                td {
                    @if repo.dormant { span.muted { "No pipeline" } } @else { "Tested" }
                    @if repo.quiet { " " span.tag.warn { "quiet" } }
                }
                td { @if repo.public { "Anyone" } @else { "Those who sign in" } }
                td { (repo.auto_approve.iter().join(", ")) }
            }
        }
    };
    let list = match repos {
        [] => ui::empty(
            "No repositories yet",
            html! { p { "Install the App, or add one below." } },
        ),
        _ => ui::table(
            &[
                "Repository",
                "State",
                "Logs are for",
                "Forks run at once for",
            ],
            rows,
        ),
    };
    let fields = html! {
        div.stack.admin-form {
            label.field {
                "Its name on GitHub"
                input name="name" value=[cx.typed(ADDRESS, "name")] required placeholder="OWNER/NAME" spellcheck="false";
            }
            (checkbox(cx, ADDRESS, "quiet", false, html! { (QUIET) }))
            button.button.primary { "Add the repository" }
        }
    };
    let body = html! {
        section #repos .card { (list) }
        (ui::card("new-repo", "Add a repository", html! {}, html! { div.pad { (ui::form(cx, ADDRESS, fields)) } }))
    };
    super::section(
        ADDRESS,
        "Repositories",
        "Choose one for its settings, its secrets and its badge.",
        body,
    )
    .live(false)
}

/// `site` is this server's address.
pub fn settings(cx: &Context, site: &str, repo: &Repo, secrets: &[Secret]) -> Page {
    let action = address(&repo.name);
    let rules = repo.auto_approve.iter().join(", ");
    let fields = html! {
        div.stack.admin-form {
            (checkbox(cx, &action, "public", repo.public, html! { "Public: anyone may read its runs, logs and artifacts" }))
            @if repo.github {
                (checkbox(cx, &action, "quiet", repo.quiet, html! { (QUIET) }))
                label.field {
                    "Run forks without approval for"
                    span.muted { (ui::prose("`members` of the organization, those with a `merged` pull request, or `@LOGIN`")) }
                    input.mono name="auto_approve" value=(cx.typed(&action, "auto_approve").unwrap_or(&rules))
                        placeholder="nobody" spellcheck="false";
                }
            }
            button.button.primary { "Save" }
        }
    };
    let page = links::repo(&repo.name);
    let badge = html! {
        div.pad.stack {
            p { img src={ (page) "/badge.svg" } alt="How the default branch stands"; }
            (ui::command(&format!("[![Weft]({site}{page}/badge.svg)]({site}{page})")))
            @if !repo.public { p.muted { "GitHub can show it only if the repository is public here." } }
        }
    };
    let body = html! {
        @if repo.dormant { (ui::notice(Tone::Plain, html! { p { "It has no pipeline, so Weft leaves it alone until it gets one." } })) }
        (ui::card("settings", "Settings", html! {}, html! { div.pad { (ui::form(cx, &action, fields)) } }))
        (ui::card("secrets", "Secrets", html! {}, secret_list(cx, &format!("{action}/secrets"), secrets)))
        (ui::card("badge", "Badge", html! {}, badge))
    };
    super::section(
        ADDRESS,
        repo.name.as_str(),
        "Only jobs that name a secret get it, and never those of a fork.",
        body,
    )
    .live(false)
}

fn secret_list(cx: &Context, action: &str, secrets: &[Secret]) -> Markup {
    let rows = html! {
        @for secret in secrets {
            tr id={ "secret-" (secret.name) } {
                td { code { (secret.name) } }
                td.nowrap { (ui::ago(cx, secret.updated_at)) }
                td {
                    (super::confirmed(cx, &format!("{action}/remove"), "Remove", "Jobs that name it can no longer run.",
                        html! { input type="hidden" name="name" value=(secret.name); }))
                }
            }
        }
    };
    let fields = html! {
        div.stack.admin-form {
            label.field { "Name" input.mono name="name" value=[cx.typed(action, "name")] required autocomplete="off" spellcheck="false"; }
            // The value is never sent back, even if it was refused.
            label.field { "Value" textarea.mono name="value" rows="3" required autocomplete="off" spellcheck="false" {} }
            button.button.primary { "Set the secret" }
        }
    };
    html! {
        @if !secrets.is_empty() { (ui::table(&["Name", "Set", "Actions"], rows)) }
        div.pad { (ui::form(cx, action, fields)) }
    }
}
