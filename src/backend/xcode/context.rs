//! Selects the scheme, plan and destination, checks that they did not change during the job, and restores
//! them.

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::active::{
    Active, LIST_DESTINATIONS, PlanUse, ToolbarSetting, destinations_or_scheme, scheme_only,
};
use super::shared_schemes::SharedSchemes;
use super::switches::Switches;
use super::{Xcode, listing};
use crate::bridge::payload::{Destinations, Plans, Schemes};
use crate::bridge::{self, Silence};
use crate::model::{Doubt, Findings, split_title};
use crate::request::Choice;
use crate::text;

/// How many quick deadlines a job waits when it needs the list of destinations and Xcode is slow.
const SLOW_LIST_DEADLINES: u32 = 10;

impl Xcode<'_> {
    /// Runs `work` with the request's scheme, plan and destination selected. A change during the run becomes
    /// a doubt.
    pub async fn in_context(
        &self,
        plan_use: PlanUse,
        work: impl Future<Output = Result<Findings>>,
    ) -> Result<Findings> {
        if !self.workspace.connection.can_switch() {
            return work.await;
        }
        let schemes = SharedSchemes::read(&self.request.project.path);
        let result = self.select_run_and_restore(plan_use, work).await;
        schemes.change_notes().for_each(|note| self.job.note(note));
        result
    }

    async fn select_run_and_restore(
        &self,
        plan_use: PlanUse,
        work: impl Future<Output = Result<Findings>>,
    ) -> Result<Findings> {
        self.restore_after_killed_job().await?;
        // Read the plan even for a build, since switching the scheme may change it and it must be restored.
        let may_switch = self.request.scheme.as_ref().is_some_and(|wanted| wanted.from_call);
        let destinations = if self.wants_destination() {
            self.destinations().await?
        } else {
            destinations_or_scheme(&self.workspace).await?
        };
        let first_plan_use = if may_switch { PlanUse::WithPlan } else { plan_use };
        let before = Active::complete(&self.workspace, &destinations, first_plan_use).await?;
        let _cleanup = self.job.cleanup_guard();
        let mut switches = Switches::starting_from(before.clone());
        let selected = match self.select(plan_use, before, destinations, &mut switches).await {
            Ok(selected) => selected,
            Err(error) => {
                let _ = self.restore_selection(switches).await;
                return Err(error);
            }
        };
        self.record(&mut switches, selected.clone());
        if selected.destination.is_none() {
            self.job.note("Xcode did not say which destination is active.");
        }
        self.job.update_context(|context| {
            let Active { scheme, plan, destination } = selected.clone();
            (context.scheme, context.plan, context.destination) = (scheme, plan, destination);
        });

        let mut work = std::pin::pin!(work);
        let (result, doubts) = match self.job.stop.run_until_cancelled(&mut work).await {
            Some(Err(error)) if switches.is_empty() => return Err(error),
            Some(result) => (result, self.check_and_restore(&selected, plan_use, switches).await),
            // Restore while Xcode is still stopping: that can take seconds, and this process may be exiting.
            None => {
                let restore_selection = async {
                    if !switches.is_empty() {
                        self.check_and_restore(&selected, plan_use, switches).await;
                    }
                };
                (tokio::join!(work, restore_selection).0, vec!["the job was cancelled".into()])
            }
        };
        let mut findings = result?;
        findings.evidence.doubts.splice(0..0, doubts);
        Ok(findings)
    }

    /// Restores the selection. Returns a doubt for each setting that changed since `selected`.
    async fn check_and_restore(
        &self,
        selected: &Active,
        plan_use: PlanUse,
        mut switches: Switches,
    ) -> Vec<Doubt> {
        let doubts = match self.read_again(selected, plan_use).await {
            Ok(after) => {
                switches.drop_changed_since(&after);
                selected.drift(&after).into_iter().map(Doubt::from).collect()
            }
            Err(error) => {
                vec![Doubt::with_detail("the scheme and destination could not be read back", error)]
            }
        };
        let _ = self.restore_selection(switches).await;
        doubts
    }

    /// Reads what is selected now, leaving out the destination if it was unknown `earlier`.
    async fn read_again(
        &self,
        earlier: &Active,
        plan_use: PlanUse,
    ) -> Result<Active, bridge::Error> {
        Active::complete(&self.workspace, &self.list_again(earlier).await?, plan_use).await
    }

    async fn list_again(&self, earlier: &Active) -> Result<Destinations, bridge::Error> {
        if earlier.destination.is_some() || self.wants_destination() {
            self.destinations().await
        } else {
            scheme_only(&self.workspace).await
        }
    }

    fn wants_destination(&self) -> bool {
        self.request.destination.is_some() || self.request.platform.is_some()
    }

    /// Lists the destinations. After a timeout it waits longer, provided the bridge still answers another
    /// call.
    async fn destinations(&self) -> Result<Destinations, bridge::Error> {
        match self.workspace.call(LIST_DESTINATIONS, json!({})).await {
            Err(bridge::Error::Silent { request, waited, cause: cause @ Silence::Slow }) => {
                scheme_only(&self.workspace).await?;
                let waited = waited * SLOW_LIST_DEADLINES;
                self.job.step("Waiting for Xcode to list its destinations");
                let listed =
                    self.workspace.call_long(LIST_DESTINATIONS, json!({}), &self.job.stop, |_| ());
                let listed = tokio::time::timeout(waited, listed).await;
                listed.unwrap_or(Err(bridge::Error::Silent { request, waited, cause }))
            }
            listed => listed,
        }
    }

    async fn select(
        &self,
        plan_use: PlanUse,
        mut active: Active,
        mut destinations: Destinations,
        switches: &mut Switches,
    ) -> Result<Active> {
        active.plan = active.plan.filter(|_| plan_use == PlanUse::WithPlan);
        // Record each switch before making it, in case this process is killed during it.
        let mut remember = |choice: &Choice, setting, previous: Option<&str>, selected| {
            if let Some(previous) = previous.filter(|_| choice.from_call) {
                switches.add(setting, previous);
            }
            self.record(switches, selected);
        };
        let request = &self.request;
        let mut expected = Active::default();

        if let Some(wanted) =
            request.scheme.as_ref().filter(|wanted| Some(&wanted.value) != active.scheme.as_ref())
        {
            let schemes: Schemes = self.workspace.call("XcodeListSchemes", json!({})).await?;
            let previous = schemes
                .schemes
                .iter()
                .find(|scheme| scheme.is_active)
                .map(|scheme| scheme.handle());
            if previous != Some(&wanted.value) {
                let selected = Active { scheme: Some(wanted.value.clone()), ..active.clone() };
                remember(
                    wanted,
                    ToolbarSetting::Scheme,
                    previous.or(active.scheme.as_deref()),
                    selected,
                );
                self.switch_scheme(&wanted.value, &schemes).await?;
                destinations = self.list_again(&active).await?;
                active = Active::complete(&self.workspace, &destinations, plan_use).await?;
                self.confirm_scheme(&wanted.value, &active).await?;
            }
        }
        expected.scheme.clone_from(&active.scheme);

        let plan = request.plan.as_ref().filter(|wanted| {
            plan_use == PlanUse::WithPlan && Some(&wanted.value) != active.plan.as_ref()
        });
        if let Some(wanted) = plan {
            let plans: Plans = self.workspace.call("XcodeListTestPlans", json!({})).await?;
            let (name, handle) = choose_plan(&wanted.value, &plans)?;
            let previous =
                plans.test_plans.iter().find(|plan| plan.is_active).map(|plan| plan.handle());
            if previous != Some(handle) {
                let selected = Active { plan: Some(name.to_owned()), ..active.clone() };
                remember(
                    wanted,
                    ToolbarSetting::Plan,
                    previous.or(active.plan.as_deref()),
                    selected,
                );
                ToolbarSetting::Plan.switch(&self.workspace, handle).await?;
            }
            expected.plan = Some(name.to_owned());
        }

        if let Some(titles) = self.choose_destination(&destinations).await? {
            if let Some(wanted) = &request.destination {
                let selected = Active {
                    scheme: active.scheme.clone(),
                    plan: expected.plan.clone().or(active.plan.clone()),
                    destination: titles.first().cloned(),
                };
                remember(
                    wanted,
                    ToolbarSetting::Destination,
                    active.destination.as_deref(),
                    selected,
                );
            }
            expected.destination = Some(self.switch_destination(&titles, &destinations).await?);
        }

        if expected.plan.is_some() || expected.destination.is_some() {
            let switched = self.read_again(&active, plan_use).await?;
            for setting in ToolbarSetting::ALL {
                if let Some(wanted) = expected.get(setting).or(active.get(setting)) {
                    ensure!(
                        switched.get(setting) == Some(wanted),
                        switch_failed_message(setting, wanted, switched.get(setting))
                    );
                }
            }
            active = switched;
        }
        Ok(active)
    }

    async fn switch_scheme(&self, wanted: &str, schemes: &Schemes) -> Result<()> {
        let same_name: Vec<&str> = schemes
            .schemes
            .iter()
            .filter(|scheme| scheme.name == wanted)
            .map(|scheme| scheme.handle())
            .collect();
        ensure!(
            same_name.len() < 2,
            "Several schemes are called `{wanted}`. Name one of: {}.",
            same_name.join(", ")
        );
        let names = listing::scheme_names(schemes);
        let is_listed = !same_name.is_empty() || names.iter().any(|name| name == wanted);
        ensure!(is_listed || schemes.truncated, text::unknown("scheme", wanted, &names));
        match ToolbarSetting::Scheme.switch(&self.workspace, wanted).await {
            Err(bridge::Error::Refused(_)) if !is_listed => {
                bail!(text::unknown("scheme", wanted, &names))
            }
            switched => Ok(switched.map(drop)?),
        }
    }

    /// `App (Kit)` may be read back as `App`, and then only the list tells which of them is active.
    async fn confirm_scheme(&self, wanted: &str, active: &Active) -> Result<()> {
        let mut is_selected = active.scheme.as_deref() == Some(wanted);
        if !is_selected && wanted.ends_with(')') {
            let schemes: Schemes = self.workspace.call("XcodeListSchemes", json!({})).await?;
            is_selected =
                schemes.schemes.iter().any(|scheme| scheme.is_active && scheme.handle() == wanted);
        }
        ensure!(
            is_selected,
            switch_failed_message(ToolbarSetting::Scheme, wanted, active.scheme.as_deref())
        );
        Ok(())
    }

    /// Returns the title to expect from now on: Xcode may complete it with a version in brackets.
    pub(super) async fn switch_title(&self, title: &str) -> Result<String, bridge::Error> {
        let now = ToolbarSetting::Destination.switch(&self.workspace, title).await?.destination;
        let is_completed = |now: &String| split_title(now).is_some_and(|(name, _)| name == title);
        Ok(now.filter(is_completed).unwrap_or_else(|| title.to_owned()))
    }
}

