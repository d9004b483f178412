//! Turns a job's `run` and `shell` into files and one command.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use itertools::Itertools;
use weft_pipelines::Spec;

use super::pauses::Pauses;
use super::steps::Steps;
use crate::files;

/// Many small images have no bash.
const BASH_OR_SH: &str =
    r#"if command -v bash >/dev/null; then exec bash -eo pipefail "$0"; else exec sh -e "$0"; fi"#;
/// Stands for the script's file in `shell`.
const PLACEHOLDER: &str = "{0}";

/// Writes the scripts to `folder`, and gives the command of each.
pub(crate) fn write(spec: &Spec, folder: &Path) -> io::Result<Vec<Vec<String>>> {
    let scripts = spec.run.iter().enumerate();
    scripts
        .map(|(number, script)| write_one(spec, script, &folder.join(file_name(number))))
        .collect()
}

/// Writes the script of `split` to `folder`, and gives a command that sends what it prints to `list`. Its errors still go
/// to the log.
pub(crate) fn write_listing(spec: &Spec, folder: &Path, list: &Path) -> io::Result<Vec<String>> {
    let script = spec.split.as_deref().unwrap_or_default();
    let argv = write_one(spec, script, &folder.join("split"))?;
    let redirect = ["/bin/sh", "-c", r#"exec "$@" > "$0""#, &files::text(list)];
    Ok(redirect.map(String::from).into_iter().chain(argv).collect())
}

fn write_one(spec: &Spec, script: &str, file: &Path) -> io::Result<Vec<String>> {
    // Written over, not emptied first: ext4 would then flush it to disk on closing.
    let mut content = File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .open(file)?;
    content.write_all(script.as_bytes())?;
    content.set_len(script.len() as u64)?;
    Ok(command(spec, files::text(file)))
}

pub(crate) fn file_name(index: usize) -> String {
    format!("script-{}", index + 1)
}

fn command(spec: &Spec, file: String) -> Vec<String> {
    let words = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect();
    let shell = spec.shell.as_deref().unwrap_or_default().trim();
    let argv: Vec<String> = match spec.strict_shell() {
        _ if spec.shell.is_none() && spec.image.is_some() => words(&["/bin/sh", "-c", BASH_OR_SH]),
        Some(strict) => words(&strict),
        None => shlex::split(shell).unwrap_or_else(|| words(&[shell])),
    };
    with_file(argv, file)
}

/// Puts the script's file where a shell's command says, or else last.
pub(crate) fn with_file(mut argv: Vec<String>, file: String) -> Vec<String> {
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
pub(crate) fn chain(
    mut commands: Vec<Vec<String>>,
    steps: &Steps,
    pauses: Option<&Pauses>,
) -> Vec<String> {
    if commands.len() == 1 && !steps.are_named() {
        commands.remove(0)
    } else {
        vec![
            "/bin/sh".into(),
            "-c".into(),
            line(&commands, steps, pauses),
        ]
    }
}

/// The same, as a line of shell. With `pauses`, the worker decides after each script whether the next one runs.
pub(super) fn line(commands: &[Vec<String>], steps: &Steps, pauses: Option<&Pauses>) -> String {
    let step = |(index, argv): (usize, &Vec<String>)| {
        let command = steps.around(argv.iter().map(|word| quote(word)).join(" "));
        match pauses {
            Some(pauses) if index + 1 < commands.len() => pauses.after(&command),
            _ => command,
        }
    };
    [":".to_owned()]
        .into_iter()
        .chain(commands.iter().enumerate().map(step))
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

    fn of(shell: Option<&str>) -> Vec<String> {
        command(
            &Spec {
                shell: shell.map(str::to_owned),
                ..Spec::default()
            },
            "a b".to_owned(),
        )
    }

    #[test]
    fn the_file_goes_last_or_where_the_shell_says() {
        assert_eq!(of(None), ["bash", "-eo", "pipefail", "a b"]);
        assert_eq!(of(Some("python3 -u")), ["python3", "-u", "a b"]);
        assert_eq!(
            of(Some("cmake -P {0} --verbose")),
            ["cmake", "-P", "a b", "--verbose"]
        );
    }

    #[test]
    fn a_shell_with_no_flags_stops_at_a_failure_however_it_is_named() {
        for shell in [
            "/bin/bash",
            "/usr/local/bin/bash",
            "/usr/bin/env bash",
            " /opt/bin/bash-5.2 ",
            "zsh",
        ] {
            assert_eq!(
                of(Some(shell)).join(" "),
                format!("{} -eo pipefail a b", shell.trim())
            );
        }
        assert_eq!(of(Some("/usr/bin/sh")), ["/usr/bin/sh", "-e", "a b"]);
        assert_eq!(of(Some("bash {0}")), ["bash", "a b"]);
    }
}
