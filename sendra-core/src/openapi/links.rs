//! The `links` of a reply: which of its values is a parameter of another operation.

use serde_json::Value;

#[derive(Debug)]
pub(crate) struct Link {
    /// An `operationId`, or `METHOD /path`.
    pub operation: String,
    pub parameter: String,
    pub source: LinkSource,
}

#[derive(Debug)]
pub(crate) enum LinkSource {
    /// A JSON Pointer into the body.
    Body(String),
    Header(String),
}

/// Those of a Link Object's parameters that come from the reply. What the request held is known without a link.
pub(super) fn read(link: &Value) -> Vec<Link> {
    let Some(operation) = target(link) else { return vec![] };
    let parameters = link["parameters"].as_object().into_iter().flatten();
    let read = |(name, expression): (&String, &Value)| {
        let expression = expression.as_str()?;
        let expression = expression.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(expression);
        let source = match expression.strip_prefix("$response.")? {
            "body" => LinkSource::Body(String::new()),
            rest => match rest.strip_prefix("body#") {
                Some(pointer) => LinkSource::Body(pointer.to_owned()),
                None => LinkSource::Header(rest.strip_prefix("header.")?.to_owned()),
            },
        };
        let unqualified = ["path.", "query.", "header.", "cookie."].iter().find_map(|place| name.strip_prefix(place));
        Some(Link { operation: operation.clone(), parameter: unqualified.unwrap_or(name).to_owned(), source })
    };
    parameters.filter_map(read).collect()
}

fn target(link: &Value) -> Option<String> {
    if let Some(id) = link["operationId"].as_str() {
        return Some(id.to_owned());
    }
    let pointer = link["operationRef"].as_str()?.strip_prefix("#/paths/")?;
    let pointer = percent_encoding::percent_decode_str(pointer).decode_utf8_lossy();
    let (path, method) = pointer.split_once('/')?;
    Some(format!("{} {}", method.to_uppercase(), path.replace("~1", "/").replace("~0", "~")))
}
