//! Reads a Secret's fields. An empty one counts as absent.

use k8s_openapi::api::core::v1::Secret;

pub fn bytes<'a>(secret: &'a Secret, key: &str) -> Option<&'a [u8]> {
    Some(secret.data.as_ref()?.get(key)?.0.as_slice()).filter(|bytes| !bytes.is_empty())
}

pub fn text<'a>(secret: &'a Secret, key: &str) -> Option<&'a str> {
    str::from_utf8(bytes(secret, key)?).ok()
}
