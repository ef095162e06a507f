//! Forwards a call to one of Apple's tools with the workspace filled in.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde_json::{Map, Value};

use super::call::{Reply, ToolCall};
use super::forwarded_reply::pass_on;
use super::native_catalog::{self, Handling};
use super::{arguments, project_job};
use crate::backend::xcode;
use crate::bridge::{self, Connection, OpenWorkspace, SELECTORS, Wait, Workspace};
use crate::os::lock;
use crate::session::Session;
use crate::{request, text};

/// How long a quick tool waits for the project's lock: as long as the longest job may take.
const LOCK_LIMIT: Duration = Duration::from_secs(3_600);
/// Added to a tool's own `timeout` argument, so that its answer comes before our deadline.
const TIMEOUT_MARGIN: Duration = Duration::from_secs(30);

/// The name is not one of Apple's tools. `table.rs` words the message, since it also knows xcproof's tools.
#[derive(Debug, thiserror::Error)]
#[error("Unknown tool `{name}`.")]
pub struct UnknownTool {
    pub name: String,
    pub offered: Vec<String>,
}

/// The workspace that a call is about.
struct Target {
    id: String,
    project: Option<PathBuf>,
    /// Whether the id is from an earlier listing.
    is_remembered: bool,
}

pub async fn call(call: &ToolCall, tool: &str, mut arguments: Map<String, Value>) -> Result<Reply> {
    let session = &call.session;
    let connection = connect(session, tool).await?;
    let handling = native_catalog::handling(tool, session.settings.bridge_timeout);
    let missing = connection
        .tools()
        .required(tool)
        .find(|name| !arguments.contains_key(*name) && !SELECTORS.contains(name))
        .map(str::to_owned);
    if matches!(tool, "XcodeOpenWorkspace" | "XcodeCloseWorkspace" | "XcodeNewProject") {
        connection.forget_ids();
    }
    let Some(selector) = connection.tools().selector(tool) else {
        let reply = send(call, &connection, tool, arguments, handling).await?;
        return pass_on(tool, reply, missing, Vec::new()).await;
    };
    // Accept the spellings of xcproof's own tools too. Xcode would ignore them and use the wrong project.
    let spellings = ["workspacePath", "projectPath"]
        .into_iter()
        .filter(|name| !connection.tools().accepts(tool, name));
    let given: Vec<Value> =
        SELECTORS.into_iter().chain(spellings).filter_map(|name| arguments.remove(name)).collect();
    let named = given.iter().find(|value| !arguments::is_absent(value));
    let named = named
        .map(|value| value.as_str().with_context(|| format!("`{selector}` must be a string")))
        .transpose()?;
    loop {
        let target = target(call, &connection, tool, named, handling).await?;
        let locked_project = target.project.as_ref().filter(|_| handling.takes_lock);
        let _lock = match locked_project {
            Some(project) => {
                let locked = tokio::time::timeout(
                    LOCK_LIMIT,
                    call.cancelled.run_until_cancelled(lock::lock_project(project, || ())),
                )
                .await;
                locked.context("Another job has kept this project for an hour. End it with `wait` and `cancel`, then call again")?
            }
            None => None,
        };
        let mut notes = Vec::new();
        if let Some(project) = locked_project.filter(|_| connection.can_switch()) {
            let (id, wait) = (target.id.clone(), Wait::QuickUnlessBusy);
            let workspace = Workspace { connection: connection.clone(), id, wait };
            match xcode::restore_after_killed_job(&workspace, project).await {
                Err(bridge::Error::Refused(said)) if target.is_remembered && is_stale_id(&said) => {
                    connection.forget_ids();
                    continue;
                }
                restored => notes = restored?,
            }
        }
        let mut filled =
            if target.is_remembered { arguments.clone() } else { std::mem::take(&mut arguments) };
        filled.insert(selector.to_owned(), target.id.as_str().into());
        let reply = send(call, &connection, tool, filled, handling).await?;
        // Xcode rejected the stale id before doing anything, so retrying repeats no work.
        if target.is_remembered && reply.refusal().is_some_and(|said| is_stale_id(&said)) {
            connection.forget_ids();
            continue;
        }
        // The caller has chosen a scheme, so xcproof must no longer choose one.
        if let Some(project) = &target.project
            && tool == "XcodeSwitchScheme"
            && reply.refusal().is_none()
        {
            crate::bridge::AutomaticSelection::forget(project);
        }
        return pass_on(tool, reply, missing, notes).await;
    }
}

fn is_stale_id(refusal: &str) -> bool {
    refusal.contains("Unknown workspace identifier")
        || refusal.contains("Valid tabIdentifier required")
}

async fn connect(session: &Session, tool: &str) -> Result<Arc<Connection>> {
    let unknown = |offered| UnknownTool { name: tool.to_owned(), offered }.into();
    match session.bridge.connect().await {
        Ok(connection) if connection.tools().offers(tool) => Ok(connection),
        Ok(connection) => Err(unknown(connection.tools().names().map(str::to_owned).collect())),
        // Apple's tool names are capitalised, so this is a misspelling of one of xcproof's.
        Err(_) if !tool.starts_with(char::is_uppercase) => Err(unknown(Vec::new())),
        Err(error) => Err(error.into()),
    }
}

async fn target(
    call: &ToolCall,
    connection: &Arc<Connection>,
    tool: &str,
    named: Option<&str>,
    handling: Handling,
) -> Result<Target> {
    if let Some(id) = named.filter(|named| project_job::is_xcode_id(&call.session, named)) {
        let entries = if handling.takes_lock {
            connection.workspaces(Wait::Quick).await?
        } else {
            Vec::new()
        };
        let project = entries.into_iter().find(|entry| entry.id == id).map(|entry| entry.path);
        return Ok(Target { id: id.to_owned(), project, is_remembered: false });
    }
    let named = named.map(str::to_owned);
    let project =
        call.blocking(move |session| request::find_project(session, named.as_deref())).await?.path;
    let remembered = connection.remembered_id(&project);
    let id = match remembered.clone() {
        Some(id) => id,
        None if tool == "XcodeCloseWorkspace" => {
            let entries = connection.workspaces(Wait::Quick).await?;
            connection.forget_ids();
            OpenWorkspace::best(&entries, &project)
                .with_context(|| format!("{} is not open in Xcode.", project.display()))?
                .id
                .clone()
        }
        None => connection.workspace(&project, Wait::Quick).await?.id,
    };
    Ok(Target { id, project: Some(project), is_remembered: remembered.is_some() })
}

async fn send(
    call: &ToolCall,
    connection: &Connection,
    tool: &str,
    arguments: Map<String, Value>,
    handling: Handling,
) -> Result<bridge::Reply> {
    let own_timeout = arguments
        .get("timeout")
        .and_then(Value::as_u64)
        .map(|seconds| Duration::from_secs(seconds.min(86_400)) + TIMEOUT_MARGIN);
    let limit = handling.time_limit.max(own_timeout);
    let relay = async |progress| {
        if let Some(sink) = &call.progress {
            sink(progress).await;
        }
    };
    let Some(limit) = limit else {
        return Ok(connection.call(tool, arguments, Wait::Quick, &call.cancelled, relay).await??);
    };
    let stop = call.cancelled.child_token();
    let sent = connection.call(tool, arguments, Wait::Long, &stop, relay);
    tokio::pin!(sent);
    if let Ok(reply) = tokio::time::timeout(limit, &mut sent).await {
        return Ok(reply??);
    }
    stop.cancel();
    Ok(sent.await.with_context(|| {
        format!("{tool} did not finish within {}", text::duration(limit.as_secs_f64()))
    })??)
}
