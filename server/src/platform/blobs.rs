//! Logs, artifacts, caches and the commits that only Weft made: in the data folder, or in S3.

mod proof;

use std::io::{self, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::path::Path as Key;
use object_store::prefix::PrefixStore;
use object_store::{
    ClientConfigKey, GetOptions, GetResult, GetResultPayload, ObjectStore, ObjectStoreExt,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::io::ReaderStream;
use url::Url;

pub(crate) use self::proof::prove;
use crate::platform::error::{Error, Result};

/// S3 takes at most 10,000 parts, of at least 5 MiB. An upload holds two in memory.
const S3_PART: usize = 8 << 20;
const FILE_PART: usize = 1 << 20;
const FILE_READ: usize = 256 << 10;

#[derive(Clone)]
pub(crate) struct Blobs {
    store: Arc<dyn ObjectStore>,
    part: usize,
}

impl Blobs {
    /// Opens the blob store, which without a `url` is a folder in `data_dir`. `url` is
    /// `s3://BUCKET/PREFIX`, and the usual `AWS_` variables give the endpoint and the credentials.
    pub(crate) fn open(url: Option<&str>, data_dir: &Path) -> anyhow::Result<Self> {
        if let Some(url) = url {
            return Self::in_s3(url, AmazonS3Builder::from_env());
        }
        let folder = data_dir.join("blobs");
        std::fs::create_dir_all(&folder)
            .with_context(|| format!("cannot make {}", folder.display()))?;
        Ok(Self {
            store: Arc::new(LocalFileSystem::new_with_prefix(folder)?.with_fsync(true)),
            part: FILE_PART,
        })
    }

    fn in_s3(url: &str, settings: AmazonS3Builder) -> anyhow::Result<Self> {
        const FORM: &str = "the blob store's URL must look like s3://BUCKET/PREFIX";
        let url = Url::parse(url.trim())
            .ok()
            .filter(|url| url.scheme() == "s3")
            .context(FORM)?;
        let bucket = settings
            .with_bucket_name(url.host_str().context(FORM)?)
            // The default, 30 s for a whole request, would cut off the download of a large artifact.
            .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), "6h")
            .with_config(
                AmazonS3ConfigKey::Client(ClientConfigKey::ReadTimeout),
                "2m",
            )
            .build()
            .context("cannot use the S3 store; check the AWS_ variables")?;
        let prefix = Key::from_url_path(url.path()).context(FORM)?;
        Ok(Self {
            store: Arc::new(PrefixStore::new(bucket, prefix)),
            part: S3_PART,
        })
    }

    /// Stores all of `content`, durably, or nothing, and gives its size. An [`Error`] that the stream wraps in an
    /// [`io::Error`] comes back as itself.
    pub(crate) async fn put(
        &self,
        key: &str,
        content: impl Stream<Item = io::Result<Bytes>> + Send,
    ) -> Result<u64> {
        let mut content = std::pin::pin!(content);
        let mut writer = BufWriter::with_capacity(self.store.clone(), key.into(), self.part)
            .with_max_concurrency(1);
        let mut size = 0;
        let written: Result<()> = async {
            while let Some(chunk) = content.next().await {
                let chunk =
                    chunk.map_err(|error| error.downcast::<Error>().unwrap_or_else(Error::from))?;
                size += chunk.len() as u64;
                writer.put(chunk).await.map_err(failed)?;
            }
            Ok(())
        }
        .await;
        if let Err(error) = written {
            if let Err(error) = writer.abort().await {
                tracing::warn!(key, "cannot remove the parts of a broken upload: {error}");
            }
            return Err(error);
        }
        writer.shutdown().await.map_err(failed)?;
        Ok(size)
    }

    /// A blob, or as much of `range` as it has.
    pub(crate) async fn get(
        &self,
        key: &str,
        range: Option<Range<u64>>,
    ) -> Result<Option<BoxStream<'static, io::Result<Bytes>>>> {
        let key = Key::from(key);
        let range = match range {
            None => None,
            // Stores refuse a range that is empty or starts past the end.
            Some(range) => match found(self.store.head(&key).await)? {
                None => return Ok(None),
                Some(blob) if range.start >= range.end.min(blob.size) => {
                    return Ok(Some(stream::empty().boxed()));
                }
                Some(blob) => Some((range.start..range.end.min(blob.size)).into()),
            },
        };
        found(
            self.store
                .get_opts(
                    &key,
                    GetOptions {
                        range,
                        ..GetOptions::default()
                    },
                )
                .await,
        )?
        .map(read)
        .transpose()
    }

    pub(crate) async fn has(&self, key: &str) -> Result<bool> {
        Ok(found(self.store.head(&key.into()).await)?.is_some())
    }

    /// Fails unless a blob can be stored in `folder` now.
    pub(crate) async fn try_writing(&self, folder: &str) -> Result<()> {
        let key = format!("{folder}/trial-{}", fastrand::u64(..));
        self.put(&key, stream::iter([Ok(Bytes::from(vec![0; FILE_PART]))]))
            .await?;
        self.delete(&key).await
    }

    /// Succeeds also if there is no such blob.
    pub(crate) async fn delete(&self, key: &str) -> Result<()> {
        found(self.store.delete(&key.into()).await).map(drop)
    }
}

