//! What the tools that work on a project share: finding it, and starting a job there.

use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};

use super::call::{Reply, ToolCall};
use crate::backend::{choosing, simulator, xcode};
use crate::bridge::Wait;
use crate::job::{Access, Job, JobSpec};
use crate::model::{Findings, Operation};
use crate::os::cache;
use crate::project::defaults::Defaults;
use crate::project::sources::SourceScope;
use crate::project::{checkout_root, has_linked_worktrees};
use crate::request::{self, ContextArgs, Overrides, Request};
use crate::session::Session;
use crate::text;

/// A job that compiles a project. `Options` are its tool's own arguments, with the defaults applied.
pub struct ProjectJob<Options> {
    pub operation: Operation,
    pub scope: SourceScope,
    pub request: Request,
    pub options: Options,
}

impl<Options: Debug + Send + 'static> ProjectJob<Options> {
    pub fn start<Work>(
        self,
        call: ToolCall,
        work: impl FnOnce(ToolCall, Request, Options, Arc<Job>) -> Work + Send + 'static,
    ) -> Result<Reply>
    where
        Work: Future<Output = Result<Findings>> + Send,
    {
        let Self { operation, scope, request, options } = self;
        let (project, access) = (request.project.path.clone(), Access::Compiles(scope));
        let spec = JobSpec {
            time_limit: request.time_limit.unwrap_or(operation.default_time_limit()),
            notes: request.notes.iter().cloned().chain(checkout_note(&request)).collect(),
            suppress_warnings: request.suppress_warnings,
            ..JobSpec::new(operation, project, access, &(&request, &options))
        };
        call.clone().start_job(spec, |job| async move {
            let (owned, with_tests) = (request.clone(), scope == SourceScope::ProductAndTests);
            let check = move |session: &Session| {
                choosing::check_prepared(&owned, with_tests)?;
                Ok(choosing::container_note(session, &owned.project).filter(|_| owned.inferred))
            };
            call.blocking(check).await?.into_iter().for_each(|note| job.note(note));
            let local = simulator::with_simulator_of_this_mac(&call.session, &request, &job).await;
            let local = simulator::with_own_simulator(&call.session, local, &job).await?;
            let found = work(call, local, options, job).await;
            found.or_else(xcode::findings_after_interruption).map_err(|error| {
                let message = format!("{error:#}");
                match request.blame_default(&message) {
                    Some(blame) => anyhow!("{message}\n{blame}"),
                    None => error,
                }
            })
        })
    }
}

/// As [`request::resolve`], but `workspaceIdentifier` may also be Xcode's id for a project.
pub async fn resolve(
    call: &ToolCall,
    mut context: ContextArgs,
    overrides: Overrides,
) -> Result<(Request, Defaults)> {
    let session = &call.session;
    // Typed beside a command, `--project` is the call's own argument and beats the config file.
    if let Some(project) = session.settings.project.as_ref().filter(|_| call.is_from_shell) {
        context.workspace_identifier =
            Some(std::path::absolute(cache::expand_home(project))?.display().to_string());
    }
    let id = context.workspace_identifier.clone().filter(|named| is_xcode_id(session, named));
    if let Some(id) = &id {
        let entries = session.bridge.connect().await?.workspaces(Wait::Quick).await?;
        let Some(entry) = entries.iter().find(|entry| entry.id == *id) else {
            let open: Vec<String> = entries
                .iter()
                .map(|entry| format!("{} ({})", entry.id, entry.path.display()))
                .collect();
            let open = if open.is_empty() { "none".to_owned() } else { text::list(&open, 8) };
            bail!(
                "Xcode has no workspace `{id}`; ids change when a project is reopened. Give the project's path instead. Open now: {open}."
            );
        };
        context.workspace_identifier = Some(entry.path.display().to_string());
    }
    let (request, defaults) =
        call.blocking(|session| request::resolve(session, context, overrides)).await?;
    Ok((Request { workspace_id: id, ..request }, defaults))
}

/// Whether `named` looks like one of Xcode's ids and is not also a file.
pub fn is_xcode_id(session: &Session, named: &str) -> bool {
    let has_prefix = ["workspace", "windowtab"].iter().any(|prefix| named.starts_with(prefix));
    has_prefix
        && !named.contains(['/', '.'])
        && !session.search_folders().iter().any(|folder| folder.join(named).exists())
}

/// Names the checkout that was used, since an agent can move to another worktree without telling the server.
pub fn checkout_note(request: &Request) -> Option<String> {
    let checkout = checkout_root(&request.project.path)
        .filter(|checkout| request.inferred && has_linked_worktrees(checkout))?;
    Some(worktree_note(checkout))
}

pub fn worktree_note(checkout: &Path) -> String {
    format!(
        "Used the checkout {}. For another worktree, pass its path as `workspaceIdentifier`.",
        checkout.display()
    )
}
