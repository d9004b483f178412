//! Turns a job's `run` and `shell` into files and one command.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use itertools::Itertools;
use weft_pipelines::Spec;

use crate::files;

const BASH: [&str; 3] = ["bash", "-eo", "pipefail"];
/// Many small images have no bash.
const BASH_OR_SH: &str =
    r#"if command -v bash >/dev/null; then exec bash -eo pipefail "$0"; else exec sh -e "$0"; fi"#;
/// Stands for the script's file in `shell`.
const PLACEHOLDER: &str = "{0}";

/// Writes the scripts to `folder`, and gives the command of each.
pub(super) fn write(spec: &Spec, folder: &Path) -> io::Result<Vec<Vec<String>>> {
    let write = |(number, script): (usize, &String)| {
        let file = folder.join(file_name(number));
        // Written over, not emptied first: ext4 would then flush it to disk on closing.
        let mut content = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(&file)?;
        content.write_all(script.as_bytes())?;
        content.set_len(script.len() as u64)?;
        Ok(command(
            spec.shell.as_deref(),
            spec.image.is_some(),
            files::text(&file),
        ))
    };
    spec.run.iter().enumerate().map(write).collect()
}

pub(super) fn file_name(index: usize) -> String {
    format!("script-{}", index + 1)
}

fn command(shell: Option<&str>, in_image: bool, file: String) -> Vec<String> {
    let words = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect();
    let mut argv: Vec<String> = match shell.map(str::trim) {
        None if in_image => words(&["/bin/sh", "-c", BASH_OR_SH]),
        // Named alone, a shell stops at the first failure too: a script that carries on would pass by its last line.
        None | Some("bash") => words(&BASH),
        Some(shell @ ("sh" | "dash" | "zsh" | "/bin/sh" | "/bin/bash")) => words(&[shell, "-e"]),
        Some(shell) => shlex::split(shell).unwrap_or_else(|| words(&[shell])),
    };
    if argv.iter().any(|word| word.contains(PLACEHOLDER)) {
        return argv
            .iter()
            .map(|word| word.replace(PLACEHOLDER, &file))
            .collect();
    }
    argv.push(file);
    argv
}

/// One command that runs them all until one fails. What an early script leaves running is still there for the next.
pub(super) fn chain(mut commands: Vec<Vec<String>>) -> Vec<String> {
    if commands.len() == 1 {
        commands.remove(0)
    } else {
        vec!["/bin/sh".into(), "-c".into(), line(&commands)]
    }
}

/// The same, as a line of shell.
pub(super) fn line(commands: &[Vec<String>]) -> String {
    let quoted = |argv: &Vec<String>| argv.iter().map(|word| quote(word)).join(" ");
    [":".to_owned()]
        .into_iter()
        .chain(commands.iter().map(quoted))
        .join(" && ")
}

pub(crate) fn quote(word: &str) -> String {
    // It refuses only NUL, which no command can hold anyway.
    shlex::Quoter::new()
        .allow_nul(true)
        .quote(word)
        .unwrap_or_default()
        .into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_goes_last_or_where_the_shell_says() {
        let of = |shell| command(shell, false, "a b".to_owned());
        assert_eq!(of(None), ["bash", "-eo", "pipefail", "a b"]);
        assert_eq!(of(Some("sh")), ["sh", "-e", "a b"]);
        assert_eq!(of(Some("python3 -u")), ["python3", "-u", "a b"]);
        assert_eq!(
            of(Some("cmake -P {0} --verbose")),
            ["cmake", "-P", "a b", "--verbose"]
        );
    }
}
