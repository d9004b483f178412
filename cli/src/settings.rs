//! Settings that come from the environment and from files.

use std::env;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use secrecy::SecretString;

use crate::exit::Failure;
use crate::platform;

pub(crate) const MAX_SECRET_BYTES: usize = 64 << 10;

/// Parses the command line. An empty variable counts as unset, since that is how CI systems and Compose leave one out.
pub(crate) fn parse<T: clap::FromArgMatches>(command: clap::Command) -> T {
    fn less_empty_variables(command: clap::Command) -> clap::Command {
        let is_empty = |arg: &clap::Arg| {
            arg.get_env()
                .and_then(env::var_os)
                .is_some_and(|value| value.is_empty())
        };
        command
            .mut_args(|arg| if is_empty(&arg) { arg.env(None) } else { arg })
            .mut_subcommands(less_empty_variables)
    }
    T::from_arg_matches(&less_empty_variables(command).get_matches())
        .unwrap_or_else(|error| error.exit())
}

/// The variable `name`, or the content of the file that `name_FILE` names. An empty variable counts as unset.
pub(crate) fn secret(name: &str) -> Result<Option<SecretString>, Failure> {
    let variable = |name: &str| env::var_os(name).filter(|value| !value.is_empty());
    let text = match (variable(name), variable(&format!("{name}_FILE"))) {
        (None, None) => return Ok(None),
        (Some(_), Some(_)) => {
            return Err(Failure::usage(format!(
                "{name} and {name}_FILE are both set; unset one"
            )));
        }
        (Some(value), None) => value
            .into_string()
            .map_err(|_| Failure::usage(format!("{name} is not UTF-8")))?,
        (None, Some(path)) => read_file(Path::new(&path), MAX_SECRET_BYTES)?,
    };
    match text.trim() {
        "" => Err(Failure::usage(format!(
            "{name} is blank, or the file in {name}_FILE is"
        ))),
        text => Ok(Some(text.into())),
    }
}

/// A secret from standard input. At a terminal it is asked for, and not shown.
pub(crate) fn ask_secret(what: &str) -> Result<SecretString, Failure> {
    let terminal = console::Term::stderr();
    let text = if io::stdin().is_terminal() && terminal.is_term() {
        terminal
            .write_str(&format!("{what}: "))
            .and_then(|()| terminal.read_secure_line())
    } else {
        read_text(io::stdin(), MAX_SECRET_BYTES)
    };
    let text =
        text.map_err(|error| Failure::usage(format!("cannot read standard input: {error}")))?;
    match as_meant(&text) {
        "" => Err(Failure::usage(
            "standard input is empty; the secret comes from there",
        )),
        secret => Ok(secret.into()),
    }
}

/// One line loses the newline that `echo` or an editor gave it. Several stay as they are: a key needs its last.
fn as_meant(text: &str) -> &str {
    let line = text.trim_end_matches(['\r', '\n']);
    if line.contains('\n') { text } else { line }
}

pub(crate) fn read_file(path: &Path, limit: usize) -> Result<String, Failure> {
    let text = File::open(path).and_then(|file| read_text(file, limit));
    text.map_err(|error| Failure::usage(format!("cannot read {}: {error}", path.display())))
}

/// UTF-8, or what a byte order mark says.
fn read_text(source: impl Read, limit: usize) -> io::Result<String> {
    let mut bytes = Vec::new();
    if source.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
        return Err(io::Error::other(format!(
            "it is larger than {} KiB",
            limit >> 10
        )));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(io::Error::other("it is not UTF-8 or UTF-16 text")),
    }
}

/// Where `service` keeps its data unless told otherwise.
pub(crate) fn data_home(service: &str) -> Result<PathBuf, Failure> {
    let folder = platform::data_folder()
        .ok_or_else(|| Failure::usage("HOME is not set; give --data-dir"))?;
    Ok(folder.join("weft").join(service))
}

/// Where the login is kept.
pub(crate) fn config_home() -> Option<PathBuf> {
    Some(platform::config_folder()?.join("weft"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_secret_of_one_line_loses_its_newline() {
        assert_eq!(
            ["key\r\n", " key ", "a\nb\n"].map(as_meant),
            ["key", " key ", "a\nb\n"]
        );
    }

    #[test]
    fn text_reads_the_same_however_it_was_saved() {
        for saved in [
            &b"k\xc3\xa9y"[..],
            b"\xef\xbb\xbfk\xc3\xa9y",
            b"\xff\xfek\0\xe9\0y\0",
        ] {
            assert_eq!(read_text(saved, 1024).unwrap(), "kéy");
        }
        assert!(
            read_text(&b"k\xe9y"[..], 1024)
                .unwrap_err()
                .to_string()
                .contains("not UTF-8")
        );
        assert_eq!(
            read_text(io::repeat(b'a'), 1024).unwrap_err().to_string(),
            "it is larger than 1 KiB"
        );
    }
}
