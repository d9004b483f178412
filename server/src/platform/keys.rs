//! Encryption at rest, signatures and random tokens.

use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hmac;
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use super::Database;

const KEY_FILE: &str = "secret.key";
const MIN_KEY_CHARS: usize = 32;

pub(crate) struct Keys {
    /// Never stored in the database, so that a copy of that gives away no secret.
    sealing: LessSafeKey,
    /// Stored in the database, so that any server knows another's signature.
    signing: hmac::Key,
}

impl Keys {
    /// Derives the server's keys. Without a `secret_key`, it uses the one in the data folder, and
    /// makes that at the first start.
    pub(crate) async fn load(
        secret_key: Option<&SecretString>,
        data_dir: &Path,
        db: &Database,
    ) -> anyhow::Result<Self> {
        let secret = match secret_key {
            Some(key) => key.expose_secret().to_owned(),
            None => read_or_make(data_dir)?,
        };
        let signing = sqlx::query_scalar!(
            "insert into settings values ('signing_key', $1)
             on conflict (name) do update set value = settings.value returning value",
            &random::<32>()?[..]
        );
        Self::new(
            secret.trim(),
            &signing
                .fetch_one(db)
                .await
                .map_err(super::error::Error::from)?,
        )
    }

    fn new(secret: &str, signing: &[u8]) -> anyhow::Result<Self> {
        ensure!(
            secret.len() >= MIN_KEY_CHARS,
            "WEFT_SECRET_KEY needs {MIN_KEY_CHARS} characters or more; make one with `openssl rand -hex 32`"
        );
        let key = UnboundKey::new(&AES_256_GCM, &Sha256::digest(secret))
            .context("cannot use the secret key")?;
        Ok(Self {
            sealing: LessSafeKey::new(key),
            signing: hmac::Key::new(hmac::HMAC_SHA256, signing),
        })
    }

    /// Encrypts `plain`. It opens only under the same `purpose`, so that a sealed value cannot be moved to another row.
    pub(crate) fn seal(&self, purpose: &str, plain: &[u8]) -> anyhow::Result<Vec<u8>> {
        let nonce = random::<NONCE_LEN>()?;
        let mut sealed = plain.to_vec();
        self.sealing
            .seal_in_place_append_tag(
                Nonce::assume_unique_for_key(nonce),
                Aad::from(purpose),
                &mut sealed,
            )
            .context("cannot encrypt")?;
        Ok([&nonce[..], &sealed].concat())
    }

    pub(crate) fn open(&self, purpose: &str, sealed: &[u8]) -> anyhow::Result<Vec<u8>> {
        let opened = sealed
            .split_first_chunk::<NONCE_LEN>()
            .and_then(|(nonce, rest)| {
                let nonce = Nonce::assume_unique_for_key(*nonce);
                let mut rest = rest.to_vec();
                self.sealing
                    .open_in_place(nonce, Aad::from(purpose), &mut rest)
                    .ok()
                    .map(|plain| plain.to_vec())
            });
        opened.ok_or_else(|| {
            anyhow!("it was stored under another key; give every server the same WEFT_SECRET_KEY")
        })
    }

    pub(crate) fn sign(&self, message: &str) -> String {
        hex::encode(hmac::sign(&self.signing, message.as_bytes()))
    }

    pub(crate) fn verify(&self, message: &str, signature: &str) -> bool {
        hex::decode(signature)
            .is_ok_and(|tag| hmac::verify(&self.signing, message.as_bytes(), &tag).is_ok())
    }
}

fn random<const N: usize>() -> anyhow::Result<[u8; N]> {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).context("the system gave no random bytes")?;
    Ok(bytes)
}

/// 256 random bits, in hex.
pub(crate) fn random_token() -> anyhow::Result<String> {
    Ok(hex::encode(random::<32>()?))
}

fn read_or_make(data_dir: &Path) -> anyhow::Result<String> {
    let path = data_dir.join(KEY_FILE);
    if !path.exists() {
        // A temporary file is readable by its owner only.
        let mut file = tempfile::NamedTempFile::new_in(data_dir)?;
        writeln!(file, "{}", random_token()?)?;
        file.as_file().sync_all()?;
        if let Err(failure) = file.persist_noclobber(&path)
            && failure.error.kind() != ErrorKind::AlreadyExists
        {
            return Err(failure.error).with_context(|| format!("cannot write {}", path.display()));
        }
    }
    std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(letter: &str) -> Keys {
        Keys::new(&letter.repeat(32), letter.as_bytes()).unwrap()
    }

    #[test]
    fn a_sealed_value_opens_only_with_its_key_and_purpose() {
        let sealed = keys("a").seal("one", b"hunter2").unwrap();
        assert_eq!(keys("a").open("one", &sealed).unwrap(), b"hunter2");
        assert!(keys("a").open("two", &sealed).is_err());
        assert!(keys("b").open("one", &sealed).is_err());
        assert!(keys("a").open("one", &sealed[..5]).is_err());
    }

    #[test]
    fn a_signature_holds_for_one_message() {
        let signature = keys("a").sign("attempt 1");
        assert!(keys("a").verify("attempt 1", &signature));
        assert!(!keys("a").verify("attempt 2", &signature));
    }
}
