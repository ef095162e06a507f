//! The list of physical devices, and which of them a name means.

use anyhow::{Result, bail};
use serde_json::Value;

use super::problem::Problem;
use crate::model::{OsVersion, device_title};
use crate::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PhysicalDevice {
    pub udid: String,
    /// `devicectl`'s own id, which its table shows and `xcodebuild` does not take.
    identifier: Option<String>,
    pub name: String,
    /// `iOS`, `tvOS`, `watchOS` or `visionOS`.
    pub platform: String,
    pub os: Option<String>,
    pub problem: Option<Problem>,
}

/// Reads the `result` of `devicectl list devices`, without the simulators that Xcode 27 lists too.
pub fn parse_devices(result: &Value) -> Vec<PhysicalDevice> {
    result["devices"].as_array().into_iter().flatten().filter_map(PhysicalDevice::parse).collect()
}

/// The device that `wanted` means: a UDID, a name, or a name with its version in brackets.
/// Fails with the remedy if that device is not ready to run apps.
pub fn resolve(mut devices: Vec<PhysicalDevice>, wanted: &str) -> Result<Option<PhysicalDevice>> {
    let typed = as_typed(wanted);
    devices.retain(|device| {
        let names = [Some(&device.udid), device.identifier.as_ref(), Some(&device.name)];
        names.into_iter().flatten().chain([&device.title()]).any(|name| as_typed(name) == typed)
    });
    // A replaced phone stays listed, often under the name of the new one.
    let is_reachable = |device: &PhysicalDevice| device.problem != Some(Problem::Unreachable);
    if devices.iter().any(is_reachable) {
        devices.retain(is_reachable);
        if devices.len() > 1 {
            let all = Vec::from_iter(devices.iter().map(PhysicalDevice::describe));
            bail!(
                "Several devices are called `{wanted}`. Name one by its UDID: {}.",
                all.join(", ")
            );
        }
    }
    devices.into_iter().next().map(|device| device.ensure_ready().map(|()| device)).transpose()
}

/// Device names hold curly apostrophes and no-break spaces, which nobody types.
fn as_typed(name: &str) -> String {
    let words = Vec::from_iter(name.split_whitespace());
    let name = words.join(" ").replace('’', "'").to_lowercase();
    unicode_normalization::UnicodeNormalization::nfc(name.as_str()).collect()
}

impl PhysicalDevice {
    fn parse(device: &Value) -> Option<Self> {
        // Version 5 of the format has `properties`, and deprecates the fields of version 2.
        let field =
            |new: &str, old: &str| device["properties"].pointer(new).or(device.pointer(old));
        let text = |new: &str, old: &str| field(new, old).and_then(Value::as_str);
        if text("/hardware/reality", "/hardwareProperties/reality") == Some("simulated") {
            return None;
        }
        let developer_mode =
            field("/state/developerModeStatus", "/deviceProperties/developerModeStatus");
        let problem = if text("/connection/pairingState", "/connectionProperties/pairingState")
            == Some("unpaired")
        {
            Some(Problem::Unpaired)
        } else if text("/connection/state", "/connectionProperties/tunnelState")
            == Some("unavailable")
        {
            Some(Problem::Unreachable)
        } else if developer_mode
            .is_some_and(|mode| mode == "disabled" || mode.get("disabled").is_some())
        {
            Some(Problem::DeveloperModeOff)
        } else {
            None
        };
        let identifier = device["identifier"].as_str();
        let udid = text("/hardware/udid", "/hardwareProperties/udid").or(identifier)?;
        let name = text("/state/name", "/deviceProperties/name").unwrap_or(udid);
        Some(Self {
            udid: udid.to_owned(),
            identifier: identifier.map(str::to_owned),
            name: text::printable(name).replace('\n', " "),
            platform: text("/hardware/platform", "/hardwareProperties/platform")
                .unwrap_or("iOS")
                .replace("xrOS", "visionOS"),
            os: text("/software/osVersionNumber/stringValue", "/deviceProperties/osVersionNumber")
                .map(str::to_owned),
            problem,
        })
    }

    /// `Dev’s iPhone (27.0)`.
    pub fn title(&self) -> String {
        device_title(&self.name, self.os.as_deref())
    }

    /// The title and UDID, and what keeps apps from running on it.
    pub fn describe(&self) -> String {
        let problem =
            self.problem.map_or(String::new(), |problem| format!(": {}", problem.label()));
        format!("{} {}{problem}", self.title(), self.udid)
    }

    fn ensure_ready(&self) -> Result<()> {
        let os = self.os.as_deref().map(OsVersion::parse);
        if self.platform == "iOS" && os.is_some_and(|os| os < OsVersion::parse("17")) {
            bail!(
                "`devicectl` needs iOS 17 or later, so {} can run apps only through Xcode.",
                self.title()
            );
        }
        match self.problem {
            Some(problem) => {
                bail!("Cannot run on {}. {}", self.describe(), problem.remedy(&self.udid))
            }
            None => Ok(()),
        }
    }
}
