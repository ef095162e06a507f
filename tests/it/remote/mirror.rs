//! `--host` with no path on the Mac, which builds a mirror of the laptop's checkout.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{AWKWARD, Pair, build, commit, git};
use crate::support::*;

const CART: &str = "Shop/CartView.swift";

impl Pair {
    pub(super) fn serve_mirror(&self, flags: &[&str]) -> Server {
        self.laptop.serve_with(&[&["--host", "mini"], flags].concat())
    }

    pub(super) fn mirrors(&self) -> Vec<PathBuf> {
        let folder = WalkDir::new(self.mac.home.join("Library/Caches/xcproof/mirrors-1"));
        folder.min_depth(2).max_depth(2).into_iter().flatten().map(|it| it.into_path()).collect()
    }

    #[track_caller]
    pub(super) fn mirror(&self) -> PathBuf {
        let [mirror] = &self.mirrors()[..] else { panic!("{:?}", self.mirrors()) };
        mirror.clone()
    }

    #[track_caller]
    fn assert_mirrored(&self) {
        let (here, there) = (contents(&self.laptop.shop), contents(&self.mirror()));
        let differing = here.keys().chain(there.keys()).filter(|&it| here.get(it) != there.get(it));
        assert_eq!(Vec::from_iter(differing), Vec::<&PathBuf>::new());
    }
}

/// Each file's bytes or link, and whether it is executable. `.git` and ignored files are left out.
fn contents(top: &Path) -> BTreeMap<PathBuf, (Vec<u8>, bool)> {
    let counts = |entry: &walkdir::DirEntry| {
        entry.file_name() != ".git" && entry.path().extension().is_none_or(|end| end != "log")
    };
    let entries = WalkDir::new(top).into_iter().filter_entry(counts).map(Result::unwrap);
    let describe = |entry: walkdir::DirEntry| {
        let link = entry.path().read_link().map(|to| format!("link to {to:?}").into_bytes());
        let bytes = link.or_else(|_| fs::read(entry.path())).unwrap();
        let is_executable = entry.path().symlink_metadata().unwrap().mode() & 0o100 != 0;
        (entry.path().strip_prefix(top).unwrap().to_owned(), (bytes, is_executable))
    };
    entries.filter(|entry| !entry.file_type().is_dir()).map(describe).collect()
}

fn stamp(path: &Path) -> (u64, std::time::SystemTime) {
    let file = path.metadata().unwrap();
    (file.ino(), file.modified().unwrap())
}