/// The name and the handle of the plan that `wanted`, a name or the end of a path, stands for.
fn choose_plan<'a>(wanted: &'a str, plans: &'a Plans) -> Result<(&'a str, &'a str)> {
    let file_name = wanted.rsplit('/').next().unwrap_or(wanted);
    let name = file_name.strip_suffix(".xctestplan").unwrap_or(wanted);
    let mut matches: Vec<_> = plans.test_plans.iter().filter(|plan| plan.name == name).collect();
    if matches.len() > 1 && name != wanted {
        matches.retain(|plan| std::path::Path::new(plan.handle()).ends_with(wanted));
    }
    let scheme = plans.scheme_name.as_deref().unwrap_or_default();
    let handles: Vec<&str> = plans.test_plans.iter().map(|plan| plan.handle()).collect();
    match matches.as_slice() {
        [plan] => Ok((&plan.name, plan.handle())),
        [] if plans.truncated => Ok((name, wanted)),
        [] if handles.is_empty() => bail!(
            "Scheme `{scheme}` uses no test plans, so `{wanted}` cannot be selected. Leave the plan out."
        ),
        [] => bail!(
            "{} These are the plans of scheme `{scheme}`.",
            text::unknown("test plan", wanted, &handles)
        ),
        several => bail!(
            "Several test plans are called `{wanted}`. Name one of: {}.",
            several.iter().map(|plan| plan.handle()).collect::<Vec<_>>().join(", ")
        ),
    }
}

fn switch_failed_message(setting: ToolbarSetting, wanted: &str, actual: Option<&str>) -> String {
    format!(
        "The switch to {} `{wanted}` did not take: Xcode has `{}`. Nothing was run. Call again, or pass `backend: \"cli\"`.",
        setting.name(),
        actual.unwrap_or("none")
    )
}
