//! `report`: pages through what a reply left out.

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use super::call::{Reply, ToolCall};
use super::paging::{Matcher, page};
use super::{bundle_sections, wait};
use crate::apple::xcresult;
use crate::backend::app::output;
use crate::backend::app::record::AppRecord;
use crate::history::{self, State};
use crate::model::FileCoverage;
use crate::model::{Diagnostic, Operation};
use crate::os::clock;
use crate::report::Report;
use crate::report::render::{self, Detail, Reader};
use crate::request;
use crate::session::Session;
use crate::text::{self, secrets};

/// How much of one log line is searched. `SHOWN_LINE_BYTES` is how much is shown.
const SEARCHED_LINE_BYTES: u64 = 1 << 20;
const SHOWN_LINE_BYTES: usize = 500;
/// For a result bundle, each file costs a launch of `xccov`.
const MAX_FILES_WITH_LINES: usize = 10;

#[derive(Clone, Debug, Deserialize, JsonSchema, clap::Args)]
pub struct ReportArgs {
    /// Default: the latest
    #[arg(long, value_name = "N")]
    job: Option<u64>,
    #[arg(help = "Part to page through [default: the report itself]")]
    section: Option<Section>,
    /// Text that entries contain
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Entries to skip
    #[serde(default)]
    #[arg(long, value_name = "N", default_value = "0")]
    offset: usize,
    #[serde(skip)]
    #[arg(skip = Reader::Shell)]
    reader: Reader,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Section {
    Errors,
    Warnings,
    Tests,
    Coverage,
    Timings,
    Attachments,
    Log,
    Console,
    History,
}

pub async fn call(call: ToolCall, args: ReportArgs) -> Result<Reply> {
    if args.section == Some(Section::History) {
        return call.blocking(move |_| Ok(of_history(&args).into())).await;
    }
    let id = match args.job.or(call.jobs.latest_started()) {
        None => call.blocking(|session| Ok(latest_stored_job(session))).await?,
        id => id,
    };
    let report = match call.jobs.find(id) {
        None => wait::stored_report(id).await?,
        Some(handle) => match handle.outcome() {
            Some(outcome) => outcome?,
            None if args.section == Some(Section::Log) => {
                let heading = format!("Log so far of job {}", handle.job.id);
                return of_log(heading, &handle.job.log_path(), &args).await.map(Reply::from);
            }
            None => return Ok(handle.running_text("").into()),
        },
    };
    of_report(&call, &report, &args).await.map(Reply::from)
}

/// This project's last stored job, for a server that has not run one yet.
fn latest_stored_job(session: &Session) -> Option<u64> {
    // Where there is no project, `inspect` files its job under the folder.
    let project = request::find_project(session, None);
    let place = project.map_or_else(|_| session.first_search_folder(), |project| project.path);
    history::entries().find(|entry| entry.project == place).map(|entry| entry.id)
}

/// One section of a finished job's report. With only a filter, its log is searched.
async fn of_report(call: &ToolCall, report: &Arc<Report>, args: &ReportArgs) -> Result<String> {
    let root = render::root(report);
    let diagnostics = |list: &[Diagnostic], severity: &str| -> Vec<String> {
        list.iter().map(|each| render::diagnostic(each, severity, root, Detail::FULL)).collect()
    };
    let Some(section) = args.section.or(args.filter.as_ref().map(|_| Section::Log)) else {
        return Ok(render::text(report, args.reader));
    };
    let heading = format!(
        "{section:?} of job {} ({} {})",
        report.job.unwrap_or_default(),
        report.verdict.word(),
        report.operation.name()
    );
    let entries = match section {
        Section::Errors => diagnostics(&report.errors, "error"),
        Section::Warnings => diagnostics(&report.warnings, "warning"),
        Section::Tests => tests(report),
        Section::Coverage => return of_coverage(call, report, &heading, args).await,
        Section::Timings => from_bundle(report, bundle_sections::timings).await?,
        Section::Attachments => {
            let args = args.clone();
            let page = move |entries: Vec<String>| args.page(&heading, entries.into_iter());
            return from_bundle(report, |report| bundle_sections::attachments(report, page)).await;
        }
        Section::Console if report.operation == Operation::Test && report.bundle_path.is_some() => {
            from_bundle(report, bundle_sections::console).await?
        }
        Section::Console => console(call, report).await?,
        Section::History => return Ok(of_history(args)),
        Section::Log => {
            return of_log(
                heading,
                report.log_path.as_deref().context("This job has no log.")?,
                args,
            )
            .await;
        }
    };
    Ok(args.page(&heading, entries.into_iter()))
}

async fn from_bundle<T: Send + 'static>(
    report: &Arc<Report>,
    read: impl FnOnce(&Report) -> Result<T> + Send + 'static,
) -> Result<T> {
    let report = report.clone();
    tokio::task::spawn_blocking(move || read(&report)).await?
}

