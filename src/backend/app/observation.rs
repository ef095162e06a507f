//! Turns what was seen of an app just after its launch into evidence, for either backend.

use std::time::{Duration, Instant, SystemTime};

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use tokio::process::Command;
use tokio::sync::oneshot;

use super::record::AppRecord;
use crate::apple::crash_report;
use crate::apple::simctl::Simulator;
use crate::backend::simulator;
use crate::job::Job;
use crate::model::{Diagnostic, Evidence, Excerpt, Findings, Image, Outcome};
use crate::os::process;
use crate::{log, text};

/// How long an app must stay alive to pass. It also gives the app time to draw its first screen.
pub const SETTLE: Duration = Duration::from_secs(2);
/// How long a crash report is awaited when the console gives no cause.
const CRASH_REPORT_TIMEOUT: Duration = Duration::from_secs(3);
const PS_DEADLINE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);
/// How much of the console a PASSED reply quotes.
const FIRST_BYTES: usize = 240;
const LAST_LINES: usize = 12;

/// Told of the simulator once the app has had time to draw, so that the screen can be read beside the
/// screenshot.
pub type OnDrawn = oneshot::Sender<Simulator>;

/// Hides typed passwords. It comes before any cut, which could leave a part of one.
pub type Mask<'a> = &'a (dyn Fn(&mut String) + Sync);

pub struct Observation {
    pub name: String,
    pub pid: Option<i32>,
    pub launched: SystemTime,
    pub life: Life,
    pub console: Vec<String>,
    pub screenshot: Option<Image>,
    pub crash_reports: CrashReports,
}

pub enum CrashReports {
    OnThisMac,
    /// The report of this launch, if the device had one.
    FromDevice(Option<Diagnostic>),
}

#[derive(Debug, PartialEq)]
pub enum Life {
    Alive,
    /// Xcode reports it as running, and this Mac cannot check, as for an app on a phone.
    SaidAlive,
    /// The text completes a sentence that begins with the app's name.
    Died(String),
    /// It ended without a sign of a crash, which can be normal for a Mac program.
    Exited,
    /// The text says why its state is unknown.
    Unknown(String),
}

impl Observation {
    /// Adds the evidence of the launch to the findings of the successful build.
    pub async fn judge(mut self, mut build: Findings, mask: Mask<'_>, job: &Job) -> Findings {
        self.console.iter_mut().for_each(mask);
        let Self { name, console, .. } = &self;
        let error = match cause_in_console(console, self.life == Life::Alive) {
            None => match &self.crash_reports {
                CrashReports::FromDevice(report) => report.clone(),
                CrashReports::OnThisMac => {
                    let has_ended = matches!(self.life, Life::Died(_) | Life::Exited);
                    find_crash_report(self.pid, self.launched, has_ended, mask, job).await
                }
            },
            error => error,
        };
        let (evidence, summary) = match (error, &self.life) {
            (Some(error), _) => {
                let evidence = Evidence {
                    outcome: Outcome::Failed,
                    errors: vec![error],
                    ..Evidence::default()
                };
                (evidence, format!("{name} crashed at launch"))
            }
            (None, Life::Alive | Life::SaidAlive) => {
                let pid = self.pid.map_or(String::new(), |pid| format!(" (pid {pid})"));
                (
                    Evidence { outcome: Outcome::Succeeded, ..Evidence::default() },
                    format!("{name} is running{pid}"),
                )
            }
            (None, Life::Unknown(why)) => {
                let doubt = format!("there is no sign that the app is still running: {why}");
                (Evidence::doubtful(doubt), format!("{name} was launched"))
            }
            (None, Life::Died(how)) => {
                let error = match self.crash_reports {
                    CrashReports::OnThisMac => without_cause(name, how),
                    CrashReports::FromDevice(_) => format!(
                        "{name} {how}. It printed no cause; a crash report may yet appear in Xcode's Devices and Simulators window."
                    ),
                };
                (Evidence::failed(error), format!("{name} ended at launch"))
            }
            (None, Life::Exited) => (
                Evidence::doubtful("it ended at once, with no sign of a crash"),
                format!("{name} was launched"),
            ),
        };
        // The error already quotes a trap, which is the last thing that an app prints.
        let is_quoted = |line: &String| {
            let message = trap(without_stamp(line)).map(|(.., message)| message);
            evidence.errors.iter().any(|error| Some(error.message.as_str()) == message)
        };
        let console =
            &console[..console.len() - usize::from(console.last().is_some_and(is_quoted))];
        if !console.is_empty() {
            let has_passed = evidence.outcome == Outcome::Succeeded;
            let quote = if has_passed { first_lines } else { last_lines };
            build.evidence.excerpts.push(quote(console));
        }
        build.attachments.images.extend(self.screenshot);
        after_build(build, evidence, summary)
    }
}

