//! The named pipe through which a job's helper says how a script ended, and hears whether to go on.

use std::io;
use std::path::{Path, PathBuf};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::windows::named_pipe::{NamedPipeServer, ServerOptions};

pub(crate) struct PausePipes {
    pub exits_path: PathBuf,
    /// The same pipe, which carries both ways.
    pub answers_path: PathBuf,
    pipe: NamedPipeServer,
    is_connected: bool,
}

impl PausePipes {
    /// Windows keeps pipes in no folder.
    pub(crate) fn open(_: &Path) -> io::Result<Self> {
        let path = PathBuf::from(format!(r"\\.\pipe\weft-{:032x}", fastrand::u128(..)));
        Ok(Self {
            pipe: ServerOptions::new()
                .first_pipe_instance(true)
                .create(&path)?,
            exits_path: path.clone(),
            answers_path: path,
            is_connected: false,
        })
    }

    /// Waits for ever if the job has gone, as on Unix: its keeper tells of that.
    pub(crate) async fn read_exit(&mut self, line: &mut [u8]) -> io::Result<usize> {
        if !self.is_connected {
            self.pipe.connect().await?;
            self.is_connected = true;
        }
        match self.pipe.read(line).await {
            Ok(length @ 1..) => Ok(length),
            _ => std::future::pending().await,
        }
    }

    pub(crate) async fn write_answer(&mut self, line: &[u8]) -> io::Result<()> {
        // A job that has been ended meanwhile needs no answer.
        self.pipe.write_all(line).await.ok();
        Ok(())
    }
}
