//! Carries a job from the event before a command to the event after it.
//!
//! The events are matched by the call's id, since the later one may hold the command as typed or as
//! rewritten. It may also never come: Claude Code asks for permission in between, and tells no hook
//! of a refusal.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::build::Build;
use super::event::Event;
use crate::evidence::earlier_results::EarlierResults;
use crate::history::{self, JobEntry, Recorder, State};
use crate::os::cache::{self, JsonFile};

const CALL_FILE: &str = "hook.json";

#[derive(Deserialize, Serialize)]
struct PendingCall {
    agent: (Option<String>, Option<String>),
    call: Option<String>,
    /// The later event's folder may already be the one that the command changed to.
    folder: PathBuf,
    #[serde(default)]
    leftovers: EarlierResults,
}

/// Begins the job of a command that is about to run.
pub fn open(event: &Event, build: &Build) -> Option<Recorder> {
    let folder = event.folder_of(build)?;
    let mut recorder = begin(build, &folder).filter(Recorder::is_stored)?;
    let leftovers = EarlierResults::find(&build.call, &folder);
    let pending =
        PendingCall { agent: agent(event), call: event.tool_use_id.clone(), folder, leftovers };
    JsonFile::at(recorder.folder().join(CALL_FILE)).store(&pending).ok()?;
    let _ = marker(event).and_then(|marker| cache::write(&marker, b""));
    recorder.step("In the agent's shell, or awaiting permission");
    Some(recorder)
}

pub fn begin(build: &Build, folder: &std::path::Path) -> Option<Recorder> {
    Recorder::begin(build.call.operation(), &build.call.project(folder)).ok()
}

/// The job that [`open`] began for this call, its folder, and the results that were there before it.
pub fn resume(event: &Event) -> Option<(Recorder, PathBuf, EarlierResults)> {
    let _ = marker(event).and_then(std::fs::remove_file);
    let (id, pending) = history::entries().find_map(|entry| {
        let pending =
            pending_call(&entry, event).filter(|pending| pending.call == event.tool_use_id);
        Some((entry.id, pending?))
    })?;
    Some((Recorder::resume(id)?, pending.folder, pending.leftovers))
}

/// A new command from the agent means that its earlier one was refused or interrupted, so stop showing
/// that job as running. The job is kept, in case the two commands do run in parallel.
pub fn close_earlier(event: &Event) {
    if marker(event).and_then(std::fs::remove_file).is_err() {
        return;
    }
    for entry in history::entries() {
        let is_earlier =
            pending_call(&entry, event).is_some_and(|other| other.call != event.tool_use_id);
        if is_earlier
            && entry.state() == State::Running
            && let Some(recorder) = Recorder::resume(entry.id)
        {
            recorder.detach(Duration::ZERO);
        }
    }
}

/// The stored call of `entry`, if that is an unfinished job of the event's agent.
fn pending_call(entry: &JobEntry, event: &Event) -> Option<PendingCall> {
    entry.detached_until.filter(|_| entry.ending.is_none())?;
    let pending: PendingCall =
        JsonFile::at(history::job_folder(entry.id).ok()?.join(CALL_FILE)).load()?;
    (pending.agent == agent(event)).then_some(pending)
}

/// A file that exists while the event's agent has an unfinished job. Without it the history need not be read.
fn marker(event: &Event) -> std::io::Result<PathBuf> {
    Ok(cache::folder("hook")?.join(cache::name_for(agent(event))))
}

fn agent(event: &Event) -> (Option<String>, Option<String>) {
    (event.session_id.clone(), event.agent_id.clone())
}
