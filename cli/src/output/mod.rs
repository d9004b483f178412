//! What commands print. Results go to standard output, and all else to standard error.

pub(crate) mod benchmarks;
mod findings;
mod grid;
pub(crate) mod kernels;
mod list;
pub(crate) mod pick;
pub(crate) mod plan;
pub(crate) mod release;
pub(crate) mod run;
pub(crate) mod style;
mod table;
mod text;

use std::fmt::Display;
use std::io::{self, Write};

pub(crate) use list::warning;
use serde::Serialize;
pub(crate) use table::Table;
pub(crate) use text::{Lines, Text, ago, count, declared, span, words};

#[derive(clap::Args, Clone, Copy)]
pub(crate) struct Format {
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Format {
    /// Prints `value` as JSON, or as `for_people` words it.
    pub(crate) fn show<'a, T: Serialize, D: Display>(
        self,
        value: &'a T,
        for_people: impl FnOnce(&'a T) -> D,
    ) -> io::Result<()> {
        if self.json {
            json(value)
        } else {
            line(for_people(value).to_string().trim_end())
        }
    }
}

/// Colours are left out off a terminal. A reader that has seen enough, such as `head`, is no error.
pub(crate) fn print(text: impl Display) -> io::Result<()> {
    let mut out = anstream::stdout().lock();
    unless_closed(
        out.write_all(text.to_string().as_bytes())
            .and_then(|()| out.flush()),
    )
    .map(drop)
}

pub(crate) fn line(text: impl Display) -> io::Result<()> {
    print(format_args!("{text}\n"))
}

pub(crate) fn json(value: &impl Serialize) -> io::Result<()> {
    let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let written = serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from);
    unless_closed(
        written
            .and_then(|()| writeln!(out))
            .and_then(|()| out.flush()),
    )
    .map(drop)
}

/// Prints `content` untouched, and tells whether anyone is still reading.
pub(crate) fn bytes(content: &[u8]) -> io::Result<bool> {
    let mut out = io::stdout().lock();
    unless_closed(out.write_all(content).and_then(|()| out.flush()))
}

/// A line on standard error.
pub(crate) fn note(text: impl Display) {
    let _ = anstream::stderr().write_all(format!("{text}\n").as_bytes());
}

fn unless_closed(written: io::Result<()>) -> io::Result<bool> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        other => other.map(|()| true),
    }
}
