//! Applies the project's rules for choosing to a request, whichever backend then does the work.

use std::sync::Arc;

use anyhow::Result;
use tokio::task::spawn_blocking;

use crate::apple::project_files;
use crate::bridge::{self, AutomaticSelection, OpenWorkspace, Wait};
use crate::job::Job;
use crate::model::{
    DestinationQuery, Findings, JobContext, Kind, Operation, Outcome, Platform, Project, TestName,
    Via, XcodebuildInvocation,
};
use crate::project::choice::{self, Catalog, Decision, Purpose, Subject};
use crate::request::{Choice, Request, is_own};
use crate::session::{Backend, Session};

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

    fn named_scheme(&self) -> Option<String> {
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

/// Makes `request` one for `tests`, in the local package that has them if no scheme does.
pub async fn aim_at_tests(
    session: &Session,
    request: &mut Request,
    tests: &[TestName],
) -> Result<()> {
    let targets = choice::targets_of(tests);
    request.purpose = Purpose::Test(targets.clone());
    if request.project.kind == Kind::Package {
        return Ok(());
    }
    let decide = move |request: Request| {
        let catalog = Catalog::read(&request.project);
        // These arguments are about the app, and would mean nothing to its package.
        let may_move =
            !is_own(&request.scheme) && !is_own(&request.plan) && request.own_extra_args.is_empty();
        let Some(scheme) = request.named_scheme() else {
            return Ok(catalog
                .choose(&request.purpose, request.wanted_platform())
                .ok()
                .filter(|_| may_move));
        };
        match catalog.package_instead_of(&scheme, &targets).filter(|_| may_move) {
            None => catalog.check_has_tests(&scheme, &targets).map(|()| None),
            decision => Ok(decision),
        }
    };
    let Some(decision) = request.blocking(decide).await?? else { return Ok(()) };
    let Subject::Package(folder) = &decision.subject else { return Ok(()) };
    if tests.is_empty() && has_someones_scheme(session, request).await {
        return Ok(());
    }
    request.project = Project { path: folder.clone(), kind: Kind::Package };
    request.is_local_package = true;
    (request.workspace_id, request.scheme, request.plan) = (None, None, None);
    request.configuration.take_if(|configuration| !configuration.from_call);
    request.notes.extend(decision.note());
    Ok(())
}

/// Gives `request` the scheme and plan of an `earlier` job in its project, unless the call names either.
pub async fn aim_as_before(
    session: &Session,
    request: &mut Request,
    earlier: JobContext,
) -> Result<()> {
    let extra = XcodebuildInvocation::parse(&request.extra_args);
    let applies = request.project.kind != Kind::Package
        && earlier.project.as_ref() == Some(&request.project.path)
        && !is_own(&request.scheme)
        && !is_own(&request.plan)
        && extra.scheme.or(extra.plan).is_none();
    let Some(scheme) = earlier.scheme.filter(|_| applies) else { return Ok(()) };
    let uses_bridge = request.backend == Backend::Xcode
        || request.backend == Backend::Auto && earlier.via == Some(Via::Xcode);
    // A bridge that cannot select runs what the toolbar has, as it did before.
    if uses_bridge && !session.bridge.connect().await.is_ok_and(|bridge| bridge.can_switch()) {
        return Ok(());
    }
    let name = scheme.clone();
    let file = request
        .blocking(move |request| project_files::scheme(&request.project.path, &name))
        .await?;
    // Xcode also reports the plans that it makes up, which cannot be asked for by name.
    let plan = earlier.plan.filter(|plan| file.is_some_and(|file| file.plan(Some(plan)).is_some()));
    let choice = |value| Choice { value, from_call: true };
    (request.scheme, request.plan) = (Some(choice(scheme)), plan.map(choice));
    Ok(())
}

/// Whether the bridge would serve `request`, in a project that someone else has opened.
async fn has_someones_scheme(session: &Session, request: &Request) -> bool {
    if request.backend == Backend::Cli
        || request.blocking(|request| request.beyond_bridge(true).is_some()).await.unwrap_or(true)
    {
        return false;
    }
    let Ok(connection) = session.bridge.connect().await else { return false };
    let open = connection.workspaces(Wait::Quick).await.unwrap_or_default();
    let id = request
        .workspace_id
        .as_ref()
        .or(OpenWorkspace::best(&open, &request.project.path).map(|entry| &entry.id));
    id.is_some_and(|id| {
        !bridge::is_headless(id) || AutomaticSelection::load(&request.project.path).is_none()
    })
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

/// Adds where the tests are to the result of a job whose scheme turned out to have none.
pub async fn pointing_to_tests(
    request: &Request,
    job: &Job,
    result: Result<Findings>,
) -> Result<Findings> {
    let speaks_of_no_tests = |said: &str| {
        ["not currently configured for the test action", "no test bundles"]
            .iter()
            .any(|words| said.to_lowercase().contains(words))
    };
    let (ran_nothing, is_certain) = match &result {
        Ok(Findings { evidence, .. }) => (
            evidence.outcome != Outcome::Failed
                && evidence.tests.as_ref().is_none_or(|tests| tests.counts().ran() == 0),
            evidence.errors.iter().any(|error| speaks_of_no_tests(&error.message)),
        ),
        Err(error) => match error.downcast_ref() {
            Some(bridge::Error::Refused(said)) => (true, speaks_of_no_tests(said)),
            _ => (false, false),
        },
    };
    let applies =
        job.operation == Operation::Test && (ran_nothing || is_certain) && !job.stop.is_cancelled();
    if let Some(scheme) = job.context().scheme.filter(|_| applies) {
        let explain = move |request: Request| {
            let catalog = Catalog::read(&request.project);
            (is_certain || catalog.has_tests(&scheme) == Some(false))
                .then(|| catalog.untested(Some(&scheme)))
        };
        request.blocking(explain).await?.into_iter().for_each(|hint| job.note(hint.to_string()));
    }
    result
}
