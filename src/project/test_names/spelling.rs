//! The ways in which people and tools write the name of a test.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::{composed, pattern};

/// One reading of a name.
#[derive(Debug, PartialEq)]
pub enum Spelling {
    /// The last parts of `Target/Suite/test()`, each a name or a display name.
    Parts(Vec<String>),
    /// A source file or a folder, or the end of its path.
    Place { path: String, line: Option<u32> },
}

/// Every reading of `name`, the likeliest first.
pub fn readings(name: &str) -> Vec<Spelling> {
    let name = composed(name.trim());
    let mut readings = readings_of(&name);
    // A report puts a remark after some names, as in `Suite/test() (disabled)`.
    if let Some((name, _)) = name.split_once(" (").filter(|_| name.ends_with(')')) {
        readings.extend(readings_of(name));
    }
    readings
}

fn readings_of(name: &str) -> Vec<Spelling> {
    static FILE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(.+\.(?:swift|mm?))(?::([0-9]{1,9}))?(?::[0-9]+)?:?$"));
    let mut readings = Vec::new();
    let unquoted = ["\"\"", "''"]
        .iter()
        .find_map(|quotes| name.strip_prefix(&quotes[..1])?.strip_suffix(&quotes[1..]));
    let name = unquoted.unwrap_or(name);
    if let Some(method) = name.strip_prefix("-[").and_then(|rest| rest.strip_suffix(']')) {
        readings.push(Spelling::Parts(parts(&method.replace(' ', "/"))));
    }
    if let Some(found) = FILE.captures(name) {
        let line = found.get(2).and_then(|line| line.as_str().parse().ok());
        readings.push(Spelling::Place { path: found[1].to_owned(), line });
        // Swift Testing's own ids end in the test's place.
        let id = name.rsplit_once('/').filter(|(id, _)| id.ends_with(')'));
        readings.extend(id.map(|(id, _)| Spelling::Parts(parts(id))));
    }
    // Some releases of xcodebuild strip one `()`, so people write two.
    readings.push(Spelling::Parts(parts(&name.replace(")()", ")"))));
    // A display name may hold dots and slashes.
    readings.push(Spelling::Parts(vec![name.to_owned()]));
    readings.push(Spelling::Place { path: name.to_owned(), line: None });
    readings
}

/// Splits at each slash and dot that is outside backticks and quotes.
pub fn parts(name: &str) -> Vec<String> {
    let mut quote = None;
    let is_separator = |character: char| {
        match quote {
            None if matches!(character, '`' | '"') => quote = Some(character),
            Some(open) if open == character => quote = None,
            _ => {}
        }
        quote.is_none() && matches!(character, '/' | '.')
    };
    let parts = name.split(is_separator).map(|part| part.trim().trim_matches('"'));
    parts.filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

/// The name without backticks, and the parentheses: `sum` and `(of:)` for `sum(of:)`.
pub fn split_signature(part: &str) -> (&str, &str) {
    let open = part.rfind('(').filter(|_| part.ends_with(')')).unwrap_or(part.len());
    (part[..open].trim_matches('`'), &part[open..])
}
