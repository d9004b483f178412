//! `--dry-run` and `--checkout`, in the clone.

use weft_git::Repository;
use weft_git::pick::{Batch, Choice, MergedPull, PickError, PickSpec, Picker, Route, Tip};
use weft_protocol::{Pick, PickReport, RepoName, StartPick};

use super::{Args, refusal};
use crate::exit::{Exit, Failure};
use crate::output::pick::{PickText, command};
use crate::output::{self, Text};

pub(super) async fn run(
    args: &Args,
    clone: &Repository,
    specs: Vec<PickSpec>,
) -> Result<Exit, Failure> {
    let repo = args.repo.find_without_server();
    let route = route(args, clone, repo.as_ref()).map_err(refusal)?;
    let head = args
        .head
        .as_deref()
        .map(|name| clone.tip(name))
        .transpose()
        .map_err(refusal)?;
    let scratch = clone.with_scratch_objects()?;
    let picker = Picker::new(&scratch, &route).map_err(refusal)?;
    let diagnose = |choices: &[Choice]| match &head {
        Some(head) => picker.diagnose_head(choices, head),
        None => picker.diagnose(choices),
    };

    let typed: Vec<Choice> = specs.into_iter().map(Choice::Typed).collect();
    let (batch, warnings) = match args.labels.is_empty().then(|| diagnose(&typed)) {
        Some(Ok(batch)) => (batch, Vec::new()),
        Some(Err(error @ (PickError::UnknownPull { .. } | PickError::Ambiguous { .. }))) => {
            // GitHub may know what the log does not. If it does not either, the log's answer is the clearer one.
            let Ok((choices, warnings)) = ask_server(args).await else {
                return Err(refusal(error));
            };
            (diagnose(&choices).map_err(refusal)?, warnings)
        }
        Some(Err(error)) => return Err(refusal(error)),
        None => {
            let (choices, warnings) = ask_server(args).await?;
            (diagnose(&choices).map_err(refusal)?, warnings)
        }
    };
    let report = PickReport::diagnosed(&route.onto.name, &route.from.name, &batch);
    let report = PickReport {
        repo,
        head: args.head.clone(),
        warnings,
        ..report
    };
    match &args.checkout {
        Some(name) => check_out(args, clone, name, &batch, &report),
        None => {
            args.format.show(&report, PickText)?;
            Ok(Exit::from(&report))
        }
    }
}

fn route(args: &Args, clone: &Repository, repo: Option<&RepoName>) -> Result<Route, PickError> {
    let onto = clone.tip(&args.onto)?;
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

/// The picks as the server resolves them, since only it has access to GitHub.
async fn ask_server(args: &Args) -> Result<(Vec<Choice>, Vec<String>), Failure> {
    let client = args.server.client().map_err(|_| {
        Failure::usage("labels are on GitHub, which Weft reaches through a server; run `weft login`, or name the picks")
    })?;
    let on_remote = |name: &str| name.strip_prefix("origin/").unwrap_or(name).to_owned();
    let (onto, from) = (on_remote(&args.onto), args.from.as_deref().map(on_remote));
    let request = StartPick {
        onto,
        from,
        head: None,
        dry_run: true,
        ..args.request()
    };
    let report = client
        .start_pick(&args.repo.on(&client).await?, &request)
        .await?;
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
    let validate = command(report, &[], &["--head", name]);
    let Some(commit) = stopped_at else {
        output::note(format_args!(
            "\nSwitched to {}, which holds the picks. Push it, then run:\n  {validate}",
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
