//! The linkers' errors, which seldom say `error:`.

use super::diagnostics::Continuation;
use super::message::bounded;
use crate::model::Diagnostic;

const NEEDED_BY: Continuation = Continuation::Objects("referenced from");

/// The error that `body` starts, and the kind of lines that continue it.
pub fn error(body: &str) -> Option<(Diagnostic, Continuation)> {
    let error =
        |message: &str, continuation| Some((Diagnostic::unlocated(bounded(message)), continuation));
    // The second form is xcpretty's. The message uses Xcode's wording, so that a result bundle's copy matches.
    let undefined =
        body.strip_suffix(", referenced from:").or_else(|| body.strip_prefix("> Symbol: "));
    if let Some(symbol) = undefined {
        return error(&format!("Undefined symbol: {}", symbol.trim_matches('"')), NEEDED_BY);
    }
    if body.starts_with("duplicate symbol ") {
        let symbol = body.trim_end_matches(':').trim_end_matches(" in");
        return error(symbol, Continuation::Objects("defined in"));
    }
    if let Some(diagnostic) = gnu(body) {
        return Some((diagnostic, Continuation::Details));
    }
    if let Some(message) = body.strip_prefix("/usr/bin/").unwrap_or(body).strip_prefix("ld: ") {
        let is_not_error =
            ["warning", "note", "NOTE", "error"].iter().any(|word| message.starts_with(word))
                || [": in function `", ": warning: "].iter().any(|words| message.contains(words));
        return error(message.trim_end_matches(':'), Continuation::Details)
            .filter(|_| !is_not_error);
    }
    if body.starts_with("Undefined symbols for architecture") {
        return error(body.trim_end_matches(':'), NEEDED_BY);
    }
    None
}

/// ``main.swift:2:(.text+0x3b): undefined reference to `missing'``.
fn gnu(body: &str) -> Option<Diagnostic> {
    let lead = match body {
        _ if body.ends_with('\'') && body.contains('`') => "referenced from",
        _ if body.ends_with("first defined here") => "defined in",
        _ => return None,
    };
    let openings = [": undefined reference to `", ": multiple definition of `"];
    let (place, message) = body.split_at(openings.iter().find_map(|opening| body.find(opening))?);
    let place = place.split_once(":(").map_or(place, |(place, _)| place);
    let place = place.split_once("ld: ").map_or(place, |(_, place)| place);
    Some(Diagnostic {
        notes: vec![bounded(&format!("{lead} {place}"))],
        ..Diagnostic::unlocated(bounded(&message[2..]))
    })
}
