//! Finds the project that a path or a working directory stands for.

use std::cell::LazyCell;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::containers::{Candidate, Shortlist};
use super::preparation::Preparation;
use super::repository::checkout_root;
use crate::model::{Kind, Project};
use crate::os::{cache, file};
use crate::text;

/// A search that found nothing, as opposed to one that found too much.
#[derive(Debug, thiserror::Error)]
pub struct NoProject(PathBuf);

impl Project {
    /// `start` is a project, a workspace, a package, or a place to search from.
    pub fn find(start: &Path) -> Result<Self> {
        Ok(Self::find_with_reason(start)?.0)
    }

    /// As [`Self::find`], with why it beat other projects if that is not obvious.
    pub fn find_with_reason(start: &Path) -> Result<(Self, Option<&'static str>)> {
        if let Some(preparation) =
            (!start.exists()).then(|| Preparation::of_missing(start)).flatten()
        {
            return Err(preparation.into());
        }
        let start = start.canonicalize().with_context(|| {
            format!("Cannot open `{}`. Give the path of an .xcworkspace, an .xcodeproj or a package folder", start.display())
        })?;
        // The outermost, because every .xcodeproj holds a project.xcworkspace.
        if let Some(project) = start.ancestors().filter_map(Self::bundle).last() {
            return Ok((project, None));
        }
        let folder = if start.is_dir() { &start } else { start.parent().unwrap_or(&start) };
        if start.ends_with("Package.swift") {
            return Ok((Self { path: folder.to_owned(), kind: Kind::Package }, None));
        }
        // Every forwarded call comes through here, and most find their project without these.
        let checkout = LazyCell::new(|| checkout_root(folder));
        let home = LazyCell::new(cache::canonical_home);
        let is_too_wide = |folder: &Path| {
            folder.parent().is_none() || home.as_ref().is_some_and(|home| home.starts_with(folder))
        };
        for above in folder.ancestors() {
            let found = Shortlist::at(above);
            if !found.candidates.is_empty() {
                return single_project(found, above);
            }
            if Some(above) == *checkout || is_too_wide(above) {
                break;
            }
        }
        for top in
            [Some(folder), checkout.filter(|&checkout| checkout != folder)].into_iter().flatten()
        {
            let found = if is_too_wide(top) { Shortlist::default() } else { Shortlist::below(top) };
            if !found.candidates.is_empty() {
                return single_project(found, top);
            }
        }
        Err(NoProject(start).into())
    }

    /// The workspace or project at exactly this path.
    pub fn bundle(path: &Path) -> Option<Self> {
        Some(Self {
            kind: Kind::of_bundle(path)?,
            path: path.canonicalize().ok().filter(|path| path.is_dir())?,
        })
    }
}

fn single_project(found: Shortlist, searched: &Path) -> Result<(Project, Option<&'static str>)> {
    let Shortlist { mut candidates, reason } = found;
    candidates.sort_by(|a, b| a.path().cmp(b.path()));
    candidates.dedup_by(|a, b| a.path() == b.path());
    let paths = Vec::from_iter(candidates.iter().map(|each| each.path().display().to_string()));
    match candidates.pop().filter(|_| candidates.is_empty()) {
        Some(Candidate::Ready(project)) => return Ok((project, reason)),
        Some(Candidate::Ungenerated { preparation, .. }) => return Err(preparation.into()),
        None => {}
    }
    bail!(
        "Several projects are in {}: {}. Name one with `workspaceIdentifier` or `--project`.",
        searched.display(),
        text::list(&paths, 12)
    )
}

impl fmt::Display for NoProject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut paths = file::entries(&self.0);
        if let Some(incomplete) =
            paths.find(|path| Kind::of_bundle(path) == Some(Kind::Project) && !path.is_symlink())
        {
            write!(
                f,
                "{} has no project.pbxproj, so restore or generate that. ",
                incomplete.display()
            )?;
        }
        write!(
            f,
            "No .xcworkspace, .xcodeproj or Package.swift was found from {}. Give its path with `workspaceIdentifier` or `--project`.",
            self.0.display()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(layout: &[&str], start: &str) -> Result<String, String> {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        for path in layout.iter().chain(&[".git", start]) {
            std::fs::create_dir_all(top.join(path)).unwrap();
            if let Some((name, _)) = path.split_once(".xcodeproj") {
                std::fs::write(top.join(format!("{name}.xcodeproj/project.pbxproj")), "").unwrap();
            }
        }
        let shown = |text: String| text.replace(&format!("{}/", top.display()), "");
        Project::find(&top.join(start))
            .map(|project| shown(project.path.display().to_string()))
            .map_err(|error| shown(error.to_string()))
    }

    #[test]
    fn a_workspace_beats_a_project_which_beats_a_package() {
        assert_eq!(
            find(&["A.xcworkspace", "A.xcodeproj", "Package.swift"], "Sources/A").unwrap(),
            "A.xcworkspace"
        );
        assert_eq!(
            find(&["A.xcodeproj/project.xcworkspace", "Package.swift"], ".").unwrap(),
            "A.xcodeproj"
        );
        assert_eq!(
            find(&["A.xcworkspace"], "A.xcodeproj/project.xcworkspace").unwrap(),
            "A.xcodeproj"
        );
    }

    #[test]
    fn the_search_goes_down_past_what_is_not_ours() {
        let layout = [
            "apps/x/X.xcodeproj",
            "Pods/Pods.xcodeproj",
            "node_modules/n/N.xcodeproj",
            "other/.git",
            "other/O.xcodeproj",
            "Kit/Package.swift",
        ];
        assert_eq!(find(&layout, ".").unwrap(), "apps/x/X.xcodeproj");
        assert_eq!(find(&layout, "web/src").unwrap(), "apps/x/X.xcodeproj");
    }

    #[test]
    fn the_search_stops_at_the_checkout() {
        assert!(
            find(&["Outer.xcodeproj", "inner/.git"], "inner")
                .unwrap_err()
                .starts_with("No .xcworkspace")
        );
    }

    #[test]
    fn several_candidates_are_listed() {
        assert!(
            find(&["ios/A.xcworkspace", "mac/B.xcodeproj"], ".")
                .unwrap_err()
                .contains("ios/A.xcworkspace, mac/B.xcodeproj")
        );
    }
}
