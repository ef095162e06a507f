//! Hashes and classifies a source file's text, to tell a person's edit from a build phase's.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::os::file;
use crate::text::pattern;

/// A string on one line, a word, or any other visible character.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#""(?:[^"\\\n]|\\.)*"|[0-9A-Za-z_]+|[^\t-\r ]"#));
static NUMBERED_WORD: LazyLock<Regex> = LazyLock::new(|| pattern("[0-9A-Za-z]*[0-9][0-9A-Za-z]*"));
static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)auto-?generated|@generated|generated (by|using|from|with|file|code)|do not (edit|modify)",
    )
});
/// An agent may sign a file that is then edited by hand.
static AGENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(by|with|using) (an? )?(AI|LLM|Claude|ChatGPT|Codex|Cursor|Gemini|(GitHub )?Copilot)(?-u:\b)",
    )
});
static DECLARATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^([@a-z]\S* )*(struct|class|enum|actor|protocol|extension|func) "));
static STAMP_WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)build|built|version|commit|revision|git|sha|stamp|date"));
static LOGIC: LazyLock<Regex> = LazyLock::new(|| pattern(r"func |some View"));
static TEST_IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)^\x{feff}?[ \t]*(?:[@a-z]\S* )*[#@]?import <?(XCTest|Testing)\b")
});
/// How many of the first lines can hold a generator's notice.
const HEADER_LINES: usize = 12;

/// Which of a project's sources a job compiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceScope {
    Product,
    ProductAndTests,
}

impl SourceScope {
    /// Whether a change to a file with this text says nothing about a job's result.
    pub(super) fn excludes(self, code: &str) -> bool {
        is_generated(code) || self == Self::Product && is_test(code)
    }
}

/// Hashes of a file that stay the same through the changes that a build phase makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digest {
    /// Ignores layout.
    pub meaning: u64,
    /// Also ignores dates, build numbers and commit ids, in a file of constants that speaks of such things.
    pub without_numbers: u64,
}

impl Digest {
    pub fn of(code: &str) -> Self {
        Self::of_tokens(code, tokens(code))
    }

    /// Also ignores what formatters add and remove by default: the order of imports, `self.`,
    /// `return`, semicolons and trailing commas.
    pub fn of_formatted(code: &str) -> Self {
        let is_import = |line: &&str| line.starts_with("import ") || line.starts_with("@testable ");
        let (mut imports, others): (Vec<&str>, Vec<&str>) = code.lines().partition(is_import);
        imports.sort_unstable();
        imports.dedup();
        let mut kept = Vec::new();
        for token in imports.into_iter().chain(others).flat_map(tokens) {
            match (kept.last().copied(), token) {
                (_, "return" | ";") => {}
                (Some("self"), ".") => drop(kept.pop()),
                (Some(","), "]" | ")") => {
                    kept.pop();
                    kept.push(token);
                }
                _ => kept.push(token),
            }
        }
        Self::of_tokens(code, kept)
    }

    fn of_tokens<'a>(code: &str, tokens: impl IntoIterator<Item = &'a str>) -> Self {
        let may_be_stamped = STAMP_WORD.is_match(code) && !LOGIC.is_match(code);
        let (mut meaning, mut without_numbers) = (DefaultHasher::new(), DefaultHasher::new());
        for token in tokens {
            token.hash(&mut meaning);
            if may_be_stamped && token.contains(|letter: char| letter.is_ascii_digit()) {
                NUMBERED_WORD.replace_all(token, "0").hash(&mut without_numbers);
            } else {
                token.hash(&mut without_numbers);
            }
        }
        Self { meaning: meaning.finish(), without_numbers: without_numbers.finish() }
    }
}

fn is_generated(code: &str) -> bool {
    let lines = code.trim_start_matches('\u{feff}').lines().take(HEADER_LINES).map(str::trim_start);
    // Comments from the first declaration on, its documentation included, describe code and not the file.
    let is_comment = |line: &&str| line.starts_with(['/', '*']);
    let mut header = Vec::new();
    for line in lines {
        if DECLARATION.is_match(line) {
            header.truncate(
                header
                    .iter()
                    .rposition(|above: &&str| !above.starts_with("///"))
                    .map_or(0, |last| last + 1),
            );
            break;
        }
        header.push(line);
    }
    header
        .into_iter()
        .filter(is_comment)
        .any(|line| GENERATED.is_match(line) && !AGENT.is_match(line))
}

pub fn is_test(code: &str) -> bool {
    TEST_IMPORT.is_match(code)
}

fn tokens(code: &str) -> impl Iterator<Item = &str> {
    TOKEN.find_iter(code).map(|token| token.as_str())
}

const MAX_FILE_BYTES: u64 = 16 << 20;

pub fn read(path: &Path) -> Option<String> {
    let bytes = file::read_within(path, MAX_FILE_BYTES).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layout_does_not_change_the_meaning() {
        let meaning = |code| Digest::of(code).meaning;
        assert_eq!(meaning("let a=f(\"x y\")\r\n"), meaning("  let a = f( \"x y\" )\n\n"));
        for edited in ["let a = f(\"x  y\")", "leta = f(\"x y\")", "let a = f(\"x y\") // b"] {
            assert_ne!(meaning("let a = f(\"x y\")"), meaning(edited), "{edited}");
        }
    }

    #[test]
    fn a_formatter_may_change_more() {
        let meaning = |code| Digest::of_formatted(code).meaning;
        let before = meaning("import B\nimport A\nvar a: [T] { return [self.b, c]; }");
        assert_eq!(before, meaning("import A\nimport B\nvar a: [T] {\n [b, c,]\n}"));
        assert_ne!(before, meaning("import A\nvar a: [T] { [b, c] }"));
        assert_ne!(before, meaning("import A\nimport B\nvar a: [T] { [b c] }"));
    }

    #[test]
    fn stamps_differ_only_in_numbers() {
        let [old, new, other] =
            ["let built = \"9:05 a1b2\"", "let built = \"10:41 77fe\"", "let date = \"9:05 a1b2\""]
                .map(Digest::of);
        assert_ne!(old.meaning, new.meaning);
        assert_eq!(old.without_numbers, new.without_numbers);
        assert_ne!(old.without_numbers, other.without_numbers);
    }

    #[test]
    fn only_a_comment_at_the_top_marks_a_generated_file() {
        assert!(is_generated("\u{feff}// Generated using SwiftGen\nenum L10n {}"));
        assert!(is_generated("/*\n * DO NOT EDIT\n */"));
        assert!(!is_generated("let title = \"Generated by you\""));
    }
}
