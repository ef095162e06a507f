//! Checks that a job's result describes the code that its caller has.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use super::state::Job;
use crate::model::{Findings, relative_name};
use crate::project::sources::{self, Sightings, Snapshot, SourceScope, Staleness};
use crate::text;

/// An edit that is undone within about twice this time goes unseen.
const LOOK_GAP: Duration = Duration::from_millis(100);

/// Does `work`, and doubts its result if a file of `project` was edited meanwhile.
pub async fn doubting_edits(
    job: &Job,
    project: &Path,
    scope: SourceScope,
    work: impl Future<Output = Result<Findings>>,
) -> Result<Findings> {
    let owned = project.to_owned();
    let snapshot = Arc::new(spawn_blocking(move || Snapshot::take(&owned)).await?);
    let seen = Arc::new(Mutex::new(Sightings::default()));
    let keep_looking = async {
        loop {
            tokio::time::sleep(LOOK_GAP).await;
            let (snapshot, seen) = (snapshot.clone(), seen.clone());
            let _ = spawn_blocking(move || snapshot.look(&mut seen.lock())).await;
        }
    };
    let mut findings = tokio::select! {
        findings = work => findings?,
        never = keep_looking => never,
    };
    if job.stop.is_cancelled() {
        return Ok(findings);
    }
    let evidence = &mut findings.evidence;
    let context = job.context();
    evidence.edited_files =
        spawn_blocking(move || snapshot.edited(scope, &context, &seen.lock())).await?;
    if !evidence.edited_files.is_empty() {
        evidence.doubt(sources::edited_during_job(&relative_list(&evidence.edited_files, project)));
    }
    Ok(findings)
}

/// Does `work`, and names the files that a generated `project` lacks. Tests among them are a doubt.
pub async fn doubting_generated(
    job: &Job,
    project: &Path,
    scope: SourceScope,
    work: impl Future<Output = Result<Findings>>,
) -> Result<Findings> {
    let mut findings = work.await?;
    if job.stop.is_cancelled() {
        return Ok(findings);
    }
    let owned = project.to_owned();
    for staleness in spawn_blocking(move || sources::staleness(&owned)).await? {
        match staleness {
            Staleness::Unknown(why) => job.note(format!("The project may be out of date: {why}.")),
            Staleness::Lacks { files, with_tests, remedy } => {
                let lack = |files| {
                    format!("the generated project lacks {}", relative_list(files, project))
                };
                if scope == SourceScope::ProductAndTests && !with_tests.is_empty() {
                    findings
                        .evidence
                        .doubt(format!("{}, so the tests there were left out", lack(&with_tests)));
                }
                job.note(format!("Out of date: {}. {}.", lack(&files), remedy.instruction()));
            }
        }
    }
    Ok(findings)
}

fn relative_list(files: &[PathBuf], project: &Path) -> String {
    text::list(&Vec::from_iter(files.iter().map(|file| relative_name(file, project))), 3)
}
