//! xcproof's own tools, each defined once: its name, description, hints, arguments and handler.

use std::pin::Pin;
use std::sync::{Arc, LazyLock};

use anyhow::{Result, anyhow};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::call::{Reply, ToolCall};
use super::effect::Effect;
use super::forward::{self, UnknownTool};
use super::{
    arguments, build, exec, inspect, native, native_catalog, preview, report, run, schema,
    session_defaults, simulator, status, test, ui, wait,
};
use crate::mcp_client::Tool;
use crate::session::Session;
use crate::text;

type Handled = Pin<Box<dyn Future<Output = Result<Reply>> + Send>>;
type Handler = Box<dyn Fn(ToolCall, Map<String, Value>) -> Result<Handled> + Send + Sync>;

struct Row {
    definition: Tool,
    /// Whether its verdict depends on the caller's code.
    starts_job: bool,
    handler: Handler,
}

static TABLE: LazyLock<Vec<Row>> = LazyLock::new(|| {
    vec![
        job_tool(
            "build",
            "Build the Xcode project or Swift package. Gives a verdict and each error with its source line.",
            Effect::Runs,
            build::call,
        ),
        job_tool(
            "test",
            "Build and run tests. PASSED only if the results prove that they ran. Gives each failure with its place.",
            Effect::Runs,
            test::call,
        ),
        job_tool(
            "render_preview",
            "Render SwiftUI previews as an image, and say whether it changed since last time.",
            Effect::Runs,
            preview::call,
        ),
        job_tool(
            "run",
            "Build, install and launch the app, check that it stays alive, and give a screenshot and its console. Can go on with ui steps.",
            Effect::Unknown,
            run::call,
        ),
        job_tool(
            "ui",
            "Read the simulator's screen, or tap, type and scroll. A step passes only if its effect was seen.",
            Effect::Unknown,
            ui::call,
        ),
        tool(
            "inspect",
            "Explain an .xcresult (or a zip of one), .ips crash report or log, from CI or Xcode. Needs no Mac.",
            Effect::Reads,
            inspect::call,
        ),
        tool(
            "wait",
            "Wait for the verdict of a RUNNING job, or cancel it.",
            Effect::Sets,
            wait::call,
        ),
        tool(
            "report",
            "Page through what a reply left out, or search a job's raw log.",
            Effect::Reads,
            report::call,
        ),
        tool(
            "status",
            "Show Xcode's state and the project in use, opening it if need be, or list what can be chosen.",
            Effect::Sets,
            status::call,
        ),
        tool(
            "simulator",
            "List or control simulators, or take a screenshot.",
            Effect::Runs,
            simulator::call,
        ),
        job_tool(
            "exec",
            "Run xcodebuild, swift, xcresulttool, xccov, simctl or devicectl in the project's folder. Builds and tests come back condensed.",
            Effect::Unknown,
            exec::call,
        ),
        tool(
            "native_tools",
            "Search Xcode's own tools. An exact name gives its arguments.",
            Effect::Reads,
            native::search,
        ),
        tool(
            "native_call",
            "Call one of Xcode's own tools. The workspace is filled in.",
            Effect::Unknown,
            native::call,
        ),
        blocking_tool(
            "session_set_defaults",
            "Set defaults for later calls. persist saves them to the project's config file.",
            Effect::Sets,
            session_defaults::set,
        ),
        blocking_tool(
            "session_show_defaults",
            "Show the defaults and where each comes from.",
            Effect::Reads,
            session_defaults::show,
        ),
        blocking_tool(
            "session_clear_defaults",
            "Clear defaults for this session.",
            Effect::Sets,
            session_defaults::clear,
        ),
        blocking_tool(
            "session_use_defaults_profile",
            "Switch to a named set of defaults.",
            Effect::Sets,
            session_defaults::use_profile,
        ),
    ]
});

/// Our tools, then those of Apple's that are given.
pub fn listed(apple_tools: Option<Vec<Tool>>) -> Vec<Tool> {
    let apples = native_catalog::listed(apple_tools).filter(|tool| !is_ours(&tool.name));
    TABLE.iter().map(|row| row.definition.clone()).chain(apples).collect()
}

pub fn is_ours(name: &str) -> bool {
    find(name).is_some()
}

pub fn starts_job(name: &str) -> bool {
    find(name).is_some_and(|row| row.starts_job)
}

/// Calls one of our tools, or else one of Apple's.
pub async fn call(call: ToolCall, name: &str, arguments: Map<String, Value>) -> Result<Reply> {
    let reply = match find(name) {
        Some(row) => (row.handler)(call, arguments)?.await,
        None => forward::call(&call, name, arguments).await,
    };
    reply.map_err(|error| match error.downcast_ref() {
        Some(UnknownTool { name, .. }) if is_ours(name) => {
            anyhow!("`{name}` is not one of Xcode's tools. Call it directly.")
        }
        Some(UnknownTool { name, offered }) => {
            let ours = TABLE.iter().map(|row| &*row.definition.name);
            let all = Vec::from_iter(ours.chain(offered.iter().map(String::as_str)));
            anyhow!(text::unknown("tool", name, &all))
        }
        None => error,
    })
}

fn find(name: &str) -> Option<&'static Row> {
    TABLE.iter().find(|row| row.definition.name == name)
}

fn tool<
    Args: DeserializeOwned + JsonSchema,
    Replied: Future<Output = Result<Reply>> + Send + 'static,
>(
    name: &'static str,
    description: &'static str,
    effect: Effect,
    handle: impl Fn(ToolCall, Args) -> Replied + Send + Sync + 'static,
) -> Row {
    let schema = Arc::new(schema::of::<Args>());
    Row {
        definition: Tool::new(name, description, schema.clone())
            .with_annotations(effect.annotations()),
        starts_job: false,
        handler: Box::new(move |call, arguments| {
            Ok(Box::pin(handle(call, arguments::parse(arguments, &schema)?)))
        }),
    }
}

fn job_tool<
    Args: DeserializeOwned + JsonSchema,
    Replied: Future<Output = Result<Reply>> + Send + 'static,
>(
    name: &'static str,
    description: &'static str,
    effect: Effect,
    handle: impl Fn(ToolCall, Args) -> Replied + Send + Sync + 'static,
) -> Row {
    Row { starts_job: true, ..tool(name, description, effect, handle) }
}

/// A tool that only reads and writes files, and answers in text.
fn blocking_tool<Args: DeserializeOwned + JsonSchema + Send + 'static>(
    name: &'static str,
    description: &'static str,
    effect: Effect,
    handle: fn(&Session, Args) -> Result<String>,
) -> Row {
    tool(name, description, effect, move |call: ToolCall, args: Args| async move {
        call.blocking(move |session| handle(session, args)).await.map(Reply::from)
    })
}
