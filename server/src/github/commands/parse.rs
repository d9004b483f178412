//! Finds the `/weft` commands in a comment, and reads them.

use weft_pipelines::text::nearest;

use super::quarantine;
use crate::github::comments::MARKER;
use crate::platform::text::clip;

const PREFIX: &str = "/weft";
const MAX_COMMANDS: usize = 10;
const MAX_CHARS: usize = 1000;

/// How each command is written, and what it does.
pub(super) const USAGE: [(&str, &str, &str); 9] = [
    ("approve", " FULL_SHA", "let that commit of a fork run"),
    (
        "retry",
        " [SELECTOR]",
        "run again what did not pass, or the matching cells",
    ),
    ("run", " SELECTOR", "add the matching cells to the run"),
    ("front", "", "move the run to the front of the queue"),
    ("cancel", "", "stop the run"),
    (
        "waive",
        " SELECTOR because REASON",
        "lift required cells on this commit, on record",
    ),
    (
        "quarantine",
        quarantine::USAGE,
        "excuse a test's failures on every branch, for 14 days or `--until DATE`; also `list` and `remove TEST`",
    ),
    (
        "pick",
        " BRANCH",
        "validate this pull request as a cherry-pick onto a branch",
    ),
    ("help", "", "show this"),
];

#[derive(Debug, PartialEq)]
pub(super) enum Command {
    Help,
    Pick(String),
    Quarantine(quarantine::Request),
    OnRun(Action),
}

/// Its selectors are still text, since they mean something only among the jobs of a run.
#[derive(Debug, PartialEq)]
pub(super) enum Action {
    /// What was given for the commit, which may be nothing.
    Approve(String),
    Retry(Option<String>),
    Run(String),
    Front,
    Cancel,
    Waive {
        cells: String,
        reason: String,
    },
}

/// What follows `/weft` on each line that starts with it. Code, quotations and hidden text only speak of commands.
pub(in crate::github) fn lines(comment: &str) -> Vec<String> {
    let comment = comment.trim_start_matches('\u{feff}');
    if comment.starts_with(MARKER) {
        return Vec::new();
    }
    let mut found = Vec::new();
    let mut closer = None::<String>;
    for line in comment.split(['\n', '\r']) {
        let text = line.trim();
        if let Some(end) = &closer {
            let closes = if end == "-->" {
                text.contains(end)
            } else {
                text.starts_with(end)
            };
            if closes {
                closer = None;
            }
        } else if let Some(mark) = ['`', '~']
            .into_iter()
            .find(|mark| text.chars().take(3).eq([*mark; 3]))
        {
            let rest = text.trim_start_matches(mark);
            closer = (!rest.contains('`')).then(|| text[..text.len() - rest.len()].to_owned());
        } else if text.rfind("<!--") > text.rfind("-->") {
            closer = Some("-->".to_owned());
        } else if !line.starts_with("    ") && !line.starts_with('\t') {
            let (word, rest) = first_word(text);
            if word.eq_ignore_ascii_case(PREFIX) {
                found.push(clip(rest, MAX_CHARS + 1));
            }
        }
    }
    found.truncate(MAX_COMMANDS + 1);
    found
}

pub(super) fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

/// All of a comment's commands, or what is wrong with one. Then none is carried out.
pub(super) fn commands(lines: &[String]) -> Result<Vec<Command>, String> {
    if lines.len() > MAX_COMMANDS {
        return Err(format!(
            "a comment may hold {MAX_COMMANDS} commands at most"
        ));
    }
    lines.iter().map(|line| command(line)).collect()
}

fn command(line: &str) -> Result<Command, String> {
    if line.chars().count() > MAX_CHARS {
        return Err(format!(
            "a command may be {MAX_CHARS} characters long at most"
        ));
    }
    let (verb, rest) = first_word(line);
    let verb = verb.to_lowercase();
    let action = match (verb.as_str(), unquoted(rest)) {
        ("" | "help", _) => return Ok(Command::Help),
        ("pick", branch) if !branch.is_empty() && !branch.contains(char::is_whitespace) => {
            return Ok(Command::Pick(branch.to_owned()));
        }
        ("quarantine", _) => return quarantine::read(rest).map(Command::Quarantine),
        ("approve", commit) => Action::Approve(commit.to_lowercase()),
        ("retry", "") => Action::Retry(None),
        ("retry", cells) => Action::Retry(Some(cells.to_owned())),
        ("run", cells) if !cells.is_empty() => Action::Run(cells.to_owned()),
        ("front", "") => Action::Front,
        ("cancel", "") => Action::Cancel,
        ("waive", _) => match around_because(rest) {
            Some((cells, reason)) => Action::Waive {
                cells: unquoted(cells).to_owned(),
                reason: reason.to_owned(),
            },
            None => return Err(correction(&verb)),
        },
        _ => return Err(correction(&verb)),
    };
    Ok(Command::OnRun(action))
}

