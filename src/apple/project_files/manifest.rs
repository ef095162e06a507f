//! `Package.swift`. It is a program that takes seconds to run, so only its literal parts are read.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::imports;
use crate::os::file::read_text;

use crate::apple::swift_source;
use crate::model::Platform;
use crate::text::pattern;

static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    let calls = "Package|testTarget|library|executable|iOS|macOS|macCatalyst|tvOS|visionOS|watchOS";
    pattern(&format!(r#"(?-u:\b)({calls})[ \t]*\([ \t\r\n]*(?:name:[ \t\r\n]*"([^"\\]+)")?"#))
});

#[derive(Clone, Debug, Default)]
pub struct Manifest {
    pub folder: PathBuf,
    pub name: Option<String>,
    pub products: Vec<String>,
    /// The platforms for which it names an oldest version.
    platforms: Vec<Platform>,
    /// A name that the manifest computes is `None`.
    test_targets: Vec<Option<String>>,
}

impl Manifest {
    pub fn read(folder: &Path) -> Option<Self> {
        Some(Self::parse(&read_text(folder.join("Package.swift"))?, folder))
    }

    /// As [`Self::read`], but corrects the platforms by what the sources import, so it reads many files.
    pub fn read_with_imports(folder: &Path) -> Option<Self> {
        let mut manifest = Self::read(folder)?;
        if manifest.simulated_platform().is_none()
            && let Some(required) = imports::required_platform(folder)
        {
            manifest.platforms.retain(|&declared| declared != Platform::MacOs);
            if manifest.platforms.is_empty() || required != Platform::Ios {
                manifest.platforms = vec![required];
            }
        }
        Some(manifest)
    }

    fn parse(text: &str, folder: &Path) -> Self {
        let mut manifest = Self { folder: folder.to_owned(), ..Self::default() };
        for found in DECLARATION.captures_iter(&swift_source::without_comments(text)) {
            let name = found.get(2).map(|name| name.as_str().to_owned());
            match &found[1] {
                "Package" => manifest.name = manifest.name.or(name),
                "testTarget" => manifest.test_targets.push(name),
                "library" | "executable" => manifest.products.extend(name),
                "macCatalyst" => manifest.platforms.push(Platform::MacCatalyst),
                platform => manifest.platforms.extend(Platform::named(platform)),
            }
        }
        manifest
    }

    /// The platform to simulate for a package that declares some platforms and not macOS.
    pub fn simulated_platform(&self) -> Option<Platform> {
        self.platforms.iter().copied().min().filter(|_| !self.platforms.contains(&Platform::MacOs))
    }

    pub fn has_tests(&self) -> bool {
        !self.test_targets.is_empty()
    }

    /// The test targets whose names are written out.
    pub fn test_targets(&self) -> impl Iterator<Item = &String> {
        self.test_targets.iter().flatten()
    }

    pub fn may_have_test_target(&self, name: &str) -> bool {
        self.test_targets.iter().any(|target| target.as_ref().is_none_or(|target| target == name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Manifest {
        Manifest::parse(text, Path::new("/"))
    }

    #[test]
    fn only_a_declared_platform_counts() {
        for (text, platform) in [
            ("platforms: [.iOS(.v15)]", Some("iOS")),
            ("let all: [SupportedPlatform] = [.watchOS(\"9\"), .tvOS (.v15)]", Some("tvOS")),
            ("platforms: [.iOS(.v15), .macOS(.v12)]", None),
            ("platforms: [.iOS(.v15), // .macOS(.v12)\n]", Some("iOS")),
            ("platforms: [.iOS(.v15) /* , .macOS(.v12) */]", Some("iOS")),
            ("[.iOS(.v15)], .when(platforms: [.macOS])\n#if os(macOS)", Some("iOS")),
            ("url: \"https://a.b/*\", platforms: [.iOS(.v15), .macOS(.v12)]", None),
            (".when(platforms: [.iOS])", None),
        ] {
            assert_eq!(parse(text).simulated_platform().map(Platform::name), platform, "{text}");
        }
    }

    #[test]
    fn a_computed_test_target_may_have_any_name() {
        let literal =
            parse("Package(\r\n name: \"Kit\", targets: [.testTarget(name: \"KitTests\")])");
        assert_eq!(literal.name.as_deref(), Some("Kit"));
        assert!(literal.may_have_test_target("KitTests") && !literal.may_have_test_target("Other"));
        let computed = parse(r#"names.map { .testTarget(name: "\($0)Tests") }"#);
        assert!(computed.has_tests() && computed.may_have_test_target("Other"));
        assert_eq!(computed.test_targets().count(), 0);
    }
}
