//! The report on a command that has run, and how it reaches the model.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use serde_json::{Value, json};

use super::build::{Build, SILENT_PROGRAMS, View};
use super::event::{Event, EventName, HookArgs, MAX_EVENT_BYTES};
use super::{other_steps, pending};
use crate::apple::xcresult;
use crate::backend::command;
use crate::evidence::collect::{FinishedCommand, collect};
use crate::evidence::command_line::CommandLine;
use crate::evidence::earlier_results::EarlierResults;
use crate::history::Recorder;
use crate::job;
use crate::log::{self, Parsed};
use crate::model::{Doubt, Evidence, Findings, JobContext, Operation, Outcome, TestStatus};
use crate::os::{clock, file, runtime};
use crate::report::render::{self, Reader};
use crate::report::{Report, Verdict};
use crate::session::Session;
use crate::tools::exec;

/// Claude Code cuts the middle out of a failed command's output at about this length.
const MAX_ERROR_CHARS: usize = 10_000;

struct Run<'a> {
    event: &'a Event,
    build: &'a Build,
    folder: PathBuf,
    earlier_results: EarlierResults,
    /// In Unix seconds.
    started: f64,
    output: Vec<u8>,
    /// Whether the command as a whole exited 0.
    has_succeeded: bool,
    /// Whether the output or a result bundle shows that the build began.
    has_begun: bool,
}

pub fn reply(event: &Event, build: &Build, session: &Session, args: &HookArgs) -> Option<Value> {
    let (stdout, stderr) = output(event)?;
    let output = [&*stdout, &stderr].concat();
    let (mut recorder, folder, earlier_results) = pending::resume(event).or_else(|| {
        let folder = event.folder_of(build)?;
        Some((pending::begin(build, &folder)?, folder, EarlierResults::default()))
    })?;
    let has_succeeded = event.hook_event_name == Some(EventName::PostToolUse);
    let began = clock::now() - event.duration_ms.unwrap_or(0.0) / 1000.0;
    let started = recorder.entry().started.min(began);
    let old_files = other_steps::old_files(build, &folder, started);
    let [stdout, stderr] =
        [stdout, stderr].map(|stream| other_steps::without_echoes(build, &old_files, &stream));
    let mut log = log::parse(&[&*stdout, &stderr].concat());
    if shows_failure(&log.evidence)
        && let Some(length) = other_steps::own_length(build, &stdout)
    {
        // The place of stderr in the order is unknown, so all of it counts.
        log = log::parse(&[&stdout[..length], &stderr].concat());
    }
    let mut run = Run {
        event,
        build,
        folder,
        earlier_results,
        started,
        output,
        has_succeeded,
        has_begun: false,
    };
    let project = Some(recorder.entry().project.clone());
    let mut context = JobContext { project, ..JobContext::default() };
    build.call.describe(&mut context);
    let mut stored_log = recorder.open_log();
    stored_log.append(&run.output);
    let is_log_whole = stored_log.close();

    let response = event.tool_response.as_ref();
    if response.is_some_and(|response| response.background_task_id.is_some()) {
        let evidence = Evidence::doubtful("Claude Code moved the command to the background");
        job::finish(&mut recorder, context, evidence.into());
        return None;
    }
    let cancellation = run.cancellation();
    let is_recognised = run.bundle(&recorder).is_some()
        || has_build_output(&log.evidence)
        || run.is_cut() && (build.is_only_output || build.is_last_step);
    // After a failed `cd`, a bundle that is there was left by an earlier run.
    run.has_begun = is_recognised && !(build.may_be_skipped && run.has_setup_error());
    let log =
        if run.is_from_another_step(&log, &old_files, &recorder) { Parsed::default() } else { log };
    let has_no_evidence = !is_recognised && run.exit().is_none() && cancellation.is_none();
    if has_no_evidence && build.may_be_skipped && run.exit_code().is_some_and(|code| code < 128) {
        // An earlier step probably failed, so the build never started. A signal would give 128 or more.
        recorder.discard();
        return None;
    }
    let mut findings =
        runtime::block_on(async { Ok(run.findings(session, &recorder, log).await) }).ok()?;
    findings.expectation = exec::expectation(session, &build.call, &run.folder);
    findings.evidence.cancellation = cancellation;
    findings.attachments.seconds = event.duration_ms.map(|milliseconds| milliseconds / 1000.0);
    if run.is_cut() && findings.evidence.is_partial {
        // Claude Code kept the start of the output, so the excerpt is not the end of the log.
        findings.evidence.excerpts.clear();
        findings.attachments.notes.push(run.note_on_cut());
    }
    let mut report = job::finish(&mut recorder, context, findings);
    if !recorder.is_stored() || !is_log_whole {
        report.log_path = None;
    }
    if has_no_evidence {
        return None;
    }

    let mut reply = json!({"systemMessage": format!("xcproof: {}", render::headline(&report))});
    if let Some((field, value)) = run.output_for_model(report, args).filter(|_| is_recognised) {
        reply["hookSpecificOutput"] = json!({"hookEventName": event.hook_event_name, field: value});
    }
    Some(reply)
}

