//! A request, resolved to the arguments of one run of `xcodebuild`.

use std::pin::pin;

use anyhow::{Context, Result, bail, ensure};

use super::action::BuildAction;
use super::destination::{self, Destination, DestinationKind};
use super::lookup::Lookup;
use super::results::ResultsFolder;
use super::{runner, scheme};
use crate::apple::project_files::{Product, RunAction};
use crate::apple::xcodebuild::{self, App};
use crate::backend::attachments;
use crate::backend::planned_run::ListedTests;
use crate::backend::sharing::device_lock;
use crate::evidence::collect::Collected;
use crate::evidence::command_line::{self, CommandLine};
use crate::job::Job;
use crate::model::{
    Expectation, Findings, Operation, Outcome, Specifier, TestName, Via, XcodebuildInvocation,
};
use crate::project::choice::{Purpose, targets_of};
use crate::request::{Choice, Request};
use crate::session::Session;
use crate::text;

pub struct Selection<'a> {
    pub scheme: String,
    pub destination: Destination,
    session: &'a Session,
    request: &'a Request,
    action: BuildAction<'a>,
    /// The arguments that decide what is built, passed to every command. `extraArgs` come last.
    args: Vec<String>,
    /// The target that the scheme launches, when its file says.
    runnable: Option<String>,
    /// Whether the project's files show that the scheme launches an app.
    launches_app: bool,
    /// What the scheme passes to the app.
    pub run_action: RunAction,
    /// The tests that the call and `extraArgs` ask for.
    tests: Vec<TestName>,
}

impl<'a> Selection<'a> {
    /// Picks what the request leaves open, checks what it names, and records both in the job's context.
    pub async fn new(
        session: &'a Session,
        request: &'a Request,
        action: BuildAction<'a>,
        job: &Job,
    ) -> Result<Self> {
        job.update_context(|context| {
            context.via = Some(Via::Xcodebuild);
            context.extra_args.clone_from(&request.extra_args);
        });
        job.step("Choosing the scheme and destination");
        let extra = XcodebuildInvocation::parse(&request.extra_args);
        check_extra(&extra, action)?;
        let lookup = Lookup::new(&session.toolchain, &request.project).await?;
        let mut tests = command_line::requested_tests(&extra, request.project.folder());
        tests.retain(|_| action.builds_tests());
        if let BuildAction::Test(options) = action {
            tests.extend_from_slice(&options.expectation.requested);
        }

        let named = agreed_value("-scheme", &extra.scheme, &request.scheme)?;
        let purpose = match action {
            BuildAction::Run => Purpose::Run,
            _ if tests.is_empty() && action.operation() != Operation::Test => Purpose::Build,
            _ => Purpose::Test(targets_of(&tests)),
        };
        let (scheme, reason) =
            scheme::choose(&lookup, named, &purpose, request.wanted_platform()).await?;
        let narrowed = lookup
            .catalog
            .simulated_platform(&scheme)
            .and_then(|platform| request.on_simulator(platform));
        reason
            .iter()
            .chain(narrowed.iter().flat_map(|narrowed| &narrowed.notes))
            .for_each(|note| job.note(note));
        job.update_context(|context| context.scheme = Some(scheme.clone()));
        let plan = agreed_value("-testPlan", &extra.plan, &request.plan)?
            .filter(|_| action.builds_tests());
        if let Some(plan) = plan {
            scheme::check_plan(&lookup, &scheme, plan).await?;
        }
        scheme::check_tests(&lookup, &scheme, plan, &tests)?;
        let configuration =
            agreed_value("-configuration", &extra.configuration, &request.configuration)?;
        if let Some(configuration) = configuration {
            scheme::check_configuration(&lookup, configuration).await?;
        }
        let destination = choose_destination(
            &lookup,
            &scheme,
            narrowed.as_ref().unwrap_or(request),
            action,
            &extra,
        )
        .await?;

        let on_disk = lookup.scheme_on_disk(&scheme);
        job.update_context(|context| {
            let (own_plan, own_configuration) = match on_disk {
                Some(scheme) if action.builds_tests() => {
                    (scheme.plan(None), scheme.test_configuration.as_deref())
                }
                scheme => (None, scheme.and_then(|scheme| scheme.run_configuration.as_deref())),
            };
            context.plan = plan.or(own_plan.map(|plan| plan.name.as_str())).map(str::to_owned);
            context.configuration = configuration.or(own_configuration).map(str::to_owned);
            context.destination = Some(destination.title.clone());
        });

        let derived_data = request.derived_data.as_ref().map(|path| path.display().to_string());
        let names_arch = extra
            .destinations
            .iter()
            .chain([&destination.specifier])
            .any(|each| Specifier::parse(each).arch.is_some());
        let arch = request.arch.as_deref().filter(|_| extra.arch.is_none() && !names_arch);
        let mut args = Vec::new();
        let mut add = |option: &str, value: Option<&str>, given: &Option<String>| {
            if let (Some(value), None) = (value, given) {
                args.extend([option.to_owned(), value.to_owned()]);
            }
        };
        add("-scheme", Some(&scheme), &extra.scheme);
        add("-testPlan", plan, &extra.plan);
        add("-configuration", configuration, &extra.configuration);
        add("-derivedDataPath", derived_data.as_deref(), &extra.derived_data);
        match (destination.specifier.as_str(), arch) {
            ("", _) if extra.destinations.is_empty() => add("-arch", arch, &None),
            ("", _) => args.extend(arch.map(|arch| format!("ARCHS={arch}"))),
            (specifier, Some(arch)) if specifier.starts_with("generic/") => {
                add("-destination", Some(specifier), &None);
                args.push(format!("ARCHS={arch}"));
            }
            (specifier, Some(arch)) => {
                add("-destination", Some(&format!("{specifier},arch={arch}")), &None)
            }
            (specifier, None) => add("-destination", Some(specifier), &None),
        }
        args.extend_from_slice(&request.extra_args);
        let runnable = on_disk.and_then(|scheme| Some(scheme.runnable.as_ref()?.target.clone()));
        let run_action = on_disk.map(|scheme| scheme.run_action.clone()).unwrap_or_default();
        let launches_app = lookup.main_target(&scheme).is_some_and(|it| it.product == Product::App);
        Ok(Self {
            scheme,
            destination,
            session,
            request,
            action,
            args,
            runnable,
            launches_app,
            run_action,
            tests,
        })
    }

