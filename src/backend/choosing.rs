//! Applies the project's rules for choosing to a request, whichever backend then does the work.

use std::sync::Arc;

use anyhow::Result;
use tokio::task::spawn_blocking;

use crate::model::{DestinationQuery, Platform, Project, XcodebuildInvocation};
use crate::project::choice::{Catalog, Decision, Purpose};
use crate::request::Request;
use crate::session::Session;

const DEVICE_FAMILIES: [(&str, Platform); 5] = [
    ("iphone", Platform::Ios),
    ("ipad", Platform::Ios),
    ("apple tv", Platform::TvOs),
    ("apple vision", Platform::VisionOs),
    ("apple watch", Platform::WatchOs),
];

impl Request {
    /// The platform that the destination or the default platform is of, if its name tells.
    pub fn wanted_platform(&self) -> Option<Platform> {
        let of_destination = self.destination.as_ref().and_then(|wanted| {
            match DestinationQuery::parse(&wanted.value) {
                DestinationQuery::Mac => Some(Platform::MacOs),
                DestinationQuery::Catalyst => Some(Platform::Ios),
                DestinationQuery::Specifier(specifier) => Platform::named(specifier.platform?),
                DestinationQuery::Device(name) => {
                    let name = name.to_lowercase();
                    DEVICE_FAMILIES
                        .iter()
                        .find(|(family, _)| name.contains(family))
                        .map(|&(_, platform)| platform)
                }
            }
        });
        of_destination.or_else(|| Platform::named(self.platform.as_deref()?))
    }

    /// This request for a package that is for `platform` and not macOS, unless it says where to build.
    pub fn on_simulator(&self, platform: Platform) -> Option<Self> {
        let extra = XcodebuildInvocation::parse(&self.extra_args);
        if self.destination.is_some()
            || self.platform.is_some()
            || !extra.destinations.is_empty()
            || extra.sdk.is_some()
        {
            return None;
        }
        let name = platform.name();
        let (chosen, place) = match platform {
            Platform::MacCatalyst => (name.to_owned(), name),
            _ => (format!("{name} Simulator"), "a simulator"),
        };
        let mut narrowed = Self { platform: Some(chosen), ..self.clone() };
        narrowed.notes.push(format!("Chose {place}: the package is for {name} and not macOS."));
        Some(narrowed)
    }

    pub(super) fn named_scheme(&self) -> Option<String> {
        let in_extra_args = XcodebuildInvocation::parse(&self.extra_args).scheme;
        in_extra_args.or(self.scheme.as_ref().map(|scheme| scheme.value.clone()))
    }
}

/// [`Catalog::choose`] off the runtime's thread, since it may search the folders for packages with tests.
pub async fn decide(
    catalog: &Arc<Catalog>,
    purpose: &Purpose,
    platform: Option<Platform>,
) -> Result<Decision> {
    let (catalog, purpose) = (catalog.clone(), purpose.clone());
    spawn_blocking(move || catalog.choose(&purpose, platform)).await?
}

/// Why `project` was preferred to others that the search found.
pub fn container_note(session: &Session, project: &Project) -> Option<String> {
    let folders = session.search_folders();
    let (found, reason) =
        folders.iter().find_map(|folder| Project::find_with_reason(folder).ok())?;
    Some(format!("Chose this project: {}.", reason.filter(|_| found == *project)?))
}

/// Fails with the commands to run when the project has to be generated or installed first.
pub fn check_prepared(request: &Request, with_tests: bool) -> Result<()> {
    let catalog = Catalog::read(&request.project);
    let (scheme, platform) = (request.named_scheme(), request.wanted_platform());
    match catalog.preparation_for(scheme.as_deref(), &request.purpose, platform, with_tests) {
        Some(preparation) => Err(preparation.into()),
        None => Ok(()),
    }
}
