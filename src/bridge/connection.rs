//! A connection to a bridge that has listed its tools: calls, deadlines and cancellation.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rmcp::model::{ErrorData, ProgressNotificationParam, Tool};
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use super::catalog::{Catalog, ToolList, take_tools};
use super::error::{Error, Silence, mentions_approval};
use super::open_workspace::OpenWorkspace;
use super::reply::Reply;
use super::service;
use crate::apple::Toolchain;
use crate::mcp_client::link::{Call, Ended, Event, Link};

/// How long Xcode gets to answer a call that we cancelled.
const CANCEL_GRACE: Duration = Duration::from_secs(3);
const MAX_PAGES: usize = 50;

pub struct Connection {
    pub(super) link: Link,
    /// The workspaces as last listed.
    pub(super) entries: Mutex<Vec<OpenWorkspace>>,
    pub(super) quick_deadline: Duration,
    toolchain: Toolchain,
    tools: Mutex<Arc<Catalog>>,
    has_served_call: AtomicBool,
    /// Each long call in flight holds a clone, so the reference count shows whether there are any.
    long_calls: Arc<()>,
}

/// How long to wait for a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Until the quick deadline, which each progress message restarts.
    Quick,
    /// As `Quick`, but without a deadline while a long call is in flight, since the bridge may queue this
    /// call behind it.
    QuickUnlessBusy,
    /// Until the caller stops it.
    Long,
}

impl Connection {
    pub(super) fn new(
        link: Link,
        tools: &[Tool],
        quick_deadline: Duration,
        toolchain: Toolchain,
    ) -> Self {
        Self {
            link,
            entries: Mutex::default(),
            quick_deadline,
            toolchain,
            tools: Mutex::new(Arc::new(Catalog::of(tools))),
            has_served_call: AtomicBool::new(false),
            long_calls: Arc::default(),
        }
    }

    pub fn tools(&self) -> Arc<Catalog> {
        self.tools.lock().clone()
    }

    /// Whether the scheme, plan and destination can be read and selected. Xcode 27 added that.
    pub fn can_switch(&self) -> bool {
        self.tools().offers("XcodeSwitchScheme")
    }

    /// Calls a tool that should be quick.
    pub async fn ask(
        &self,
        tool: &str,
        arguments: Map<String, Value>,
        wait: Wait,
    ) -> Result<Reply, Error> {
        self.call(tool, arguments, wait, &CancellationToken::new(), |_| async {})
            .await?
            .map_err(refusal_error)
    }

    /// Calls a tool, never more than once. The inner error is a JSON-RPC error from the bridge.
    pub async fn call<Relayed: Future<Output = ()>>(
        &self,
        tool: &str,
        arguments: Map<String, Value>,
        wait: Wait,
        stop: &CancellationToken,
        mut on_progress: impl FnMut(ProgressNotificationParam) -> Relayed,
    ) -> Result<Result<Reply, ErrorData>, Error> {
        if stop.is_cancelled() {
            return Err(Error::Stopped { may_go_on: false });
        }
        let _counted = (wait == Wait::Long).then(|| self.long_calls.clone());
        let test_run = stop_arguments(&self.tools(), tool, &arguments);
        let params = Map::from_iter([
            ("name".to_owned(), tool.into()),
            ("arguments".to_owned(), arguments.into()),
        ]);
        let mut call = self.link.send("tools/call", params.into()).await?;
        let (mut was_busy, began) = (self.is_busy(), Instant::now());
        tracing::debug!("asked Xcode for {tool:?}");
        loop {
            let event = tokio::select! {
                biased;
                event = call.next() => event,
                () = stop.cancelled() => return Err(self.cancel_call(&mut call, test_run).await),
                () = tokio::time::sleep(self.quick_deadline), if wait != Wait::Long => {
                    // The deadline starts again once the long call has ended.
                    let is_busy = std::mem::replace(&mut was_busy, self.is_busy()) || was_busy;
                    if is_busy && wait == Wait::QuickUnlessBusy {
                        continue;
                    }
                    return Err(self.missed_deadline(tool, is_busy).await);
                }
            };
            match event {
                Event::Progress(progress) => on_progress(progress).await,
                Event::Ended(ended) => return Err(ended.into()),
                Event::Reply(reply) => {
                    tracing::debug!("Xcode answered {tool:?} after {:.0?}", began.elapsed());
                    let reply = reply.map(Reply);
                    let awaits_approval =
                        reply.as_ref().ok().and_then(Reply::refusal).is_some_and(|text| {
                            matches!(Error::from_refusal(text), Error::Approval(_))
                        });
                    self.has_served_call.store(!awaits_approval, Ordering::Relaxed);
                    return Ok(reply);
                }
            }
        }
    }

