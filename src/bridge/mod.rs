//! `xcrun mcpbridge`: one child for the whole process, started on first need and again after it ends.

mod catalog;
mod connection;
mod error;
mod open_workspace;
mod opened;
pub mod payload;
mod reply;
pub mod service;
mod workspace;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::Tool;
use tokio::sync::watch;

use crate::apple::Toolchain;
use crate::mcp_client::link::{Ended, Link};
use crate::mcp_client::trace::Trace;
use crate::os::cache;
pub use catalog::{SELECTORS, ToolList};
pub use connection::{Connection, Wait};
pub use error::{Error, Silence};
pub use open_workspace::{OpenWorkspace, is_headless};
pub use opened::AutomaticSelection;
pub use reply::Reply;
pub use workspace::Workspace;

/// One start of the bridge. It holds `None` until the tools are listed or the start has failed.
type Attempt = watch::Receiver<Option<Result<Arc<Connection>, Error>>>;

pub struct Bridge {
    toolchain: Toolchain,
    quick_deadline: Duration,
    trace: Trace,
    attempt: Mutex<Option<Attempt>>,
    listing: watch::Sender<Option<ToolList>>,
}

impl Bridge {
    /// `quick_deadline` is the deadline for calls that should be quick.
    pub fn new(
        toolchain: Toolchain,
        quick_deadline: Duration,
        trace: Option<&Path>,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            toolchain,
            quick_deadline,
            trace: Trace::open(trace)?,
            attempt: Mutex::default(),
            listing: watch::Sender::new(None),
        })
    }

    /// Returns the connection, starting the bridge if needed. A start that misses the deadline keeps running,
    /// since starting again would raise another approval dialog.
    pub async fn connect(&self) -> Result<Arc<Connection>, Error> {
        let mut attempt = self.attempt();
        let outcome =
            tokio::time::timeout(self.quick_deadline, attempt.wait_for(Option::is_some)).await;
        let outcome = outcome.ok().and_then(|outcome| outcome.ok()?.clone());
        match outcome {
            Some(outcome) => outcome,
            None => Err(Error::Silent {
                request: "the request for its tools".to_owned(),
                waited: self.quick_deadline,
                cause: service::explain_silence(&self.toolchain).await,
            }),
        }
    }

    /// Apple's tools as last seen, by this process or an earlier one. It never starts the bridge.
    pub fn known_tools(&self) -> Option<Vec<Tool>> {
        self.load_stored_listing();
        self.listing.borrow().as_ref()?.tools()
    }

    /// As [`Self::known_tools`], but starts the bridge if none are known.
    pub async fn tools(&self) -> Result<Option<Vec<Tool>>, Error> {
        if let Some(known) = self.known_tools() {
            return Ok(Some(known));
        }
        self.connect().await?;
        Ok(self.known_tools())
    }

    /// Notifies when the bridge's tools differ from the known ones.
    pub fn tool_changes(&self) -> watch::Receiver<Option<ToolList>> {
        self.listing.subscribe()
    }

    fn load_stored_listing(&self) {
        self.listing.send_if_modified(|listing| {
            if listing.is_none() {
                *listing = self.listing_path().and_then(|path| ToolList::load(&path));
            }
            false
        });
    }

    fn attempt(&self) -> Attempt {
        let mut current = self.attempt.lock();
        let is_usable = |attempt: &&Attempt| {
            attempt.borrow().as_ref().is_none_or(|outcome| {
                outcome.as_ref().is_ok_and(|connection| connection.link.is_open())
            })
        };
        if let Some(attempt) = current.as_ref().filter(is_usable) {
            return attempt.clone();
        }
        // Load the stored list first, so that the new list is compared with it.
        self.load_stored_listing();
        let (outcome, attempt) = watch::channel(None);
        let started = start(self.toolchain.clone(), self.quick_deadline, self.trace.clone());
        let (known, path) = (self.listing.clone(), self.listing_path());
        tokio::spawn(async move {
            let publish = |listing| publish(listing, &known, path.as_deref());
            let started = started.await.map(|(connection, listing)| {
                publish(listing);
                connection
            });
            outcome.send_replace(Some(started.clone()));
            let Ok(connection) = started else { return };
            while let Ok(listing) = connection.follow_tools().await {
                listing.into_iter().for_each(publish);
            }
        });
        current.insert(attempt).clone()
    }

    fn listing_path(&self) -> Option<PathBuf> {
        // With `MCP_XCODE_PID` set, the bridge lists different tools, which take a `tabIdentifier`.
        let list = if std::env::var_os("MCP_XCODE_PID").is_some() { "tabs" } else { "default" };
        Some(
            cache::folder("tools-1")
                .ok()?
                .join(format!("{}-{list}.json", self.toolchain.fingerprint())),
        )
    }
}

async fn start(
    toolchain: Toolchain,
    quick_deadline: Duration,
    trace: Trace,
) -> Result<(Arc<Connection>, ToolList), Error> {
    const MISSING: &str = "no mcpbridge here";
    let failed_start = |ended| match ended {
        Ended::Exited(detail) if detail.contains("unable to find utility") => {
            Error::Unavailable { reason: MISSING, detail }
        }
        Ended::Exited(detail) if detail.contains("no running Xcode") => {
            Error::Unavailable { reason: "Xcode is not running; open it to use its bridge", detail }
        }
        Ended::Exited(detail) => {
            Error::Unavailable { reason: "the bridge exited at start", detail }
        }
        broken @ Ended::Broken(_) => broken.into(),
    };
    let command = toolchain
        .xcrun(["mcpbridge"])
        .map_err(|error| Error::Unavailable { reason: MISSING, detail: error.to_string() })?;

    let link = Link::open(command, trace).await.map_err(failed_start)?;
    let tools = connection::list_tools(&link).await.map_err(failed_start)??;
    Ok((Arc::new(Connection::new(link, &tools, quick_deadline, toolchain)), ToolList::of(&tools)))
}

fn publish(listing: ToolList, known: &watch::Sender<Option<ToolList>>, path: Option<&Path>) {
    if known.borrow().as_ref() != Some(&listing) {
        path.inspect(|path| listing.store(path));
        known.send_replace(Some(listing));
    }
}