impl Run<'_> {
    /// Whether what the output says must come from another step, such as a diff or an old log.
    fn is_from_another_step(
        &self,
        log: &Parsed,
        old_files: &[Vec<u8>],
        recorder: &Recorder,
    ) -> bool {
        if self.build.is_only_output {
            return false;
        } else if !shows_failure(&log.evidence) {
            return self.build.is_output_hidden;
        } else if let Some(exit) = self.exit() {
            return exit.success();
        }
        // A failed `xcodebuild` prints a banner even with `-quiet`, and its bundle has the errors.
        let is_bare_error = self.build.is_first_output
            && self.build.view == View::Whole
            && log.evidence.outcome == Outcome::Unknown
            && self.bundle(recorder).is_some_and(|bundle| xcresult::is_finished(&bundle));
        let mut old_logs = old_files.iter().map(|file| log::parse(file).evidence);
        is_bare_error
            || old_logs
                .any(|old| shows_failure(&old) && other_steps::has_causes_of(&old, &log.evidence))
    }

    async fn findings(&self, session: &Session, recorder: &Recorder, log: Parsed) -> Findings {
        let bundle = self.bundle(recorder);
        let is_old = bundle.as_deref().is_some_and(|bundle| self.earlier_results.include(bundle));
        let is_finished = !is_old && bundle.as_deref().is_some_and(xcresult::is_finished);
        let added = recorder.bundle_path();
        let ended = FinishedCommand {
            command_line: &self.build.call,
            project: &recorder.entry().project,
            folder: &self.folder,
            log,
            exit: self.exit(),
            started: self.started,
            earlier_results: &self.earlier_results,
            results: Some(added.as_path()).filter(|added| added.exists()),
        };
        let mut findings = collect(&session.toolchain, ended).await.findings;
        findings.attachments.notes.extend(self.build.call.note_on_ignored());
        let evidence = &mut findings.evidence;
        if !shows_failure(evidence) {
            let project = &recorder.entry().project;
            let doubt = command::unknown_configuration(session, &self.build.call, project).await;
            evidence.doubts.extend(doubt.map(Doubt::from));
        }
        let is_part = !is_finished && (self.is_cut() || self.build.view != View::Whole);
        // A test that part of the output does not show may well have run.
        if let Some(run) = evidence.tests.as_mut().filter(|_| is_part) {
            run.cases.retain(|case| case.status != TestStatus::NotRun);
            run.unfinished.clear();
        }
        if !is_finished && shows_failure(evidence) {
            evidence.is_partial = is_part;
        } else if !is_finished && self.may_have_failed_unseen(evidence) {
            evidence.is_partial = self.is_cut();
            let doubt = "the command failed, and the output that was kept does not say why";
            evidence.doubts.insert(0, doubt.into());
        } else if !is_finished && !is_old {
            let doubt = self.doubt_about_view(evidence);
            evidence.doubts.splice(..0, doubt.map(Doubt::from));
        }
        findings
    }

    /// Whether the end of the output may be missing, or the middle of a failed command's.
    fn is_cut(&self) -> bool {
        match &self.event.error {
            Some(error) => error.encode_utf16().count() >= MAX_ERROR_CHARS,
            None => self.output.len() as u64 >= MAX_EVENT_BYTES,
        }
    }

    fn note_on_cut(&self) -> String {
        let program = match self.build.call {
            CommandLine::Swift(_) => "swift",
            CommandLine::Xcodebuild(_) => "xcodebuild",
        };
        format!(
            "Claude Code cut off part of this output, and the cause of the failure may be in that part. \
             For every cause, run the command again as `xcproof exec -- {program} …`, or call xcproof's `{}` tool.",
            self.build.call.operation().name()
        )
    }

    /// Whether the command failed, and nothing shows that another step is to blame.
    fn may_have_failed_unseen(&self, evidence: &Evidence) -> bool {
        // After XCTest passes, Swift Testing can still fail.
        let may_be_unfinished = evidence.outcome != Outcome::Succeeded
            || self.build.call.operation() == Operation::Test;
        let is_only_possible_cause =
            self.build.is_only_output && self.build.view <= View::End && !self.has_setup_error();
        !self.has_succeeded && (is_only_possible_cause || self.is_cut() && may_be_unfinished)
    }

    /// `swift test` runs two frameworks in turn, so the end of its output can pass after a failure.
    fn doubt_about_view(&self, evidence: &Evidence) -> Option<&'static str> {
        let has_start = memchr::memmem::find(&self.output, b"Build complete!").is_some();
        let is_whole =
            self.build.view == View::Whole || (self.build.view == View::End && has_start);
        if is_whole || self.build.call.operation() != Operation::Test {
            return None;
        }
        if matches!(self.build.call, CommandLine::Swift(_)) && self.exit().is_none() {
            return Some(
                "the command hid the exit status and part of the output; put `set -o pipefail;` before a pipe",
            );
        }
        (!evidence.has_run_tests())
            .then_some("the part of the output that was kept shows no test that ran")
    }

    /// The field of `hookSpecificOutput` that carries the report, or `None` if the report adds nothing.
    fn output_for_model(
        &self,
        mut report: Report,
        args: &HookArgs,
    ) -> Option<(&'static str, Value)> {
        let has_cause = !(report.errors.is_empty() && report.failed_tests.is_empty());
        match report.verdict {
            Verdict::Failed if self.has_succeeded => report.notes.push(
                "The command exited 0 only because a pipe or a later step hid this failure."
                    .to_owned(),
            ),
            Verdict::Failed if !has_cause && !self.is_cut() => return None,
            Verdict::Cancelled => return None,
            _ => {}
        }
        let is_explained = report.verdict == Verdict::Passed || has_cause;
        let replaces = self.has_succeeded
            && self.build.is_replaceable
            && !self.has_setup_error()
            && !args.no_condense
            && report.log_path.is_some()
            && (is_explained || (report.tests.is_some() && self.build.view == View::Whole));
        if replaces && report.verdict == Verdict::Passed {
            let log = report.log_path.as_deref().map(Path::display);
            report.notes.extend(log.map(|log| format!("Log: {log}")));
        }
        let has_nothing_to_add = report.verdict == Verdict::Passed
            && report.tests.is_none()
            && report.warnings.is_empty()
            && self.build.call.note_on_ignored().is_none();
        if has_nothing_to_add && self.has_succeeded && self.build.is_only_output {
            return None;
        }
        let text = render::text(&report, Reader::Mcp);
        Some(if replaces {
            let output =
                json!({"stdout": text, "stderr": "", "interrupted": false, "isImage": false});
            ("updatedToolOutput", output)
        } else {
            ("additionalContext", text.into())
        })
    }

    /// Whether a step that is usually silent has printed an error, as `cd nowhere; xcodebuild` does.
    fn has_setup_error(&self) -> bool {
        // Shells put up to three parts before the name: `bash: eval: line 1: cd: nowhere: …`.
        String::from_utf8_lossy(&self.output).lines().any(|line| {
            let mut parts = line.split_inclusive(':').take(4);
            parts.any(|part| {
                part.trim_start()
                    .strip_suffix(':')
                    .is_some_and(|name| SILENT_PROGRAMS.contains(&name))
            })
        })
    }

    /// The bundle that the command named or that we added, if it is there.
    fn bundle(&self, recorder: &Recorder) -> Option<PathBuf> {
        let named = self.build.call.bundle(&self.folder);
        Some(named.unwrap_or_else(|| recorder.bundle_path())).filter(|bundle| bundle.exists())
    }

    /// The build's own exit status, where the command's is certain to be that.
    fn exit(&self) -> Option<ExitStatus> {
        if self.has_succeeded {
            return self.build.proves_success.then(ExitStatus::default);
        }
        let is_own = self.build.proves_failure || self.build.is_last_step && self.has_begun;
        let code = self.exit_code().filter(|_| is_own)?;
        Some(ExitStatus::from_raw(i32::from(code) << 8))
    }

    fn exit_code(&self) -> Option<u8> {
        let first = self.event.error.as_deref()?.lines().next()?;
        let code = first.strip_prefix("Exit code ")?.trim().parse().ok();
        code.filter(|&code| code != 0)
    }

    fn cancellation(&self) -> Option<String> {
        // The statuses of `timeout`, and of a shell whose child got SIGINT, SIGKILL or SIGTERM.
        let was_killed = matches!(self.exit_code(), Some(124 | 130 | 137 | 143));
        let mut response = self.event.tool_response.iter();
        let was_interrupted = self.event.is_interrupt == Some(true)
            || response.any(|response| response.interrupted == Some(true));
        (was_killed || was_interrupted)
            .then(|| "the command was stopped before it ended".to_owned())
    }
}

