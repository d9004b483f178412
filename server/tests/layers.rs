//! Keeps the server's shape: its modules form no cycle, and one of them writes the state of runs.

#![cfg(test)]

use std::path::{Path, PathBuf};

use regex::Regex;
use walkdir::WalkDir;

/// The tables that only `runs/store` may write.
const RUN_TABLES: &str =
    "runs|cells|ready|attempts|waivers|need_groups|cell_need_groups|failed_inputs|cell_inputs";

struct Source {
    /// From `src`.
    path: PathBuf,
    text: String,
}

impl Source {
    /// The top-level module that it belongs to.
    fn module(&self) -> &str {
        self.path
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs")
    }

    /// How many modules deep it is.
    fn depth(&self) -> usize {
        self.path.iter().count() - usize::from(self.path.ends_with("mod.rs"))
    }
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The code of every module, less its comments and tests, which may name anything.
fn sources() -> Vec<Source> {
    let not_code = Regex::new(r"(?m)^\s*//.*$|^#\[cfg\(test\)\]\nmod \w+ \{(?s:.*)").unwrap();
    let files = WalkDir::new(root())
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    let is_module = |path: &PathBuf| {
        ![
            "lib.rs",
            "tests.rs",
            "properties.rs",
            "simulation.rs",
            "critical_path.rs",
        ]
        .iter()
        .any(|name| path.ends_with(name))
    };
    let paths = files
        .map(|entry| entry.into_path())
        .filter(|path| path.extension().is_some_and(|end| end == "rs"));
    let sources = paths.filter(is_module).map(|path| Source {
        text: not_code
            .replace_all(&std::fs::read_to_string(&path).unwrap(), "")
            .into_owned(),
        path: path.strip_prefix(root()).unwrap().to_owned(),
    });
    sources.collect()
}

/// The first name of each path from the crate's root, as in `crate::runs::Event` and `crate::{runs, sync::pull}`.
fn modules_named(code: &str) -> Vec<String> {
    let mut names = Vec::new();
    for rest in code.split("crate::").skip(1) {
        let mut depth = 0;
        let mut name = Some(String::new());
        for letter in rest.chars() {
            match letter {
                _ if letter.is_alphanumeric() || letter == '_' => {
                    name.iter_mut().for_each(|name| name.push(letter))
                }
                '{' => depth += 1,
                ' ' | '\n' if name.as_ref().is_some_and(String::is_empty) => {}
                _ => {
                    names.extend(name.take().filter(|name| !name.is_empty()));
                    depth -= i32::from(letter == '}');
                    if depth <= 0 {
                        break;
                    }
                    if letter == ',' && depth == 1 {
                        name = Some(String::new());
                    }
                }
            }
        }
    }
    names
}

#[test]
fn every_form_of_a_path_is_read() {
    let code = "use crate::{a::{b, c}, d,\n e::f,\n};\nfn g() { crate::h::i(j, k) } use crate::l;";
    assert_eq!(modules_named(code), ["a", "d", "e", "h", "l"]);
}

#[test]
fn each_module_uses_only_those_listed_before_it() {
    let lib = std::fs::read_to_string(root().join("lib.rs")).unwrap();
    let order: Vec<&str> = lib
        .lines()
        .filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'))
        .collect();
    let place = |module: &str| order.iter().position(|listed| *listed == module);
    let mut faults = Vec::new();
    for source in sources() {
        let own_place = place(source.module()).expect("lib.rs lists every module");
        for used in modules_named(&source.text) {
            if place(&used).is_none_or(|used_place| used_place > own_place) {
                faults.push(format!("{} uses crate::{used}", source.path.display()));
            }
        }
        if source.text.contains(&"super::".repeat(source.depth())) {
            faults.push(format!(
                "{} reaches the root through `super`; write `crate`",
                source.path.display()
            ));
        }
    }
    assert!(
        faults.is_empty(),
        "use a module that lib.rs lists earlier, or emit an event:\n{}",
        faults.join("\n")
    );
}

#[test]
fn only_the_store_writes_the_state_of_runs() {
    let write = Regex::new(&format!(
        r"(?i)\b(update|insert\s+into|delete\s+from)\s+({RUN_TABLES})\b"
    ))
    .unwrap();
    let writers = sources()
        .into_iter()
        .filter(|source| write.is_match(&source.text))
        .map(|source| source.path);
    let (store, others): (Vec<_>, Vec<_>) =
        writers.partition(|path| path.starts_with("runs/store"));
    assert!(!store.is_empty());
    assert!(
        others.is_empty(),
        "add a command or a function to runs/store for the writes in {others:?}"
    );
}
