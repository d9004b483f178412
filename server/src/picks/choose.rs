//! Turns a request into choices, with GitHub's help where it is configured.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use weft_git::pick::{
    Choice, MAX_PICKS, MergedPull, PickError, PickSpec, Picker, Recorded, Route, Tip,
};
use weft_pipelines::text::nearest;
use weft_protocol::{PullNumber, Sha, StartPick};

use crate::forge::{Pull, pull_refspec};
use crate::mirrors::Mirror;
use crate::platform::error::{Error, Result};
use crate::platform::text;
use crate::repos::Repo;
use crate::services::Services;

const MAX_LABELS: usize = 10;
const MAX_LABEL: usize = 100;
/// The most characters of a name that a message repeats.
const MAX_QUOTED: usize = 200;
const LOOKUPS_AT_ONCE: usize = 6;

#[derive(Clone, Default)]
pub(super) struct Chosen {
    named: Vec<Choice>,
    /// What only a label asks for.
    labelled: Vec<Choice>,
    warnings: Vec<String>,
}

impl Chosen {
    /// The choices for one branch, and the warnings. A label does not bring back what the branch has reverted.
    pub(super) fn for_branch(self, picker: &Picker) -> Result<(Vec<Choice>, Vec<String>)> {
        let Self {
            named: mut choices,
            labelled,
            mut warnings,
        } = self;
        for choice in labelled {
            match picker.reverted_by(&choice)? {
                None => choices.push(choice),
                Some(revert) => warnings.push(format!(
                    "#{} was reverted here by {revert}, so it is left out; name it to pick it again",
                    choice.number().unwrap_or_default()
                )),
            }
        }
        if choices.is_empty() && !warnings.is_empty() {
            return Err(Error::BadRequest(format!(
                "there is nothing to pick: {}",
                warnings.join("; ")
            )));
        }
        Ok((choices, warnings))
    }
}

pub(super) async fn fetch_tip(mirror: &Mirror<'_>, name: &str) -> Result<Tip> {
    match mirror.fetch_branch(name).await? {
        Some(commit) => Ok(Tip {
            name: name.to_owned(),
            commit,
        }),
        None if mirror.fetch_tag(name).await?.is_some() => Err(Error::BadRequest(format!(
            "{name} is a tag, and picks go from one branch onto another; cut a branch from it, and name that"
        ))),
        None => Err(unknown_name(mirror, "branch", name).await),
    }
}

/// Says that the remote has no such branch or tag, and which known one may have been meant.
pub(crate) async fn unknown_name(mirror: &Mirror<'_>, what: &str, name: &str) -> Error {
    let known = sqlx::query_scalar!(
        r#"select name as "name!" from branches where repo_id = $1 union all select name from tags where repo_id = $1"#,
        mirror.repo.id.0
    );
    let known = match known.fetch_all(&mirror.platform().db).await {
        Ok(known) => known,
        Err(error) => return error.into(),
    };
    let name = text::clip(name, MAX_QUOTED);
    let others = known.iter().map(String::as_str).filter(|it| *it != name);
    let advice = match nearest(&name, others) {
        Some(meant) => format!("did you mean {meant}?"),
        None => "check the name, or push it first".to_owned(),
    };
    Error::NotFound(format!(
        "{} has no {what} {name:?}; {advice}",
        mirror.repo.name
    ))
}

/// Fetches `from`, and reads what is on record as picked.
pub(crate) async fn route(
    services: &Services,
    mirror: &Mirror<'_>,
    repo: &Repo,
    from: &str,
    onto: Tip,
) -> Result<Route> {
    let recorded = sqlx::query_as!(
        Recorded,
        r#"select source as "source: Sha", carrier as "carrier: Sha" from picked where repo_id = $1 and branch = $2"#,
        repo.id.0,
        onto.name
    );
    let recorded = recorded.fetch_all(&services.db).await?;
    Ok(Route {
        from: fetch_tip(mirror, from).await?,
        onto,
        repository: Some(repo.name.to_string()),
        recorded,
    })
}

pub(super) async fn choose(
    services: &Services,
    mirror: &Mirror<'_>,
    repo: &Repo,
    from: &str,
    request: &StartPick,
) -> Result<Chosen> {
    let specs = parse(repo, &request.picks)?;
    let except = excepted(repo, request, &specs)?;
    if !repo.is_on_forge() {
        if !request.labels.is_empty() {
            return Err(Error::BadRequest(format!(
                "{} is not on GitHub, so it has no labels; name the picks",
                repo.name
            )));
        }
        return Ok(Chosen {
            named: specs.into_iter().map(Choice::Typed).collect(),
            ..Chosen::default()
        });
    }
    let mut chosen = labelled(services, mirror, from, &request.labels, &except).await?;
    let is_named = |choice: &Choice| specs.iter().any(|spec| spec.number() == choice.number());
    chosen.labelled.retain(|choice| !is_named(choice));
    let named = stream::iter(specs)
        .map(|spec| named(services, mirror, from, spec))
        .buffered(LOOKUPS_AT_ONCE);
    chosen.named = named.try_collect().await?;
    if chosen.named.is_empty() && chosen.labelled.is_empty() && !request.labels.is_empty() {
        let labels = request.labels.join(" or ");
        let other = if except.is_empty() { "" } else { "other " };
        return Err(Error::BadRequest(format!(
            "no {other}pull request merged into {from} has the label {labels}"
        )));
    }
    Ok(chosen)
}

