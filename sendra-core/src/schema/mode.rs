//! How a value is checked.

/// Which way a value travels, which decides whether `readOnly` or `writeOnly` properties are excused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// To the server.
    Request,
    /// From the server.
    Response,
    /// Plain JSON Schema.
    Neither,
}

/// What a walk checks and keeps.
#[derive(Debug, Clone, Copy)]
pub struct Mode {
    /// Which way the value travels.
    pub direction: Direction,
    /// Whether `format` is a rule.
    pub formats: bool,
    /// Takes the strictest reading wherever tools disagree. For values that we send as valid.
    pub strict: bool,
    /// Whether to list every rule that the value met.
    pub trace: bool,
    /// Whether to say in words what the value broke.
    pub explain: bool,
}

impl Mode {
    /// Only the verdict.
    pub fn new(direction: Direction) -> Self {
        Self { direction, formats: false, strict: false, trace: false, explain: false }
    }
}
