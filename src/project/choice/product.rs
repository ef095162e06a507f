//! The scheme that builds what a project is for.

use anyhow::{Result, bail};

use super::catalog::Catalog;
use super::decision::{Decision, MOST_LISTED, Purpose, Subject};
use super::scheme_info::{Role, SchemeInfo};
use crate::apple::project_files::{Manifest, Product};
use crate::model::{Kind, Platform};
use crate::os::file;
use crate::project::names;
use crate::text;

/// The schemes that may still be chosen, and the reason for which others were last dropped.
#[derive(Clone)]
pub(super) struct Candidates<'a> {
    catalog: &'a Catalog,
    pub entries: Vec<&'a SchemeInfo>,
    pub reason: String,
    pub is_obvious: bool,
}

impl Catalog {
    pub(super) fn choose_product(
        &self,
        purpose: &Purpose,
        platform: Option<Platform>,
    ) -> Candidates<'_> {
        let mut candidates = Candidates::new(self, &self.entries, "it is the only one");
        candidates.is_obvious = true;
        if *purpose == Purpose::Run && self.damaged.is_empty() {
            candidates.prefer(|entry| entry.role == Role::App, "it is the only app");
        }
        candidates.narrow(purpose, platform)
    }

    /// Whether a library with one of these `stems` is offered to others: by a podspec, or by a package that
    /// repeats a target of the project.
    fn publishes(&self, stems: &[String]) -> bool {
        let folder = self.container.folder();
        let is_named = |name: &String| stems.contains(&names::stem(name));
        file::entries(folder).any(|path| file::has_extension(&path, "podspec"))
            || self
                .targets()
                .any(|target| target.product == Product::Library && is_named(&target.name))
                && Manifest::read(folder)
                    .is_some_and(|package| package.products.iter().any(is_named))
    }

    /// The names that the product goes by.
    pub(super) fn own_names(&self) -> Vec<String> {
        let package = self.packages.first().filter(|_| self.container.kind == Kind::Package);
        let in_manifest = package.and_then(|package| package.name.clone());
        in_manifest.into_iter().chain([names::name_of(&self.container.path)]).collect()
    }
}

impl<'a> Candidates<'a> {
    pub fn new(
        catalog: &'a Catalog,
        entries: impl IntoIterator<Item = &'a SchemeInfo>,
        reason: &str,
    ) -> Self {
        Self {
            catalog,
            entries: Vec::from_iter(entries),
            reason: reason.to_owned(),
            is_obvious: false,
        }
    }

    pub fn narrow(mut self, purpose: &Purpose, platform: Option<Platform>) -> Self {
        let has_several_apps = self
            .entries
            .iter()
            .filter(|entry| entry.role == Role::App || names::is_example(&entry.name))
            .count()
            > 1;
        self.prefer(
            |entry| !entry.is_auxiliary && entry.role != Role::Tests,
            "the others are examples or tests",
        );
        if self.catalog.container.kind == Kind::Package {
            self.prefer_whole_package(purpose);
        }
        if self.prefer_namesakes() {
            self.prefer_platform(platform);
            self.is_obvious |= !has_several_apps
                && self.entries.iter().all(|entry| self.catalog.own_names().contains(&entry.name));
        } else if self.catalog.damaged.is_empty() {
            if !self.prefer(|entry| entry.role == Role::App, "it is the only app") {
                self.prefer(|entry| entry.role == Role::Library, "it is the only library");
                self.prefer(|entry| entry.has_file, "it is the only shared one");
            }
            if self.all_share(|entry| Some(names::stem(&entry.name)))
                || self.all_share(|entry| entry.main_target.as_deref().map(names::stem))
            {
                self.prefer_platform(platform);
            } else if let Some(wanted) = platform {
                self.prefer(
                    |entry| entry.platforms.is_empty() || entry.platforms.contains(&wanted),
                    &format!("it is the one for {}", wanted.name()),
                );
            }
            if self.all_share(|entry| entry.main_target.clone()) {
                self.prefer(
                    |entry| Some(&entry.name) == entry.main_target.as_ref(),
                    "it is named as its target",
                );
                self.prefer(|entry| entry.runs_debug, "it is the one that builds Debug");
            }
        }
        self
    }

