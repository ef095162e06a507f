//! Quick calls are answered while a slow search goes on.

use crate::support::*;

/// Hard links, which are quick to make. A relative `top` is in the checkout.
fn add_200_000_files(world: &World, top: impl AsRef<std::path::Path>) {
    for folder in 0..200 {
        let first = world.write(top.as_ref().join(format!("{folder}/0.txt")), "");
        for file in 1..1_000 {
            std::fs::hard_link(&first, first.with_file_name(format!("{file}.txt"))).unwrap();
        }
    }
}

#[test]
fn a_search_for_the_project_among_200_000_files_holds_up_no_other_call() {
    let world = World::new();
    let wide = world.root.join("wide");
    add_200_000_files(&world, &wide);
    let server = world.serve_in(&wide, &[]);
    for (tool, arguments) in [
        ("build", json!({})),
        ("status", json!({})),
        ("report", json!({})),
        ("session_show_defaults", json!({})),
        ("exec", json!({"command": ["xcodebuild", "-version"]})),
    ] {
        let search = server.start(tool, arguments);
        let wait = server.start("wait", json!({"job": 999}));
        let ping = server.request("ping", json!({}))["id"].as_u64().unwrap();
        server.finish(search);
        server.finish(wait).error();
        let place = |id: u64| server.messages().iter().position(|message| message["id"] == id);
        assert!(place(wait).max(place(ping)) < place(search), "{tool} held up another call");
    }
}

/// Compares the CPU time of threads, which does not depend on how busy the machine is.
#[cfg(target_os = "linux")]
#[test]
fn the_servers_thread_takes_no_part_in_a_search_of_200_000_files() {
    let world = World::new();
    add_200_000_files(&world, "Resources");
    // Without tests in the scheme, the folders are searched for a package that has some.
    let scheme = "Shop.xcodeproj/xcshareddata/xcschemes/Shop.xcscheme";
    world.write(scheme, world.read(scheme).replace("TestPlanReference", "Removed"));

    for backend in ["xcode", "cli"] {
        let server = world.serve_with(&["--backend", backend]);
        let ticks = |path: &str| -> u64 {
            let stat = std::fs::read_to_string(format!("/proc/{}/{path}", server.pid())).unwrap();
            let fields = stat.rsplit(") ").next().unwrap().split(' ');
            fields.skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
        };
        let used = || (ticks(&format!("task/{}/stat", server.pid())), ticks("stat"));
        server.call("status", json!({}));
        let before = used();
        server.call("test", json!({})).error().has("Scheme `Shop` has no tests");
        let (main, all) = (used().0 - before.0, used().1 - before.1);
        assert!(main * 8 < all, "{backend}: the server's thread used {main} of {all} ticks");
    }
}
