//! Our tools, one file or folder each, for the server and the command line alike.

mod arguments;
pub mod build;
mod bundle_sections;
mod call;
mod effect;
pub mod exec;
mod forward;
mod forwarded_reply;
pub mod inspect;
mod native;
pub mod native_catalog;
mod paging;
pub mod preview;
pub mod project_job;
pub mod report;
pub mod run;
mod schema;
mod session_defaults;
pub mod simulator;
pub mod status;
mod steps;
pub mod table;
pub mod test;
pub mod ui;
mod variables;
mod wait;

pub use call::{ProgressSink, Reply, ToolCall};
