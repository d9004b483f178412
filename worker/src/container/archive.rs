//! Makes a Docker or OCI archive from a job safe to load.
//!
//! An archive can name its image in several places, and an engine would take that tag from the image that has it. So the
//! engine never sees the job's archive. It gets a new one, in which the job's files have only numbers for names, and
//! whose one manifest is written here.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tar::{EntryType, Header};
use tokio_util::sync::CancellationToken;

use crate::files;
use crate::files::ration::{self, Ration};
use crate::job::Fault;

const MAX_BYTES: u64 = 128 << 30;
const MAX_ENTRIES: usize = 4000;
/// Of a manifest or a configuration.
const MAX_JSON: u64 = 1 << 20;
/// Of what lies between two files' contents. The tar reader holds a long name in memory.
const MAX_HEADERS: u64 = 8 << 10;
/// Of links to a file, and of indexes inside one another.
const MAX_DEPTH: usize = 4;
const BLOCK: usize = 512;
const HOW_TO_MAKE: &str = "make it with `docker save` or `podman save`";
/// This machine's CPU, as images name it.
const ARCHITECTURE: &str = if cfg!(target_arch = "aarch64") {
    "arm64"
} else {
    "amd64"
};

/// Writes the image in `from` to `to`, with no name and with these labels. A fault of the job completes "the image
/// archive". Blocks.
pub(crate) fn rewrite(
    from: &Path,
    to: &Path,
    labels: &[(&str, String)],
    stop: &CancellationToken,
) -> Result<(), Fault> {
    let mut source = BufReader::new(File::open(from).map_err(unreadable)?);
    let source: Box<dyn Read> = match source.fill_buf().map_err(unreadable)? {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(source)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(source)?),
        _ => Box::new(source),
    };
    let mut copy = Rewritten {
        writer: files::create_private(to)?,
        reader: File::open(to)?,
        members: HashMap::new(),
        stop,
    };
    copy.take_files(source)?;
    let (config, layers) = copy.find_image()?;
    let config = labelled(copy.json(&config)?, labels)?;
    let layers: Vec<String> = layers
        .iter()
        .map(|layer| copy.file(layer).map(|file| file.offset.to_string()))
        .try_collect()?;
    let manifest = json!([{"Config": "config.json", "RepoTags": [], "Layers": layers}]);
    for (name, content) in [("config.json", config), ("manifest.json", manifest)] {
        let content = content.to_string();
        copy.append(name, content.len() as u64, content.as_bytes())?;
    }
    Ok(copy.writer.write_all(&[0; 2 * BLOCK])?)
}

fn bad(why: impl Into<String>) -> Fault {
    Fault::Job(why.into())
}

/// The reader's own words are left out, since they quote whatever bytes it met.
fn unreadable(error: io::Error) -> Fault {
    if ration::is_excess(&error) {
        return bad(format!("is over a limit: {error}; {HOW_TO_MAKE}"));
    }
    bad(format!(
        "is not a whole tar file, plain or compressed with gzip or zstd; {HOW_TO_MAKE}"
    ))
}

/// A file of the job's archive, in the new one, where it is named after its offset.
#[derive(Clone, Copy)]
struct Copied {
    /// Of its header.
    offset: u64,
    size: u64,
}

enum Member {
    File(Copied),
    Link(PathBuf),
}

struct Rewritten<'a> {
    writer: File,
    reader: File,
    /// By their paths in the job's archive.
    members: HashMap<PathBuf, Member>,
    stop: &'a CancellationToken,
}

/// An entry of Docker's `manifest.json`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DockerImage {
    config: PathBuf,
    layers: Vec<PathBuf>,
}

/// An OCI index, or the manifest of one image.
#[derive(Deserialize)]
struct OciNode {
    #[serde(default)]
    manifests: Vec<Descriptor>,
    config: Option<Descriptor>,
    #[serde(default)]
    layers: Vec<Descriptor>,
}

