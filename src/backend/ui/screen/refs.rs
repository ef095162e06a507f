//! Refs such as `@3`: how a screen's elements are numbered, and found again on a later screen.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Element, Role, Screen, hash};

/// What is remembered of the screen in a reply. It holds hashes, and none of the screen's text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shown {
    digest: u64,
    /// The names of the visible elements.
    names: Vec<u64>,
    /// The key of `@1`, `@2` and so on.
    refs: Vec<u64>,
    /// When it was shown, in Unix seconds.
    #[serde(default)]
    pub time: Option<f64>,
}

impl Shown {
    pub fn of(screen: &Screen, time: f64) -> Self {
        let keys = keys(screen);
        let visible = screen.elements.iter().filter(|each| each.is_listed() && screen.shows(each));
        Self {
            digest: hash(&screen.elements),
            names: visible.map(|element| hash(element.name())).collect(),
            refs: numbered(screen).into_iter().map(|index| keys[index]).collect(),
            time: Some(time),
        }
    }

    pub fn is_same_as(&self, screen: &Screen) -> bool {
        self.digest == hash(&screen.elements)
    }

    pub fn has(&self, number: usize) -> bool {
        (1..=self.refs.len()).contains(&number)
    }

    /// The element that was `@number`, if it is still there.
    pub fn find(&self, number: usize, screen: &Screen) -> Option<usize> {
        let key = self.refs.get(number.checked_sub(1)?)?;
        keys(screen).iter().position(|each| each == key)
    }

    /// Whether most of it is still there. Another screen can have a button of the same name.
    pub fn resembles(&self, screen: &Screen) -> bool {
        let present: HashSet<u64> = screen.elements.iter().map(|each| hash(each.name())).collect();
        // AXe leaves out what lies under the keyboard.
        let share = if screen.keyboard().is_some() { 3 } else { 2 };
        self.names.iter().filter(|name| present.contains(name)).count() * share > self.names.len()
    }
}

/// The elements that have refs, in the order of their numbers: the visible ones come first.
pub fn numbered(screen: &Screen) -> Vec<usize> {
    let has_ref = |element: &Element| {
        element.is_listed() && !matches!(element.role, Role::Text | Role::Heading)
    };
    let all = (0..screen.elements.len()).filter(|&index| has_ref(&screen.elements[index]));
    let (mut visible, rest): (Vec<usize>, Vec<usize>) =
        all.partition(|&index| screen.shows(&screen.elements[index]));
    visible.extend(rest);
    visible
}

/// An element's key is its name. Where several share one, as the Delete buttons of a list do, the key
/// adds the last unique element before it, so that a ref never passes to the next row.
fn keys(screen: &Screen) -> Vec<u64> {
    let names: Vec<u64> =
        screen.elements.iter().map(|each| hash((&screen.app, each.name()))).collect();
    let mut totals: HashMap<u64, usize> = HashMap::new();
    names.iter().for_each(|&name| *totals.entry(name).or_default() += 1);
    let mut sizes: HashMap<u64, usize> = HashMap::new();
    let mut landmark = 0;
    let places = names.iter().zip(&screen.elements).map(|(&name, element)| {
        if totals[&name] == 1 {
            landmark = if element.is_listed() { name } else { landmark };
            return (name, 0);
        }
        let group = hash((name, landmark));
        let size = sizes.entry(group).or_default();
        *size += 1;
        (group, *size)
    });
    let places: Vec<(u64, usize)> = places.collect();
    places.into_iter().map(|(group, position)| hash((group, position, sizes.get(&group)))).collect()
}