fn read(blob: GetResult) -> Result<BoxStream<'static, io::Result<Bytes>>> {
    Ok(match blob.payload {
        // The store's own stream changes threads for every 8 KiB.
        GetResultPayload::File(mut file, _) => {
            file.seek(SeekFrom::Start(blob.range.start))?;
            let part = tokio::fs::File::from_std(file).take(blob.range.end - blob.range.start);
            ReaderStream::with_capacity(part, FILE_READ).boxed()
        }
        GetResultPayload::Stream(chunks) => chunks.map_err(io::Error::from).boxed(),
    })
}

fn found<T>(answer: object_store::Result<T>) -> Result<Option<T>> {
    match answer {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        other => other.map(Some).map_err(failed),
    }
}

/// Logs a failure of the store, and words it for users. The message may be shown on a pull request,
/// so only the log gets the store's address and the key.
fn failed(error: impl Into<anyhow::Error>) -> Error {
    let error = error.into();
    tracing::warn!("the blob store failed: {error:#}");
    let cause = match error.root_cause().downcast_ref::<io::Error>() {
        Some(cause) => cause.kind().to_string(),
        None => "the server's log has the cause".to_owned(),
    };
    Error::Storage(format!("the blob store failed ({cause})"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chunks(content: &[u8]) -> impl Stream<Item = io::Result<Bytes>> + use<> {
        stream::iter(
            content
                .chunks(100_000)
                .map(|chunk| Ok(Bytes::copy_from_slice(chunk)))
                .collect::<Vec<_>>(),
        )
    }

    async fn content(blobs: &Blobs, key: &str, range: Option<Range<u64>>) -> Option<Vec<u8>> {
        let chunks: Vec<_> = blobs
            .get(key, range)
            .await
            .unwrap()?
            .try_collect()
            .await
            .unwrap();
        Some(chunks.concat())
    }

    #[tokio::test]
    async fn a_blob_comes_back_whole_or_by_any_range() {
        let folder = tempfile::tempdir().unwrap();
        let blobs = Blobs::open(None, folder.path()).unwrap();
        for size in [0, 10, 2 * FILE_PART + 7] {
            let blob: Vec<u8> = (0..size).map(|at| (at % 251) as u8).collect();
            assert_eq!(
                blobs.put("logs/1", chunks(&blob)).await.unwrap(),
                size as u64
            );
            assert!(content(&blobs, "logs/1", None).await.unwrap() == blob);
            for (start, end) in [(0, 4), (3, u64::MAX), (5, 5), (size as u64, u64::MAX)] {
                let within = |at: u64| at.min(size as u64) as usize;
                assert!(
                    content(&blobs, "logs/1", Some(start..end)).await.unwrap()
                        == blob[within(start)..within(end)]
                );
            }
        }
        blobs.delete("logs/1").await.unwrap();
        blobs.delete("logs/1").await.unwrap();
        assert_eq!(content(&blobs, "logs/1", None).await, None);
        assert_eq!(content(&blobs, "logs/1", Some(0..0)).await, None);
    }

    #[tokio::test]
    async fn a_broken_upload_leaves_the_old_blob_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let blobs = Blobs::open(None, folder.path()).unwrap();
        blobs.put("one", chunks(b"old")).await.unwrap();
        let refusal = stream::iter([Err(io::Error::other(Error::TooLarge("too large".into())))]);
        let upload = blobs
            .put("one", chunks(&vec![1; 3 * FILE_PART]).chain(refusal))
            .await;
        assert!(matches!(upload, Err(Error::TooLarge(_))), "{upload:?}");
        assert_eq!(content(&blobs, "one", None).await.unwrap(), b"old");
        assert_eq!(folder.path().join("blobs").read_dir().unwrap().count(), 1);
    }

    #[test]
    fn a_url_that_names_no_bucket_is_refused() {
        for url in ["bucket", "https://example.com/bucket", "s3:///prefix"] {
            let error = Blobs::in_s3(url, AmazonS3Builder::new()).err().unwrap();
            assert!(
                error.to_string().contains("s3://BUCKET/PREFIX"),
                "{url}: {error}"
            );
        }
    }
}
