//! Compares screens, leaving out what changes by itself: a timer is no effect of a tap.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::LazyLock;

use regex::Regex;

use super::{Element, Role, Screen, hash};
use crate::text::pattern;

/// A number that gets wider pushes its neighbour aside by less than this many points.
const MAX_NUDGE: i32 = 12;

/// The elements that were seen to change while nothing was done to them.
#[derive(Default)]
pub struct Animated {
    /// Their names and words.
    texts: HashSet<u64>,
    /// The places of those whose words change too.
    places: HashSet<u64>,
}

/// How two screens differ.
pub struct Change<'a> {
    pub kind: ChangeKind,
    pub edits: Vec<Edit<'a>>,
}

/// From what a screen does most often by itself to what it does least often.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    Numbers,
    /// Only dots, arrows and the like, as in a spinner made of text.
    Symbols,
    Words,
    /// Something came, went or moved.
    Layout,
    /// A field or a switch has another value, or an element another state.
    State,
    /// Another app, an alert, the keyboard, or mostly other elements.
    Page,
}

/// An element that changed, came or went.
pub struct Edit<'a> {
    pub kind: ChangeKind,
    /// What was in its place.
    old: Option<&'a Element>,
    pub element: &'a Element,
}

impl Animated {
    pub fn differ(&self, one: &Screen, other: &Screen) -> bool {
        one.app != other.app || !self.still_elements(one).eq(self.still_elements(other))
    }

    pub fn change<'a>(&self, old: &'a Screen, new: &'a Screen) -> Option<Change<'a>> {
        if !self.differ(old, new) {
            return None;
        }
        let mut gone: HashMap<u64, VecDeque<&Element>> = HashMap::new();
        for element in self.only_in(old, new) {
            gone.entry(row_key(element)).or_default().push_back(element);
        }
        let mut edits = Vec::from_iter(self.only_in(new, old).into_iter().map(|element| {
            Edit::new(gone.get_mut(&row_key(element)).and_then(VecDeque::pop_front), element)
        }));
        edits.extend(gone.into_values().flatten().map(|element| Edit::new(None, element)));
        let kind = match is_another_page(old, new, &edits) {
            true => ChangeKind::Page,
            false => edits.iter().map(|edit| edit.kind).max().unwrap_or(ChangeKind::Layout),
        };
        Some(Change { kind, edits })
    }

    pub fn add(&mut self, edit: &Edit) {
        for element in edit.old.into_iter().chain([edit.element]) {
            self.texts.insert(words_key(element));
            match edit.kind {
                ChangeKind::Numbers | ChangeKind::Symbols => {}
                ChangeKind::Words => self.places.extend(place_keys(element)),
                _ => self.texts.extend([hash(element.name())]),
            }
        }
    }

    /// Adds the edits between two screens for which `is_own` holds.
    pub fn add_between(&mut self, old: &Screen, new: &Screen, is_own: impl Fn(&Edit) -> bool) {
        let edits = self.change(old, new).into_iter().flat_map(|change| change.edits);
        edits.filter(is_own).for_each(|edit| self.add(&edit));
    }

    /// Another page has other elements in the same places.
    pub fn forget_places(&mut self) {
        self.places.clear();
    }

    fn only_in<'a>(&self, screen: &'a Screen, other: &'a Screen) -> Vec<&'a Element> {
        let others: HashSet<&Element> = self.still_elements(other).collect();
        self.still_elements(screen).filter(|element| !others.contains(element)).collect()
    }

    fn still_elements<'a>(&self, screen: &'a Screen) -> impl Iterator<Item = &'a Element> {
        // Xcode lists layers that come and go with no change to be seen, such as a pressed row's highlight.
        let is_layer =
            |element: &Element| element.role == Role::Group && element.identifier.is_empty();
        screen.elements.iter().filter(move |element| !is_layer(element) && !self.has(element))
    }

    fn has(&self, element: &Element) -> bool {
        !self.texts.is_empty()
            && (self.texts.contains(&words_key(element))
                || self.texts.contains(&hash(element.name()))
                || place_keys(element).iter().any(|key| self.places.contains(key)))
    }
}