#[test]
#[ignore = "needs git and sshd"]
fn every_kind_of_change_arrives_and_nothing_else_is_touched() {
    let pair = Pair::new();
    let Pair { laptop, mac, there, .. } = &pair;
    let at = |path: &str| laptop.shop.join(path);
    let kit = laptop.write(laptop.root.join("Kit/Package.swift"), "kit");
    let kit = kit.parent().unwrap();
    git(laptop, kit, &["init"]);
    commit(laptop, kit);
    git(laptop, &laptop.shop, &["submodule", "add", kit.to_str().unwrap(), "Kit"]);
    // As with LFS, the repository holds something else than the disk does.
    laptop.write(".gitattributes", "*.bin filter=big\n*.txt text eol=lf\n");
    git(laptop, &laptop.shop, &["config", "filter.big.clean", "cat >/dev/null; echo pointer"]);
    for name in ["model.bin", "crlf.txt", "gone", "old name", "was-file", "was-folder/a", "tool"] {
        laptop.write(name, format!("{name}\r\n"));
    }
    commit(laptop, &laptop.shop);
    laptop.write("secret.log", "ignored");
    let (repository, named) = (contents(&at(".git/.")), contents(there));

    let server = pair.serve_mirror(&[]);
    build(&server).passed().has(laptop.project().to_str().unwrap()).has("on mini").has("Same code");
    pair.assert_mirrored();
    let mirror = pair.mirror();
    assert!(!mirror.join("secret.log").exists() && mirror.join("Kit/.git").is_dir());
    let unchanged = stamp(&mirror.join("Shop/Cart.swift"));
    let product = mac.write(mirror.join("Shop/product.log"), "built");
    mac.write(mirror.join("Shop/Stray.swift"), "left by someone");
    mac.write(mirror.join("ShopKit/Price.swift"), "edited there");

    laptop.write(CART, "edited");
    laptop.write("Shop/Cart.swift", laptop.read("Shop/Cart.swift"));
    laptop.write(format!("-{AWKWARD}\n.txt"), "new");
    laptop.write("Kit/New.swift", "new");
    fs::remove_file(at("gone")).unwrap();
    fs::rename(at("old name"), at("Old Name")).unwrap();
    fs::remove_file(at("was-file")).unwrap();
    laptop.write("was-file/a", "a");
    fs::remove_dir_all(at("was-folder")).unwrap();
    symlink("was-file", at("was-folder")).unwrap();
    symlink("/nowhere", at("dangling")).unwrap();
    fs::set_permissions(at("tool"), PermissionsExt::from_mode(0o755)).unwrap();
    build(&server).passed();
    pair.assert_mirrored();
    assert_eq!(stamp(&mirror.join("Shop/Cart.swift")), unchanged);
    assert!(product.exists());
    assert!(contents(&at(".git/.")) == repository && contents(there) == named);

    mac.write(mirror.join(CART), "edited there, and not here");
    build(&server).passed();
    pair.assert_mirrored();
}

#[test]
#[ignore = "needs git and sshd"]
fn quick_edits_that_keep_the_size_and_time_of_a_file_arrive() {
    let pair = Pair::new();
    let server = pair.serve_mirror(&[]);
    for round in 0..8 {
        let file = fs::File::open(pair.laptop.write(CART, round.to_string())).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
        build(&server).passed();
        pair.assert_mirrored();
    }
}

#[test]
#[ignore = "needs git and sshd"]
fn paths_in_arguments_and_replies_are_the_laptops() {
    let pair = Pair::new();
    let (server, shop) = (pair.serve_mirror(&[]), pair.laptop.shop.to_str().unwrap());
    let preview = json!({"sourceFilePath": format!("{shop}/{CART}"), "workspaceIdentifier": shop});
    assert!(server.call("render_preview", preview).passed().picture().width() > 0);
    let error = json!({"file": CART, "line": 1, "message": "broken"});
    pair.mac.set(json!({"project": {"diagnostics": [error]}}));
    server.call("build", json!({"backend": "cli"})).failed().lacks("mirrors-1").lacks("Ignored");
    server.call("report", json!({"section": "log"})).has(CART).lacks("mirrors-1");
    let apples = server.call("BuildProject", json!({})).lacks("mirrors-1");
    assert_eq!(
        apples.result["structuredContent"]["errors"][0]["filePath"],
        format!("{shop}/{CART}")
    );
    // A path that only the Mac has is built in place, and compared.
    let named = json!({"workspaceIdentifier": format!("~/../{AWKWARD}")});
    fs::rename(&pair.laptop.home, pair.laptop.root.join("old")).unwrap();
    server.call("build", named).failed().has("Same code as").has(AWKWARD);
}

