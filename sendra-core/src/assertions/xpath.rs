//! The `xpath` check.

use serde_json::Value;
use sxd_xpath::{Context, Factory};

use super::answer::Asked;
use super::operator::Expected;
use crate::exchange::Response;
use crate::limits::XPATH_BYTES;
use crate::text::{json, xml};

pub(super) fn ask(response: &Response, source: &str, expected: &Value) -> Asked {
    let operator = Expected::of(expected).checked()?;
    // XML has only text, so it is read as the type that the check expects.
    let is_typed = operator.is_comparison()
        || matches!(operator, Expected::Equal(value) if matches!(json::type_name(value), "number" | "boolean"));
    operator.ask(&evaluate_xpath(&response.text(), source, is_typed)?)
}

/// With `is_typed`, text that spells a number or boolean is given as one.
pub(crate) fn evaluate_xpath(text: &str, source: &str, is_typed: bool) -> Result<Value, String> {
    let invalid = |cause: &dyn std::fmt::Display| format!("invalid XPath: {cause}");
    if source.len() > XPATH_BYTES {
        return Err(invalid(&format!("it is longer than the limit of {XPATH_BYTES} bytes")));
    }
    let xpath =
        Factory::new().build(source).map_err(|error| invalid(&error))?.ok_or_else(|| invalid(&"it is empty"))?;
    if !xml::is_shallow(text) {
        return Err(format!("the body nests deeper than the limit of {} levels", crate::limits::NESTING));
    }
    let checked = roxmltree::Document::parse_with_options(
        text,
        roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() },
    );
    let checked = checked.map_err(|error| format!("the body is not XML: {error}"))?;
    let package = sxd_document::parser::parse(text).map_err(|error| format!("the body is not XML: {error}"))?;
    let mut context = Context::new();
    // The library panics on a prefix that it was not told, so an undeclared one names a namespace of nothing.
    for before in source.split(':') {
        context.set_namespace(
            before.rsplit(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).next().unwrap_or_default(),
            "urn:undeclared",
        );
    }
    for namespace in checked.descendants().flat_map(|node| node.namespaces()) {
        context.set_namespace(namespace.name().unwrap_or("_"), namespace.uri());
    }
    Ok(match xpath.evaluate(&context, package.as_document().root()).map_err(|error| invalid(&error))? {
        sxd_xpath::Value::Nodeset(nodes) if nodes.size() != 1 => {
            return Err(format!("the path selects {} nodes, and must select one", nodes.size()));
        }
        sxd_xpath::Value::Boolean(flag) => Value::from(flag),
        sxd_xpath::Value::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => Value::from(number as i64),
        sxd_xpath::Value::Number(number) => Value::from(number),
        other if is_typed => json::parse_or_text(&other.string()),
        other => other.string().into(),
    })
}
