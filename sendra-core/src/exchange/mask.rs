//! What stands in the place of a secret, and which values can be masked.

use crate::text::sounds_secret;

/// What stands in place of a secret. A dot and the secret's name may follow it.
pub const MASK: &str = "REDACTED-AUTH";

/// The mask of a secret that has a name, by which two of them can be told apart.
pub(crate) fn labelled_mask(name: &str) -> String {
    format!("{MASK}.{}", name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-._~".contains(c), "_"))
}

/// A shorter secret would match by chance, so it is masked only where it was put.
pub(super) const SHORTEST: usize = 4;

pub(super) fn is_credential_header(name: &str) -> bool {
    sounds_secret(name) && !name.eq_ignore_ascii_case("idempotency-key")
}

/// Whether a secret is too short to be masked by its value.
pub(crate) fn is_short(value: &str) -> bool {
    value.chars().nth(SHORTEST - 1).is_none()
}