#[test]
#[ignore = "needs git and sshd"]
fn an_ignored_file_travels_only_when_named_and_a_failure_says_so() {
    let pair = Pair::new();
    let laptop = &pair.laptop;
    laptop.write(".gitignore", ".env\nKeys.plist\nGenerated/\n");
    laptop.write(".env", "TOKEN=1");
    laptop.write("Shop/Keys.plist", "keys");
    laptop.write("Shop/Generated/Config.swift", "enum Secrets {}");
    let server = pair.serve_mirror(&[]);
    for (message, file) in [
        ("cannot find 'Secrets' in scope", "Shop/Generated/Config.swift"),
        ("Build input file cannot be found: 'Shop/Keys.plist'", "Shop/Keys.plist"),
    ] {
        pair.mac.set(json!({"project": {"diagnostics": [{"message": message}]}}));
        build(&server).failed().has(format!("--sync-include {file}")).lacks(".env");
    }
    let including =
        pair.serve_mirror(&["--sync-include", "*.plist", "--sync-include", "Generated"]);
    build(&including).failed().lacks("--sync-include");
    let copied = |path: &str| pair.mirror().join(path).exists();
    assert!(copied("Shop/Keys.plist") && copied("Shop/Generated/Config.swift") && !copied(".env"));
    build(&server).failed();
    assert!(!copied("Shop/Keys.plist"));
}

#[test]
#[ignore = "needs git and sshd"]
fn a_generator_is_to_be_run_in_the_mirror_and_its_output_stays() {
    let pair = Pair::new();
    fs::remove_dir_all(pair.laptop.project()).unwrap();
    pair.laptop.write("project.yml", "name: Shop\ntargets:\n  Shop:\n    type: application\n    platform: iOS\n    sources: [Shop]\n");
    let server = pair.serve_mirror(&[]);
    let reply = build(&server).error().has("ssh mini");
    let mirror = pair.mirror();
    reply.has(format!("cd {} && xcodegen", mirror.display()));
    fs::rename(pair.there.join("Shop.xcodeproj"), mirror.join("Shop.xcodeproj")).unwrap();
    pair.laptop.write(CART, "edited");
    build(&server).passed();
}

#[test]
#[ignore = "needs git and sshd"]
fn each_worktree_has_a_mirror_and_only_the_newest_are_kept() {
    let pair = Pair::new();
    let Pair { laptop, mac, .. } = &pair;
    let old = mac.home.join("Library/Caches/xcproof/mirrors-1");
    for number in 0..16 {
        mac.write(old.join(format!("{number}/App/file")), "");
        fs::File::open(old.join(number.to_string()))
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH)
            .unwrap();
    }
    git(laptop, &laptop.shop, &["worktree", "add", "trees/fix"]);
    laptop.write(format!("trees/fix/{CART}"), "fixed");
    let server = pair.serve_mirror(&[]);
    build(&server).passed().has("For another worktree");
    server
        .call("build", json!({"workspaceIdentifier": "trees/fix"}))
        .passed()
        .has("trees/fix/Shop.xcodeproj");
    let mirrors = pair.mirrors();
    let named = |name: &str| mirrors.iter().find(|mirror| mirror.ends_with(name)).unwrap();
    assert_eq!(mac.read(named("fix").join(CART)), "fixed");
    assert!(!named("Shop").join("trees").exists());
    assert_eq!(mirrors.len(), 16);

    let project = laptop.shop.join("trees/fix/Shop.xcodeproj");
    server.call("session_set_defaults", json!({"projectPath": project})).ok();
    laptop.write(format!("trees/fix/{CART}"), "fixed again");
    build(&server).passed().has(project.to_str().unwrap());
    assert_eq!(mac.read(named("fix").join(CART)), "fixed again");
}

#[test]
#[ignore = "needs git and sshd"]
fn an_edit_on_either_side_during_a_job_is_unverified() {
    let pair = Pair::new();
    let Pair { laptop, mac, .. } = &pair;
    let server = pair.serve_mirror(&["--reply-within", "0.2"]);
    let mut round = 0;
    let mut during_build = |edit: &dyn Fn() -> PathBuf| {
        round += 1;
        mac.hold("BuildProject");
        build(&server).running();
        mac.await_calls("BuildProject", round);
        edit();
        mac.release("BuildProject");
        server.await_verdict(json!({}))
    };
    during_build(&|| laptop.write(CART, "edited")).unverified().has(CART);
    server.call("report", json!({})).has("UNVERIFIED build");
    during_build(&|| laptop.write("README.md", "edited")).passed();
    let project = "Shop.xcodeproj/project.pbxproj";
    let older_swift = laptop.read(project).replace("6.0", "5.0");
    during_build(&|| laptop.write(project, &older_swift)).unverified().has(project);
    during_build(&|| laptop.write("Chores/Release.swift", "in no target")).passed();
    during_build(&|| mac.write(pair.mirror().join("Unit.xctestplan"), "{}"))
        .unverified()
        .has("Unit.xctestplan");
    during_build(&|| mac.write(pair.mirror().join("shot.png"), "")).passed().has("wrote shot.png");
}

