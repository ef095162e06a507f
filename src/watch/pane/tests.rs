use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use serde_json::json;

use super::*;

const NOW: f64 = 1_000.0;

fn job(id: u64, state: State) -> Job {
    let entry = json!({"id": id, "operation": "test", "project": "/src/Shop/Shop.xcodeproj",
        "started": NOW - 75.0, "step": "Compiling CartView.swift"});
    let entry = serde_json::from_value(entry).unwrap();
    Job { entry, state }
}

fn ended(id: u64) -> Job {
    let report = report(id).unwrap();
    let ending =
        json!({"verdict": report.verdict, "headline": render::headline(&report), "seconds": 3.9});
    job(id, State::Ended(serde_json::from_value(ending).unwrap()))
}

/// Even jobs passed.
fn report(id: u64) -> Option<Report> {
    let mut report = json!({
        "verdict": "passed", "operation": "test", "seconds": 3.9, "tests": {"passed": 12},
        "context": {"project": "/src/Shop/Shop.xcodeproj", "scheme": "Shop", "destination": "iPhone 17 Pro (27.0)", "via": "Xcode"},
        "warnings": [{"file": "/src/Shop/Shop/Legacy.swift", "line": 3, "column": 9, "message": "'tax' was never used"}],
    });
    if id % 2 == 1 {
        report["verdict"] = json!("failed");
        report["tests"]["failed"] = json!(1);
        report["errors"] = json!([
            {"file": "/src/Shop/Shop/CartView.swift", "line": 42, "column": 17, "new": true,
                "message": "cannot find '\u{1b}[2Jtotl' in scope", "source": "    Text(totl.formatted())"},
            {"file": "/src/Shop/Shop/Price.swift", "line": 9, "column": 8,
                "message": "type 'Price' does not conform to protocol 'Hashable'",
                "notes": ["note: stored property type 'Money' does not conform to protocol 'Hashable'"]},
            {"file": "/src/Shop/Shop/CartView.swift", "line": 7, "message": "expected '}'"},
        ]);
        report["failedTests"] = json!([{"identifier": "ShopTests/CartTests/total()",
            "failures": [{"file": "CartTests.swift", "line": 24, "message": "Expectation failed: 3 == 4"}]}]);
    }
    serde_json::from_value(report).ok()
}

fn pane(jobs: Vec<Job>) -> Pane {
    let mut pane = Pane::new("/src/Shop".to_owned(), true);
    pane.show(jobs, report);
    pane
}

fn buffer(pane: &mut Pane, width: u16, height: u16) -> Buffer {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    let frame = terminal.draw(|frame| pane.draw(frame, NOW)).unwrap();
    frame.buffer.clone()
}

fn screen(pane: &mut Pane, width: u16, height: u16) -> String {
    let buffer = buffer(pane, width, height);
    let rows = buffer.content.chunks(width.into()).map(|row| {
        let row: String = row.iter().map(|cell| cell.symbol()).collect();
        row.trim_end().to_owned()
    });
    rows.collect::<Vec<_>>().join("\n")
}

fn press(pane: &mut Pane, code: KeyCode) -> Option<PaneAction> {
    buffer(pane, 80, 12);
    pane.press(code.into(), report)
}

#[test]
fn a_failure_at_three_widths() {
    let mut pane = pane(vec![ended(7), ended(6), job(5, State::Interrupted)]);
    for (width, height) in [(40, 28), (80, 21), (200, 20)] {
        let name = format!("failure_{width}");
        insta::assert_snapshot!(name, screen(&mut pane, width, height));
    }
}

#[test]
fn the_other_states() {
    let states = [
        vec![],
        vec![job(8, State::Running), ended(7)],
        vec![job(8, State::Interrupted)],
        vec![ended(8), ended(7)],
    ];
    let screens = states.map(|jobs| screen(&mut pane(jobs), 60, 8));
    insta::assert_snapshot!(screens.join("\n----\n"));
}

#[test]
fn warnings_are_behind_one_key() {
    let mut pane = pane(vec![ended(7)]);
    assert!(!screen(&mut pane, 80, 30).contains("never used"));
    press(&mut pane, KeyCode::Char('w'));
    assert!(screen(&mut pane, 80, 30).contains("❯ 3:9 'tax' was never used"));
}

#[test]
fn an_older_job_stays_until_the_person_returns() {
    let mut pane = pane(vec![ended(8), ended(7)]);
    press(&mut pane, KeyCode::Left);
    pane.show(vec![job(9, State::Running), ended(8), ended(7)], report);
    assert!(screen(&mut pane, 80, 30).contains("[✗ 7] ✓ 8  ● 9"));
    press(&mut pane, KeyCode::End);
    assert!(screen(&mut pane, 80, 30).starts_with(" ● RUNNING test 1:15"));
}

#[test]
fn the_cursor_stays_in_view_and_enter_opens_its_place() {
    let mut pane = pane(vec![ended(7)]);
    for _ in 0..5 {
        press(&mut pane, KeyCode::Down);
    }
    assert!(screen(&mut pane, 80, 12).contains("❯ CartTests.swift:24"));
    press(&mut pane, KeyCode::Up);
    let Some(PaneAction::Open(location, Opener::XcodeOrEditor)) = press(&mut pane, KeyCode::Enter)
    else {
        panic!("nothing was opened");
    };
    assert_eq!(location.file, "/src/Shop/Shop/Price.swift");
    assert_eq!(location.line, Some(9));
}

#[test]
fn no_color_leaves_no_colour() {
    let mut pane = pane(vec![ended(7), ended(6)]);
    assert_eq!(buffer(&mut pane, 80, 24)[(0, 0)].fg, Color::Red);
    pane.has_colour = false;
    let cells = buffer(&mut pane, 80, 24).content;
    let is_plain =
        |cell: &ratatui::buffer::Cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset);
    assert!(cells.iter().all(is_plain));
}

#[test]
fn any_keys_at_any_size_leave_a_usable_pane() {
    use KeyCode::*;
    let mut random = fastrand::Rng::with_seed(6);
    let mut pane = pane((1..40).rev().map(ended).collect());
    for _ in 0..400 {
        buffer(&mut pane, random.u16(0..50), random.u16(0..14));
        let key = random.choice([Up, Down, Left, Right, PageUp, PageDown, Enter, Char('w')]);
        pane.press(key.unwrap().into(), report);
    }
    press(&mut pane, End);
    assert!(screen(&mut pane, 40, 12).contains("[✗ 39]"));
}
