//! The types of one entry of `findings` in `report.json`.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::report_sections::Category;
use crate::exchange::Headers;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WriteUp {
    pub category: Category,
    pub context: String,
    pub operation: String,
    pub summary: String,
    pub details: Vec<String>,
    pub curl: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    pub status_class: String,
    pub interaction: Interaction,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Interaction {
    pub id: String,
    pub sent_at: Timestamp,
    pub elapsed: SignedDuration,
    pub test_case: StoredTestCase,
    pub request: SentRequest,
    pub outcome: Answer,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TestCase {
    pub id: String,
    pub operation: String,
    pub parameters: Vec<SentParameter>,
    pub intent: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<SentBody>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mutation: Option<Mutation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sequence: Option<Sequence>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SentParameter {
    pub name: String,
    #[serde(rename = "in")]
    pub location: String,
    pub value: Value,
    pub origin: Origin,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SentBody {
    pub media_type: String,
    pub value: Value,
    pub origin: Origin,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mutation {
    pub of: String,
    pub operator: String,
    #[serde(rename = "in")]
    pub location: String,
    pub path: String,
    pub description: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sequence {
    pub shape: String,
    pub step: usize,
    pub follows: Option<String>,
    pub description: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SentRequest {
    pub method: String,
    pub url: String,
    pub headers: Headers,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<KeptBody>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KeptBody {
    pub media_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base64: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wire_length: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum StoredTestCase {
    Whole(Box<TestCase>),
    /// Earlier releases masked a secret such as `operator` in the keys too. Such an entry is carried along as it is.
    Masked(Value),
}

/// Where a value came from.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Origin {
    Generated { source: String },
    Derived { from: String, description: String },
    Declared { stated: String },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Answer {
    Answered {
        status: u16,
        status_text: String,
        protocol: String,
        headers: Headers,
        body: KeptBody,
    },
    Failed {
        reason: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        timed_out_waiting_for: Option<String>,
    },
}
