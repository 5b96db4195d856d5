//! A length of time, as people write it.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// `500ms`, `30s`, `5m`, `2h`, bare seconds, or ISO 8601.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Span(pub Duration);

impl Span {
    pub(super) const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bare = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let time = bare.or_else(|| text.parse::<jiff::SignedDuration>().ok()?.try_into().ok());
        time.filter(|time| *time <= crate::limits::WAIT)
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a time such as 500ms, 30s or 5m, of at most a year"))
    }
}

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", jiff::SignedDuration::try_from(self.0).unwrap_or_default())
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        span.to_string()
    }
}
