//! The versions of JSON Schema.

/// Which rules a schema is read by.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// JSON Schema draft 4.
    Draft4,
    /// The variants of draft 4 in Swagger 2.0 and OpenAPI 3.0.
    OpenApi30,
    /// JSON Schema 2020-12, as in OpenAPI 3.1 and 3.2.
    Draft2020,
}
