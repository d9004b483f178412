//! `--dry-run` and `--checkout`, in the clone.

use anyhow::Context;
use itertools::Itertools;
use weft_git::Repository;
use weft_git::pick::{Batch, Choice, MergedPull, PickError, PickSpec, Picker, Route, Tip};
use weft_protocol::{NextStep, Pick, PickReport, RepoName, StartPick};

use super::{Args, conclude, refusal, send};
use crate::exit::{Exit, Failure};
use crate::output::pick::{PickText, command};
use crate::output::{self, Text};

pub(super) async fn run(
    args: &Args,
    clone: &Repository,
    specs: Vec<PickSpec>,
) -> Result<Exit, Failure> {
    let mut reports = Vec::new();
    for onto in args.onto.iter().unique() {
        let (batch, report) = diagnose(args, clone, onto, &specs).await?;
        if let Some(name) = &args.checkout {
            return check_out(args, clone, name, &batch, &report);
        }
        let mut report = report.with_next_steps(false);
        for NextStep { request, .. } in report.next.iter_mut().filter(|it| !it.request.dry_run) {
            request.onto = on_remote(&request.onto);
            request.from = request.from.as_deref().map(on_remote);
            request.head = request.head.as_deref().map(on_remote);
        }
        reports.push(report);
    }
    conclude(args, &reports)
}

async fn diagnose(
    args: &Args,
    clone: &Repository,
    onto: &str,
    specs: &[PickSpec],
) -> Result<(Batch, PickReport), Failure> {
    let repo = args.repo.find_without_server();
    let route = route(args, clone, onto, repo.as_ref()).map_err(refusal)?;
    let head = args
        .head
        .as_deref()
        .map(|name| clone.tip(name))
        .transpose()
        .map_err(refusal)?;
    let scratch = clone.with_scratch_objects()?;
    let picker = Picker::new(&scratch, &route).map_err(refusal)?;
    let diagnose = |choices: &[Choice]| match &head {
        _ if args.revert => picker.take_back(choices),
        Some(head) => picker.diagnose_head(choices, head),
        None => picker.diagnose(choices),
    };

    let typed: Vec<Choice> = specs.iter().cloned().map(Choice::Typed).collect();
    let (batch, warnings) = match args.labels.is_empty().then(|| diagnose(&typed)) {
        Some(Ok(batch)) => (batch, Vec::new()),
        Some(Err(error @ (PickError::UnknownPull { .. } | PickError::Ambiguous { .. }))) => {
            // GitHub may know what the log does not. If it does not either, the log's answer is the clearer one.
            let Ok((choices, warnings)) = ask_server(args, onto).await else {
                return Err(refusal(error));
            };
            (diagnose(&choices).map_err(refusal)?, warnings)
        }
        Some(Err(error)) => return Err(refusal(error)),
        None => {
            let (choices, warnings) = ask_server(args, onto).await?;
            (diagnose(&choices).map_err(refusal)?, warnings)
        }
    };
    let (onto, from) = (&route.onto.name, &route.from.name);
    let mut report = match args.revert {
        true => PickReport::taken_back(onto, from, &batch),
        false => PickReport::diagnosed(onto, from, &batch),
    };
    report.repo = repo;
    report.head.clone_from(&args.head);
    report.warnings = report
        .warnings
        .into_iter()
        .chain(warnings)
        .unique()
        .collect();
    Ok((batch, report))
}

fn route(
    args: &Args,
    clone: &Repository,
    onto: &str,
    repo: Option<&RepoName>,
) -> Result<Route, PickError> {
    let onto = clone.tip(onto)?;
    let from = match (&args.from, clone.default_branch()?) {
        (Some(name), _) => clone.tip(name)?,
        (None, Some((name, commit))) => Tip { name, commit },
        (None, None) => return Err(PickError::NoBranch("main".to_owned())),
    };
    Ok(Route {
        from,
        onto,
        repository: repo.map(RepoName::to_string),
        recorded: Vec::new(),
    })
}

/// The name by which the server knows a branch of the clone.
fn on_remote(name: &str) -> String {
    name.strip_prefix("origin/").unwrap_or(name).to_owned()
}

/// The picks as the server resolves them, since only it has access to GitHub.
async fn ask_server(args: &Args, onto: &str) -> Result<(Vec<Choice>, Vec<String>), Failure> {
    let client = args.server.client().map_err(|_| {
        Failure::usage("labels are on GitHub, which Weft reaches through a server; run `weft login`, or name the picks")
    })?;
    let request = StartPick {
        from: args.from.as_deref().map(on_remote),
        head: None,
        dry_run: true,
        ..args.request(&on_remote(onto))
    };
    let reports = send(&client, args, request, &[]).await?;
    let report = reports
        .into_iter()
        .next()
        .context("the server sent no report")?;
    let choice = |Pick {
                      source, commits, ..
                  }: Pick| match source.pr {
        Some(number) => Choice::Merged(MergedPull {
            number,
            title: source.subject,
            head: Some(source.commit.clone()),
            merge_commit: source.commit,
            commits: commits.len(),
        }),
        None => Choice::Typed(PickSpec::Commit(source.commit.to_string())),
    };
    Ok((
        report.picks.into_iter().map(choice).collect(),
        report.warnings,
    ))
}

fn check_out(
    args: &Args,
    clone: &Repository,
    name: &str,
    batch: &Batch,
    report: &PickReport,
) -> Result<Exit, Failure> {
    let stopped_at = clone.check_out(name, batch).map_err(refusal)?;
    args.format
        .show(report, |report| PickText(report).without_advice())?;
    let validate = command(report, &["--head", name]);
    let Some(commit) = stopped_at else {
        output::note(format_args!(
            "\nSwitched to {}, which holds the picks. To validate it as it is, push it and run:\n  {validate}",
            Text(name)
        ));
        return Ok(Exit::Yes);
    };
    let pick = report
        .picks
        .iter()
        .find(|pick| pick.commits.contains(&commit));
    output::note(format_args!(
        "\nSwitched to {}, and stopped at {}. Resolve its files, `git add` or `git rm` each, and run\n  \
         git cherry-pick --continue\nThen push the branch, and run:\n  {validate}",
        Text(name),
        pick.map_or(commit.short().to_owned(), |pick| pick.source.to_string())
    ));
    Ok(Exit::No)
}