/// The cause of a crash, if the app's console shows one.
pub fn cause_in_console(console: &[String], is_alive: bool) -> Option<Diagnostic> {
    let fatal = console.iter().find(|line| is_fatal(line)).cloned();
    // For a running app only the runtime's fatal message counts: a debugger keeps a trapped process alive.
    if is_alive && fatal.is_none() {
        return None;
    }
    let cause = log::crash_cause(console.join("\n").as_bytes()).map(|cause| cause.lines.join("\n"));
    cause.or(fatal).map(located)
}

/// Waits for a report only if the app `has_ended`.
pub async fn find_crash_report(
    pid: Option<i32>,
    since: SystemTime,
    has_ended: bool,
    mask: Mask<'_>,
    job: &Job,
) -> Option<Diagnostic> {
    let pid = pid?;
    // File times can be coarser than the clock.
    let since = since - Duration::from_secs(1);
    let mut error = crash_report::find(pid, since);
    if error.is_none() && has_ended {
        job.step("Waiting for a crash report");
        poll(CRASH_REPORT_TIMEOUT, || {
            error = crash_report::find(pid, since);
            error.is_some()
        })
        .await;
    }
    let mut error = error?;
    error.notes.iter_mut().chain([&mut error.message]).for_each(mask);
    Some(error)
}

/// `how` follows the app's name.
pub fn without_cause(name: &str, how: &str) -> String {
    format!(
        "{name} {how}. It printed no cause; a crash report may yet appear in ~/Library/Logs/DiagnosticReports."
    )
}

impl Life {
    pub fn gone() -> Self {
        Self::Died("was gone a moment after its launch".to_owned())
    }
}

/// Lets the launch decide the outcome. Errors that the successful build printed become warnings.
pub fn after_build(mut build: Findings, launch: Evidence, summary: String) -> Findings {
    let evidence = &mut build.evidence;
    evidence.warnings.append(&mut evidence.errors);
    evidence.outcome = Outcome::Unknown;
    evidence.merge(launch);
    build.attachments.summary = Some(summary);
    build
}

/// Waits until `is_done`, for `limit` at most.
pub async fn poll(limit: Duration, mut is_done: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_done() && began.elapsed() < limit {
        tokio::time::sleep(POLL).await;
    }
}

/// Whether this Mac has the process, as it does for an app in a simulator. In a sandbox the answer is `EPERM`.
pub fn is_process(pid: i32) -> bool {
    let pid = Pid::from_raw(pid.max(0));
    pid.is_some_and(|pid| matches!(test_kill_process(pid), Ok(()) | Err(Errno::PERM)))
}

/// Whether the app that `run` last launched on a simulator still lives, which shows that the simulator is up.
pub fn has_running_app(udid: &str) -> bool {
    AppRecord::last_launched(udid).is_some_and(|app| is_process(app.pid))
}

