//! `status`: Xcode's state, the project and context that a call would use, and the choices.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::task::JoinSet;

use super::call::{Reply, ToolCall};
use super::{paging, project_job};
use crate::apple::Toolchain;
use crate::apple::devicectl::{self, PhysicalDevice};
use crate::backend::xcode::{self, Active, PlanUse};
use crate::backend::{ListKind, choosing, command, route};
use crate::bridge::{self, AutomaticSelection, Wait, Workspace};
use crate::project::choice::Catalog;
use crate::request::{ContextArgs, Overrides, Request};
use crate::session::{Backend, Session};
use crate::text;

const MOST_DEVICES: usize = 12;

#[derive(Debug, Deserialize, JsonSchema, clap::Args)]
#[serde(rename_all = "camelCase")]
pub struct StatusArgs {
    /// Project path or Xcode's id; found if absent
    #[arg(skip)]
    workspace_identifier: Option<String>,
    #[arg(long, value_name = "KIND", help = "List what can be chosen")]
    list: Option<ListKind>,
    /// Text that listed names contain
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
}

pub async fn call(call: ToolCall, args: StatusArgs) -> Result<Reply> {
    let session = &*call.session;
    let is_named = args.workspace_identifier.is_some();
    let context =
        ContextArgs { workspace_identifier: args.workspace_identifier, ..ContextArgs::default() };
    let request = project_job::resolve(&call, context, Overrides::default())
        .await
        .map(|(request, _)| request);
    if let Some(kind) = args.list {
        return list(session, &request?, kind, args.filter.as_deref()).await.map(Reply::from);
    }
    // `devicectl` can take seconds, so it runs while Xcode is asked.
    let mut devices = JoinSet::new();
    devices.spawn(describe_devices(session.toolchain.clone()));
    let mut lines = Vec::new();
    match request {
        Err(error) if is_named => return Err(error),
        Err(error) => lines.push(format!("Project: none. {error:#}")),
        Ok(request) => {
            lines.push(format!("Project: {}", request.project.path.display()));
            lines.extend(project_job::checkout_note(&request));
            let (xcode, is_our_choice) = describe_xcode(session, &request).await;
            let owned = request.clone();
            let describe =
                move |session: &Session| Ok(describe_choices(session, &owned, is_our_choice));
            lines.extend(call.blocking(describe).await?);
            lines.extend(xcode);
            let defaults = [
                ("scheme", &request.scheme),
                ("plan", &request.plan),
                ("destination", &request.destination),
                ("configuration", &request.configuration),
            ];
            lines.extend(joined(
                "Defaults",
                defaults.map(|(kind, choice)| {
                    (kind, choice.as_ref().map(|choice| choice.value.as_str()))
                }),
            ));
            lines.extend(request.notes);
        }
    }
    lines.extend(devices.join_all().await.into_iter().flatten());
    let developer_dir = session
        .toolchain
        .developer_dir()
        .map_or("the system's".to_owned(), |dir| dir.display().to_string());
    lines.push(format!("Developer directory: {developer_dir}"));
    Ok(lines.join("\n").into())
}

/// `None` when there is no physical device, or no working `devicectl`.
async fn describe_devices(toolchain: Toolchain) -> Option<String> {
    let mut devices = devicectl::devices(&toolchain).await.ok()?;
    devices.sort_by_key(|device| device.problem.is_some());
    let described = Vec::from_iter(devices.iter().map(PhysicalDevice::describe));
    (!described.is_empty()).then(|| format!("Devices: {}", text::list(&described, MOST_DEVICES)))
}

fn describe_choices(session: &Session, request: &Request, is_our_choice: bool) -> Vec<String> {
    let mut lines = Vec::from_iter(
        choosing::container_note(session, &request.project).filter(|_| request.inferred),
    );
    if is_our_choice && request.scheme.is_none() {
        let overview = Catalog::read(&request.project).overview(request.wanted_platform());
        lines.extend(overview.map(|(title, choice)| format!("{title}: {choice}")));
    } else {
        lines.extend(choosing::check_prepared(request, false).err().map(|error| error.to_string()));
    }
    lines
}

