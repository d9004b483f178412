//! Turns a script into the files and the command with which one of Windows' shells runs it, and stops at a failure.

mod cmd;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::{fs, io};

use weft_pipelines::Spec;

use crate::files::text;
use crate::job::script::with_file;

/// Runs the script that it is given, and stops at a program that fails.
const STRICT_POWERSHELL: &str = include_str!("strict.ps1");
const POWERSHELL_FLAGS: [&str; 6] = [
    "-NoLogo",
    "-NoProfile",
    "-NonInteractive",
    "-ExecutionPolicy",
    "Bypass",
    "-File",
];

#[derive(Debug, PartialEq)]
pub(super) enum Interpreter {
    /// By this program.
    PowerShell(String),
    Cmd,
    /// A Unix shell, with the flags that stop it at a failure.
    Unix(Vec<String>),
    /// Any other program, and any shell with flags of the pipeline's own. It is started as it is written.
    AsWritten(Vec<String>),
}

impl Interpreter {
    /// `find` gives the places of a program on `PATH`, in order.
    pub(super) fn of(spec: &Spec, find: impl Fn(&str) -> Vec<PathBuf>) -> io::Result<Self> {
        let written = match spec.shell.as_deref().map(str::trim) {
            Some(shell) => shell,
            // `weft exec` runs other systems' cells too.
            None if spec.os != "windows" => "bash",
            None if find("pwsh").is_empty() => "powershell",
            None => "pwsh",
        };
        // A backslash is part of a path, and escapes nothing.
        let words = shlex::split(&written.replace('\\', "/")).filter(|words| !words.is_empty());
        let mut words = words.unwrap_or_else(|| vec![written.to_owned()]);
        let name = name_of(&words[0]);
        if name == "bash" && !words[0].contains('/') {
            words[0] = text(&native_bash(&find)?);
        }
        let strict_flags = Spec {
            shell: Some(name.clone()),
            ..Spec::default()
        };
        Ok(match (name.as_str(), strict_flags.strict_shell()) {
            _ if words.len() > 1 => Self::AsWritten(words),
            ("pwsh" | "powershell", _) => Self::PowerShell(words.remove(0)),
            ("cmd", _) => Self::Cmd,
            (_, Some(strict)) => {
                words.extend(strict.into_iter().skip(1).map(str::to_owned));
                Self::Unix(words)
            }
            (_, None) => Self::AsWritten(words),
        })
    }

    /// Writes a script to files whose names start as `stem` does, and gives the command that runs it.
    pub(super) fn write(&self, script: &str, stem: &Path) -> io::Result<Vec<String>> {
        let save = |extension: &str, content: &str| {
            let file = stem.with_extension(extension);
            fs::write(&file, content).map(|()| text(&file))
        };
        let unix_file = || save("sh", script).map(|file| file.replace('\\', "/"));
        // Without the mark, Windows PowerShell reads a file in the machine's code page.
        let powershell_file = || save("ps1", &format!("\u{feff}{script}"));
        Ok(match self {
            Self::PowerShell(program) => {
                let files = [save("strict.ps1", STRICT_POWERSHELL)?, powershell_file()?];
                let flags = POWERSHELL_FLAGS.map(String::from);
                [program.clone()]
                    .into_iter()
                    .chain(flags)
                    .chain(files)
                    .collect()
            }
            Self::Cmd => {
                save("body.cmd", &cmd::body(script))?;
                vec![save("cmd", &cmd::caller())?]
            }
            Self::Unix(words) => with_file(words.clone(), unix_file()?),
            // These two refuse a file with any other extension.
            Self::AsWritten(words) => {
                let file = match name_of(&words[0]).as_str() {
                    "pwsh" | "powershell" => powershell_file()?,
                    "cmd" => save("cmd", &cmd::with_crlf(script.lines()))?,
                    _ => save("script", script)?,
                };
                with_file(words.clone(), file)
            }
        })
    }
}

/// `pwsh` for `C:/Tools/PWSH.exe`.
fn name_of(program: &str) -> String {
    let name = program.rsplit('/').next().unwrap_or(program).to_lowercase();
    name.trim_end_matches(".exe").to_owned()
}

/// A bash that runs on Windows itself. Windows' own `bash.exe` starts Linux, where a pass would say nothing of Windows.
fn native_bash(find: impl Fn(&str) -> Vec<PathBuf>) -> io::Result<PathBuf> {
    let starts_linux = |path: &PathBuf| {
        let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
        ["system32", "sysnative", "windowsapps"]
            .iter()
            .any(|name| folder.eq_ignore_ascii_case(name))
    };
    let on_path = find("bash").into_iter().filter(|path| !starts_linux(path));
    // Git's installer puts only its folder `cmd` on PATH.
    let beside_git = find("git")
        .into_iter()
        .filter_map(|git| Some(git.parent()?.with_file_name("bin").join("bash.exe")));
    let found = on_path
        .chain(beside_git.filter(|path| path.exists()))
        .next();
    found.ok_or_else(|| {
        io::Error::other(
            "it has no bash, other than WSL's; install Git for Windows, or choose another `shell`",
        )
    })
}
