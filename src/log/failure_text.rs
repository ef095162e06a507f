//! The failures of one test, as their lines arrive. A message that is cut is marked as cut.

use super::message::bounded;
use super::test_event::split_at_place;
use crate::model::Failure;
use crate::text;

pub const MAX_MESSAGE_BYTES: usize = 512 << 10;
const MAX_FAILURES: usize = 200;
const CUT: &str = "\n… cut here; the log has the rest";

#[derive(Debug, Default)]
pub struct Failures {
    pub kept: Vec<Failure>,
    /// The blank lines since the last line of the last message.
    pub blank_lines: u32,
    unlisted: u32,
    /// Whether the last message compares strings.
    has_values: bool,
    /// Whether it has an odd number of quotes so far.
    has_open_quote: bool,
}

impl Failures {
    /// Returns the failure as it is kept, with at most `room` bytes of its message.
    pub fn add(&mut self, mut failure: Failure, room: usize, has_room: bool) -> Option<&Failure> {
        if !has_room || self.kept.len() >= MAX_FAILURES {
            self.unlisted = self.unlisted.saturating_add(1);
            return None;
        }
        (self.blank_lines, self.has_values, self.has_open_quote) = (0, false, false);
        self.count_quotes(&failure.message);
        if failure.message.len() > room {
            failure.message = format!("{}{CUT}", text::shorten(&failure.message, room));
        }
        self.kept.push(failure);
        self.kept.last()
    }

    /// Adds a line to the last message, up to `room` bytes in all. Returns how many it added.
    pub fn continue_last(&mut self, line: &str, room: usize) -> usize {
        self.count_quotes(line);
        let breaks = std::mem::take(&mut self.blank_lines) as usize + 1;
        let Some(failure) = self.kept.last_mut() else { return 0 };
        // An argument of several lines puts the place on a later one.
        if failure.file.is_none()
            && failure.message.starts_with("with ")
            && let Some((_, place, _)) = split_at_place(line)
        {
            (failure.file, failure.line) = (place.file.map(bounded), place.line);
        }
        let before = failure.message.len();
        if failure.message.ends_with(CUT) {
            return 0;
        } else if before + breaks + line.len() > room {
            failure.message += CUT;
        } else {
            failure.message.extend(std::iter::repeat_n("\n", breaks).chain([line]));
        }
        failure.message.len() - before
    }

    pub fn is_in_quoted_value(&self) -> bool {
        self.has_values && self.has_open_quote
    }

    /// Drops the last failure if an earlier one says the same, as after a retry or in a loop.
    pub fn drop_repeat(&mut self) -> bool {
        let Some((last, earlier)) = self.kept.split_last() else { return false };
        let is_repeat = earlier.iter().any(|other| {
            let rest = || other.message.strip_prefix(&last.message);
            (other.line, &other.file) == (last.line, &last.file)
                && rest().is_some_and(|rest| rest.is_empty() || rest.starts_with('\n'))
        });
        self.kept.pop_if(|_| is_repeat).is_some()
    }

    pub fn finish(mut self) -> Vec<Failure> {
        self.drop_repeat();
        let more = text::count(self.unlisted as usize, "more failure");
        if self.unlisted > 0 {
            self.kept.push(Failure::unlocated(format!("… the log has {more}")));
        }
        self.kept
    }

    fn count_quotes(&mut self, text: &str) {
        self.has_values |= ["(\"", "→ \""].iter().any(|value| text.contains(value));
        self.has_open_quote ^= (text.matches('"').count() - text.matches("\\\"").count()) % 2 == 1;
    }
}