/// Each file's coverage and, when the filter leaves only a few files, their uncovered lines.
async fn of_coverage(
    call: &ToolCall,
    report: &Report,
    heading: &str,
    args: &ReportArgs,
) -> Result<String> {
    let coverage = report.coverage.as_ref();
    let coverage =
        coverage.context("This job has no coverage. Run `test` with `coverage: true`.")?;
    let matcher = Matcher::new(args.filter.as_deref());
    let describe = |file: &FileCoverage| render::file_coverage(file, render::root(report));
    let is_path = args.filter.as_ref().is_some_and(|filter| filter.starts_with('/'));
    let is_wanted = |file: &&FileCoverage| {
        matcher.find(&describe(file)).is_some() || is_path && matcher.find(&file.file).is_some()
    };
    let files = Vec::from_iter(coverage.files.iter().filter(is_wanted));
    // Lines need `xccov`, which may write into a bundle, so an inspected one gives none.
    let is_own = report.context.recorded.is_none();
    let has_lines = is_own && args.filter.is_some() && files.len() <= MAX_FILES_WITH_LINES;
    let mut entries = Vec::new();
    for file in &files {
        let mut entry = describe(file);
        if has_lines && file.covered_lines < file.executable_lines {
            entry += &match uncovered_lines(call, report, FileCoverage::clone(file)).await {
                Ok(lines) => format!("\n    uncovered lines: {lines}"),
                Err(error) => format!("\n    its uncovered lines cannot be read: {error:#}"),
            };
        }
        entries.push(entry);
    }
    let hint = if has_lines || !is_own {
        ""
    } else {
        " Filter by a file's name, and its uncovered lines are listed."
    };
    let heading = format!("{}{hint}\n{heading}", render::total_coverage(coverage));
    Ok(page(&heading, entries.into_iter(), None, args.offset, next_page(args.reader)))
}

/// `3-5, 9`.
async fn uncovered_lines(
    call: &ToolCall,
    report: &Report,
    mut file: FileCoverage,
) -> Result<String> {
    if let Some(bundle) = report.bundle_path.as_ref().filter(|_| file.uncovered.is_empty()) {
        xcresult::add_uncovered(&call.session.toolchain, bundle, &mut file).await?;
    }
    let range = |&(first, last): &(u32, u32)| match first == last {
        true => first.to_string(),
        false => format!("{first}-{last}"),
    };
    Ok(match file.uncovered.is_empty() {
        true => "none is recorded as wholly unrun".to_owned(),
        false => text::list(&Vec::from_iter(file.uncovered.iter().map(range)), 600),
    })
}

/// What the job's app has printed up to now.
async fn console(call: &ToolCall, report: &Report) -> Result<Vec<String>> {
    let ToolCall { session, launches, .. } = call;
    let mut lines = match (report.operation, report.job) {
        (Operation::Run, Some(job)) => output::of_launch(session, launches, job).await?,
        (_, job) => {
            let app = job.and_then(AppRecord::of_job);
            let app = app.context("Only a `run` job has a console, and a `ui` job that saw an app. Name one with `job`.")?;
            output::of_app(session, launches, &app).await?
        }
    };
    call.ui.secrets.mask_console(report.job.and_then(AppRecord::of_job).as_ref(), &mut lines).await;
    Ok(lines)
}

