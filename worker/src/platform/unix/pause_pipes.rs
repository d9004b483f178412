//! The two named pipes through which a job's shell says how a script ended, and hears whether to go on.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use nix::sys::stat::Mode;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;

pub(crate) struct PausePipes {
    pub exits_path: PathBuf,
    pub answers_path: PathBuf,
    exits: pipe::Receiver,
    answers: pipe::Sender,
}

impl PausePipes {
    /// Makes the pipes in a folder that the job can use.
    pub(crate) fn open(folder: &Path) -> io::Result<Self> {
        let make = |path: &Path| {
            nix::unistd::mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR)?;
            // With both of its ends open here, opening a pipe blocks nobody.
            File::options().read(true).write(true).open(path)
        };
        let [exits_path, answers_path] = ["exits", "answers"].map(|name| folder.join(name));
        Ok(Self {
            exits: pipe::Receiver::from_file(make(&exits_path)?)?,
            answers: pipe::Sender::from_file(make(&answers_path)?)?,
            exits_path,
            answers_path,
        })
    }

    pub(crate) async fn read_exit(&mut self, line: &mut [u8]) -> io::Result<usize> {
        self.exits.read(line).await
    }

    pub(crate) async fn write_answer(&mut self, line: &[u8]) -> io::Result<()> {
        self.answers.write_all(line).await
    }
}