    /// Waits for the bridge to announce that its tools changed, then lists them again. `None` if it refuses.
    pub(super) async fn follow_tools(&self) -> Result<Option<ToolList>, Ended> {
        tokio::select! {
            () = self.link.tools_changed() => {}
            ended = self.link.ended() => return Err(ended),
        }
        let Ok(tools) = list_tools(&self.link).await? else { return Ok(None) };
        *self.tools.lock() = Arc::new(Catalog::of(&tools));
        Ok(Some(ToolList::of(&tools)))
    }

    fn is_busy(&self) -> bool {
        Arc::strong_count(&self.long_calls) > 1
    }

    async fn missed_deadline(&self, tool: &str, is_busy: bool) -> Error {
        let cause = if is_busy {
            Silence::Busy
        } else if !self.has_served_call.load(Ordering::Relaxed) {
            service::explain_silence(&self.toolchain).await
        } else if matches!(tool, "XcodeOpenWorkspace" | "XcodeNewProject") {
            // Opening can wait on a folder approval dialog, even after other calls have succeeded.
            Silence::Unapproved
        } else {
            Silence::Slow
        };
        // A healthy bridge can take minutes to list destinations.
        if cause == Silence::Slow && tool != "XcodeListRunDestinations" {
            self.link.close(format!("it stopped answering at {tool}"));
        }
        Error::Silent { request: tool.to_owned(), waited: self.quick_deadline, cause }
    }

    /// Cancels a call. A test run also needs `StopProject`, or it goes on and blocks the next run.
    async fn cancel_call(&self, call: &mut Call<'_>, test_run: Option<Value>) -> Error {
        call.cancel();
        let mut stopping = match test_run {
            Some(arguments) => self
                .link
                .send("tools/call", json!({"name": "StopProject", "arguments": arguments}))
                .await
                .ok(),
            None => None,
        };
        let answered = async {
            let answer = call.reply().await;
            if let Some(stopping) = &mut stopping {
                let _ = stopping.reply().await;
            }
            answer.is_ok()
        };
        Error::Stopped {
            may_go_on: !tokio::time::timeout(CANCEL_GRACE, answered).await.unwrap_or(false),
        }
    }
}

/// The arguments with which `StopProject` stops this call, if it is a test run and can be stopped.
fn stop_arguments(tools: &Catalog, tool: &str, arguments: &Map<String, Value>) -> Option<Value> {
    if !matches!(tool, "RunAllTests" | "RunSomeTests") {
        return None;
    }
    let selector = tools.selector("StopProject")?;
    Some(json!({selector: arguments.get(selector)?}))
}

pub(super) fn refusal_error(error: ErrorData) -> Error {
    Error::from_refusal(error.message.into_owned())
}

/// There is no deadline, because on Xcode 26 this is the request that waits for the user's approval.
pub(super) async fn list_tools(link: &Link) -> Result<Result<Vec<Tool>, Error>, Ended> {
    let (mut tools, mut names) = (Vec::new(), HashSet::new());
    let mut params = json!({});
    let mut refusal = None;
    for _ in 0..MAX_PAGES {
        let mut page = match link.send("tools/list", params).await?.reply().await? {
            Ok(page) => page,
            Err(error) => {
                refusal = Some(error.message.into_owned());
                break;
            }
        };
        tools.extend(take_tools(&mut page).filter(|tool| names.insert(tool.name.clone())));
        let Some(cursor) = page["nextCursor"].as_str() else {
            refusal = Reply(page).refusal();
            break;
        };
        params = json!({"cursor": cursor});
    }
    Ok(match refusal {
        _ if !tools.is_empty() => Ok(tools),
        Some(said) if mentions_approval(&said) => Err(Error::Approval(said)),
        said => Err(Error::Unavailable {
            reason: "the bridge lists no tools",
            detail: said.unwrap_or_else(|| "external agents may be turned off".to_owned()),
        }),
    })
}