    pub async fn perform(&self, job: &Job) -> Result<Findings> {
        self.lock_simulator_for_tests(job).await;
        let given = XcodebuildInvocation::parse(&self.args);
        let mut args = self.args.clone();
        let verb = match self.action {
            BuildAction::Build | BuildAction::Run => "build",
            BuildAction::BuildForTesting => "build-for-testing",
            BuildAction::Test(options) => {
                args.extend(
                    options
                        .expectation
                        .requested
                        .iter()
                        .map(|test| format!("-only-testing:{test}")),
                );
                args.extend(options.skipped.iter().map(|test| format!("-skip-testing:{test}")));
                // xcodebuild refuses a count of 1.
                if options.repeat > 1 {
                    args.extend(["-test-iterations".to_owned(), options.repeat.to_string()]);
                }
                if options.coverage && given.coverage.is_none() {
                    args.extend(["-enableCodeCoverage", "YES"].map(str::to_owned));
                }
                // Otherwise a failed test can be followed by ten minutes of `simctl diagnose`.
                if given.test_diagnostics.is_none() {
                    args.extend(["-collect-test-diagnostics", "never"].map(str::to_owned));
                }
                "test"
            }
        };
        // `extraArgs` may name the action themselves, as with `test-without-building`.
        if given.operation() != Operation::Test && !given.has_action(&[verb]) {
            args.push(verb.to_owned());
        }
        let project = &self.request.project;
        let mut invocation = XcodebuildInvocation::parse(&args);
        invocation.container = Some(project.path.display().to_string());
        let mut command = xcodebuild::command(&self.session.toolchain, &project.path)?;
        let results = ResultsFolder::new(job);
        let bundle = results.bundle();
        if invocation.bundle.is_none() {
            command.arg("-resultBundlePath").arg(&bundle);
        }
        command.args(args);
        if let BuildAction::Test(options) = self.action {
            command.envs(
                options.env.iter().map(|(name, value)| (format!("TEST_RUNNER_{name}"), value)),
            );
        }

        let call = CommandLine::Xcodebuild(Box::new(invocation));
        let ran = runner::run(self.session, &call, &project.path, command, Some(&bundle), job);
        let Collected { mut findings, bundle } = ran.await?;
        let BuildAction::Test(options) = self.action else {
            return Ok(findings);
        };
        findings.expectation =
            Expectation { requested: self.tests.clone(), ..options.expectation.clone() };
        if let Some(bundle) = &bundle {
            let attached = &mut findings.attachments;
            attachments::attach(attached, self.session, bundle, options.coverage, job).await;
        }
        Ok(findings)
    }

