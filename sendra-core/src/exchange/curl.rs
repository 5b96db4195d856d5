//! A request as a command for a POSIX shell.

use std::fmt::Write;

use super::Prepared;
use crate::text::is_unprintable;

impl Prepared {
    /// As [`Self::curl`], with a file's name in the place of a body that is too long to show.
    pub(crate) fn short_curl(&self) -> String {
        const MAX_BODY_BYTES: usize = 8 << 10;
        if self.bytes().len() <= MAX_BODY_BYTES {
            return self.curl();
        }
        let Self { method, url, headers, .. } = self;
        let bare = Self { method: method.clone(), url: url.clone(), headers: headers.clone(), body: None };
        format!("{} --data-binary @FILE_WITH_THE_BODY", bare.curl())
    }

    /// A one-line `curl` command that sends the same bytes.
    pub fn curl(&self) -> String {
        let mut command = String::new();
        let text = std::str::from_utf8(self.bytes()).ok();
        // An argument cannot hold every byte, and curl reads one that starts with @ as a file name.
        let inline =
            text.filter(|text| !text.starts_with('@') && !text.contains(|c: char| c.is_control() || is_unprintable(c)));
        if inline.is_none() {
            let _ = write!(command, "printf -- {} | ", quoted(&printf_format(self.bytes())));
        }
        let _ = match self.method.as_str() {
            "HEAD" if self.body.is_none() => write!(command, "curl -I"),
            method if method.bytes().all(|byte| byte.is_ascii_alphabetic()) => write!(command, "curl -i -X {method}"),
            method => write!(command, "curl -i -X {}", quoted(method)),
        };
        if self.url.contains(['[', ']', '{', '}']) {
            command.push_str(" -g");
        }
        if self.url.contains("/.") {
            command.push_str(" --path-as-is");
        }
        let _ = write!(command, " {}", quoted(&self.url));
        for (name, value) in self.headers.iter() {
            let line = if value.is_empty() { format!("{name};") } else { format!("{name}: {value}") };
            let _ = write!(command, " -H {}", quoted(&line));
        }
        if self.headers.get("accept-encoding").is_some() {
            command.push_str(" --compressed");
        }
        if self.body.is_some() {
            if self.headers.get("content-type").is_none() {
                command.push_str(" -H 'Content-Type:'");
            }
            let _ = write!(command, " --data-binary {}", inline.map_or("@-".into(), quoted));
        }
        command
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn printf_format(bytes: &[u8]) -> String {
    let mut format = String::new();
    for &byte in bytes {
        let _ = match byte {
            b'%' => write!(format, "%%"),
            b'\\' => write!(format, r"\\"),
            b' '..=b'~' => write!(format, "{}", char::from(byte)),
            _ => write!(format, "\\{byte:03o}"),
        };
    }
    format
}
