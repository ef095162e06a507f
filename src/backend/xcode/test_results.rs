//! Checks Xcode's reply to a test run. The reply can fail the run, but only the result bundle can pass it.

use std::collections::HashSet;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde_json::json;
use tokio::task::spawn_blocking;

use super::bundle::BundleSearch;
use super::{Xcode, unrun};
use crate::backend::attachments;
use crate::backend::options::TestOptions;
use crate::bridge::payload::{TestList, TestResults};
use crate::evidence::console_output;
use crate::model::{
    Attachments, Doubt, Evidence, Excerpt, Findings, JobContext, Outcome, TestName, TestRun,
    TestStatus,
};
use crate::os::file;
use crate::{log, text};

/// How much of the end of the console log is searched for the cause of a crash.
const CONSOLE_BYTES: u64 = 8 << 20;
const CONSOLE_LINES: usize = 12;

impl Xcode<'_> {
    /// `reply` holds the results, or the error message that Xcode gave instead.
    /// `called` is when Xcode was asked to run the `selected` tests, in Unix seconds.
    pub(super) async fn verify(
        &self,
        reply: Result<TestResults, String>,
        selected: &[TestName],
        called: f64,
        options: &TestOptions,
    ) -> Result<Findings> {
        let reply = reply.map(Arc::new);
        let results = &reply.clone().unwrap_or_default();
        self.job.step("Checking the result bundle");
        let mut claimed = results.run();
        // Xcode 26.3 answers a failed build with the previous run's results.
        let mut evidence = Evidence::default();
        self.add_build_issues(&mut evidence, None).await;
        let has_log_failed = evidence.outcome == Outcome::Failed;
        let doubts_on_names = self.doubts_on_names(results);
        let JobContext { scheme, plan, .. } = self.job.context();

        let scheme = results.scheme_name.as_deref().or(scheme.as_deref());
        let search = BundleSearch {
            project: &self.request.project.path,
            exported: results.xcresult_bundle_path.as_deref().map(Path::new),
            scheme,
            called,
            is_expected: results.counts.failed == 0
                && (!has_log_failed
                    || results.xcresult_bundle_path.is_some() && results.counts.ran() > 0),
        };
        let found = search.read(&self.session.toolchain).await;
        if has_log_failed {
            let tests = found.as_ref().ok().and_then(|(_, bundle)| bundle.evidence.tests.as_ref());
            let counts = tests.map(TestRun::counts).unwrap_or_default();
            if counts.ran() == 0 {
                // A failed log without errors may stand for a host app that died at launch.
                let mut attachments = Attachments::default();
                if evidence.errors.is_empty() {
                    attachments.summary = explain_crash(results, &mut evidence).await?;
                }
                return Ok(Findings { attachments, ..evidence.into() });
            }
            // Tests ran, so this run's build succeeded. Xcode shows the latest log, whoever built.
            self.job.note("Xcode's build log is that of another, failed build.");
            evidence = Evidence::default();
        }
        if let Some(message) = results.interruption() {
            evidence.doubt(format!("Xcode said `{}`", text::shorten(message, 200)));
        }
        evidence.doubts.extend(doubts_on_names);
        let (has_bundle, mut attached) = (found.is_ok(), Attachments::default());
        match found {
            Ok(found) => {
                attachments::attach(
                    &mut attached,
                    self.session,
                    &found,
                    options.coverage,
                    self.job,
                )
                .await;
                let (path, bundle) = found;
                let proven = bundle.evidence.tests.as_ref().filter(|_| reply.is_ok());
                let doubts = [
                    bundle.names_another(scheme, plan.as_deref()),
                    proven.and_then(|proven| {
                        doubt_on_missing_passes(&claimed, proven, bundle.most_results)
                    }),
                ];
                evidence.doubts.extend(doubts.into_iter().flatten().map(Doubt::from));
                attached.bundle_path = Some(path);
                self.job.update_context(|context| {
                    context.destination = context.destination.take().or(bundle.device);
                });
                evidence.merge(bundle.evidence);
            }
            Err(doubt) => {
                evidence.doubt(match &reply {
                    Ok(_) => doubt.into(),
                    Err(message) => {
                        let message = format!("Xcode said: {}", text::shorten(message, 200));
                        Doubt::with_detail(doubt, message)
                    }
                });
                // Do not report passes that no result bundle confirms.
                claimed.cases.retain(|case| case.status != TestStatus::Passed);
                claimed.unnamed.passed = 0;
            }
        }
        self.use_disk_paths(&mut claimed);
        evidence.merge(Evidence { tests: Some(claimed), ..Evidence::default() });
        if let Some(run) = &mut evidence.tests
            && (run.counts().not_run > 0 || reply.is_err() && has_bundle)
        {
            let list = self.test_list().await;
            if list.tests.is_empty() && reply.is_ok() {
                self.job.note("Xcode gave no test list, so the unrun tests may be disabled ones.");
            }
            // Without a bundle, nothing tells which of the tests that Xcode only counted have run.
            let unnamed = if has_bundle { 0 } else { std::mem::take(&mut run.unnamed.not_run) };
            let (mut owned, selected) = (std::mem::take(run), selected.to_vec());
            let account = move || {
                unrun::account_for(&mut owned, reply.as_deref().ok(), &list, &selected);
                owned
            };
            *run = spawn_blocking(account).await?;
            run.unnamed.not_run += unnamed;
        }
        if let Some(run) = &mut evidence.tests {
            run.is_unfiltered = selected.is_empty();
        }
        if evidence.has_failed_tests() {
            let path = results.full_console_logs_path.clone();
            let console = spawn_blocking(|| console_end(&path?)).await?;
            console_output::add(
                &mut evidence,
                console.unwrap_or_default(),
                attached.bundle_path.clone(),
            )
            .await;
        }
        attached.summary = explain_crash(results, &mut evidence).await?;
        Ok(Findings { evidence, attachments: attached, ..Findings::default() })
    }

    /// Doubts if the results name a scheme or plan other than the selected one. Xcode 26 reveals its
    /// selection only in these results.
    fn doubts_on_names(&self, results: &TestResults) -> Vec<Doubt> {
        self.job.update_context(|context| {
            let named = [
                ("scheme", &mut context.scheme, &results.scheme_name),
                ("test plan", &mut context.plan, &results.active_test_plan_name),
            ];
            let doubts = named.into_iter().filter_map(|(kind, selected, ran)| {
                let ran = ran.as_ref().filter(|ran| !ran.is_empty())?;
                let selected = selected.get_or_insert_with(|| ran.clone());
                (!is_same_name(selected, ran))
                    .then(|| format!("the results are those of {kind} `{ran}`, not `{selected}`"))
            });
            doubts.map(Doubt::from).collect()
        })
    }

    /// Empty if Xcode gives none. No unrun test then counts as disabled, and no name is suggested.
    pub(super) async fn test_list(&self) -> TestList {
        self.workspace.call("GetTestList", json!({})).await.unwrap_or_default()
    }

    /// Turns navigator paths, which start with the project's name, into disk paths where folders mirror groups.
    fn use_disk_paths(&self, run: &mut TestRun) {
        for file in run
            .cases
            .iter_mut()
            .flat_map(|case| &mut case.failures)
            .filter_map(|failure| failure.file.as_mut())
        {
            let on_disk =
                file.split_once('/').map(|(_, rest)| self.request.project.folder().join(rest));
            if let Some(path) = on_disk.filter(|path| path.is_file()) {
                *file = path.display().to_string();
            }
        }
    }
}

