//! Finds or opens a project in Xcode, and makes calls about it.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use super::catalog::SELECTORS;
use super::connection::{Connection, Wait, refusal_error};
use super::error::{Error, mentions_approval};
use super::open_workspace::OpenWorkspace;
use super::opened::AutomaticSelection;
use crate::apple::canonical_project;

/// A project that is open in Xcode.
#[derive(Clone)]
pub struct Workspace {
    pub connection: Arc<Connection>,
    pub id: String,
    /// How long [`Self::call`] waits.
    pub wait: Wait,
}

#[derive(Deserialize)]
struct ListingReply {
    message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OpenReply {
    workspace_identifier: String,
    workspace_path: Option<String>,
    #[serde(flatten)]
    selection: AutomaticSelection,
}

impl Connection {
    pub async fn workspaces(&self, wait: Wait) -> Result<Vec<OpenWorkspace>, Error> {
        let tools = self.tools();
        let Some(tool) =
            ["XcodeListWorkspaces", "XcodeListWindows"].into_iter().find(|tool| tools.offers(tool))
        else {
            return Err(Error::Unavailable {
                reason: "the bridge cannot list projects",
                detail: "it offers neither XcodeListWorkspaces nor XcodeListWindows".to_owned(),
            });
        };
        let listing: ListingReply = self.ask(tool, Map::new(), wait).await?.decode(tool)?;
        let entries: Vec<OpenWorkspace> = parse_listing(&listing.message)
            .map(|(id, path)| OpenWorkspace {
                id: id.to_owned(),
                path: canonical_project(path.as_ref()),
            })
            .collect();
        self.entries.lock().clone_from(&entries);
        Ok(entries)
    }

    /// Finds `project` among Xcode's open workspaces, or opens it if this Xcode can.
    pub async fn workspace(
        self: &Arc<Self>,
        project: &Path,
        wait: Wait,
    ) -> Result<Workspace, Error> {
        let can_open = self.tools().offers("XcodeOpenWorkspace");
        let (listed, is_approved) = match self.workspaces(wait).await {
            Ok(entries) => {
                (OpenWorkspace::best(&entries, project).map(|entry| entry.id.clone()), true)
            }
            // Only an attempt to open raises Apple's prompt.
            Err(Error::Approval(_) | Error::Refused(_)) if can_open => (None, false),
            Err(error) => return Err(error),
        };
        let id = match listed {
            Some(id) => id,
            None if can_open => self.open(project, wait).await.map_err(|error| match error {
                // Xcode's wording for a denial is unknown, so any refusal that could be one counts as one.
                Error::Refused(said)
                    if !is_approved
                        || mentions_approval(&said.replace(&*project.to_string_lossy(), "")) =>
                {
                    Error::Approval(said)
                }
                Error::Refused(detail) => {
                    Error::Unavailable { reason: "Xcode cannot open the project", detail }
                }
                other => other,
            })?,
            None => {
                return Err(Error::Unavailable {
                    reason: "the project is not open in Xcode",
                    detail: project.display().to_string(),
                });
            }
        };
        Ok(Workspace { connection: self.clone(), id, wait })
    }

    /// The id that `project` had when last listed, provided Xcode cannot have reused it. Xcode 27's ids are
    /// random, but Xcode 26's `windowtab3` is a counter that another project may get.
    pub fn remembered_id(&self, project: &Path) -> Option<String> {
        OpenWorkspace::best(&self.entries.lock(), project)
            .map(|entry| entry.id.clone())
            .filter(|id| id.contains('-'))
    }

    pub fn forget_ids(&self) {
        self.entries.lock().clear();
    }

