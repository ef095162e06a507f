//! The types that every module shares. Nothing here does I/O.

mod attachments;
pub mod command;
mod context;
mod coverage;
mod destination;
mod diagnostic;
mod doubt;
mod evidence;
mod findings;
mod operation;
mod platform;
mod project;
mod repetition;
mod test_case;
mod test_matching;
mod test_name;
mod test_run;

pub use attachments::{Answer, Attachments, Excerpt, Image};
pub use command::{SwiftInvocation, XcodebuildInvocation};
pub use context::{JobContext, Recorded, Via};
pub use coverage::{Coverage, FileCoverage, LineTotals};
pub use destination::{DestinationQuery, Specifier, device_title, split_title};
pub use diagnostic::{Diagnostic, distinct};
pub use doubt::Doubt;
pub use evidence::{Evidence, Outcome};
pub use findings::{Expectation, Findings};
pub use operation::Operation;
pub use platform::{OsVersion, Platform};
pub use project::{Kind, Project, project_folder, relative_name};
pub use repetition::Repetitions;
pub use test_case::{Failure, Runs, TestCase, TestStatus};
pub use test_matching::UnmetRequests;
pub use test_name::{TestName, as_module, bare, same_target, suffixes};
pub use test_run::{TestCounts, TestRun};
