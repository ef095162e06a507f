//! A project's source files, and edits to them. Everything here blocks.

mod content;
mod definitions;
mod project_edits;
mod queries;
mod rewritten;
mod snapshot;
mod ungenerated;
mod walk;

pub use content::{SourceScope, read};
pub use queries::{covered_by_job, edited_during_job, edited_since, files};
pub use rewritten::edited_in_mirror;
pub use snapshot::{Sightings, Snapshot};
pub use ungenerated::{Staleness, staleness};
