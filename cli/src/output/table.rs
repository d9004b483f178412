use std::fmt;

use console::measure_text_width;

use super::style::{DIM, paint};

/// Aligned columns. Cells may be painted.
pub(crate) struct Table<const N: usize> {
    rows: Vec<[String; N]>,
    if_empty: String,
}

impl<const N: usize> Table<N> {
    /// A table of `rows`, which shows `if_empty` in its place when there are none.
    pub(crate) fn of(
        headings: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
        if_empty: &str,
    ) -> Self {
        let headings = headings.map(|heading| paint(DIM, heading));
        Self {
            rows: [headings].into_iter().chain(rows).collect(),
            if_empty: if_empty.to_owned(),
        }
    }
}

impl<const N: usize> fmt::Display for Table<N> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let [_headings] = self.rows.as_slice() {
            return writeln!(f, "{}", self.if_empty);
        }
        let widest = |column: usize| {
            self.rows
                .iter()
                .map(|row| measure_text_width(&row[column]))
                .max()
                .unwrap_or(0)
        };
        let widths: [usize; N] = std::array::from_fn(widest);
        for row in &self.rows {
            let padded = row.iter().zip(widths).map(|(cell, width)| {
                format!("{cell}{}", " ".repeat(width - measure_text_width(cell) + 2))
            });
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
        let rows = [
            [paint(DIM, "a"), "1".into()],
            ["日本語".into(), String::new()],
        ];
        let table = Table::of(["NAME", "N"], rows, "none").to_string();
        assert_eq!(
            console::strip_ansi_codes(&table),
            "NAME    N\na       1\n日本語\n"
        );
        assert_eq!(Table::of(["NAME"], [], "none").to_string(), "none\n");
    }
}
