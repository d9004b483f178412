//! Fetches one LFS object into a mirror, through the batch API or from a local remote.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;
use tokio_util::io::ReaderStream;
use url::Url;
use weft_git::{LfsPointer, Remote, Repository};

use super::address;
use crate::platform::error::Error;

const MEDIA_TYPE: &str = "application/vnd.git-lfs+json";
const STALLED: Duration = Duration::from_secs(120);
const MAX_ANSWER: usize = 1 << 20;
const MAX_FILE_GIB: u64 = 64;

type Content = BoxStream<'static, io::Result<Bytes>>;

#[derive(Debug, thiserror::Error)]
pub(super) enum LfsError {
    #[error("the remote does not have its content; push it with `git lfs push`")]
    Missing,
    #[error("LFS is read over HTTP or from a local path; add the repository with such an address")]
    Unsupported,
    #[error("it is over {MAX_FILE_GIB} GiB; split it, or have the job's script download it")]
    TooLarge,
    #[error("what the remote sent does not match the pointer")]
    Corrupt,
    #[error("{0}")]
    Http(reqwest::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<reqwest::Error> for LfsError {
    fn from(error: reqwest::Error) -> Self {
        // The address of a download is signed, and so a secret.
        Self::Http(error.without_url())
    }
}

impl LfsError {
    pub(super) fn about(self, path: &str) -> Error {
        let message = format!("cannot fetch the LFS file {path}: {self}");
        match self {
            Self::Missing | Self::Unsupported | Self::TooLarge => Error::NotFound(message),
            _ => Error::Upstream(message),
        }
    }
}

#[derive(Deserialize)]
struct Download {
    href: String,
    #[serde(default)]
    header: BTreeMap<String, String>,
}

/// Downloads an LFS file. The file appears at `to` only if it is what the pointer names.
pub(super) async fn fetch(
    remote: &Remote,
    pointer: &LfsPointer,
    to: &Path,
) -> Result<(), LfsError> {
    if pointer.size > MAX_FILE_GIB << 30 {
        return Err(LfsError::TooLarge);
    }
    let url = address::parse(&remote.url).ok_or(LfsError::Unsupported)?;
    let mut content = match url.scheme() {
        "file" => from_folder(&url, pointer).await.ok_or(LfsError::Missing)?,
        "http" | "https" => from_service(url, remote, pointer).await?,
        _ => return Err(LfsError::Unsupported),
    };
    let folder = to.parent().unwrap_or(to);
    tokio::fs::create_dir_all(folder).await?;
    let (file, aside) = tempfile::NamedTempFile::new_in(folder)?.into_parts();
    let mut file = tokio::fs::File::from_std(file);
    let mut hash = Sha256::new();
    let mut left = pointer.size;
    while let Some(chunk) = content.try_next().await? {
        left = left
            .checked_sub(chunk.len() as u64)
            .ok_or(LfsError::Corrupt)?;
        hash.update(&chunk);
        file.write_all(&chunk).await?;
    }
    if hex::encode(hash.finalize()) != pointer.oid() {
        return Err(LfsError::Corrupt);
    }
    file.flush().await?;
    file.sync_data().await?;
    Ok(aside.persist(to).map_err(io::Error::from)?)
}

async fn from_folder(url: &Url, pointer: &LfsPointer) -> Option<Content> {
    let folder = url.to_file_path().ok()?;
    let git = tokio::task::spawn_blocking(|| Repository::discover(folder))
        .await
        .ok()?
        .ok()?;
    let file = tokio::fs::File::open(git.lfs_object(pointer)).await.ok()?;
    Some(ReaderStream::with_capacity(file, 1 << 18).boxed())
}

async fn from_service(
    mut url: Url,
    remote: &Remote,
    pointer: &LfsPointer,
) -> Result<Content, LfsError> {
    let repository = url
        .path()
        .trim_end_matches('/')
        .trim_end_matches(".git")
        .to_owned();
    url.set_path(&format!("{repository}.git/info/lfs/objects/batch"));
    let http = reqwest::Client::builder()
        .user_agent("weft")
        .connect_timeout(STALLED)
        .read_timeout(STALLED)
        .build()?;
    let objects = json!([{"oid": pointer.oid(), "size": pointer.size}]);
    let mut batch = http
        .post(url)
        .header("accept", MEDIA_TYPE)
        .header("content-type", MEDIA_TYPE);
    if let Some(token) = &remote.token {
        batch = batch.basic_auth("x-access-token", Some(token.expose_secret()));
    }
    let batch =
        batch.json(&json!({"operation": "download", "transfers": ["basic"], "objects": objects}));
    let mut response = batch.send().await?.error_for_status()?;
    let mut answer = Vec::new();
    while answer.len() < MAX_ANSWER
        && let Some(chunk) = response.chunk().await?
    {
        answer.extend(chunk);
    }
    let answer: serde_json::Value = serde_json::from_slice(&answer).map_err(io::Error::from)?;
    let download = Download::deserialize(&answer["objects"][0]["actions"]["download"])
        .map_err(|_| LfsError::Missing)?;
    let request = download
        .header
        .iter()
        .fold(http.get(download.href), |request, (name, value)| {
            request.header(name, value)
        });
    let content = request.send().await?.error_for_status()?.bytes_stream();
    Ok(content
        .map_err(|error| io::Error::other(error.without_url()))
        .boxed())
}