    async fn open(&self, project: &Path, wait: Wait) -> Result<String, Error> {
        const TOOL: &str = "XcodeOpenWorkspace";
        let arguments = Map::from_iter([("path".to_owned(), project.to_string_lossy().into())]);
        let opened: OpenReply = self.ask(TOOL, arguments, wait).await?.decode(TOOL)?;
        if let Some(other) =
            opened.workspace_path.filter(|path| canonical_project(path.as_ref()) != project)
        {
            return Err(Error::Unavailable {
                reason: "Xcode opened another project instead",
                detail: other,
            });
        }
        opened.selection.store(project);
        self.entries.lock().push(OpenWorkspace {
            id: opened.workspace_identifier.clone(),
            path: project.to_owned(),
        });
        Ok(opened.workspace_identifier)
    }
}

impl Workspace {
    pub fn offers(&self, tool: &str) -> bool {
        self.connection.tools().offers(tool)
    }

    pub fn accepts(&self, tool: &str, argument: &str) -> bool {
        self.connection.tools().accepts(tool, argument)
    }

    /// Calls a tool that should be quick. `arguments` is an object, without the workspace.
    pub async fn call<T: DeserializeOwned>(
        &self,
        tool: &str,
        arguments: Value,
    ) -> Result<T, Error> {
        self.connection
            .ask(tool, self.with_workspace_id(tool, arguments), self.wait)
            .await?
            .decode(tool)
    }

    /// Calls a tool without a deadline, until `stop` is cancelled. `on_step` receives Xcode's progress
    /// messages.
    pub async fn call_long<T: DeserializeOwned>(
        &self,
        tool: &str,
        arguments: Value,
        stop: &CancellationToken,
        on_step: impl Fn(&str),
    ) -> Result<T, Error> {
        let on_progress = |progress: rmcp::model::ProgressNotificationParam| {
            progress.message.inspect(|step| on_step(step));
            async {}
        };
        self.connection
            .call(tool, self.with_workspace_id(tool, arguments), Wait::Long, stop, on_progress)
            .await?
            .map_err(refusal_error)?
            .decode(tool)
    }

    fn with_workspace_id(&self, tool: &str, arguments: Value) -> Map<String, Value> {
        let mut arguments =
            if let Value::Object(arguments) = arguments { arguments } else { Map::new() };
        arguments.extend(
            self.connection
                .tools()
                .selector(tool)
                .map(|selector| (selector.to_owned(), self.id.clone().into())),
        );
        arguments
    }
}

/// Values are unquoted: the id ends at the comma, and the path runs to the end of the line.
fn parse_listing(listing: &str) -> impl Iterator<Item = (&str, &str)> {
    listing.lines().filter_map(|line| {
        let (head, path) = line.split_once(", workspacePath: ")?;
        let (label, id) = head.split_once(": ")?;
        let is_entry = SELECTORS.iter().any(|selector| label.ends_with(selector))
            && !id.is_empty()
            && path.starts_with('/');
        is_entry.then_some((id, path))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_runs_to_the_end_of_its_line() {
        let listing = "Open:\n* tabIdentifier: windowtab1, workspacePath: /a, workspacePath: b/Café App.xcodeproj\r\nNo workspaces are currently open.";
        assert_eq!(
            parse_listing(listing).collect::<Vec<_>>(),
            [("windowtab1", "/a, workspacePath: b/Café App.xcodeproj")]
        );
    }

    #[test]
    fn no_surrounding_noise_hides_or_changes_an_entry() {
        let pieces = "* |workspaceIdentifier|tabIdentifier|: |, |workspacePath|/|é|\r| |\0|x";
        let pieces = Vec::from_iter(pieces.split('|'));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5_000 {
            let mut noise = || {
                (0..random.usize(..12))
                    .map(|_| pieces[random.usize(..pieces.len())])
                    .collect::<String>()
            };
            let path = format!("/{}.xcodeproj", noise());
            let listing = format!(
                "{}\n* workspaceIdentifier: workspace-1, workspacePath: {path}\n{}",
                noise(),
                noise()
            );
            assert!(
                parse_listing(&listing).any(|entry| entry == ("workspace-1", path.as_str())),
                "{listing:?}"
            );
        }
    }
}
