//! How the pane and the status line describe a job.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::history::{self, JobEntry, State};
use crate::report::Verdict;
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub entry: JobEntry,
    pub state: State,
}

/// A job's state, reduced to what decides its symbol and colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Good,
    Bad,
    Unsure,
    Busy,
}

impl Job {
    pub fn id(&self) -> u64 {
        self.entry.id
    }

    pub fn tone(&self) -> Tone {
        match &self.state {
            State::Running => Tone::Busy,
            State::Ended(ending) if ending.verdict == Verdict::Passed => Tone::Good,
            State::Ended(ending) if ending.verdict == Verdict::Failed => Tone::Bad,
            State::Ended(_) | State::Interrupted | State::Superseded => Tone::Unsure,
        }
    }

    pub fn symbol(&self) -> char {
        match self.tone() {
            Tone::Good => '✓',
            Tone::Bad => '✗',
            Tone::Unsure => '?',
            Tone::Busy => '●',
        }
    }

    /// Whether the command may never have run. The hook records a command before Claude Code asks for
    /// permission, and is not told of a refusal or cancellation. Only a result bundle proves that it began.
    pub fn may_be_refused(&self) -> bool {
        let has_bundle = |folder: PathBuf| folder.join(history::BUNDLE).exists();
        self.state == State::Interrupted
            && self.entry.detached_until.is_some()
            && !history::job_folder(self.id()).is_ok_and(has_bundle)
    }

    /// How long ago it ended, so that an old verdict is not taken for a fresh one.
    pub fn age(&self, now: f64) -> String {
        let seconds = if let State::Ended(ending) = &self.state { ending.seconds } else { 0.0 };
        match (now - self.entry.started - seconds) as u64 / 60 {
            0 => "just now".to_owned(),
            minutes @ 1..60 => format!("{minutes} min ago"),
            minutes @ 60..2880 => format!("{} h ago", minutes / 60),
            minutes => format!("{} days ago", minutes / 1440),
        }
    }

    /// The verdict with its counts, or the timer.
    pub fn headline(&self, now: f64) -> String {
        let operation = self.entry.operation.name();
        match &self.state {
            State::Ended(ending) => one_line(&ending.headline),
            State::Interrupted if self.may_be_refused() => {
                format!("INTERRUPTED {operation}: it was refused, or stopped before a verdict")
            }
            State::Interrupted => format!("INTERRUPTED {operation}: it stopped before a verdict"),
            State::Superseded => {
                format!("OUTDATED {operation}: a later job could not be stored; is the disk full?")
            }
            State::Running => {
                let seconds = (now - self.entry.started) as u64;
                format!("RUNNING {operation} {}:{:02}", seconds / 60, seconds % 60)
            }
        }
    }
}

pub fn one_line(text: &str) -> String {
    text::printable(text).replace(['\n', '\t'], " ")
}

/// The newest running job, or else the newest.
pub fn most_relevant(jobs: &[Job]) -> Option<&Job> {
    let running = jobs.iter().find(|job| job.state == State::Running);
    running.or(jobs.first())
}

/// `2 tests still failing: a, b`, unless the report of `shown` already lists them all. `jobs` are newest
/// first.
pub fn still_failing(jobs: &[Job], shown: &Job) -> Option<String> {
    let mut projects = HashSet::new();
    let newest =
        jobs.iter().filter(|job| job.entry.ending.is_some() && projects.insert(&job.entry.project));
    let failing = newest.filter_map(|job| {
        job.entry
            .still_failing
            .as_ref()
            .filter(|failing| job.id() != shown.id() || !failing.are_all_in_report)
    });
    let (mut count, mut names) = (0, Vec::new());
    for failing in failing {
        count += failing.count;
        names.extend(failing.names.iter().map(|name| name.rsplit('/').next().unwrap_or(name)));
    }
    names.truncate(2);
    let more = if count > names.len() { ", …" } else { "" };
    let line = format!("{} still failing: {}{more}", text::count(count, "test"), names.join(", "));
    (count > 0).then(|| one_line(&line))
}

/// The first line of the status line and the pane. It is never green while a test is still failing.
pub fn banner(job: &Job, still_failing: Option<String>, now: f64) -> (String, Tone) {
    let (symbol, headline) = (job.symbol(), job.headline(now));
    match (still_failing, job.tone()) {
        (None, tone) => (format!("{symbol} {headline}"), tone),
        (Some(failing), Tone::Good) => (format!("✗ {failing} · {headline}"), Tone::Bad),
        (Some(failing), tone) => (format!("{symbol} {headline} · {failing}"), tone),
    }
}

pub fn wants_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