    /// Keeps the entries that pass, unless none does. Returns whether any did.
    pub fn prefer(&mut self, passes: impl Fn(&SchemeInfo) -> bool, reason: &str) -> bool {
        let kept = Vec::from_iter(self.entries.iter().copied().filter(|entry| passes(entry)));
        let has_any = !kept.is_empty();
        if has_any && kept.len() < self.entries.len() {
            (self.entries, self.reason, self.is_obvious) = (kept, reason.to_owned(), false);
        }
        has_any
    }

    pub fn decide(self) -> Result<Decision> {
        let path = self.catalog.container.path.display();
        let names = Vec::from_iter(self.entries.iter().map(|entry| entry.name.as_str()));
        let damage =
            self.catalog.damaged.first().map(|file| format!(" {} cannot be read.", file.display()));
        let damage = damage.unwrap_or_default();
        match names.as_slice() {
            [name] => Ok(Decision {
                subject: Subject::Scheme((*name).to_owned()),
                reason: self.reason,
                is_obvious: self.is_obvious,
            }),
            [] => bail!("{path} has no scheme. Create one in Xcode.{damage}"),
            _ => bail!(
                "No scheme is the evident one. Name one with `schemeName` (`--scheme`): {}.{damage}",
                text::list(&names, MOST_LISTED)
            ),
        }
    }

    fn prefer_whole_package(&mut self, purpose: &Purpose) {
        let own = self.catalog.own_names();
        let is_fit = |entry: &SchemeInfo| {
            !matches!(purpose, Purpose::Test(_)) || entry.has_tests != Some(false)
        };
        let is_shared =
            |entry: &SchemeInfo| entry.has_file && own.contains(&entry.name) && is_fit(entry);
        // A dependency's schemes are listed too, and one of those can end in `-Package`.
        let is_whole = |entry: &SchemeInfo| {
            entry
                .name
                .strip_suffix("-Package")
                .is_some_and(|name| own.len() == 1 || own.iter().any(|own| own == name))
        };
        self.is_obvious |= self.prefer(is_shared, "it is named as the package")
            || self.prefer(is_whole, "it has the whole package");
    }

    /// A library that is named as the project loses to an app, unless the library is what is published.
    fn prefer_namesakes(&mut self) -> bool {
        let own = self.catalog.own_names();
        let stems = Vec::from_iter(own.iter().map(|name| names::stem(name)));
        let needs_app = self.entries.iter().any(|entry| entry.role == Role::App)
            && !self.catalog.publishes(&stems);
        let is_namesake = |entry: &SchemeInfo| {
            let may_be_app =
                entry.role == Role::App || entry.role == Role::Unknown && entry.has_file;
            stems.contains(&names::stem(&entry.name)) && (may_be_app || !needs_app)
        };
        self.prefer(is_namesake, "it is named as the project")
    }

    /// Among variants of one product: the `wanted` platform's, else the one named as the project, else iOS.
    pub fn prefer_platform(&mut self, wanted: Option<Platform>) {
        if let Some(wanted) = wanted {
            self.prefer(
                |entry| entry.platforms.contains(&wanted),
                &format!("it is the one for {}", wanted.name()),
            );
        }
        let own = Vec::from_iter(self.catalog.own_names().iter().map(|name| names::letters(name)));
        self.prefer(
            |entry| own.contains(&names::letters(&entry.name)),
            "it is named as the project",
        );
        for platform in Platform::ALL {
            let reason = format!("it is the product's scheme for {}", platform.name());
            if self.prefer(|entry| entry.platforms.contains(&platform), &reason) {
                break;
            }
        }
    }

    fn all_share(&self, key: impl Fn(&SchemeInfo) -> Option<String>) -> bool {
        let first = self.entries.first().and_then(|entry| key(entry));
        first.is_some() && self.entries.iter().all(|entry| key(entry) == first)
    }
}
