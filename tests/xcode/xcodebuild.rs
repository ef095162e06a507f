//! `xcodebuild`. Like the real one, it calls a run of no tests a success and accepts any configuration.
//! It ignores an option that is written as `-name=value`.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::project::{self, Destination, Outcome, Project, Test};
use crate::scenario::Scenario;
use crate::xcresulttool::Run;
use crate::{bundle, option, state};

const SINGLE: [&str; 5] =
    ["-scheme", "-configuration", "-testPlan", "-resultBundlePath", "-derivedDataPath"];

/// An exit status, and what follows `xcodebuild: error: `.
type Refusal = (i32, String);

pub fn run(scenario: &Scenario, args: &[&str]) -> i32 {
    answer(scenario, args).unwrap_or_else(|(status, message)| {
        eprintln!("xcodebuild: error: {message}");
        status
    })
}

fn answer(scenario: &Scenario, args: &[&str]) -> Result<i32, Refusal> {
    if args.contains(&"-version") {
        println!("Xcode {}\nBuild version 17F42", scenario.version.number());
        return Ok(0);
    }
    if let Some(flag) = SINGLE.iter().find(|flag| args.iter().filter(|arg| arg == flag).count() > 1)
    {
        return Err((64, format!("option '{flag}' may only be provided once")));
    }
    let diagnostics = option(args, "-collect-test-diagnostics").unwrap_or("on-failure");
    let project = Project::load(scenario);
    let named = option(args, "-workspace").or(option(args, "-project"));
    let mut workspace = env::current_dir().unwrap();
    workspace.extend(named.map(Path::new));
    let (kind, name) = (
        if args.contains(&"-project") { "project" } else { "workspace" },
        project::name_of(&workspace),
    );
    if args.contains(&"-list") {
        let schemes: Vec<_> = project.schemes.iter().map(|scheme| &scheme.name).collect();
        let mut list = json!({"name": name, "schemes": schemes});
        if kind == "project" {
            list["configurations"] = json!(["Debug", "Release"]);
        }
        println!("{:#}", json!({kind: list}));
        return Ok(0);
    }
    let wanted = option(args, "-scheme").unwrap_or(&project.schemes[0].name);
    let scheme = project.scheme(wanted).ok_or_else(|| {
        let advice = format!(
            "The \"-list\" option can be used to find the names of the schemes in the {kind}."
        );
        (
            65,
            format!(
                "The {kind} named \"{name}\" does not contain a scheme named \"{wanted}\". {advice}"
            ),
        )
    })?;
    if args.contains(&"-showdestinations") {
        println!("{}", destinations(&project, wanted));
        return Ok(0);
    }
    if args.contains(&"-showTestPlans") {
        println!("Test plans associated with the scheme \"{wanted}\":");
        scheme.plans.iter().for_each(|plan| println!("        {}", plan.name));
        return Ok(0);
    }

    let mut run = Run::new(scenario, &project, &workspace, wanted);
    if let Some(specifier) = option(args, "-destination") {
        run.destination = destination(&project, specifier).ok_or_else(|| {
            let choices = destinations(&project, wanted);
            (70, format!("Unable to find a device matching the provided destination specifier:\n\t\t{{ {specifier} }}\n{choices}"))
        })?;
    }
    let product = Product::new(&run, args);
    if args.contains(&"-showBuildSettings") {
        product.print_settings();
        return Ok(0);
    }
    let bundle = option(args, "-resultBundlePath").map(Path::new);
    if let Some(bundle) = bundle.filter(|bundle| bundle.exists()) {
        return Err((64, format!("Existing file at -resultBundlePath \"{}\"", bundle.display())));
    }
    if args.contains(&"test") || args.contains(&"test-without-building") {
        let plan = option(args, "-testPlan");
        run.plan = plan.or(scheme.plans.first().map(|plan| plan.name.as_str())).map(str::to_owned);
        run.coverage = option(args, "-enableCodeCoverage") == Some("YES");
        let (only, skipped) = (values(args, "-only-testing"), values(args, "-skip-testing"));
        let mut tests = project.tests_in(wanted, plan);
        tests.retain(|test| only.is_empty() || only.iter().any(|id| test.is_selected_by(id)));
        tests.retain(|test| !skipped.iter().any(|id| test.is_selected_by(id)));
        if let Some(file) =
            option(args, "-test-enumeration-output-path").filter(|_| project.builds())
        {
            let tests = Vec::from_iter(tests.iter().map(|test| json!({"identifier": test.id})));
            let plan = json!({"testPlan": run.plan, "enabledTests": tests, "disabledTests": []});
            state::write(Path::new(file), json!({"errors": [], "values": [plan]}).to_string());
            return Ok(0);
        }
        run.iterations = option(args, "-test-iterations").map(|count| count.parse().unwrap());
        if run.iterations == Some(1) {
            return Err((
                64,
                "Must specify -test-iterations with more than 1 iteration.".to_owned(),
            ));
        }
        run = run.testing(&project, tests);
    }
    let status = print_log(&project, &run, args);
    if run.count("Failed") > 0 && diagnostics != "never" && scenario.section("slowDiagnostics") {
        // `simctl diagnose` can take its whole limit of ten minutes.
        state::wait_until(|| false);
    }
    if project.builds() {
        product.write();
        if run.is_test && product.name.ends_with(".app") {
            crate::simctl::install(&run.destination.udid, &product.target, &product.bundle_id);
        }
    }
    bundle.into_iter().for_each(|path| bundle::write(scenario, &run, path));
    Ok(status)
}

