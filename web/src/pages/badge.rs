//! The picture of how a branch stands, for a README.

use maud::html;
use weft_protocol::Health;

/// Roughly, for 11 px Verdana. Each text is stretched to fit, so it need not be exact.
const CHAR_WIDTH: usize = 7;
const PADDING: usize = 6;
const MAX_LABEL: usize = 40;

/// An SVG document. `health` is `None` if nothing has run, and `declared` if it rests on declared GPUs.
pub fn svg(arch: Option<&str>, health: Option<Health>, declared: bool) -> String {
    let (word, colour) = match health {
        Some(Health::Tested) => ("passing", "#1a7f37"),
        Some(Health::Built) if arch.is_some() => ("built, not run", "#0969da"),
        Some(Health::Built) => ("passing", "#1a7f37"),
        Some(Health::Failing) => ("failing", "#cf222e"),
        Some(Health::Running | Health::Incomplete | Health::Waived) => ("incomplete", "#9a6700"),
        None => ("unknown", "#6e7781"),
    };
    let state = match declared {
        true => format!("{word} (declared GPUs)"),
        false => word.to_owned(),
    };
    let arch = arch.map(|arch| {
        arch.chars()
            .filter(|c| c.is_ascii_graphic() || *c == ' ')
            .take(MAX_LABEL)
    });
    let label = arch.map_or("weft".to_owned(), |arch| {
        format!("weft {}", String::from_iter(arch))
    });
    let [left, right] = [&label, &state].map(|text| text.len() * CHAR_WIDTH + 2 * PADDING);
    let title = format!("{label}: {state}");
    let picture = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(left + right) height="20" role="img" aria-label=(title) {
            title { (title) }
            rect width=(left) height="20" fill="#444c56" {}
            rect x=(left) width=(right) height="20" fill=(colour) {}
            g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" {
                text x=(PADDING) y="14" textLength=(left - 2 * PADDING) { (label) }
                text x=(left + PADDING) y="14" textLength=(right - 2 * PADDING) { (state) }
            }
        }
    };
    picture.into_string()
}