#[test]
#[ignore = "needs git and sshd"]
fn what_a_build_phase_rewrites_in_the_mirror_is_no_edit() {
    let pair = Pair::new();
    let Pair { laptop, mac, .. } = &pair;
    let project_file = "Shop.xcodeproj/project.pbxproj";
    laptop.write(CART, "let  a=1");
    laptop.write("Shop/Version.swift", "let build = 1");
    laptop.write("Shop/Credits.txt", "old");
    let project = laptop.read(project_file);
    laptop.write(project_file, format!("{project}// 1\n"));
    let server = pair.serve_mirror(&["--reply-within", "0.2"]);
    let mut round = 0;
    let mut build_writing = |files: &[(&str, &str)]| {
        round += 1;
        mac.hold("BuildProject");
        build(&server).running();
        mac.await_calls("BuildProject", round);
        for (name, text) in files {
            mac.write(pair.mirror().join(name), text);
        }
        mac.release("BuildProject");
        server.await_verdict(json!({}))
    };
    build_writing(&[
        (CART, "let a = 1\n"),
        ("Shop/Credits.txt", "new"),
        ("Shop/Cart.swift", "// Generated by a tool\n"),
        (project_file, &format!("{project}// 2\n")),
    ])
    .passed()
    .has("on the Mac only");
    let stamps = |text| [("Shop/Version.swift", text), ("Shop/Stamp.swift", text)];
    build_writing(&stamps("let build = 2")).unverified().has("Shop/Version.swift");
    build_writing(&stamps("let build = 3")).passed();
    build_writing(&stamps("let other = 4")).unverified().has("Shop/Stamp.swift");
}

#[test]
#[ignore = "needs git and sshd"]
fn ignore_rules_reach_into_a_nested_repository_and_take_effect_at_once() {
    let pair = Pair::new();
    let Pair { laptop, mac, .. } = &pair;
    let inner = laptop.shop.join("Vendor/lib");
    laptop.write(inner.join("tracked.log"), "");
    git(laptop, &inner, &["init"]);
    commit(laptop, &inner);
    laptop.write(inner.join("secret.log"), "");
    laptop.write(inner.join("new.txt"), "");
    laptop.write("Shop/.gitignore", "product\n");
    let server = pair.serve_mirror(&[]);
    build(&server).passed();
    let copied = |name: &str| pair.mirror().join("Vendor/lib").join(name).exists();
    assert!(copied("tracked.log") && copied("new.txt") && !copied("secret.log"));

    let product = mac.write(pair.mirror().join("Shop/product"), "");
    laptop.write("Shop/.gitignore", "");
    build(&pair.serve_mirror(&["--sync-include", "secret.log"])).passed();
    assert!(copied("secret.log") && !product.exists());
}

