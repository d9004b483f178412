//! Tells which of the items that `split` listed a reported test belongs to.
//!
//! | Item | Its tests |
//! | --- | --- |
//! | `tests/test_ops.py` | `tests.test_ops.TestGemm.test_tiles[fp16]`, or with another root, `test_ops.TestGemm...` |
//! | `tests/test_ops.py::test_add[fp16]` | `tests.test_ops.test_add[fp16]` |
//! | `conv` | CTest's `conv.conv`, or `ops.conv` |
//! | `Sizes/Gemm.Square/0`, `Sizes/Gemm.*` | GoogleTest's `Sizes/Gemm.Square/0` |
//! | `build/gemm_test` | all in the report `gemm_test.xml`, or in a suite or a file of that name |

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use weft_model::split::NodeId;
use weft_pipelines::ctest_name;

use super::results::{Place, innermost};

/// How many of a name's dots and slashes are looked at.
const MAX_PARTS: usize = 12;

/// An item that a test may belong to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Owner {
    /// Its place in the list.
    pub item: usize,
    /// The item names this one test, and not a group of which others may be missing.
    pub is_exact: bool,
}

/// For each way to write an item, its place in the list. `None` where two items share one.
#[derive(Default)]
struct Spellings(HashMap<String, Option<usize>>);

impl Spellings {
    fn add(&mut self, spelling: String, item: usize) {
        let known = self.0.entry(spelling).or_insert(Some(item));
        known.take_if(|other| *other != item);
    }

    fn get(&self, spelling: &str) -> Option<usize> {
        *self.0.get(spelling)?
    }
}

#[derive(Default)]
pub(super) struct ItemNames {
    /// The items as they were printed, which no other spelling hides.
    printed: Spellings,
    in_names: Spellings,
    file_stems: Spellings,
}

impl ItemNames {
    /// `tidy` does to a spelling what was done to the names in the reports.
    pub(super) fn new(items: &[String], tidy: impl Fn(&str) -> String) -> Self {
        let mut names = Self::default();
        for (place, item) in items.iter().enumerate() {
            names
                .printed
                .add(tidy(item.trim_start_matches("./")), place);
            for spelling in spellings_in_names(item) {
                names.in_names.add(tidy(&spelling), place);
            }
            names.file_stems.add(file_stem(item).to_owned(), place);
        }
        names
    }

    /// The items that a test may belong to, the likeliest first.
    pub(super) fn owners(&self, name: &str, place: &Place) -> Vec<Owner> {
        let find = |part: &str| self.printed.get(part).or_else(|| self.in_names.get(part));
        let whole = ctest_name(name).and_then(find).or_else(|| find(name));
        if let Some(item) = whole {
            return vec![Owner {
                item,
                is_exact: true,
            }];
        }
        let by_name = parts_of(name).filter_map(|(start, end)| {
            let item = find(&name[start..end])?;
            Some(Owner {
                item,
                is_exact: end == name.len(),
            })
        });
        let by_place = [
            self.file_stems.get(file_stem(&place.report)),
            self.printed
                .get(innermost(&place.source).trim_start_matches("./")),
            self.printed.get(innermost(&place.suite)),
        ];
        let by_place = by_place.into_iter().flatten().map(|item| Owner {
            item,
            is_exact: false,
        });
        by_name.chain(by_place).collect()
    }
}

/// The other ways in which an item can stand within a test's name.
fn spellings_in_names(item: &str) -> Vec<String> {
    if let Some(suite) = item.strip_suffix(".*").or(item.strip_suffix('.')) {
        return vec![suite.to_owned()];
    }
    let node = NodeId::read(item);
    let roots = if node.is_in_python_file {
        usize::MAX
    } else {
        1
    };
    node.names().take(roots).collect()
}

/// Where each run of whole words starts and ends in a name: the earliest first, and of those the longest.
/// Its parameters count as one word.
fn parts_of(name: &str) -> impl Iterator<Item = (usize, usize)> {
    let address = &name[..name.find('[').unwrap_or(name.len())];
    let dots = address.match_indices('.').take(MAX_PARTS);
    let starts = [0].into_iter().chain(dots.map(|(at, _)| at + 1));
    // pytest-xdist puts `@GROUP` after a name.
    let breaks = address
        .match_indices(['.', '/'])
        .take(MAX_PARTS)
        .map(|(at, _)| at);
    let ends = breaks
        .chain(name.rfind('@'))
        .chain([address.len(), name.len()]);
    let parts = starts.cartesian_product(ends.unique().collect_vec());
    parts
        .filter(|(start, end)| start < end)
        .sorted_by_key(|(start, end)| (*start, Reverse(*end)))
}

