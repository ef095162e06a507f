//! The defaults as text: each value, where it came from, and why it has no effect if it has none.

use anyhow::Result;

use crate::project::NoProject;
use crate::project::defaults::{DefaultEntry, Defaults, Profile};
use crate::request::{self, ContextArgs, Overrides, ProjectAndDefaults};
use crate::session::{Backend, Session};
use crate::text;

const MAX_BYTES: usize = 9_000;
const MAX_VALUE_BYTES: usize = 1_000;

/// The active profile, under a heading that may be empty.
pub(super) fn active(session: &Session, heading: &str) -> Result<String> {
    let mut lines = describe(session, &request::find_project_and_defaults(session, None)?);
    lines.insert(0, heading.to_owned());
    Ok(finish(&lines))
}

pub(super) fn all(session: &Session) -> Result<String> {
    let located = request::find_project_and_defaults(session, None)?;
    let mut lines = describe(session, &located);
    let defaults = &located.defaults;
    lines.push(match &defaults.file {
        Some(file) => format!("File: {}", file.path.display()),
        None => "No config file.".to_owned(),
    });
    for profile in defaults.profiles().filter(|&profile| *profile != defaults.profile) {
        let values: Vec<String> =
            defaults.all_stored(profile).map(|entry| line(defaults, entry)).collect();
        if profile.is_some() || !values.is_empty() {
            lines.push(format!("Inactive, {}:", name(profile)));
            lines.extend(values);
        }
    }
    Ok(finish(&lines))
}

fn describe(
    session: &Session,
    ProjectAndDefaults { defaults, project }: &ProjectAndDefaults,
) -> Vec<String> {
    let mut lines: Vec<String> = defaults
        .all_stored(&defaults.profile)
        .map(|entry| match defaults.why_unused(entry.key) {
            Some(reason) => format!("{}, not used: {reason}", line(defaults, entry)),
            None => line(defaults, entry),
        })
        .collect();
    let ending = if lines.is_empty() { " no defaults" } else { "" };
    lines.insert(0, format!("Active, {}:{ending}", name(&defaults.profile)));
    lines.extend(
        defaults
            .disabled_by
            .iter()
            .map(|cause| format!("No default is applied, because of {cause}.")),
    );
    lines.extend(defaults.problems.iter().chain(&defaults.missing_profile).cloned());
    match project {
        Err(error) if !error.is::<NoProject>() => lines.push(format!("{error:#}")),
        _ => lines.extend(
            effects(session).into_iter().filter(|effect| !defaults.problems.contains(effect)),
        ),
    }
    lines
}

/// Notes on the surprising effects that the defaults would have on a call without arguments.
fn effects(session: &Session) -> Vec<String> {
    let Ok((mut request, _)) =
        request::resolve(session, ContextArgs::default(), Overrides::default())
    else {
        return Vec::new();
    };
    let mut effects = Vec::new();
    match request.backend {
        Backend::Auto => effects.extend(request.beyond_bridge(true).map(|need| {
            format!("Builds will use xcodebuild, since Xcode's bridge cannot honour {need}.")
        })),
        Backend::Xcode => request = request.fit_to_bridge(true),
        Backend::Cli => {}
    }
    [request.notes, effects].concat()
}

fn line(defaults: &Defaults, entry: &DefaultEntry) -> String {
    let value = if entry.key.is_path() {
        let moved = entry.key.names_project().then(|| defaults.project_path(entry).ok()).flatten();
        moved.unwrap_or_else(|| defaults.path(entry)).display().to_string()
    } else {
        entry.value.to_string()
    };
    format!(
        "  {}: {} ({})",
        entry.key,
        text::shorten(&value, MAX_VALUE_BYTES),
        defaults.origin(entry)
    )
}

fn name(profile: &Profile) -> String {
    profile.as_ref().map_or("the global profile".to_owned(), |name| format!("profile {name}"))
}

fn finish(lines: &[String]) -> String {
    text::shorten(&text::printable(lines.join("\n").trim_start()), MAX_BYTES).into_owned()
}
