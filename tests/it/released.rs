//! What users stored with each release still opens whole, and its public names still exist.

use std::fs;
use std::path::PathBuf;

use walkdir::WalkDir;

use crate::support::*;

fn releases() -> Vec<PathBuf> {
    let releases = fs::read_dir(shared("released")).unwrap().map(|entry| entry.unwrap().path());
    let releases = Vec::from_iter(releases.filter(|release| release.is_dir()));
    assert!(!releases.is_empty());
    releases
}

/// Later releases may add fields, but must keep each stored one as it is.
fn assert_kept(stored: &Value, now: &Value) {
    match stored {
        Value::Object(fields) => fields.iter().for_each(|(name, it)| assert_kept(it, &now[name])),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, it)| assert_kept(it, &now[at]))
        }
        Value::Number(number) => {
            assert!((number.as_f64().unwrap() - now.as_f64().unwrap()).abs() < 1e-9)
        }
        _ => assert_eq!(stored, now),
    }
}

#[test]
#[ignore = "needs ../shared"]
fn a_stored_history_opens_whole() {
    for release in releases() {
        let (world, history) = (World::new(), release.join("history-1"));
        for entry in WalkDir::new(&history).into_iter().map(Result::unwrap) {
            if entry.file_type().is_file() {
                let inside = entry.path().strip_prefix(&release).unwrap();
                let path = world.home.join("Library/Caches/xcproof").join(inside);
                world.write(path, fs::read(entry.path()).unwrap());
            }
        }
        let server = world.serve();
        for job in fs::read_dir(history).unwrap().map(|entry| entry.unwrap().path()) {
            let entry = read_json(job.join("job.json"));
            let headline = entry["ending"]["headline"].as_str().unwrap();
            server.call("wait", json!({"job": entry["id"]})).has(headline);
            server.call("report", json!({"section": "history"})).has(headline);

            let stored = read_json(job.join("report.json"));
            let report: xcproof::report::Report = serde_json::from_value(stored.clone()).unwrap();
            assert_kept(&stored, &serde_json::to_value(report).unwrap());
            if job.join("baseline.json").exists() {
                let stored = read_json(job.join("baseline.json"));
                let baseline: xcproof::report::changes::Baseline =
                    serde_json::from_value(stored.clone()).unwrap();
                assert_ne!(serde_json::to_value(baseline).unwrap()["job"], 0);
            }
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn a_stored_config_file_opens_whole() {
    for release in releases() {
        let world = World::new();
        world.write(".xcproof/config.yaml", fs::read(release.join("config.yaml")).unwrap());
        let shown = world.call("session_show_defaults", json!({})).ok();
        shown
            .has("Active, profile release")
            .has("Release")
            .has("Widget")
            .has("iPhone 17 Pro")
            .has("API");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_released_argument_and_flag_still_exists() {
    let world = World::new();
    let tools = world.serve_with(&["--native", "on-demand"]).tools();
    for release in releases() {
        for (owner, names) in read_json(release.join("names.json")).as_object().unwrap() {
            let mut names = names.as_array().unwrap().iter().map(|name| name.as_str().unwrap());
            if let Some(name) = owner.strip_prefix("tool ") {
                let tool = tools.iter().find(|tool| tool["name"] == name).unwrap();
                let missing =
                    names.find(|name| tool["inputSchema"]["properties"].get(name).is_none());
                assert_eq!(missing, None, "{owner}");
            } else {
                let words = Vec::from_iter(owner.split(' ').skip(1).chain(["--help"]));
                let help = world.run(&words).exits(0).stdout;
                assert_eq!(names.find(|name| !help.contains(name)), None, "{owner}");
            }
        }
    }
}
