//! Asks Xcode 27's headless service for its status, which raises no prompt.

use std::time::Duration;

use serde_json::Value;

use super::error::Silence;
use crate::apple::Toolchain;
use crate::os::process;

/// Short, because the caller has already waited for a whole deadline.
const DEADLINE_AFTER_SILENCE: Duration = Duration::from_secs(5);

/// The JSON of `xcrun mcp-server status`, or `None` before Xcode 27.
pub async fn status(toolchain: &Toolchain, deadline: Duration) -> Option<Value> {
    let printed = print_status(toolchain, "json", deadline).await?;
    // A warning may come before the JSON.
    let json = printed.get(printed.find('{')?..)?;
    serde_json::Deserializer::from_str(json).into_iter().next()?.ok()
}

/// The command can exit with an error and still print its answer.
pub async fn print_status(
    toolchain: &Toolchain,
    format: &str,
    deadline: Duration,
) -> Option<String> {
    let command = toolchain.xcrun(["mcp-server", "status", "--format", format]).ok()?;
    let output = process::capture(command, deadline).await.ok()?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The likely reason that a bridge has not answered its first call.
pub(super) async fn explain_silence(toolchain: &Toolchain) -> Silence {
    match status(toolchain, DEADLINE_AFTER_SILENCE).await {
        Some(status) if status["permission"]["enabled"] == false => Silence::HeadlessOff,
        _ => Silence::Unapproved,
    }
}
