//! What an operation found, from evidence to verdict to text. Nothing here touches the disk.

pub mod changes;
pub mod failing_tests;
pub mod render;
mod types;
mod verdict;

pub use types::{Report, Verdict};
pub use verdict::judge;
