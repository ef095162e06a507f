//! Claude Code's Bash events: a result bundle is added before a build, and its report given after.
//!
//! Nothing here may break the agent, so on any problem the hook prints nothing.

mod after;
mod build;
mod event;
mod other_steps;
mod pending;
mod shell;

use std::io::{self, Read, Write};

use serde_json::{Value, json};

use crate::session::{Session, Settings};
pub use event::HookArgs;
use event::{Event, EventName, MAX_EVENT_BYTES};

/// Answers one event. The caller exits with 0 whatever happens, and has started no async runtime.
pub fn run(settings: Settings, args: HookArgs) {
    std::panic::set_hook(Box::new(|_| {}));
    if let Ok(Some(reply)) = std::panic::catch_unwind(|| reply(settings, &args)) {
        let _ = writeln!(io::stdout(), "{reply}");
    }
}

fn reply(settings: Settings, args: &HookArgs) -> Option<Value> {
    let mut input = Vec::new();
    let mut stdin = io::stdin().take(MAX_EVENT_BYTES);
    stdin.read_to_end(&mut input).ok()?;
    let event: Event = serde_json::from_slice(&input).ok()?;
    if event.tool_name != "Bash" {
        return None;
    }
    match event.hook_event_name? {
        EventName::PreToolUse => {
            pending::close_earlier(&event);
            before(&event, args)
        }
        EventName::PostToolUse | EventName::PostToolUseFailure => {
            let build = event.build()?;
            // Do not open the server's trace file: the hook never starts a bridge.
            let session = Session::new(Settings { trace: None, ..settings }).ok()?;
            after::reply(&event, &build, &session, args)
        }
    }
}

fn before(event: &Event, args: &HookArgs) -> Option<Value> {
    let build = event.build()?;
    let recorder = pending::open(event, &build)?;
    let bundle = recorder.bundle_path();
    recorder.detach(event.timeout());
    if args.no_bundle {
        return None;
    }
    let mut input = event.tool_input.clone();
    let command = build.with_bundle(event.command()?, &bundle)?;
    input.insert("command".to_owned(), command.into());
    // With no `permissionDecision`, the usual permission check runs on the new command.
    Some(json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": input}}))
}
