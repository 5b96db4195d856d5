//! Reads a request file, or tells all that is wrong with it.

use std::cell::LazyCell;
use std::path::Path;

use super::file::place;
use super::{Pairs, Request, RequestFile, flaws};
use crate::text::{Key, Outline, files, yaml};
use crate::{Error, Result};

impl RequestFile {
    /// Loads a file, all or nothing.
    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&files::read_text(path)?).map_err(|error| error.in_file(path))
    }

    /// Reads the text of a file.
    pub fn parse(source: &str) -> Result<Self> {
        let outline = LazyCell::new(|| Outline::read(source).unwrap_or_default());
        let read = |source: &str, as_collection| {
            if as_collection {
                yaml::parse(source).map_err(flaws::with_advice)
            } else {
                yaml::parse::<Option<Request>>(source)
                    .map_err(flaws::with_advice)?
                    .map(Self::single)
                    .ok_or("is empty".into())
            }
        };
        // A glance tells nearly every file's kind, which spares reading it twice.
        let glance = source.starts_with("requests:") || source.contains("\nrequests:");
        let mut file = read(source, glance).or_else(|error| {
            let is_collection = outline.keys().any(|key| crate::text::closest(key, ["requests"]).is_some());
            let kind = if outline.keys().next().is_none() { glance } else { is_collection };
            let second = if kind == glance { Err(error) } else { read(source, kind) };
            second.map_err(|first| Error::all(flaws::after(first, source, |rest| read(rest, kind))).unwrap_or_default())
        })?;
        for request in file.requests.iter_mut().chain(&mut file.teardown) {
            if request.websocket.is_some() && request.method.is_empty() {
                request.method = "GET".into();
            }
        }
        // The columns of a data file may be called anything, so its holes are looked at once it is read.
        let mut errors = flaws::of_expressions(&file, source, &|_| file.data.is_some());
        errors.extend(flaws::of_steps(&file, source));
        if let Some(error) = Error::all(errors) {
            return Err(error);
        }
        for (name, value) in
            file.variables.iter_mut().filter(|(_, value)| value.is_number() || value.is_boolean() || value.is_null())
        {
            // `1.10` is no number that would be sent as it is spelt.
            let spelling = outline.spelling(&["variables".into(), name.as_str().into()]);
            if let Some(spelling) = spelling.filter(|spelling| *spelling != crate::text::json::text(value)) {
                *value = spelling.into();
            }
        }
        let respell = |pairs: &mut Pairs, at: &dyn Fn() -> Vec<Key>, key: &str| {
            pairs.respell(|name| outline.spelling(&[at(), vec![key.into(), name.into()]].concat()).map(str::to_owned));
        };
        let (count, is_single) = (file.requests.len(), file.is_single);
        for (index, request) in file.requests.iter_mut().chain(&mut file.teardown).enumerate() {
            for (key, pairs) in
                [("headers", &mut request.headers), ("query", &mut request.query), ("form", &mut request.form)]
            {
                respell(pairs, &|| place(is_single, count, index), key);
            }
        }
        if let Some(defaults) = &mut file.defaults {
            respell(&mut defaults.headers, &|| vec!["defaults".into()], "headers");
        }
        if let Some(grants) = &mut file.grants {
            respell(&mut grants.headers, &|| vec!["grants".into()], "headers");
        }
        Ok(file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_in_pairs_keep_their_spelling() {
        let file =
            RequestFile::parse("method: get\nurl: x\nheaders: &h {a: 1.10, b: 0x10, c: [1.0], d: True}\nquery: *h\n")
                .unwrap();
        assert_eq!(
            file.requests[0].query.iter().collect::<Vec<_>>(),
            [("a", "1.10"), ("b", "0x10"), ("c", "1.0"), ("d", "True")]
        );
    }

    #[test]
    fn errors_name_the_line_and_the_likely_word() {
        for (source, line, cause) in [
            ("method: GET\nurl: x\nasertions: {}\n", 3, "did you mean `assertions`?"),
            ("reqests:\n  - {name: a, method: GET, url: x}\n", 1, "did you mean `requests`?"),
            (
                "requests:\n  - {name: a, method: GET, url: x}\n  - name: b\n    method: GET\n    url: x\n    body: x\n    json: 1\n",
                7,
                "both `body` and `json`",
            ),
            ("method: GET\nurl: {{base}}/x\n", 2, "needs quotes"),
            ("method: GET\nurl: x\nheaders:\n\ta: b\n", 4, "tab"),
        ] {
            let error = RequestFile::parse(source).unwrap_err();
            assert!(error.line == Some(line) && error.cause.contains(cause), "{error}");
        }
    }

    #[test]
    fn an_error_does_not_quote_a_credential() {
        assert!(
            !RequestFile::parse("method: GET\nurl: x\nauth: {basic: hunter2}\n")
                .unwrap_err()
                .to_string()
                .contains("hunter2")
        );
    }
}
