//! One machine's share of a run.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// One of several machines' shares of a run, written `2/5`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// Counted from 1.
    pub index: usize,
    /// How many there are.
    pub of: usize,
}

impl Shard {
    pub(crate) fn holds(self, position: usize) -> bool {
        position % self.of.max(1) + 1 == self.index
    }

    /// Fails unless these are all the shards of one run, each once.
    pub(crate) fn check_complete(shards: &[Option<Self>]) -> crate::Result<()> {
        let shards: Vec<_> = shards
            .iter()
            .copied()
            .collect::<Option<_>>()
            .ok_or("one of the reports is not of a shard: run with --shard I/N")?;
        let of = shards.first().map_or(0, |shard| shard.of);
        if let Some(other) = shards.iter().find(|shard| shard.of != of) {
            return Err(format!("the reports are of different runs: one has {of} shards and one {}", other.of).into());
        }
        (1..=of).try_for_each(|index| match shards.iter().filter(|shard| shard.index == index).count() {
            1 => Ok(()),
            0 => Err(format!("shard {index}/{of} is missing").into()),
            _ => Err(format!("shard {index}/{of} is given more than once").into()),
        })
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let shard = text
            .split_once('/')
            .and_then(|(index, of)| Some(Self { index: index.parse().ok()?, of: of.parse().ok()? }));
        shard
            .filter(|shard| (1..=shard.of).contains(&shard.index))
            .ok_or_else(|| "expected I/N, with I from 1 to N".into())
    }
}