/// As [`is_process`], but false for a zombie.
pub async fn is_living(pid: i32) -> bool {
    let mut ps = Command::new("/bin/ps");
    ps.args(["-o", "state=", "-p", &pid.to_string()]);
    let is_zombie = async {
        let state = process::stdout_of(ps, PS_DEADLINE).await;
        state.is_ok_and(|state| state.trim_ascii().starts_with(b"Z"))
    };
    // The process is checked again, since it may have been reaped while `ps` ran.
    is_process(pid) && !is_zombie.await && is_process(pid)
}

/// A failed screenshot adds a note, and does not change the verdict.
pub async fn take_screenshot(simulator: anyhow::Result<Simulator>, job: &Job) -> Option<Image> {
    job.step("Taking a screenshot");
    let taken =
        async { simulator::screenshot(&simulator?, job.folder().join("screenshot.png")).await };
    let note = |error: &anyhow::Error| {
        job.note(format!("No screenshot: {}", text::shorten(&format!("{error:#}"), 400)));
    };
    taken.await.inspect_err(note).ok()
}

/// Whether the runtime itself wrote this as it ended the process, rather than the app's own logging.
pub fn is_fatal(line: &str) -> bool {
    const UNCAUGHT: &str = "*** Terminating app due to uncaught exception";
    let message = without_stamp(line);
    message.starts_with(UNCAUGHT) || trap(message).is_some_and(|(file, ..)| !file.contains(':'))
}

/// Removes the time and `Shop[486:1234] `, which begin a line that was copied from the system log.
fn without_stamp(line: &str) -> &str {
    let stamped =
        line.split_once("] ").filter(|_| line.starts_with(|first: char| first.is_ascii_digit()));
    stamped.map_or(line, |(_, message)| message)
}

/// Splits Swift's `Module/File.swift:12: Fatal error: …`.
fn trap(line: &str) -> Option<(&str, u32, &str)> {
    let (file, rest) = line.split_once(".swift:")?;
    let (number, message) = rest.split_once(": ")?;
    let is_trap = ["Fatal error", "Precondition failed", "Assertion failed"]
        .iter()
        .any(|word| message.starts_with(word));
    is_trap.then_some((file, number.parse().ok()?, message))
}

fn located(cause: String) -> Diagnostic {
    match cause.lines().map(without_stamp).find_map(trap) {
        Some((file, line, message)) => Diagnostic {
            file: Some(format!("{file}.swift")),
            line: Some(line),
            ..Diagnostic::unlocated(message)
        },
        None => Diagnostic::unlocated(cause),
    }
}

fn first_lines(console: &[String]) -> Excerpt {
    let lines =
        console.iter().map(|line| text::shorten(without_stamp(line), FIRST_BYTES / 2).into_owned());
    let mut bytes = 0;
    let lines = lines.take_while(|line| {
        bytes += line.len() + 1;
        bytes <= FIRST_BYTES
    });
    excerpt("first", lines.collect(), console.len())
}

fn last_lines(console: &[String]) -> Excerpt {
    excerpt("last", console[console.len().saturating_sub(LAST_LINES)..].to_vec(), console.len())
}

fn excerpt(end: &str, lines: Vec<String>, total: usize) -> Excerpt {
    let title = match lines.len() {
        shown if shown < total => format!("Console, {end} {shown} of {total} lines"),
        _ => "Console".to_owned(),
    };
    Excerpt { title, lines }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_runtime_s_own_messages_are_fatal() {
        for (line, expected) in [
            ("Shop/Cart.swift:9: Fatal error: Index out of range", true),
            ("2026-10-12 23:51:20.1 Shop[486:12] Shop/My Cart.swift:9: Precondition failed", true),
            (
                "2026-10-12 23:51:20.1 Shop[486:12] *** Terminating app due to uncaught exception 'X'",
                true,
            ),
            ("Fatal error handler installed", false),
            ("last time: Shop/Cart.swift:9: Fatal error: Index out of range", false),
        ] {
            assert_eq!(is_fatal(line), expected, "{line}");
        }
    }
}
