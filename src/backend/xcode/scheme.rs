//! Chooses the scheme for a project that xcproof opened, where Xcode would just take the first one.

use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::active::{ToolbarSetting, destinations_or_scheme};
use super::{Xcode, listing};
use crate::backend::choosing::decide;
use crate::bridge::payload::Schemes;
use crate::bridge::{self, AutomaticSelection};
use crate::model::Operation;
use crate::project::choice::{Catalog, Purpose};
use crate::request::Choice;

impl Xcode<'_> {
    /// Fills in the request's scheme and platform, unless someone has chosen them in Xcode.
    pub(super) async fn choose_scheme(&mut self) -> Result<()> {
        // A preview needs a scheme that contains its file, and that may be an example app's.
        let applies = self.job.operation != Operation::Preview
            && self.workspace.connection.can_switch()
            && bridge::is_headless(&self.workspace.id);
        let project = self.request.project.path.clone();
        let Some(mut automatic) = AutomaticSelection::load(&project).filter(|_| applies) else {
            return Ok(());
        };
        let mut catalog =
            Arc::new(self.request.blocking(|request| Catalog::read(&request.project)).await?);
        let (purpose, platform) = (self.request.purpose.clone(), self.request.wanted_platform());
        let is_settled = decide(&catalog, &purpose, platform).await.is_ok_and(|decision| {
            decision.is_obvious && decision.scheme() == automatic.active_scheme.as_deref()
        });
        if self.request.scheme.is_none() && !is_settled {
            self.restore_after_killed_job().await?;
            let schemes: Schemes = self.workspace.call("XcodeListSchemes", json!({})).await?;
            if !automatic.has_scheme(schemes.active_scheme_name.as_deref()) {
                return Ok(());
            }
            // The full list gives schemes that share a name only as `App (Kit)`.
            let plain = schemes.schemes.iter().map(|scheme| scheme.name.clone());
            let listed = Vec::from_iter(plain.chain(listing::scheme_names(&schemes)));
            Arc::make_mut(&mut catalog).keep_listed(&listed);
            let decision = match decide(&catalog, &purpose, platform).await {
                // If the files describe none of Xcode's schemes, keep Xcode's choice.
                Err(_) if !catalog.describes_a_scheme() => return Ok(()),
                decision => decision?,
            };
            let name = decision.require_scheme()?;
            // The product's scheme stays selected after the job, so that Apple's own tools use it too.
            let product = decide(&catalog, &Purpose::Build, None).await;
            let stays_selected = product.is_ok_and(|product| product.scheme() == Some(name));
            if stays_selected && schemes.active_scheme_name.as_deref() != Some(name) {
                let now = ToolbarSetting::Scheme.switch(&self.workspace, name).await?;
                automatic.active_scheme = Some(name.to_owned());
                automatic.active_run_destination =
                    now.destination.or(automatic.active_run_destination);
                automatic.store(&project);
            }
            decision.note().into_iter().for_each(|note| self.job.note(note));
            self.request.scheme =
                Some(Choice { value: name.to_owned(), from_call: !stays_selected });
        }
        let scheme = self
            .request
            .scheme
            .as_ref()
            .map(|scheme| &scheme.value)
            .or(automatic.active_scheme.as_ref());
        let simulated = scheme.and_then(|scheme| catalog.simulated_platform(scheme));
        if let Some(narrowed) = simulated.and_then(|platform| self.request.on_simulator(platform))
            && destinations_or_scheme(&self.workspace).await?.active_destination_display_title
                == automatic.active_run_destination
        {
            narrowed.notes.iter().for_each(|note| self.job.note(note));
            self.request = narrowed;
        }
        Ok(())
    }
}
