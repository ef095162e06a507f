//! Every job's report and raw log, in the user's cache folder.
//!
//! A job is a numbered folder. Its process holds a lock on that folder while it runs, so a reader
//! can tell a running job from one whose process died. Failing to store never fails a job.

mod prune;
mod raw_log;
mod recorder;
mod stored;

pub use raw_log::RawLog;
pub use recorder::{MAX_CONSOLE_BYTES, Recorder};
pub use stored::{ATTACHMENTS, BUNDLE, JobEntry, State, entries, entry, ids, job_folder, report};