fn values<'a>(args: &[&'a str], option: &str) -> Vec<&'a str> {
    let attached = args.iter().filter_map(|arg| arg.strip_prefix(option)?.strip_prefix(':'));
    let apart = args.windows(2).filter(|pair| pair[0] == option).map(|pair| pair[1]);
    attached.chain(apart).collect()
}

fn destination(project: &Project, specifier: &str) -> Option<Destination> {
    let specifier = specifier.trim_start_matches("generic/");
    let fits = |destination: &&Destination| {
        specifier.split(',').all(|field| match field.split_once('=') {
            Some(("platform", platform)) => destination.platform == platform,
            Some(("id", udid)) => destination.udid == udid,
            Some(("name", name)) => destination.name == name,
            Some(("OS", os)) => destination.os == os || os == "latest",
            Some(("variant", variant)) => destination.variant.as_deref() == Some(variant),
            Some(("arch", _)) => true,
            _ => false,
        })
    };
    project.destinations.iter().filter(|destination| !destination.ineligible).find(fits).cloned()
}

fn destinations(project: &Project, scheme: &str) -> String {
    let mut text = String::new();
    for (heading, ineligible) in [("Available", false), ("Ineligible", true)] {
        text += &format!("\n\t{heading} destinations for the \"{scheme}\" scheme:\n");
        for each in project.destinations.iter().filter(|each| each.ineligible == ineligible) {
            let Destination { platform, udid, name, os, .. } = each;
            let os = if each.is_simulator() { format!("OS:{os}, ") } else { String::new() };
            let variant: String =
                each.variant.iter().flat_map(|name| ["variant:", name, ", "]).collect();
            text += &format!(
                "\t\t{{ platform:{platform}, arch:arm64, {variant}id:{udid}, {os}name:{name} }}\n"
            );
        }
    }
    text
}

/// Returns the exit status.
fn print_log(project: &Project, run: &Run, args: &[&str]) -> i32 {
    let (scheme, name) = (&run.scheme, project::name_of(&run.workspace));
    println!(
        "Command line invocation:\n    /Applications/Xcode.app/Contents/Developer/usr/bin/xcodebuild {}\n",
        quoted(args)
    );
    println!(
        "SwiftDriver {scheme} normal arm64 com.apple.xcode.tools.swift.compiler (in target '{scheme}' from project '{name}')"
    );
    for diagnostic in &project.diagnostics {
        println!("{}", diagnostic.log_line(&run.workspace));
    }
    run.tests.iter().for_each(|test| print_test(test, &run.workspace));
    let action = match run.is_test {
        true => "TEST",
        false if args.contains(&"build-for-testing") => "TEST BUILD",
        false => "BUILD",
    };
    if project.builds() && !run.host_crashed && run.count("Failed") == 0 {
        println!("** {action} SUCCEEDED **");
        0
    } else {
        eprintln!("** {action} FAILED **");
        65
    }
}

