//! A destination as a caller writes it.

use super::platform::Platform;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DestinationQuery<'a> {
    Mac,
    Catalyst,
    Specifier(Specifier<'a>),
    /// A device's name, its UDID or Xcode's title for it.
    Device(&'a str),
}

/// `xcodebuild`'s own form, such as `platform=iOS Simulator,name=iPhone 17`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Specifier<'a> {
    pub platform: Option<&'a str>,
    pub id: Option<&'a str>,
    pub name: Option<&'a str>,
    /// `None` for `OS=latest`.
    pub os: Option<&'a str>,
    pub is_latest_os: bool,
    pub arch: Option<&'a str>,
    /// Such as `variant` or `generic/platform`.
    pub has_other_fields: bool,
}

impl<'a> DestinationQuery<'a> {
    pub fn parse(text: &'a str) -> Self {
        let text = text.trim();
        let letters = text.to_lowercase().replace([' ', '-', '(', ')'], "");
        match letters.as_str() {
            "mymac" | "mac" | "macos" | "macosx" | "platform=macos" => Self::Mac,
            "catalyst" | "maccatalyst" | "mymacmaccatalyst" => Self::Catalyst,
            _ if text.contains('=') => Self::Specifier(Specifier::parse(text)),
            _ => Self::Device(text),
        }
    }
}

impl<'a> Specifier<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut specifier = Self::default();
        for field in text.split(',') {
            match field.trim().split_once('=').unwrap_or_default() {
                ("platform", platform) => specifier.platform = Some(platform),
                ("id", id) => specifier.id = Some(id),
                ("name", name) => specifier.name = Some(name),
                ("OS", "latest") => specifier.is_latest_os = true,
                ("OS", os) => specifier.os = Some(os),
                ("arch", arch) => specifier.arch = Some(arch),
                _ => specifier.has_other_fields = true,
            }
        }
        specifier
    }

    pub fn is_mac(&self) -> bool {
        self.platform.and_then(Platform::named) == Some(Platform::MacOs)
    }

    pub fn is_simulator(&self) -> bool {
        self.platform.is_some_and(|platform| platform.ends_with("Simulator"))
    }

    /// The UDID or title to look for among the simulators.
    pub fn simulator_query(&self) -> Option<String> {
        self.id.map(str::to_owned).or(self.title().filter(|_| self.is_simulator()))
    }

    /// The device's name, with its version if one is given, as Xcode's title has them.
    pub fn title(&self) -> Option<String> {
        Some(device_title(self.name?, self.os))
    }
}

/// As Xcode writes it: `iPhone 17 (27.0)`.
pub fn device_title(name: &str, os: Option<&str>) -> String {
    os.map_or(name.to_owned(), |os| format!("{name} ({os})"))
}

/// The name and version in `iPhone 17 (27.0)` or `iPhone 17 (27.0, UDID)`. `iPad (A16)` has no version.
pub fn split_title(title: &str) -> Option<(&str, &str)> {
    let (name, detail) = title.strip_suffix(')')?.rsplit_once(" (")?;
    let os = detail.split(',').next()?;
    os.chars().all(|c| c.is_ascii_digit() || c == '.').then_some((name, os))
}
