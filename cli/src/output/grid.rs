//! Jobs by architecture, with a mark for each cell.

use std::collections::BTreeMap;
use std::fmt;

use anstyle::Style;
use console::{Alignment, measure_text_width, pad_str};
use indexmap::IndexMap;
use itertools::Itertools;
use weft_pipelines::{Os, catalog};

use super::Text;
use super::style::{BOLD, DIM, paint};

/// Beyond this, the columns go on in another band below.
const MOST_COLUMNS: usize = 110;
/// More cells than this in one place are counted instead of drawn.
const MOST_DRAWN: usize = 4;
const NO_ARCHITECTURE: &str = "any";

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Mark {
    pub symbol: char,
    pub style: Style,
}

#[derive(Default)]
pub(crate) struct Grid {
    /// For each job and architecture, how often each mark occurs.
    rows: IndexMap<String, BTreeMap<String, Vec<(Mark, usize)>>>,
}

impl Grid {
    /// A cell that builds several architectures shows under each. Each system has columns of its own.
    pub(crate) fn add(&mut self, job: &str, archs: &[String], os: &Os, mark: Mark) {
        let row = self.rows.entry(job.to_owned()).or_default();
        for arch in archs
            .iter()
            .map(String::as_str)
            .chain(archs.is_empty().then_some(NO_ARCHITECTURE))
        {
            let marks = row.entry(os.heading(arch)).or_default();
            match marks.iter_mut().find(|(known, _)| *known == mark) {
                Some((_, count)) => *count += 1,
                None => marks.push((mark, 1)),
            }
        }
    }

    /// Each column from its heading down, in the catalog's order.
    fn columns(&self) -> Vec<Vec<String>> {
        let mut archs: Vec<&String> = self.rows.values().flat_map(BTreeMap::keys).collect();
        archs.sort_unstable();
        archs.dedup();
        archs.sort_by_cached_key(|heading| {
            let (arch, os) = Os::split_heading(heading);
            (
                os,
                catalog::arch_order(catalog::parse(arch).map(|(vendor, _)| vendor), Some(arch)),
            )
        });
        let column = |arch: &String| {
            let cells = self
                .rows
                .values()
                .map(|row| row.get(arch).map(|marks| draw(marks)).unwrap_or_default());
            [paint(DIM, Text(arch))].into_iter().chain(cells).collect()
        };
        archs.into_iter().map(column).collect()
    }
}

fn draw(marks: &[(Mark, usize)]) -> String {
    if marks.iter().map(|(_, count)| count).sum::<usize>() <= MOST_DRAWN {
        return marks
            .iter()
            .map(|(mark, count)| paint(mark.style, mark.symbol.to_string().repeat(*count)))
            .collect();
    }
    let mut counted = marks
        .iter()
        .map(|(mark, count)| paint(mark.style, format_args!("{count}{}", mark.symbol)));
    counted.join(" ")
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let width = |column: &Vec<String>| {
            column
                .iter()
                .map(|cell| measure_text_width(cell) + 2)
                .max()
                .unwrap_or(0)
        };
        let names = self.rows.keys().map(|job| paint(BOLD, Text(job)));
        let jobs: Vec<String> = [String::new()].into_iter().chain(names).collect();
        let columns = self.columns();
        let mut columns = columns
            .iter()
            .map(|column| (column, width(column)))
            .peekable();
        while let Some(first) = columns.next() {
            let mut band = vec![(&jobs, width(&jobs)), first];
            while let Some(next) = columns
                .next_if(|next| band.iter().map(|it| it.1).sum::<usize>() + next.1 <= MOST_COLUMNS)
            {
                band.push(next);
            }
            for row in (0..jobs.len())
                .filter(|row| band[1..].iter().any(|(column, _)| !column[*row].is_empty()))
            {
                let cells = band
                    .iter()
                    .map(|(column, width)| pad_str(&column[row], *width, Alignment::Left, None));
                writeln!(f, "{}", cells.collect::<String>().trim_end())?;
            }
            if columns.peek().is_some() {
                writeln!(f)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RUNS: Mark = Mark {
        symbol: '●',
        style: BOLD,
    };
    const SKIPPED: Mark = Mark {
        symbol: '·',
        style: DIM,
    };

    fn plain(grid: &Grid) -> String {
        console::strip_ansi_codes(&grid.to_string()).into_owned()
    }

    #[test]
    fn few_cells_are_drawn_and_many_are_counted() {
        let mut grid = Grid::default();
        grid.add(
            "build",
            &["gfx90a".into(), "sm_100".into(), "sm_90".into()],
            &Os::default(),
            RUNS,
        );
        for mark in [RUNS, SKIPPED, RUNS, RUNS, RUNS] {
            grid.add("test", &["sm_90".into()], &Os::default(), mark);
        }
        grid.add("test", &["sm_100".into()], &Os::default(), RUNS);
        grid.add("test", &["sm_100".into()], &Os::default(), SKIPPED);
        grid.add("lint", &[], &Os::default(), RUNS);
        let lines = [
            "       sm_90  sm_100  gfx90a  any",
            "build  ●      ●       ●",
            "test   4● 1·  ●·",
            "lint                          ●",
        ];
        assert_eq!(plain(&grid).lines().collect::<Vec<_>>(), lines);
    }

    #[test]
    fn a_wide_grid_goes_on_below() {
        let mut grid = Grid::default();
        let archs: Vec<String> = catalog::architectures()
            .map(|entry| entry.name.clone())
            .collect();
        grid.add("build", &archs, &Os::default(), RUNS);
        let text = plain(&grid);
        assert!(
            text.lines()
                .all(|line| line.chars().count() <= MOST_COLUMNS),
            "{text}"
        );
        assert_eq!(text.matches('●').count(), archs.len());
    }
}
