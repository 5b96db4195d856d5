//! Hashes and HMACs by an algorithm that is chosen at run time.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Digest;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Algorithm {
    Md5,
    Sha1,
    Sha256,
    Sha384,
    Sha512,
    Sha512_256,
}

macro_rules! with_type {
    ($algorithm:expr, $name:ident => $body:expr) => {
        with_type!($algorithm, $name, $body, Md5 md5, Sha1 sha1, Sha256 sha2, Sha384 sha2, Sha512 sha2, Sha512_256 sha2)
    };
    ($algorithm:expr, $name:ident, $body:expr, $($variant:ident $library:ident),*) => {
        match $algorithm {$(
            Algorithm::$variant => {
                type $name = $library::$variant;
                $body
            }
        )*}
    };
}

pub(crate) fn hash(algorithm: Algorithm, bytes: &[u8]) -> Vec<u8> {
    with_type!(algorithm, Hash => Hash::digest(bytes).to_vec())
}

pub(crate) fn hmac(algorithm: Algorithm, key: &[u8], message: &[u8]) -> Vec<u8> {
    // An HMAC takes a key of any length, so this cannot fail.
    with_type!(algorithm, Hash => Hmac::<Hash>::new_from_slice(key).map(|mac| mac.chain_update(message).finalize().into_bytes().to_vec()))
        .unwrap_or_default()
}
