//! A call's arguments with the defaults applied.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::model::Project;
use crate::project::choice::Purpose;
use crate::session::Backend;

/// A value, and whether it came from the call or a default. Xcode's selection is restored afterwards only for
/// a call's value.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub value: String,
    pub from_call: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub project: Project,
    /// Whether the project came from a search that no argument of this call directed.
    pub inferred: bool,
    /// Xcode's own id for the project, when the call named it that way.
    pub workspace_id: Option<String>,
    /// Whether the call named an app, but its tests belong to this local package.
    pub is_local_package: bool,
    /// What a scheme is chosen for, when none is named.
    pub purpose: Purpose,
    pub scheme: Option<Choice>,
    pub plan: Option<Choice>,
    /// A device name, a UDID or Xcode's title for it.
    pub destination: Option<Choice>,
    /// The simulator name to use if `destination` is a default `simulatorId` that this Mac lacks.
    pub fallback_simulator: Option<String>,
    /// Whether `destination` is a physical device's id, which cannot be matched to Xcode's destination
    /// titles.
    pub is_device_id: bool,
    /// Such as `macOS`, `iOS` or `iOS Simulator`. It narrows the destination.
    pub platform: Option<String>,
    pub use_latest_os: Option<bool>,
    pub arch: Option<String>,
    pub configuration: Option<Choice>,
    pub derived_data: Option<PathBuf>,
    /// The default `extraArgs`, followed by the call's.
    pub extra_args: Vec<String>,
    /// Only the call's `extraArgs`.
    pub own_extra_args: Vec<String>,
    pub prefer_xcodebuild: bool,
    pub backend: Backend,
    pub time_limit: Option<Duration>,
    pub suppress_warnings: bool,
    /// Sentences for the report, such as why a default could not take effect.
    pub notes: Vec<String>,
}

impl Request {
    /// Runs `work`, which reads the project's files, off the runtime's thread.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(Self) -> T + Send + 'static,
    ) -> Result<T> {
        let request = self.clone();
        Ok(tokio::task::spawn_blocking(move || work(request)).await?)
    }

    /// A note for an `error` that quotes a default, since the caller never gave that value.
    pub fn blame_default(&self, error: &str) -> Option<String> {
        let choices = [&self.scheme, &self.plan, &self.destination, &self.configuration];
        let defaults = choices.into_iter().flatten().filter(|choice| !choice.from_call);
        let named = defaults
            .map(|choice| format!("`{}`", choice.value))
            .find(|quoted| error.contains(quoted))?;
        Some(format!(
            "{named} is a default, from the config file, the environment or this session."
        ))
    }
}

/// `00008140-000A1B2C3D4E5F60`, or 40 digits on older devices. A simulator's is a UUID.
pub fn is_hardware_udid(text: &str) -> bool {
    let lengths: Vec<usize> = text.split('-').map(str::len).collect();
    matches!(lengths[..], [8, 16] | [40]) && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
}

/// False for a default, and where there is no choice.
pub fn is_from_call(choice: &Option<Choice>) -> bool {
    choice.as_ref().is_some_and(|choice| choice.from_call)
}