#[test]
#[ignore = "needs git and sshd"]
fn ignore_rules_reach_the_untracked_files_of_submodules() {
    let pair = Pair::new();
    let laptop = &pair.laptop;
    laptop.write(".gitignore", ".env\n*.log\nVendor/\n");
    let folders = ["Kit/Deep", "Kit", "Vendor/lib"];
    for (folder, outer) in folders.into_iter().zip(["Kit", ".", "."]) {
        let (folder, outer) = (laptop.shop.join(folder), laptop.shop.join(outer));
        laptop.write(folder.join("tracked.log"), "");
        git(laptop, &folder, &["init"]);
        commit(laptop, &folder);
        git(laptop, &outer, &["init"]);
        git(laptop, &outer, &["add", "--force", folder.to_str().unwrap()]);
    }
    for folder in folders {
        laptop.write(format!("{folder}/.env"), "TOKEN=1");
        laptop.write(format!("{folder}/New.swift"), "");
    }
    build(&pair.serve_mirror(&[])).passed();
    for folder in folders {
        let copied = |name: &str| pair.mirror().join(folder).join(name).exists();
        assert!(copied("tracked.log") && copied("New.swift") && !copied(".env"), "{folder}");
    }
}

#[test]
#[ignore = "needs git and sshd"]
fn a_queued_job_builds_the_files_of_its_own_call() {
    let pair = Pair::new();
    let Pair { laptop, mac, .. } = &pair;
    let server = pair.serve_mirror(&["--reply-within", "0.2", "--backend", "cli"]);
    laptop.write("notes", "first");
    mac.hold("xcodebuild build");
    mac.hold("xcodebuild test");
    build(&server).running();
    mac.await_launch("xcodebuild build");
    laptop.write("notes", "second");
    server.call("test", json!({})).running();
    laptop.write("notes", "third");
    server.call("status", json!({})).ok();
    assert_eq!(mac.read(pair.mirror().join("notes")), "first");
    mac.release("xcodebuild build");
    server.await_verdict(json!({"job": 1})).passed();
    mac.await_launch("xcodebuild test");
    assert_eq!(mac.read(pair.mirror().join("notes")), "second");
    mac.release("xcodebuild test");
    server.await_verdict(json!({"job": 2})).passed();
}

#[test]
#[ignore = "needs git and sshd"]
fn nothing_is_written_that_the_next_copy_would_undo() {
    let pair = Pair::new();
    let server = pair.serve_mirror(&[]);
    let write = json!({"filePath": CART, "content": "lost"});
    server.call("XcodeWrite", write.clone()).error().has("your own checkout");
    server
        .call("native_call", json!({"name": "XcodeWrite", "arguments": write}))
        .error()
        .has("mirror");
    assert!(pair.mac.calls("XcodeWrite").is_empty());
    server
        .call("session_set_defaults", json!({"scheme": "ShopKit", "persist": true}))
        .ok()
        .has("Saved in");
    assert!(pair.laptop.read(".xcproof/config.yaml").contains("ShopKit"));
    build(&pair.serve_mirror(&[])).passed().has("scheme ShopKit");
    pair.laptop.write(".git/info/exclude", ".xcproof\n");
    build(&pair.serve_mirror(&[])).passed().has("--sync-include .xcproof/config.yaml");
}

#[test]
#[ignore = "needs git and sshd"]
fn what_cannot_be_mirrored_is_a_clear_error() {
    let pair = Pair::new();
    let Pair { laptop, mac, .. } = &pair;
    let server = pair.serve_mirror(&[]);
    let twin = laptop.write("Shop/cart.swift", "");
    // A Mac's own disk cannot hold the pair.
    if !laptop.read("Shop/Cart.swift").is_empty() {
        build(&server).error().has("Shop/Cart.swift").has("Shop/cart.swift").has("collide");
        fs::remove_file(twin).unwrap();
    }

    pair.sshd.limit_file_size(200);
    let large = laptop.write("large", Vec::from_iter((0..1 << 20).map(|_| fastrand::u8(..))));
    let limited = pair.serve_mirror(&[]);
    build(&limited).error().has("disk of mini is full");
    laptop.write("large", vec![0; 1 << 20]);
    build(&limited).error().has("disk of mini is full");
    assert!(mac.calls("BuildProject").is_empty());
    fs::remove_file(large).unwrap();
    build(&limited).passed();
    pair.assert_mirrored();

    fs::remove_dir_all(laptop.shop.join(".git")).unwrap();
    build(&server).error().has("no Git checkout").has("git init");
    server.call("simulator", json!({"action": "list"})).ok();
}