#[derive(Deserialize)]
struct Descriptor {
    digest: String,
    platform: Option<Platform>,
}

#[derive(Deserialize)]
struct Platform {
    architecture: String,
}

impl Descriptor {
    fn path(&self) -> PathBuf {
        format!("blobs/{}", self.digest.replace(':', "/")).into()
    }

    fn suits_this_machine(&self) -> bool {
        self.platform
            .as_ref()
            .is_none_or(|platform| platform.architecture == ARCHITECTURE)
    }
}

impl Rewritten<'_> {
    fn take_files(&mut self, source: impl Read) -> Result<(), Fault> {
        let ration = Ration::new(MAX_HEADERS);
        let mut archive = ration.open(source);
        for (count, entry) in archive.entries().map_err(unreadable)?.enumerate() {
            let mut entry = entry.map_err(unreadable)?;
            ration.admit(&entry);
            let (offset, size) = (self.writer.stream_position()?, entry.size());
            if count == MAX_ENTRIES || offset.saturating_add(size) > MAX_BYTES {
                return Err(bad(format!(
                    "holds more than {MAX_ENTRIES} files or {} GiB",
                    MAX_BYTES >> 30
                )));
            }
            let path = tidy(&entry.path().map_err(unreadable)?);
            let target = entry
                .link_name()
                .map_err(unreadable)?
                .unwrap_or_default()
                .into_owned();
            let member = match entry.header().entry_type() {
                EntryType::Regular => {
                    self.append(&offset.to_string(), size, &mut entry)?;
                    Some(Member::File(Copied { offset, size }))
                }
                EntryType::Symlink => Some(Member::Link(path.join("..").join(target))),
                EntryType::Link => Some(Member::Link(target)),
                _ => None,
            };
            self.members.extend(member.map(|member| (path, member)));
        }
        Ok(())
    }

    /// A failure to read is the job's, and one to write is the runner's.
    fn append(&mut self, name: &str, size: u64, mut content: impl Read) -> Result<(), Fault> {
        let mut header = Header::new_gnu();
        header.set_path(name)?;
        header.set_size(size);
        header.set_mode(0o644);
        header.set_cksum();
        self.writer.write_all(header.as_bytes())?;
        let (mut buffer, mut left) = (vec![0; size.min(1 << 20) as usize], size);
        while left > 0 {
            if self.stop.is_cancelled() {
                return Err(Fault::Stopped);
            }
            buffer.truncate(left.try_into().unwrap_or(usize::MAX));
            content.read_exact(&mut buffer).map_err(unreadable)?;
            self.writer.write_all(&buffer)?;
            left -= buffer.len() as u64;
        }
        let padding = size.next_multiple_of(BLOCK as u64) - size;
        Ok(self.writer.write_all(&[0; BLOCK][..padding as usize])?)
    }

    fn file(&self, path: &Path) -> Result<Copied, Fault> {
        let mut next = path;
        for _ in 0..MAX_DEPTH {
            match self.members.get(&tidy(next)) {
                Some(Member::File(file)) => return Ok(*file),
                Some(Member::Link(target)) => next = target,
                None => break,
            }
        }
        Err(bad(format!("lacks its file {path:?}; {HOW_TO_MAKE}")))
    }

    fn json<T: DeserializeOwned>(&self, path: &Path) -> Result<T, Fault> {
        let Copied { offset, size } = self.file(path)?;
        if size > MAX_JSON {
            return Err(bad(format!("has more than 1 MiB in {path:?}")));
        }
        let mut content = vec![0; size as usize];
        let mut reader = &self.reader;
        reader.seek(SeekFrom::Start(offset + BLOCK as u64))?;
        reader.read_exact(&mut content)?;
        serde_json::from_slice(&content)
            .map_err(|error| bad(format!("has a broken {path:?}: {error}")))
    }

    /// The paths of the image's configuration and of its layers.
    fn find_image(&self) -> Result<(PathBuf, Vec<PathBuf>), Fault> {
        let not_one = |count| {
            bad(format!(
                "holds {count} images for {ARCHITECTURE}; save exactly one"
            ))
        };
        let [docker, oci] = ["manifest.json", "index.json"].map(Path::new);
        if self.members.contains_key(docker) {
            let images: Vec<DockerImage> = self.json(docker)?;
            let count = images.len();
            let [image] = <[_; 1]>::try_from(images).map_err(|_| not_one(count))?;
            return Ok((image.config, image.layers));
        }
        if !self.members.contains_key(oci) {
            return Err(bad(format!("holds no image; {HOW_TO_MAKE}")));
        }
        let mut node: OciNode = self.json(oci)?;
        for _ in 0..MAX_DEPTH {
            if let Some(config) = node.config {
                return Ok((
                    config.path(),
                    node.layers.iter().map(Descriptor::path).collect(),
                ));
            }
            // An image is listed once for each of its names.
            let suitable = node.manifests.iter().filter(|it| it.suits_this_machine());
            node = match &suitable.map(Descriptor::path).unique().collect_vec()[..] {
                [path] => self.json(path)?,
                others => return Err(not_one(others.len())),
            };
        }
        Err(bad("has too many indexes inside one another"))
    }
}

