//! Where a project's tests are, when its main scheme does not have them.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::catalog::Catalog;
use super::decision::{Decision, MOST_LISTED, Purpose, Subject};
use super::product::Candidates;
use super::scheme_info::SchemeInfo;
use crate::apple::project_files::{self, Manifest, Product};
use crate::model::{Kind, Platform};
use crate::project::{containers, names};
use crate::text;

struct LocalPackage {
    manifest: Manifest,
    /// Whether the container refers to it, or to a folder that holds it.
    is_used: bool,
}

impl Catalog {
    /// For a call that names no test.
    pub(super) fn choose_tests(&self, platform: Option<Platform>) -> Result<Decision> {
        let mut product = self.choose_product(&Purpose::Test(Vec::new()), platform);
        if product.prefer(|entry| entry.has_tests != Some(false), "it is the one with tests")
            || product.entries.is_empty()
        {
            return product.decide();
        }
        let untested = match product.entries.as_slice() {
            [entry] => Some(entry.name.as_str()),
            _ => None,
        };
        let lack = untested
            .map_or("no app has tests".to_owned(), |name| format!("scheme {name} has no tests"));
        let packages = self.tested_packages();
        let wrapped = packages.iter().find(|package| self.is_wrapper_of(package));
        let dedicated = self.dedicated_test_scheme(untested, platform, &lack);
        // A scheme that Xcode makes up runs one test target, where `swift` runs them all.
        let is_for_swift =
            wrapped.is_some_and(|package| package.manifest.simulated_platform().is_none());
        if let [entry] = dedicated.entries.as_slice()
            && (entry.has_file || !is_for_swift)
        {
            return dedicated.decide();
        }
        let is_only_place = packages.len() == 1
            && self.entries.iter().all(|entry| !entry.has_file || entry.test_targets.is_empty());
        match wrapped.or(packages.first().filter(|package| package.is_used && is_only_place)) {
            Some(package) => Ok(package_choice(&package.manifest.folder, lack)),
            None => Err(self.no_tests(untested, &packages)),
        }
    }

    /// For a call that names tests in these `targets`.
    pub(super) fn choose_for_targets(
        &self,
        targets: &[String],
        platform: Option<Platform>,
    ) -> Result<Decision> {
        let holds =
            |entry: &&SchemeInfo| targets.iter().all(|target| entry.test_targets.contains(target));
        let product = self.choose_product(&Purpose::Test(targets.to_vec()), platform);
        if let [entry] = product.entries.as_slice()
            && holds(entry)
        {
            return product.decide();
        }
        let reason = format!("it has {}", text::list(targets, 3));
        let package = self.package_with(targets);
        let is_for_swift =
            package.as_ref().is_some_and(|package| package.simulated_platform().is_none());
        let holders =
            self.entries.iter().filter(holds).filter(|entry| entry.has_file || !is_for_swift);
        let mut holders = Candidates::new(self, holders, &reason)
            .narrow(&Purpose::Test(targets.to_vec()), platform);
        holders.prefer(|entry| targets.contains(&entry.name), &reason);
        holders.reason.clone_from(&reason);
        match (holders.entries.len(), package) {
            (1, _) | (2.., None) => holders.decide(),
            (_, Some(package)) => Ok(package_choice(&package.folder, reason)),
            (0, None) => product.decide(),
        }
    }

    /// The local package to run `targets` in, when they are its tests and `scheme` does not run them.
    pub fn package_instead_of(&self, scheme: &str, targets: &[String]) -> Option<Decision> {
        let tested =
            self.entry(scheme).map(|entry| entry.test_targets.as_slice()).unwrap_or_default();
        if targets.iter().all(|target| tested.contains(target)) {
            return None;
        }
        let reason = format!("it has {}, which scheme {scheme} lacks", text::list(targets, 3));
        Some(package_choice(&self.package_with(targets)?.folder, reason))
    }

    /// Fails, naming where the tests are, when the files show that `scheme` lacks them.
    pub fn check_has_tests(&self, scheme: &str, targets: &[String]) -> Result<()> {
        let Some(entry) =
            self.entry(scheme).filter(|entry| entry.has_file && entry.has_tests.is_some())
        else {
            return Ok(());
        };
        match self.package_instead_of(scheme, targets) {
            Some(package) => package.require_scheme().map(drop),
            _ if entry.test_targets.is_empty() => Err(self.untested(Some(scheme))),
            _ => Ok(()),
        }
    }

    /// The error for a `scheme` without tests, which names the schemes and packages that have some.
    pub fn untested(&self, scheme: Option<&str>) -> anyhow::Error {
        self.no_tests(scheme, &self.tested_packages())
    }

