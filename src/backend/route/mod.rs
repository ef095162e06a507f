//! Decides once, before anything runs, between Xcode's bridge and the command-line tools.

mod need;

use std::sync::Arc;

use anyhow::{Result, bail};

use super::xcode::Xcode;
use crate::bridge::{self, Connection, Wait, Workspace};
use crate::job::Job;
use crate::request::Request;
use crate::session::{Backend, Session};
pub use need::Need;

pub enum Route<'a> {
    Xcode(Box<Xcode<'a>>),
    Cli,
}

pub async fn choose<'a>(
    session: &'a Session,
    request: &Request,
    need: Option<Need>,
    job: &'a Job,
) -> Result<Route<'a>> {
    let reason = match request.backend {
        Backend::Cli => "as asked".to_owned(),
        Backend::Xcode => {
            tracing::debug!("job {} uses the bridge: as asked", job.id);
            return Ok(Route::Xcode(Box::new(bridge_only(session, request, need, job).await?)));
        }
        // Xcode cannot have a package open by itself while an app that uses it is open.
        Backend::Auto if request.is_local_package => "a local package".to_owned(),
        Backend::Auto => match automatic(session, request, need, job).await {
            Ok(Ok(workspace)) => {
                tracing::debug!("job {} uses the bridge: it can honour the request", job.id);
                let xcode = Xcode::new(session, workspace, request.clone(), job).await?;
                return Ok(Route::Xcode(Box::new(xcode)));
            }
            Ok(Err(need)) => format!("needs {need}"),
            Err(error) => match error.downcast_ref() {
                Some(&bridge::Error::Unavailable { reason, .. }) => reason.to_owned(),
                // Falling back to `xcodebuild` here would bypass the user's approval.
                _ => return Err(error),
            },
        },
    };
    tracing::debug!("job {} uses the command-line tools: {reason}", job.id);
    job.update_context(|context| context.via_reason = Some(reason));
    Ok(Route::Cli)
}

/// For work that only the bridge can do. Defaults that it cannot honour are dropped with a note.
pub async fn bridge_only<'a>(
    session: &'a Session,
    request: &Request,
    need: Option<Need>,
    job: &'a Job,
) -> Result<Xcode<'a>> {
    job.step("Connecting to Xcode");
    let connection = session.bridge.connect().await?;
    let can_switch = connection.can_switch();
    let fitted = request.blocking(move |request| request.fit_to_bridge(can_switch)).await?;
    if let Some(need) = missing_bridge_feature(&fitted, need, Some(connection)).await? {
        bail!(
            "Xcode's bridge cannot do this: it needs {need}. Leave that out or, for anything but a preview, pass `backend: \"cli\"`."
        );
    }
    fitted.notes.iter().for_each(|note| job.note(note));
    Xcode::new(session, workspace(session, request, Wait::QuickUnlessBusy).await?, fitted, job)
        .await
}

/// The request's project in Xcode.
pub async fn workspace(
    session: &Session,
    request: &Request,
    wait: Wait,
) -> Result<Workspace, bridge::Error> {
    let connection = session.bridge.connect().await?;
    match &request.workspace_id {
        Some(id) => Ok(Workspace { connection, id: id.clone(), wait }),
        None => connection.workspace(&request.project.path, wait).await,
    }
}

/// The inner error is what the request needs and the bridge lacks.
async fn automatic(
    session: &Session,
    request: &Request,
    need: Option<Need>,
    job: &Job,
) -> Result<Result<Workspace, String>> {
    // First check what no bridge can do, since starting one might raise a dialog.
    if let Some(need) = missing_bridge_feature(request, need, None).await? {
        return Ok(Err(need));
    }
    job.step("Connecting to Xcode");
    match missing_bridge_feature(request, need, Some(session.bridge.connect().await?)).await? {
        Some(need) => Ok(Err(need)),
        None => Ok(Ok(workspace(session, request, Wait::QuickUnlessBusy).await?)),
    }
}

/// What the request needs and `bridge` lacks. With `None`, only what every bridge lacks.
async fn missing_bridge_feature(
    request: &Request,
    need: Option<Need>,
    bridge: Option<Arc<Connection>>,
) -> Result<Option<String>> {
    let find = move |request: Request| match bridge {
        Some(bridge) => request.unmet_need(need, bridge.can_switch(), Some(&bridge)),
        None => {
            let newest = request.unmet_need(need, true, None);
            newest.filter(|_| request.unmet_need(need, false, None).is_some())
        }
    };
    request.blocking(find).await
}
