//! Finding and reading the config file.

use std::fs;
use std::os::unix::fs::symlink;

use super::*;

#[test]
#[ignore = "needs ../shared"]
fn real_projects_files_load_unchanged() {
    let samples = shared("defaults/configs");
    let expected: [&[&str]; 6] = [
        &[],
        &["workspacePath: ./Inspector.xcworkspace", "scheme: Inspector macOS", "platform: macOS"],
        &[
            "projectPath: ./Acme.xcodeproj",
            "scheme: AcmeiOS",
            "configuration: Release",
            "platform: iOS",
            "arch: arm64",
            "bundleId: com.example.acme.ios",
            "projectPath: ./Acme.xcodeproj",
            "scheme: Acme",
            "configuration: Release",
            "platform: macOS",
            "arch: arm64",
            "bundleId: com.example.acme",
        ],
        &[
            "projectPath: ./chat-client.xcodeproj",
            "scheme: chat-client",
            "simulatorName: iPhone 17 Pro Max",
            "useLatestOS: true",
            "suppressWarnings: true",
            "bundleId: com.example.chat-client",
        ],
        &["projectPath: ./Lifts.xcodeproj", "scheme: Lifts", "simulatorName: iPhone 17"],
        &[
            "workspacePath: ./My App.xcworkspace",
            "projectPath: ./App.xcodeproj",
            "scheme: Debug - Staging",
            "simulatorId: 33333333-3333-4333-8333-333333333333",
            "simulatorName: iPad Air",
            "simulatorPlatform: iOS Simulator",
            "derivedDataPath: ~/DerivedData/App",
            r#"extraArgs: ["-skipPackagePluginValidation","CODE_SIGNING_ALLOWED=NO"]"#,
            r#"env: {"API_MODE":"mock","RETRIES":"3"}"#,
        ],
    ];
    let mut files: Vec<_> =
        fs::read_dir(samples).unwrap().map(|file| file.unwrap().path()).collect();
    files.sort();
    assert_eq!(files.len(), expected.len());
    let world = World::new();
    let server = world.serve();
    for (file, expected) in files.iter().zip(expected) {
        let original = fs::read_to_string(file).unwrap();
        world.write(".xcodebuildmcp/config.yaml", &original);
        let text = show(&server).ok().lacks("Unknown").text;
        let text = text
            .replace(world.shop.to_str().unwrap(), ".")
            .replace(world.home.to_str().unwrap(), "~");
        let values = text
            .lines()
            .filter_map(|line| Some(line.strip_prefix("  ")?.split_once(" (.xcodebuildmcp/")?.0));
        assert_eq!(values.collect::<Vec<_>>(), expected, "{}", file.display());

        set(&server, json!({"testPlan": "Added", "persist": true})).ok();
        let saved = world.read(".xcodebuildmcp/config.yaml");
        let mut added: Vec<&str> = saved.lines().collect();
        for line in original.lines() {
            added.remove(added.iter().position(|kept| *kept == line).expect(line));
        }
        added.retain(|line| *line != "sessionDefaults:");
        assert!(matches!(added[..], [only] if only.trim() == "testPlan: Added"), "{saved}");
    }
}

#[test]
fn the_way_a_file_was_saved_makes_no_difference() {
    let world = World::new();
    let server = world.serve();
    let clean = "# Équipe\nsessionDefaults:\n  scheme: Café Crème\n  useLatestOS: true\n";
    world.write(CONFIG, clean);
    let expected = show(&server).has("scheme: Café Crème (.xcproof/config.yaml:3)").text;
    for variant in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "  \n"),
        clean.trim_end().to_owned(),
        clean.replace("  ", "    "),
        clean.replace("Café Crème", "'Café Crème'").replace("true", "True"),
        clean.replace("scheme: Café Crème", r#""scheme": "Caf\u00e9 Crème" # ours"#),
    ] {
        world.write(CONFIG, &variant);
        assert_eq!(show(&server).text, expected, "{variant:?}");
    }
    world.write(CONFIG, b"sessionDefaults:\n  scheme: Caf\xe9\n");
    show(&server).error().has("UTF-8");
}

