//! Gradle and the Kotlin compiler, as a script phase of a Kotlin Multiplatform app runs them.
//!
//! `BUILD SUCCESSFUL` is no verdict, since the Xcode build goes on after it.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

use super::effect::Effect;
use crate::log::diagnostics::Diagnostics;
use crate::log::margin;
use crate::log::message::{Message, Place, Severity};
use crate::text::pattern;

#[derive(Debug, Default)]
pub struct Gradle {
    has_run_task: bool,
    section: Option<Section>,
}

/// A part of the report that Gradle prints for a failure.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Section {
    CauseHeading,
    Cause,
    /// General advice, a stack trace and statistics.
    Advice,
}

impl Gradle {
    pub fn read<'a>(&mut self, line: &'a str, diagnostics: &mut Diagnostics) -> Option<Effect<'a>> {
        self.has_run_task |= line.starts_with("> Task :");
        if self.compiler_message(line, diagnostics) {
            return Some(Effect::Consumed);
        }
        self.section = match self.section {
            _ if line == "* What went wrong:" => Some(Section::CauseHeading),
            None => return None,
            Some(Section::CauseHeading) => {
                diagnostics.start(Message::unplaced(Severity::Error, line));
                Some(Section::Cause)
            }
            Some(_) if margin::is_anchor(line) => {
                self.section = None;
                return None;
            }
            Some(_) if line.contains(" actionable task") => None,
            Some(_) if line.starts_with("* ") || line.starts_with("BUILD FAILED") => {
                diagnostics.close();
                Some(Section::Advice)
            }
            Some(Section::Cause) => {
                diagnostics.continue_message(line.trim_start());
                Some(Section::Cause)
            }
            Some(Section::Advice) => Some(Section::Advice),
        };
        Some(Effect::Consumed)
    }

    /// `e: file:///a/B.kt:12:5 text`, or `e: /a/B.kt: (12, 5): text` before Kotlin 1.8.
    fn compiler_message(&self, line: &str, diagnostics: &mut Diagnostics) -> bool {
        static PLACED: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"^(?:file://)?(/.+?)(?::|: \()([0-9]+)(?::|, )([0-9]+)\)?:? (.*)")
        });
        let (severity, text) = match line.as_bytes() {
            [b'e', b':', b' ', ..] => (Severity::Error, &line[3..]),
            [b'w', b':', b' ', ..] => (Severity::Warning, &line[3..]),
            _ if line.starts_with("error: file:///") => (Severity::Error, &line["error: ".len()..]),
            _ => return false,
        };
        if let Some((_, [file, line, column, text])) =
            PLACED.captures(text).map(|all| all.extract())
        {
            let file = percent_decode_str(file).decode_utf8_lossy();
            let (line, column) = (line.parse().ok(), column.parse().ok());
            let place = Place { file: Some(&file), line, column, source: None };
            diagnostics.start(Message { severity, place, text });
        } else if self.has_run_task {
            diagnostics.start(Message::unplaced(severity, text));
        } else {
            return false;
        }
        true
    }
}
