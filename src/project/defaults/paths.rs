//! Paths as people write them in defaults.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use crate::apple::project_files::normalized;
use crate::os::cache;

/// Expands `~` and `file:` URLs. The result may be relative.
pub fn expand(written: &str) -> PathBuf {
    let Some(url) = written.strip_prefix("file:") else {
        return cache::expand_home(Path::new(written));
    };
    let path = url.strip_prefix("//localhost").or(url.strip_prefix("//"));
    OsString::from_vec(percent_encoding::percent_decode_str(path.unwrap_or(url)).collect()).into()
}

/// The canonical form of an absolute path whose end need not exist.
pub(super) fn real(path: &Path) -> PathBuf {
    let resolve =
        |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
    normalized(path.ancestors().find_map(resolve).as_deref().unwrap_or(path))
}

/// `path` relative to the folder `base`. Both are canonical.
pub(super) fn relative(path: &Path, base: &Path) -> String {
    let shared = path.iter().zip(base).take_while(|(a, b)| a == b).count();
    let up = base.iter().skip(shared).map(|_| "..".as_ref());
    let relative_path: PathBuf = up.chain(path.iter().skip(shared)).collect();
    match relative_path.to_string_lossy() {
        relative_path if relative_path.is_empty() => ".".to_owned(),
        relative_path if relative_path.starts_with('~') || relative_path.starts_with("file:") => {
            format!("./{relative_path}")
        }
        relative_path => relative_path.into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_urls_are_decoded() {
        for url in ["file:///a/My%20App", "file://localhost/a/My%20App", "file:/a/My App"] {
            assert_eq!(expand(url), Path::new("/a/My App"));
        }
    }

    #[test]
    fn a_relative_path_may_climb() {
        let relative_path = |path: &str| relative(Path::new(path), Path::new("/repo/ios"));
        assert_eq!(relative_path("/repo/ios/A.xcodeproj"), "A.xcodeproj");
        assert_eq!(relative_path("/repo/mac/A.xcodeproj"), "../mac/A.xcodeproj");
        assert_eq!(relative_path("/repo/ios"), ".");
        assert_eq!(relative_path("/repo/ios/~"), "./~");
    }
}
