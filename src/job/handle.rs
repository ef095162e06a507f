//! A job as its callers see it.

use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use tokio::sync::watch;

use super::spec::JobSpec;
use super::state::Job;
use super::supervise::supervise;
use crate::model::{Findings, Via};
use crate::report::{Report, render};
use crate::text;

/// A test that has run for this long may never end.
const LONG_TEST: Duration = Duration::from_secs(120);

#[derive(Clone, Debug)]
pub struct JobHandle {
    pub job: Arc<Job>,
    pub(super) identity: String,
    began: Instant,
    /// `None` while it runs. The error is why it could not start.
    outcome: watch::Receiver<Option<Result<Arc<Report>, String>>>,
}

impl JobHandle {
    pub(super) fn spawn<Work>(spec: JobSpec, work: impl FnOnce(Arc<Job>) -> Work) -> Result<Self>
    where
        Work: Future<Output = Result<Findings>> + Send + 'static,
    {
        let job = Arc::new(Job::begin(spec.operation, &spec.project)?);
        spec.notes.iter().for_each(|note| job.note(note));
        let (sender, outcome) = watch::channel(None);
        let handle = Self { job, identity: spec.identity.clone(), began: Instant::now(), outcome };
        // Unboxed, the work is copied by each future that wraps it, which takes megabytes of stack.
        let work: Pin<Box<dyn Future<Output = _> + Send>> = Box::pin(work(handle.job.clone()));
        // Two tasks, so that a panic in the work fails only its call.
        let running = tokio::spawn(supervise(handle.job.clone(), spec, work));
        let job = handle.job.clone();
        tokio::spawn(async move {
            let outcome = running.await.unwrap_or_else(|panic| Err(panic.into()));
            job.release().await;
            sender.send_replace(Some(outcome.map(Arc::new).map_err(|error| format!("{error:#}"))));
        });
        Ok(handle)
    }

    /// `None` while the job runs.
    pub fn outcome(&self) -> Option<Result<Arc<Report>>> {
        self.outcome.borrow().clone().map(|outcome| outcome.map_err(anyhow::Error::msg))
    }

    /// Waits for the job to end. An error means that it could not start.
    pub async fn report(&self) -> Result<Arc<Report>> {
        let _ = self.outcome.clone().wait_for(Option::is_some).await;
        self.outcome().unwrap_or_else(|| Err(anyhow!("The job ended without a report.")))
    }

    pub fn is_running(&self) -> bool {
        self.outcome.borrow().is_none()
    }

    pub(super) fn could_not_start(&self) -> bool {
        matches!(*self.outcome.borrow(), Some(Err(_)))
    }

    /// Returns once one test has been running for two minutes of this wait.
    pub async fn stuck_in_test(&self) {
        stuck_for(LONG_TEST, || self.job.test_began()).await;
    }

    /// The RUNNING reply. `remark` is empty, or whole lines.
    pub fn running_text(&self, remark: &str) -> String {
        let Job { id, operation, .. } = *self.job;
        let draft = Report { job: Some(id), context: self.job.context(), ..Report::default() };
        let dialog = match draft.context.via {
            Some(Via::Xcode) => {
                " If this takes far longer than usual, Xcode may be showing an approval dialog."
            }
            _ => "",
        };
        let tests = self.job.tests();
        let mut progress = render::failures_so_far(&tests.failed, tests.failed_count, &draft);
        if let Some((began, name)) =
            tests.running.first().filter(|(began, _)| began.elapsed() >= LONG_TEST)
        {
            progress += &format!(
                "{} has been running for {}. If it hangs, wait(job: {id}, cancel: true) stops it and keeps the results so far.\n",
                text::printable(name),
                text::duration(began.elapsed().as_secs_f64())
            );
        }
        format!(
            "RUNNING {}: {} ({} so far)\n{}\n{progress}{remark}Call wait(job: {id}) for the verdict.{dialog}",
            operation.name(),
            *self.job.steps().borrow(),
            text::duration(self.began.elapsed().as_secs_f64()),
            render::context_line(&draft),
        )
    }
}

/// Time before the call does not count, or every further `wait` would answer at once.
async fn stuck_for(limit: Duration, test_began: impl Fn() -> Option<Instant>) {
    let mut pause = limit;
    while !pause.is_zero() {
        tokio::time::sleep(pause).await;
        pause = test_began().map_or(limit, |began| limit.saturating_sub(began.elapsed()));
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test]
    async fn a_wait_ends_only_when_one_test_has_lasted() {
        let (limit, looks) = (Duration::from_millis(20), Cell::new(0));
        let (long_ago, ahead) = (Instant::now(), Instant::now() + Duration::from_secs(600));
        let building_then_testing_then_hanging = [None, Some(ahead), Some(long_ago)];
        stuck_for(limit, || building_then_testing_then_hanging[looks.replace(looks.get() + 1)])
            .await;
        assert_eq!(looks.get(), 3);
    }
}