    /// The test targets of the scheme and plan that would run `tests`. Empty if the files do not tell.
    pub async fn test_targets(
        session: &Session,
        request: &Request,
        tests: &[TestName],
    ) -> Vec<String> {
        let targets = async {
            let extra = XcodebuildInvocation::parse(&request.extra_args);
            let lookup = Lookup::new(&session.toolchain, &request.project).await?;
            let named = agreed_value("-scheme", &extra.scheme, &request.scheme)?;
            let (scheme, _) = scheme::choose(
                &lookup,
                named,
                &Purpose::Test(targets_of(tests)),
                request.wanted_platform(),
            )
            .await?;
            let plan = agreed_value("-testPlan", &extra.plan, &request.plan)?;
            anyhow::Ok(lookup.scheme_on_disk(&scheme).map(|scheme| scheme.test_targets(plan)))
        };
        targets.await.ok().flatten().unwrap_or_default()
    }

    /// Builds the tests and lists them. There is no list if the build fails, or xcodebuild gives none.
    pub async fn build_and_list(&self, job: &Job) -> Result<(Findings, Option<ListedTests>)> {
        self.lock_simulator_for_tests(job).await;
        let mut command = xcodebuild::command(&self.session.toolchain, &self.request.project.path)?;
        let given = XcodebuildInvocation::parse(&self.args);
        // `extraArgs` that name an action or a bundle are meant for the run alone.
        if !given.actions.is_empty() || given.bundle.is_some() {
            return Ok((Findings::default(), None));
        }
        let args = [&self.args[..], &["build-for-testing".to_owned()]].concat();
        command.args(&args);
        let call = CommandLine::Xcodebuild(Box::new(XcodebuildInvocation::parse(&args)));
        let project = &self.request.project.path;
        let built = runner::run(self.session, &call, project, command, None, job).await?.findings;
        if built.evidence.outcome == Outcome::Failed || job.stop.is_cancelled() {
            return Ok((built, None));
        }
        job.step("Listing the tests");
        let file = job.folder().join("tests.json");
        let tests = xcodebuild::tests(&self.session.toolchain, project, &self.args, &file).await;
        Ok((built, tests.ok().map(|tests| tests.into_iter().map(|test| (test, None)).collect())))
    }

    /// Running or listing tests installs their host app on the simulator.
    async fn lock_simulator_for_tests(&self, job: &Job) {
        if let (BuildAction::Test(_), DestinationKind::Simulator(simulator)) =
            (self.action, &self.destination.kind)
        {
            device_lock::take_to_install(simulator, job).await;
        }
    }

    /// Builds, and returns the application unless the build did not pass.
    pub async fn build_app(
        &self,
        bundle_id: &Option<String>,
        job: &Job,
    ) -> Result<(Findings, Option<App>)> {
        // A scheme without an app should fail before the build.
        let known = if self.launches_app { None } else { Some(self.app(bundle_id).await?) };
        let mut steps = job.steps();
        let look_up = async {
            // Until the build reaches a target it may be fetching packages, which the look-up would do too.
            let _ = steps.changed().await;
            let _ = steps.wait_for(|step| step != runner::STARTING_STEP).await;
            self.app(bundle_id).await.ok()
        };
        let mut look_up = pin!(async { if known.is_some() { known } else { look_up.await } });
        let mut build = pin!(self.perform(job));
        let (built, looked_up) = tokio::select! {
            built = &mut build => (built?, None),
            app = &mut look_up => (build.await?, Some(app)),
        };
        if built.evidence.outcome != Outcome::Succeeded || !built.evidence.doubts.is_empty() {
            return Ok((built, None));
        }
        let app = if let Some(app) = looked_up { app } else { look_up.await };
        // The build may have disturbed the look-up.
        let app = if let Some(app) = app { app } else { self.app(bundle_id).await? };
        Ok((built, Some(app)))
    }

