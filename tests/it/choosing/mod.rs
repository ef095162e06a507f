//! What a call that names nothing builds, in repositories of many shapes.

mod containers;
mod generated;
mod launch;
mod real_repositories;
mod schemes;
mod through_xcode;

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use crate::support::*;

/// A checkout that a test fills, and whose schemes the simulated Xcode knows.
struct Repository {
    world: World,
    root: PathBuf,
    schemes: RefCell<Vec<Value>>,
}

impl Repository {
    fn new() -> Self {
        let world = World::new();
        let root = world.root.join("checkout");
        std::fs::create_dir_all(root.join(".git")).unwrap();
        Self { world, root, schemes: RefCell::default() }
    }

    fn write(&self, path: &str, text: impl AsRef<[u8]>) -> &Self {
        self.world.write(self.root.join(path), text);
        self
    }

    /// Each target is `name:type`, then optionally `:sdk` and `:dependency`.
    fn project(&self, path: &str, targets: &[&str], references: &[&str]) -> &Self {
        let target = |target: &&str| {
            let parts = Vec::from_iter(target.split(':'));
            let product_type = match parts[1] {
                "app" => "application",
                "tests" => "bundle.unit-test",
                other => other,
            };
            json!({
                "name": parts[0], "product-type": product_type, "dependencies": parts.get(3..),
                "build-settings": {"SDKROOT": parts.get(2).unwrap_or(&"iphoneos")},
            })
        };
        let project = json!({
            "configurations": ["Debug", "Release"],
            "files": Value::from_iter(references.iter().map(|path| json!({"path": path}))),
            "targets": Value::from_iter(targets.iter().map(target)),
        });
        self.write(&format!("{path}/project.xcproj"), project.to_string())
    }

    fn scheme(&self, project: &str, name: &str, builds: &[&str], tests: &[&str]) -> &Self {
        self.scheme_running("Debug", project, name, builds, tests)
    }

    fn scheme_running(
        &self,
        configuration: &str,
        project: &str,
        name: &str,
        builds: &[&str],
        tests: &[&str],
    ) -> &Self {
        let container = project.rsplit('/').next().unwrap();
        let rows = |tag: &str, targets: &[&str]| {
            String::from_iter(targets.iter().map(|target| {
                format!(r#"<{tag}><BuildableReference BlueprintName="{target}" ReferencedContainer="container:{container}"/></{tag}>"#)
            }))
        };
        let xml = format!(
            r#"<Scheme>{}<TestAction>{}</TestAction><LaunchAction buildConfiguration="{configuration}"/></Scheme>"#,
            rows("BuildActionEntry", builds),
            rows("TestableReference", tests)
        );
        self.write(&format!("{project}/xcshareddata/xcschemes/{name}.xcscheme"), xml)
            .made_up(&[name])
    }

    /// Schemes that only Xcode lists.
    fn made_up(&self, names: &[&str]) -> &Self {
        let mut schemes = self.schemes.borrow_mut();
        schemes.extend(names.iter().map(|name| json!({"name": name, "targets": ["ShopTests"]})));
        self.world.set(json!({"project": {"schemes": *schemes}}));
        self
    }

    fn workspace(&self, path: &str, members: &[&str]) -> &Self {
        let member = |member: &&str| format!(r#"<FileRef location="group:{member}"/>"#);
        let xml =
            format!("<Workspace>{}</Workspace>", String::from_iter(members.iter().map(member)));
        self.write(&format!("{path}/contents.xcworkspacedata"), xml)
    }

    fn package(&self, folder: &str, name: &str, platforms: &str, tests: &[&str]) -> &Self {
        let tests =
            String::from_iter(tests.iter().map(|name| format!(r#".testTarget(name: "{name}"),"#)));
        let manifest = format!(
            r#"let package = Package(name: "{name}", platforms: [{platforms}],
            products: [.library(name: "{name}", targets: ["{name}"])], targets: [{tests}])"#
        );
        self.write(&format!("{folder}/Package.swift"), manifest)
    }

    fn serve(&self, flags: &[&str]) -> Server {
        self.world.serve_in(&self.root, flags)
    }

    fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.serve(&["--backend", "cli"]).call(tool, arguments)
    }

    /// Checks that a bare call passes, having run what [`Self::last_run`] gives as `expected`.
    #[track_caller]
    fn runs(&self, tool: &str, expected: &str) -> Reply {
        let reply = self.call(tool, json!({})).passed();
        assert_eq!(self.last_run(tool).map(|run| run.join(" · ")).as_deref(), Some(expected));
        reply
    }

    /// Checks that a bare call is an error, and starts nothing.
    #[track_caller]
    fn refuses(&self, tool: &str) -> Reply {
        let before = self.world.launches(tool).len();
        let reply = self.call(tool, json!({})).error();
        assert_eq!(self.world.launches(tool).len(), before);
        reply
    }

    /// The container, the scheme or `swift`, and the platform of the last `build` or `test`.
    fn last_run(&self, verb: &str) -> Option<[String; 3]> {
        let launch = self.world.launches(verb).pop()?;
        let option = |flag: &str| {
            launch.argv.windows(2).find(|pair| pair[0] == flag).map(|pair| pair[1].as_str())
        };
        let named = option("-workspace").or(option("-project")).unwrap_or_default();
        let container = Path::new(launch.cwd.as_ref()?).join(named);
        let container = container.strip_prefix(&self.root).ok()?.to_str()?;
        let platform =
            option("-destination").unwrap_or("platform=macOS").split(['=', ' ', ',']).nth(1)?;
        let container = if container.is_empty() { "." } else { container };
        Some([container, option("-scheme").unwrap_or("swift"), platform].map(str::to_owned))
    }
}
