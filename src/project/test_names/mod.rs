//! Turns any spelling of a test's name into the name that a backend takes.
//!
//! The tests are read from the source, which takes milliseconds and needs no build. Only a name that
//! matches none of them makes a backend list its own.

mod declared;
mod resolver;
mod search;
mod spelling;
mod targets;
mod tree;

pub use declared::{DeclaredTest, declared_tests, note_on_files_in_no_target, resolver};
pub use resolver::{Resolution, Resolver, WantedTests};
