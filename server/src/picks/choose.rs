//! Turns a request into choices, with GitHub's help where it is configured.

use futures::{StreamExt, TryStreamExt, stream};
use weft_git::pick::{Choice, MAX_PICKS, MergedPull, PickError, PickSpec, Recorded, Route, Tip};
use weft_protocol::{PullNumber, Sha, StartPick};

use crate::forge::{Pull, pull_refspec};
use crate::mirrors::Mirror;
use crate::platform::error::{Error, Result};
use crate::platform::text;
use crate::repos::Repo;
use crate::services::Services;

const MAX_LABELS: usize = 10;
const MAX_LABEL: usize = 100;
const LOOKUPS_AT_ONCE: usize = 6;

#[derive(Default)]
pub(super) struct Chosen {
    pub choices: Vec<Choice>,
    pub warnings: Vec<String>,
}

pub(super) async fn fetch_tip(mirror: &Mirror<'_>, name: &str) -> Result<Tip> {
    Ok(Tip {
        name: name.to_owned(),
        commit: mirror.fetch_named_branch(name).await?,
    })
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
    let specs = PickSpec::parse_all(&request.picks)?;
    if specs.len() > MAX_PICKS {
        return Err(PickError::TooMany(specs.len()).into());
    }
    specs
        .iter()
        .try_for_each(|spec| spec.require_repository(Some(repo.name.as_str())))?;
    if !repo.is_on_forge() {
        if !request.labels.is_empty() {
            return Err(Error::BadRequest(format!(
                "{} is not on GitHub, so it has no labels; name the picks",
                repo.name
            )));
        }
        return Ok(Chosen {
            choices: specs.into_iter().map(Choice::Typed).collect(),
            warnings: Vec::new(),
        });
    }
    let mut chosen = labelled(services, mirror, from, &request.labels).await?;
    let named = stream::iter(specs)
        .map(|spec| named(services, mirror, from, spec))
        .buffered(LOOKUPS_AT_ONCE);
    chosen.choices.extend(named.try_collect::<Vec<_>>().await?);
    if chosen.choices.is_empty() && !request.labels.is_empty() {
        let labels = request.labels.join(" or ");
        return Err(Error::BadRequest(format!(
            "no pull request merged into {from} has the label {labels}"
        )));
    }
    Ok(chosen)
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
) -> Result<Chosen> {
    if labels.len() > MAX_LABELS {
        return Err(Error::BadRequest(format!(
            "give {MAX_LABELS} labels at most"
        )));
    }
    let mut chosen = Chosen::default();
    let mut numbers = Vec::new();
    for label in labels {
        for issue in services
            .forge
            .labelled(mirror.repo, text::line("a label", label, MAX_LABEL)?)
            .await?
        {
            if issue.may_be_merged {
                numbers.push(issue.number);
            } else if issue.is_pull && issue.is_open {
                chosen.warnings.push(format!(
                    "#{} has the label {label} but is not merged, so it is left out",
                    issue.number
                ));
            }
        }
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
        chosen.choices.extend(as_choice(mirror, pull).await?);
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