impl<'a> Edit<'a> {
    fn new(old: Option<&'a Element>, element: &'a Element) -> Self {
        Self { kind: old.map_or(ChangeKind::Layout, |old| kind_of(old, element)), old, element }
    }

    /// Stays the same for each change of one element.
    pub fn key(&self) -> u64 {
        row_key(self.element)
    }

    /// Whether a time such as `9:41` or `5 min ago` went on by one.
    pub fn is_clock_tick(&self) -> bool {
        static TIME: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"\d:\d\d|\d\s?(?i-u:m|mins?|minutes?|h|hrs?|hours?)(?-u:\b)")
        });
        let number = |element| characters(element, char::is_ascii_digit).parse::<u64>().ok();
        let is_tick = |(old, new): (u64, u64)| {
            old.abs_diff(new) == 1 || matches!((old % 100, new % 100), (59, 0) | (0, 59))
        };
        self.kind == ChangeKind::Numbers
            && TIME.is_match(&characters(self.element, |_| true))
            && self.old.and_then(number).zip(number(self.element)).is_some_and(is_tick)
    }
}

fn kind_of(old: &Element, new: &Element) -> ChangeKind {
    let state = |element: &Element| (element.is_disabled, element.is_selected, element.is_focused);
    let differ = |is_wanted| characters(old, is_wanted) != characters(new, is_wanted);
    // A slider is not among these, since a player's scrubber moves by itself.
    let holds_input = new.is_field() || new.role == Role::Switch;
    if state(old) != state(new) || (holds_input && old.value != new.value) {
        ChangeKind::State
    } else if differ(|character| character.is_alphabetic()) {
        ChangeKind::Words
    } else if differ(|character| character.is_numeric()) {
        ChangeKind::Numbers
    } else if differ(|_| true) {
        ChangeKind::Symbols
    } else if (old.frame.left - new.frame.left).abs() < MAX_NUDGE {
        ChangeKind::Numbers
    } else {
        ChangeKind::Layout
    }
}

fn is_another_page(old: &Screen, new: &Screen, edits: &[Edit]) -> bool {
    let [old_names, new_names] =
        [old, new].map(|screen| screen.elements.iter().map(Element::name).collect::<HashSet<_>>());
    let has_come_or_gone = |edit: &&Edit| {
        let name = edit.element.name();
        edit.old.is_none() && old_names.contains(&name) != new_names.contains(&name)
    };
    let listed = old.elements.iter().filter(|element| element.is_listed()).count();
    old.app != new.app
        || old.covers.len() != new.covers.len()
        || edits.iter().filter(has_come_or_gone).count() > (listed / 2).max(2)
}

fn characters(element: &Element, is_wanted: fn(&char) -> bool) -> String {
    element.label.chars().chain(element.value.chars()).filter(is_wanted).collect()
}

fn row_key(element: &Element) -> u64 {
    hash((element.role, &element.identifier, element.frame.top))
}

/// Stays the same while an element counts in place.
fn words_key(element: &Element) -> u64 {
    hash((row_key(element), characters(element, |character| character.is_alphabetic())))
}

/// One of them stays the same while a text's width changes, however it is aligned.
fn place_keys(element: &Element) -> [u64; 3] {
    let (row, frame) = (row_key(element), element.frame);
    [(0, frame.left), (1, frame.center().x / 4), (2, frame.right)].map(|edge| hash((row, edge)))
}

/// Whether nothing has moved, come or gone, whatever happened to values.
pub fn has_same_layout(one: &Screen, other: &Screen) -> bool {
    let place = |element: &Element| (element.role, element.frame);
    one.elements.iter().map(place).eq(other.elements.iter().map(place))
}
