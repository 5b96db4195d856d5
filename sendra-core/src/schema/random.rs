//! The source of random numbers, and the words that are invented from it.

use std::sync::LazyLock;

use rand::RngExt;
use regex::Regex;

/// The generator of every random choice. Its output is fixed across platforms and releases.
pub(crate) type Rng = rand::rngs::Xoshiro256PlusPlus;

/// Finds the words and UUIDs that were invented here. Any other of the same shape would do as well, so a saved
/// file can draw new ones on each run and never collide with what an earlier run left.
#[expect(clippy::unwrap_used, reason = "a constant pattern")]
pub(crate) static FRESH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("zq[a-z]{6}|5e4d7a00-[0-9a-f]{4}-4[0-9a-f]{3}-a[0-9a-f]{3}-[0-9a-f]{12}").unwrap());

/// Eight letters that no one's data is likely to hold.
pub(crate) fn word(rng: &mut impl rand::Rng) -> String {
    "zq".chars().chain((0..6).map(|_| char::from(rng.random_range(b'a'..=b'z')))).collect()
}
