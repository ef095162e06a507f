//! Passes a server's requests to the Mac, and its replies back.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use parking_lot::Mutex;
use rmcp::RoleServer;
use rmcp::model::{CallToolRequestParams, CallToolResult, ReadResourceResult, ResultType, Tool};
use rmcp::service::RequestContext;
use serde_json::{Map, Value, json};
use tokio::sync::watch;

use super::connection::{Connection, Hosts, SETTERS, decode};
use super::flags::{self, RemoteFlags};
use super::host::Host;
use super::paths::{PathMap, translate_strings};
use super::placement::{self, Placement};
use super::reply::{self, Additions};
use crate::apple::Toolchain;
use crate::project::checkout::FOLDERS_KEY;
use crate::report::render::MAX_REPLY;
use crate::request;
use crate::session::{ServerFlags, Settings};
use crate::text;
use crate::tools::{Reply, ToolCall, native_catalog, table};

/// The arguments by which a call names its project.
const PROJECT_ARGUMENTS: [&str; 3] = ["workspaceIdentifier", "workspacePath", "projectPath"];
/// As many as the Mac's history keeps.
const REMEMBERED_JOBS: usize = 200;
/// A short `--reply-within` must not fail a call whose copy takes the usual time.
const SHORTEST_COPY_WAIT: Duration = Duration::from_secs(30);

pub struct Proxy {
    hosts: Arc<Hosts>,
    project: Option<PathBuf>,
    includes: Vec<String>,
    /// How long a call waits for its copy. Zero means for as long as it takes.
    reply_within: Duration,
    seen: Mutex<Seen>,
}

/// What earlier calls leave for `wait` and `report`.
#[derive(Default)]
struct Seen {
    mirrors: Vec<PathMap>,
    jobs: BTreeMap<u64, RemoteJob>,
    latest_job_ran_here: bool,
}

#[derive(Clone)]
enum RemoteJob {
    Running(Box<Placement>),
    Ended(Additions),
}

impl Proxy {
    pub fn new(remote: &RemoteFlags, settings: &Settings, flags: &ServerFlags) -> Result<Self> {
        let toolchain = Toolchain::new(settings.developer_dir.clone());
        let (passed_on, project) = (flags::passed_on(settings, flags), settings.project.clone());
        Ok(Self {
            hosts: Arc::new(Hosts::new(remote.hosts()?, passed_on, project.clone(), toolchain)),
            project,
            includes: remote.sync_include.clone(),
            reply_within: flags.reply_within,
            seen: Mutex::default(),
        })
    }

    /// The tools that the Mac has listed. With a `deadline`, it is asked if it has listed none yet.
    pub async fn tools(&self, deadline: Option<Duration>) -> Option<Vec<Tool>> {
        let mut listed = self.hosts.tools();
        if let Some(deadline) = deadline.filter(|_| listed.borrow().is_none()) {
            let hosts = self.hosts.clone();
            // In a task of its own, connecting goes on after the deadline.
            let connecting = tokio::spawn(async move { hosts.connect().await });
            let arrival = async {
                if connecting.await.is_ok_and(|connection| connection.is_ok()) {
                    let _ = listed.wait_for(Option::is_some).await;
                }
            };
            let _ = tokio::time::timeout(deadline, arrival).await;
        }
        listed.borrow().clone()
    }

    pub fn tool_changes(&self) -> watch::Receiver<Option<Vec<Tool>>> {
        self.hosts.tools()
    }

    /// Whether this machine answers the call: `inspect` of a file here, and questions about such a job.
    pub fn runs_here(&self, local: &ToolCall, call: &CallToolRequestParams) -> bool {
        let argument = |name| call.arguments.as_ref().and_then(|all| all.get(name));
        let mut seen = self.seen.lock();
        match (call.name.as_ref(), argument("job").and_then(Value::as_u64)) {
            ("inspect", _) => {
                let is_here = |path| request::absolute_path(&local.session, path).exists();
                let path = argument("path").and_then(Value::as_str).filter(|it| !it.is_empty());
                seen.latest_job_ran_here = path.is_some_and(is_here);
                seen.latest_job_ran_here
            }
            ("wait" | "report", None) => seen.latest_job_ran_here,
            // The two machines number their jobs separately.
            ("wait" | "report", Some(job)) => {
                local.jobs.find(Some(job)).is_some()
                    && (seen.latest_job_ran_here || !seen.jobs.contains_key(&job))
            }
            (name, _) => {
                seen.latest_job_ran_here &= !table::starts_job(name);
                false
            }
        }
    }

