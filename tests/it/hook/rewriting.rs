//! A rewritten command must do in real shells what the original does, apart from the added flag.

use std::path::PathBuf;

use super::{event, hook, rewritten};
use crate::support::*;

/// `XB` stands for `xcodebuild -scheme Shop`.
const REWRITTEN: &[&str] = &[
    "XB",
    "XB build",
    "xcodebuild build",
    "XB clean build -quiet",
    "XB test -destination 'platform=iOS Simulator,name=iPhone 17 Pro'",
    r"XB test -destination platform=iOS\ Simulator,name=iPhone\ 17",
    r#"XB test "-only-testing:ShopTests/CartTests/total()""#,
    "xcodebuild -scheme 'Café 型 🛒' build | tail -3",
    r#"xcodebuild -scheme "it's \"new\" \$5" build"#,
    "xcodebuild -scheme test build",
    "XB build CODE_SIGNING_ALLOWED=NO 'OTHER_SWIFT_FLAGS=$(inherited) -DX'",
    "XB build ''",
    "XB build -jobs 2 2>&1",
    "XB build 2>&1 | tail -n 20",
    "XB build|tail -5",
    "XB build |& cat",
    "XB build 2>&1 | xcbeautify --quiet",
    "XB build 2>&1 | tee xcodebuild.log | grep -c error",
    "set -o pipefail && XB test | xcbeautify",
    "set -euo pipefail\nXB test | cat\necho done",
    "cd Shop && XB build",
    "cd 'Shop' || exit 1; XB build",
    "(cd Shop && XB build) 2>&1 | tail -1",
    "{ XB build; } > log.txt",
    "XB build > log.txt 2>&1; echo $?",
    "XB > log.txt build",
    "> log.txt XB build",
    "XB build &> log.txt",
    "XB build && echo ok || echo 'xcodebuild failed'",
    "XB build;",
    "XB build # a comment with 'quotes",
    "# first\n\nXB build\n",
    "XB \\\n  -configuration Debug \\\n  build \\\n  | tail -1",
    "! XB build",
    "NSUnbufferedIO=YES XB build",
    "env A=b XB build",
    "command XB build",
    "nice -n 5 XB build",
    "time XB build",
    "xcrun XB build",
    "../bin/XB build",
    "\\XB build",
    "\"xcodebuild\" -scheme Shop build",
    "S='My App'; xcodebuild -scheme \"$S\" build",
    "XB -derivedDataPath \"$(pwd)/out\" build",
    "XB build -derivedDataPath $PWD/out",
    "XB build -derivedDataPath ~/out",
    "XB -project *.xcodeproj build",
    "for f in a b; do echo $f; done; XB build",
    "false && XB build",
];

const UNTOUCHED: &[&str] = &[
    "ls",
    "echo XB build",
    "git commit -m 'XB build'",
    "grep xcodebuild README.md",
    "xcodebuild -version",
    "XB -showBuildSettings",
    "XB clean",
    "xcodebuild -target Shop build",
    "xcodebuild -exportArchive -archivePath a",
    "XB test -resultBundlePath mine.xcresult",
    "XB build -destination",
    "XB build &",
    "nohup XB build",
    "sudo XB build",
    "ssh mini XB build",
    "XB build && XB test",
    "xcodebuild -version; XB build",
    "XB build; bash -c 'XB test'",
    "XB build -derivedDataPath \"$(xcodebuild -version)\"",
    "echo $(XB build)",
    "XB build $FLAGS",
    "XB build \"$FLAG\"",
    "XB build \"$@\"",
    "XB build \"${FLAGS[@]}\"",
    "XB {build,-list}",
    "for s in A B; do XB build; done",
    "if true; then XB build; fi",
    "xcodebuild() { true; }; XB build",
    "alias xcodebuild=true; XB build",
    "cat <<EOF\nXB build\nEOF",
    "XB build > >(cat)",
    "echo build | xargs XB",
    "XB build 'unclosed",
    "XB build\r\n",
    "# XB build",
    "swift test",
];

struct Shells {
    world: World,
    programs: [PathBuf; 2],
}

impl Shells {
    /// `xcodebuild` records its folder and arguments and exits 65, and the cache's path needs quoting.
    fn new() -> Self {
        let programs = [needs("bash"), needs("zsh")];
        let world = World::new();
        let record = "printf '%s\\0' \"$PWD\" \"$@\" >> \"$HOME/argv\"; echo out; exit 65";
        for (name, body) in
            [("xcodebuild", record), ("xcrun", "exec \"$@\""), ("xcbeautify", "cat")]
        {
            world.stand_in(name, body);
        }
        Self { world, programs }
    }

