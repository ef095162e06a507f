//! Finds the scheme or local package that has the tests of a call, whichever backend then runs them.

use anyhow::Result;

use crate::apple::project_files;
use crate::bridge::{self, AutomaticSelection, OpenWorkspace, Wait};
use crate::job::Job;
use crate::model::{
    Findings, JobContext, Kind, Outcome, Project, TestName, Via, XcodebuildInvocation,
};
use crate::project::choice::{self, Catalog, Purpose, Subject};
use crate::request::{Choice, Request, is_from_call};
use crate::session::{Backend, Session};

/// Makes `request` one for `tests`, in the local package that has them if no scheme does.
pub async fn choose_for_tests(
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
        let may_move = !is_from_call(&request.scheme)
            && !is_from_call(&request.plan)
            && request.own_extra_args.is_empty();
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
    if tests.is_empty() && is_scheme_selected_by_user(session, request).await {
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
pub async fn reuse_earlier(
    session: &Session,
    request: &mut Request,
    earlier: JobContext,
) -> Result<()> {
    let extra = XcodebuildInvocation::parse(&request.extra_args);
    let applies = request.project.kind != Kind::Package
        && earlier.project.as_ref() == Some(&request.project.path)
        && !is_from_call(&request.scheme)
        && !is_from_call(&request.plan)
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
async fn is_scheme_selected_by_user(session: &Session, request: &Request) -> bool {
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

/// Notes which schemes and packages have tests, if `result` shows that the job's scheme has none.
pub async fn note_where_tests_are(
    request: &Request,
    job: &Job,
    result: &Result<Findings>,
) -> Result<()> {
    let speaks_of_no_tests = |said: &str| {
        ["not currently configured for the test action", "no test bundles"]
            .iter()
            .any(|words| said.to_lowercase().contains(words))
    };
    let (ran_nothing, is_certain) = match result {
        Ok(Findings { evidence, .. }) => (
            evidence.outcome != Outcome::Failed && !evidence.has_run_tests(),
            evidence.errors.iter().any(|error| speaks_of_no_tests(&error.message)),
        ),
        Err(error) => match error.downcast_ref() {
            Some(bridge::Error::Refused(said)) => (true, speaks_of_no_tests(said)),
            _ => (false, false),
        },
    };
    let applies = (ran_nothing || is_certain) && !job.stop.is_cancelled();
    if let Some(scheme) = job.context().scheme.filter(|_| applies) {
        let explain = move |request: Request| {
            let catalog = Catalog::read(&request.project);
            (is_certain || catalog.has_tests(&scheme) == Some(false))
                .then(|| catalog.untested(Some(&scheme)))
        };
        request.blocking(explain).await?.into_iter().for_each(|hint| job.note(hint.to_string()));
    }
    Ok(())
}
