//! Terminal output as HTML: colours and emphasis stay, and every other control sequence goes.

use std::ops::Range;

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};
use itertools::Itertools;
use maud::{Markup, html};

/// One of the sixteen basic colours. The style sheet has a shade of each that reads well on the log's background.
type Colour = u16;

#[derive(Clone, Copy, Default, PartialEq)]
struct Style {
    text: Option<Colour>,
    background: Option<Colour>,
    bold: bool,
    dim: bool,
    italic: bool,
    underline: bool,
}

impl Style {
    fn classes(self) -> Option<String> {
        let flags = [
            (self.bold, "bold"),
            (self.dim, "dim"),
            (self.italic, "italic"),
            (self.underline, "underline"),
        ];
        let flags = flags
            .into_iter()
            .filter(|(on, _)| *on)
            .map(|(_, name)| name.to_owned());
        let colours = [
            self.text.map(|n| format!("fg{n}")),
            self.background.map(|n| format!("bg bg{}", n % 8)),
        ];
        (self != Self::default()).then(|| colours.into_iter().flatten().chain(flags).join(" "))
    }

    fn apply(&mut self, params: &Params) {
        let mut params = params.iter();
        while let Some([code, joined @ ..]) = params.next() {
            match code {
                0 => *self = Self::default(),
                1 => self.bold = true,
                2 => self.dim = true,
                3 | 23 => self.italic = *code == 3,
                4 | 24 => self.underline = *code == 4 && joined != [0],
                22 => (self.bold, self.dim) = (false, false),
                30..=37 => self.text = Some(code - 30),
                90..=97 => self.text = Some(code - 90 + 8),
                40..=47 | 100..=107 => self.background = Some(code % 10),
                39 => self.text = None,
                49 => self.background = None,
                38 | 48 | 58 => {
                    let colour = match joined {
                        [] => extended(params.by_ref().flatten().copied()),
                        [2, _space, r, g, b] => extended([2, *r, *g, *b].into_iter()),
                        joined => extended(joined.iter().copied()),
                    };
                    match code {
                        38 => self.text = colour,
                        48 => self.background = colour,
                        _underline => {}
                    }
                }
                _ => {}
            }
        }
    }
}

/// The basic colour nearest to one of the 256, or to a true colour.
fn extended(mut values: impl Iterator<Item = u16>) -> Option<Colour> {
    let rgb = match (values.next()?, values.next()?) {
        (5, basic @ ..16) => return Some(basic),
        (5, cube @ 16..232) => {
            [(cube - 16) / 36, (cube - 16) / 6 % 6, (cube - 16) % 6].map(|level| level * 51)
        }
        (5, grey @ 232..256) => [(grey - 232) * 11; 3],
        (2, red) => [red, values.next()?, values.next()?],
        _ => return None,
    };
    let brightest = rgb.into_iter().max()?;
    let [red, green, blue] = rgb.map(|level| u16::from(level > brightest / 2));
    Some(match red + 2 * green + 4 * blue {
        7 if brightest < 128 => 0,
        colour => colour,
    })
}

/// Paints lines in order, since a style holds until it is changed.
#[derive(Default)]
pub(super) struct Painter {
    style: Style,
    text: String,
    /// Where in `text` each style starts.
    runs: Vec<(usize, Style)>,
    /// A carriage return was seen, so more text replaces the line, as a progress bar intends.
    returned: bool,
}

