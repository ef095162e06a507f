//! Reads the report that a crashing process prints, and those of the Thread Sanitizer.

use super::message::bounded;
use super::stack::Stack;
use super::test_event::Name;
use crate::model::Failure;

const MAX_ACCESSES: usize = 4;
const RACE: &str = "ThreadSanitizer: ";

/// The report of Swift's runtime or the Address Sanitizer.
#[derive(Debug, Default)]
pub struct Backtrace {
    /// Of the thread that crashed.
    pub stack: Stack,
    /// Whether the report is still being printed, so that a line is no test's output.
    pub is_open: bool,
    is_in_crashed_thread: bool,
}

impl Backtrace {
    /// Returns whether the line is a frame of the report.
    pub fn read(&mut self, body: &str) -> bool {
        let is_sanitizer = body.starts_with("==") && body.contains("==ERROR: AddressSanitizer");
        if is_sanitizer || body.starts_with("*** Program crashed: ") {
            *self = Self { is_open: true, is_in_crashed_thread: is_sanitizer, ..Self::default() };
        } else if matches!(body, "Current stack trace:" | "*** First throw call stack:") {
            self.is_open = true;
        } else if body.starts_with("Thread ") && body.ends_with(" crashed:") {
            *self = Self { is_open: true, is_in_crashed_thread: true, ..Self::default() };
        } else if self.is_open && body.ends_with(':') {
            self.is_in_crashed_thread = false;
        } else if self.is_in_crashed_thread {
            return self.stack.read(body);
        }
        false
    }
}

/// A report of the Thread Sanitizer, after which the test goes on and passes.
#[derive(Debug, Default)]
pub struct Race {
    title: String,
    /// Each with its heading.
    accesses: Vec<(String, Stack)>,
    is_in_access: bool,
    /// The only test that was running.
    pub suspect: Option<Name>,
}

impl Race {
    /// The report that starts with `WARNING: ThreadSanitizer: data race (pid=7)`. A filtered log may
    /// have only its last line.
    pub fn start(body: &str) -> Option<Self> {
        let title = body.strip_prefix("WARNING: ").or(body.strip_prefix("SUMMARY: "))?;
        let title = title.split(" (pid=").next().filter(|title| title.starts_with(RACE))?;
        Some(Self { title: bounded(title), ..Self::default() })
    }

    pub fn is_last_line(body: &str) -> bool {
        body.strip_prefix("SUMMARY: ").is_some_and(|rest| rest.starts_with(RACE))
    }

    /// Returns whether the line belongs to the report.
    pub fn read(&mut self, body: &str) -> bool {
        if body.starts_with('#') {
            let access = self.accesses.last_mut().filter(|_| self.is_in_access);
            return access.is_none_or(|(_, stack)| stack.read(body));
        }
        let Some(heading) = body.strip_suffix(':') else { return false };
        let asides = ["As if ", "Location is ", "Thread T"];
        self.is_in_access = self.accesses.len() < MAX_ACCESSES
            && !asides.iter().any(|aside| heading.starts_with(aside));
        if self.is_in_access {
            // Without the address, two reports of one race are equal.
            let words = Vec::from_iter(heading.split(' ').filter(|word| !word.starts_with("0x")));
            self.accesses
                .push((bounded(&words.join(" ").replace(" at by ", " by ")), Stack::default()));
        }
        true
    }

    pub fn stacks(&self) -> impl Iterator<Item = &Stack> {
        self.accesses.iter().map(|(_, stack)| stack)
    }

    pub fn failure(&self) -> Failure {
        let mut failure = Failure::unlocated(&self.title);
        for (heading, stack) in &self.accesses {
            failure.message += &format!("\n{heading}:");
            stack.describe(&mut failure);
        }
        failure
    }
}
