//! The device that a preview is drawn on, and how it relates to the title of a run destination.

use serde::{Deserialize, Serialize};

use crate::model::split_title;

/// Xcode's `renderedDestination`, which is also the form of `preferredRenderDestination`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Device {
    #[serde(skip_serializing_if = "Option::is_none")]
    identifier: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_model_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_version: Option<String>,
}

impl Device {
    /// The device that a title appears to name. `None` for a renamed simulator, whose model is unknown.
    pub fn from_title(title: &str) -> Option<Self> {
        let (name, version) = name_and_version(title);
        ["iPhone ", "iPad ", "Apple "].iter().any(|start| name.starts_with(start)).then(|| Self {
            identifier: None,
            device_model_name: Some(name.to_owned()),
            system_version: version.map(str::to_owned),
        })
    }

    /// Whether this has every field that `wanted` sets, which is Xcode's rule for a match.
    pub fn satisfies(&self, wanted: &Self) -> bool {
        [
            (&wanted.identifier, &self.identifier),
            (&wanted.device_model_name, &self.device_model_name),
            (&wanted.system_version, &self.system_version),
        ]
        .iter()
        .all(|(wanted, actual)| wanted.is_none() || wanted == actual)
    }

    /// Whether a destination's title names this device. The user may have added a suffix after the model.
    pub fn is_titled(&self, title: &str) -> bool {
        let (name, version) = name_and_version(title);
        let Some(model) = &self.device_model_name else {
            return false;
        };
        let Some(rest) = name.strip_prefix(model) else {
            return name.starts_with("My Mac") && model.contains("Mac");
        };
        let next = rest.split_whitespace().next().unwrap_or_default();
        // `26.4` and `26.4.1` are one runtime.
        let is_same_os = version.zip(self.system_version.as_deref()).is_none_or(|(one, other)| {
            one.split('.').zip(other.split('.')).all(|(one, other)| one == other)
        });
        is_same_os
            && !rest.starts_with(char::is_alphanumeric)
            && !["Pro", "Max", "Plus", "mini"].contains(&next)
    }
}

/// A year, as in `iPhone SE (2020)`, is part of the name.
fn name_and_version(title: &str) -> (&str, Option<&str>) {
    let split = split_title(title).filter(|(_, version)| version.contains('.'));
    split.map_or((title, None), |(name, version)| (name, Some(version)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_known_behind_a_suffix() {
        for (title, model, is_same) in [
            ("iPhone 17 (27.0)", "iPhone 17", true),
            ("iPhone 17 (26.5, 0000-1111)", "iPhone 17", false),
            ("iPad (A16)", "iPad (A16)", true),
            ("iPhone 17 Pro - agent 2", "iPhone 17 Pro", true),
            ("My Mac", "MacBook Pro", true),
            ("iPhone 17 Pro", "iPhone 17", false),
            ("iPhone 17e", "iPhone 17", false),
        ] {
            let device = Device {
                identifier: None,
                device_model_name: Some(model.to_owned()),
                system_version: Some("27.0.1".to_owned()),
            };
            assert_eq!(device.is_titled(title), is_same, "{title}");
        }
    }
}
