//! Which of the history's jobs belong to the project being watched.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::jobs::{Job, Tone};
use crate::history::{self, JobEntry, State};
use crate::model::{Project, project_folder};
use crate::os::cache;
use crate::project::checkout_root;

/// The projects whose jobs are shown. The default is every project.
#[derive(Default)]
pub struct WatchScope {
    /// The canonical path being watched.
    start: Option<PathBuf>,
    is_covered: HashMap<PathBuf, bool>,
    discovered: OnceCell<Option<Project>>,
}

impl WatchScope {
    /// Watches `--project`, else the agent's folder, else the working directory.
    pub fn around(project: Option<&Path>, agent_folder: Option<PathBuf>) -> Result<Self> {
        let start = project.map(cache::expand_home).or(agent_folder).unwrap_or_else(|| ".".into());
        let start = start.canonicalize().with_context(|| {
            format!("Cannot open `{}`. Give `--project` a project or a folder", start.display())
        })?;
        Ok(Self { start: Some(start), ..Self::default() })
    }

    pub fn title(&self) -> String {
        let start = self.start.as_deref();
        start.map_or("every project".to_owned(), |start| start.display().to_string())
    }

    /// The entry as a job to show, unless it is outside the scope or gives no verdict on a project.
    pub fn job(&mut self, entry: JobEntry) -> Option<Job> {
        if !entry.operation.is_project_result() {
            return None;
        }
        let known = self.is_covered.get(&entry.project).copied();
        let is_covered = known.unwrap_or_else(|| self.covers(&entry.project));
        self.is_covered.insert(entry.project.clone(), is_covered);
        is_covered.then(|| Job { state: entry.state(), entry })
    }

    fn covers(&self, project: &Path) -> bool {
        let Some(start) = &self.start else {
            return true;
        };
        let (ours, theirs) = (project_folder(start), project_folder(project));
        if ours == theirs {
            // In one folder, a workspace matches the project of the same name, and the folder matches every
            // project.
            return ours == start || theirs == project || start.file_stem() == project.file_stem();
        }
        let is_nested = theirs.starts_with(ours) || ours.starts_with(theirs);
        match checkout_root(ours) {
            None => is_nested,
            // A worktree nested in the checkout is a separate copy of the code.
            Some(root) if !theirs.starts_with(root) || checkout_root(theirs) != Some(root) => false,
            // Searching is the slow part, so it comes last.
            Some(_) => {
                let search = || self.discovered.get_or_init(|| Project::find(start).ok());
                is_nested || search().iter().any(|found| found.folder() == theirs)
            }
        }
    }
}

/// The scope's jobs, kept current without reading an ended one twice.
pub struct JobFeed {
    scope: WatchScope,
    /// Jobs that have ended. Those outside the scope are `None`.
    settled: HashMap<u64, Option<Job>>,
    ids: Vec<u64>,
    open: Vec<Job>,
}

impl JobFeed {
    pub fn new(scope: WatchScope) -> Self {
        Self { scope, settled: HashMap::new(), ids: Vec::new(), open: Vec::new() }
    }

    /// All jobs, newest first, if they differ from last time.
    pub fn changed(&mut self) -> Option<Vec<Job>> {
        let ids = history::ids();
        let mut has_changed = ids != self.ids;
        if has_changed {
            self.settled.retain(|id, _| ids.contains(id));
            self.ids = ids;
        }
        let mut open = Vec::new();
        for &id in &self.ids {
            if let Some(settled) = self.settled.get_mut(&id) {
                // A passed job can become superseded without a new job appearing, so check it again.
                if let Some(job) = settled.as_mut().filter(|job| job.tone() == Tone::Good) {
                    job.state = job.entry.state();
                    has_changed |= job.state == State::Superseded;
                }
                continue;
            }
            match history::entry(id) {
                Some(entry) if entry.ending.is_some() => {
                    self.settled.insert(id, self.scope.job(entry));
                    has_changed = true;
                }
                entry => open.extend(entry.and_then(|entry| self.scope.job(entry))),
            }
        }
        if !has_changed && open == self.open {
            return None;
        }
        self.open.clone_from(&open);
        open.extend(self.settled.values().flatten().cloned());
        open.sort_by_key(|job| std::cmp::Reverse(job.id()));
        Some(open)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_covers_its_own_checkout_only() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let app = "repo/ios/Shop.xcodeproj";
        let worktree = "repo/.claude/worktrees/fix/ios/Shop.xcodeproj";
        let folders = [app, worktree, "repo/.git", "repo/docs", "repo/ios/Views"];
        for folder in folders.iter().chain(&["repo/.claude/worktrees/fix/.git"]) {
            std::fs::create_dir_all(top.join(folder)).unwrap();
        }
        std::fs::write(top.join(app).join("project.pbxproj"), "").unwrap();
        for (start, project, expected) in [
            ("repo", app, true),
            ("repo/ios/Views", app, true),
            ("repo/docs", app, true),
            ("", app, true),
            (app, "repo/ios/Shop.xcworkspace", true),
            (app, "repo/ios", true),
            (app, "repo/ios/Admin.xcodeproj", false),
            ("repo/ios", "repo/mac/Shop.xcodeproj", false),
            ("repo", worktree, false),
            ("repo/.claude/worktrees/fix", app, false),
            ("repo", "repo2/Shop.xcodeproj", false),
        ] {
            let scope = WatchScope::around(Some(&top.join(start)), None).unwrap();
            assert_eq!(scope.covers(&top.join(project)), expected, "{project} from {start}");
        }
    }
}
