//! Starts a run from a form.

use std::collections::BTreeMap;

use axum::extract::{Query, State};
use axum::response::{Redirect, Response};
use serde::Deserialize;
use weft_protocol::{Role, StartRun};
use weft_web::links;
use weft_web::pages::start_run::{INPUT_PREFIX, page};

use super::Posted;
use super::form::optional;
use super::repo::InRepo;
use crate::http::App;
use crate::platform::error::{Error, Result};
use crate::sync;

#[derive(Deserialize)]
pub(super) struct Choice {
    name: Option<String>,
}

pub(super) async fn show(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
    Query(choice): Query<Choice>,
) -> Result<Response> {
    visitor.require(Role::Maintainer, Some(repo.id))?;
    let name = choice
        .name
        .as_deref()
        .unwrap_or(&repo.default_branch)
        .trim();
    let inputs = match sync::inputs_of(&app, &repo, name).await {
        Err(Error::NotFound(why) | Error::BadRequest(why)) => Err(why),
        Err(error) if error.is_outage() => Err(error.into_message()),
        found => Ok(found?),
    };
    let inputs = inputs.as_deref().map_err(String::as_str);
    visitor.show(page(&visitor.context, &repo.name, name, inputs))
}

pub(super) async fn start(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
    Posted(fields): Posted<BTreeMap<String, String>>,
) -> Result<Redirect> {
    let actor = visitor.require(Role::Maintainer, Some(repo.id))?;
    let field = |name| fields.get(name).map_or("", String::as_str);
    let inputs = fields.iter().filter_map(|(name, value)| {
        Some((name.strip_prefix(INPUT_PREFIX)?.to_owned(), value.clone()))
    });
    let request = StartRun {
        inputs: inputs.collect(),
        cells: optional("selector", field("cells"))?,
        ..StartRun::new(repo.name.clone(), field("name"))
    };
    let run = sync::start_manual_run(&app, &actor.name, &repo, &request).await?;
    Ok(Redirect::to(&links::run(run)))
}
