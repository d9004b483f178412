//! All that detection reads of a machine: files, variables, tools and NVML. It can note what it reads in a
//! [`Capture`], and can answer from one in place of a machine.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use parking_lot::Mutex;

use super::capture::Capture;
use super::nvidia::{Card, Status};
use super::nvml;
use crate::tool::{self, Answer};
use crate::{blocking, files, platform};

/// Linux's error numbers for a device file that a cgroup refuses, that does not exist, and that is another group's.
pub(super) const NOT_PERMITTED: i32 = 1;
pub(super) const NOT_FOUND: i32 = 2;
pub(super) const ACCESS_DENIED: i32 = 13;

#[derive(Clone)]
pub(crate) struct System {
    root: PathBuf,
    mode: Mode,
    nvml: Arc<OnceLock<nvml::Library>>,
}

#[derive(Clone)]
enum Mode {
    Live,
    Recording(Arc<Mutex<Capture>>),
    Replaying(Arc<Capture>),
}

impl System {
    /// The machine whose `sys`, `dev` and other folders are in `root`.
    pub(crate) fn at(root: &Path) -> Self {
        Self {
            // On Windows, the real path of `/` is one drive's alone.
            root: (root.parent().and_then(|_| platform::real_path(root).ok()))
                .unwrap_or_else(|| root.to_owned()),
            mode: Mode::Live,
            nvml: Arc::default(),
        }
    }

    pub(crate) fn recording(root: &Path) -> Self {
        Self {
            mode: Mode::Recording(Arc::default()),
            ..Self::at(root)
        }
    }

    pub(crate) fn replaying(capture: Capture) -> Self {
        Self {
            mode: Mode::Replaying(Arc::new(capture)),
            ..Self::at(Path::new("/"))
        }
    }

    /// What has been read so far, if it is recording.
    pub(crate) fn recorded(&self) -> Option<Capture> {
        match &self.mode {
            Mode::Recording(capture) => Some(capture.lock().clone()),
            _ => None,
        }
    }

    pub(super) fn path(&self, below_root: &str) -> PathBuf {
        self.root.join(below_root)
    }

    /// Whether this process's variables and NVML describe the machine. They say nothing of a tree in some folder.
    pub(super) fn is_whole_machine(&self) -> bool {
        self.root == Path::new("/")
    }

    /// A file's text, without the space around it.
    pub(super) fn text(&self, path: impl AsRef<Path>) -> Option<String> {
        let path = path.as_ref();
        if let Some(capture) = self.replayed() {
            return capture.files.get(path)?.clone();
        }
        let bytes = fs::read(path).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches('\u{feff}').trim().to_owned();
        self.note(|capture| capture.files.insert(self.name(path), Some(text.clone())));
        Some(text)
    }

    pub(super) fn exists(&self, path: impl AsRef<Path>) -> bool {
        let path = path.as_ref();
        if let Some(capture) = self.replayed() {
            return capture.files.keys().any(|file| file.starts_with(path));
        }
        let exists = path.exists();
        if exists {
            self.note_name(path);
        }
        exists
    }

    /// The entries of `folder` whose names start with `prefix`, in order.
    pub(super) fn entries(&self, folder: impl AsRef<Path>, prefix: &str) -> Vec<PathBuf> {
        let folder = folder.as_ref();
        let names = match self.replayed() {
            Some(capture) => (capture.files.keys())
                .filter_map(|file| Some(file.strip_prefix(folder).ok()?.iter().next()?.to_owned()))
                .dedup()
                .collect_vec(),
            None => (fs::read_dir(folder).into_iter().flatten().flatten())
                .map(|entry| entry.file_name())
                .collect(),
        };
        let paths = names
            .into_iter()
            .filter(|name| name.to_string_lossy().starts_with(prefix))
            // Shorter names first, so that 2 comes before 10.
            .sorted_by_key(|name| (name.len(), name.clone()))
            .map(|name| folder.join(name));
        paths.inspect(|path| self.note_name(path)).collect()
    }

    /// Where a path leads, if anywhere.
    pub(super) fn real_path(&self, path: &Path) -> Option<PathBuf> {
        if let Some(capture) = self.replayed() {
            let itself = || self.exists(path).then(|| path.to_owned());
            return capture.links.get(path).cloned().or_else(itself);
        }
        let real = platform::real_path(path).ok()?;
        self.note_name(path);
        if real != path {
            self.note(|capture| capture.links.insert(self.name(path), self.name(&real)));
        }
        Some(real)
    }

