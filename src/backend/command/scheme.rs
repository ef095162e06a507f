//! Which scheme is meant, and whether it has the plan, configuration and tests asked for.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::lookup::Lookup;
use crate::apple::project_files::{self, Scheme};
use crate::apple::xcodebuild;
use crate::backend::choosing;
use crate::model::{Platform, TestName};
use crate::project::choice::{Purpose, targets_of};
use crate::request::Choice;
use crate::text;

/// The `named` scheme if it exists, else the best one for `purpose`. The second value explains a choice that
/// is not obvious.
pub async fn choose(
    lookup: &Lookup<'_>,
    named: Option<&str>,
    purpose: &Purpose,
    platform: Option<Platform>,
) -> Result<(String, Option<String>)> {
    let catalog = &lookup.catalog;
    if let Some(name) = named {
        check(lookup, name).await?;
        return Ok((name.to_owned(), None));
    }
    let mut decision = choosing::decide(catalog, purpose, platform).await;
    let needs_list = match &decision {
        Ok(decision) => decision.scheme().is_some_and(|name| !catalog.has_file(name)),
        Err(_) => catalog.is_partial(),
    };
    if needs_list {
        let names = match lookup.remembered_schemes().filter(|names| !names.is_empty()) {
            Some(names) => names,
            None => lookup.schemes().await?,
        };
        let mut listed = catalog.clone();
        Arc::make_mut(&mut listed).keep_listed(&names);
        decision = choosing::decide(&listed, purpose, platform).await;
    }
    let decision = decision?;
    Ok((decision.require_scheme()?.to_owned(), decision.note()))
}

async fn check(lookup: &Lookup<'_>, name: &str) -> Result<()> {
    let is_among = |names: &[String]| names.iter().any(|other| other == name);
    if lookup.scheme_on_disk(name).is_some()
        || lookup.remembered_schemes().is_some_and(|names| is_among(&names))
    {
        return Ok(());
    }
    // If listing fails, go on: the build will fail too, with a better report.
    match lookup.schemes().await {
        Ok(names) if !names.is_empty() && !is_among(&names) => {
            bail!(text::unknown("scheme", name, &names))
        }
        _ => Ok(()),
    }
}

pub async fn check_plan(lookup: &Lookup<'_>, scheme: &str, plan: &str) -> Result<()> {
    match lookup.plans(scheme).await {
        // Only the scheme's own file shows that it has none. An empty answer may be a failed one.
        Ok(plans) if plans.is_empty() && lookup.scheme_on_disk(scheme).is_none() => Ok(()),
        Ok(plans) if !plans.iter().any(|other| other == plan) => {
            bail!("In scheme `{scheme}`: {}", text::unknown("test plan", plan, &plans))
        }
        _ => Ok(()),
    }
}

/// `xcodebuild` can accept an unknown configuration and silently build another.
pub async fn check_configuration(lookup: &Lookup<'_>, name: &str) -> Result<()> {
    let known = lookup.catalog.projects.iter().flat_map(|project| &project.configurations);
    let mut known: Vec<String> = known.cloned().collect();
    if known.iter().any(|other| other == name) {
        return Ok(());
    }
    for path in project_files::own_project_paths(&lookup.project.path) {
        if lookup.catalog.projects.iter().all(|project| project.path != path) {
            // If listing fails, go on: the build will report the cause.
            let listed = xcodebuild::configurations(lookup.toolchain, &path).await;
            known.extend(listed.unwrap_or_default());
        }
    }
    known.sort();
    known.dedup();
    ensure!(
        known.is_empty() || known.iter().any(|other| other == name),
        text::unknown("configuration", name, &known)
    );
    Ok(())
}

/// Refuses a test whose target, according to the project files, is only in other plans or schemes.
pub fn check_tests(
    lookup: &Lookup,
    scheme: &str,
    plan: Option<&str>,
    tests: &[TestName],
) -> Result<()> {
    let Some(scheme) = lookup.scheme_on_disk(scheme).filter(|_| !tests.is_empty()) else {
        return Ok(());
    };
    let targets = scheme.test_targets(plan);
    for target in
        targets_of(tests).iter().filter(|target| !targets.is_empty() && !targets.contains(target))
    {
        let elsewhere = schemes_and_plans_with(lookup, target);
        ensure!(
            elsewhere.is_empty(),
            "`{target}` is not in {}, which runs {}. It is in {}. Choose with `schemeName` and `testPlanName`.",
            title(scheme, scheme.plan(plan).map(|plan| plan.name.as_str())),
            text::list(&targets, 8),
            text::list(&elsewhere, 8)
        );
    }
    Ok(())
}

fn schemes_and_plans_with(lookup: &Lookup, target: &String) -> Vec<String> {
    let mut elsewhere = Vec::new();
    for scheme in &lookup.schemes_on_disk {
        let plans = scheme.plans.iter().map(|plan| Some(plan.name.as_str()));
        let plans = plans.chain(scheme.plans.is_empty().then_some(None));
        elsewhere.extend(
            plans
                .filter(|&plan| scheme.test_targets(plan).contains(target))
                .map(|plan| title(scheme, plan)),
        );
    }
    elsewhere
}

fn title(scheme: &Scheme, plan: Option<&str>) -> String {
    match plan {
        Some(plan) => format!("plan `{plan}` of scheme `{}`", scheme.name),
        None => format!("scheme `{}`", scheme.name),
    }
}

/// The test targets. Naming each test would take a build and a booted simulator.
pub fn list_tests(lookup: &Lookup, scheme: &str, plan: Option<&Choice>) -> Result<Vec<String>> {
    let plan = plan.map(|plan| plan.value.as_str());
    let targets =
        lookup.scheme_on_disk(scheme).map(|scheme| scheme.test_targets(plan)).unwrap_or_default();
    ensure!(
        !targets.is_empty(),
        "The files of scheme `{scheme}` name no test target. To build and list its tests, `exec` `xcodebuild test -enumerate-tests` with a scheme and a destination."
    );
    Ok(targets
        .iter()
        .map(|target| {
            format!("{target} (a test target; single tests are listed only through Xcode)")
        })
        .collect())
}
