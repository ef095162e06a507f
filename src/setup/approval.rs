//! What Xcode 27's headless service says about this binary. Nothing here raises a prompt.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::finding::Finding;
use crate::apple::{APPLE_EPOCH, Toolchain};
use crate::bridge::service;
use crate::os::clock;

const DEADLINE: Duration = Duration::from_secs(20);
const UNSIGNED: &str = "Apple approves an unsigned binary for 24 hours at most, and each new build of it counts as another agent";

/// The JSON of `xcrun mcp-server status`. Any part of it may be missing.
pub struct Status(Value);

impl Status {
    /// `None` before Xcode 27.
    pub async fn read(toolchain: &Toolchain) -> Option<Self> {
        service::status(toolchain, DEADLINE).await.map(Self)
    }

    pub fn headless(&self) -> Finding {
        const SUBJECT: &str = "Headless mode";
        match self.0["permission"]["enabled"].as_bool() {
            Some(true) if self.0["running"] == true => {
                Finding::fine(SUBJECT, "enabled and running")
            }
            Some(true) => Finding::fine(SUBJECT, "enabled; the service starts on demand"),
            _ => Finding::warning(
                SUBJECT,
                "not enabled, so the bridge needs Xcode to be open",
                &["sudo", "xcrun", "mcp-server", "enable"],
            ),
        }
    }

    /// The findings for a binary that Xcode has approved.
    pub fn granted(&self, project_folder: Option<&Path>) -> Vec<Finding> {
        if self.0["permission"]["unsafeAlwaysAllowAllAgents"] == true {
            return vec![Finding::fine("Approval", "every agent is allowed")];
        }
        let mut findings = vec![match self.hours_left() {
            Some(hours) if hours > 0.0 => {
                Finding::fine("Approval", format!("granted for {hours:.1} more hours. {UNSIGNED}"))
            }
            _ => Finding::fine("Approval", "granted"),
        }];
        let is_enabled = self.0["permission"]["enabled"] == true;
        if let Some(folder) = project_folder.filter(|folder| is_enabled && !self.allows(folder)) {
            findings.push(Finding::warning(
                "Folder",
                format!("{} is not approved yet, so Xcode may ask", folder.display()),
                &["sudo", "xcrun", "mcp-server", "allow-folder", &folder.to_string_lossy()],
            ));
        }
        findings
    }

    /// The hours until this binary's approval as an unsigned agent expires. Negative once it has.
    fn hours_left(&self) -> Option<f64> {
        let own = own_path()?;
        let agents = self.list("permittedAgents").map(|agent| &agent["trust"]["unsigned"]);
        let ours = agents.filter(|agent| agent["path"].as_str().map(Path::new) == Some(&own));
        ours.filter_map(seconds_left).reduce(f64::max).map(|seconds| seconds / 3600.0)
    }

    fn allows(&self, folder: &Path) -> bool {
        self.list("permittedFolders").any(|permit| {
            let root = permit["subtreeRoot"].as_str().map(Path::new);
            let covers = root.is_some_and(|root| {
                folder.starts_with(root.canonicalize().as_deref().unwrap_or(root))
            });
            covers && seconds_left(permit).is_none_or(|seconds| seconds > 0.0)
        })
    }

    fn list(&self, name: &str) -> impl Iterator<Item = &Value> {
        self.0["permission"][name].as_array().into_iter().flatten()
    }
}

/// The finding for a binary that Xcode has not approved.
pub async fn missing(toolchain: &Toolchain, status: Option<&Status>) -> Finding {
    // Only the text form is known to list pending requests.
    let printed = service::print_status(toolchain, "text", DEADLINE).await.unwrap_or_default();
    let approve = |id| ["sudo", "xcrun", "mcp-server", "approve", id, "--for-24-hours"];
    if let Some(id) = own_path().and_then(|own| pending_id(&printed, &own)) {
        let detail = format!(
            "waiting for you, in the Xcode MCP menu bar icon or with the command below. {UNSIGNED}"
        );
        return Finding::problem("Approval", detail, &approve(id));
    }
    let state = match status.and_then(Status::hours_left) {
        Some(hours) if hours <= 0.0 => "expired",
        Some(_) => "given to an earlier build of this binary",
        None => "not granted yet",
    };
    let detail = format!(
        "{state}. {UNSIGNED}.\nA build raises the request. Approve it in the Xcode MCP menu bar icon, or by the ID that `status` lists"
    );
    Finding::problem("Approval", detail, &["xcproof", "build", "--backend", "xcode"])
        .then(&["xcrun", "mcp-server", "status"])
        .then(&approve("ID"))
}

/// The id of this binary's pending request. Another agent's request must never be offered for approval.
fn pending_id<'a>(status: &'a str, own: &Path) -> Option<&'a str> {
    let (_, section) = status.split_once("Pending approvals:")?;
    let mut lines =
        section.lines().skip(1).take_while(|line| line.starts_with(char::is_whitespace));
    let own = format!(" {} ", own.display());
    let (id, _) = lines.find(|line| format!("{line} ").contains(&own))?.trim().split_once(':')?;
    (id.len() == 36 && id.chars().all(|c| c.is_ascii_hexdigit() || c == '-')).then_some(id)
}

/// Apple identifies an agent by its resolved path.
fn own_path() -> Option<PathBuf> {
    super::environment::own_path().ok()?.canonicalize().ok()
}

fn seconds_left(permit: &Value) -> Option<f64> {
    Some(permit["expiration"].as_f64()? + APPLE_EPOCH - clock::now())
}
