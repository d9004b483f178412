//! One module for each command, with its `Args` and its `run`.

use crate::exit::{Exit, Failure};

macro_rules! commands {
    ($($heading:literal { $($variant:ident => $module:ident,)* })*) => {
        #[derive(clap::Subcommand)]
        pub(crate) enum Command {
            $($($variant(Box<$module::Args>),)*)*
        }

        /// The headings of `weft --help`, each with the names of its commands.
        const GROUPS: &[(&str, &[&str])] = &[$(($heading, &[$(stringify!($module)),*])),*];

impl Command {
            pub(crate) async fn run(self) -> Result<Exit, Failure> {
                match self {
                    $($(Self::$variant(args) => Box::pin($module::run(*args)).await,)*)*
                }
            }
        }
    };
}

mod approve;
mod artifacts;
mod audit;
mod cancel;
mod catalog;
mod check;
mod completions;
#[cfg_attr(not(target_os = "linux"), path = "../platform/no_demo.rs")]
mod demo;
mod doctor;
mod exec;
mod export;
mod front;
mod green;
mod init;
mod inspect;
mod login;
mod logout;
mod logs;
mod notify;
mod pick;
mod plan;
mod quarantine;
mod release;
mod replay;
mod repo;
mod retry;
mod run;
mod runners;
mod runs;
mod schema;
mod secret;
#[cfg_attr(not(target_os = "linux"), path = "../platform/no_server.rs")]
mod server;
mod show;
mod support;
mod token;
mod waive;
mod worker;

commands! {
    "Write a pipeline, with no server" {
        Demo => demo,
        Init => init,
        Check => check,
        Plan => plan,
        Exec => exec,
        Replay => replay,
        Inspect => inspect,
        Catalog => catalog,
        Schema => schema,
    }
    "Start runs, and read their results" {
        Run => run,
        Runs => runs,
        Show => show,
        Logs => logs,
        Artifacts => artifacts,
        Export => export,
    }
    "Act on a run or a test" {
        Retry => retry,
        Front => front,
        Cancel => cancel,
        Approve => approve,
        Waive => waive,
        Quarantine => quarantine,
    }
    "Make a release" {
        Green => green,
        Pick => pick,
        Release => release,
        Support => support,
    }
    "Set up the server and its runners" {
        Server => server,
        Worker => worker,
        Doctor => doctor,
        Runners => runners,
        Repo => repo,
        Token => token,
        Secret => secret,
        Notify => notify,
        Audit => audit,
    }
    "Set up this command line" {
        Login => login,
        Logout => logout,
        Completions => completions,
    }
}

