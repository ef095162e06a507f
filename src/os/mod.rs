//! Processes, files, locks and the clock.

pub mod cache;
pub mod clock;
pub mod disk;
pub mod file;
pub mod groups;
pub mod interruptible;
pub mod lock;
pub mod process;
mod program;
pub mod runtime;
pub mod shutdown;

pub use program::{find_program, find_program_or_in};
