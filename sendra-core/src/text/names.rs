//! Names that must not repeat.

use std::collections::HashMap;

/// The names given so far, each with the last number put after it. Letter case does not tell two names apart, as it
/// does not for files on Windows and macOS.
#[derive(Default)]
pub(crate) struct Names(HashMap<String, usize>);

impl Names {
    /// `stem` if it is free, or else `stem` with the first free number between `before` and `after`.
    pub fn claim(&mut self, stem: &str, (before, after): (&str, &str)) -> String {
        let key = stem.to_lowercase();
        let (mut name, mut number) = (stem.to_owned(), self.0.get(&key).copied().unwrap_or(1));
        while self.0.contains_key(&name.to_lowercase()) {
            number += 1;
            name = format!("{stem}{before}{number}{after}");
        }
        self.0.extend([(name.to_lowercase(), 1), (key, number)]);
        name
    }

    pub fn title(&mut self, stem: &str) -> String {
        self.claim(stem, (" (", ")"))
    }

    pub fn file(&mut self, stem: &str) -> String {
        self.claim(stem, ("-", ""))
    }

    pub fn variable(&mut self, stem: &str) -> String {
        self.claim(stem, ("_", ""))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_name_is_given_twice() {
        let mut names = super::Names::default();
        assert_eq!(["a-2", "a", "A", "a", "a-4"].map(|stem| names.file(stem)), ["a-2", "a", "A-3", "a-4", "a-4-2"]);
    }
}
