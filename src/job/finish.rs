//! The end of every job: its findings are judged, compared with the last run and stored.

use crate::evidence::source;
use crate::history::Recorder;
use crate::model::{Findings, JobContext, Operation, project_folder};
use crate::report::changes::{self, Checked};
use crate::report::{self, Report};

/// Reads and writes files, so a runtime must call it on a blocking thread.
pub fn finish(recorder: &mut Recorder, context: JobContext, mut findings: Findings) -> Report {
    let operation = recorder.entry().operation;
    // A recorded path may name any file of this machine, so `inspect` quotes only those it maps.
    if operation != Operation::Inspect {
        source::quote(&mut findings.evidence, context.project.as_deref().map(project_folder));
    }
    let checked = Checked::of(&findings);

    let mut report = report::judge(operation, context, findings);
    report.hide_secrets();
    recorder.identify(&mut report);
    let compiles = matches!(operation, Operation::Build | Operation::Test | Operation::Run);
    if operation.is_project_result() {
        let mut baseline = recorder.previous_baseline();
        if compiles {
            changes::compare(&mut report, &mut baseline, checked);
            recorder.store_baseline(&baseline);
        }
        recorder.set_still_failing(baseline.failing_tests.still_failing(&report));
    }
    recorder.store_report(&report);
    report
}
