//! Resolves a call's arguments and the defaults into a [`Request`].

mod extra_args;
pub mod locate;
mod resolved;

use std::time::Duration;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::Project;
use crate::project::choice::Purpose;
use crate::project::defaults::{Defaults, Key, Value};
use crate::session::{Backend, Session};
use crate::text;
pub use locate::{
    ProjectAndDefaults, absolute_path, find_project, find_project_and_defaults,
    find_unnamed_project,
};
pub use resolved::{Choice, Request, is_from_call, is_hardware_udid};

/// A report quotes only the config's first problem, cut to this length. `session_show_defaults` lists them
/// all.
const MAX_PROBLEM_BYTES: usize = 160;

// The arguments that every operation takes. Keep their doc comments short: `tools/list` repeats them for each
// tool.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, clap::Args)]
#[serde(rename_all = "camelCase")]
pub struct ContextArgs {
    /// Project path or Xcode's id; found if absent
    #[arg(skip)]
    pub workspace_identifier: Option<String>,
    /// Scheme to use
    #[arg(long = "scheme", value_name = "NAME")]
    pub scheme_name: Option<String>,
    /// Device name or UDID
    #[arg(long, value_name = "DEVICE")]
    pub destination: Option<String>,
    /// Build configuration, such as Release
    #[arg(long, value_name = "NAME")]
    pub configuration: Option<String>,
    #[arg(skip)]
    pub backend: Option<Backend>,
    /// Give up after this long
    #[arg(long = "timeout", value_name = "SECS")]
    pub timeout_seconds: Option<f64>,
}

/// Tool-specific arguments that override a default.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub plan: Option<String>,
    pub extra_args: Option<Vec<String>>,
}

/// `workspace_identifier` must be a path, not Xcode's id. The defaults are returned for the tool's own options.
pub fn resolve(
    session: &Session,
    context: ContextArgs,
    overrides: Overrides,
) -> Result<(Request, Defaults)> {
    let (mut defaults, project) =
        find_project_and_defaults(session, context.workspace_identifier.as_deref())?.complete()?;
    let mut notes = Vec::from_iter(
        defaults.problems.first().map(|first| text::shorten(first, MAX_PROBLEM_BYTES).into_owned()),
    );
    if let more @ 1.. = defaults.problems.len() - notes.len() {
        notes.push(format!("`xcproof doctor` lists {}.", text::count(more, "more problem")));
    }
    // Do not warn about a default that the call overrides.
    for (key, own) in [(Key::Scheme, &context.scheme_name), (Key::TestPlan, &overrides.plan)] {
        if own.is_some() {
            defaults.mark_unused(key, "the call gave one");
        }
    }
    notes.extend(locate::drop_other_projects_defaults(&mut defaults, &project));

    let choice = |own: Option<String>, default: Option<&str>| {
        let from_call = own.is_some();
        own.or(default.map(str::to_owned)).map(|value| Choice { value, from_call })
    };
    let scheme = choice(context.scheme_name, defaults.text(Key::Scheme));
    let plan = choice(overrides.plan, defaults.text(Key::TestPlan))
        .filter(|plan| plan.from_call || has_plan(&project, scheme.as_ref(), plan, &mut notes));
    let platform = defaults.platform().filter(|_| context.destination.is_none());
    let destination =
        choice(context.destination, defaults.destination().and_then(|entry| entry.value.text()));
    let is_device_id = destination.as_ref().is_some_and(|destination| {
        let is_default_device =
            defaults.destination().is_some_and(|entry| entry.key == Key::DeviceId);
        is_hardware_udid(&destination.value) || is_default_device && !destination.from_call
    });
    let fallback_simulator =
        defaults.simulator().and(defaults.fallback_simulator()).map(str::to_owned);
    let use_latest_os = match fallback_simulator {
        // `simulatorId` disables `useLatestOS`, but the fallback to `simulatorName` needs it.
        Some(_) => (defaults.stored(&defaults.profile, Key::UseLatestOs))
            .map(|entry| entry.value == Value::Flag(true)),
        None => defaults.flag(Key::UseLatestOs),
    };
    if use_latest_os == Some(true) && destination.is_none() {
        notes.push(
            "The default `useLatestOS` was not applied: it needs a `simulatorName`.".to_owned(),
        );
    }
    let mut request = Request {
        project,
        inferred: context.workspace_identifier.is_none(),
        workspace_id: None,
        is_local_package: false,
        purpose: Purpose::Build,
        use_latest_os: use_latest_os.filter(|_| !is_from_call(&destination)),
        scheme,
        plan,
        destination,
        fallback_simulator,
        is_device_id,
        platform,
        arch: defaults.text(Key::Arch).map(str::to_owned),
        configuration: choice(context.configuration, defaults.text(Key::Configuration)),
        derived_data: defaults.get(Key::DerivedDataPath).map(|entry| defaults.path(entry)),
        extra_args: Vec::new(),
        own_extra_args: Vec::new(),
        prefer_xcodebuild: defaults.flag(Key::PreferXcodebuild).unwrap_or_default(),
        backend: context.backend.or(session.settings.backend).unwrap_or_default(),
        time_limit: context.timeout_seconds.map(time_limit).transpose()?,
        suppress_warnings: defaults.flag(Key::SuppressWarnings).unwrap_or_default(),
        notes,
    };
    extra_args::merge(&mut request, &defaults, overrides.extra_args);
    Ok((request, defaults))
}

pub fn time_limit(seconds: f64) -> Result<Duration> {
    anyhow::ensure!(
        seconds > 0.0 && seconds <= 86_400.0,
        "`timeoutSeconds` must be above 0 and at most 86400"
    );
    Ok(Duration::from_secs_f64(seconds))
}

/// Whether the default plan applies. If the call names a scheme that lacks it, adds a note instead.
fn has_plan(
    project: &Project,
    scheme: Option<&Choice>,
    plan: &Choice,
    notes: &mut Vec<String>,
) -> bool {
    let own = scheme.filter(|scheme| scheme.from_call);
    let scheme =
        own.and_then(|scheme| crate::apple::project_files::scheme(&project.path, &scheme.value));
    let Some(scheme) = scheme.filter(|scheme| scheme.plan(Some(&plan.value)).is_none()) else {
        return true;
    };
    notes.push(format!(
        "The default `testPlan` was not applied: scheme {} has no plan {}.",
        scheme.name, plan.value
    ));
    false
}