#[test]
#[ignore = "needs git and sshd"]
fn a_purged_cache_on_either_side_is_rebuilt() {
    let pair = Pair::new();
    let server = pair.serve_mirror(&[]);
    build(&server).passed();
    for world in [&pair.mac, &pair.laptop] {
        let cache = WalkDir::new(world.home.join("Library/Caches/xcproof")).into_iter().flatten();
        let objects = cache.filter(|it| {
            it.file_type().is_file() && it.path().iter().any(|part| part == "objects")
        });
        objects.for_each(|object| fs::remove_file(object.path()).unwrap());
        pair.laptop.write(CART, world.root.to_str().unwrap());
        build(&server).passed();
        pair.assert_mirrored();
    }
    fs::remove_dir_all(pair.mirror()).unwrap();
    build(&server).passed();
    pair.assert_mirrored();
}

#[test]
#[ignore = "needs git and sshd"]
fn a_connection_cut_at_any_point_never_passes_half_a_copy() {
    const FILES: usize = 20;
    const FILE_BYTES: usize = 3_000;
    let seed = std::env::var("XCPROOF_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    let pair = Pair::new();
    let (relay, server) = (&pair.sshd.relay, pair.laptop.serve_with(&["--host", "relayed"]));
    let mut cuts = 0;
    for round in 0..12 {
        for file in 0..FILES {
            let bytes = Vec::from_iter((0..FILE_BYTES).map(|_| random.u8(..)));
            pair.laptop.write(format!("Assets/{}", file + round), bytes);
        }
        let _ = fs::remove_file(pair.laptop.shop.join(format!("Assets/{}", random.usize(..FILES))));
        let bytes = random.usize(..FILES * FILE_BYTES * 5 / 4);
        eprintln!("seed {seed}, round {round}: cut after {bytes} bytes");
        relay.cut_after(bytes);
        let reply = build(&server);
        relay.mend();
        if reply.verdict().is_none() {
            cuts += 1;
            reply.error().mentions(&["was lost", "No host could be used"]);
            build(&server).passed();
        } else {
            reply.passed();
        }
        pair.assert_mirrored();
    }
    assert!(cuts > 0);
}

#[test]
#[ignore = "needs git, sshd and swift"]
fn real_swift_builds_each_edit_and_nothing_else_again() {
    let (pair, swift) = (Pair::new(), needs("swift"));
    let Pair { laptop, mac, .. } = &pair;
    mac.stand_in("swift", &format!("exec '{}' \"$@\"", swift.display()));
    let package = laptop.copy_fixture("SamplePackage", "Café Basket");
    git(laptop, &package, &["init"]);
    let mut command =
        laptop.command(&["--host", "mini", "--backend", "cli", "--reply-within", "5"]);
    let server = Server::start_from(command.current_dir(&package));
    let build = || {
        let reply = build(&server);
        if reply.verdict() == Some("RUNNING") { server.await_verdict(json!({})) } else { reply }
    };
    build().passed().has(package.to_str().unwrap());
    let mut built = WalkDir::new(pair.mirror().join(".build")).into_iter().flatten();
    let object = built.find(|it| it.file_name() == "Basket.swift.o").unwrap().into_path();
    let compiled = stamp(&object);
    laptop.write(package.join("README.md"), "edited");
    build().passed();
    assert_eq!(stamp(&object), compiled);

    let added = laptop.write(package.join("Sources/Basket/Added.swift"), "let price = totl\n");
    build()
        .failed()
        .has("\nSources/Basket/Added.swift:1:13: error: cannot find 'totl'")
        .lacks("mirrors-1");
    fs::remove_file(added).unwrap();
    build().passed();
}
