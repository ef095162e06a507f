//! What Claude Code sends the hook, and the hook's own flags.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::build::Build;

pub const MAX_EVENT_BYTES: u64 = 256 << 20;
/// Claude Code's limit for a command that names none.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

/// What Bash returned, after a command that exited 0 or was moved to the background.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Response {
    pub stdout: Option<String>,
    pub stderr: Option<String>,
    pub interrupted: Option<bool>,
    /// Holds the whole output when `stdout` is cut.
    pub persisted_output_path: Option<PathBuf>,
    pub background_task_id: Option<Value>,
}

#[derive(Debug, clap::Args)]
pub struct HookArgs {
    /// Never add -resultBundlePath to a command
    #[arg(long)]
    pub no_bundle: bool,
    /// Never replace a command's output; add the report beside it
    #[arg(long)]
    pub no_condense: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum EventName {
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Event {
    pub hook_event_name: Option<EventName>,
    pub tool_name: String,
    /// Kept whole, because a rewrite must send back the fields that we do not know.
    pub tool_input: Map<String, Value>,
    pub session_id: Option<String>,
    pub agent_id: Option<String>,
    pub tool_use_id: Option<String>,
    pub cwd: Option<PathBuf>,
    pub tool_response: Option<Response>,
    pub error: Option<String>,
    pub is_interrupt: Option<bool>,
    pub duration_ms: Option<f64>,
}

impl Event {
    pub fn command(&self) -> Option<&str> {
        self.tool_input.get("command")?.as_str()
    }

    pub fn build(&self) -> Option<Build> {
        let is_background = self.tool_input.get("run_in_background") == Some(&Value::Bool(true));
        Build::find(self.command().filter(|_| !is_background)?)
    }

    /// Where the build runs, if the command starts in the event's folder.
    pub fn folder_of(&self, build: &Build) -> Option<PathBuf> {
        let start = self.cwd.clone().or_else(|| std::env::current_dir().ok())?;
        let inner = build.folder.as_ref().map(|folder| start.join(folder));
        let existing = inner.and_then(|folder| folder.canonicalize().ok());
        existing.or_else(|| start.canonicalize().ok())
    }

    pub fn timeout(&self) -> Duration {
        let named = self.tool_input.get("timeout").and_then(Value::as_u64);
        let configured = || std::env::var("BASH_DEFAULT_TIMEOUT_MS").ok()?.parse().ok();
        let milliseconds = named.or_else(configured);
        milliseconds.map_or(DEFAULT_TIMEOUT, Duration::from_millis)
    }
}
