//! What a board says of picks: those that it waits for, and those that the default branch has changed its mind about.

use itertools::Itertools;
use maud::{Markup, html};
use weft_protocol::{FollowUpKind, FollowedUp, ItemState, Release, ReleaseItem};

use crate::Context;
use crate::pages::pick::form::{self, PickForm};
use crate::pages::pick::named;
use crate::ui::{self, Icon, Look, Tone};

pub(super) fn blockers(release: &Release) -> Markup {
    html! { @if !release.blockers.is_empty() { (ui::card("blockers", "Blockers", html! {}, items(&release.blockers))) } }
}

pub(super) fn labelled(release: &Release) -> Markup {
    let card = |id, end: &str, listed: &[ReleaseItem]| {
        let title =
            html! { "Labelled " code { (release.label.as_deref().unwrap_or_default()) } (end) };
        html! { @if !listed.is_empty() { (ui::card(id, title, html! {}, items(listed))) } }
    };
    html! {
        (card("unpicked", ", and not yet picked", &release.unpicked))
        (card("reverted-here", ", but reverted here", &release.reverted_here))
    }
}

/// The batch of all that is merged and wanted, less what the branch has reverted.
pub(super) fn wanted(release: &Release) -> PickForm {
    let items = release.blockers.iter().chain(&release.unpicked);
    let merged = items.filter(|item| item.state != ItemState::Open && item.reverted_by.is_none());
    PickForm {
        onto: release.branch.clone(),
        picks: merged.map(|item| item.number).sorted().dedup().join(" "),
        ..PickForm::default()
    }
}

fn items(items: &[ReleaseItem]) -> Markup {
    let look = |item: &ReleaseItem| match item.state {
        _ if item.reverted_by.is_some() => Look::new(Tone::Plain, Icon::Dash, "Reverted"),
        ItemState::Open => Look::new(Tone::Plain, Icon::Dots, "Open"),
        ItemState::Applies => Look::new(Tone::Good, Icon::Check, "Applies"),
        ItemState::Conflicts => Look::new(Tone::Warn, Icon::Slash, "Conflicts"),
    };
    html! {
        ul.items.dense.reasons {
            @for item in items {
                li {
                    div { (ui::badge(look(item))) }
                    p {
                        (ui::outside_link(&item.url, &format!("#{}", item.number))) " " (item.title)
                        @if let Some(revert) = &item.reverted_by { span.muted { ", by " (revert) } }
                    }
                }
            }
        }
    }
}

pub(super) fn followed_up(cx: &Context, release: &Release, may_pick: bool) -> Markup {
    let entry = |it: &FollowedUp| {
        let look = match (&it.accepted, it.reverts().next()) {
            (Some(_), _) => Look::new(Tone::Warn, Icon::Flag, "Accepted"),
            (None, Some(_)) => Look::new(Tone::Bad, Icon::Cross, "Reverted"),
            (None, None) => Look::new(Tone::Warn, Icon::Alert, "Fixed since"),
        };
        html! {
            li id={ "pick-" (it.pick.commit) } {
                div { (ui::badge(look)) }
                div.release-entry {
                    p { (named(&it.pick)) }
                    @for later in &it.follow_ups { p { span.tag.warn { "later " (later.kind) } " " (named(&later.source)) } }
                    @if let Some(accepted) = &it.accepted { p.muted { "Accepted by " (accepted.actor) ": " (accepted.reason) } }
                    @if may_pick { div.release-actions { (actions(cx, release, it)) } }
                }
            }
        }
    };
    let list = html! { ul.items.reasons { @for it in &release.followed_up { (entry(it)) } } };
    html! {
        @if !release.followed_up.is_empty() {
            (ui::card("followed-up", "Picks that have since been reverted or fixed", html! {}, list))
        }
    }
}

fn actions(cx: &Context, release: &Release, it: &FollowedUp) -> Markup {
    let button = |picks: String, revert, class: &str, label: &str| {
        let batch = PickForm {
            onto: release.branch.clone(),
            picks,
            revert,
            ..PickForm::default()
        };
        form::button(
            cx,
            &release.repo,
            &batch,
            html! { button.button.(class) { (label) } },
        )
    };
    let fixes = it
        .follow_ups
        .iter()
        .filter(|later| later.kind == FollowUpKind::Fix);
    let fixes = fixes.map(|fix| fix.source.spec()).join(" ");
    let (address, pick) = (
        format!("/repos/{}/picks/accept", release.repo),
        it.pick.commit.as_str(),
    );
    let typed = cx
        .typed(&address, "reason")
        .filter(|_| cx.typed(&address, "pick") == Some(pick));
    let accept = html! {
        input type="hidden" name="branch" value=(release.branch);
        input type="hidden" name="pick" value=(pick);
        div.filters {
            input name="reason" value=[typed] required placeholder="Why it can stay" aria-label={ "Why " (it.pick) " can stay" };
            button.button.accept { "Accept it" }
        }
    };
    html! {
        @if it.reverts().next().is_some() { (button(pick.to_owned(), true, "take-back", "Take it back")) }
        @if !fixes.is_empty() { (button(fixes, false, "pick-fixes", "Validate what fixes it")) }
        @if it.is_holding_up() { (ui::action(cx, &address, accept)) }
    }
}
