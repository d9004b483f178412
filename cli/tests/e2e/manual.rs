//! The manual's links lead somewhere, and its commands exist.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::*;

fn pages() -> Vec<(PathBuf, String)> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let docs = top
        .join("docs")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pages = docs
        .filter(|path| path.extension().is_some_and(|end| end == "md"))
        .chain([top.join("README.md")]);
    pages
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn prose(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").step_by(2)
}

/// As GitHub makes them.
fn anchors(page: &str) -> Vec<String> {
    let headings = prose(page)
        .flat_map(str::lines)
        .filter(|line| line.starts_with('#'));
    let headings = headings.map(|line| {
        line.trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-")
    });
    headings
        .map(|heading| heading.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), ""))
        .collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for (path, page) in pages() {
        let links = prose(&page)
            .flat_map(|text| text.split("](").skip(1))
            .filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.with_file_name(file)
            };
            let has_anchor = || {
                anchors(&fs::read_to_string(&target).unwrap())
                    .iter()
                    .any(|it| it == anchor)
            };
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

/// The words after `weft` in each line of a shell block, and in each piece of inline code.
fn commands(page: &str) -> Vec<Vec<&str>> {
    let blocks = page
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.strip_prefix("sh\n"));
    let inline = prose(page).flat_map(|text| text.split('`').skip(1).step_by(2));
    let commands = blocks
        .flat_map(str::lines)
        .chain(inline)
        .filter_map(|line| line.strip_prefix("weft "));
    let commands = commands.filter(|command| command.starts_with(char::is_lowercase));
    commands
        .map(|command| {
            command
                .split([' ', '[', ']'])
                .take_while(|word| *word != "#")
                .collect()
        })
        .collect()
}

#[tokio::test]
async fn every_command_and_flag_that_it_shows_is_in_the_help() {
    let (mut helps, mut unknown) = (HashMap::new(), Vec::new());
    for (path, page) in pages() {
        for words in commands(&page) {
            let depth = if ["notify", "quarantine", "repo", "runners", "secret", "token"]
                .contains(&words[0])
            {
                words.len().min(2)
            } else {
                1
            };
            let name = words[..depth].join(" ");
            if !helps.contains_key(&name) {
                helps.insert(
                    name.clone(),
                    cli(&format!("{name} --help")).await.expect_code(0).stdout,
                );
            }
            let flags = words.iter().filter(|word| word.starts_with("--"));
            let missing =
                flags.filter(|flag| !helps[&name].split_whitespace().any(|word| word == **flag));
            unknown.extend(missing.map(|flag| format!("{}: weft {name} {flag}", path.display())));
        }
    }
    assert!(helps.len() > 30, "only {:?} were found", helps.keys());
    assert_eq!(unknown, [""; 0]);
}