/// Has the help list the commands under their headings, which clap cannot do by itself.
pub(crate) fn with_grouped_help(command: clap::Command) -> clap::Command {
    let (heading_style, name_style) = (
        command.get_styles().get_header(),
        command.get_styles().get_literal(),
    );
    let mut listing = String::new();
    for (heading, names) in GROUPS {
        listing += &format!("{heading_style}{heading}:{heading_style:#}\n");
        for name in *names {
            let about = command
                .find_subcommand(name)
                .and_then(clap::Command::get_about);
            listing += &format!(
                "  {name_style}{name:12}{name_style:#} {}\n",
                about.cloned().unwrap_or_default()
            );
        }
        listing.push('\n');
    }
    let options = format!("{heading_style}Options:{heading_style:#}\n{{options}}");
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listing}{options}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use crate::Cli;

    fn all(command: &clap::Command, path: String) -> Vec<(String, &clap::Command)> {
        let shown = command.get_subcommands().filter(|sub| !sub.is_hide_set());
        let below: Vec<_> = shown
            .flat_map(|sub| all(sub, format!("{path} {}", sub.get_name())))
            .collect();
        [(path, command)].into_iter().chain(below).collect()
    }

    /// The words of each `weft` command in a line of shell, less what follows two spaces: a comment.
    fn invocations(line: &str) -> Vec<Vec<String>> {
        let words =
            shlex::split(line.trim().split("  ").next().unwrap_or_default()).unwrap_or_default();
        let commands = words.split(|word| ["|", "<", ">", ">>", "&&"].contains(&word.as_str()));
        let from_weft = commands.map(|words| {
            words
                .iter()
                .skip_while(|word| *word != "weft")
                .cloned()
                .collect()
        });
        from_weft
            .filter(|words: &Vec<String>| !words.is_empty())
            .collect()
    }

    #[test]
    fn the_help_of_every_command_has_an_example_that_parses() {
        Cli::command().debug_assert();
        for (path, command) in all(&Cli::command(), "weft".into()) {
            let help = command
                .get_after_help()
                .map(ToString::to_string)
                .unwrap_or_default()
                .replace("\\\n", " ");
            let (_, examples) = help
                .split_once("Example")
                .unwrap_or_else(|| panic!("`{path}` has no example"));
            let examples: Vec<_> = examples.lines().flat_map(invocations).collect();
            assert!(
                examples
                    .iter()
                    .any(|words| words.join(" ").starts_with(&path)),
                "no example shows `{path}`"
            );
            for words in examples {
                if let Err(error) = Cli::try_parse_from(&words) {
                    panic!("`{}` does not parse: {error}", words.join(" "));
                }
            }
        }
    }

    #[test]
    fn the_help_groups_every_command_on_a_line_that_fits() {
        let help = super::with_grouped_help(Cli::command())
            .render_help()
            .to_string();
        for command in Cli::command().get_subcommands() {
            let start = format!(
                "  {:12} {}",
                command.get_name(),
                command.get_about().unwrap()
            );
            assert!(help.contains(&start) && start.len() <= 100, "{start}");
        }
    }

    /// The terminal's width decides where it breaks.
    #[test]
    fn no_sentence_of_a_help_is_broken_by_hand() {
        for (path, command) in all(&Cli::command(), "weft".into()) {
            let help = command.get_after_help().unwrap().to_string();
            let mut prose = help
                .lines()
                .filter(|line| line.starts_with(char::is_alphabetic));
            assert!(prose.all(|line| line.ends_with(['.', ':'])), "`{path}`");
        }
    }

    /// clap would give both the same value, and so might send the token to another address than the server's.
    #[test]
    fn no_argument_has_the_id_of_a_global_one_above_it() {
        for (path, command) in all(&Cli::command(), "weft".into()) {
            for global in command
                .get_arguments()
                .filter(|argument| argument.is_global_set())
            {
                let mut below = command
                    .get_subcommands()
                    .flat_map(clap::Command::get_arguments);
                assert!(
                    below.all(|argument| argument.get_id() != global.get_id()),
                    "`{path}`: {}",
                    global.get_id()
                );
            }
        }
    }

    #[test]
    fn every_flag_of_a_service_has_the_variable_of_its_name() {
        let cli = Cli::command();
        for service in cli
            .get_subcommands()
            .filter(|command| ["server", "worker"].contains(&command.get_name()))
        {
            let help = service.clone().render_help().to_string();
            for flag in service.get_arguments().filter(|flag| !flag.is_hide_set()) {
                let variable = format!(
                    "WEFT_{}",
                    flag.get_long().unwrap().to_uppercase().replace('-', "_")
                );
                let is_shown = ['=', ']']
                    .iter()
                    .any(|end| help.contains(&format!("{variable}{end}")));
                assert!(is_shown, "`weft {}` lacks {variable}", service.get_name());
            }
        }
    }

    #[test]
    fn every_argument_is_explained_and_a_flag_takes_a_value_everywhere_or_nowhere() {
        let mut takes_value = std::collections::HashMap::new();
        for (path, command) in all(&Cli::command(), "weft".into()) {
            for argument in command
                .get_arguments()
                .filter(|argument| !argument.is_hide_set())
            {
                assert!(
                    argument.get_help().is_some(),
                    "`{path}` does not explain {}",
                    argument.get_id()
                );
                if let Some(name) = argument.get_long() {
                    let here = argument.get_action().takes_values();
                    assert_eq!(
                        *takes_value.entry(name.to_owned()).or_insert(here),
                        here,
                        "`{path} --{name}`"
                    );
                }
            }
        }
    }
}
