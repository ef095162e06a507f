//! Builds through the bridge, and gathers a build's issues from every place Xcode keeps them.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use super::Xcode;
use super::active::PlanUse;
use crate::bridge;
use crate::bridge::payload::{self, Build, BuildLog, NavigatorIssues};
use crate::model::{Evidence, Findings, Outcome};
use crate::os::file;
use crate::{log, text};

const CHUNK_BYTES: usize = 256 << 10;

impl Xcode<'_> {
    pub async fn build(&self, for_testing: bool) -> Result<Findings> {
        let (plan_use, arguments) = if for_testing {
            (PlanUse::WithPlan, json!({"buildForTesting": true}))
        } else {
            (PlanUse::WithoutPlan, json!({}))
        };
        self.in_context(plan_use, async {
            let build: Build = match self.perform("Building", "BuildProject", arguments).await {
                Err(bridge::Error::Refused(message)) => return self.explain_refusal(message).await,
                build => build?,
            };
            let mut evidence = Evidence {
                outcome: payload::outcome(&build.build_result),
                ..payload::issues(build.errors)
            };
            if evidence.outcome == Outcome::Unknown
                || (evidence.outcome == Outcome::Succeeded && !evidence.errors.is_empty())
            {
                let errors = if evidence.errors.is_empty() { "" } else { ", yet listed errors" };
                evidence.doubt(format!(
                    "Xcode said `{}`{errors}",
                    text::shorten(&build.build_result, 200)
                ));
            }
            self.add_build_issues(&mut evidence, build.full_log_path).await;
            Ok(evidence.into())
        })
        .await
    }

    /// Turns a tool error into findings if it reports a failed or cancelled run. Any other error is returned,
    /// since nothing is known to have run.
    pub async fn explain_refusal(&self, message: String) -> Result<Findings> {
        let lower = message.to_lowercase();
        let have_tests_failed = lower.starts_with("testing failed");
        let is_busy = lower.contains("already running") || lower.contains("already in progress");
        let has_build_failed = lower.contains("build") && lower.contains("failed") && !is_busy;
        if !(have_tests_failed || has_build_failed) {
            let refusal = bridge::Error::Refused(message);
            ensure!(lower.contains("cancel"), refusal);
            return Ok(Evidence::doubtful(refusal.to_string()).into());
        }
        let mut evidence = Evidence { outcome: Outcome::Failed, ..Evidence::default() };
        self.add_build_issues(&mut evidence, None).await;
        if evidence.errors.is_empty() {
            evidence.merge(Evidence::failed(message));
        }
        Ok(evidence.into())
    }

    /// Adds the latest build's issues to `evidence`, and stores its log with the job. The log can turn an
    /// unknown outcome into a failure, but never into a success.
    pub async fn add_build_issues(&self, evidence: &mut Evidence, full_log_path: Option<String>) {
        let mut latest = self.build_log("warning").await;
        let latest_outcome = payload::outcome(&latest.build_result);
        // The latest build may be someone else's.
        if latest.build_is_running
            || (evidence.outcome != Outcome::Unknown
                && latest_outcome != Outcome::Unknown
                && latest_outcome != evidence.outcome)
        {
            latest = BuildLog::default();
        } else if latest_outcome == Outcome::Failed {
            evidence.outcome = Outcome::Failed;
        }
        let has_failed = evidence.outcome == Outcome::Failed;
        let mut is_cut = latest.truncated;
        let mut entries = latest.build_log_entries;
        if has_failed && is_cut {
            // Xcode lists only 100 issues, and warnings may have filled them all.
            let errors = self.build_log("error").await;
            is_cut = errors.truncated;
            entries.extend(errors.build_log_entries);
        }
        let mut found = payload::issues(entries.into_iter().flat_map(|entry| entry.emitted_issues));

        // Prefer the call's own log, which is certainly this build's. If the list was cut, prefer
        // `GetBuildLog`'s, which is known to hold the rest.
        let mut paths = [full_log_path, latest.full_log_path];
        if is_cut {
            paths.reverse();
        }
        let path = paths.into_iter().flatten().find(|path| Path::new(path).is_file());
        let parsed = self.keep_log(path.clone()).await;
        if is_cut && parsed.evidence.errors.is_empty() && parsed.evidence.warnings.is_empty() {
            self.job.note(format!(
                "Xcode cut its list of issues at 100, so there may be more in {}.",
                path.as_deref().unwrap_or("its build log")
            ));
        }
        if has_failed && self.workspace.offers("XcodeListNavigatorIssues") {
            let navigator =
                self.workspace.call::<NavigatorIssues>("XcodeListNavigatorIssues", json!({})).await;
            found.merge(payload::issues(navigator.unwrap_or_default().issues));
        }
        let Evidence { errors, warnings, unlisted_errors, unlisted_warnings, .. } = parsed.evidence;
        found.merge(Evidence {
            errors,
            warnings,
            unlisted_errors,
            unlisted_warnings,
            ..Evidence::default()
        });
        if !has_failed {
            (found.errors, found.unlisted_errors) = (Vec::new(), 0);
        } else if evidence.errors.is_empty()
            && found.errors.is_empty()
            && !parsed.tail.lines.is_empty()
        {
            found.excerpts.push(parsed.tail);
        }
        evidence.merge(found);
    }

    /// The verdict does not depend on this call, so its failure only leaves details out.
    async fn build_log(&self, severity: &str) -> BuildLog {
        self.workspace.call("GetBuildLog", json!({"severity": severity})).await.unwrap_or_default()
    }

    /// Copies Xcode's log into the history and parses it. Only the log has columns, notes and issues past the
    /// first 100.
    async fn keep_log(&self, path: Option<String>) -> log::Parsed {
        let source =
            path.and_then(|path| file::open(path).ok()).map(|file| (file, self.job.open_log()));
        let parse = move || {
            let mut parser = log::Parser::new();
            if let Some((mut file, mut kept)) = source {
                let mut chunk = vec![0; CHUNK_BYTES];
                while let Ok(length @ 1..) = file.read(&mut chunk) {
                    kept.append(&chunk[..length]);
                    parser.feed(&chunk[..length]);
                }
            }
            parser.finish()
        };
        tokio::task::spawn_blocking(parse).await.unwrap_or_else(|_| log::parse(b""))
    }
}
