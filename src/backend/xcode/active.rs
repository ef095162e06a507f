//! The scheme, plan and destination that Xcode has selected.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::bridge::payload::{Destinations, Plans, Schemes};
use crate::bridge::{self, Silence, Workspace};

pub const LIST_DESTINATIONS: &str = "XcodeListRunDestinations";

/// What Xcode has selected. Xcode 26 does not report it, so every field is then `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Active {
    #[serde(rename = "activeSchemeName")]
    pub scheme: Option<String>,
    #[serde(rename = "activeTestPlanName")]
    pub plan: Option<String>,
    #[serde(rename = "activeDestinationDisplayTitle")]
    pub destination: Option<String>,
}

/// Whether the test plan matters to an operation. If not, the call that reads it is skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanUse {
    WithPlan,
    WithoutPlan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToolbarSetting {
    Scheme,
    Plan,
    Destination,
}

/// Lists the destinations. Xcode can take minutes for that, so on a timeout only the active scheme is
/// returned.
pub async fn destinations_or_scheme(workspace: &Workspace) -> Result<Destinations, bridge::Error> {
    match workspace.call(LIST_DESTINATIONS, json!({})).await {
        Err(bridge::Error::Silent { cause: Silence::Slow, .. }) => scheme_only(workspace).await,
        listed => listed,
    }
}

/// A list that names the active scheme and no destination.
pub async fn scheme_only(workspace: &Workspace) -> Result<Destinations, bridge::Error> {
    let schemes: Schemes = workspace.call("XcodeListSchemes", json!({})).await?;
    Ok(Destinations { active_scheme_name: schemes.active_scheme_name, ..Destinations::default() })
}

impl Active {
    pub async fn read(workspace: &Workspace, plan_use: PlanUse) -> Result<Self, bridge::Error> {
        Self::complete(workspace, &destinations_or_scheme(workspace).await?, plan_use).await
    }

    /// Adds the plan to the scheme and destination that `destinations` names.
    pub async fn complete(
        workspace: &Workspace,
        destinations: &Destinations,
        plan_use: PlanUse,
    ) -> Result<Self, bridge::Error> {
        let mut active = Self {
            scheme: destinations.active_scheme_name.clone(),
            plan: None,
            destination: destinations.active_destination_display_title.clone(),
        };
        if plan_use == PlanUse::WithPlan && active.scheme.is_some() {
            match workspace.call::<Plans>("XcodeListTestPlans", json!({})).await {
                Ok(plans) => active.plan = plans.active_test_plan_name,
                // A scheme with nothing to test may refuse to list plans.
                Err(bridge::Error::Refused(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(active)
    }

    pub fn get(&self, setting: ToolbarSetting) -> Option<&str> {
        match setting {
            ToolbarSetting::Scheme => self.scheme.as_deref(),
            ToolbarSetting::Plan => self.plan.as_deref(),
            ToolbarSetting::Destination => self.destination.as_deref(),
        }
    }

    pub fn drift(&self, after: &Self) -> Vec<String> {
        let changed = ToolbarSetting::ALL
            .into_iter()
            .filter(|&setting| self.get(setting) != after.get(setting));
        let name =
            |value: Option<&str>| value.map_or("none".to_owned(), |value| format!("`{value}`"));
        changed
            .map(|setting| {
                format!(
                    "the {} changed from {} to {} during the run",
                    setting.name(),
                    name(self.get(setting)),
                    name(after.get(setting))
                )
            })
            .collect()
    }
}

impl ToolbarSetting {
    pub const ALL: [Self; 3] = [Self::Scheme, Self::Plan, Self::Destination];

    /// Selects `value`, and returns the part of the new selection that Xcode's reply includes.
    pub async fn switch(self, workspace: &Workspace, value: &str) -> Result<Active, bridge::Error> {
        let (tool, argument) = match self {
            Self::Scheme => ("XcodeSwitchScheme", "schemeName"),
            Self::Plan => ("XcodeSwitchTestPlan", "testPlanName"),
            Self::Destination => ("XcodeSwitchRunDestination", "displayTitle"),
        };
        workspace.call(tool, json!({argument: value})).await
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Scheme => "scheme",
            Self::Plan => "test plan",
            Self::Destination => "destination",
        }
    }
}
