//! The transport between rmcp's client and a child's pipes.
//!
//! rmcp's own transport leaves a call waiting for ever on a reply that is slightly wrong, fails a
//! whole tool list for one odd tool, and can deliver a result before its progress. This one decodes
//! leniently, leaves results as JSON, and hands progress straight to its call.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use bstr::ByteSlice;
use parking_lot::Mutex;
use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, CustomResult, ErrorCode, ErrorData, ProgressNotificationParam,
    ProgressToken, RequestId, ServerJsonRpcMessage, ServerResult,
};
use rmcp::transport::Transport;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{Notify, mpsc, watch};

use super::trace::Trace;
use crate::text;

const MAX_LINE_BYTES: u64 = 64 << 20;
const READ_BYTES: usize = 64 << 10;

/// The transport that rmcp's client is given.
pub struct Wire {
    channels: Arc<SideChannels>,
    incoming: mpsc::UnboundedReceiver<ServerJsonRpcMessage>,
}

/// Messages to and from the child that bypass rmcp.
pub struct SideChannels {
    /// A queue for each call. Each notification comes with the number of unreadable replies before it.
    pub progress: Mutex<HashMap<ProgressToken, mpsc::Sender<(ProgressNotificationParam, u64)>>>,
    pub unreadable: watch::Sender<UnreadableReplies>,
    pub tools_changed: Notify,
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    incoming: mpsc::UnboundedSender<ServerJsonRpcMessage>,
}

/// The lines that looked like replies and could not be read.
#[derive(Default)]
pub struct UnreadableReplies {
    pub count: u64,
    pub latest: String,
}

/// Any JSON-RPC message.
#[derive(Deserialize)]
struct Frame {
    id: Option<RequestId>,
    method: Option<String>,
    params: Option<Value>,
    result: Option<Value>,
    error: Option<Value>,
}

/// The future reads and writes the pipes until stdout closes. If it stops reading first, it returns why.
pub fn connect(
    stdin: ChildStdin,
    stdout: ChildStdout,
    trace: Trace,
) -> (Wire, Arc<SideChannels>, impl Future<Output = Option<String>>) {
    let (outgoing, to_write) = mpsc::unbounded_channel();
    let (incoming, to_receive) = mpsc::unbounded_channel();
    let channels = Arc::new(SideChannels {
        progress: Mutex::default(),
        unreadable: watch::Sender::default(),
        tools_changed: Notify::new(),
        outgoing,
        incoming,
    });
    let wire = Wire { channels: channels.clone(), incoming: to_receive };
    let traffic = {
        let channels = channels.clone();
        async move {
            tokio::select! {
                fault = read(stdout, &channels, &trace) => fault,
                never = write(stdin, to_write, &trace) => never,
            }
        }
    };
    (wire, channels, traffic)
}

async fn read(stdout: ChildStdout, channels: &SideChannels, trace: &Trace) -> Option<String> {
    let mut stdout = BufReader::with_capacity(READ_BYTES, stdout);
    loop {
        let mut line = Vec::new();
        match (&mut stdout).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await {
            Ok(0) | Err(_) => return None,
            Ok(length) if length as u64 == MAX_LINE_BYTES => {
                return Some(format!("it sent a line of over {} MB", MAX_LINE_BYTES >> 20));
            }
            Ok(_) => {}
        }
        trace.record("<", &line);
        let line = line.to_str_lossy();
        let line = line.trim();
        let frame = serde_json::from_str::<Frame>(line).ok().or_else(|| reply_after_log_text(line));
        if frame.and_then(|frame| channels.deliver(frame)).is_none() && resembles_reply(line) {
            channels.unreadable.send_modify(|unreadable| {
                unreadable.count += 1;
                unreadable.latest = text::shorten(line, 120).into_owned();
            });
        }
    }
}

/// Finds a reply on the same line as log text that the child printed without a newline.
fn reply_after_log_text(line: &str) -> Option<Frame> {
    serde_json::from_str::<Frame>(&line[line.find("{\"")?..])
        .ok()
        .filter(|frame| frame.method.is_none())
}

/// Tells a damaged reply from the child's logging, which is harmless.
fn resembles_reply(line: &str) -> bool {
    let has = |key| line.contains(key);
    has(r#""jsonrpc""#) && !has(r#""method""#) || has(r#""id""#) && has(r#""result""#)
}

async fn write(
    mut stdin: ChildStdin,
    mut lines: mpsc::UnboundedReceiver<Vec<u8>>,
    trace: &Trace,
) -> Option<String> {
    while let Some(line) = lines.recv().await {
        trace.record(">", &line);
        // Ignore a failed write: the child's exit status or a deadline gives a better error.
        let _ = stdin.write_all(&line).await;
    }
    None
}

impl SideChannels {
    /// Asks the child to cancel a request. Unlike with rmcp's own cancellation, its answer still arrives.
    pub fn cancel(&self, id: &RequestId) {
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}));
    }

    /// Makes rmcp forget a request that may never be answered.
    pub fn forget(&self, id: RequestId) {
        let _ = self.incoming.send(ServerJsonRpcMessage::error(
            ErrorData::internal_error("abandoned", None),
            Some(id),
        ));
    }

    fn send(&self, message: &impl Serialize) {
        if let Ok(mut line) = serde_json::to_vec(message) {
            line.push(b'\n');
            let _ = self.outgoing.send(line);
        }
    }

    /// Handles one message from the child. Returns `None` if it is not valid JSON-RPC.
    fn deliver(&self, frame: Frame) -> Option<()> {
        let message = match frame {
            Frame { method: Some(method), id: Some(id), .. } => {
                let (key, answer) = match method.as_str() {
                    "ping" => ("result", json!({})),
                    _ => {
                        ("error", json!(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, method, None)))
                    }
                };
                self.send(&json!({"jsonrpc": "2.0", "id": id, key: answer}));
                return Some(());
            }
            Frame { method: Some(method), params, .. } => {
                self.handle_notification(&method, params);
                return Some(());
            }
            Frame { id: Some(id), error: Some(error), .. } => {
                let from_message = |_| {
                    ErrorData::internal_error(
                        error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned),
                        None,
                    )
                };
                ServerJsonRpcMessage::error(
                    ErrorData::deserialize(&error).unwrap_or_else(from_message),
                    Some(id),
                )
            }
            Frame { id: Some(id), result: Some(result), .. }
                if result.get("protocolVersion").is_some() =>
            {
                ServerJsonRpcMessage::response(
                    ServerResult::InitializeResult(serde_json::from_value(result).ok()?),
                    id,
                )
            }
            Frame { id: Some(id), result: Some(result), .. } => {
                ServerJsonRpcMessage::response(ServerResult::CustomResult(CustomResult(result)), id)
            }
            Frame { .. } => return None,
        };
        self.incoming.send(message).ok()
    }

    fn handle_notification(&self, method: &str, params: Option<Value>) {
        if method == "notifications/tools/list_changed" {
            self.tools_changed.notify_one();
        } else if method == "notifications/progress"
            && let Some(Ok(progress)) =
                params.map(serde_json::from_value::<ProgressNotificationParam>)
            && let Some(call) = self.progress.lock().get(&progress.progress_token)
        {
            // Drop progress when the call's queue is full, so that a flood costs no memory.
            let _ = call.try_send((progress, self.unreadable.borrow().count));
        }
    }
}

impl Transport<RoleClient> for Wire {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.channels.send(&message);
        std::future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
