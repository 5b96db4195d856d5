//! The part of a body that a failure is about.

use serde_json::Value;

use super::Response;
use crate::text::{ELLIPSIS, count, cut, json};

const MAX_CHARACTERS: usize = 1000;

impl Response {
    /// A short body is given whole. Of a long one, `around` if that is given, or else its start.
    pub(crate) fn excerpt(&self, around: Option<(&str, &Value)>, needle: Option<&str>) -> String {
        if !self.is_text() {
            return format!("({} that are no text)", count(self.body().len(), "byte"));
        }
        let text = self.text();
        if text.len() > MAX_CHARACTERS
            && let Some((path, value)) = around
        {
            return format!("at {path}: {}", cut(&json::written(&shortened(value, 2)), MAX_CHARACTERS));
        }
        // Only at the start of a line, since the end of a secret would not be known as one.
        let found = needle.and_then(|needle| text.find(needle)).filter(|_| text.len() > MAX_CHARACTERS);
        match found.and_then(|at| text[..at].rfind('\n')) {
            Some(line) => format!("{ELLIPSIS}{}", cut(&text[line..], MAX_CHARACTERS)),
            None => cut(text.trim_end(), MAX_CHARACTERS).into_owned(),
        }
    }
}

/// With long texts cut, and with what lies more than `depth` levels down left out.
fn shortened(value: &Value, depth: usize) -> Value {
    const MAX_ITEMS: usize = 3;
    match value {
        Value::String(text) if crate::text::long::digits(value).is_none() => cut(text, 80).into(),
        Value::Array(items) if depth == 0 && !items.is_empty() => format!("({})", count(items.len(), "item")).into(),
        Value::Object(members) if depth == 0 && !members.is_empty() => {
            format!("({})", count(members.len(), "member")).into()
        }
        Value::Array(items) => {
            let rest = (items.len() > MAX_ITEMS).then(|| format!("({} more)", items.len() - MAX_ITEMS).into());
            items.iter().take(MAX_ITEMS).map(|item| shortened(item, depth - 1)).chain(rest).collect()
        }
        Value::Object(members) => {
            members.iter().take(200).map(|(name, member)| (name.clone(), shortened(member, depth - 1))).collect()
        }
        other => other.clone(),
    }
}
