//! The server's connection to a host. It is made when first needed, and again after it ends.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use parking_lot::Mutex;
use rmcp::RoleServer;
use rmcp::model::{ListToolsResult, Tool};
use rmcp::service::RequestContext;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::host::{self, Host};
use super::placement;
use super::sync::Mirrors;
use crate::apple::Toolchain;
use crate::mcp_client::link::{Ended, Event, Link};

/// The Mac enforces each call's time limit, so we only check that its server still answers.
const PING_INTERVAL: Duration = Duration::from_secs(30);
/// The tools that set defaults in the Mac's process, which a lost connection would lose.
pub const SETTERS: [&str; 3] =
    ["session_set_defaults", "session_clear_defaults", "session_use_defaults_profile"];

pub struct Hosts {
    hosts: Vec<Host>,
    flags: Vec<OsString>,
    /// The value of `--project`, which may be a path on either machine.
    project: Option<PathBuf>,
    toolchain: Toolchain,
    /// The latest attempt to connect. It is locked during one.
    attempt: tokio::sync::Mutex<Option<Attempt>>,
    tools: watch::Sender<Option<Vec<Tool>>>,
    /// The successful calls to [`SETTERS`], in order.
    setter_calls: Mutex<Vec<Value>>,
}

struct Attempt {
    ended: std::time::Instant,
    outcome: Result<Arc<Connection>, String>,
}

pub struct Connection {
    pub host: Host,
    /// `None` if there is nothing to mirror: the host is `local`, or `--project` is a path on it.
    pub mirrors: Option<Arc<Mirrors>>,
    link: Link,
}

impl Hosts {
    pub fn new(
        hosts: Vec<Host>,
        flags: Vec<OsString>,
        project: Option<PathBuf>,
        toolchain: Toolchain,
    ) -> Self {
        Self {
            hosts,
            flags,
            project,
            toolchain,
            attempt: tokio::sync::Mutex::default(),
            tools: watch::Sender::default(),
            setter_calls: Mutex::default(),
        }
    }

    pub async fn connect(&self) -> Result<Arc<Connection>> {
        let asked = std::time::Instant::now();
        let mut attempt = self.attempt.lock().await;
        match attempt.as_ref().map(|last| (&last.outcome, last.ended)) {
            Some((Ok(connection), _)) if connection.link.is_open() => return Ok(connection.clone()),
            // Calls that waited during a failed attempt share its error, or each would time out in turn.
            Some((Err(failure), ended)) if ended > asked => bail!("{failure}"),
            _ => {}
        }
        let outcome = self.first_reachable().await;
        let outcome = outcome.map_err(|error| format!("{error:#}"));
        *attempt = Some(Attempt { ended: std::time::Instant::now(), outcome: outcome.clone() });
        outcome.map_err(anyhow::Error::msg)
    }

    /// The host's tools, once it has listed them.
    pub fn tools(&self) -> watch::Receiver<Option<Vec<Tool>>> {
        self.tools.subscribe()
    }

    /// Records a successful call that set defaults, for the next connection to repeat.
    pub fn remember(&self, tool: &str, mut arguments: Value) {
        if let Some(fields) = arguments.as_object_mut().filter(|_| SETTERS.contains(&tool)) {
            // Saving again could undo a later edit of the config file.
            fields.remove("persist");
            self.setter_calls.lock().push(json!({"name": tool, "arguments": arguments}));
        }
    }

    async fn first_reachable(&self) -> Result<Arc<Connection>> {
        let opening = host::first_usable(&self.hosts, &self.toolchain, |host| self.open(host));
        let connection = Arc::new(opening.await?);
        self.restore_defaults(&connection).await?;
        tokio::spawn(follow_tools(connection.clone(), self.tools.clone()));
        Ok(connection)
    }

    async fn open(&self, host: &Host) -> Result<Connection> {
        let project = self.project.as_deref();
        let mut mirrors = None;
        if *host != Host::Local && placement::may_mirror(project) {
            let opened = Mirrors::connect(host, project).await?;
            mirrors = placement::mirrors(project, &opened.greeting).then(|| Arc::new(opened));
        }
        let variables = placement::default_variables(mirrors.as_deref());
        let link = host.serve(&variables, &self.flags).await?;
        Ok(Connection { host: host.clone(), mirrors, link })
    }

    /// Without this, a new connection would build another scheme than the agent chose.
    async fn restore_defaults(&self, connection: &Connection) -> Result<()> {
        let calls = self.setter_calls.lock().clone();
        for call in calls {
            let result = connection.request("tools/call", call, None).await?;
            if result["isError"] == true {
                self.setter_calls.lock().clear();
                bail!(
                    "The session's defaults were lost with the connection, and {} refused them. Set them again. It said: {}",
                    connection.host.name(),
                    result["content"][0]["text"].as_str().unwrap_or_default()
                );
            }
        }
        Ok(())
    }
}

/// Keeps `tools` equal to the host's list for as long as the connection lasts.
async fn follow_tools(connection: Arc<Connection>, tools: watch::Sender<Option<Vec<Tool>>>) {
    let follow = async {
        loop {
            let listed = connection.request("tools/list", json!({}), None).await;
            if let Ok(ListToolsResult { tools: listed, .. }) = listed.and_then(decode) {
                let listed = Some(listed);
                tools.send_if_modified(|known| std::mem::replace(known, listed) != *known);
            }
            connection.link.tools_changed().await;
        }
    };
    tokio::select! {
        _ = connection.link.ended() => {}
        () = follow => {}
    }
}

impl Connection {
    /// Progress goes to `caller`. The Mac's protocol errors come back as [`rmcp::model::ErrorData`].
    pub async fn request(
        &self,
        method: &str,
        params: Value,
        caller: Option<&RequestContext<RoleServer>>,
    ) -> Result<Value> {
        let sent = self.link.send(method, params).await;
        let mut call = sent.map_err(|ended| self.loss_error(&ended))?;
        let token = caller.and_then(|caller| caller.meta.get_progress_token());
        let missed_ping = self.missed_ping();
        tokio::pin!(missed_ping);
        loop {
            let event = tokio::select! {
                event = call.next() => event,
                ended = &mut missed_ping => Event::Ended(ended),
            };
            match event {
                Event::Reply(reply) => return Ok(reply?),
                Event::Ended(ended) => return Err(self.loss_error(&ended)),
                Event::Progress(mut progress) => {
                    if let Some((caller, token)) = caller.zip(token.clone()) {
                        progress.progress_token = token;
                        let _ = caller.peer.notify_progress(progress).await;
                    }
                }
            }
        }
    }

    /// Closes the link and returns once the Mac fails to answer a ping.
    async fn missed_ping(&self) -> Ended {
        loop {
            tokio::time::sleep(PING_INTERVAL).await;
            let ping = async { self.link.send("ping", json!({})).await?.reply().await };
            if tokio::time::timeout(PING_INTERVAL, ping).await.is_err() {
                return self.link.close("xcproof there stopped answering".to_owned());
            }
        }
    }

    fn loss_error(&self, ended: &Ended) -> anyhow::Error {
        anyhow!("{}; the next call reconnects.", self.host.lost_connection(ended.cause()))
    }
}

pub fn decode<T: serde::de::DeserializeOwned>(result: Value) -> Result<T> {
    serde_json::from_value(result).context(
        "The Mac's reply cannot be read. Install the same version of xcproof on both machines",
    )
}
