//! Tries the blob store as a server starts, so that a wrong setting shows before any job has run.

use std::fmt;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path as Key;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig};

use super::Blobs;

/// For each request. The store's own retries would keep a server from starting, and from saying why, for minutes.
const PATIENCE: Duration = Duration::from_secs(30);
const RETRIES: usize = 3;
const CONTENT: &[u8] = b"A server of Weft wrote this as it started, to try its blob store.\n";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Write,
    Read,
    Delete,
    /// Without the right to list a bucket, S3 answers "forbidden" for a blob that is not there.
    FindAbsent,
}

/// Writes, reads and deletes one blob in the store that [`Blobs::open`] would open.
pub(crate) async fn prove(url: Option<&str>, data_dir: &Path) -> anyhow::Result<()> {
    let Some(url) = url else {
        return prove_folder(data_dir).await;
    };
    let settings = AmazonS3Builder::from_env().with_retry(RetryConfig {
        max_retries: RETRIES,
        ..RetryConfig::default()
    });
    let region = settings.get_config_value(&AmazonS3ConfigKey::Region);
    let blobs = Blobs::in_s3(url, settings)?;
    try_out(&*blobs.store).await.map_err(|(action, error)| {
        let advice = advice(action, &format!("{error:#}"), region.as_deref());
        anyhow!("cannot {action} in {}: {advice}\n  {error}", url.trim())
    })
}

async fn prove_folder(data_dir: &Path) -> anyhow::Result<()> {
    let Err((action, error)) = try_out(&*Blobs::open(None, data_dir)?.store).await else {
        return Ok(());
    };
    let cause = error.root_cause().downcast_ref::<std::io::Error>();
    // That is no wrong setting, and only a running server frees old blobs.
    if cause
        .is_some_and(|it| matches!(it.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
    {
        tracing::warn!("the disk of the blob store is full: {error}");
        return Ok(());
    }
    Err(anyhow!(
        "cannot {action} in {}; let this user write there, or choose another --data-dir\n  {error}",
        data_dir.join("blobs").display()
    ))
}

async fn try_out(store: &dyn ObjectStore) -> Result<(), (Action, anyhow::Error)> {
    let key = Key::from(format!("trial-{:016x}", fastrand::u64(..)));
    step(Action::Write, async {
        Ok(store.put(&key, CONTENT.into()).await.map(drop)?)
    })
    .await?;
    let read = step(Action::Read, async {
        let found = store.get(&key).await?.bytes().await?;
        anyhow::ensure!(found == CONTENT, "it gave back something else");
        Ok(())
    })
    .await;
    let deleted = step(Action::Delete, async { Ok(store.delete(&key).await?) }).await;
    read.and(deleted)?;
    step(Action::FindAbsent, async {
        match store.head(&key).await {
            // Some stores take a while to forget a blob.
            Ok(_) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    })
    .await
}

async fn step(
    action: Action,
    work: impl Future<Output = anyhow::Result<()>>,
) -> Result<(), (Action, anyhow::Error)> {
    let done = tokio::time::timeout(PATIENCE, work).await;
    let done = done.with_context(|| format!("no answer within {} s", PATIENCE.as_secs()));
    done.flatten().map_err(|error| (action, error))
}

/// Names the setting that is wrong, from S3's error codes and the client's own words.
fn advice(action: Action, error: &str, region: Option<&str>) -> String {
    let holds = |signs: &[&str]| signs.iter().any(|sign| error.contains(sign));
    let advice = if holds(&[
        "incorrectly configured region",
        "PermanentRedirect",
        "AuthorizationHeaderMalformed",
        "IllegalLocationConstraint",
    ]) {
        let present = region.map_or("unset, which means us-east-1".to_owned(), str::to_owned);
        return format!("set AWS_REGION to the bucket's region; it is {present}");
    } else if holds(&["/latest/api/token", "/latest/meta-data"]) {
        "there are no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, since no profile in ~/.aws is read"
    } else if holds(&["InvalidAccessKeyId"]) {
        "the store does not know the key in AWS_ACCESS_KEY_ID"
    } else if holds(&["SignatureDoesNotMatch"]) {
        "AWS_SECRET_ACCESS_KEY does not belong to the key in AWS_ACCESS_KEY_ID"
    } else if holds(&["ExpiredToken", "InvalidToken"]) {
        "renew AWS_SESSION_TOKEN, or unset it"
    } else if holds(&["RequestTimeTooSkewed"]) {
        "set this machine's clock"
    } else if holds(&["NoSuchBucket", "InvalidBucketName"]) {
        "there is no such bucket; make it, or correct --blob-url"
    } else if holds(&["AccessDenied", "403 Forbidden"]) {
        return format!(
            "the credentials lack the permission {}",
            action.permission()
        );
    } else if holds(&["URL scheme is not allowed"]) {
        "AWS_ENDPOINT_URL starts with http://, so set AWS_ALLOW_HTTP=true"
    } else if holds(&["certificate"]) {
        "the store's certificate is not trusted; check AWS_ENDPOINT_URL, or name its issuer's in SSL_CERT_FILE"
    } else {
        "check that AWS_ENDPOINT_URL, or without it AWS_REGION, names an S3 store that this machine can reach"
    };
    advice.to_owned()
}

impl Action {
    fn permission(self) -> &'static str {
        match self {
            Self::Write => "s3:PutObject",
            Self::Read => "s3:GetObject",
            Self::Delete => "s3:DeleteObject",
            Self::FindAbsent => "s3:ListBucket",
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Write => "write a blob",
            Self::Read => "read a blob",
            Self::Delete => "delete a blob",
            Self::FindAbsent => "tell that a blob is absent",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_sound_folder_is_left_empty() {
        let folder = tempfile::tempdir().unwrap();
        prove(None, folder.path()).await.unwrap();
        assert_eq!(folder.path().join("blobs").read_dir().unwrap().count(), 0);
    }

    /// Without credentials the client asks the cloud's metadata service, which no test may do.
    #[test]
    fn a_failed_request_for_a_machines_credentials_means_that_none_were_set() {
        let error = "Error performing PUT http://metadata.invalid/latest/api/token in 2s";
        assert!(advice(Action::Write, error, None).contains("set AWS_ACCESS_KEY_ID"));
    }
}
