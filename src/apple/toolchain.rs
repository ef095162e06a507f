//! Finds Apple's tools and gives each of them the same developer directory.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio::process::Command;

use crate::os::{cache, file, find_program};

/// The link that `xcode-select` maintains, then its older place. Reading it saves launching that tool.
const SELECTED_XCODE: [&str; 2] = ["var/select/developer_dir", "var/db/xcode_select_link"];

#[derive(Clone, Debug, Default)]
pub struct Toolchain {
    chosen_developer_dir: Option<PathBuf>,
}

impl Toolchain {
    pub fn new(developer_dir: Option<PathBuf>) -> Self {
        let inherited = || std::env::var_os("DEVELOPER_DIR").filter(|dir| !dir.is_empty());
        let chosen = developer_dir.or_else(|| inherited().map(PathBuf::from));
        // Children run in other folders, where a relative path would mean something else.
        Self { chosen_developer_dir: chosen.map(|dir| std::path::absolute(&dir).unwrap_or(dir)) }
    }

    /// The developer directory that children use, when it can be told without launching one.
    pub fn developer_dir(&self) -> Option<PathBuf> {
        self.chosen_developer_dir.clone().or_else(|| selected_xcode(Path::new("/")))
    }

    /// Differs between Xcode installations and changes when one is updated in place.
    pub fn fingerprint(&self) -> String {
        let stamped = |path: PathBuf| (path.clone(), file::modified(path));
        let developer_dir = self.developer_dir().map(|dir| {
            let version =
                ["../version.plist", "Contents/version.plist"].map(|file| stamped(dir.join(file)));
            (dir, version)
        });
        cache::name_for((find_program("xcrun").map(stamped), developer_dir))
    }

    pub fn command(&self, program: &str) -> Result<Command> {
        let path = find_program(program).with_context(|| {
            format!("`{program}` is not on PATH or in /usr/bin. Install Xcode, or use `--host` to reach a Mac that has it")
        })?;
        Ok(self.command_at(&path))
    }

    /// As [`Self::command`], for a program whose path is known.
    pub fn command_at(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        if let Some(dir) = &self.chosen_developer_dir {
            command.env("DEVELOPER_DIR", dir);
        }
        command
    }

    pub fn xcrun<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Result<Command> {
        let mut command = self.command("xcrun")?;
        command.args(args);
        Ok(command)
    }
}

fn selected_xcode(root: &Path) -> Option<PathBuf> {
    SELECTED_XCODE.iter().find_map(|link| root.join(link).read_link().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newer_link_of_xcode_select_wins() {
        let root = tempfile::tempdir().unwrap();
        for (link, xcode) in
            [("var/db/xcode_select_link", "/Old"), ("var/select/developer_dir", "/New")]
        {
            let link = root.path().join(link);
            std::fs::create_dir_all(link.parent().unwrap()).unwrap();
            std::os::unix::fs::symlink(xcode, link).unwrap();
            assert_eq!(selected_xcode(root.path()), Some(xcode.into()));
        }
    }
}
