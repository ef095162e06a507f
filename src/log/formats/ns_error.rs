//! The `Error Domain=…` dump under a signing or export error, of which only the sentences help.

use std::sync::LazyLock;

use regex::Regex;

use super::effect::Effect;
use crate::log::diagnostics::Diagnostics;
use crate::log::margin;
use crate::text::pattern;

/// An error inside another has its quotation marks escaped.
const QUOTES: [(&str, &str); 4] =
    [(r#"\""#, "\""), (r"\U201c", "“"), (r"\U201d", "”"), (r"\U2019", "’")];

#[derive(Debug, Default)]
pub struct NsError {
    open_braces: usize,
}

impl NsError {
    pub fn read<'a>(&mut self, line: &'a str, diagnostics: &mut Diagnostics) -> Option<Effect<'a>> {
        let is_dump = line.trim_start().starts_with("Error Domain=")
            || self.open_braces > 0 && !margin::is_anchor(line);
        if !is_dump || !diagnostics.is_open() {
            self.open_braces = 0;
            return None;
        }
        let count = |brace| line.matches(brace).count();
        self.open_braces = (self.open_braces + count('{')).saturating_sub(count('}'));
        for sentence in sentences(line) {
            let unescape = |text: String, (escape, quote)| text.replace(escape, quote);
            diagnostics.add_note(&QUOTES.into_iter().fold(sentence.to_owned(), unescape));
        }
        Some(Effect::Consumed)
    }
}

/// The descriptions, reasons and recovery suggestions of an error and of those inside it.
fn sentences(line: &str) -> impl Iterator<Item = &str> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"NSLocalized(?:Description|FailureReason|RecoverySuggestion) ?= ?|Code=-?[0-9]+ \\*""#,
        )
    });
    static END: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#", (?:[A-Za-z_]+=|$)|\}|\\*" UserInfo=|;$"#));
    let values = START.split(line).skip(1).filter_map(|rest| END.split(rest).next());
    let values = values.map(|value| match value.matches('"').count() % 2 {
        1 => value.trim_end_matches(['"', '\\']),
        _ => value,
    });
    values.filter(|value| !["", "(null)"].contains(value))
}
