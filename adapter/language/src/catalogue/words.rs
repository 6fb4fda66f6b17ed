//! The keys that take one of a few words: each word, and what it is read as.

use holdpoint_protocol::call::{Capture, Decode};

use crate::expr::Template;
use crate::model::{Backoff, Clock, Entropy, Law, SecretSource, Vision};

type Words<T, const N: usize> = [(&'static str, T); N];
/// How to make the source, the key that it needs, and the key that it refuses.
type SecretReading = (fn(String) -> SecretSource, &'static str, &'static str);
/// How to make the image, and the key that it needs.
type ImageReading = (fn(Template) -> Vision, &'static str);

pub(crate) const SECRET_SOURCES: Words<SecretReading, 3> = [
    ("env", (SecretSource::Env, "key", "path")),
    ("file", (SecretSource::File, "path", "key")),
    ("vault", (SecretSource::Vault, "key", "path")),
];
pub(crate) const ENTROPIES: Words<Entropy, 2> =
    [("ambient", Entropy::Ambient), ("none", Entropy::None)];
pub(crate) const CLOCKS: Words<Clock, 2> = [("system", Clock::System), ("virtual", Clock::Virtual)];
pub(crate) const PROTOCOLS: Words<(), 2> = [("api", ()), ("acp", ())];
pub(crate) const FALLBACKS: Words<(), 1> = [("none", ())];
pub(crate) const SERVICE_TIERS: Words<(), 2> = [("standard", ()), ("fast", ())];
pub(crate) const IMAGE_SOURCES: Words<ImageReading, 2> = [
    ("file", (Vision::File, "path")),
    ("url", (Vision::Url, "url")),
];
pub(crate) const CAPTURES: Words<Capture, 4> = [
    ("stdout", Capture::Stdout),
    ("stderr", Capture::Stderr),
    ("combined", Capture::Combined),
    ("structured", Capture::Structured),
];
pub(crate) const DECODES: Words<Decode, 4> = [
    ("text", Decode::Text),
    ("json", Decode::Json),
    ("jsonl", Decode::Jsonl),
    ("bytes", Decode::Bytes),
];
pub(crate) const BACKOFFS: Words<Backoff, 3> = [
    ("exponential", Backoff::Exponential),
    ("linear", Backoff::Linear),
    ("fixed", Backoff::Fixed),
];
pub(crate) const LAWS: Words<Law, 2> = [("taint", Law::Taint), ("data-as-code", Law::DataAsCode)];

/// The words alone.
pub(super) const fn of<T, const N: usize>(table: &Words<T, N>) -> [&'static str; N] {
    let mut words = [""; N];
    let mut index = 0;
    while index < N {
        words[index] = table[index].0;
        index += 1;
    }
    words
}
