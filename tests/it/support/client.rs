//! A small synchronous MCP client. Calls can overlap, and every wait has a deadline.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Instant;

use serde_json::{Value, json};

use super::{DEADLINE, Reply, wait_until};

pub struct Server {
    /// The result of `initialize`.
    pub info: Value,
    child: Child,
    stdin: Mutex<Option<ChildStdin>>,
    stderr: tempfile::NamedTempFile,
    inbox: Arc<(Mutex<Inbox>, Condvar)>,
    next_id: AtomicU64,
}

#[derive(Default)]
struct Inbox {
    messages: Vec<Value>,
    rubbish: Vec<String>,
    last_arrival: Option<Instant>,
    is_closed: bool,
}

impl Server {
    /// Starts a server and shakes hands.
    pub fn start_from(command: &mut Command) -> Self {
        Self::spawn(command).initialize("2025-06-18", json!({}))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let stderr = tempfile::NamedTempFile::new().unwrap();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr.reopen().unwrap());
        let mut child = command.spawn().unwrap();
        let inbox = Arc::new((Mutex::new(Inbox::default()), Condvar::new()));
        let (stdout, shared) = (BufReader::new(child.stdout.take().unwrap()), inbox.clone());
        thread::spawn(move || {
            let (inbox, arrived) = &*shared;
            for line in stdout.lines().map_while(Result::ok) {
                inbox.lock().unwrap().last_arrival = Some(Instant::now());
                match serde_json::from_str::<Value>(&line) {
                    Ok(message) if message["jsonrpc"] == "2.0" => {
                        inbox.lock().unwrap().messages.push(message)
                    }
                    _ => inbox.lock().unwrap().rubbish.push(line),
                }
                arrived.notify_all();
            }
            inbox.lock().unwrap().is_closed = true;
            arrived.notify_all();
        });
        let stdin = Mutex::new(child.stdin.take());
        Self { info: Value::Null, child, stdin, stderr, inbox, next_id: AtomicU64::new(1) }
    }

    pub fn initialize(mut self, version: &str, capabilities: Value) -> Self {
        let client = json!({"name": "tests", "version": "1"});
        let params =
            json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": client});
        self.info = self.request("initialize", params)["result"].take();
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        self
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.finish(self.start(tool, arguments))
    }

    /// Sends a call, and returns its id, which is also its progress token.
    pub fn start(&self, tool: &str, arguments: Value) -> u64 {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let params = json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": id}});
        self.send(&json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}));
        id
    }

    #[track_caller]
    pub fn finish(&self, id: u64) -> Reply {
        Reply::new(self.response(&json!(id)))
    }

    /// Calls `wait` until the job ends, as an agent would.
    #[track_caller]
    pub fn await_verdict(&self, arguments: Value) -> Reply {
        let began = Instant::now();
        let replies = std::iter::repeat_with(|| self.call("wait", arguments.clone()));
        let mut in_time = replies.take_while(|_| began.elapsed() < DEADLINE * 5);
        in_time.find(|reply| reply.verdict() != Some("RUNNING")).expect("a verdict")
    }

    pub fn is_answered(&self, id: u64) -> bool {
        let (inbox, id) = (self.inbox.0.lock().unwrap(), json!(id));
        inbox.messages.iter().any(|each| is_response(each, &id))
    }

    pub fn cancel(&self, id: u64) {
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}));
    }

    #[track_caller]
    pub fn tools(&self) -> Vec<Value> {
        let response = self.request("tools/list", json!({}));
        response["result"]["tools"].as_array().unwrap_or_else(|| panic!("{response}")).clone()
    }

    /// Returns the whole response, with its `result` or `error`.
    #[track_caller]
    pub fn request(&self, method: &str, params: Value) -> Value {
        let id = json!(self.next_id.fetch_add(1, Ordering::Relaxed));
        self.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        self.response(&id)
    }

    /// Writes one line: a JSON value, or any text.
    pub fn send(&self, line: &impl std::fmt::Display) {
        let mut stdin = self.stdin.lock().unwrap();
        // A server that has gone shows in the wait for its answer, with its stderr.
        let _ = stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes());
    }

    #[track_caller]
    pub fn response(&self, id: &Value) -> Value {
        self.await_message(&format!("the response to {id}"), |message| is_response(message, id))
    }

    /// The first notification or request of this method.
    #[track_caller]
    pub fn notification(&self, method: &str) -> Value {
        self.await_message(method, |message| message["method"] == method)
    }

    #[track_caller]
    pub fn await_message(&self, what: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let (inbox, arrived) = &*self.inbox;
        let mut passed_over = 0;
        let is_waiting = |inbox: &mut Inbox| {
            let news = inbox.messages[passed_over..].iter();
            passed_over += news.take_while(|message| !is_wanted(message)).count();
            !inbox.is_closed && passed_over == inbox.messages.len()
        };
        let (inbox, _) =
            arrived.wait_timeout_while(inbox.lock().unwrap(), DEADLINE, is_waiting).unwrap();
        let found = inbox.messages.get(passed_over).cloned();
        let rubbish = inbox.rubbish.clone();
        drop(inbox);
        assert!(rubbish.is_empty(), "stdout carried more than MCP: {rubbish:?}");
        let Some(found) = found else {
            panic!("{what} never came; stderr:\n{}", self.stderr());
        };
        found
    }

    /// All that the server has sent so far.
    pub fn messages(&self) -> Vec<Value> {
        self.inbox.0.lock().unwrap().messages.clone()
    }

    /// Keeps a long session quick, since every wait looks through the messages.
    pub fn forget_messages(&self) {
        self.inbox.0.lock().unwrap().messages.clear();
    }

    /// When the latest message had been read, and not yet decoded.
    pub fn last_arrival(&self) -> Instant {
        self.inbox.0.lock().unwrap().last_arrival.unwrap()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.stderr.path()).unwrap()).into_owned()
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn close_stdin(&self) {
        self.stdin.lock().unwrap().take();
    }

    #[track_caller]
    pub fn await_exit(&mut self) -> ExitStatus {
        wait_until("the server exits", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }
}

impl Drop for Server {
    /// Lets the server end its own children, before the world's files go.
    fn drop(&mut self) {
        self.close_stdin();
        let (inbox, arrived) = &*self.inbox;
        drop(
            arrived
                .wait_timeout_while(inbox.lock().unwrap(), DEADLINE / 10, |inbox| !inbox.is_closed),
        );
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn is_response(message: &Value, id: &Value) -> bool {
    message["id"] == *id && message["method"].is_null()
}
