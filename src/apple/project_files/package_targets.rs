//! Which target of a package a source file is in, by the literal parts of `Package.swift`.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::paths::normalized;
use crate::apple::swift_source::Source;
use crate::os::file::read_text;
use crate::text::pattern;

/// Where SwiftPM looks for the folder of a target that has no `path`.
const USUAL_FOLDERS: [&str; 6] = ["Tests", "Sources", "Source", "src", "srcs", "Plugins"];

#[derive(Debug, Default)]
pub struct PackageTargets {
    folder: PathBuf,
    targets: Vec<PackageTarget>,
    /// Whether some target's name or path is not written out, or another manifest may be used.
    is_computed: bool,
}

#[derive(Debug)]
struct PackageTarget {
    name: String,
    is_for_tests: bool,
    /// Folders and files.
    included: Vec<PathBuf>,
    excluded: Vec<PathBuf>,
}

/// What the files of a project say of one source file.
#[derive(Clone, Debug, PartialEq)]
pub enum Membership {
    TestTargets(Vec<String>),
    /// It is in another kind of target, or is left out on purpose.
    Elsewhere,
    NoTarget,
    Unknown,
}

impl PackageTargets {
    pub fn read(folder: &Path) -> Option<Self> {
        let mut package = Self::parse(&read_text(folder.join("Package.swift"))?, folder);
        let mut names = folder.read_dir().ok()?.flatten().map(|entry| entry.file_name());
        package.is_computed |=
            names.any(|name| name.to_string_lossy().starts_with("Package@swift"));
        Some(package)
    }

    fn parse(text: &str, folder: &Path) -> Self {
        static CALL: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"\.(testTarget|target|executableTarget|macro|plugin)[ \t]*\(")
        });
        let source = Source::new(text);
        let mut package = Self { folder: folder.to_owned(), ..Self::default() };
        let mut at = 0;
        while let Some(call) = CALL.find_at(&source.code, at) {
            let open = call.end() - 1;
            at = source.after_closing(open);
            match target(&source, open..at, call.as_str().starts_with(".testTarget"), folder) {
                Some(target) => package.targets.push(target),
                None => package.is_computed = true,
            }
        }
        package.is_computed |= package.targets.is_empty();
        package
    }

    /// Where the targets' files are. Some of these folders do not exist.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        let named = self.targets.iter().flat_map(|target| target.included.clone());
        named.chain(self.is_computed.then(|| self.folder.join("Sources")))
    }

    pub fn excludes(&self, file: &Path) -> bool {
        self.targets.iter().flat_map(|target| &target.excluded).any(|path| file.starts_with(path))
    }

    pub fn membership(&self, file: &Path) -> Membership {
        let holds = |paths: &[PathBuf]| paths.iter().any(|path| file.starts_with(path));
        let mut around = self.targets.iter().filter(|target| holds(&target.included)).peekable();
        if around.peek().is_some() {
            let own = around.find(|target| target.is_for_tests && !holds(&target.excluded));
            return own.map_or(Membership::Elsewhere, |own| {
                Membership::TestTargets(vec![own.name.clone()])
            });
        }
        if !self.is_computed {
            return Membership::NoTarget;
        }
        let inside =
            file.parent().and_then(|file| file.strip_prefix(self.folder.join("Tests")).ok());
        match inside.and_then(|inside| inside.iter().next()?.to_str()) {
            Some(usual) if usual.ends_with("Tests") => {
                Membership::TestTargets(vec![usual.to_owned()])
            }
            _ => Membership::Unknown,
        }
    }
}

/// `None` if its name or path is computed.
fn target(
    source: &Source,
    call: Range<usize>,
    is_for_tests: bool,
    folder: &Path,
) -> Option<PackageTarget> {
    let arguments = source.arguments(call);
    let value = |label: &str| {
        let found = arguments.iter().find(|(own, _)| source.code[own.clone()] == *label);
        found.map(|(_, value)| value.clone())
    };
    let literal = |value: Range<usize>| {
        source.string_after(value.start).filter(|_| source.code[value].trim().is_empty())
    };
    let name = literal(value("name")?)?;
    let roots = match value("path") {
        Some(path) => vec![normalized(&folder.join(literal(path)?))],
        None => USUAL_FOLDERS.iter().map(|usual| folder.join(usual).join(&name)).collect(),
    };
    let paths = |label: &str| {
        let texts = value(label)
            .into_iter()
            .flat_map(|value| source.text[value].split('"').skip(1).step_by(2));
        Vec::from_iter(
            texts.flat_map(|text| roots.iter().map(move |root| normalized(&root.join(text)))),
        )
    };
    let excluded = [paths("exclude"), paths("resources")].concat();
    let sources = paths("sources");
    let included = if sources.is_empty() { roots } else { [sources, excluded.clone()].concat() };
    Some(PackageTarget { name, is_for_tests, included, excluded })
}

#[cfg(test)]
mod tests {
    use super::Membership::*;
    use super::*;

    fn membership(manifest: &str, file: &str) -> Membership {
        PackageTargets::parse(manifest, Path::new("/p")).membership(&Path::new("/p").join(file))
    }

    #[test]
    fn a_file_is_in_the_target_whose_folder_holds_it() {
        let manifest = r#"targets: [.target(name: "Kit"), // .testTarget(name: "OldTests"),
            .testTarget(name: "KitTests", dependencies: [.target(name: "Kit"), .product(name: "A", package: "a")],
                exclude: ["Broken.swift"], resources: [.copy("Samples")]),
            .testTarget(name: "Slow", path: "./Checks/Slow")]"#;
        for (file, expected) in [
            ("Tests/KitTests/Deep/A.swift", TestTargets(vec!["KitTests".into()])),
            ("Checks/Slow/A.swift", TestTargets(vec!["Slow".into()])),
            ("Tests/KitTests/Broken.swift", Elsewhere),
            ("Tests/KitTests/Samples/A.swift", Elsewhere),
            ("Sources/Kit/A.swift", Elsewhere),
            ("Tests/OldTests/A.swift", NoTarget),
            ("Tests/Slow/A.swift", NoTarget),
        ] {
            assert_eq!(membership(manifest, file), expected, "{file}");
        }
    }

    #[test]
    fn a_computed_target_may_hold_any_file() {
        for name in [r#""\($0)Tests""#, r#""Kit" + suffix"#] {
            let manifest = format!(r#".target(name: "Kit"), .testTarget(name: {name})"#);
            assert_eq!(
                membership(&manifest, "Tests/ATests/A.swift"),
                TestTargets(vec!["ATests".into()])
            );
            assert_eq!(membership(&manifest, "Checks/A.swift"), Unknown);
        }
    }
}