impl Perform for Painter {
    fn print(&mut self, character: char) {
        if std::mem::take(&mut self.returned) {
            self.text.clear();
            self.runs.clear();
        }
        if self
            .runs
            .last()
            .is_none_or(|(_, style)| *style != self.style)
        {
            self.runs.push((self.text.len(), self.style));
        }
        if character == '\t' || !character.is_control() {
            self.text.push(character);
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\t' => self.print('\t'),
            b'\r' => self.returned = true,
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _ignore: bool, action: u8) {
        if action == b'm' && intermediates.is_empty() {
            self.style.apply(params);
        }
    }
}

impl Painter {
    /// Marks each `search` in the line.
    pub(super) fn line(&mut self, bytes: &[u8], search: Option<&str>) -> Markup {
        // Matches are not neighbours, so one must not colour the next.
        *self = Self {
            style: if search.is_some() {
                Style::default()
            } else {
                self.style
            },
            ..Self::default()
        };
        // A new parser for each line keeps an unfinished sequence from swallowing the rest of the log.
        let mut parser = Parser::<DefaultCharAccumulator>::new();
        String::from_utf8_lossy(bytes)
            .bytes()
            .for_each(|byte| parser.advance(self, byte));

        let marks = search
            .map(|search| find(&self.text, search))
            .unwrap_or_default();
        let mut cuts: Vec<usize> = self
            .runs
            .iter()
            .map(|(start, _)| *start)
            .chain([self.text.len()])
            .collect();
        cuts.extend(marks.iter().flat_map(|mark| [mark.start, mark.end]));
        cuts.sort_unstable();
        cuts.dedup();
        html! {
            @for (start, end) in cuts.iter().zip(cuts.iter().skip(1)) {
                @let text = &self.text[*start..*end];
                @let (_, style) = self.runs[self.runs.partition_point(|(from, _)| from <= start) - 1];
                @if marks.iter().any(|mark| mark.contains(start)) { mark { (text) } }
                @else if let Some(classes) = style.classes() { span class=(classes) { (text) } }
                @else { (text) }
            }
        }
    }
}

fn find(text: &str, search: &str) -> Vec<Range<usize>> {
    let (text, search) = (text.to_ascii_lowercase(), search.to_ascii_lowercase());
    text.match_indices(&search)
        .map(|(start, _)| start..start + search.len())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn painted(line: &[u8]) -> String {
        Painter::default().line(line, None).into_string()
    }

    #[test]
    fn a_compilers_colours_become_classes() {
        assert_eq!(
            painted(b"\x1b[01m\x1b[Ka.cu:1:\x1b[m\x1b[K \x1b[01;31m\x1b[Kerror:\x1b[m\x1b[K <T>"),
            r#"<span class="bold">a.cu:1:</span> <span class="fg1 bold">error:</span> &lt;T&gt;"#
        );
    }

    #[test]
    fn extended_colours_take_the_nearest_basic_one() {
        for red in ["38;5;196", "38:5:196", "38;2;220;40;30", "38:2::220:40:30"] {
            assert_eq!(
                painted(format!("\x1b[{red};1mx").as_bytes()),
                r#"<span class="fg1 bold">x</span>"#,
                "{red}"
            );
        }
        assert_eq!(painted(b"\x1b[38;5mx\x1b[38;9;9m"), "x");
    }

    #[test]
    fn links_titles_and_broken_bytes_leave_only_text() {
        assert_eq!(
            painted(b"\x1b]8;;javascript:x\x07link\x1b]8;;\x07\x00\x7f\x1b[2J\t\xff"),
            "link\t\u{fffd}"
        );
    }

    #[test]
    fn a_progress_bar_shows_its_last_state() {
        assert_eq!(painted(b"10%\r50%\r100%\r\x1b[0m\r"), "100%");
    }

    #[test]
    fn a_style_lasts_to_the_next_line_and_an_unfinished_sequence_does_not() {
        let mut painter = Painter::default();
        painter.line(b"\x1b[32mok\x1b]0;title", None);
        assert_eq!(
            painter.line(b"next", None).into_string(),
            r#"<span class="fg2">next</span>"#
        );
    }

    #[test]
    fn a_match_is_marked_across_colours() {
        let line = Painter::default().line("é \x1b[31mError\x1b[0m: x".as_bytes(), Some("error:"));
        assert_eq!(line.into_string(), "é <mark>Error</mark><mark>:</mark> x");
    }
}
