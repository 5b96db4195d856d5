//! Finds the stack traces of Python, the JVM, Node.js, .NET, Go, Rust and Ruby in a stretch of a log.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// How many other lines may stand between a message and its first frame, or between two frames.
const MAX_GAP: usize = 12;

macro_rules! patterns {
    ($($name:ident = $pattern:expr;)*) => {$(

        static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).unwrap());
    )*};
}

patterns! {
    COLOUR = r"\x1b\[[0-9;]*m";
    PYTHON_START = r"(?:Exception Group )?Traceback \(most recent call last\):";
    PYTHON_FRAME = r#"File "(?:[^"]*[/\\])?([^"/\\]+)", line \d+, in (\S+)"#;
    PYTHON_EXCEPTION = r"^(?:\w+\.)*(?<kind>[A-Za-z_]\w*)(?:: (?<message>.*)|:?$)";
    RUST_PANIC = r"panicked at (?:\S*[/\\])?([^/\\\s]+\.rs):\d+";
    NODE_FRAME = r"(?:^|\s)at (?:async )?(?:(?<function>[^()]+) \()?(?<file>\S+):\d+:\d+\)?(?: \{)?$";
    JVM_OR_DOTNET_FRAME = r"(?:^|\s)at (?:[\w.@]*/+)?(?<function>[\w$.<>`\[\],|+]+\.[\w$<>`\[\],|]+)\(";
    GO_FRAME = r"(?:^|\s)(?<file>\S+\.go):\d+(?: \+0x| \(0x|$)";
    RUBY_FRAME = r"(?<file>[^\s:]+\.rb):\d+:in [`'](?<function>[^']+)'";
    RUBY_EXCEPTION = r"\.rb:\d+:in [`'][^']+': (?<message>.*) \((?:\w+::)*(?<kind>[A-Z]\w+)\)$";
    RAILS_EXCEPTION = r"(?:^|\s)(?:\w+::)*(?<kind>[A-Z]\w+)(?: \(| - )(?<message>.*?)\)?:$";
    GO_PANIC = r"(?i)\b(?<kind>panic)(?: serving \S+| recovered)?:\s*(?<message>.*)";
    EXCEPTION = r"(?<kind>\w*(?:Exception|Error|Throwable)|\berror)(?: ?[\[(]\w+[\])])?(?:: (?<message>.*)|$)";
    ERROR_LINE = r#"(?:\b(?:ERROR|FATAL|SEVERE|CRITICAL)\b|\[E\]|\bfail:|(?i:level"?[=:] ?"?error"?))(?<message>.*)"#;
}

/// The frames of a language's own library, which are the same for many bugs.
const RUNTIME: [&str; 8] =
    ["java.", "jdk.", "sun.", "kotlin.", "System.", "node:", "<internal:", "Microsoft.Extensions."];

/// One failure that a log tells of.
#[derive(Debug, PartialEq)]
pub(super) struct Logged {
    /// The exception's name, if it has one.
    pub kind: String,
    /// The innermost frame, without a line number, which the next edit would change.
    pub place: String,
    pub message: String,
    pub lines: Range<usize>,
}

/// The lines of a log without colours. A line of JSON is followed by the lines of its longer texts.
pub(super) fn lines_of(log: &str) -> Vec<String> {
    fn add_texts(value: &Value, lines: &mut Vec<String>) {
        match value {
            Value::String(text) if text.contains('\n') => lines.extend(text.lines().map(str::to_owned)),
            Value::Object(members) => members.values().for_each(|member| add_texts(member, lines)),
            _ => {}
        }
    }
    let mut lines = Vec::new();
    for line in COLOUR.replace_all(log, "").lines() {
        let count = lines.len();
        if line.starts_with('{') {
            add_texts(&serde_json::from_str(line).unwrap_or_default(), &mut lines);
        }
        if lines.len() == count {
            lines.push(line.trim_end().to_owned());
        }
    }
    lines
}

fn named(found: &regex::Captures, name: &str) -> String {
    found.name(name).map_or("", |part| part.as_str()).to_owned()
}

/// Its last line names the exception, in the column where its first line began.
fn python(lines: &[String], start: usize) -> Option<Logged> {
    let (column, mut place) = (PYTHON_START.find(&lines[start])?.start(), String::new());
    for (index, line) in lines.iter().enumerate().skip(start + 1) {
        if let Some(frame) = PYTHON_FRAME.captures(line) {
            place = format!("{}:{}", &frame[1], &frame[2]);
        } else if let Some(found) =
            [line.get(column..), Some(line)].into_iter().flatten().find_map(|text| PYTHON_EXCEPTION.captures(text))
        {
            let (kind, message) = (named(&found, "kind"), named(&found, "message"));
            return (!place.is_empty()).then_some(Logged { kind, place, message, lines: start..index + 1 });
        }
    }
    None
}

