//! Wording shared by every message: safe text, counts, lists and "did you mean".

mod pattern;
pub mod secrets;

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

pub use pattern::{byte_pattern, pattern};

const SUGGESTIONS: usize = 8;

/// Removes escape sequences and control codes, keeping line feeds and tabs. A title or link that
/// its line does not terminate loses only its opening, so it cannot swallow the text after it.
pub fn printable(text: &str) -> Cow<'_, str> {
    static CODES: LazyLock<Regex> = LazyLock::new(|| {
        let codes = [
            r"\x1b\[[0-?]*[ -/]*[@-~]",
            r"\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)",
            r"\x1b[ -/]*[0-~]",
            r"[\x00-\x08\x0b-\x1f\x7f-\x9f]",
        ];
        pattern(&codes.join("|"))
    });
    if !text.contains(|c: char| c.is_control() && c != '\n' && c != '\t') {
        return Cow::Borrowed(text);
    }
    CODES.replace_all(text, "")
}

/// [`printable`], and without secrets. Any quoted log or message goes through this.
pub fn sanitized(text: &str) -> String {
    secrets::hide(&printable(text))
}

/// `text` with each accent composed, since a Mac spells a name either way.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { Cow::Borrowed(text) } else { Cow::Owned(text.nfc().collect()) }
}

/// Equal for two paths that a Mac's disk takes for the same, since it also ignores case.
pub fn comparable_path(path: &Path) -> String {
    composed(&path.to_string_lossy()).to_lowercase()
}

/// Cuts `text` to at most `max_bytes`, marking the cut.
pub fn shorten(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return Cow::Borrowed(text);
    }
    let room = max_bytes.saturating_sub('…'.len_utf8());
    let end = (0..=room).rev().find(|&end| text.is_char_boundary(end)).unwrap_or(0);
    Cow::Owned(format!("{}…", &text[..end]))
}

/// Cuts the middle out of `text`, for a message whose conclusion comes last.
pub fn shorten_middle(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return Cow::Borrowed(text);
    }
    let earliest = text.len() - max_bytes / 2;
    let start = (earliest..text.len()).find(|&start| text.is_char_boundary(start));
    let end = &text[start.unwrap_or(text.len())..];
    Cow::Owned(shorten(text, max_bytes - end.len()).into_owned() + end)
}

/// `1 error`, `2 errors`.
pub fn count(amount: usize, noun: &str) -> String {
    format!("{amount} {noun}{}", if amount == 1 { "" } else { "s" })
}

/// `a, b and 3 more`.
pub fn list<S: AsRef<str>>(names: &[S], most: usize) -> String {
    let shown: Vec<&str> = names.iter().take(most).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// `3.9 s`, `2 min 5 s`.
pub fn duration(seconds: f64) -> String {
    if seconds < 60.0 {
        return format!("{seconds:.1} s");
    }
    let whole = seconds as u64;
    format!("{} min {} s", whole / 60, whole % 60)
}

/// The candidates, most like `name` first.
pub fn nearest<'a, S: AsRef<str>>(name: &str, candidates: &'a [S]) -> Vec<&'a str> {
    let name = shorten(name, 200).to_lowercase();
    let mut ranked: Vec<&str> = candidates.iter().map(AsRef::as_ref).collect();
    ranked.sort_by_cached_key(|candidate| {
        let candidate = candidate.to_lowercase();
        let distance = strsim::osa_distance(&name, &candidate);
        // Related names come first. Among them a near typo beats a name that merely contains the other.
        let is_related = distance <= 2 || candidate.contains(&name) || name.contains(&candidate);
        (!is_related, distance)
    });
    ranked.dedup();
    ranked
}

/// Says that no `kind` is called `name`, and offers the nearest real names.
pub fn unknown<S: AsRef<str>>(kind: &str, name: &str, candidates: &[S]) -> String {
    let shown = shorten(name, 200);
    let names: Vec<String> =
        nearest(name, candidates).iter().map(|name| format!("`{name}`")).collect();
    if names.is_empty() {
        return format!("Unknown {kind} `{shown}`: there is none to choose from.");
    }
    format!("Unknown {kind} `{shown}`. Nearest first: {}.", list(&names, SUGGESTIONS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_are_removed() {
        assert_eq!(printable("\x1b[31mé\x1b[0m\r\n\x1b]0;title\x07\tb\u{9b}"), "é\n\tb");
    }

    #[test]
    fn an_unterminated_sequence_swallows_no_text() {
        for opening in ["\x1b]", "\x1bP", "\x1bX", "\x1b^", "\x1b_"] {
            assert_eq!(printable(&format!("a{opening} b\nc\x07d")), "a b\ncd");
        }
        assert_eq!(printable("a\x1b[\nb\x1b\nc"), "a\nb\nc");
        assert_eq!(printable("\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\\x1b(B"), "link");
    }

    #[test]
    fn a_cut_never_splits_a_character() {
        assert_eq!(shorten("ééééé", 8), "éé…");
        assert_eq!(shorten("éé", 4), "éé");
    }

    #[test]
    fn the_nearest_name_comes_first() {
        assert_eq!(nearest("shpo", &["Widgets", "ShopKit", "Shop"])[0], "Shop");
        assert_eq!(nearest("testPlan", &["tests", "testPlanName"])[0], "testPlanName");
    }
}