    /// Opens a device file as a job's runtime would. Asking for its permissions would miss a cgroup's refusal.
    /// The error is the system's number for it.
    pub(super) fn try_opening(&self, device: &Path) -> Result<(), i32> {
        if let Some(capture) = self.replayed() {
            return match capture.refusals.get(device) {
                Some(code) => Err(*code),
                None if self.exists(device) => Ok(()),
                None => Err(NOT_FOUND),
            };
        }
        let opened = fs::File::options().read(true).write(true).open(device);
        let code = opened.err().and_then(|error| error.raw_os_error());
        match code {
            Some(code) => self.note(|capture| capture.refusals.insert(self.name(device), code)),
            None => self.note_name(device),
        }
        code.map_or(Ok(()), Err)
    }

    pub(super) fn variable(&self, name: &str) -> Option<String> {
        if let Some(capture) = self.replayed() {
            return capture.variables.get(name).cloned();
        }
        let value = std::env::var(name).ok()?;
        self.note(|capture| capture.variables.insert(name.to_owned(), value.clone()));
        Some(value)
    }

    /// Where a program is on PATH.
    pub(super) fn program(&self, name: &str) -> Option<PathBuf> {
        if let Some(capture) = self.replayed() {
            return capture.programs.get(name).cloned();
        }
        let path = which::which(name).ok()?;
        self.note(|capture| capture.programs.insert(name.to_owned(), path.clone()));
        Some(path)
    }

    /// `None` if the tool is not installed.
    pub(super) async fn ask(&self, program: impl AsRef<Path>, args: &[&str]) -> Option<Answer> {
        let env = tool::public_env().collect();
        self.ask_with(env, program.as_ref(), args).await
    }

    pub(super) async fn ask_with(
        &self,
        env: tool::Env,
        program: &Path,
        args: &[&str],
    ) -> Option<Answer> {
        let name = files::text(&self.name(program));
        let line = [name.as_str()].iter().chain(args).join(" ");
        if let Some(capture) = self.replayed() {
            return capture.commands.get(&line).cloned();
        }
        let answer = tool::ask_with(env, program, args).await?;
        self.note(|capture| capture.commands.insert(line, answer.clone()));
        Some(answer)
    }

    /// `None` unless NVML is installed and describes every card.
    pub(super) async fn nvml_cards(&self) -> Option<Vec<Card>> {
        if let Some(capture) = self.replayed() {
            return capture.nvml_cards.clone();
        }
        let opening = tokio::time::timeout(tool::PATIENCE, blocking(nvml::Library::open));
        let (library, cards) = opening.await.ok()??;
        self.nvml.set(library).ok()?;
        self.note(|capture| capture.nvml_cards.replace(cards.clone()));
        Some(cards)
    }

    /// How a card is doing, if NVML found it. `reader` is the id of the card, or of one of its slices.
    pub(super) async fn nvml_status(&self, uuid: &str, reader: &str) -> Option<Status> {
        if let Some(capture) = self.replayed() {
            return capture.nvml_statuses.get(uuid).cloned();
        }
        let (nvml, card, reader) = (self.nvml.clone(), uuid.to_owned(), reader.to_owned());
        let status = blocking(move || Some(nvml.get()?.status(&card, &reader))).await?;
        self.note(|capture| capture.nvml_statuses.insert(uuid.into(), status.clone()));
        Some(status)
    }

    fn replayed(&self) -> Option<&Capture> {
        match &self.mode {
            Mode::Replaying(capture) => Some(capture),
            _ => None,
        }
    }

    fn note<T>(&self, write: impl FnOnce(&mut Capture) -> T) {
        if let Mode::Recording(capture) = &self.mode {
            write(&mut capture.lock());
        }
    }

    /// Notes that something exists, without its text.
    fn note_name(&self, path: &Path) {
        self.note(|capture| capture.files.entry(self.name(path)).or_default().is_some());
    }

    /// A path as it would be if the root were `/`.
    fn name(&self, path: &Path) -> PathBuf {
        match path.strip_prefix(&self.root) {
            Ok(below) => Path::new("/").join(below),
            Err(_) => path.to_owned(),
        }
    }
}
