//! Screens that change although the step did not work.

use std::os::unix::fs::PermissionsExt;

use super::*;

/// A stand-in for AXe, whose screen has a dead button and the elements that the shell code `rows` prints.
/// `row TYPE LABEL VALUE Y` prints one, `$seconds` ticks, and each input leaves a file named after its command.
/// `$reads` counts the reads since the first touch.
fn world_with_rows(rows: &str) -> World {
    let script = format!(
        r#"#!/bin/sh
cd "$TMPDIR"
[ "$1" = describe-ui ] || {{ : > "$1"; exit; }}
seconds=$(date +%S)
[ -e touch ] && echo >> reads; reads=$(cat reads 2>/dev/null | wc -l)
row() {{ printf '{{"type":"%s","AXLabel":"%s","AXValue":"%s","frame":{{"x":20,"y":%s,"width":200,"height":40}}}},' "$@"; }}
printf '[{{"type":"Application","AXLabel":"Shop","frame":{{"x":0,"y":0,"width":400,"height":800}},"children":['
({rows}
row Button Pay '' 600)
echo '{{}}]}}]'
"#
    );
    let world = World::new();
    let axe = world.write(world.root.join("bin/axe"), script);
    std::fs::set_permissions(axe, std::fs::Permissions::from_mode(0o755)).unwrap();
    world
}

#[track_caller]
fn assert_tap_is_unverified(rows: &str) {
    let steps = json!([{"tap": "Pay", "timeout": 1.2}]);
    play(&world_with_rows(rows).serve(), steps).unverified().has("nothing on the screen changed");
}

#[test]
fn a_player_s_progress_is_no_effect() {
    assert_tap_is_unverified(
        "row Slider Position 0.$seconds 200; row StaticText 0:$seconds '' 250",
    );
}

#[test]
fn a_list_of_countdowns_is_no_effect() {
    assert_tap_is_unverified(
        r#"for y in 200 250 300 350 400; do row StaticText "Ends in $seconds" '' $y; done"#,
    );
}

#[test]
fn a_ticker_a_spinner_a_slow_progress_a_clock_and_a_feed_are_no_effect() {
    // Each first changes in the read after the touch, or in a later one, and then in every other read.
    let turn = |first: usize| format!("turn=$(((reads + 2 - {first}) / 2));");
    let ticker = r#"row StaticText "News $(echo $turn | tr 0-9 a-j)" '' 200"#;
    let spinner = r#"set -- . .. ...; shift $((turn % 3)); row StaticText "Loading$1" '' 200"#;
    let screens = [
        format!("turn=$reads; {ticker}"),
        format!("{} {ticker}; row StaticText $turn '' 250", turn(3)),
        format!("{} {spinner}", turn(1)),
        format!("{} row ProgressIndicator Upload $turn% 200", turn(3)),
        format!(
            "{} for n in $(seq $((turn + 1))); do row StaticText Post '' $((n * 20)); done",
            turn(3)
        ),
        "row StaticText 9:4$((reads > 2)) '' 200".to_owned(),
        r#"row StaticText "$((4 + (reads > 2))) min ago" '' 200"#.to_owned(),
    ];
    std::thread::scope(|scope| {
        for rows in &screens {
            scope.spawn(move || {
                let reply = play(&world_with_rows(rows).serve(), json!([{"tap": "Pay"}]));
                assert!(reply.text.contains("changing by itself"), "{rows}\n{}", reply.text);
                reply.unverified();
            });
        }
    });
}

#[test]
fn a_feed_that_grew_since_the_last_reply_is_no_effect_even_right_after_the_tap() {
    let world = world_with_rows(
        "row StaticText Feed '' 0; [ -e later ] && row StaticText Post '' 20
        for n in $(seq $(((reads + 1) / 2 + 1))); do row StaticText Post '' $((n * 20 + 20)); done",
    );
    let server = world.serve();
    server.call("ui", json!({})).passed();
    world.write(world.root.join("tmp/later"), "");
    play(&server, json!([{"tap": "Pay", "timeout": 0.1}])).unverified().has("changing by itself");
}

#[test]
fn an_effect_that_comes_to_rest_passes_also_beside_a_ticker() {
    let stages = |stages: &str| {
        format!(
            r#"set -- {stages}; shift $((reads < $# ? reads : $# - 1)); row StaticText $1 '' 200"#
        )
    };
    let ticker = r#"row StaticText "News $(echo $reads | tr 0-9 a-j)" '' 300"#;
    let screens = [
        stages("Unsaved Saving Saved"),
        stages("Unsaved Unsaved Unsaved Saved"),
        stages("0 40 100"),
        format!("{}; {ticker}", stages("0 1")),
    ];
    std::thread::scope(|scope| {
        for rows in &screens {
            scope.spawn(|| play(&world_with_rows(rows).serve(), json!([{"tap": "Pay"}])).passed());
        }
        // On a still screen, the read that ends the watch is the one that shows the screen settled.
        let world = world_with_rows(&stages("Unsaved Saved"));
        world.call("ui", json!({})).passed();
        play(&world.serve(), json!([{"tap": "Pay"}])).passed();
        assert_eq!(world.read(world.root.join("tmp/reads")).len(), 2);
        // A watch would miss the message.
        let world = world_with_rows(&stages("Ready Copied Ready"));
        play(&world.serve(), json!([{"tap": "Pay"}, {"expect": "Copied"}])).passed();
    });
}

#[test]
fn a_code_may_be_spread_over_boxes_but_not_be_changed() {
    let boxes = |kind: &str, shown: &str| {
        world_with_rows(&format!(
            r#"y=200; for digit in {shown}; do [ -e type ] || digit=; y=$((y + 50))
            case {kind} in TextField) row TextField "Box $y" "$digit" $y;; *) row {kind} "$digit" '' $y;; esac; done"#
        ))
    };
    let into_box = json!([{"type": "4821", "into": "Box 250", "timeout": 0.2}]);
    play(&boxes("TextField", "4 8 2 1").serve(), into_box.clone()).passed();
    play(&boxes("TextField", "• • • •").serve(), into_box.clone()).passed();
    play(&boxes("TextField", "4 8 1 ''").serve(), into_box).failed().has("other text");
    play(&boxes("StaticText", "4 8 2 1").serve(), json!([{"type": "4821"}])).passed();
}

#[test]
fn a_code_that_shows_as_bullets_is_a_password() {
    for row in ["TextField Box$y ${dot:-''}", "StaticText ${dot:-''} ''"] {
        let world = world_with_rows(&format!(
            "if [ -e type ]; then row StaticText 'Sent 4821' '' 100; fi
            for y in 200 250 300 350; do [ -e type ] && dot=•; eval \"row {row} $y\"; done"
        ));
        play(&world.serve(), json!([{"type": "4821"}])).passed().has("Sent •••••");
    }
}

#[test]
fn one_read_that_lists_nothing_is_no_effect() {
    assert_tap_is_unverified("if [ -e touch ]; then rm touch; exit; fi");
}

#[test]
fn a_field_that_lost_only_one_character_was_not_cleared() {
    let world = world_with_rows(
        "if [ -e key ]; then name=An; else name=Ann; fi; row TextField Name $name 200",
    );
    for text in ["", "Bob"] {
        let _ = std::fs::remove_file(world.root.join("tmp/key"));
        play(&world.serve(), json!([{"set": "Name", "to": text}])).unverified().has("old text");
    }
    assert!(!world.root.join("tmp/type").exists());
}
