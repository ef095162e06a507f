//! Apple's operating systems and their versions.

/// In order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Platform {
    Ios,
    MacOs,
    TvOs,
    VisionOs,
    WatchOs,
    /// Only a package is for Catalyst alone. Elsewhere it is a variant of the Mac, so [`Self::ALL`] lacks it.
    MacCatalyst,
}

/// Major, minor and patch. A part that is missing or no number is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct OsVersion([u32; 3]);

impl Platform {
    pub const ALL: [Self; 5] = [Self::Ios, Self::MacOs, Self::TvOs, Self::VisionOs, Self::WatchOs];

    /// Takes `iOS`, `iOS Simulator`, an SDK such as `iphoneos26.0`, or `com.apple.platform.iphoneos`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim().trim_start_matches("com.apple.platform.").to_lowercase();
        let name = name.trim_end_matches(|c: char| !c.is_alphabetic());
        Some(match name.trim_end_matches("simulator").trim_end() {
            "ios" | "ipados" | "iphone" | "iphoneos" => Self::Ios,
            "mac" | "macos" | "macosx" => Self::MacOs,
            "tvos" | "appletv" | "appletvos" => Self::TvOs,
            "visionos" | "xr" | "xros" => Self::VisionOs,
            "watch" | "watchos" => Self::WatchOs,
            _ => return None,
        })
    }

    /// As `xcodebuild` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ios => "iOS",
            Self::MacOs => "macOS",
            Self::TvOs => "tvOS",
            Self::VisionOs => "visionOS",
            Self::WatchOs => "watchOS",
            Self::MacCatalyst => "Mac Catalyst",
        }
    }

    /// The build setting that holds the oldest supported version.
    pub fn deployment_setting(self) -> &'static str {
        match self {
            Self::Ios | Self::MacCatalyst => "IPHONEOS_DEPLOYMENT_TARGET",
            Self::MacOs => "MACOSX_DEPLOYMENT_TARGET",
            Self::TvOs => "TVOS_DEPLOYMENT_TARGET",
            Self::VisionOs => "XROS_DEPLOYMENT_TARGET",
            Self::WatchOs => "WATCHOS_DEPLOYMENT_TARGET",
        }
    }
}

impl OsVersion {
    pub fn parse(text: &str) -> Self {
        let mut parts = text.trim().split('.').map(|part| part.parse().unwrap_or(0));
        Self([(); 3].map(|()| parts.next().unwrap_or(0)))
    }

    /// A simulator runtime's id has no patch level, so it can be compared only with this.
    pub fn without_patch(self) -> Self {
        Self([self.0[0], self.0[1], 0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_platform_has_many_names() {
        for name in ["iOS", "iOS Simulator", "iphonesimulator26.0", "com.apple.platform.iphoneos"] {
            assert_eq!(Platform::named(name), Some(Platform::Ios), "{name}");
        }
        assert_eq!(Platform::named("Mac Catalyst"), None);
        for platform in Platform::ALL {
            assert_eq!(Platform::named(platform.name()), Some(platform));
        }
    }

    #[test]
    fn versions_compare_by_number() {
        assert!(OsVersion::parse("18.10") > OsVersion::parse("18.9.1"));
        assert_eq!(OsVersion::parse("26.0.1").without_patch(), OsVersion::parse("26"));
    }
}
