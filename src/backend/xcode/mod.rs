//! The backend that works through Xcode's bridge.

mod active;
mod build;
mod bundle;
mod context;
mod destination;
mod interruption;
mod listing;
mod scheme;
mod selected_tests;
mod shared_schemes;
mod switches;
mod test;
mod test_results;
mod unrun;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::bridge::{self, Workspace};
use crate::job::Job;
use crate::model::Via;
use crate::request::Request;
use crate::session::Session;
pub use active::{Active, PlanUse};
pub use interruption::findings_after_interruption;
pub use listing::list;
pub use selected_tests::is_parameterised;
pub use switches::restore_after_killed_job;
pub use test::NotIndexed;

/// One job's use of a project that is open in Xcode. The job holds the project's lock.
pub struct Xcode<'a> {
    pub session: &'a Session,
    pub workspace: Workspace,
    pub request: Request,
    pub job: &'a Job,
}

impl<'a> Xcode<'a> {
    pub async fn new(
        session: &'a Session,
        workspace: Workspace,
        request: Request,
        job: &'a Job,
    ) -> anyhow::Result<Self> {
        job.update_context(|context| context.via = Some(Via::Xcode));
        let mut xcode = Self { session, workspace, request, job };
        xcode.choose_scheme().await?;
        Ok(xcode)
    }

    /// Calls a long-running tool, showing `step` until Xcode reports its own progress.
    pub async fn perform<T: DeserializeOwned>(
        &self,
        step: &str,
        tool: &str,
        arguments: Value,
    ) -> Result<T, bridge::Error> {
        let _cleanup = self.job.cleanup_guard();
        self.job.step(step);
        self.workspace.call_long(tool, arguments, &self.job.stop, |step| self.job.step(step)).await
    }
}
