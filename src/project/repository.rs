//! The Git checkout around a project.

use std::path::Path;

use crate::os::{cache, file};

/// The top of the repository or worktree that holds `path`.
pub fn checkout_root(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// As [`checkout_root`], ignoring a repository of dotfiles in the home folder.
pub fn project_checkout(path: &Path) -> Option<&Path> {
    checkout_root(path).filter(|&root| Some(root) != cache::canonical_home().as_deref())
}

/// Whether the repository of `checkout` has other checkouts, which an agent may have moved to.
pub fn has_linked_worktrees(checkout: &Path) -> bool {
    let git = checkout.join(".git");
    match file::read_to_string(&git) {
        // A submodule has such a file too, but it points into `modules`.
        Ok(link) => {
            Path::new(link.trim()).parent().is_some_and(|folder| folder.ends_with("worktrees"))
        }
        Err(_) => {
            git.join("worktrees").read_dir().is_ok_and(|mut worktrees| worktrees.next().is_some())
        }
    }
}

pub fn is_linked_worktree(checkout: &Path) -> bool {
    checkout.join(".git").is_file() && has_linked_worktrees(checkout)
}
