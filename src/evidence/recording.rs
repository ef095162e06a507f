//! Findings from the record of a run that xcproof did not start: a bundle, a crash report or a log.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::failure_details;
use super::saved_log::SavedLog;
use crate::apple::crash_report::{self, CrashReport};
use crate::apple::xcresult::native::{self, Bundle, Damaged};
use crate::model::{Doubt, Evidence, Findings, JobContext, Operation, Outcome, Recorded};
use crate::os::file;

/// Enough to hold the first line of a crash report.
const OPENING_BYTES: u64 = 2_048;

/// The paths in the findings are still those of the machine that recorded them.
pub fn read(path: &Path, allow_skipped: bool, job_folder: &Path) -> Result<(JobContext, Findings)> {
    let (context, mut findings) = if path.is_dir() || native::enclosing_zip(path).is_some() {
        read_bundle(path, job_folder)?
    } else {
        ensure!(
            path.exists(),
            "{} does not exist. Name an .xcresult, a zip of one, a crash report or a log",
            path.display()
        );
        read_file(path).with_context(|| format!("Cannot read {}", path.display()))?
    };
    findings.expectation.allow_skipped = allow_skipped;
    Ok((context, findings))
}

fn read_bundle(path: &Path, job_folder: &Path) -> Result<(JobContext, Findings)> {
    let mut bundle = match Bundle::open(path) {
        Ok(bundle) => bundle,
        Err(error) => {
            let Damaged(reason) = error.downcast()?;
            let detail = "The run may have been killed, or the copy may be incomplete. \
                Copy it again, or inspect the run's log.";
            let context = JobContext { project: Some(path.to_owned()), ..JobContext::default() };
            let findings = Evidence::doubtful(Doubt::with_detail(reason, detail)).into();
            return Ok((as_recorded(context, Operation::Inspect, None), findings));
        }
    };
    let run = bundle.run();
    let cases = run.evidence.tests.iter().flat_map(|tests| &tests.cases);
    let test_targets = BTreeSet::from_iter(cases.filter_map(|case| case.target.clone()));
    let mut findings = Findings::from(run.evidence);
    let attachments = &mut findings.attachments;
    attachments.seconds = run.seconds;
    attachments.bundle_path = Some(path.to_owned());
    failure_details::attach(attachments, &mut bundle, run.failure_details, job_folder);
    match bundle.coverage(&Vec::from_iter(test_targets)) {
        Ok(coverage) => attachments.coverage = coverage,
        Err(error) => attachments.notes.push(format!("The coverage cannot be read: {error:#}.")),
    }
    let time = run.started.map(|time| time.format("%Y-%m-%d %H:%M %z").to_string());
    let mut context = as_recorded(run.context, run.operation, time);
    context.recorded.get_or_insert_default().bundle_id = Some(bundle.id().to_owned());
    Ok((context, findings))
}

fn read_file(path: &Path) -> Result<(JobContext, Findings)> {
    let mut opening = Vec::new();
    file::open(path)?.take(OPENING_BYTES).read_to_end(&mut opening)?;
    if file::has_extension(path, "ips crash") || crash_report::is_report(&opening) {
        return Ok(of_crash(&CrashReport::read(path)?));
    }
    ensure!(
        !opening.starts_with(&[0x1f, 0x8b]) && opening.get(257..262) != Some(b"ustar"),
        "it is a gzip or tar archive. Unpack it first"
    );
    let mut log = SavedLog::read(file::open(path)?, false)?;
    // Refuse other files, or `report` could be used to read any file on disk.
    ensure!(
        log.shows_work,
        "it is no result bundle or crash report, and no log of a build or of tests"
    );
    log.findings.attachments.log_path = Some(path.to_owned());
    Ok((as_recorded(log.context, log.operation, None), log.findings))
}

fn of_crash(crash: &CrashReport) -> (JobContext, Findings) {
    let errors = vec![crash.error()];
    let mut findings =
        Findings::from(Evidence { outcome: Outcome::Failed, errors, ..Evidence::default() });
    let version = crash.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    findings.attachments.summary = Some(format!("{}{version} crashed", crash.process));
    if !crash.has_reason() {
        let note = "The report gives no cause. If the app printed one, it is in the console.";
        findings.attachments.notes.push(note.to_owned());
    }
    let context = JobContext { destination: crash.device.clone(), ..JobContext::default() };
    (as_recorded(context, Operation::Run, crash.time.clone()), findings)
}

fn as_recorded(context: JobContext, operation: Operation, time: Option<String>) -> JobContext {
    let recorded = Recorded { operation, project: context.project.clone(), time, bundle_id: None };
    JobContext { recorded: Some(recorded), ..context }
}