    /// Whether the command was rewritten. If so, it is checked in each shell.
    #[track_caller]
    fn check(&self, original: &str) -> bool {
        let world = &self.world;
        let home = world.root.join("Zoë's \"$HOME\" `a` !*");
        let input = event(world, "PreToolUse", "1", original).to_string();
        let reply = Output::of(world.command(&["hook"]).env("HOME", &home), input).exits(0);
        if reply.stdout.is_empty() {
            return false;
        }
        let new = rewritten(&reply.json()).unwrap();
        for shell in &self.programs {
            let run = |command: &str| {
                let record = world.write(world.home.join("argv"), "");
                let ran = Output::of(world.program(shell).args(["-c", command]), "");
                let argv = world.read(record);
                let argv: Vec<String> = argv.split_terminator('\0').map(Into::into).collect();
                (argv, ran.status, ran.stdout)
            };
            let (before, mut after) = (run(original), run(&new));
            if !before.0.is_empty() {
                let (bundle, flag) = (after.0.pop().unwrap(), after.0.pop().unwrap());
                assert_eq!(flag, "-resultBundlePath", "{shell:?}: {new}");
                let is_ours =
                    bundle.starts_with(home.to_str().unwrap()) && bundle.ends_with(".xcresult");
                assert!(is_ours, "{shell:?}: {new} gave {bundle}");
                assert!(!before.0.contains(&flag), "{shell:?}: {new}");
            }
            assert_eq!(before, after, "{shell:?}: {new}");
        }
        true
    }
}

fn spelt_out(command: &str) -> String {
    command.replace("XB", "xcodebuild -scheme Shop")
}

#[test]
#[ignore = "needs bash and zsh"]
fn rewritten_commands_keep_their_arguments_and_status() {
    let shells = Shells::new();
    let missed = REWRITTEN.iter().filter(|command| !shells.check(&spelt_out(command)));
    assert_eq!(Vec::from_iter(missed), [""; 0].each_ref());
}

#[test]
fn doubtful_commands_stay_untouched() {
    let world = World::new();
    for command in UNTOUCHED {
        let before = event(&world, "PreToolUse", "1", &spelt_out(command));
        assert_eq!(hook(&world, &[], before), Value::Null, "{command}");
    }
}

#[test]
#[ignore = "needs bash and zsh"]
fn random_commands_are_left_alone_or_keep_their_meaning() {
    let shells = Shells::new();
    let starts = [
        "",
        "",
        "cd Shop&&",
        "echo 'é;型' ;",
        "(",
        "{ ",
        "A=1 ",
        "# é\n",
        "true|",
        "F=-resultBundlePath; ",
        "echo \"$(echo ')')\"\n",
    ];
    let words = [
        " build",
        " test",
        " 'a b'",
        " \"é\\\"\"",
        " a\\ b",
        " \\\n",
        "\\\n",
        "\t",
        " A=\"$A\"",
        " 2",
        " 2>&1",
        ">out",
        " a#b",
        "''",
        " \"\n\"",
        " -sdk \"$F\"",
        " \"$F\"",
        " $F",
        " $'\\''",
        " A=\"`echo b`\"",
        " 🛒",
        " \\#",
        " a$",
        " }",
        "\\\\",
        " -sdk",
        "\u{a0}",
    ];
    let ends = [
        "",
        "",
        "|cat",
        " ;true",
        "&&echo é",
        " #'",
        "\n",
        ")",
        "; }",
        " ||exit 3",
        "\\",
        "'",
        " \\\n|cat",
        " &&\ntrue",
    ];
    let rounds = std::env::var("XCPROOF_FUZZ_ROUNDS").map_or(200, |rounds| rounds.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(6);
    let mut checked = 0;
    for _ in 0..rounds {
        let mut command = format!("{}XB", random.choice(starts).unwrap());
        for _ in 0..random.u8(0..5) {
            command += random.choice(words).unwrap();
        }
        command += random.choice(ends).unwrap();
        checked += usize::from(shells.check(&spelt_out(&command)));
    }
    assert!(checked > rounds / 5, "only {checked} were rewritten");
}
