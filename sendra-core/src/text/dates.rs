//! Dates as APIs write them.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{Timestamp, fmt};

/// RFC 3339, the same without an offset or a time, which then is UTC, or the form of HTTP's headers.
pub(crate) fn parse(text: &str) -> Option<Timestamp> {
    // ISO 8601 also allows `20270108`, which is as likely a number.
    let has_dashes = text.get(4..5) == Some("-");
    let iso = || text.parse().ok().or_else(|| Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok());
    if has_dashes { iso() } else { fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn one_moment_reads_alike_in_each_form() {
        let forms = ["2027-01-08", "2027-01-08 00:00:00", "2027-01-08T02:00:00+02:00", "Fri, 08 Jan 2027 00:00:00 GMT"];
        assert_eq!(forms.map(|text| super::parse(text).unwrap().as_second()), [1_799_366_400; 4]);
        assert_eq!(["20270108", "2027-13-01", "soon"].map(super::parse), [None; 3]);
    }
}