pub(super) fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['`', '"', '\'', '“', '”']).trim()
}

pub(super) fn around_because(text: &str) -> Option<(&str, &str)> {
    let at = text.to_ascii_lowercase().find(" because ")?;
    Some((&text[..at], text[at + " because ".len()..].trim()))
}

fn correction(verb: &str) -> String {
    let meant =
        nearest(verb, USAGE.map(|(name, ..)| name)).or((verb == "rerun").then_some("retry"));
    let verb = clip(&verb.replace('`', ""), 40);
    match USAGE.iter().find(|(name, ..)| Some(*name) == meant) {
        Some((name, arguments, _)) if *name == verb => {
            format!("write it as `{PREFIX} {name}{arguments}`")
        }
        Some((name, arguments, _)) => {
            format!("there is no command `{verb}`; did you mean `{PREFIX} {name}{arguments}`?")
        }
        None => format!("there is no command `{verb}`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(comment: &str) -> Result<Vec<Command>, String> {
        commands(&lines(comment))
    }

    #[test]
    fn a_command_is_read_however_it_was_typed_or_pasted() {
        for comment in [
            "/weft retry sm_90",
            "\u{feff}Again.\r\n\r\n /Weft\u{a0}RETRY  `sm_90` \r\n",
            "```a```\n/weft retry sm_90",
        ] {
            assert_eq!(
                read(comment),
                Ok(vec![Command::OnRun(Action::Retry(Some("sm_90".into())))]),
                "{comment:?}"
            );
        }
    }

    #[test]
    fn speaking_of_a_command_does_not_give_it() {
        for comment in [
            "try /weft cancel",
            "> /weft cancel",
            "`/weft cancel`",
            "    /weft cancel",
            "````\n```\n/weft cancel\n````",
            "~~~text\n/weft cancel",
            "<!--\n/weft cancel\n-->",
            "/weftcancel",
            "<!-- weft:report -->\n/weft cancel",
        ] {
            assert_eq!(read(comment), Ok(Vec::new()), "{comment:?}");
        }
    }

    #[test]
    fn a_waiver_keeps_its_whole_reason() {
        let waive = Action::Waive {
            cells: "job=a".to_owned(),
            reason: "é because `x`".to_owned(),
        };
        assert_eq!(
            read("/weft waive job=a Because é because `x`"),
            Ok(vec![Command::OnRun(waive)])
        );
    }

    #[test]
    fn a_mistake_is_answered_with_the_right_form() {
        for (comment, answer) in [
            (
                "/weft retyr",
                "there is no command `retyr`; did you mean `/weft retry [SELECTOR]`?",
            ),
            (
                "/weft waive job=a",
                "write it as `/weft waive SELECTOR because REASON`",
            ),
            (
                "/weft cancel\n/weft run",
                "write it as `/weft run SELECTOR`",
            ),
            ("/weft dance", "there is no command `dance`"),
            (
                &"/weft help\n".repeat(11),
                "a comment may hold 10 commands at most",
            ),
            (
                &format!("/weft run {}", "a".repeat(5000)),
                "a command may be 1000 characters long at most",
            ),
        ] {
            assert_eq!(read(comment), Err(answer.to_owned()));
        }
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 256, failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn any_comment_is_read_and_none_that_is_quoted_gives_a_command(
            comment in r"(/weft |waive |run | because |retry|all|```|~~~|<!--|-->|\n|\r|\t|“|(?s:.)){0,16}",
        ) {
            proptest::prop_assert!(read(&comment).map_or_else(|why| !why.is_empty(), |all| all.len() <= MAX_COMMANDS));
            let quoted: String = comment.split(['\n', '\r']).map(|line| format!("> {line}\n")).collect();
            proptest::prop_assert_eq!(read(&quoted), Ok(Vec::new()));
        }
    }
}
