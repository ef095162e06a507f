//! SwiftPM: its names for tests, and the files that a test run leaves.

mod coverage;
mod test_names;
pub mod xunit;

pub use coverage::read_coverage;
pub use test_names::{filter_for, test_id};
