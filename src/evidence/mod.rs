//! Reads what a finished command left behind.

pub mod collect;
pub mod command_line;
pub mod console_output;
mod declared_tests;
pub mod earlier_results;
pub mod failure_details;
pub mod recorded_paths;
pub mod recording;
pub mod saved_log;
pub mod source;
pub mod staged;
pub mod swift_tests;
