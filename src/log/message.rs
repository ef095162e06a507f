//! One line of the form `place: severity: text`, as compilers, linkers and runtimes print it.

use super::crash_message;
use crate::model::{Diagnostic, Failure};
use crate::text;

/// The most that is kept of one line of a message, and of a path.
pub const MAX_TEXT_BYTES: usize = 2_000;
/// How many `: ` may come before the severity.
const MAX_PLACE_PARTS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Note,
    /// A running program's crash message.
    Crash,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Message<'a> {
    pub severity: Severity,
    pub place: Place<'a>,
    pub text: &'a str,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Place<'a> {
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    /// The origin when it is not a file: `clang`, `<unknown>`, `macro expansion #expect`.
    pub source: Option<&'a str>,
}

impl<'a> Message<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        // actool and ibtool can leave the place empty.
        let line = line.strip_prefix(": ").unwrap_or(line);
        if let Some((severity, text)) = split_severity(line) {
            let (place, text) = Place::split_at_space(text).unwrap_or((Place::default(), text));
            // Scripts and apps print `Error:` and `Warning:` in good runs too.
            return (!line.starts_with(['E', 'W'])).then_some(Self { severity, place, text });
        }
        let colons = memchr::memchr_iter(b':', line.as_bytes());
        let mut breaks =
            colons.filter(|&at| line.as_bytes().get(at + 1) == Some(&b' ')).take(MAX_PLACE_PARTS);
        let (at, (severity, text)) =
            breaks.find_map(|at| Some((at, split_severity(&line[at + 2..])?)))?;
        let place = Place::parse(&line[..at])?;
        let is_capitalised = line[at + 2..].starts_with(['E', 'W']);
        (place.line.is_some() || !is_capitalised).then_some(Self { severity, place, text })
    }

    pub fn unplaced(severity: Severity, text: &'a str) -> Self {
        Self { severity, place: Place::default(), text }
    }

    /// The build system names the target, and prints its messages between steps.
    pub fn is_from_build_system(&self) -> bool {
        self.text.contains("(in target '")
    }

    pub fn diagnostic(&self) -> Diagnostic {
        Diagnostic { column: self.place.column, ..self.place.failure(self.text).into() }
    }
}

fn split_severity(text: &str) -> Option<(Severity, &str)> {
    let after = |word: &str, severity| Some((severity, text.strip_prefix(word)?.trim_start()));
    let known = match text.as_bytes().first()? {
        b'e' => after("error: ", Severity::Error),
        b'E' => after("Error: ", Severity::Error),
        b'f' => after("fatal error: ", Severity::Error),
        b'C' => ["Code Signing Error: ", "Code Sign error: ", "CodeSign error: "]
            .iter()
            .find_map(|word| after(word, Severity::Error)),
        b'w' => after("warning: ", Severity::Warning),
        b'W' => after("Warning: ", Severity::Warning),
        b'n' => after("note: ", Severity::Note),
        _ => None,
    };
    known.or_else(|| crash_message::is_crash_message(text).then_some((Severity::Crash, text)))
}

impl<'a> Place<'a> {
    /// `None` for prose or source code that merely comes before a colon.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (name, line, column) = match split_number(text) {
            Some((rest, last)) => match split_number(rest) {
                Some((name, line)) => (name, Some(line), Some(last)),
                None => (rest, Some(last), None),
            },
            None => (text, None, None),
        };
        let is_word = |c: char| c.is_ascii_alphanumeric() || "+-_.".contains(c);
        let is_relative_path = has_extension(name)
            && !name.contains([':', '"', '[', '=', '|'])
            && !name.starts_with("ld.")
            && (line.is_some() || name.contains('/') || !name.contains(' '));
        if name.starts_with('/') && !name.starts_with("//") && !name.starts_with("/*")
            || is_relative_path
        {
            let line = line.filter(|&line| line > 0);
            return Some(Self {
                file: Some(path_in(name, line.is_some())),
                line,
                column: column.filter(|&column| column > 0 && line.is_some()),
                source: None,
            });
        }
        let is_stand_in = name.starts_with("macro expansion ")
            || name.starts_with('<') && name.ends_with('>')
            || !name.is_empty() && name.chars().all(is_word);
        is_stand_in.then(|| Self { source: Some(name), ..Self::default() })
    }

    /// `File.swift:3:9: text`, for tools that leave the severity out.
    pub fn split(text: &'a str) -> Option<(Self, &'a str)> {
        let (place, rest) = text.split_once(": ")?;
        let place = Self::parse(place).filter(|place| place.file.is_some())?;
        Some((place, rest))
    }

    /// `/a/File.swift:3:9 text`, which SwiftPM puts after the severity when it uses Swift Build.
    fn split_at_space(text: &'a str) -> Option<(Self, &'a str)> {
        if !text.starts_with('/') {
            return None;
        }
        let mut colons = text.match_indices(':').take(MAX_PLACE_PARTS);
        let (colon, _) = colons.find(|&(at, _)| !is_colon_in_path(text, at))?;
        let (place, rest) = text.split_at(colon + text[colon..].find(' ')?);
        let place = Self::parse(place).filter(|place| place.line.is_some())?;
        Some((place, rest.trim_start()))
    }

    pub fn failure(&self, message: &str) -> Failure {
        Failure { file: self.file.map(bounded), line: self.line, message: bounded(message) }
    }
}