fn rust(lines: &[String], start: usize) -> Option<Logged> {
    let place = RUST_PANIC.captures(&lines[start])?[1].to_owned();
    let is_backtrace = |line: &&String| line.starts_with(' ') || line.starts_with("stack backtrace");
    let end = start + 2 + lines.iter().skip(start + 2).take_while(is_backtrace).count();
    Some(Logged { kind: "panic".into(), place, message: lines.get(start + 1)?.clone(), lines: start..end })
}

struct Frame {
    place: String,
    is_runtime: bool,
    /// Go's frames before this one are those of whoever caught the panic.
    is_panic: bool,
}

fn frame(line: &str) -> Option<Frame> {
    let found = [&NODE_FRAME, &JVM_OR_DOTNET_FRAME, &GO_FRAME, &RUBY_FRAME]
        .into_iter()
        .find_map(|frame| frame.captures(line))?;
    let (file, function) = (named(&found, "file"), named(&found, "function"));
    let is_runtime = RUNTIME.iter().any(|start| function.starts_with(start) || file.starts_with(start))
        || ["/src/runtime/", "/src/reflect/"].iter().any(|folder| file.contains(folder))
        || file.starts_with("runtime/");
    let short_file = file.rsplit(['/', '\\']).next().unwrap_or_default();
    let function_start = function.rmatch_indices('.').nth(1).map_or(0, |(dot, _)| dot + 1);
    let parts: Vec<_> = [short_file, &function[function_start..]].into_iter().filter(|part| !part.is_empty()).collect();
    Some(Frame { place: parts.join(":"), is_runtime, is_panic: file.ends_with("runtime/panic.go") })
}

/// A message, then frames from the innermost out. `first` is the line of the first frame.
fn message_and_frames(lines: &[String], first: usize, earliest: usize) -> Option<Logged> {
    let (mut frames, mut end) = (vec![frame(&lines[first])?], first + 1);
    // Go and its frameworks give two lines to a frame, and .NET marks where a trace goes on.
    while let Some((skipped, next)) =
        lines[end..].iter().take(2).enumerate().find_map(|(at, line)| Some((at, frame(line)?)))
    {
        let starts_another = |line: &String| [&RUBY_EXCEPTION, &EXCEPTION].iter().any(|start| start.is_match(line));
        if RUBY_EXCEPTION.is_match(&lines[end + skipped]) || (skipped > 0 && starts_another(&lines[end])) {
            break;
        }
        frames.push(next);
        end += skipped + 1;
    }
    let after_panic = frames.iter().rposition(|frame| frame.is_panic).unwrap_or(0);
    let place = frames[after_panic..].iter().find(|frame| !frame.is_runtime).unwrap_or(&frames[0]).place.clone();
    let headings: &[&LazyLock<Regex>] = match &lines[first] {
        line if GO_FRAME.is_match(line) => &[&GO_PANIC],
        line if RUBY_FRAME.is_match(line) => &[&RUBY_EXCEPTION, &RAILS_EXCEPTION],
        _ => &[&EXCEPTION],
    };
    let own_line = usize::from(RUBY_EXCEPTION.is_match(&lines[first]));
    let before = (earliest.max(first.saturating_sub(MAX_GAP))..first + own_line).rev();
    let (start, found) = { before }
        .find_map(|index| Some((index, headings.iter().find_map(|heading| heading.captures(&lines[index]))?)))?;
    let mut message = named(&found, "message");
    if message.is_empty() && start + 1 < first {
        message.clone_from(&lines[first - 1]);
    }
    Some(Logged { kind: named(&found, "kind"), place, message, lines: start..end })
}

/// Whether a trace goes on from the one before it, with the exception that caused that one or that followed from it.
fn continues(lines: &[String], earlier: &Logged, later: &Logged) -> bool {
    const LINKS: [&str; 4] = ["Caused by", "During handling of", "The above exception was", "+-+--"];
    let between = lines.get(earlier.lines.end..=later.lines.start).unwrap_or_default();
    between.iter().rev().take(4).any(|line| LINKS.iter().any(|link| line.contains(link)))
}

