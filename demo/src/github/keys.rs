//! The App's key, and the other cryptography that GitHub does.

use std::sync::LazyLock;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use aws_lc_rs::{digest, hmac};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::Value;

/// What PKCS#8 puts before the PKCS#1 form of a key of this size.
const PKCS8_HEADER_BYTES: usize = 26;
const LONGEST_JWT_SECS: i64 = 600;

/// One for the process, because making one is slow.
static KEY: LazyLock<KeyPair> =
    LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).expect("the system has entropy"));

/// In PKCS#1, as GitHub gives it.
pub(super) fn private_key_pem() -> String {
    let der = KEY.as_der().expect("a generated key can be encoded");
    let encoded = STANDARD.encode(&der.as_ref()[PKCS8_HEADER_BYTES..]);
    let lines: Vec<_> = encoded
        .as_bytes()
        .chunks(64)
        .map(String::from_utf8_lossy)
        .collect();
    let label = "RSA PRIVATE KEY";
    format!(
        "-----BEGIN {label}-----\n{}\n-----END {label}-----\n",
        lines.join("\n")
    )
}

/// The App that signed `jwt`, if it is sound and in date.
pub(super) fn jwt_issuer(jwt: &str) -> Option<i64> {
    let (signed, signature) = jwt.rsplit_once('.')?;
    let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, KEY.public_key().as_ref());
    key.verify(signed.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).ok()?)
        .ok()?;
    let claims: Value =
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(signed.split_once('.')?.1).ok()?).ok()?;
    let now = chrono::Utc::now().timestamp();
    let in_date = claims["iat"].as_i64()? <= now
        && (now..=now + LONGEST_JWT_SECS).contains(&claims["exp"].as_i64()?);
    claims["iss"].as_i64().filter(|_| in_date)
}

/// The value of `X-Hub-Signature-256`.
pub fn signature(secret: &str, body: &[u8]) -> String {
    format!(
        "sha256={}",
        hex::encode(hmac::sign(
            &hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()),
            body
        ))
    )
}

pub(super) fn pkce_challenge(verifier: &str) -> String {
    URL_SAFE_NO_PAD.encode(digest::digest(&digest::SHA256, verifier.as_bytes()))
}

pub(super) fn random() -> String {
    let mut bytes = [0; 16];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has entropy");
    hex::encode(bytes)
}