/// A copy of `text`, shortened to the limit for stored text.
pub fn bounded(text: &str) -> String {
    text::shorten_middle(text, MAX_TEXT_BYTES).into_owned()
}

/// The path that `name` starts with. More can follow it, as in `Package.swift:PACKAGE-TARGET:Macros`,
/// and a folder's name can hold a colon, which Finder shows as a slash.
fn path_in(name: &str, has_line: bool) -> &str {
    // The linker puts itself or an object file before the source file.
    if has_line && has_extension(name) && !name.contains(": /") && !name.contains(".o:") {
        return name;
    }
    let end =
        name.match_indices(':').take(MAX_PLACE_PARTS).find(|&(at, _)| !is_colon_in_path(name, at));
    end.map_or(name, |(at, _)| &name[..at])
}

fn is_colon_in_path(text: &str, at: usize) -> bool {
    let (before, after) = (&text[..at], &text[at + 1..]);
    let is_after_file = has_extension(before) && !before.ends_with(|c: char| c.is_ascii_digit());
    let is_in_folder = || after.split(':').next().is_some_and(|rest| rest.contains('/'));
    !is_after_file && !after.starts_with(' ') && is_in_folder()
}

fn has_extension(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| {
        !extension.is_empty() && extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
    })
}

fn split_number(text: &str) -> Option<(&str, u32)> {
    let (rest, number) = text.rsplit_once(':')?;
    Some((rest, number.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_of_every_form_are_read() {
        for (line, file, number, column) in [
            ("/a b/C (1).swift:3:9: error: x", Some("/a b/C (1).swift"), Some(3), Some(9)),
            ("lib/a.dart:3:9: Error: x", Some("lib/a.dart"), Some(3), Some(9)),
            ("/a/B.m:3: fatal error: x", Some("/a/B.m"), Some(3), None),
            ("/a/B.xcodeproj: error: x", Some("/a/B.xcodeproj"), None, None),
            ("/a/Package.swift:PACKAGE-TARGET:M: error: x", Some("/a/Package.swift"), None, None),
            ("error: /a b/C.m:3:9 x", Some("/a b/C.m"), Some(3), Some(9)),
            ("/Client 1:2/A.swift:3:9: error: x", Some("/Client 1:2/A.swift"), Some(3), Some(9)),
            ("/Acme: Shop/A 1:2.swift:3: error: x", Some("/Acme: Shop/A 1:2.swift"), Some(3), None),
            ("/v1.2:3/B.xcodeproj: error: x", Some("/v1.2:3/B.xcodeproj"), None, None),
            (
                "/a 1:2/Package.swift:PACKAGE-TARGET:M: error: x",
                Some("/a 1:2/Package.swift"),
                None,
                None,
            ),
            ("error: /a 1:2/b c/C.m:3:9 x", Some("/a 1:2/b c/C.m"), Some(3), Some(9)),
            ("/a/B.xcassets:./C.appiconset: error: x", Some("/a/B.xcassets"), None, None),
            ("/usr/bin/ld: /a/b.o: error: x", Some("/usr/bin/ld"), None, None),
            ("<unknown>:0: error: x", None, None, None),
            ("clang++: error: x", None, None, None),
            ("ld.lld: error: x", None, None, None),
            ("Code Signing Error: x", None, None, None),
        ] {
            let Message { severity, place, text } = Message::parse(line).unwrap();
            assert_eq!((severity, text), (Severity::Error, "x"), "{line}");
            assert_eq!((place.file, place.line, place.column), (file, number, column), "{line}");
        }
    }

    #[test]
    fn the_word_error_alone_is_no_diagnostic() {
        for line in [
            "- (void)load:(id)a error:(NSError **)error;",
            "print(\"a.swift:1:2: error: x\")",
            "// note: error: x",
            "No error handler for XPC error: Connection invalid",
            "completion: Error: x",
            "Error: try again",
        ] {
            assert_eq!(Message::parse(line), None, "{line}");
        }
    }
}