    /// A scheme such as `ShopTests`, `Unit Tests` or `Tests iOS`.
    fn dedicated_test_scheme(
        &self,
        product: Option<&str>,
        platform: Option<Platform>,
        reason: &str,
    ) -> Candidates<'_> {
        let owners = self.own_names().into_iter().chain(product.map(str::to_owned));
        let owners = Vec::from_iter(owners.map(|name| names::stem(&name)).chain([String::new()]));
        let is_dedicated = |entry: &&SchemeInfo| {
            let stem = names::stem(&entry.name);
            let mut rests = owners.iter().filter_map(|owner| stem.strip_prefix(owner));
            entry.has_tests == Some(true)
                && rests.any(|rest| ["tests", "unittests", "testsunit"].contains(&rest))
        };
        let mut candidates =
            Candidates::new(self, self.entries.iter().filter(is_dedicated), reason);
        candidates.prefer_platform(platform.or(product.and_then(|name| self.platform(name))));
        reason.clone_into(&mut candidates.reason);
        candidates
    }

    /// Whether the container lies in the package's folder, and only wraps that package.
    fn is_wrapper_of(&self, package: &LocalPackage) -> bool {
        let stem = names::stem(&names::name_of(&self.container.path));
        let Manifest { folder, name, products, .. } = &package.manifest;
        self.container.path.starts_with(folder)
            && (package.is_used
                || name.iter().chain(products).any(|name| names::stem(name) == stem))
    }

    fn package_with(&self, targets: &[String]) -> Option<Manifest> {
        if self.targets().any(|target| targets.contains(&target.name)) {
            return None;
        }
        let mut packages = self.tested_packages();
        packages.retain(|LocalPackage { manifest, .. }| {
            targets.iter().all(|target| {
                manifest.test_targets().any(|own| own == target)
                    || manifest.may_have_test_target(target)
                        && manifest.folder.join("Tests").join(target).is_dir()
            })
        });
        if packages.len() > 1 {
            packages.retain(|package| package.is_used);
        }
        packages.pop().filter(|_| packages.is_empty()).map(|package| package.manifest)
    }

    /// The packages with tests that the container refers to, or that lie in its folder or around it.
    fn tested_packages(&self) -> Vec<LocalPackage> {
        if self.container.kind == Kind::Package {
            return Vec::new();
        }
        let top = self.container.folder();
        let referred = self.projects.iter().flat_map(|project| &project.references);
        let referred = referred.chain(self.packages.iter().map(|package| &package.folder));
        let used = HashSet::<PathBuf>::from_iter(
            referred
                .filter(|path| path.is_absolute() && path.is_dir())
                .filter_map(|path| path.canonicalize().ok()),
        );
        let mut nearby = containers::packages_below(top);
        nearby.retain(|folder| !names::is_auxiliary_path(folder, top));
        let folders =
            BTreeSet::from_iter(used.iter().cloned().chain(nearby).chain([top.to_owned()]));
        let own = folders.iter().filter(|folder| !project_files::is_dependency(folder, top));
        let manifests = own.filter_map(|folder| Manifest::read(folder)).filter(Manifest::has_tests);
        let is_used = |folder: &Path| folder.ancestors().any(|above| used.contains(above));
        manifests
            .map(|manifest| LocalPackage { is_used: is_used(&manifest.folder), manifest })
            .collect()
    }

    fn no_tests(&self, scheme: Option<&str>, packages: &[LocalPackage]) -> anyhow::Error {
        let mut sentences = Vec::new();
        let mut offer = |what: &str, names: Vec<String>, how: &str| {
            sentences.extend(
                (!names.is_empty())
                    .then(|| format!("{what}: {}. {how}", text::list(&names, MOST_LISTED))),
            );
        };
        offer("Schemes with tests", self.tested_schemes(scheme), "Name one with `schemeName`.");
        let folders = packages.iter().map(|package| package.manifest.folder.display().to_string());
        offer(
            "Local packages with tests",
            folders.collect(),
            "Name one with `workspaceIdentifier`, or name its tests.",
        );
        for other in containers::workspaces_in(self.container.folder())
            .iter()
            .filter(|&other| *other != self.container)
        {
            let (other, path) = (Catalog::read(other), other.path.display());
            let preparation =
                other.preparation(None, true).map(|each| format!(" {} first.", each.instruction()));
            let how = format!(
                "Name both, with `workspaceIdentifier` and `schemeName`.{}",
                preparation.unwrap_or_default()
            );
            offer(&format!("Schemes with tests in {path}"), other.tested_schemes(None), &how);
        }
        if sentences.is_empty() {
            let targets = Vec::from_iter(
                self.targets()
                    .filter(|target| target.product == Product::Tests)
                    .map(|target| &target.name),
            );
            sentences.push(match targets.as_slice() {
                [] => "There are no tests in the project or its local packages.".to_owned(),
                _ => format!(
                    "Add one of these test targets to a scheme in Xcode: {}.",
                    text::list(&targets, MOST_LISTED)
                ),
            });
        }
        let lack = scheme.map_or("No app's scheme has tests.".to_owned(), |name| {
            format!("Scheme `{name}` has no tests.")
        });
        anyhow!("{lack} {}", sentences.join(" "))
    }

    fn tested_schemes(&self, untested: Option<&str>) -> Vec<String> {
        let title = |entry: &SchemeInfo| match entry.has_tests {
            Some(false) if entry.test_targets.is_empty() => None,
            Some(false) => Some(format!("{} (with another `testPlanName`)", entry.name)),
            Some(true) if Some(entry.name.as_str()) != untested => Some(entry.name.clone()),
            _ => None,
        };
        self.entries.iter().filter_map(title).collect()
    }
}

fn package_choice(folder: &Path, reason: String) -> Decision {
    Decision { subject: Subject::Package(folder.to_owned()), reason, is_obvious: false }
}
