//! `weft notify`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use itertools::Itertools;
use secrecy::ExposeSecret;
use weft_protocol::{AddReceiver, NoticeEvent, Receiver, ReceiverId, RepoName};

use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::output::{self, Format, Table, Text, ago};
use crate::settings;

/// Add, list, test or remove the addresses that hear of broken branches and the like
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  weft notify add https://chat.example.com/hooks/KEY\n  weft notify list"
)]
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
    /// Add an address, such as an incoming webhook of Slack or Mattermost. Prints the secret that signs its notices
    #[command(after_help = "\
Examples:
  weft notify add https://chat.example.com/hooks/KEY
  weft notify add - --events branch_broken,branch_fixed --repo acme/kernels < address.txt")]
    Add {
        /// Where to send JSON; `-` reads it from standard input, which keeps it out of the shell's history
        #[arg(value_name = "URL")]
        address: String,
        /// What to send [default: everything]
        #[arg(long, value_name = "EVENT", value_delimiter = ',', num_args = 1.., value_parser = event())]
        events: Vec<NoticeEvent>,
        /// Send only this repository's events, and none of the fleet's
        #[arg(long, value_name = "OWNER/NAME")]
        repo: Option<RepoName>,
    },
    /// List the addresses by their hosts, with how the latest delivery went
    #[command(after_help = "Example:\n  weft notify list")]
    List,
    /// Send a notice now. Exits with 1 if it does not arrive
    #[command(after_help = "Example:\n  weft notify test 1")]
    Test {
        /// From `weft notify list` [default: all]
        id: Option<ReceiverId>,
    },
    /// Remove an address
    #[command(after_help = "Example:\n  weft notify remove 1")]
    Remove {
        /// From `weft notify list`
        id: ReceiverId,
    },
}

fn event() -> impl TypedValueParser<Value = NoticeEvent> {
    PossibleValuesParser::new(NoticeEvent::OFFERED.map(NoticeEvent::as_str))
        .try_map(|name| name.parse::<NoticeEvent>())
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let client = args.server.client()?;
    match args.action {
        Action::Add {
            address,
            events,
            repo,
        } => {
            let url = match address.as_str() {
                "-" => settings::ask_secret("Address")?.expose_secret().to_owned(),
                _ => address,
            };
            let added = client
                .add_receiver(&AddReceiver { url, events, repo })
                .await?;
            output::note(format_args!(
                "Added receiver {0}. Try it with `weft notify test {0}`. This secret signs its notices, and is shown only once:",
                added.receiver.id
            ));
            args.format.show(&added, |added| &added.secret)?;
        }
        Action::List => args
            .format
            .show(&client.receivers().await?, |all| table(all))?,
        Action::Test { id } => {
            let ids = match id {
                Some(id) => vec![id],
                None => client.receivers().await?.iter().map(|it| it.id).collect(),
            };
            let tests = ids.into_iter().map(|id| client.test_receiver(id));
            let tested = futures::future::try_join_all(tests).await?;
            args.format.show(&tested, |tested| table(tested))?;
            if tested.is_empty() || tested.iter().any(|it| it.problem.is_some()) {
                return Ok(Exit::No);
            }
        }
        Action::Remove { id } => {
            client.remove_receiver(id).await?;
            output::note(format_args!("Removed receiver {id}."));
        }
    }
    Ok(Exit::Yes)
}

fn table(receivers: &[Receiver]) -> Table<6> {
    let rows = receivers.iter().map(|receiver| {
        let latest = match (&receiver.problem, receiver.delivered_at) {
            (Some(problem), _) => format!("failed: {}", Text(problem)),
            (None, Some(at)) => format!("arrived {}", ago(at)),
            (None, None) => "none yet".to_owned(),
        };
        [
            receiver.id.to_string(),
            Text(&receiver.host).to_string(),
            receiver
                .repo
                .as_ref()
                .map_or("all".to_owned(), RepoName::to_string),
            match receiver.events.is_empty() {
                true => "all".to_owned(),
                false => receiver.events.iter().join(","),
            },
            receiver.waiting.to_string(),
            latest,
        ]
    });
    Table::of(
        [
            "ID",
            "HOST",
            "REPOSITORY",
            "EVENTS",
            "WAITING",
            "LATEST NOTICE",
        ],
        rows,
        "No receivers. Add one with `weft notify add URL`.",
    )
}
