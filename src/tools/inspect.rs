//! `inspect`: reports on a run that xcproof did not start. It needs none of Apple's tools.

use std::path::PathBuf;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use super::call::{Reply, ToolCall};
use crate::apple::derived_data;
use crate::apple::xcresult::native;
use crate::evidence::{recorded_paths, recording};
use crate::job::{Access, Job, JobSpec};
use crate::model::{Findings, Operation, project_folder};
use crate::project::defaults::Key;
use crate::project::project_checkout;
use crate::request;
use crate::session::Session;

#[derive(Debug, Deserialize, JsonSchema, clap::Args)]
#[serde(rename_all = "camelCase")]
pub struct InspectArgs {
    /// Default: this project's newest result from Xcode
    #[arg(
        value_hint = clap::ValueHint::AnyPath,
        help = "An .xcresult, a zip of one, a crash report or a log; without it, this project's newest result in DerivedData"
    )]
    pub path: Option<String>,
    /// Let a run with skipped tests pass
    #[arg(long, num_args = 0, default_missing_value = "true")]
    allow_skipped: Option<bool>,
}

#[derive(Debug)]
struct Inspection {
    path: PathBuf,
    allow_skipped: bool,
    project: Option<PathBuf>,
    /// The checkout here, or the project's folder if it is in none.
    root: Option<PathBuf>,
}

pub async fn call(call: ToolCall, args: InspectArgs) -> Result<Reply> {
    let (is_from_shell, is_named) = (call.is_from_shell, args.path.is_some());
    let inspection = call.blocking(move |session| resolve(session, args, is_from_shell)).await?;
    let place = inspection.project.clone().unwrap_or_else(|| call.session.first_search_folder());
    let mut spec = JobSpec::new(Operation::Inspect, place, Access::Reads, &inspection);
    if !is_named {
        spec.notes.push(format!("Read from {}.", inspection.path.display()));
    }
    call.start_job(spec, |job| async move {
        job.step("Reading the results");
        tokio::task::spawn_blocking(move || inspection.read(&job)).await?
    })
}

fn resolve(session: &Session, args: InspectArgs, is_from_shell: bool) -> Result<Inspection> {
    let found = request::find_project_and_defaults(session, None);
    let default = found.as_ref().ok().and_then(|found| found.defaults.flag(Key::AllowSkipped));
    let allow_skipped = args.allow_skipped.or(default).unwrap_or_default();
    let project = found.and_then(|found| Ok(found.project?.path));
    let path = match (&args.path, &project) {
        (Some(named), _) if is_from_shell => std::path::absolute(named)?,
        (Some(named), _) => absolute_path(session, named),
        (None, Ok(project)) => derived_data::newest_bundle(project).with_context(|| {
            format!(
                "Xcode's DerivedData holds no result for {}. Name a result bundle, a crash report or a log with `path`.",
                project.display()
            )
        })?,
        (None, Err(error)) => anyhow::bail!("{error:#}\nOr name what to inspect with `path`."),
    };
    let project = project.ok();
    let root = match &project {
        Some(project) => {
            Some(project_checkout(project).unwrap_or(project_folder(project)).to_owned())
        }
        None => session
            .search_folders()
            .iter()
            .find_map(|folder| project_checkout(folder))
            .map(Into::into),
    };
    Ok(Inspection { path, allow_skipped, project, root })
}

/// A path into a zip does not exist on disk, so resolve the zip's own path and append the rest.
fn absolute_path(session: &Session, named: &str) -> PathBuf {
    let inside_zip = named.split_once(".zip/").and_then(|(stem, inside)| {
        let zip = request::absolute_path(session, &format!("{stem}.zip"));
        Some(native::enclosing_zip(&zip)?.join(inside))
    });
    inside_zip.unwrap_or_else(|| request::absolute_path(session, named))
}

impl Inspection {
    fn read(self, job: &Job) -> Result<Findings> {
        let (mut context, mut findings) =
            recording::read(&self.path, self.allow_skipped, &job.folder())?;
        if self.root.as_ref().is_some_and(|root| recorded_paths::map_onto(root, &mut findings)) {
            context.project = self.project.or(self.root);
        }
        job.update_context(|known| *known = context);
        Ok(findings)
    }
}