/// When the app dies at launch Xcode reports no failure, and only the console says why.
/// Returns the report's summary in that case.
async fn explain_crash(results: &TestResults, evidence: &mut Evidence) -> Result<Option<String>> {
    let none_ran = results.counts.ran() == 0 && results.counts.not_run > 0;
    let has_crashed = evidence
        .tests
        .iter()
        .flat_map(|run| &run.cases)
        .any(|case| case.status == TestStatus::Crashed);
    let is_unexplained = evidence.outcome == Outcome::Failed && results.counts.failed == 0;
    let path = results.full_console_logs_path.clone();
    let Some(path) = path.filter(|_| none_ran || has_crashed || is_unexplained) else {
        return Ok(None);
    };
    let search = move || {
        let console = console_end(&path).unwrap_or_default();
        (log::crash_cause(&console), last_lines(&console))
    };
    let (cause, last_lines) = spawn_blocking(search).await?;
    let Some(cause) = cause else {
        evidence.excerpts.extend(last_lines.filter(|_| none_ran));
        return Ok(None);
    };
    evidence.excerpts.push(cause);
    if none_ran {
        evidence.outcome = Outcome::Failed;
        evidence.doubts.clear();
    }
    Ok(none_ran.then(|| "the app crashed before any test ran".to_owned()))
}

