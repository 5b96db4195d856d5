//! The parts of a URL as they are written, which a parser would normalise.

/// The origin, path and query. Each may be empty.
pub(crate) fn split_url(url: &str) -> (&str, &str, &str) {
    let url = url.split('#').next().unwrap_or_default();
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let path_at = match address.split_once('/') {
        Some((scheme, rest)) if rest.starts_with('/') && (scheme.is_empty() || scheme.ends_with([':', '}'])) => {
            rest[1..].find('/').map_or(address.len(), |at| scheme.len() + 2 + at)
        }
        _ => 0,
    };
    (&address[..path_at], &address[path_at..], query)
}

/// The last segment of a URL's path, which in a `Location` names what was created.
pub(crate) fn last_segment(url: &str) -> Option<&str> {
    split_url(url).1.rsplit('/').find(|segment| !segment.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn absolute_and_relative_urls_are_split() {
        assert_eq!(split_url("http://a:1//b/?c=/d#e"), ("http://a:1", "//b/", "c=/d"));
        assert_eq!(split_url("//a"), ("//a", "", ""));
        assert_eq!(split_url("/a//b"), ("", "/a//b", ""));
        assert_eq!((last_segment("a/7/#b"), last_segment("http://a/")), (Some("7"), None));
    }
}
