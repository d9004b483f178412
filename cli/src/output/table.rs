use std::fmt;

use console::measure_text_width;

use super::style::{DIM, paint};

/// Aligned columns. Cells may be painted.
pub(crate) struct Table<const N: usize> {
    rows: Vec<[String; N]>,
    if_empty: Option<String>,
}

impl<const N: usize> Table<N> {
    pub(crate) fn new(headings: [&str; N]) -> Self {
        Self { rows: vec![headings.map(|heading| paint(DIM, heading))], if_empty: None }
    }

    pub(crate) fn row(&mut self, cells: [String; N]) {
        self.rows.push(cells);
    }

    /// A table of `rows`, which shows `if_empty` in its place when there are none.
    pub(crate) fn of(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>, if_empty: &str) -> Self {
        let mut table = Self { if_empty: Some(if_empty.to_owned()), ..Self::new(headings) };
        rows.into_iter().for_each(|row| table.row(row));
        table
    }
}

impl<const N: usize> fmt::Display for Table<N> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let (Some(text), [_headings]) = (&self.if_empty, self.rows.as_slice()) {
            return writeln!(f, "{text}");
        }
        let widest = |column: usize| self.rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
        let widths: [usize; N] = std::array::from_fn(widest);
        for row in &self.rows {
            let padded = row
                .iter()
                .zip(widths)
                .map(|(cell, width)| format!("{cell}{}", " ".repeat(width - measure_text_width(cell) + 2)));
            writeln!(f, "{}", padded.collect::<String>().trim_end())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_align_around_colours_and_wide_letters() {
        let rows = [[paint(DIM, "a"), "1".into()], ["日本語".into(), String::new()]];
        let table = Table::of(["NAME", "N"], rows, "none").to_string();
        assert_eq!(console::strip_ansi_codes(&table), "NAME    N\na       1\n日本語\n");
        assert_eq!(Table::of(["NAME"], [], "none").to_string(), "none\n");
    }
}
