//! The `simulator` tool, its resources, and Apple's device captures.

use base64::prelude::{BASE64_STANDARD, Engine};
use xcproof::apple::simctl;

use crate::support::*;

const PHONE: &str = "00000001-AAAA-4BBB-8CCC-DDDDDDDDDDDD";
const OLD_PHONE: &str = "00000002-AAAA-4BBB-8CCC-DDDDDDDDDDDD";
const PAD: &str = "00000003-AAAA-4BBB-8CCC-DDDDDDDDDDDD";

fn act(server: &Server, action: &str, device: &str, value: &str) -> Reply {
    server.call("simulator", json!({"action": action, "device": device, "value": value}))
}

#[test]
fn a_device_is_listed_booted_used_and_shut_down() {
    let world = World::new();
    let server = world.serve();
    act(&server, "list", "", "")
        .ok()
        .has(format!("3 simulators\niPhone 17 Pro (27.0) {PHONE} iOS Booted\n"));
    act(&server, "list", "", "ipad").ok().has("1 of 3").lacks("iPhone");
    act(&server, "screenshot", "iPad Air", "").error().has("is not booted");
    assert!(world.launches("simctl screenshot").is_empty());

    act(&server, "boot", "ipad air", "").ok().has(PAD);
    act(&server, "boot", PAD, "").ok().has("is booted");
    assert_eq!(world.launches("simctl boot").len(), 1);
    act(&server, "appearance", PAD, "Dark").ok();
    act(&server, "appearance", PAD, "").ok().has("is dark");
    assert!(act(&server, "screenshot", PAD, "").ok().picture()[(200, 800)][0] < 60);
    let url = "shop://cart?a=1&b=$(x) é";
    act(&server, "openUrl", PAD, url).ok();
    assert_eq!(world.launches("openurl")[0].argv[3..], [PAD, url]);
    act(&server, "stopApp", PAD, "com.example.Shop")
        .ok()
        .has("No app com.example.Shop was running");
    act(&server, "shutdown", PAD, "").ok().has("is shut down");
    act(&server, "list", PAD, "").has("Shutdown");
    assert!(world.launches("mcpbridge").is_empty());
}

#[test]
fn bad_arguments_are_refused_before_simctl_runs() {
    let world = World::new();
    let server = world.serve();
    act(&server, "openUrl", "", "--help").error().has("needs a URL");
    act(&server, "openUrl", "", "").error().has("needs a URL");
    act(&server, "appearance", "", "blue").error().has("`light` or `dark`");
    act(&server, "shutdown", "", "iPad Air").error().has("with `device`");
    act(&server, "stopApp", "", "").error().has("bundle id");
    act(&server, "erase", "", "").error().has("shutdown");
    assert!(world.launches("simctl").is_empty());
    act(&server, "shutdown", "all", "").error().has("Unknown simulator `all`");
    act(&server, "boot", "iPad Ari", "").error().has("first: `iPad Air (27.0)`");
}

#[test]
fn of_two_booted_devices_none_is_picked_and_each_session_can_pin_its_own() {
    let world = World::new();
    let (one, other) = (world.serve(), world.serve());
    act(&one, "boot", "iPhone 17 Pro (26.5)", "").ok();
    for action in ["screenshot", "shutdown"] {
        act(&one, action, "", "").error().has(PHONE).has(OLD_PHONE);
    }
    for (server, udid) in [(&one, PHONE), (&other, OLD_PHONE)] {
        server.call("session_set_defaults", json!({"simulatorId": udid})).ok();
    }
    act(&one, "screenshot", "", "").ok().has(PHONE);
    act(&other, "screenshot", "", "").ok().has(OLD_PHONE);
    let used = world.launches("simctl screenshot");
    assert_eq!(Vec::from_iter(used.iter().map(|launch| &launch.argv[3])), [PHONE, OLD_PHONE]);
}

#[test]
fn a_noisy_screenshot_is_within_client_limits_and_its_original_is_kept() {
    let world = World::with(json!({"simctl": {"size": [1206, 2622], "noisy": true}}));
    let server = world.serve();
    let reply = act(&server, "screenshot", "", "").ok();
    assert!(reply.result.to_string().len() < 1_000_000);
    assert_eq!(reply.picture().dimensions(), (721, 1568));
    let original = reply.text.rsplit(": ").next().unwrap();
    assert_eq!(image::image_dimensions(original).unwrap(), (1206, 2622));

    let read =
        server.request("resources/read", json!({"uri": format!("simulator://{PHONE}/screenshot")}));
    assert!(read.to_string().len() < 1_000_000);
    let png =
        BASE64_STANDARD.decode(read["result"]["contents"][0]["blob"].as_str().unwrap()).unwrap();
    let picture = image::load_from_memory_with_format(&png, image::ImageFormat::Png).unwrap();
    assert!((400..=1568).contains(&picture.height()), "{}", picture.height());
}

