//! `nika:hash`: digests, and Ed25519 signatures.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use holdpoint_protocol::Failure;
use serde_json::Value;
use sha2::{Digest, Sha256, Sha512};

use super::{Args, content_bytes, invalid};

/// What precedes a key's 32 bytes in the DER forms of RFC 8410, as `openssl` writes them.
const PKCS8_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
const SPKI_PREFIX: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";

pub(super) fn hash(args: Args) -> Result<Value, Failure> {
    compute(args).map_err(|why| invalid("NIKA-BUILTIN-HASH-001", why))
}

fn compute(args: Args) -> Result<Value, String> {
    let content = content_bytes(args.get("content"))?;
    let bytes = match (args.text("op"), args.text("algo")) {
        (Some("verify"), _) => return verify(args, &content).map(Value::Bool),
        (Some("sign"), _) => {
            let key = key(args, "key", PKCS8_PREFIX)?;
            SigningKey::from_bytes(&key)
                .sign(&content)
                .to_bytes()
                .to_vec()
        }
        (_, Some("sha256")) => Sha256::digest(&content).to_vec(),
        (_, Some("sha512")) => Sha512::digest(&content).to_vec(),
        _ => blake3::hash(&content).as_bytes().to_vec(),
    };
    Ok(match args.text("encoding") {
        Some("base64") => BASE64_STANDARD.encode(bytes).into(),
        _ => hex::encode(bytes).into(),
    })
}

fn verify(args: Args, content: &[u8]) -> Result<bool, String> {
    let key = VerifyingKey::from_bytes(&key(args, "public_key", SPKI_PREFIX)?)
        .map_err(|_| "`public_key` is not an Ed25519 public key")?;
    let signature = decode(args.required("signature"));
    let signature = signature.and_then(|bytes| Signature::from_slice(&bytes).ok());
    Ok(signature.is_some_and(|signature| key.verify_strict(content, &signature).is_ok()))
}

/// The key in argument `name`. The error never shows it.
fn key(args: Args, name: &str, der_prefix: &[u8]) -> Result<[u8; 32], String> {
    let bytes = decode(args.required(name)).unwrap_or_default();
    (bytes.strip_prefix(der_prefix).unwrap_or(&bytes).try_into())
        .map_err(|_| format!("`{name}` is not an Ed25519 key in hex, base64 or PEM"))
}

/// Decodes hex, base64 or PEM.
fn decode(text: &str) -> Option<Vec<u8>> {
    let lines = text.lines().map(str::trim);
    let digits: String = lines.filter(|line| !line.starts_with("-----")).collect();
    hex::decode(&digits)
        .ok()
        .or_else(|| BASE64_STANDARD.decode(&digits).ok())
}
