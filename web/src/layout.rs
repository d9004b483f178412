//! What every page shares: the head, the navigation and the frame.

use maud::{DOCTYPE, Markup, html};
use weft_protocol::{RepoName, Timestamp};

use crate::pages::runs;
use crate::ui::{self, Icon, Tone};
use crate::{assets, links};

/// Who is looking, and when.
#[derive(Clone, Debug)]
pub struct Context {
    /// None for someone who has not signed in.
    pub user: Option<String>,
    pub is_admin: bool,
    /// Goes into every form. None without a session.
    pub csrf: Option<String>,
    /// The path and query that were asked for.
    pub address: String,
    /// None follows the system.
    pub theme: Option<Theme>,
    pub now: Timestamp,
    /// The form that they have just sent from this page, if it was refused.
    pub refused: Option<RefusedForm>,
}

/// A form that was sent and refused. Its page is shown again, with the cause above it.
#[derive(Clone, Debug)]
pub struct RefusedForm {
    /// Where it was sent.
    pub action: String,
    pub fields: Vec<(String, String)>,
    pub cause: String,
}

impl Context {
    /// Whether the form that is sent to `action` has just been refused.
    pub(crate) fn has_refused(&self, action: &str) -> bool {
        self.refused
            .as_ref()
            .is_some_and(|form| form.action == action)
    }

    /// What was typed into a field of the form that is sent to `action`, if that form has just been refused.
    pub(crate) fn typed(&self, action: &str, field: &str) -> Option<&str> {
        let form = self.refused.as_ref().filter(|form| form.action == action)?;
        let (_, value) = form.fields.iter().find(|(name, _)| name == field)?;
        Some(value)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Theme {
    Light,
    Dark,
}

impl Theme {
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Light, Self::Dark]
            .into_iter()
            .find(|theme| theme.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Light => "light",
            Self::Dark => "dark",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RepoTab {
    Branches,
    Runs,
    Releases,
    Tests,
    Flaky,
    Quarantine,
    Benchmarks,
    Workarounds,
}

impl RepoTab {
    const ALL: &[Self] = &[
        Self::Branches,
        Self::Runs,
        Self::Releases,
        Self::Tests,
        Self::Flaky,
        Self::Quarantine,
        Self::Benchmarks,
        Self::Workarounds,
    ];

    fn link(self, repo: &RepoName) -> (&'static str, String) {
        match self {
            Self::Branches => ("Branches", links::repo(repo)),
            Self::Runs => ("Runs", links::repo_runs(repo)),
            Self::Releases => ("Releases", format!("/repos/{repo}/releases")),
            Self::Tests => ("Tests", format!("/repos/{repo}/tests")),
            Self::Flaky => ("Flaky tests", format!("/repos/{repo}/flaky")),
            Self::Quarantine => ("Quarantine", links::quarantine(repo)),
            Self::Benchmarks => ("Benchmarks", format!("/repos/{repo}/benchmarks")),
            Self::Workarounds => ("Workarounds", format!("/repos/{repo}/workarounds")),
        }
    }
}

/// How often a page asks for its changes while work is going on, and otherwise.
const ACTIVE_MS: u32 = 1000;
const SETTLED_MS: u32 = 5000;

/// A page's own part, not yet framed.
pub struct Page {
    title: String,
    body: Markup,
    repo: Option<(RepoName, RepoTab)>,
    refresh_ms: Option<u32>,
}

impl Page {
    pub(crate) fn new(title: impl Into<String>, body: Markup) -> Self {
        Self {
            title: title.into(),
            body,
            repo: None,
            refresh_ms: None,
        }
    }

    pub(crate) fn in_repo(self, repo: &RepoName, tab: RepoTab) -> Self {
        Self {
            repo: Some((repo.clone(), tab)),
            ..self
        }
    }

    /// Makes the page update itself, often if something on it is `active`.
    pub(crate) fn live(self, active: bool) -> Self {
        Self {
            refresh_ms: Some(if active { ACTIVE_MS } else { SETTLED_MS }),
            ..self
        }
    }

    pub fn render(self, cx: &Context) -> String {
        let document = html! {
            (DOCTYPE)
            html lang="en" data-theme=[cx.theme.map(Theme::name)] {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · Weft" }
                    link rel="icon" href=(assets::url("icon.svg"));
                    link rel="stylesheet" href=(assets::url("weft.css"));
                    script type="module" src=(assets::url("main.js")) {}
                }
                body {
                    a.skip href="#main" { "Skip to the content" }
                    (Icon::definitions())
                    header.top {
                        (top_bar(cx))
                        @if let Some((repo, current)) = &self.repo { (repo_bar(repo, *current)) }
                    }
                    @if let Some(form) = &cx.refused {
                        div #refusal role="alert" data-address=(cx.address) {
                            (ui::notice(Tone::Bad, html! { p #error-message { (ui::message(&form.cause)) } }))
                        }
                    }
                    main #main tabindex="-1" data-refresh=[self.refresh_ms] { (self.body) }
                    div.toasts {
                        p #connection .toast role="status" {}
                        p #problem .toast.bad role="alert" {}
                    }
                }
            }
        };
        document.into_string()
    }
}

fn top_bar(cx: &Context) -> Markup {
    let path = cx.address.split('?').next().unwrap_or_default();
    let sections = [
        ("Overview", "/", path == "/"),
        ("Runs", "/runs", path.starts_with("/runs")),
        ("Fleet", "/fleet", path == "/fleet"),
    ];
    html! {
        div.bar {
            a.brand href="/" { img src=(assets::url("icon.svg")) alt="" width="24" height="24"; "Weft" }
            nav.sections aria-label="Sections" {
                @for (name, href, current) in sections {
                    a href=(href) aria-current=[current.then_some("page")] { (name) }
                }
                @if cx.is_admin { a href="/admin" aria-current=[path.starts_with("/admin").then_some("page")] { "Admin" } }
            }
            // The list of runs has this box beside its filters.
            @if !["/runs", "/login"].contains(&path) {
                form.find action="/runs" role="search" { (runs::search_box(None)) }
            }
            div.account {
                button #theme .button.quiet.scripted type="button" aria-label="Switch between light and dark"
                    title="Switch between light and dark" { (Icon::Theme) }
                @if let Some(user) = &cx.user {
                    span.user { (user) }
                    @if cx.csrf.is_some() { (ui::form(cx, "/logout", html! { button.button.quiet { "Sign out" } })) }
                } @else if path != "/login" {
                    a.button href=(links::sign_in(&cx.address)) { "Sign in" }
                }
            }
        }
    }
}

fn repo_bar(repo: &RepoName, current: RepoTab) -> Markup {
    html! {
        div.bar.repo-bar {
            a.repo-name href=(links::repo(repo)) { (repo) }
            nav.tabs aria-label="Repository" {
                @for tab in RepoTab::ALL {
                    @let (name, href) = tab.link(repo);
                    a href=(href) aria-current=[(*tab == current).then_some("page")] { (name) }
                }
            }
        }
    }
}
