//! How SwiftPM spells and selects tests.

use crate::model::{TestName, as_module, bare};

/// A `--filter` that selects `test` and nothing whose name merely contains it. XCTest calls a test
/// `Module.Suite/test`, and Swift Testing `Module.Suite/test()/File.swift:1:2`.
pub fn filter_for(test: &TestName) -> String {
    let module = String::from_iter(as_module(&test.target));
    match bare(&test.identifier) {
        "" => format!(r"^{module}\."),
        name => format!(r"^{module}\.{}(\(\))?(/|$)", regex::escape(name)),
    }
}

/// A test as SwiftPM lists and filters it, `Module.Suite/test`, in our spelling.
pub fn test_id(listed: &str) -> Option<TestName> {
    let (target, identifier) = listed.trim().split_once('.')?;
    let is_module = !target.is_empty() && !target.contains([' ', '/']);
    is_module.then(|| TestName { target: target.to_owned(), identifier: identifier.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_matches_only_what_was_asked() {
        let names = [
            "My_Tests.Cart/testAdd",
            "My_Tests.Cart/testAddTwice",
            "My_Tests.CartView/testAdd",
            "My_Tests.Cart/sum(of:)/Cart.swift:3:2",
            "My_Tests.free()/Cart.swift:9:2",
            "OtherMy_Tests.Cart/testAdd",
        ];
        for (test, selected) in [
            ("My-Tests", vec![0, 1, 2, 3, 4]),
            ("My-Tests/Cart", vec![0, 1, 3]),
            ("My-Tests/Cart/testAdd()", vec![0]),
            ("My-Tests/Cart/sum(of:)", vec![3]),
            ("My-Tests/free", vec![4]),
        ] {
            let filter = regex::Regex::new(&filter_for(&test.parse().unwrap())).unwrap();
            let found: Vec<usize> =
                (0..names.len()).filter(|&index| filter.is_match(names[index])).collect();
            assert_eq!(found, selected, "{test}");
        }
    }
}
