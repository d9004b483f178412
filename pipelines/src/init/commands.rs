//! Splits a CMake file into commands, each with the conditions around it.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::change::content::pattern;

/// Only so many of the innermost conditions are kept, and so many names of each, which bounds a command's size.
const MOST_CONDITIONS: usize = 8;
const MOST_NAMES: usize = 4;

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"" (?s: [^"\\] | \\. )* " | [()] | [^\s()"]+"#));

pub(super) struct Command {
    /// In lower case.
    pub(super) name: String,
    /// Without their quotes.
    pub(super) args: Vec<String>,
    /// Variables that lead to it when they are on.
    pub(super) needs: Vec<String>,
    pub(super) is_conditional: bool,
}

impl Command {
    pub(super) fn first(&self) -> &str {
        self.args.first().map_or("", String::as_str)
    }

    pub(super) fn has(&self, arg: &str) -> bool {
        self.args.iter().any(|it| it.eq_ignore_ascii_case(arg))
    }
}

/// `text` has no comments.
pub(super) fn parse(text: &[u8]) -> Vec<Command> {
    // For each open `if`, its present branch's condition.
    let mut open: Vec<Vec<String>> = Vec::new();
    // After `if(NOT X) return() endif()`, the rest of the file needs X.
    let mut past_returns: Vec<String> = Vec::new();
    let mut commands = Vec::new();
    for (name, args) in calls(text) {
        match (name.as_str(), &open[..]) {
            ("if", _) => open.push(args),
            ("elseif" | "else", _) => {
                open.pop();
                open.push(if name == "else" { Vec::new() } else { args });
            }
            ("endif", _) => drop(open.pop()),
            ("return", [condition]) => {
                if let [not, variable] = &condition[..]
                    && not == "NOT"
                    && past_returns.len() < MOST_NAMES
                {
                    past_returns.push(shortened(variable));
                }
            }
            _ => {
                let around = open.iter().rev().take(MOST_CONDITIONS);
                let mut needs = past_returns.clone();
                needs.extend(around.flat_map(|condition| needed_by(condition)));
                commands.push(Command {
                    name,
                    args,
                    needs,
                    is_conditional: !open.is_empty(),
                });
            }
        }
    }
    commands
}

/// The words of a condition's first alternative that are not negated.
fn needed_by(condition: &[String]) -> impl Iterator<Item = String> {
    let words = condition.iter().enumerate().take(4 * MOST_NAMES);
    words
        .take_while(|(_, word)| *word != "OR")
        .filter(|(at, word)| {
            !matches!(word.as_str(), "AND" | "NOT") && (*at == 0 || condition[at - 1] != "NOT")
        })
        .take(MOST_NAMES)
        .map(|(_, word)| shortened(word))
}

/// The variable that a word names, cut at a length that no real one has.
fn shortened(word: &str) -> String {
    let name = word.trim_start_matches("${").trim_end_matches('}');
    name.chars().take(100).collect()
}

fn calls(text: &[u8]) -> Vec<(String, Vec<String>)> {
    let (mut calls, mut name, mut args, mut depth) =
        (Vec::new(), String::new(), Vec::new(), 0_usize);
    for token in TOKEN.find_iter(text) {
        let token = String::from_utf8_lossy(token.as_bytes());
        match (&*token, depth) {
            ("(", _) => depth += 1,
            (")", 1) => {
                depth = 0;
                calls.push((std::mem::take(&mut name), std::mem::take(&mut args)));
            }
            (")", _) => depth = depth.saturating_sub(1),
            (word, 0) => name = word.to_ascii_lowercase(),
            (word, _) => args.push(word.trim_matches('"').to_owned()),
        }
    }
    calls
}
