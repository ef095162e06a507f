//! Apple's command-line tools and the files they leave.

pub mod crash_report;
pub mod derived_data;
pub mod devicectl;
pub mod project_files;
pub mod simctl;
pub mod swift;
pub mod swift_source;
mod toolchain;
pub mod xcodebuild;
pub mod xcresult;

use std::path::{Path, PathBuf};

pub use toolchain::Toolchain;

/// Apple's files count seconds from 2001. This is that moment in Unix seconds.
pub const APPLE_EPOCH: f64 = 978_307_200.0;

/// The canonical path of a project, since Xcode may list it through a link or by a file inside it.
pub fn canonical_project(path: &Path) -> PathBuf {
    let is_in_project = path.parent().and_then(Path::extension) == Some("xcodeproj".as_ref());
    let levels = if path.ends_with(".swiftpm/xcode/package.xcworkspace") {
        3
    } else {
        usize::from(is_in_project || path.ends_with("Package.swift"))
    };
    let outer = path.ancestors().nth(levels).unwrap_or(path);
    outer.canonicalize().unwrap_or_else(|_| outer.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inner_paths_stand_for_their_project() {
        for (inner, project) in [
            ("/none/Kit/Package.swift", "/none/Kit"),
            ("/none/A.xcodeproj/project.xcworkspace/", "/none/A.xcodeproj"),
        ] {
            assert_eq!(canonical_project(inner.as_ref()), Path::new(project));
        }
    }
}