fn quoted(args: &[&str]) -> String {
    let quote = |arg: &&str| {
        if arg.contains([' ', '(', '=']) { format!("\"{arg}\"") } else { (*arg).to_owned() }
    };
    args.iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// A test's lines as macOS prints them when tests run one at a time.
pub fn print_test(test: &Test, workspace: &Path) {
    if test.outcome.result().is_none() {
        return;
    }
    let (file, line, message) =
        (project::folder_of(workspace).join(test.file()), test.line(), test.message());
    if test.is_xctest() {
        let name = format!(
            "-[{}.{} {}]",
            test.target(),
            test.suite().unwrap(),
            test.function().trim_end_matches("()")
        );
        let attempt = |ending: &str| {
            println!("Test Case '{name}' started.");
            match ending {
                "failed" => println!("{}:{line}: error: {name} : {message}", file.display()),
                "skipped" => println!("{}:{line}: {name} : {message}", file.display()),
                _ => {}
            }
            println!("Test Case '{name}' {ending} (0.001 seconds).");
        };
        return match test.outcome {
            Outcome::Crashed => println!(
                "Test Case '{name}' started.\n{}:{line}: Fatal error: Index out of range",
                test.file()
            ),
            Outcome::Failed => attempt("failed"),
            Outcome::Skipped => attempt("skipped"),
            Outcome::Flaky => ["failed", "passed"].into_iter().for_each(attempt),
            _ => attempt("passed"),
        };
    }
    let name =
        test.display_name.as_ref().map_or(test.function().to_owned(), |name| format!("\"{name}\""));
    if test.outcome == Outcome::Skipped {
        return println!("➜ Test {name} skipped: \"{message}\"");
    }
    println!("◇ Test {name} started.");
    match test.outcome {
        Outcome::Crashed => println!("{}:{line}: Fatal error: Index out of range", test.file()),
        Outcome::Failed => {
            let file = file.file_name().unwrap().display();
            println!("✘ Test {name} recorded an issue at {file}:{line}:9: {message}");
            println!("✘ Test {name} failed after 0.001 seconds with 1 issue.");
        }
        _ => println!("✔ Test {name} passed after 0.001 seconds."),
    }
}

/// What a scheme builds: a framework if its name ends in `Kit`, and otherwise an app.
struct Product {
    target: String,
    folder: PathBuf,
    name: String,
    executable: String,
    bundle_id: String,
    configuration: String,
}

impl Product {
    fn new(run: &Run, args: &[&str]) -> Self {
        let target = run.scheme.clone();
        let usual = Path::new(&env::var("HOME").unwrap())
            .join("Library/Developer/Xcode/DerivedData/Products");
        let derived_data = option(args, "-derivedDataPath").map_or(usual, PathBuf::from);
        let (sdk, inside) = match run.destination.platform.as_str() {
            "macOS" => ("", "Contents/MacOS/"),
            "iOS" => ("-iphoneos", ""),
            _ => ("-iphonesimulator", ""),
        };
        let configuration = option(args, "-configuration").unwrap_or("Debug");
        let name =
            format!("{target}.{}", if target.ends_with("Kit") { "framework" } else { "app" });
        Self {
            folder: derived_data.join(format!("Build/Products/{configuration}{sdk}")),
            executable: format!("{name}/{inside}{target}"),
            bundle_id: format!("com.example.{target}"),
            configuration: configuration.to_owned(),
            name,
            target,
        }
    }

    fn print_settings(&self) {
        let settings = json!({
            "TARGET_BUILD_DIR": self.folder, "FULL_PRODUCT_NAME": self.name,
            "EXECUTABLE_PATH": self.executable, "PRODUCT_BUNDLE_IDENTIFIER": self.bundle_id,
            "CONFIGURATION": self.configuration,
        });
        println!(
            "{:#}",
            json!([{"action": "build", "buildSettings": settings, "target": self.target}])
        );
    }

    fn write(&self) {
        let Self { bundle_id, target, .. } = self;
        let keys = format!(
            "<key>CFBundleIdentifier</key><string>{bundle_id}</string><key>CFBundleExecutable</key><string>{target}</string>"
        );
        let info = if self.executable.contains("Contents/") {
            "Contents/Info.plist"
        } else {
            "Info.plist"
        };
        let plist = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>{keys}</dict></plist>\n"
        );
        state::write(&self.folder.join(&self.name).join(info), plist);
    }
}