fn parse(repo: &Repo, typed: &[String]) -> Result<Vec<PickSpec>> {
    let specs = PickSpec::parse_all(typed)?;
    if specs.len() > MAX_PICKS {
        return Err(PickError::TooMany(specs.len()).into());
    }
    specs
        .iter()
        .try_for_each(|spec| spec.require_repository(Some(repo.name.as_str())))?;
    Ok(specs)
}

/// The pull requests that the labels are not to add.
fn excepted(repo: &Repo, request: &StartPick, named: &[PickSpec]) -> Result<Vec<PullNumber>> {
    let number = |spec: PickSpec| match spec.number() {
        _ if request.labels.is_empty() => Err(format!(
            "--except leaves {spec} out of a label, and there is none; give one with --label"
        )),
        Some(number) if named.iter().any(|pick| pick.number() == Some(number)) => Err(format!(
            "{spec} is both named and left out by --except; choose one"
        )),
        Some(number) => Ok(PullNumber(number.cast_signed())),
        None => Err(format!(
            "--except takes pull requests, and {spec} is not one; give its number"
        )),
    };
    let numbers = parse(repo, &request.except)?.into_iter().map(number);
    numbers.collect::<Result<_, _>>().map_err(Error::BadRequest)
}

async fn named(
    services: &Services,
    mirror: &Mirror<'_>,
    from: &str,
    spec: PickSpec,
) -> Result<Choice> {
    let Some(number) = spec.number() else {
        return Ok(Choice::Typed(spec));
    };
    // A number that GitHub does not know can still be in the log, as an upstream's is in a fork.
    let Some(pull) = services
        .forge
        .pull(mirror.repo, PullNumber(number.cast_signed()))
        .await?
    else {
        return Ok(Choice::Typed(spec));
    };
    let unmerged = || PickError::NotMerged {
        pick: format!("#{number}"),
        from: from.to_owned(),
    };
    Ok(as_choice(mirror, &pull).await?.ok_or_else(unmerged)?)
}

async fn labelled(
    services: &Services,
    mirror: &Mirror<'_>,
    from: &str,
    labels: &[String],
    except: &[PullNumber],
) -> Result<Chosen> {
    if labels.len() > MAX_LABELS {
        return Err(Error::BadRequest(format!(
            "give {MAX_LABELS} labels at most"
        )));
    }
    let mut chosen = Chosen::default();
    let mut numbers = BTreeSet::new();
    let mut unused = BTreeSet::from_iter(except);
    for label in labels {
        for issue in services
            .forge
            .labelled(mirror.repo, text::line("a label", label, MAX_LABEL)?)
            .await?
        {
            if except.contains(&issue.number) {
                unused.remove(&issue.number);
            } else if issue.may_be_merged {
                numbers.insert(issue.number);
            } else if issue.is_pull && issue.is_open {
                chosen.warnings.push(format!(
                    "#{} has the label {label} but is not merged, so it is left out",
                    issue.number
                ));
            }
        }
    }
    // A mistyped number would let in the very pull request that was to stay out.
    if let Some(number) = unused.first() {
        return Err(Error::BadRequest(format!(
            "#{number} does not have the label {}; check the number given to --except",
            labels.join(" or ")
        )));
    }
    if numbers.len() > MAX_PICKS {
        return Err(PickError::TooMany(numbers.len()).into());
    }
    let found: Vec<_> = stream::iter(numbers)
        .map(|number| services.forge.pull(mirror.repo, number))
        .buffered(LOOKUPS_AT_ONCE)
        .try_collect()
        .await?;
    for pull in found.iter().flatten().filter(|pull| pull.base == from) {
        chosen.labelled.extend(as_choice(mirror, pull).await?);
    }
    Ok(chosen)
}

/// What there is to pick of a pull request, or `None` if it is not merged.
pub(crate) async fn as_choice(mirror: &Mirror<'_>, pull: &Pull) -> Result<Option<Choice>> {
    let Some(merge_commit) = pull.merge_commit.clone() else {
        // Where GitHub does not say how it was merged, the log may.
        return Ok(pull.merged.then_some(Choice::Typed(PickSpec::PullRequest {
            number: pull.number.0.unsigned_abs(),
            repository: None,
        })));
    };
    let head = if pull.commits == Some(1) {
        None
    } else {
        fetch_head(mirror, pull, &merge_commit).await?
    };
    Ok(Some(Choice::Merged(MergedPull {
        number: pull.number.0.unsigned_abs(),
        title: text::clip(&pull.description.title, 1024),
        merge_commit,
        head,
        commits: pull.commits.unwrap_or(1),
    })))
}

/// The pull request's own commits, where they are needed to tell a rebase from a squash.
async fn fetch_head(mirror: &Mirror<'_>, pull: &Pull, merge_commit: &Sha) -> Result<Option<Sha>> {
    let merged = merge_commit.clone();
    let squashed = format!("(#{})", pull.number);
    let head = &pull.head;
    let may_be_rebased = mirror.with(move |git| {
        Ok::<_, weft_git::Error>(
            git.resolve(merged.as_str())?.is_some() && !git.subject(&merged)?.ends_with(&squashed),
        )
    });
    if !may_be_rebased.await? {
        return Ok(None);
    }
    if mirror.resolve(head.to_string()).await?.is_none()
        && !mirror.fetch(vec![pull_refspec(pull.number)]).await?
    {
        mirror.ensure(head).await?;
    }
    Ok(Some(head.clone()))
}
