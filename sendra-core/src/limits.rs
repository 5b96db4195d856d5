//! Every limit on input, in one place. `docs/limits.md` states them for users.

use std::time::Duration;

const MIB: usize = 1 << 20;

/// A request file, plan, dictionary, data file or document.
pub const FILE_BYTES: usize = 128 * MIB;
/// A report, snapshot or file to upload.
pub const STORED_BYTES: usize = 1024 * MIB;
/// A reply's body after decompression, unless configured otherwise.
pub const REPLY_BYTES: usize = 128 * MIB;
/// Levels of nesting in YAML, JSON and XML.
pub const NESTING: usize = 128;
/// Bytes that YAML aliases may add to a file.
pub const ALIAS_BYTES: usize = 64 * MIB;
/// References followed in a row, and setup files that need one another.
pub const REFERENCE_DEPTH: usize = 64;
/// A variable of an environment, with the variables in it replaced.
pub const VARIABLE_BYTES: usize = 16 * MIB;
/// Files that one document may pull in.
pub const DOCUMENT_FILES: usize = 10_000;
/// Schemas applied within one another while one value is checked.
pub const SCHEMA_DEPTH: usize = 400;
/// A compiled regular expression.
pub const PATTERN_BYTES: usize = 10 * MIB;
/// Brackets within one another in a JSONPath. Its parser backtracks, so time doubles with each level.
pub const JSON_PATH_NESTING: usize = 10;
/// An XPath expression. Its parser recurses on brackets and signs, so the length bounds its stack.
pub const XPATH_BYTES: usize = 1000;
/// Values in one generated body.
pub const GENERATED_VALUES: usize = 20_000;
/// Characters in one generated string.
pub const GENERATED_CHARS: usize = MIB;
/// Rhai operations in one script.
pub const SCRIPT_OPERATIONS: u64 = 10_000_000;
/// Wall time of one script, sleeping included.
pub const SCRIPT_TIME: Duration = Duration::from_secs(10);
/// Text in one value of a script, beyond the body that it was given.
pub const SCRIPT_BYTES: usize = 16 * MIB;
/// Items in one value of a script.
pub const SCRIPT_ITEMS: usize = 1_000_000;
/// Requests in flight at once.
pub const JOBS: usize = 1024;
/// Any wait or time limit, so that adding it to a clock cannot overflow.
pub const WAIT: Duration = Duration::from_secs(366 * 24 * 3600);
/// Items of one `for_each`, and the most that `max_rounds` may be.
pub const LOOP_ITEMS: usize = 100_000;
/// Rounds of a `repeat_while` that sets no `max_rounds`.
pub const ROUNDS: u64 = 100;
/// Requests that one step may come to, through loops and `use` within one another.
pub const STEP_REQUESTS: usize = 1_000_000;
