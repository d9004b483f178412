//! The commands that run a cell again in a clone.

use maud::{Markup, html};
use weft_pipelines::{Cell, CellId};
use weft_protocol::{Run, RunCell, RunEvent, RunSummary};

use crate::pages::run::RunRepo;
use crate::ui;

pub(super) fn body(
    run: &Run,
    cell: &RunCell,
    repo: &RunRepo,
    stored_pipeline: Option<&str>,
) -> Markup {
    let checkout = checkout(&run.head);
    let exec = exec(run, cell, repo);
    let commands = match stored_pipeline {
        Some(pipeline) => format!(
            "{checkout}{exec} --pipeline /dev/stdin {}",
            here_document(pipeline)
        ),
        None => format!("{checkout}{exec}"),
    };
    html! {
        div.pad.stack {
            p.muted {
                @if checkout.is_empty() { "On a branch with these picks" } @else { "In a clone of " (run.head.repo) }
                ", this runs the cell"
                @if reproduced_id(&cell.cell) != cell.cell.id { ", in all its shards," }
                " and its needs with no server"
                @if stored_pipeline.is_some() { ". It brings the pipeline along, since the commit has none" }
                ":"
            }
            (ui::command(&commands))
            details #script { summary { "The script that it runs" } pre.output tabindex="0" { (cell.cell.spec.run.join("\n")) } }
        }
    }
}

/// The lines that make the commit which was tested. There are none for picks, which no remote has.
fn checkout(run: &RunSummary) -> String {
    let (commit, short) = (&run.commit, run.commit.short());
    let is_merge = run.tested.as_ref().is_some_and(|tested| tested != commit);
    match run.base.as_ref().filter(|_| is_merge) {
        _ if run.event == RunEvent::Pick => String::new(),
        Some(base) => format!(
            "git fetch origin {base} {commit}\ngit checkout {}\ngit merge --no-edit {short}\n",
            base.short()
        ),
        None => format!("git fetch origin {commit}\ngit checkout {short}\n"),
    }
}

/// `weft exec` deals the items of a `split` in its own way, so only all the shards are sure to run this one's.
fn reproduced_id(cell: &Cell) -> CellId {
    match cell.spec.split {
        Some(_) => cell.id.without_shard(),
        None => cell.id.clone(),
    }
}

/// `weft exec`, with what the run was planned for besides its commit.
fn exec(run: &Run, cell: &RunCell, repo: &RunRepo) -> String {
    let head = &run.head;
    let mut words = vec![
        "weft".to_owned(),
        "exec".to_owned(),
        reproduced_id(&cell.cell).to_string(),
    ];
    if let Some(tag) = &head.tag {
        words.extend(["--tag".to_owned(), tag.clone()]);
    } else if ![repo.default_branch.as_str(), head.commit.as_str()].contains(&head.branch.as_str())
    {
        words.extend(["--branch".to_owned(), head.branch.clone()]);
    }
    for (name, value) in &run.inputs {
        words.extend(["--input".to_owned(), format!("{name}={value}")]);
    }
    Vec::from_iter(words.iter().map(|word| ui::shell_word(word))).join(" ")
}

/// Gives `text` to a command as its input. The shell expands nothing in it, and no line of it can end it early.
fn here_document(text: &str) -> String {
    let mut end = "END_OF_PIPELINE".to_owned();
    while text.contains(&end) {
        end = end.repeat(2);
    }
    format!(
        "<<'{end}'\n{}\n{end}",
        text.strip_suffix('\n').unwrap_or(text)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pipeline_cannot_end_its_here_document() {
        let document = here_document("a\nEND_OF_PIPELINE\nb\n");
        let end = document.lines().last().unwrap();
        assert_eq!(document.lines().filter(|line| *line == end).count(), 1);
        assert!(document.starts_with(&format!("<<'{end}'\n")));
    }
}
