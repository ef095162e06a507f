//! Which scheme a call that names none is about, by the project's files alone.

mod catalog;
mod decision;
mod product;
mod scheme_info;
mod testing;

use crate::model::{Kind, Platform};
use crate::project::Preparation;
pub use catalog::Catalog;
pub use decision::{Decision, Purpose, Subject, targets_of};

impl Catalog {
    /// `platform` decides between the variants of one product.
    /// An error lists the candidates, or says that there are no tests.
    pub fn choose(
        &self,
        purpose: &Purpose,
        platform: Option<Platform>,
    ) -> anyhow::Result<Decision> {
        match purpose {
            Purpose::Test(targets) if targets.is_empty() => self.choose_tests(platform),
            Purpose::Test(targets) => self.choose_for_targets(targets, platform),
            Purpose::Build | Purpose::Run => self.choose_product(purpose, platform).decide(),
        }
    }

    /// What must be generated or installed first, for the `named` scheme or the one that would be chosen.
    pub fn preparation_for(
        &self,
        named: Option<&str>,
        purpose: &Purpose,
        platform: Option<Platform>,
        with_tests: bool,
    ) -> Option<Preparation> {
        let decision = named.is_none().then(|| self.choose(purpose, platform).ok()).flatten();
        self.preparation(named.or(decision.as_ref().and_then(Decision::scheme)), with_tests)
    }

    /// What a `build` and a `test` that name no scheme would use, each worded to follow a colon.
    pub fn overview(&self, platform: Option<Platform>) -> [(&'static str, String); 2] {
        [("Build", Purpose::Build), ("Test", Purpose::Test(Vec::new()))].map(|(title, purpose)| {
            (title, self.describe(&purpose, platform).unwrap_or_else(|error| error.to_string()))
        })
    }

    fn describe(&self, purpose: &Purpose, platform: Option<Platform>) -> anyhow::Result<String> {
        if self.container.kind == Kind::Package {
            let simulated = self.packages.first().and_then(|package| package.simulated_platform());
            return Ok(match simulated.filter(|_| platform.is_none()) {
                Some(Platform::MacCatalyst) => "the whole package for Mac Catalyst".to_owned(),
                Some(platform) => format!(
                    "the whole package on a simulator: it is for {} and not macOS",
                    platform.name()
                ),
                None => {
                    format!("the whole package for {}", platform.unwrap_or(Platform::MacOs).name())
                }
            });
        }
        let decision = self.choose(purpose, platform);
        let scheme = decision.as_ref().ok().and_then(Decision::scheme);
        if let Some(preparation) = self.preparation(scheme, *purpose != Purpose::Build) {
            return Err(preparation.into());
        }
        let Decision { subject, reason, .. } = match decision {
            Err(_) if self.entries.is_empty() => {
                return Ok("a scheme that only Xcode can list".to_owned());
            }
            decision => decision?,
        };
        Ok(match subject {
            Subject::Package(folder) => format!("package {}: {reason}", folder.display()),
            Subject::Scheme(name) => match platform.or(self.platform(&name)) {
                Some(platform) => format!("scheme {name} for {}: {reason}", platform.name()),
                None => format!("scheme {name}: {reason}"),
            },
        })
    }
}
