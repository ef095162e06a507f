//! One line for Claude Code's or tmux's status bar.

use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anstyle::AnsiColor;
use anyhow::Result;
use serde_json::Value;

use super::jobs::{self, Job, Tone};
use super::rows;
use super::scope::WatchScope;
use crate::history::{self, State};
use crate::os::clock;

/// Bounds the wait on a stdin that nobody writes to or closes.
const INPUT_DEADLINE: Duration = Duration::from_millis(200);
const MAX_INPUT_BYTES: u64 = 1 << 20;
/// How many older history entries are searched for a job that is still running.
const LOOK_BEHIND: usize = 12;
const DEFAULT_COLUMNS: usize = 120;

pub fn statusline(project: Option<&Path>) -> Result<()> {
    let session = claude_code_session();
    let folder = session.as_ref().and_then(|session| {
        let folders = ["/workspace/current_dir", "/cwd"].into_iter();
        folders
            .filter_map(|field| session.pointer(field)?.as_str().map(PathBuf::from))
            .find(|folder| folder.is_dir())
    });
    let mut scope = WatchScope::around(project, folder)?;
    let mut entries = history::entries();
    // The line shows one job, so skip commands that may never have run: they would hide the last verdict.
    let mut job = |entry| scope.job(entry).filter(|job| !job.may_be_refused());
    let mut recent = Vec::from_iter(entries.find_map(&mut job));
    recent.extend(entries.take(LOOK_BEHIND).filter_map(job));
    let job = jobs::most_relevant(&recent);

    let columns = std::env::var("COLUMNS").ok();
    let columns = columns.and_then(|columns| columns.parse().ok().filter(|&columns| columns > 0));
    let line = job.map(|job| line(job, &recent, clock::now()));
    let text = line.as_ref().map_or("No builds yet", |(text, _)| text);
    let mut text = rows::clip(text, columns.unwrap_or(DEFAULT_COLUMNS));
    if session.is_none() && !io::stdout().is_terminal() {
        // tmux shows escape codes as they are, and reads `#` as the start of a format.
        if std::env::var_os("TMUX").is_some() {
            text = text.replace('#', "##");
        }
    } else if let Some((_, tone)) = line.filter(|_| jobs::wants_colour()) {
        let style = colour(tone).on_default();
        text = format!("{style}{text}{style:#}");
    }
    let _ = writeln!(io::stdout(), "{text}");
    Ok(())
}

/// The JSON that Claude Code writes to stdin.
fn claude_code_session() -> Option<Value> {
    if io::stdin().is_terminal() {
        return None;
    }
    let (sender, receiver) = std::sync::mpsc::channel();
    let read = move || {
        let input = io::stdin().lock().take(MAX_INPUT_BYTES);
        let mut values = serde_json::Deserializer::from_reader(input).into_iter();
        sender.send(values.next().and_then(Result::ok))
    };
    std::thread::Builder::new().spawn(read).ok()?;
    receiver.recv_timeout(INPUT_DEADLINE).ok()?
}

fn line(job: &Job, recent: &[Job], now: f64) -> (String, Tone) {
    let detail = match &job.state {
        State::Running => jobs::one_line(&job.entry.step),
        _ => job.age(now),
    };
    let (line, tone) = jobs::banner(job, jobs::still_failing(recent, job), now);
    (if detail.is_empty() { line } else { format!("{line} · {detail}") }, tone)
}

fn colour(tone: Tone) -> AnsiColor {
    match tone {
        Tone::Good => AnsiColor::Green,
        Tone::Bad => AnsiColor::Red,
        Tone::Unsure => AnsiColor::Yellow,
        Tone::Busy => AnsiColor::Cyan,
    }
}