/// Each trace, with chained exceptions as one. Where there is none, each line that is marked as an error.
pub(super) fn failures(lines: &[String]) -> Vec<Logged> {
    let (mut found, mut index): (Vec<Logged>, _) = (Vec::new(), 0);
    while index < lines.len() {
        let earliest = found.last().map_or(0, |last| last.lines.end);
        let trace =
            python(lines, index).or_else(|| rust(lines, index)).or_else(|| message_and_frames(lines, index, earliest));
        let Some(mut trace) = trace else {
            index += 1;
            continue;
        };
        index = trace.lines.end;
        if let Some(earlier) = found.pop_if(|earlier| continues(lines, earlier, &trace)) {
            trace.lines.start = earlier.lines.start;
        }
        found.push(trace);
    }
    let is_half_written = || lines.iter().any(|line| PYTHON_START.is_match(line));
    if !found.is_empty() || is_half_written() {
        return found;
    }
    let error_line = |(index, line): (usize, &String)| {
        let message = named(&ERROR_LINE.captures(line)?, "message");
        let entry: Value = serde_json::from_str(line).unwrap_or_default();
        let in_json = ["error", "err", "message", "msg"].iter().find_map(|key| entry[key].as_str());
        let message = in_json.map_or(message, str::to_owned);
        Some(Logged { kind: String::new(), place: String::new(), message, lines: index..index + 1 })
    };
    lines.iter().enumerate().filter_map(error_line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOGS: [(&str, [&str; 3]); 13] = [
        (
            "INFO: a request\nTraceback (most recent call last):\n  File \"/a/db.py\", line 3, in get\n    d[k]\nKeyError: 'k'\n\n\
             During handling of the above exception, another exception occurred:\n\nTraceback (most recent call last):\n  \
             File \"/a/app.py\", line 9, in view\n    save()\n  File \"/a/store.py\", line 2, in save\n    boom\nstore.Full: no room\n",
            ["Full", "store.py:save", "no room"],
        ),
        (
            "web-1 | Traceback (most recent call last):\nweb-1 |   File \"a.py\", line 1, in f\nweb-1 |     assert x\nweb-1 | AssertionError\n",
            ["AssertionError", "a.py:f", ""],
        ),
        (
            r#"{"level":"error","exc_info":"Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nValueError: bad"}"#,
            ["ValueError", "a.py:f", "bad"],
        ),
        (
            "org.web.NestedException: failed\n\tat org.web.Servlet.run(Servlet.java:1)\nCaused by: java.lang.NumberFormatException: For input\n\
             \tat java.base/java.lang.Integer.parseInt(Integer.java:6)\n\tat com.shop.Books.list(Books.java:20)\n\t... 4 more\n",
            ["NumberFormatException", "Books.list", "For input"],
        ),
        (
            "TypeError: Cannot read properties of null\n    at JSON.parse (<anonymous>)\n    at total (/app/cart.js:4:11)\n    at /app/routes.js:9:3\n",
            ["TypeError", "cart.js:total", "Cannot read properties of null"],
        ),
        (
            "RangeError [ERR_OUT_OF_RANGE]: too big\n    at check (node:internal/buffer:7:1)\n    at async file:///app/a.mjs:9:3\n",
            ["RangeError", "a.mjs", "too big"],
        ),
        (
            "fail: Server[13]\n      System.OverflowException: Too large.\n         at System.Convert.ToInt32(Int64 value)\n         \
             at Shop.Api.Books.List(Int64 n) in /src/Books.cs:line 12\n",
            ["OverflowException", "Books.List", "Too large."],
        ),
        (
            "2027/01/01 http: panic serving 127.0.0.1:5: runtime error: index out of range [1]\ngoroutine 7 [running]:\nnet/http.(*conn).serve.func1()\n\
             \t/go/src/net/http/server.go:1 +0xbe\npanic({0x1})\n\t/go/src/runtime/panic.go:7 +0x1\nmain.list({0x1})\n\t/app/books.go:12 +0x2\n",
            ["panic", "books.go", "runtime error: index out of range [1]"],
        ),
        (
            "thread 'worker' (7) panicked at src/books.rs:12:5:\nattempt to divide by zero\nnote: run with a backtrace\n",
            ["panic", "books.rs", "attempt to divide by zero"],
        ),
        (
            "app.rb:3:in 'Integer#/': divided by 0 (ZeroDivisionError)\n\tfrom app.rb:9:in 'list'\n",
            ["ZeroDivisionError", "app.rb:Integer#/", "divided by 0"],
        ),
        (
            "NoMethodError (undefined method 'x' for nil):\n\napp/controllers/books_controller.rb:5:in `index'\n",
            ["NoMethodError", "books_controller.rb:index", "undefined method 'x' for nil"],
        ),
        ("12:00 a.go:9:Edit() [E] no such user\n12:00 [W] slow\n", ["", "", " no such user"]),
        (r#"{"level":"error","msg":"no such user"}"#, ["", "", "no such user"]),
    ];

    #[test]
    fn each_language_gives_its_exception_and_innermost_frame() {
        for (log, expected) in LOGS {
            for (text, times) in [(log.to_owned(), 1), (format!("{log}\n{log}").replace('\n', "\r\n"), 2)] {
                let found = failures(&lines_of(&text));
                let found: Vec<_> = found.iter().map(|one| [one.kind.as_str(), &one.place, &one.message]).collect();
                assert_eq!(found, vec![expected; times], "{text}");
            }
        }
    }

    proptest::proptest! {
        #[test]
        fn any_stretch_of_a_log_gives_lines_that_it_has(from in 0..2000_usize, length in 0..2000_usize) {
            let all: String = LOGS.iter().flat_map(|(log, _)| log.chars()).skip(from).take(length).collect();
            let lines = lines_of(&all);
            assert!(failures(&lines).iter().all(|failure| lines.get(failure.lines.clone()).is_some()));
        }
    }
}