/// A doubt if the bundle lacks tests that Xcode says passed, as when the exports of parallel runs overwrite
/// each other.
fn doubt_on_missing_passes(
    claimed: &TestRun,
    proven: &TestRun,
    most_results: usize,
) -> Option<String> {
    let (claimed_count, proven_count) = (claimed.counts().ran(), proven.counts().ran());
    if proven_count == 0 {
        return None;
    } else if claimed_count == 0 {
        return Some(
            "Xcode says that no test ran, so the result bundle may be another run's".to_owned(),
        );
    } else if claimed.unnamed.passed > 0 && claimed_count > most_results {
        // Xcode names only 100 results, so the rest can be checked by number alone.
        return Some(format!(
            "Xcode says that {claimed_count} tests ran, but the result bundle holds only {proven_count}"
        ));
    }
    // How Xcode names the runs of a parameterised test is unknown, so only functions are compared.
    fn function(name: &str) -> &str {
        name.split(['(', '[', ' ']).next().unwrap_or_default()
    }
    let names = proven.cases.iter().flat_map(|case| {
        [&case.identifier].into_iter().chain(&case.display_name).map(|name| function(name))
    });
    let names: HashSet<&str> = names.collect();
    let passed = claimed.cases.iter().filter(|case| case.status == TestStatus::Passed);
    let (found, missing): (Vec<_>, Vec<_>) =
        passed.partition(|case| names.contains(function(&case.identifier)));
    let is_foreign = found.is_empty() && !names.is_empty();
    // If the totals agree, a few unmatched names are taken as differences in spelling.
    let missing = missing.first().filter(|_| is_foreign || claimed_count > proven_count)?;
    Some(format!("Xcode says that {} passed, but the result bundle lacks it", missing.full_name()))
}

/// A scheme whose name collides is `App (Kit)` to some tools and may be `App` to others.
fn is_same_name(selected: &str, ran: &str) -> bool {
    selected.strip_prefix(ran).is_some_and(|rest| rest.is_empty() || rest.starts_with(" ("))
}

fn console_end(path: &str) -> Option<Vec<u8>> {
    let mut file = file::open(path).ok()?;
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(CONSOLE_BYTES))).ok()?;
    let mut console = Vec::new();
    file.take(CONSOLE_BYTES).read_to_end(&mut console).ok()?;
    Some(console)
}

/// The end of the console, for a crash message that no pattern recognises.
fn last_lines(console: &[u8]) -> Option<Excerpt> {
    let console = String::from_utf8_lossy(console);
    let lines = console.lines().rev().filter(|line| !line.trim().is_empty());
    let mut lines: Vec<String> =
        lines.take(CONSOLE_LINES).map(|line| text::shorten(line, 400).into_owned()).collect();
    lines.reverse();
    (!lines.is_empty()).then(|| Excerpt { title: "End of the console".to_owned(), lines })
}
