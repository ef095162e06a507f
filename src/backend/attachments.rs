//! What a result bundle holds beyond the verdict, for either backend.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::apple::xcresult::{self, Capture, TestBundle, native};
use crate::evidence::failure_details::{self, MAX_SCREENSHOTS};
use crate::job::Job;
use crate::model::{Attachments, Coverage, Image};
use crate::picture;
use crate::session::Session;

/// Attaches the coverage, if asked for, and the steps and screenshots of failed tests. A note explains
/// anything that could not be read.
pub async fn attach(
    attachments: &mut Attachments,
    session: &Session,
    (bundle, read): &(PathBuf, TestBundle),
    coverage: bool,
    job: &Job,
) {
    if coverage && read.evidence.has_run_tests() {
        job.step("Reading coverage");
        let tests = read.test_targets.clone();
        let coverage = xcresult::coverage(&session.toolchain, bundle, tests).await;
        attachments.coverage = coverage_or_note(coverage, job);
    }
    let has_screens =
        read.evidence.has_failed_tests() && attach_failure_details(attachments, bundle, job).await;
    // Apple's tool may still read a bundle that our own reader cannot.
    if !has_screens && !read.failed_ui_tests.is_empty() {
        job.step("Exporting screenshots");
        match screenshots(session, bundle, &read.failed_ui_tests, job).await {
            Ok(images) => attachments.images.extend(images),
            Err(error) => job.note(format!("No screenshot of the failure: {error:#}")),
        }
    }
}

pub fn coverage_or_note(coverage: Result<Option<Coverage>>, job: &Job) -> Option<Coverage> {
    match coverage {
        Ok(None) => job.note(
            "No coverage: the run gathered none. Turn on Code Coverage in the scheme or test plan.",
        ),
        Ok(coverage) => return coverage,
        Err(error) => job.note(format!("No coverage: {error:#}")),
    }
    None
}

/// Returns whether a screenshot or recording was attached.
async fn attach_failure_details(attachments: &mut Attachments, bundle: &Path, job: &Job) -> bool {
    let (mut updated, bundle, folder) = (attachments.clone(), bundle.to_owned(), job.folder());
    let read = move || {
        let bundle = native::Bundle::open(&bundle);
        let mut bundle = bundle.inspect_err(|error| tracing::debug!("no steps: {error:#}")).ok()?;
        let failures = bundle.run().failure_details;
        let has_screens = failure_details::attach(&mut updated, &mut bundle, failures, &folder);
        Some((updated, has_screens))
    };
    let Ok(Some((updated, has_screens))) = tokio::task::spawn_blocking(read).await else {
        return false;
    };
    *attachments = updated;
    has_screens
}

async fn screenshots(
    session: &Session,
    bundle: &Path,
    tests: &[String],
    job: &Job,
) -> Result<Vec<Image>> {
    let mut found = Vec::new();
    for (index, test) in tests.iter().take(MAX_SCREENSHOTS).enumerate() {
        let folder = job.folder().join("attachments").join(index.to_string());
        match xcresult::export_capture(&session.toolchain, bundle, test, &folder).await? {
            Some(Capture::Picture(path)) => found.push((test.clone(), path)),
            Some(Capture::Other(path)) => {
                job.note(format!("The screen during {test} is recorded in {}.", path.display()));
            }
            None => job.note(format!("{test} left no screenshot or recording.")),
        }
    }
    if tests.len() > MAX_SCREENSHOTS {
        job.note("The result bundle has the attachments of the other failed UI tests.");
    }
    let load = move || {
        let images =
            found.iter().map(|(test, path)| picture::load(&format!("Screenshot of {test}"), path));
        let mut images = images.collect::<Result<Vec<Image>>>()?;
        picture::fit_together(&mut images)?;
        Ok(images)
    };
    tokio::task::spawn_blocking(load).await?
}
