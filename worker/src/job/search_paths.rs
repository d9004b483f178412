//! `$PATH` in the value of `PATH`, and the same for any other variable whose name ends so.

use std::collections::BTreeMap;

use itertools::Itertools;
use weft_pipelines::{Spec, TextPart};

use super::env::spelling;
use super::script::quote;
use crate::platform::PATH_SEPARATOR;

/// Stands for a reference. No variable can hold it.
const HOLE: char = '\0';

/// A variable whose value names the one that the job would otherwise have had.
pub(super) struct SearchPath {
    pub name: String,
    with_holes: String,
}

impl SearchPath {
    /// Those of a job. `of_run` has the variables that came with its run, in which only the pipeline's own text counts.
    pub(super) fn all_in(spec: &Spec, of_run: &BTreeMap<String, String>) -> Vec<Self> {
        let read = |(name, written): (&String, &String)| {
            let with_holes = match of_run.get(name) {
                Some(filled) => {
                    holes_around_outputs(name, spec.from_outputs.env.get(name)?, filled)?
                }
                None => holes_in(name, written),
            };
            let name = spelling(name);
            with_holes
                .contains(HOLE)
                .then_some(Self { name, with_holes })
        };
        let named = spec
            .env
            .iter()
            .filter(|(name, _)| is_search_path(&spelling(name)));
        named.filter_map(read).collect()
    }

    /// An empty entry would stand for the current folder, so an empty `otherwise` leaves none.
    pub(super) fn value(&self, otherwise: &str) -> String {
        let is_left_empty = |entry: &str| {
            otherwise.is_empty() && !entry.is_empty() && entry.chars().all(|c| c == HOLE)
        };
        let entries = self.with_holes.split(PATH_SEPARATOR);
        entries
            .filter(|entry| !is_left_empty(entry))
            .join(PATH_SEPARATOR)
            .replace(HOLE, otherwise)
    }

    /// Shell code that sets it, for a container, where only the image knows what it would have been.
    pub(super) fn export(&self) -> String {
        let name = &self.name;
        let extended = self
            .with_holes
            .split(HOLE)
            .map(quote)
            .join(&format!("\"${name}\""));
        let alone = quote(&self.value(""));
        format!(
            "if [ -n \"${name}\" ]; then {name}={extended}; else {name}={alone}; fi; export {name}; "
        )
    }
}

fn suits_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Weft's own variables hold inputs and values of the matrix, which are only ever text.
fn is_search_path(name: &str) -> bool {
    name.ends_with("PATH")
        && !name.starts_with("WEFT_")
        && !name.starts_with(|c: char| c.is_ascii_digit())
        && name.chars().all(suits_name)
}

fn holes_in(name: &str, text: &str) -> String {
    let (bare, hole) = (format!("${name}"), HOLE.to_string());
    let text = text.replace(&format!("${{{name}}}"), &hole);
    let mut pieces = text.split(&bare);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| {
        let is_longer_name = piece.starts_with(suits_name);
        done + if is_longer_name { &bare } else { &hole } + piece
    })
}

/// Only the text before the first output and after the last can be told from the outputs once they are filled in.
fn holes_around_outputs(name: &str, parts: &[TextPart], filled: &str) -> Option<String> {
    let [before, after] = [parts.first(), parts.last()].map(|part| match part {
        Some(TextPart::Text(text)) => text.as_str(),
        _ => "",
    });
    let between = filled.strip_prefix(before)?.strip_suffix(after)?;
    Some(holes_in(name, before) + between + &holes_in(name, after))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn spec(name: &str, value: &str) -> Spec {
        Spec {
            env: [(name.to_owned(), value.to_owned())].into(),
            ..Spec::default()
        }
    }

    #[test]
    fn the_worker_and_a_containers_shell_agree_on_the_value() {
        for (written, otherwise, expected) in [
            ("/a:$MY_PATH", "/x:/y z", "/a:/x:/y z"),
            ("${MY_PATH}:/a:$MY_PATH", "/x", "/x:/a:/x"),
            ("/a:$MY_PATH:/b", "", "/a:/b"),
            ("$MY_PATH:/a", "", "/a"),
            ("${MY_PATH}", "", ""),
            (
                "$HOME:$MY_PATHS:$(id)':$MY_PATH",
                "$x",
                "$HOME:$MY_PATHS:$(id)':$x",
            ),
        ] {
            let path = SearchPath::all_in(&spec("MY_PATH", written), &BTreeMap::new()).remove(0);
            assert_eq!(path.value(otherwise), expected);
            let script = path.export() + "printf %s \"$MY_PATH\"";
            let shell = Command::new("/bin/sh")
                .args(["-c", &script])
                .env("MY_PATH", otherwise)
                .output();
            assert_eq!(shell.unwrap().stdout, expected.as_bytes());
        }
    }

    #[test]
    fn nothing_else_is_expanded() {
        for (name, value) in [
            ("FLAGS", "$FLAGS"),
            ("MY_PATH", "$PATH"),
            ("WEFT_INPUT_PATH", "$WEFT_INPUT_PATH"),
        ] {
            assert!(SearchPath::all_in(&spec(name, value), &BTreeMap::new()).is_empty());
        }
    }

    #[test]
    fn an_output_stays_as_it_is_beside_the_pipelines_own_reference() {
        let mut spec = spec("PATH", "${{ needs.tools.bin }}:$PATH");
        let (job, key) = ("tools".to_owned(), "bin".to_owned());
        let parts = vec![
            TextPart::Output { job, key },
            TextPart::Text(":$PATH".to_owned()),
        ];
        spec.from_outputs.env.insert("PATH".to_owned(), parts);
        let of_run = [("PATH".to_owned(), "/$PATH:$PATH".to_owned())].into();
        assert_eq!(
            SearchPath::all_in(&spec, &of_run)[0].value("/bin"),
            "/$PATH:/bin"
        );
    }
}
