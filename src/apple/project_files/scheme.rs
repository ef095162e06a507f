//! `.xcscheme` and `.xctestplan` files.

use std::path::{Path, PathBuf};

use roxmltree::Node;
use serde_json::Value;

use super::launch::RunAction;
use super::paths::normalized;
use crate::model::project_folder;
use crate::os::file::read_text;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scheme {
    pub name: String,
    /// The workspace, project or package that holds the file.
    pub owner: PathBuf,
    /// A plain build uses this configuration too.
    pub run_configuration: Option<String>,
    /// A build for testing uses this configuration too.
    pub test_configuration: Option<String>,
    /// The target that it launches.
    pub runnable: Option<Reference>,
    pub built: Vec<Reference>,
    pub plans: Vec<Plan>,
    /// Whether it launches an app only to run one of the app's extensions.
    pub is_for_extension: bool,
    /// Whether Xcode adds test targets that the file does not list.
    pub has_automatic_plan: bool,
    pub run_action: RunAction,
    /// The test targets that count when it has no plan.
    testables: Vec<Reference>,
}

/// A target of some project or package.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub target: String,
    pub container: PathBuf,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub name: String,
    is_default: bool,
    file: PathBuf,
    /// What the plan's `container:` paths start from.
    base: PathBuf,
}

impl Scheme {
    pub fn read(owner: &Path, file: &Path) -> Option<Self> {
        let text = read_text(file)?;
        let document = roxmltree::Document::parse(&text).ok()?;
        let all =
            |tag: &'static str| document.descendants().filter(move |node| node.has_tag_name(tag));
        let configuration =
            |action| Some(all(action).next()?.attribute("buildConfiguration")?.to_owned());
        let base = project_folder(owner);
        let locate = |location: &str| locate(base, location);
        let reference = |parent: Node| {
            let node = parent.children().find(|node| node.has_tag_name("BuildableReference"))?;
            Some(Reference {
                target: node.attribute("BlueprintName")?.to_owned(),
                container: locate(node.attribute("ReferencedContainer")?),
            })
        };
        let plan = |node: Node| {
            let file = locate(node.attribute("reference")?);
            Some(Plan {
                name: file.file_stem()?.to_str()?.to_owned(),
                is_default: node.attribute("default") == Some("YES"),
                file,
                base: base.to_owned(),
            })
        };
        let testables =
            all("TestableReference").filter(|node| node.attribute("skipped") != Some("YES"));
        Some(Self {
            name: file.file_stem()?.to_str()?.to_owned(),
            owner: owner.to_owned(),
            run_configuration: configuration("LaunchAction"),
            test_configuration: configuration("TestAction"),
            runnable: all("BuildableProductRunnable").find_map(reference),
            is_for_extension: document.root_element().attribute("wasCreatedForAppExtension")
                == Some("YES"),
            has_automatic_plan: all("TestAction")
                .any(|action| action.attribute("shouldAutocreateTestPlan") == Some("YES")),
            run_action: all("LaunchAction").next().map(RunAction::read).unwrap_or_default(),
            built: all("BuildActionEntry").filter_map(reference).collect(),
            plans: all("TestPlanReference").filter_map(plan).collect(),
            testables: testables.filter_map(reference).collect(),
        })
    }

    /// The plan called `name` or, without one, the plan that runs by default.
    pub fn plan(&self, name: Option<&str>) -> Option<&Plan> {
        self.plans.iter().find(|plan| match name {
            Some(name) => plan.name == name,
            None => plan.is_default || self.plans.len() == 1,
        })
    }

    /// The test targets that run with the plan called `plan`, or by default. Empty when unknown.
    pub fn test_targets(&self, plan: Option<&str>) -> Vec<String> {
        self.tested(plan).into_iter().flatten().map(|tested| tested.target).collect()
    }

    /// As [`Self::test_targets`], with their containers. `None` when the files do not tell.
    pub fn tested(&self, plan: Option<&str>) -> Option<Vec<Reference>> {
        if self.plans.is_empty() {
            return Some(self.testables.clone());
        }
        self.plan(plan)?.tested()
    }
}

impl Plan {
    /// Empty if the plan's file is missing. `None` if it is damaged, since it could then test anything.
    pub fn tested(&self) -> Option<Vec<Reference>> {
        if !self.file.exists() {
            return Some(Vec::new());
        }
        let plan: Value = serde_json::from_str(&read_text(&self.file)?).ok()?;
        let reference = |target: &Value| {
            Some(Reference {
                target: target["name"].as_str()?.to_owned(),
                container: locate(&self.base, target["containerPath"].as_str().unwrap_or_default()),
            })
        };
        let entries = plan["testTargets"].as_array().into_iter().flatten();
        let enabled = entries.filter(|entry| entry["enabled"] != false);
        Some(enabled.filter_map(|entry| reference(&entry["target"])).collect())
    }
}

fn locate(base: &Path, location: &str) -> PathBuf {
    normalized(&base.join(location.split_once(':').map_or(location, |(_, path)| path)))
}
