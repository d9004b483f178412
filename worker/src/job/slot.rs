//! A slot is a folder for one job's passing files, and the keeper that starts it. Both serve job after job, so that a
//! job costs no process but its own.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::script;
use crate::files::{self, Storage};
use crate::keeper::Keeper;
use crate::{blocking, platform};

const WORK: &str = "work";

pub(crate) struct Slots {
    folder: PathBuf,
    made: AtomicU64,
    idle: Mutex<Vec<Slot>>,
}

pub(crate) struct Slot {
    pub folder: PathBuf,
    pub(super) keeper: Option<Keeper>,
    /// Nothing that a fork's job has touched serves another.
    single_use: bool,
}

impl Slots {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            made: AtomicU64::new(0),
            idle: Mutex::default(),
        }
    }

    pub(crate) fn take(&self, for_fork: bool) -> io::Result<Slot> {
        if !for_fork && let Some(slot) = self.idle.lock().pop() {
            return Ok(slot);
        }
        let folder = self
            .folder
            .join(self.made.fetch_add(1, Ordering::Relaxed).to_string());
        files::make_folder(&folder, for_fork)?;
        Ok(Slot {
            folder,
            keeper: None,
            single_use: for_fork,
        })
    }

    pub(crate) async fn give_back(&self, slot: Slot, storage: &Storage) {
        let folder = slot.folder.clone();
        let emptied = blocking(move || clear(&folder)).await;
        if emptied.is_ok() && !slot.single_use {
            self.idle.lock().push(slot);
        } else if emptied
            .and_then(|()| fs::remove_dir_all(&slot.folder))
            .is_err()
        {
            storage.discard(&slot.folder);
        }
    }

    /// An idle worker then has no process but its own.
    pub(crate) fn close_idle(&self) {
        self.idle
            .lock()
            .iter_mut()
            .for_each(|slot| slot.keeper = None);
    }
}

/// Leaves only what the next job would make again, the first script's file and the empty folder for jobs without a
/// checkout: on ext4, making each costs a tenth of a short job's time.
fn clear(slot: &Path) -> io::Result<()> {
    let empty = |folder: &Path| {
        platform::set_mode(folder, 0o755)?;
        fs::read_dir(folder)?.try_for_each(|entry| files::remove(&entry?.path()))
    };
    for entry in fs::read_dir(slot)? {
        let entry = entry?;
        let (name, found) = (entry.file_name(), entry.metadata()?);
        let can_be_written_over = found.is_file()
            && platform::inode(&entry.path(), &found)?.links == 1
            && platform::mode(&found) & 0o600 == 0o600;
        let stays = (name == WORK && found.is_dir() && empty(&entry.path()).is_ok())
            || (name == *script::file_name(0) && can_be_written_over);
        if !stays {
            files::remove(&entry.path())?;
        }
    }
    Ok(())
}

impl Slot {
    /// An empty folder, for a job without a checkout.
    pub(super) fn work_folder(&self) -> io::Result<PathBuf> {
        let folder = self.folder.join(WORK);
        fs::create_dir_all(&folder).map(|()| folder)
    }

    /// Put it back in [`Self::keeper`] once its job has ended in good order.
    pub(super) fn take_keeper(&mut self, program: &Path) -> io::Result<Keeper> {
        let alive = self
            .keeper
            .take()
            .and_then(|mut keeper| keeper.is_alive().then_some(keeper));
        alive.map_or_else(|| Keeper::spawn(program), Ok)
    }
}

#[cfg(test)]
mod tests {
    use weft_pipelines::Spec;

    use super::*;

    #[test]
    fn a_script_is_whole_and_its_own_whatever_the_last_job_did_to_its_file() {
        let tamperings: [fn(&Path, &Path) -> io::Result<()>; 4] = [
            |_, _| Ok(()),
            |script, other| {
                fs::remove_file(script).and_then(|()| std::os::unix::fs::symlink(other, script))
            },
            |script, other| fs::remove_file(script).and_then(|()| fs::hard_link(other, script)),
            |script, _| fs::remove_file(script).and_then(|()| fs::create_dir(script)),
        ];
        for tamper in tamperings {
            let (slot, other) = (
                tempfile::tempdir().unwrap(),
                tempfile::NamedTempFile::new().unwrap(),
            );
            let write = |run: &str| {
                script::write(
                    &Spec {
                        run: vec![run.into()],
                        ..Spec::default()
                    },
                    slot.path(),
                )
            };
            let file = slot.path().join(script::file_name(0));
            write("a long script").unwrap();
            tamper(&file, other.path()).unwrap();
            clear(slot.path()).unwrap();
            write("short").unwrap();
            assert_eq!(
                [&file, other.path()].map(|path| fs::read_to_string(path).unwrap()),
                ["short", ""]
            );
        }
    }
}
