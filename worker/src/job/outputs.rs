//! Reads the file that a job knows as `$WEFT_OUTPUT`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::Path;

use weft_model::outputs::{self, MAX_BYTES, Outputs};

use super::Fault;
use super::mask::Masker;
use crate::platform;

/// Call it once the job's processes are gone. Most jobs never make the file.
pub(super) fn read(path: &Path, secrets: &BTreeMap<String, String>) -> Result<Outputs, Fault> {
    let content = match read_plain_file(path, MAX_BYTES) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Outputs::new()),
        Err(error) => return Err(unreadable(error)),
        Ok(None) => {
            let why = "$WEFT_OUTPUT is not a plain file; append to it, as in `echo KEY=VALUE >> \"$WEFT_OUTPUT\"`";
            return Err(Fault::Job(why.to_owned()));
        }
        Ok(Some(content)) => content,
    };
    let outputs = outputs::parse(&content).map_err(|invalid| Fault::Job(invalid.to_string()))?;
    refuse_secrets(&outputs, secrets).map(|()| outputs)
}

/// Reads a file that a job has written, up to one byte more than `limit`. `None` if it is not a plain file: a link would
/// have the worker read what the job may not, and a pipe or a device could hang it.
pub(super) fn read_plain_file(path: &Path, limit: usize) -> io::Result<Option<Vec<u8>>> {
    let found = fs::symlink_metadata(path)?;
    if !found.is_file() || platform::inode(path, &found)?.links != 1 {
        return Ok(None);
    }
    let mut content = Vec::new();
    let file = platform::open_untrusted(path)?;
    file.take(limit as u64 + 1).read_to_end(&mut content)?;
    Ok(Some(content))
}

fn unreadable(error: io::Error) -> Fault {
    Fault::Job(format!("$WEFT_OUTPUT cannot be read: {error}"))
}

/// Outputs are stored, and reach jobs that were not given the secret.
fn refuse_secrets(outputs: &Outputs, secrets: &BTreeMap<String, String>) -> Result<(), Fault> {
    // Keys come first, since the reason for a value quotes its key.
    let keys = outputs.keys().map(|key| (key, None));
    let values = outputs.iter().map(|(key, value)| (value, Some(key)));
    let mut finders = Vec::new();
    for (name, secret) in secrets {
        finders.extend(Masker::new([secret])?.map(|masker| (name, masker)));
    }
    for (text, key) in keys.chain(values) {
        if let Some((name, _)) = finders.iter().find(|(_, masker)| masker.would_hide(text)) {
            let place = key.map_or("a key in $WEFT_OUTPUT".to_owned(), |key| {
                format!("the output `{key}`")
            });
            return Err(Fault::Job(format!(
                "{place} holds the secret {name}; list that in the `secrets` of the job that needs it"
            )));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs::File;

    use nix::sys::stat::Mode;

    use super::*;

    fn after(job: impl FnOnce(&Path, &Path) -> io::Result<()>) -> Result<Outputs, String> {
        let folder = tempfile::tempdir().unwrap();
        let [path, other] = ["output", "other"].map(|name| folder.path().join(name));
        fs::write(&other, "private=1").unwrap();
        job(&path, &other).unwrap();
        let secrets = [("KEY".to_owned(), "correct-horse\n".to_owned())].into();
        read(&path, &secrets).map_err(|fault| match fault {
            Fault::Job(why) => why,
            other => panic!("{other:?}"),
        })
    }

    #[test]
    fn only_a_plain_file_is_read() {
        assert_eq!(after(|_, _| Ok(())), Ok(Outputs::new()));
        assert_eq!(after(|path, _| fs::write(path, "a=1")).unwrap()["a"], "1");
        for refused in [
            after(|path, other| std::os::unix::fs::symlink(other, path)),
            after(|path, other| fs::hard_link(other, path)),
            after(|path, _| fs::create_dir(path)),
            after(|path, _| Ok(nix::unistd::mkfifo(path, Mode::S_IRWXU)?)),
        ] {
            assert!(refused.unwrap_err().contains("not a plain file"));
        }
        let huge = after(|path, _| File::create(path)?.set_len(1 << 40));
        assert!(huge.unwrap_err().contains("more than 64 KiB"));
    }

    #[test]
    fn a_secret_is_refused_and_never_quoted() {
        for content in [
            "url=https://correct-horse@host",
            "correct-horse=correct-horse",
        ] {
            let why = after(|path, _| fs::write(path, content)).unwrap_err();
            assert!(
                why.contains("the secret KEY") && !why.contains("horse"),
                "{why}"
            );
        }
    }
}
