//! Runs a job's scripts one after another. On Unix `/bin/sh` does that, and here the keeper's helper process.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::{Deserialize, Serialize};
use weft_pipelines::Spec;

use crate::job::pauses::Pauses;
use crate::job::steps::Steps;
use crate::keeper::Launch;
use crate::platform::windows_shells::Interpreter;

/// Starts a command whose other word is a [`Chain`]. No program can have this name.
const CHAIN: &str = "<chain>";
/// Starts a command whose other words are a file, and a command that prints to it.
const REDIRECT: &str = "<redirect>";
/// As a Unix shell exits when it cannot start a program.
const NOT_STARTED: i32 = 127;

#[derive(Serialize, Deserialize)]
struct Chain {
    commands: Vec<Vec<String>>,
    /// How the marks around each script start, for a job with named steps.
    mark: Option<String>,
    /// Where to ask the worker, after each script but the last, whether the next one runs.
    pause_pipe: Option<PathBuf>,
}

/// Writes the scripts to `folder`, and gives the command of each.
pub(crate) fn write(spec: &Spec, folder: &Path) -> io::Result<Vec<Vec<String>>> {
    let shell = interpreter(spec)?;
    let scripts = spec.run.iter().enumerate();
    scripts
        .map(|(index, script)| {
            shell.write(script, &folder.join(crate::job::script::file_name(index)))
        })
        .collect()
}

/// Writes the script of `split` to `folder`, and gives a command that sends what it prints to `list`. Its errors still go
/// to the log.
pub(crate) fn write_listing(spec: &Spec, folder: &Path, list: &Path) -> io::Result<Vec<String>> {
    let script = spec.split.as_deref().unwrap_or_default();
    let argv = interpreter(spec)?.write(script, &folder.join("split"))?;
    Ok([vec![REDIRECT.to_owned(), crate::files::text(list)], argv].concat())
}

fn interpreter(spec: &Spec) -> io::Result<Interpreter> {
    Interpreter::of(spec, |name| {
        which::which_all(name).into_iter().flatten().collect()
    })
}

/// One command that runs them all until one fails. What an early script leaves running is still there for the next.
pub(crate) fn chain(
    mut commands: Vec<Vec<String>>,
    steps: &Steps,
    pauses: Option<&Pauses>,
) -> Vec<String> {
    if commands.len() == 1 && !steps.are_named() {
        return commands.remove(0);
    }
    let chain = Chain {
        commands,
        mark: steps.mark().map(str::to_owned),
        pause_pipe: pauses.map(|pauses| pauses.pipes.exits_path.clone()),
    };
    vec![CHAIN.to_owned(), serde_json::json!(chain).to_string()]
}

/// Runs a command or a chain, and gives its exit code.
pub(super) fn run(launch: &Launch) -> anyhow::Result<i32> {
    let chain: Chain = match &launch.argv[..] {
        [word, chain] if word == CHAIN => serde_json::from_str(chain)?,
        [word, file, argv @ ..] if word == REDIRECT => {
            return Ok(run_one(launch, argv, File::create(file)?.into()));
        }
        argv => return Ok(run_one(launch, argv, Stdio::inherit())),
    };
    let open = |path| File::options().read(true).write(true).open(path);
    let mut worker = chain.pause_pipe.map(open).transpose()?;
    let print_mark = |exit_code| match &chain.mark {
        Some(mark) => write!(io::stdout(), "{mark}{}", Steps::end_of_mark(exit_code))
            .and_then(|()| io::stdout().flush()),
        None => Ok(()),
    };
    let mut code = 0;
    for (index, argv) in chain.commands.iter().enumerate() {
        print_mark(None)?;
        code = run_one(launch, argv, Stdio::inherit());
        print_mark(Some(code))?;
        let goes_on = match worker.as_mut().filter(|_| index + 1 < chain.commands.len()) {
            Some(worker) => may_go_on(worker, code)?,
            None => code == 0,
        };
        if !goes_on {
            anyhow::ensure!(code != 0, "the worker stopped the job between two scripts");
            break;
        }
    }
    Ok(code)
}

fn may_go_on(worker: &mut File, exit_code: i32) -> io::Result<bool> {
    worker.write_all(format!("{exit_code}\n").as_bytes())?;
    let mut answer = [0; 3];
    worker.read_exact(&mut answer)?;
    Ok(answer == *b"go\n")
}

fn run_one(launch: &Launch, argv: &[String], output: Stdio) -> i32 {
    match launch
        .command_for(argv)
        .and_then(|mut command| command.stdout(output).status())
    {
        Ok(status) => status.code().unwrap_or(NOT_STARTED),
        Err(error) => {
            eprintln!("weft: {error}");
            NOT_STARTED
        }
    }
}
