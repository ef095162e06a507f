//! Turns the output of `xcodebuild`, SwiftPM and their formatters into evidence, as it streams.
//!
//! `lines` cuts and cleans the stream, `margin` removes what CI puts before each line, `formats` takes
//! the lines of tools such as Flutter, and `reader` decides what each other line is. `message`, `linker`,
//! `test_event` and `formatted` read one line each and keep no state. `diagnostics`, `test_progress`
//! and `ending` keep what is learned, each within a bound on memory.

mod command;
mod crash;
mod crash_message;
mod diagnostics;
mod ending;
mod failure_text;
mod formats;
mod formatted;
mod lines;
mod linker;
mod live_tests;
mod margin;
mod message;
mod parsed;
mod reader;
mod recent;
mod runtime_reports;
mod stack;
mod step_warnings;
mod store;
mod swift_runs;
mod symbol;
mod task;
mod test_event;
mod test_output;
mod test_progress;
mod test_results;
mod wrapper;

pub use crash::crash_cause;
pub use live_tests::LiveTests;
pub use parsed::Parsed;
pub use wrapper::drop_wrappers;

pub fn parse(log: &[u8]) -> Parsed {
    let mut parser = Parser::new();
    parser.feed(log);
    parser.finish()
}

#[derive(Debug, Default)]
pub struct Parser {
    splitter: lines::Splitter,
    reader: reader::Reader,
}

impl Parser {
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the next bytes of the log, cut anywhere.
    pub fn feed(&mut self, chunk: &[u8]) {
        self.splitter.feed(chunk, |line| self.reader.read(line));
    }

    /// The target being built or the test being run.
    pub fn step(&self) -> Option<&str> {
        Some(self.reader.step.as_str()).filter(|step| !step.is_empty())
    }

    pub fn live_tests(&self) -> LiveTests {
        self.reader.tests.live()
    }

    /// Whether the test process has announced its crash, and no test has ended since.
    pub fn has_crashed(&self) -> bool {
        self.reader.tests.has_trapped()
    }

    pub fn finish(mut self) -> Parsed {
        self.splitter.flush(|line| self.reader.read_unended(line));
        self.reader.finish()
    }
}