fn labelled(mut config: Map<String, Value>, labels: &[(&str, String)]) -> Result<Value, Fault> {
    if let Some(other) = config
        .get("architecture")
        .filter(|other| *other != ARCHITECTURE)
    {
        return Err(bad(format!(
            "is built for {other}, and this machine is {ARCHITECTURE}; give both jobs the same `cpu`"
        )));
    }
    let own = map_in(&mut config, "config").and_then(|settings| map_in(settings, "Labels"));
    own.ok_or_else(|| bad("has a broken configuration"))?
        .extend(
            labels
                .iter()
                .map(|(name, value)| ((*name).to_owned(), json!(value))),
        );
    Ok(config.into())
}

/// The map under `key`, which is made if there is none. Engines read keys in any letter case, so other spellings go.
fn map_in<'a>(map: &'a mut Map<String, Value>, key: &str) -> Option<&'a mut Map<String, Value>> {
    map.retain(|other, value| {
        if other == key {
            !value.is_null()
        } else {
            other.to_uppercase() != key.to_uppercase()
        }
    });
    map.entry(key).or_insert_with(|| json!({})).as_object_mut()
}

/// The path with no `.` or `..`. It is only ever looked up in the archive.
fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => tidied.push(name),
            Component::ParentDir => drop(tidied.pop()),
            _ => {}
        }
    }
    tidied
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::fs;

    use super::*;

    /// A content that starts with `->` makes a link.
    fn tar_of(files: &[(&str, &str)]) -> Vec<u8> {
        let mut archive = tar::Builder::new(Vec::new());
        for (name, content) in files {
            let mut header = Header::new_gnu();
            header.set_size(0);
            if let Some(target) = content.strip_prefix("->") {
                header.set_entry_type(EntryType::Symlink);
                archive.append_link(&mut header, name, target).unwrap();
            } else {
                header.set_size(content.len() as u64);
                archive
                    .append_data(&mut header, name, content.as_bytes())
                    .unwrap();
            }
        }
        archive.into_inner().unwrap()
    }

    fn rewritten(archive: &[u8]) -> Result<BTreeMap<String, String>, String> {
        let folder = tempfile::tempdir().unwrap();
        let [from, to] = ["from", "to"].map(|name| folder.path().join(name));
        fs::write(&from, archive).unwrap();
        match rewrite(
            &from,
            &to,
            &[("own", "1".into())],
            &CancellationToken::new(),
        ) {
            Err(Fault::Job(why)) => return Err(why),
            other => other.unwrap(),
        }
        let mut archive = tar::Archive::new(File::open(to).unwrap());
        let files = archive.entries().unwrap().map(Result::unwrap);
        Ok(files
            .map(|file| {
                (
                    files::text(&file.path().unwrap()),
                    io::read_to_string(file).unwrap(),
                )
            })
            .collect())
    }

    #[test]
    fn nothing_that_could_name_the_image_is_left_under_a_name_that_an_engine_reads() {
        let files = rewritten(&tar_of(&[
            ("a/layer.tar", "first"),
            ("b/layer.tar", "->../a/layer.tar"),
            (
                "c",
                r#"{"config": {"Labels": null, "labels": {"own": "2"}}}"#,
            ),
            (
                "d",
                r#"[{"Config": "c", "repotags": ["ubuntu"], "Layers": ["./b/layer.tar"]}]"#,
            ),
            ("manifest.json", "->d"),
            ("repositories", "{}"),
            ("index.json", "{}"),
        ]))
        .unwrap();
        let named = files.keys().filter(|name| name.parse::<u64>().is_err());
        assert_eq!(named.collect_vec(), ["config.json", "manifest.json"]);
        assert_eq!(
            serde_json::from_str::<Value>(&files["manifest.json"]).unwrap(),
            json!([{"Config": "config.json", "RepoTags": [], "Layers": ["0"]}])
        );
        assert_eq!(files["config.json"], r#"{"config":{"Labels":{"own":"1"}}}"#);
        assert_eq!(files["0"], "first");
    }

    #[test]
    fn of_an_oci_index_the_image_for_this_machine_is_taken() {
        let index = json!({"manifests": [
            {"digest": "sha256:attestation", "platform": {"architecture": "unknown"}},
            {"digest": "sha256:image", "platform": {"architecture": ARCHITECTURE}},
        ]});
        let archive = tar_of(&[
            ("blobs/sha256/layer", "first"),
            ("blobs/sha256/config", "{}"),
            (
                "blobs/sha256/image",
                r#"{"config": {"digest": "sha256:config"}, "layers": [{"digest": "sha256:layer"}]}"#,
            ),
            ("blobs/sha256/index", &index.to_string()),
            (
                "index.json",
                r#"{"manifests": [{"digest": "sha256:index"}, {"digest": "sha256:index"}]}"#,
            ),
        ]);
        let files = rewritten(&zstd::encode_all(&archive[..], 1).unwrap()).unwrap();
        assert!(files["manifest.json"].contains(r#""Layers":["0"]"#));
    }

    #[test]
    fn a_bad_archive_is_the_jobs_fault() {
        let manifest = (
            "manifest.json",
            r#"[{"Config": "c", "Layers": ["/etc/passwd"]}]"#,
        );
        let circle = r#"{"manifests": [{"digest": "a:b"}]}"#;
        for (archive, words) in [
            (Vec::new(), "holds no image"),
            (vec![b'x'; 2000], "not a whole tar file"),
            (
                tar_of(&[("a", "content")])[..515].to_vec(),
                "not a whole tar file",
            ),
            (
                tar_of(&[(&"a".repeat(100_000), "")]),
                "more than 8 KiB of headers",
            ),
            (
                tar_of(&[("a", ""); MAX_ENTRIES + 1]),
                "more than 4000 files",
            ),
            (tar_of(&[("manifest.json", "[]")]), "holds 0 images"),
            (
                tar_of(&[("manifest.json", "->manifest.json")]),
                "lacks its file",
            ),
            (
                tar_of(&[manifest, ("c", "{}")]),
                "lacks its file \"/etc/passwd\"",
            ),
            (
                tar_of(&[manifest, ("c", r#"{"config": 1}"#)]),
                "broken configuration",
            ),
            (
                tar_of(&[manifest, ("c", r#"{"architecture": "s390x"}"#)]),
                "built for \"s390x\"",
            ),
            (
                tar_of(&[("index.json", circle), ("blobs/a/b", circle)]),
                "too many indexes",
            ),
        ] {
            let why = rewritten(&archive).unwrap_err();
            assert!(why.contains(words), "{why}");
        }
    }
}
