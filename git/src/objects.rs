//! Reads any number of objects through one `git cat-file`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout};

use crate::command::Running;
use crate::{Error, Repository, Result, Sha};

/// So few object ids always fit in a pipe, so asking never waits for an answer to be read.
const REQUESTS_AT_ONCE: usize = 60;

pub(crate) struct Objects {
    process: Running,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

pub(crate) struct Object {
    pub(crate) id: Sha,
    pub(crate) is_blob: bool,
    /// At most as many bytes as were asked for.
    pub(crate) bytes: Vec<u8>,
}

impl Repository {
    pub(crate) fn objects(&self) -> Result<Objects> {
        let cat_file = self
            .git("cat-file")
            .args(["--batch", "--follow-symlinks"])
            .with_bounded_memory();
        let (process, requests, answers) = cat_file.spawn()?;
        Ok(Objects {
            process,
            requests,
            answers: BufReader::with_capacity(1 << 16, answers),
        })
    }
}

impl Objects {
    /// The first `limit` bytes of an object, named as `ID` or `COMMIT:PATH`.
    pub(crate) fn read(&mut self, name: &str, limit: usize) -> Result<Option<Object>> {
        if name.contains(['\n', '\0']) {
            return Ok(None);
        }
        self.ask(&format!("{name}\n"))?;
        self.answer(limit)
    }

    pub(crate) fn tree(&mut self, commit: &Sha) -> Result<Sha> {
        let tree = self.read(&format!("{commit}^{{tree}}"), 0)?;
        tree.map(|tree| tree.id)
            .ok_or_else(|| Error::Missing(format!("commit {commit}")))
    }

    /// Gives `each` the position and the first `limit` bytes of every object, all of which must exist.
    pub(crate) fn read_all(
        &mut self,
        ids: &[&str],
        limit: usize,
        mut each: impl FnMut(usize, &[u8]),
    ) -> Result<()> {
        let mut missing = None;
        for (batch, ids) in ids.chunks(REQUESTS_AT_ONCE).enumerate() {
            self.ask(&(ids.join("\n") + "\n"))?;
            for (offset, id) in ids.iter().enumerate() {
                match self.answer(limit)? {
                    Some(object) => each(batch * REQUESTS_AT_ONCE + offset, &object.bytes),
                    None => missing = Some(Error::Missing(format!("object {id}"))),
                }
            }
        }
        missing.map_or(Ok(()), Err)
    }

    fn ask(&mut self, requests: &str) -> Result<()> {
        self.requests
            .write_all(requests.as_bytes())
            .map_err(|_| self.why_it_ended())
    }

    fn answer(&mut self, limit: usize) -> Result<Option<Object>> {
        let mut header = String::new();
        if self.answers.read_line(&mut header)? == 0 {
            return Err(self.why_it_ended());
        }
        let words: Vec<&str> = header.split_whitespace().collect();
        let Some(size) = words.last().and_then(|size| size.parse::<u64>().ok()) else {
            return Ok(None);
        };
        let wanted = size.min(limit as u64);
        let mut bytes = Vec::with_capacity(wanted as usize);
        let kept = (&mut self.answers).take(wanted).read_to_end(&mut bytes)? as u64;
        let skipped = io::copy(
            &mut (&mut self.answers).take(size - wanted + 1),
            &mut io::sink(),
        )?;
        match words[..] {
            _ if kept + skipped <= size => Err(self.why_it_ended()),
            [id, kind, _] => Ok(Some(Object {
                id: id.parse()?,
                is_blob: kind == "blob",
                bytes,
            })),
            // A link that leads nowhere, or out of the repository.
            _ => Ok(None),
        }
    }

    fn why_it_ended(&mut self) -> Error {
        self.process
            .finish()
            .err()
            .unwrap_or_else(|| Error::Unexpected("cat-file ended early".to_owned()))
    }
}
