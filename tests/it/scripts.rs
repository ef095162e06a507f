//! The scripts that run only on a Mac or at a release, against stand-ins.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use crate::support::*;

/// The simulated Xcode follows its scenario and compiles nothing, so it cannot pass a step that depends on
/// an edited source, or on the sample package's own scheme and tests.
const NEED_A_COMPILER: [&str; 15] = [
    "expecting /Basket\\.swift:",
    "test neverGoesNegative",
    "expecting /\\(\\) crashed/",
    "--scheme ShopKit --timeout 90",
    "A cancelled test run stops",
    "--plan Full testCheckout",
    "A package's scheme uses Debug",
    "--scheme Basket",
    "Coverage leaves out the tests",
    "TotalTests/testAdd",
    "--backend cli --timeout 60",
    "A test that hangs is named",
    "The console has the app's output",
    "expecting /smokeCrash/",
    "expecting /SIGABRT|EXC_CRASH/",
];

/// A clone with the smoke test and the fixtures that it works on.
fn clone_for_smoke_test(world: &World) -> PathBuf {
    for fixture in ["SamplePackage", "Shop"] {
        world.copy_fixture(fixture, &format!("clone/fixtures/{fixture}"));
    }
    let script = fs::read(repository().join("tests/smoke-on-mac")).unwrap();
    world.write(world.root.join("clone/tests/smoke-on-mac"), script);
    world.root.join("clone")
}

fn smoke_test(world: &World, args: &[&str]) -> Output {
    let mut bash = world.program("/bin/bash");
    bash.arg(world.root.join("clone/tests/smoke-on-mac")).args(args);
    Output::of(bash.env("XCPROOF", xcproof()), "")
}

#[test]
fn the_smoke_test_tells_a_working_xcode_from_a_broken_one() {
    let world = World::new();
    let clone = clone_for_smoke_test(&world);
    let output = smoke_test(&world, &[]).exits(0);
    output.has("PASSED preview").has("PASSED ui: 5 steps").has("All six steps passed");
    assert!(world.read(clone.join("target/smoke/trace.log")).contains("RenderPreview"));
    world.set(json!({"bundle": {"ageSeconds": 60}}));
    smoke_test(&world, &[]).exits(1).has("Did not pass: xcproof test --backend xcode");
}

#[test]
fn the_full_smoke_test_tries_every_group_that_the_manual_names() {
    let world = World::new();
    world.install_axe();
    let results = clone_for_smoke_test(&world).join("target/smoke");
    smoke_test(&world, &["--full"]).exits(1).lacks("Usage:").lacks("command not found");

    let report = world.read(results.join("report.txt"));
    let failed = Vec::from_iter(report.lines().filter(|line| line.starts_with("Did not pass")));
    assert_eq!(failed.len(), NEED_A_COMPILER.len(), "{failed:#?}");
    for (line, expected) in failed.iter().zip(NEED_A_COMPILER) {
        assert!(line.contains(expected), "{line}");
    }
    let manual = world.read(repository().join("docs/on-a-mac.md"));
    let groups = manual.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    let steps = report.split("== doctor").next().unwrap().lines();
    let mut tried = Vec::from_iter(steps.filter_map(|it| it.strip_suffix(']')?.rsplit('[').next()));
    tried.dedup();
    assert_eq!(tried, Vec::from_iter(groups));
    assert_eq!(fs::read_dir(results).unwrap().count(), 2, "only the report and the trace are left");
    assert_eq!(world.launches("simctl create").len(), world.launches("simctl delete").len());
}

#[test]
#[ignore = "needs ruby and shasum"]
fn a_release_has_a_homebrew_formula_for_its_archives() {
    let world = World::new();
    let workflow = world.read(repository().join(".github/workflows/release.yml"));
    let workflow: Value = serde_saphyr::from_str(&workflow).unwrap();
    let publish = workflow["jobs"]["publish"]["steps"].as_array().unwrap().last().unwrap();
    symlink(repository().join(".ci"), world.root.join(".ci")).unwrap();
    for program in ["ruby", "shasum"] {
        symlink(needs(program), world.root.join("bin").join(program)).unwrap();
    }
    world.stand_in("gh", r#"echo "gh $*""#);
    let dist = world.root.join(publish["working-directory"].as_str().unwrap());
    let release = || {
        let mut bash = world.program("/bin/bash");
        bash.args(["-e", "-c", publish["run"].as_str().unwrap()]).current_dir(&dist).envs([
            ("GITHUB_SERVER_URL", "https://example.com"),
            ("GITHUB_REPOSITORY", "owner/name"),
            ("GITHUB_REF_NAME", "v1.2.3"),
        ]);
        Output::of(&mut bash, "")
    };
    let add_archive = |name: &str| world.write(dist.join(format!("xcproof-{name}.tar.gz")), name);
    let systems = ["macos", "linux-aarch64", "linux-x86_64"];

    add_archive(systems[0]);
    add_archive(systems[1]);
    release().exits(1).lacks("gh release");
    add_archive(systems[2]);
    release().exits(0).has("Syntax OK").has("gh release create v1.2.3").has("./xcproof.rb");

    let formula = world.read(dist.join("xcproof.rb"));
    assert!(formula.contains("version \"1.2.3\""), "{formula}");
    for (system, condition) in systems.into_iter().zip(["OS.mac?", "CPU.arm?", "else"]) {
        let archive = format!("xcproof-{system}.tar.gz");
        let sum = &world.read(dist.join(format!("{archive}.sha256")))[..64];
        let url = format!("https://example.com/owner/name/releases/download/v1.2.3/{archive}");
        let source = format!("{condition}\n    url \"{url}\"\n    sha256 \"{sum}\"\n");
        assert!(formula.contains(&source), "{formula}");
    }
}