#[test]
fn the_devices_resource_is_a_flat_list() {
    let world = World::new();
    let server = world.serve();
    let read = server.request("resources/read", json!({"uri": "simulator://devices"}));
    let devices: Value =
        serde_json::from_str(read["result"]["contents"][0]["text"].as_str().unwrap()).unwrap();
    assert_eq!(
        devices[2],
        json!({"udid": OLD_PHONE, "name": "iPhone 17 Pro", "platform": "iOS", "os": "26.5", "state": "Shutdown", "isAvailable": true})
    );
    let read =
        server.request("resources/read", json!({"uri": format!("simulator://{PAD}/screenshot")}));
    assert!(read["error"]["message"].as_str().unwrap().contains("not booted"));
}

#[test]
fn a_forwarded_capture_comes_as_an_image_and_a_bounded_hierarchy() {
    let world = World::with(json!({"app": {"generatedViews": 5000}}));
    let server = world.serve();
    let session = json!({"deviceIdentifier": "iPhone", "sessionIdentifier": "k"});
    server.call("DeviceInteractionStartSession", session).ok();
    let capture =
        || server.call("DeviceInteractionSynthesize", json!({"interactSessionKey": "k"})).ok();
    let reply = capture()
        .has("applicationState: NotRun")
        .has("'Sign in'")
        .has("'Row 4999'")
        .has("of its 5011 lines");
    assert!(reply.text.len() < 10_000 && reply.result["structuredContent"].is_null());
    assert_eq!(reply.picture().width(), 402);

    let lost = json!({"screenshotPath": "/none.png", "hierarchyPath": null});
    world.set(json!({"app": null, "faults": {"DeviceInteractionSynthesize": {"amend": lost}}}));
    assert_eq!(capture().has("cannot read the image /none.png").picture().width(), 100);
}

#[test]
#[ignore = "needs ../shared"]
fn real_device_lists_are_understood() {
    let samples = shared("xcode/simctl");
    for (name, choice) in [
        ("list-devices-xcode26.abridged.json", "iPhone 17 Pro (26.1)"),
        (
            "list-all-xcode14-booted.json",
            "Several simulators are booted: iPhone 14 (16.2) 5D002B57",
        ),
        ("list-devices-xcode10-unavailable.json", "iPhone 5s (12.1)"),
    ] {
        let json = std::fs::read_to_string(samples.join(name)).unwrap();
        let devices = simctl::parse_devices(json.as_bytes()).unwrap();
        let listed = serde_json::from_str::<Value>(&json).unwrap()["devices"].to_string();
        assert_eq!(devices.len(), listed.matches("\"udid\"").count(), "{name}");
        let available = devices.iter().filter(|device| device.is_available).count();
        assert_eq!(available, listed.matches("\"isAvailable\":true").count(), "{name}");
        for device in devices.iter().filter(|device| device.is_available) {
            let found =
                simctl::resolve(&devices, Some(&device.title()), Some(&device.platform)).unwrap();
            assert_eq!((&found.name, &found.os), (&device.name, &device.os));
        }
        let chosen = simctl::resolve(&devices, None, None)
            .map_or_else(|error| error.to_string(), simctl::Device::title);
        assert!(chosen.starts_with(choice), "{chosen}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn real_simctl_messages_are_told_or_forgiven() {
    let samples = shared("xcode/simctl");
    let read = |name: &str| std::fs::read_to_string(samples.join(name)).unwrap();
    for case in serde_json::from_str::<Vec<Value>>(&read("messages.json")).unwrap() {
        let said = case["stderr"].as_str().unwrap();
        let exit = (case["exit"] != 0).then(|| case["exit"].as_i64().unwrap_or(1));
        let fault = json!({"stderr": said, "exit": exit});
        let world =
            World::with(json!({"faults": {"simctl boot": fault, "simctl screenshot": fault}}));
        let server = world.serve();
        match exit {
            None => assert_eq!(act(&server, "screenshot", "", "").ok().images.len(), 1),
            Some(149) => drop(act(&server, "boot", PAD, "").ok()),
            Some(_) => drop(act(&server, "screenshot", "", "").error().has(said.trim())),
        }
    }
    let sandboxed = json!({"stderr": read("coresimulator-unreachable-in-sandbox.txt"), "exit": 1});
    let world = World::with(json!({"faults": {"simctl list": sandboxed}}));
    assert!(act(&world.serve(), "list", "", "").error().has("sandbox").text.len() < 300);
}

#[test]
fn a_command_stops_the_app_that_an_earlier_one_ran() {
    let world = World::new();
    world.run(&["run", "--backend", "cli", "--destination", "iPad Air"]).exits(0);
    world.run(&["simulator", "stopApp"]).exits(0).has("Stopped com.example.Shop on iPad Air");
}