    /// `local` knows where the agent works on this machine.
    pub async fn call_tool(
        &self,
        local: &ToolCall,
        call: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResult> {
        // Dropping the call cancels it on the Mac, or keeps it from being sent.
        let result = context.ct.run_until_cancelled(self.send(local, call, context)).await;
        result.context("The call was cancelled.")?
    }

    async fn send(
        &self,
        local: &ToolCall,
        call: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResult> {
        let connection = self.hosts.connect().await?;
        let (name, mut arguments) = (call.name.as_ref(), call.arguments.unwrap_or_default());
        let placement = self.place(local, &connection, name, &arguments).await?;
        let mut saved = None;
        if connection.mirrors.is_some() && SETTERS.contains(&name) {
            saved =
                set_defaults_here(local, name, &mut arguments, placement.paths.is_some()).await?;
        }
        if let Some(paths) = &placement.paths {
            refuse_edit_of_mirror(name, &arguments)?;
            translate_arguments(local, name, &mut arguments, paths);
        }
        let params = json!({"name": name, "arguments": arguments, "_meta": placement.meta});
        let mut result = connection.request("tools/call", params, Some(context)).await?;
        if result["isError"] != true {
            self.hosts.remember(name, arguments.into());
        }
        self.translate_result(name, &mut result, placement, connection.host.name(), saved).await;
        let mut result: CallToolResult = decode(result)?;
        // Our client may speak a newer protocol than the link does, which requires this field.
        result.result_type = Some(ResultType::COMPLETE);
        Ok(result)
    }

    async fn place(
        &self,
        local: &ToolCall,
        connection: &Connection,
        tool: &str,
        arguments: &Map<String, Value>,
    ) -> Result<Placement> {
        let own_project = self.project.as_ref().filter(|_| connection.mirrors.is_some());
        local.session.replace_search_folders(
            own_project.into_iter().flat_map(std::path::absolute).collect(),
        );
        if connection.host == Host::Local {
            let folders =
                if self.project.is_some() { Vec::new() } else { local.session.search_folders() };
            let meta = Map::from_iter([(FOLDERS_KEY.to_owned(), json!(folders))]);
            return Ok(Placement { meta, ..Placement::default() });
        }
        let inner = arguments.get("arguments").and_then(Value::as_object).unwrap_or(arguments);
        let mut named = PROJECT_ARGUMENTS.iter().filter_map(|&name| inner.get(name)?.as_str());
        let named = named.find(|named| !named.is_empty()).map(str::to_owned);
        let placing =
            placement::place(local, connection.mirrors.clone(), &self.includes, tool, named);
        if self.reply_within.is_zero() {
            return placing.await;
        }
        let placed = tokio::time::timeout(self.reply_within.max(SHORTEST_COPY_WAIT), placing).await;
        placed.ok().with_context(|| {
            format!(
                "Your checkout is still being copied to {}, and nothing ran yet. Call again.",
                connection.host.name()
            )
        })?
    }

    /// `saved` is the first line of this machine's own reply, if it saved defaults in the config file.
    async fn translate_result(
        &self,
        tool: &str,
        result: &mut Value,
        placement: Placement,
        host: &str,
        saved: Option<String>,
    ) {
        let mirrors = {
            let mut seen = self.seen.lock();
            let new = placement.paths.clone().filter(|paths| !seen.mirrors.contains(paths));
            seen.mirrors.extend(new);
            seen.mirrors.clone()
        };
        // Apple's tools often return JSON, to which nothing may be added.
        let is_ours = tool != "native_call" && table::is_ours(tool);
        let reply = result["content"][0]["text"].as_str().filter(|_| is_ours).map(str::to_owned);
        let translate =
            |text: &str| mirrors.iter().fold(text.to_owned(), |text, paths| paths.to_caller(&text));
        translate_strings(result, &translate);
        let Some(reply) = reply else {
            return;
        };
        let mut additions =
            self.additions(tool, &reply, result["isError"] == true, placement, host).await;
        additions.notes.extend(saved);
        if additions.doubt.is_some() && reply.starts_with("PASSED") && tool != "report" {
            result["isError"] = true.into();
        }
        let added_bytes = additions.apply_to_text(&reply, host).len().saturating_sub(reply.len());
        let translated = translate(&reply);
        let shortened = text::shorten(&translated, MAX_REPLY.saturating_sub(added_bytes));
        result["content"][0]["text"] = additions.apply_to_text(&shortened, host).into();
    }

    /// A job's additions are found once, when its verdict first arrives, and then kept.
    async fn additions(
        &self,
        tool: &str,
        reply: &str,
        is_error: bool,
        placement: Placement,
        host: &str,
    ) -> Additions {
        let job = reply::job_number(reply);
        let known = job.and_then(|job| self.seen.lock().jobs.get(&job).cloned());
        let placement = match known {
            Some(RemoteJob::Running(earlier)) => *earlier,
            Some(RemoteJob::Ended(additions)) if !table::starts_job(tool) => return additions,
            _ => placement,
        };
        let is_running = reply.starts_with("RUNNING");
        let mut additions = match placement.sent.as_ref().zip(placement.paths.as_ref()) {
            Some((sent, paths)) if !is_running && (job.is_some() || is_error) => {
                Additions::find(reply, sent, paths, host).await
            }
            _ => Additions::default(),
        };
        additions.notes.extend(placement.notes.iter().cloned());
        if let Some(job) = job {
            let jobs = &mut self.seen.lock().jobs;
            let running =
                || RemoteJob::Running(Box::new(Placement { meta: Map::new(), ..placement }));
            jobs.insert(
                job,
                if is_running { running() } else { RemoteJob::Ended(additions.clone()) },
            );
            if jobs.len() > REMEMBERED_JOBS {
                jobs.pop_first();
            }
        }
        additions
    }

    pub async fn read_resource(
        &self,
        uri: &str,
        context: &RequestContext<RoleServer>,
    ) -> Result<ReadResourceResult> {
        let connection = self.hosts.connect().await?;
        let params = json!({"uri": uri});
        let result = connection.request("resources/read", params, Some(context)).await?;
        Ok(ReadResourceResult::new(decode::<ReadResourceResult>(result)?.contents))
    }
}

/// This side needs the defaults too, since they can name the checkout to copy. For a mirror it also
/// does the saving, which would be lost on the Mac, and returns the line that says so.
async fn set_defaults_here(
    local: &ToolCall,
    tool: &str,
    arguments: &mut Map<String, Value>,
    is_mirrored: bool,
) -> Result<Option<String>> {
    let mut own = arguments.clone();
    let saves_here =
        is_mirrored && arguments.get("persist").is_some_and(|it| it == true || it == "true");
    if saves_here {
        arguments.remove("persist")
    } else {
        own.remove("persist")
    };
    match table::call(local.clone(), tool, own).await {
        Ok(Reply::Answer(answer)) if saves_here => {
            Ok(answer.text.lines().next().map(str::to_owned))
        }
        Err(error) if is_mirrored => Err(error),
        _ => Ok(None),
    }
}

fn refuse_edit_of_mirror(tool: &str, arguments: &Map<String, Value>) -> Result<()> {
    let inner = arguments.get("name").and_then(Value::as_str).filter(|_| tool == "native_call");
    let tool = inner.map_or(tool, str::trim);
    ensure!(
        !native_catalog::edits_project(tool),
        "{tool} would edit the Mac's mirror of your checkout, and the next call would undo that. Edit the files in your own checkout instead."
    );
    Ok(())
}

fn translate_arguments(
    local: &ToolCall,
    tool: &str,
    arguments: &mut Map<String, Value>,
    paths: &PathMap,
) {
    for (name, value) in arguments {
        // A relative project may be in another worktree, which has a mirror of its own.
        if let Some(named) = value.as_str().filter(|_| PROJECT_ARGUMENTS.contains(&name.as_str()))
            && let Ok(real) = request::absolute_path(&local.session, named).canonicalize()
            && !named.is_empty()
        {
            *value = real.to_string_lossy().into();
        }
        // Steps hold text to type, which must arrive as written.
        if !matches!((tool, name.as_str()), ("ui" | "run", "steps")) {
            translate_strings(value, &|text| paths.to_mac(text));
        }
    }
}