/// Stdout, or both streams together, and then stderr on a new line.
fn output(event: &Event) -> Option<(Vec<u8>, Vec<u8>)> {
    if let Some(error) = &event.error {
        return Some((error.clone().into_bytes(), Vec::new()));
    }
    let response = event.tool_response.as_ref()?;
    let persisted = response.persisted_output_path.as_ref().and_then(|path| {
        let mut bytes = Vec::new();
        let mut file = file::open(path).ok()?.take(MAX_EVENT_BYTES);
        file.read_to_end(&mut bytes).ok().map(|_| bytes)
    });
    let stdout = persisted.unwrap_or_else(|| response.stdout.clone().unwrap_or_default().into());
    let stderr = response.stderr.as_ref().filter(|text| !text.is_empty());
    Some((stdout, stderr.map(|text| format!("\n{text}")).unwrap_or_default().into()))
}

fn has_build_output(evidence: &Evidence) -> bool {
    evidence.outcome != Outcome::Unknown
        || evidence.tests.is_some()
        || !(evidence.errors.is_empty() && evidence.warnings.is_empty())
}

fn shows_failure(evidence: &Evidence) -> bool {
    evidence.outcome == Outcome::Failed
        || (evidence.outcome == Outcome::Unknown && !evidence.errors.is_empty())
        || evidence.has_failed_tests()
}
