//! The arguments of the four tools. Each comment here is sent in `tools/list`.

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::project::defaults::{Key, Values};
use crate::tools::variables;

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SetArgs {
    /// An .xcworkspace
    workspace_path: Option<String>,
    /// An .xcodeproj or package folder
    project_path: Option<String>,
    /// Scheme to use
    scheme: Option<String>,
    /// Test plan to run
    test_plan: Option<String>,
    /// Such as Release
    configuration: Option<String>,
    /// UDID
    simulator_id: Option<String>,
    /// Such as iPhone 17
    simulator_name: Option<String>,
    /// Such as watchOS Simulator
    simulator_platform: Option<String>,
    /// UDID of a real device
    device_id: Option<String>,
    /// Such as macOS or iOS
    platform: Option<String>,
    /// Newest runtime with that name
    #[serde(rename = "useLatestOS")]
    use_latest_os: Option<bool>,
    /// Such as arm64
    arch: Option<String>,
    /// Folder for build products
    derived_data_path: Option<String>,
    /// Do not use Xcode's bridge
    prefer_xcodebuild: Option<bool>,
    /// For xcodebuild or swift
    extra_args: Option<Vec<String>>,
    /// Only count warnings
    suppress_warnings: Option<bool>,
    /// Pass despite skipped tests
    allow_skipped: Option<bool>,
    /// App to launch or stop
    bundle_id: Option<String>,
    /// For the launched app
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    #[serde(default, deserialize_with = "variables::deserialize_map")]
    #[serde(skip_serializing_if = "Option::is_none")]
    env: Option<BTreeMap<String, String>>,
    /// Patch this profile and make it active
    pub(super) profile: Option<String>,
    /// Create the profile
    #[serde(default)]
    pub(super) create_if_not_exists: bool,
    /// Save in the project's config file
    #[serde(default)]
    pub(super) persist: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ShowArgs {}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ClearArgs {
    /// Default: the whole profile
    pub(super) keys: Option<Vec<String>>,
    /// Default: the active one
    pub(super) profile: Option<String>,
    /// Every profile
    #[serde(default)]
    pub(super) all: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct UseProfileArgs {
    /// Its name
    pub(super) profile: Option<String>,
    /// Use no named profile
    #[serde(default)]
    pub(super) global: bool,
    /// Save the choice in the project's config file
    #[serde(default)]
    pub(super) persist: bool,
}

impl SetArgs {
    /// The keys that were given, checked.
    pub(super) fn values(&self) -> Result<Values> {
        let mut given = serde_json::to_value(self)?;
        let mut values = Values::new();
        for key in Key::ALL {
            if let Some(value) = serde_json::from_value(given[key.name()].take())? {
                values.extend(key.accept(value)?.map(|value| (key, value)));
            }
        }
        Ok(values)
    }
}