    /// The application that the build makes.
    async fn app(&self, bundle_id: &Option<String>) -> Result<App> {
        let mut apps =
            xcodebuild::apps(&self.session.toolchain, &self.request.project.path, &self.args)
                .await?;
        apps.sort_by_key(|app| {
            let is_named = bundle_id.is_some() && app.bundle_id == *bundle_id;
            (!is_named, Some(&app.target) != self.runnable.as_ref(), app.target != self.scheme)
        });
        let app = apps.into_iter().next();
        app.with_context(|| {
            format!("Scheme `{}` builds no app. Name one that does with `schemeName`.", self.scheme)
        })
    }
}

/// Refuses `extraArgs` with which exit status 0 would not mean that this project was built or tested.
fn check_extra(extra: &XcodebuildInvocation, action: BuildAction) -> Result<()> {
    if let Some(option) = &extra.query {
        bail!(
            "With `{option}` in `extraArgs`, xcodebuild would not {}. Use `exec` for that command.",
            action.operation().name()
        );
    }
    if let Some(option) = &extra.unfinished {
        bail!("`{option}` in `extraArgs` lacks its value.");
    }
    if let Some((option, _)) = extra.ignored.first().and_then(|word| word.split_once('=')) {
        bail!(
            "`{option}` in `extraArgs` takes no value, and xcodebuild would ignore it with `=`. Write `{option}` alone."
        );
    }
    ensure!(
        extra.container.is_none(),
        "Name the project with `workspaceIdentifier`, not in `extraArgs`."
    );
    ensure!(
        extra.operation() != Operation::Test || action.operation() == Operation::Test,
        "`extraArgs` ask for tests. Use `test`, which checks that they ran."
    );
    Ok(())
}

/// `extraArgs` beat a default, and must agree with the call's own argument.
fn agreed_value<'a>(
    option: &str,
    extra: &'a Option<String>,
    choice: &'a Option<Choice>,
) -> Result<Option<&'a str>> {
    if let (Some(extra), Some(Choice { value, from_call: true })) = (extra, choice) {
        ensure!(
            extra == value,
            "The call asks for `{}`, and `extraArgs` for `{option} {}`. Drop one; `extraArgs: []` drops the default ones.",
            text::shorten(value, 200),
            text::shorten(extra, 200)
        );
    }
    Ok(extra.as_deref().or(choice.as_ref().map(|choice| choice.value.as_str())))
}

async fn choose_destination(
    lookup: &Lookup<'_>,
    scheme: &str,
    request: &Request,
    action: BuildAction<'_>,
    extra: &XcodebuildInvocation,
) -> Result<Destination> {
    agreed_value("-destination", &extra.destinations.first().cloned(), &request.destination)?;
    let elsewhere = |title: String| Destination {
        kind: DestinationKind::Elsewhere,
        title,
        specifier: String::new(),
    };
    Ok(match (extra.destinations.as_slice(), &extra.sdk) {
        ([], Some(sdk)) if request.destination.is_none() && !sdk.contains("simulator") => {
            elsewhere(sdk.clone())
        }
        ([], sdk) => destination::choose(lookup, scheme, request, action, sdk.as_deref()).await?,
        ([specifier], _) => match destination::from_specifier(lookup, specifier).await {
            // Only an id says for certain which device `xcodebuild` takes.
            Ok(found)
                if Specifier::parse(specifier).id.is_some()
                    || matches!(found.kind, DestinationKind::Mac) =>
            {
                Destination { specifier: String::new(), ..found }
            }
            Ok(found) => Destination { kind: found.kind, ..elsewhere(specifier.clone()) },
            Err(_) => elsewhere(specifier.clone()),
        },
        (several, _) => elsewhere(several.join(" and ")),
    })
}