fn file_stem(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let extensions = [".xml", ".exe", ".py", ".sh"];
    let without_one = |name: &'_ str| {
        extensions
            .iter()
            .find_map(|end| name.strip_suffix(end))
            .map(str::len)
    };
    // A report is often named by adding `.xml` to the item.
    let name = &name[..without_one(name).unwrap_or(name.len())];
    &name[..without_one(name).unwrap_or(name.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owners(items: &[&str], name: &str, report: &str) -> Vec<String> {
        let items = items.iter().map(|item| (*item).to_owned()).collect_vec();
        let place = Place {
            report: report.into(),
            ..Place::default()
        };
        let owners = ItemNames::new(&items, str::to_owned).owners(name, &place);
        owners
            .iter()
            .map(|owner| items[owner.item].clone())
            .unique()
            .collect()
    }

    #[test]
    fn a_test_is_found_under_each_frameworks_name_for_it() {
        for (items, name) in [
            (
                ["./tests/test_a.py", "tests/test_ab.py"],
                "tests.test_a.TestX.test_y[a.b]",
            ),
            (
                ["python/tests/test_a.py", "python/tests/sub/test_a.py"],
                "tests.test_a.test_y",
            ),
            (["test_a.py", "test_b.py"], "tests.test_a.test_y[test_b.x]"),
            (
                ["t/a.py::X::y[a::b/c.py]", "t/a.py::X::y[a]"],
                "t.a.X.y[a::b/c.py]",
            ),
            (["t/a.py::y", "t/a.py::y2"], "t.a.y[1]"),
            (["t/a.py::y[1]", "t/a.py::y[2]"], "t.a.y[1]@serial"),
            ([r"t\a.py", r"t\b.py"], "t.a.y"),
            (["tests/unit/", "tests/slow/"], "tests.unit.test_a.y"),
            (["conv.fast", "conv"], "conv.fast.conv.fast"),
            (["conv", "conv.fast"], "conv.conv"),
            (
                ["gemm [fp16] (big)", "gemm"],
                "gemm [fp16] (big).gemm [fp16] (big)",
            ),
            (
                ["Sizes/Gemm.Square/1", "Sizes/Gemm.Square/10"],
                "Sizes/Gemm.Square/1",
            ),
            (["Typed/0.*", "Typed/1.*"], "Typed/0.Adds"),
            (["a", "ab"], "ops.a"),
        ] {
            assert_eq!(owners(&items, name, "junit.xml"), [items[0]], "{name}");
        }
    }

    #[test]
    fn a_report_that_is_named_after_an_item_holds_its_tests() {
        let items = ["build/gemm_test", "conv"];
        assert_eq!(
            owners(&items, "Gemm.Square", "out/gemm_test.xml"),
            ["build/gemm_test"]
        );
        assert_eq!(
            owners(&items, "Gemm.conv", "out/gemm_test.xml"),
            ["conv", "build/gemm_test"]
        );
    }

    #[test]
    fn a_test_that_is_named_like_another_file_stays_with_its_own() {
        let items = ["tests/test_convolution.py", "tests/test_op.py"];
        let found = owners(&items, "tests.test_op.test_convolution", "junit.xml");
        assert_eq!(found[0], items[1]);
    }

    #[test]
    fn a_test_that_two_items_could_have_is_neithers() {
        assert!(owners(&["a/test_x.py", "b/test_x.py"], "test_x.y", "junit.xml").is_empty());
    }

    #[test]
    fn any_item_and_any_name_can_be_compared() {
        let pieces = [
            "a", "é", ".", "/", "\\", "::", "[", "]", "@", ".py", ".*", ".xml",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = || {
            String::from_iter((0..random.usize(1..8)).map(|_| pieces[random.usize(..pieces.len())]))
        };
        for _ in 0..5000 {
            let (item, name, report) = (text(), text(), text());
            assert!(owners(&[&item], &name, &report).len() <= 1);
            let printed = item.trim_start_matches("./");
            assert_eq!(
                owners(&[&item], printed, &report),
                std::slice::from_ref(&item)
            );
        }
    }
}