/// Also returns whether xcproof would choose the scheme, rather than take Xcode's active one.
async fn describe_xcode(session: &Session, request: &Request) -> (Vec<String>, bool) {
    let (workspace, active) = match open(session, request).await {
        Ok(Some(workspace)) if workspace.connection.can_switch() => {
            let active = Active::read(&workspace, PlanUse::WithPlan).await;
            (workspace, active)
        }
        Ok(Some(workspace)) => (workspace, Ok(Active::default())),
        Ok(None) => return (vec!["Backend: xcodebuild or swift, as asked".to_owned()], true),
        Err(error @ bridge::Error::Unavailable { .. }) if request.backend == Backend::Auto => {
            return (vec![error.to_string(), "Backend: xcodebuild or swift".to_owned()], true);
        }
        Err(error) => return (vec![error.to_string()], true),
    };
    let can_switch = workspace.connection.can_switch();
    let need = request.blocking(move |request| request.beyond_bridge(can_switch)).await;
    let need = need.unwrap_or_default().filter(|_| request.backend == Backend::Auto);
    let automatic = AutomaticSelection::load(&request.project.path)
        .filter(|_| bridge::is_headless(&workspace.id));
    let is_automatic = automatic
        .zip(active.as_ref().ok())
        .is_some_and(|(automatic, active)| automatic.has_scheme(active.scheme.as_deref()));
    let mut lines = vec![format!(
        "Xcode: connected, {} tools, project open as {}",
        workspace.connection.tools().names().len(),
        workspace.id
    )];
    lines.push(match active {
        Ok(Active { scheme, plan, destination }) => {
            let active = [
                ("scheme", scheme.as_deref()),
                ("plan", plan.as_deref()),
                ("destination", destination.as_deref()),
            ];
            joined("Active", active).unwrap_or_else(|| {
                "Active: this Xcode does not tell its scheme or destination".to_owned()
            })
        }
        Err(error) => error.to_string(),
    });
    lines.push(match &need {
        Some(need) => format!("Backend: xcodebuild or swift (needs {need})"),
        None => "Backend: Xcode".to_owned(),
    });
    (lines, is_automatic || need.is_some())
}

async fn list(
    session: &Session,
    request: &Request,
    kind: ListKind,
    filter: Option<&str>,
) -> Result<String> {
    let workspace = match open(session, request).await {
        Err(bridge::Error::Unavailable { .. }) if request.backend == Backend::Auto => None,
        workspace => workspace?,
    };
    let workspace =
        workspace.filter(|workspace| kind == ListKind::Tests || workspace.connection.can_switch());
    let mut heading = format!("{kind:?} of {}", request.project.path.display());
    let names = match workspace {
        Some(workspace) => {
            // The bridge lists only what belongs to its active scheme, and a listing switches nothing.
            let is_scoped = kind != ListKind::Schemes && workspace.connection.can_switch();
            let listed = xcode::list(&workspace, kind).await;
            let active = match &listed {
                _ if !is_scoped => None,
                Ok((_, Some(scheme))) => Some(scheme.clone()),
                Err(error) if !matches!(error.downcast_ref(), Some(bridge::Error::Refused(_))) => {
                    None
                }
                _ => Active::read(&workspace, PlanUse::WithoutPlan).await?.scheme,
            };
            match (&request.scheme, active) {
                (Some(wanted), Some(active)) if wanted.value != active => {
                    command::list(session, request, kind).await?
                }
                (_, active) => {
                    heading.extend(active.map(|scheme| format!(", scheme {scheme}")));
                    listed?.0
                }
            }
        }
        None => command::list(session, request, kind).await?,
    };
    Ok(paging::page(&heading, names.into_iter(), filter, 0, |_| {
        "Narrow them with `filter`.".to_owned()
    }))
}

async fn open(session: &Session, request: &Request) -> Result<Option<Workspace>, bridge::Error> {
    if request.backend == Backend::Cli {
        return Ok(None);
    }
    route::workspace(session, request, Wait::Quick).await.map(Some)
}

fn joined<const N: usize>(title: &str, values: [(&str, Option<&str>); N]) -> Option<String> {
    let known: Vec<String> =
        values.iter().filter_map(|(kind, value)| Some(format!("{kind} {}", (*value)?))).collect();
    (!known.is_empty()).then(|| format!("{title}: {}", known.join(" · ")))
}
