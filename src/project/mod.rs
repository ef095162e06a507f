//! Which project is meant, its stored defaults, and whose turn it is to use it.

pub mod checkout;
pub mod choice;
mod containers;
pub mod defaults;
mod discovery;
pub mod git;
pub mod mirror;
mod names;
mod preparation;
mod repository;
pub mod sources;
pub mod test_names;

pub use discovery::NoProject;
pub use preparation::Preparation;
pub use repository::{checkout_root, has_linked_worktrees, is_linked_worktree, project_checkout};
