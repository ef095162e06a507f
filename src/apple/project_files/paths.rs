//! Paths as project files write them.

use std::path::{Component, Path, PathBuf};

/// Resolves `.` and `..` as Xcode does, without following links.
pub fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for step in path.components() {
        match step {
            Component::ParentDir => drop(normal.pop()),
            Component::CurDir => {}
            step => normal.push(step),
        }
    }
    normal
}
