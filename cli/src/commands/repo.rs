//! `weft repo`.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use weft_pipelines::Pipeline;
use weft_protocol::{AddRepo, ApprovalRule, Repo, RepoName, StoredPipeline};

use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::output::{self, Format, Table, Text};
use crate::settings;

/// Add, list or remove the repositories that the server tests
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  weft repo add acme/kernels\n  weft repo list")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a repository, or change the given settings of one. Its present branches start no run
    #[command(after_help = "\
Examples:
  weft repo add acme/kernels --public --auto-approve members,merged
  weft repo add acme/kernels --quiet --pipeline trial.weft.yml
  weft repo add acme/kernels --git-url https://git.example.com/kernels.git
  weft repo add acme/kernels --pipeline old.weft.yml --branch 'rel-1.*'")]
    Add(Add),
    /// List the repositories
    #[command(after_help = "Example:\n  weft repo list --json")]
    List,
    /// Stop testing a repository and cancel its runs. Its history stays
    #[command(after_help = "Example:\n  weft repo remove acme/kernels")]
    Remove {
        /// From `weft repo list`
        #[arg(value_name = "OWNER/NAME")]
        name: RepoName,
    },
}

#[derive(clap::Args)]
struct Add {
    /// Its name on GitHub; with --git-url, any name
    #[arg(value_name = "OWNER/NAME")]
    name: RepoName,
    /// Fetch from this git remote, which the server must be able to reach; no GitHub is needed
    #[arg(long, value_name = "URL")]
    git_url: Option<String>,
    /// Store a pipeline for the commits that hold none
    #[arg(long, value_name = "FILE")]
    pipeline: Option<PathBuf>,
    /// The branches that the stored pipeline is for [default: all]
    #[arg(long, value_name = "GLOB", requires = "pipeline")]
    branch: Option<String>,
    /// Let anyone read its dashboard
    #[arg(long)]
    public: bool,
    /// Take --public back
    #[arg(long, conflicts_with = "public")]
    private: bool,
    /// Run everything, and write nothing to GitHub: for a trial beside another CI
    #[arg(long)]
    quiet: bool,
    /// Take --quiet back, and report on the open pull requests
    #[arg(long, conflicts_with = "quiet")]
    no_quiet: bool,
    /// Let these people's commits of forks run without waiting for approval: `@LOGIN`, `members` (of the organization)
    /// or `merged` (who have had a pull request merged). It replaces the earlier list
    #[arg(long, value_name = "WHO", value_delimiter = ',')]
    auto_approve: Vec<ApprovalRule>,
    /// Take --auto-approve back
    #[arg(long, conflicts_with = "auto_approve")]
    no_auto_approve: bool,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let client = args.server.client()?;
    match args.action {
        Action::Add(add) => {
            let request = request(add)?;
            let repo = client.add_repo(&request).await?;
            // An older server passes over the settings that it does not know.
            let lacks_rules = request
                .auto_approve
                .is_some_and(|rules| rules.is_empty() != repo.auto_approve.is_empty());
            if lacks_rules || request.quiet.is_some_and(|quiet| quiet != repo.quiet) {
                return Err(Failure::usage(format!(
                    "the server is too old for --quiet and --auto-approve, and reports on {0} as usual; upgrade it, or use `weft repo remove {0}`",
                    repo.name
                )));
            }
            args.format.show(&repo, describe)?;
        }
        Action::List => args
            .format
            .show(&client.repos().await?, |repos| table(repos))?,
        Action::Remove { name } => {
            client.remove_repo(&name).await?;
            output::note(format_args!("Removed {name}."));
        }
    }
    Ok(Exit::Yes)
}

fn describe(repo: &Repo) -> String {
    let name = &repo.name;
    let mut text = match repo.dormant {
        true => format!(
            "{name} has no pipeline, so Weft leaves it alone until it gets one. Write one with `weft init`, and commit it or pass it with --pipeline."
        ),
        false => format!(
            "Weft is testing {name}. Try it with `weft run {} --repo {name}`.",
            Text(&repo.default_branch)
        ),
    };
    if repo.quiet {
        text += &format!(
            "\nIt writes nothing to GitHub until `weft repo add {name} --no-quiet`, so do not require the check `weft`."
        );
    }
    text
}

fn request(add: Add) -> Result<AddRepo, Failure> {
    let content = add.pipeline.as_deref().map(checked_pipeline).transpose()?;
    Ok(AddRepo {
        name: add.name,
        git_url: add.git_url.map(from_anywhere),
        public: (add.public || add.private).then_some(add.public),
        quiet: (add.quiet || add.no_quiet).then_some(add.quiet),
        auto_approve: (add.no_auto_approve || !add.auto_approve.is_empty())
            .then_some(add.auto_approve),
        pipeline: content.map(|content| StoredPipeline {
            branches: add.branch,
            content,
        }),
    })
}

/// The server checks it too, but could not name the file.
fn checked_pipeline(path: &Path) -> Result<String, Failure> {
    let content = settings::read_file(path, Pipeline::MAX_BYTES)?;
    Pipeline::check_alone(&path.to_string_lossy(), content.as_bytes()).map_err(Failure::usage)?;
    Ok(content)
}

/// A relative path would mean another folder to the server.
fn from_anywhere(git_url: String) -> String {
    let folder = Some(Path::new(&git_url))
        .filter(|path| path.is_relative())
        .and_then(|path| path.canonicalize().ok());
    folder
        .and_then(|folder| folder.into_os_string().into_string().ok())
        .unwrap_or(git_url)
}

fn table(repos: &[Repo]) -> Table<7> {
    let rows = repos.iter().map(|repo| {
        let (host, dashboard) = (
            if repo.github { "GitHub" } else { "git" },
            if repo.public { "public" } else { "private" },
        );
        let mode = match (repo.dormant, repo.quiet) {
            (true, true) => "no pipeline, quiet",
            (true, false) => "no pipeline",
            (false, true) => "quiet",
            (false, false) => "tested",
        };
        [
            repo.name.as_str(),
            &repo.default_branch,
            host,
            dashboard,
            &repo.git_url,
            mode,
            &repo.auto_approve.iter().join(","),
        ]
        .map(|text| Text(text).to_string())
    });
    let headings = [
        "REPOSITORY",
        "BRANCH",
        "HOST",
        "DASHBOARD",
        "URL",
        "STATE",
        "AUTO-APPROVED",
    ];
    Table::of(
        headings,
        rows,
        "No repositories yet. Add one with `weft repo add OWNER/NAME`.",
    )
}
