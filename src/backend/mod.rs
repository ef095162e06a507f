//! Does the work, through Xcode or through the command-line tools, and returns findings.

pub mod app;
pub mod attachments;
pub mod choosing;
pub mod command;
mod options;
pub mod planned_run;
pub mod route;
pub mod sharing;
pub mod simulator;
pub mod simulator_settings;
pub mod test_scheme;
pub mod ui;
pub mod xcode;

pub use options::{LaunchOptions, ListKind, TestOptions};
