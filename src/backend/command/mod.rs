//! The backend that needs no bridge: `xcodebuild` for projects and workspaces, `swift` for packages.

mod action;
mod destination;
mod lookup;
mod package;
mod results;
pub mod runner;
mod scheme;
mod selection;
mod testing;

use std::path::Path;

use anyhow::Result;

use super::options::ListKind;
use crate::apple::simctl::Device;
use crate::evidence::command_line::CommandLine;
use crate::job::Job;
use crate::model::{Findings, Project};
use crate::project::choice::Purpose;
use crate::request::Request;
use crate::session::Session;
pub use action::BuildAction;
pub use destination::{Destination, DestinationKind, newest_namesake};
use lookup::Lookup;
pub use results::ResultsFolder;
pub use selection::Selection;
pub use testing::test;

/// The caller holds the project's lock.
pub async fn perform(
    session: &Session,
    request: &Request,
    action: BuildAction<'_>,
    job: &Job,
) -> Result<Findings> {
    if !package::uses_swift(session, request).await {
        // A Mac without Xcode still has a stub called `xcodebuild`.
        let is_stub = |error: &anyhow::Error| format!("{error:#}").contains("requires Xcode");
        match Selection::new(session, request, action, job).await {
            Err(error) if is_stub(&error) && package::can_honour(request) => {}
            selection => return selection?.perform(job).await,
        }
    }
    package::perform(session, request, action, job).await
}

/// The simulator that a request without a destination is built for. `None` if it is for the Mac.
pub async fn default_simulator(
    session: &Session,
    request: &Request,
    purpose: &Purpose,
) -> Result<Option<Device>> {
    if package::uses_swift(session, request).await {
        return Ok(None);
    }
    let lookup = Lookup::new(&session.toolchain, &request.project).await?;
    let named = request.scheme.as_ref().map(|named| named.value.as_str());
    let (scheme, _) = scheme::choose(&lookup, named, purpose, request.wanted_platform()).await?;
    let narrowed = lookup
        .catalog
        .simulated_platform(&scheme)
        .and_then(|platform| request.on_simulator(platform));
    let request = narrowed.as_ref().unwrap_or(request);
    Ok(match destination::choose(&lookup, &scheme, request, BuildAction::Build, None).await?.kind {
        DestinationKind::Simulator(simulator) => Some(simulator),
        _ => None,
    })
}

/// One line for each choice, for `status` without the bridge.
pub async fn list(session: &Session, request: &Request, kind: ListKind) -> Result<Vec<String>> {
    let lookup = Lookup::new(&session.toolchain, &request.project).await?;
    let scheme = async || {
        let named = request.scheme.as_ref().map(|named| named.value.as_str());
        let is_for_tests = named.is_none() && matches!(kind, ListKind::Plans | ListKind::Tests);
        let purpose = if is_for_tests { Purpose::Test(Vec::new()) } else { Purpose::Build };
        let chosen = scheme::choose(&lookup, named, &purpose, request.wanted_platform()).await;
        chosen.map(|(scheme, _)| scheme)
    };
    match kind {
        ListKind::Schemes => lookup.schemes().await,
        ListKind::Destinations => destination::list(&lookup, &scheme().await?).await,
        ListKind::Plans => lookup.plans(&scheme().await?).await,
        ListKind::Tests if package::uses_swift(session, request).await => {
            Ok(package::tests(session, request, &[])
                .await?
                .iter()
                .map(ToString::to_string)
                .collect())
        }
        ListKind::Tests => scheme::list_tests(&lookup, &scheme().await?, request.plan.as_ref()),
    }
}

/// A doubt if someone else's command names a configuration that its project lacks, since
/// `xcodebuild` then builds another one and succeeds.
pub async fn unknown_configuration(
    session: &Session,
    call: &CommandLine,
    path: &Path,
) -> Option<String> {
    let CommandLine::Xcodebuild(invocation) = call else { return None };
    let name = invocation.configuration.as_ref()?;
    let project = Project::bundle(path)?;
    let lookup = Lookup::new(&session.toolchain, &project).await.ok()?;
    let error = scheme::check_configuration(&lookup, name).await.err()?;
    Some(format!(
        "xcodebuild used another configuration. {}",
        error.to_string().trim_end_matches('.')
    ))
}