/// Searches a raw log, which may still be growing.
async fn of_log(heading: String, path: &std::path::Path, args: &ReportArgs) -> Result<String> {
    let mut log = BufReader::with_capacity(
        256 << 10,
        fs_err::File::open(path).context("This job's log is not there")?,
    );
    let (filter, offset, reader) = (args.filter.clone(), args.offset, args.reader);
    let search = move || {
        let (mut number, mut environment) = (0, secrets::EnvironmentLines::default());
        let lines = std::iter::from_fn(|| {
            let mut line = Vec::new();
            log.by_ref()
                .take(SEARCHED_LINE_BYTES)
                .read_until(b'\n', &mut line)
                .ok()
                .filter(|&length| length > 0)?;
            if !line.ends_with(b"\n") {
                log.skip_until(b'\n').ok()?;
            }
            number += 1;
            let line = line.trim_ascii_end();
            if environment.continues_value(line) {
                return Some((number, secrets::HIDDEN.to_owned()));
            }
            // Hide secrets before searching, or a filter could be used to guess them.
            Some((number, text::sanitized(&String::from_utf8_lossy(line))))
        });
        let matcher = Matcher::new(filter.as_deref());
        let found = lines.filter_map(|(number, line)| {
            // A compiler's command line is long, and what was searched for may be far along it.
            let skipped = matcher.find(&line)?.saturating_sub(SHOWN_LINE_BYTES / 2 + 1);
            let start = line.char_indices().nth(skipped).map_or(0, |(index, _)| index);
            Some(format!(
                "{number}: {}{}",
                if start > 0 { "…" } else { "" },
                text::shorten(&line[start..], SHOWN_LINE_BYTES)
            ))
        });
        page(&heading, found, None, offset, next_page(reader))
    };
    Ok(tokio::task::spawn_blocking(search).await?)
}

fn of_history(args: &ReportArgs) -> String {
    let jobs = history::entries().map(|entry| {
        let state = match entry.state() {
            State::Ended(ending) => ending.headline,
            State::Running => format!("RUNNING {}", entry.operation.name()),
            State::Superseded => entry.ending.clone().unwrap_or_default().headline,
            State::Interrupted => format!("Interrupted {}", entry.operation.name()),
        };
        let scheme = entry.scheme.map(|scheme| format!(" · scheme {scheme}")).unwrap_or_default();
        format!(
            "job {} · {state} · {}{scheme} · {} ago",
            entry.id,
            entry.project.display(),
            text::duration(clock::now() - entry.started)
        )
    });
    args.page("Jobs, newest first", jobs)
}

impl ReportArgs {
    fn page(&self, heading: &str, entries: impl Iterator<Item = String>) -> String {
        page(heading, entries, self.filter.as_deref(), self.offset, next_page(self.reader))
    }
}

fn next_page(reader: Reader) -> fn(usize) -> String {
    match reader {
        Reader::Mcp => |offset| format!("For more, pass offset: {offset}."),
        Reader::Shell => |offset| format!("For more, pass --offset {offset}."),
    }
}

/// Failures first, so that an offset from a reply means the same here.
fn tests(report: &Report) -> Vec<String> {
    let failed = report
        .failed_tests
        .iter()
        .flat_map(|test| render::whole_failure(test, render::root(report)));
    let others = report.tests.iter().flat_map(|tests| {
        let kinds = [
            (&tests.unfinished_tests, "never finished"),
            (&tests.flaky_tests, "passed on retry"),
            (&tests.skipped_tests, "skipped"),
            (&tests.expected_failure_tests, "failed as expected"),
            (&tests.not_run_tests, "not run"),
        ];
        kinds
            .into_iter()
            .flat_map(|(names, kind)| names.iter().map(move |name| format!("{name} {kind}")))
    });
    let passed = report.tests.iter().flat_map(|tests| &tests.passed_tests).map(|test| {
        let shown = test.display_name.as_ref().map(|name| format!(" \"{name}\""));
        format!(
            "{} passed{}{}",
            test.identifier,
            render::time(test.seconds),
            shown.unwrap_or_default()
        )
    });
    failed.chain(others).chain(passed).collect()
}