#[test]
fn a_fault_is_named_with_its_line_and_an_edit_counts_at_once() {
    let world = with_defaults("scheme: ShopKit\nconfigration: Release");
    let server = world.serve();
    build(&server)
        .passed()
        .has("scheme ShopKit")
        .has("config.yaml:3: Unknown key `configration`; the nearest is `configuration`");
    write_defaults(&world, "scheme: Shop\nuseLatestOS: maybe");
    build(&server).error().has("config.yaml:3: `useLatestOS` must be true or false");
    world.write(CONFIG, "\nactiveSessionDefaultsProfile: mac\n");
    build(&server).error().has("config.yaml:2: Unknown profile `mac`");
    write_defaults(&world, "scheme: Shop");
    build(&server).passed().has("scheme Shop ");
}

#[test]
fn the_nearest_file_in_the_repository_is_used_and_ours_first() {
    let world = World::new();
    let server = world.serve_in(world.shop.join("Shop/Views"), &[]);
    world.write(world.root.join(CONFIG), "sessionDefaults: {scheme: Outside}");
    show(&server).has("No config file");
    for folder in [".xcodebuildmcp", ".mobilebuildmcp", ".xcproof"] {
        world.write(format!("{folder}/config.yaml"), "sessionDefaults: {scheme: Shop}");
        show(&server).has(format!("({folder}/config.yaml:1)"));
    }
}

#[test]
fn the_home_folders_file_is_not_every_projects() {
    let world = World::new();
    let loose = world.copy_fixture("Shop", "home/Downloads/Shop");
    world.write(world.home.join(CONFIG), "sessionDefaults: {scheme: ShopKit}");
    show(&world.serve_in(loose, &[])).has("No config file");

    for home in [world.shop.join("Shop"), world.shop.clone()] {
        let server = Server::start_from(world.command(&[]).env("HOME", home));
        set(&server, json!({"scheme": "ShopKit", "persist": true})).ok();
        server
            .call("build", json!({"projectPath": world.project()}))
            .passed()
            .has("scheme ShopKit");
        fs::remove_file(world.shop.join(CONFIG)).unwrap();
    }
}

#[test]
fn a_project_in_a_subfolder_brings_its_file() {
    let world = World::new();
    let ios = world.copy_fixture("Shop", "mono/ios");
    fs::create_dir(world.root.join("mono/.git")).unwrap();
    world.write(ios.join(CONFIG), "sessionDefaults: {scheme: ShopKit}");
    Output::of(world.command(&["build"]).current_dir(world.root.join("mono")), "")
        .exits(0)
        .has("scheme ShopKit");
}

#[test]
fn a_file_cannot_reach_outside_its_repository() {
    let world = World::new();
    let server = world.serve();
    let other = world.root.join("Private/Private.xcodeproj");
    fs::create_dir_all(&other).unwrap();
    write_defaults(&world, "projectPath: ../Private/Private.xcodeproj");
    build(&server).error().has("outside the repository");
    server.call("XcodeGlob", json!({"pattern": "*"})).error().has("outside the repository");
    assert!(world.calls("XcodeOpenWorkspace").is_empty());

    let secret =
        world.write(world.home.join("secret.yaml"), "sessionDefaults: {scheme: hunter2}\n");
    let config = world.shop.join(CONFIG);
    for target in [secret.clone(), world.shop.join(".git/HEAD"), world.home.join("new.yaml")] {
        fs::remove_file(&config).unwrap();
        symlink(target, &config).unwrap();
        show(&server).error().has("is a link").lacks("hunter2");
        set(&server, json!({"scheme": "A", "persist": true})).error().has("is a link");
    }
    fs::remove_dir_all(world.shop.join(".xcproof")).unwrap();
    symlink(&world.home, world.shop.join(".xcproof")).unwrap();
    set(&server, json!({"scheme": "A", "persist": true})).error().has("is a link");
    assert_eq!(world.read(secret), "sessionDefaults: {scheme: hunter2}\n");
    assert!(!world.home.join("new.yaml").exists() && !world.home.join("config.yaml").exists());
}

#[test]
fn a_file_that_is_huge_or_no_file_is_refused() {
    let world = World::new();
    let server = world.serve();
    world.write(CONFIG, "# padding\n".repeat(30_000));
    show(&server).error().has("256 KB");
    world.write(CONFIG, format!("a: {}", "[".repeat(100_000)));
    show(&server).error().has("config.yaml:1");
    fs::remove_file(world.shop.join(CONFIG)).unwrap();
    Output::of(world.program("mkfifo").arg(CONFIG), "").exits(0);
    show(&server).error().has("not a regular file");
}
