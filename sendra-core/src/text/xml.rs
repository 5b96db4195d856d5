//! XML as a JSON-like tree, so that it can be validated and compared like JSON.

use serde_json::{Map, Value};

/// Whether elements nest within the limit. XML libraries recurse, and would overflow the stack.
pub(crate) fn is_shallow(text: &str) -> bool {
    let mut depth = 0_usize;
    text.split('<').skip(1).all(|rest| {
        let tag = rest.split('>').next().unwrap_or_default();
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !tag.ends_with('/') && !tag.starts_with(['?', '!']) {
            depth += 1;
        }
        depth <= crate::limits::NESTING
    })
}

/// The encoding that an XML declaration names. One that could be read as ASCII cannot truly be UTF-16.
pub(crate) fn declared_encoding(bytes: &[u8]) -> Option<&'static encoding_rs::Encoding> {
    let declaration = bytes.strip_prefix(b"<?xml")?.split(|byte| *byte == b'>').next()?;
    let (_, after) = std::str::from_utf8(declaration).ok()?.split_once("encoding")?;
    Some(encoding_rs::Encoding::for_label(after.split(['"', '\'']).nth(1)?.as_bytes())?.output_encoding())
}

/// The root's name and content. An element is a map of `@attribute`s, `#text` and lists of children by name.
pub(crate) fn to_tree(text: &str) -> Option<(String, Value)> {
    let document = is_shallow(text).then(|| roxmltree::Document::parse(text).ok())??;
    let root = document.root_element();
    Some((root.tag_name().name().to_owned(), element(root)))
}

fn element(node: roxmltree::Node) -> Value {
    let mut map: Map<_, _> =
        node.attributes().map(|attribute| (format!("@{}", attribute.name()), attribute.value().into())).collect();
    for child in node.children().filter(roxmltree::Node::is_element) {
        if let Value::Array(siblings) = map.entry(child.tag_name().name()).or_insert(Value::Array(vec![])) {
            siblings.push(element(child));
        }
    }
    let text: String = node.children().filter(roxmltree::Node::is_text).filter_map(|child| child.text()).collect();
    if !text.trim().is_empty() || node.first_element_child().is_none() {
        map.insert("#text".into(), text.into());
    }
    Value::Object(map)
}

pub(crate) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
