//! Icons. Each status has a shape of its own, so that none depends on colour.

use maud::{Markup, Render, html};

macro_rules! icons {
    ($($name:ident $path:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Icon { $($name),* }

        impl Icon {
            const PATHS: &[(Self, &str)] = &[$((Self::$name, $path)),*];

            fn id(self) -> &'static str {
                match self { $(Self::$name => concat!("icon-", stringify!($name))),* }
            }
        }
    };
}

icons! {
    Check "M3 8.5l3.2 3.2L13 4.8"
    Cross "M4 4l8 8M12 4l-8 8"
    Spinner "M8 2.5A5.5 5.5 0 1 1 2.5 8"
    Clock "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 5v3.2l2 1.3"
    Dots "M3 8h.5M7.75 8h.5M12.5 8h.5"
    Hourglass "M4 2h8M4 14h8M5 2c0 4 6 8 6 12M11 2c0 4-6 8-6 12"
    Alert "M8 2.2l6.3 11.3H1.7zM8 6.5v3M8 11.5v.1"
    Slash "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM3.8 12.2l8.4-8.4"
    Stop "M4 4h8v8H4z"
    Flag "M3.5 14V2.5h9L10.5 6l2 3.5h-9"
    Box "M8 1.8l5.5 3v6.4L8 14.2l-5.5-3V4.8zM2.5 4.8L8 8l5.5-3.2M8 8v6.2"
    Dash "M4.5 8h7"
    Lock "M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5"
    Wave "M1.5 8c1.5-5 3.5-5 4.5-1.5S9 13 10.5 9s2.5-4 4-1"
    Question "M5.3 5.7a2.7 2.7 0 1 1 4 2.4C8.4 8.6 8 9.1 8 10M8 12.9v.1"
    Info "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 7.5V11M8 5.2v.1"
    Theme "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7z"
}

impl Icon {
    /// Goes into each page once; an icon is a reference to it.
    pub(crate) fn definitions() -> Markup {
        html! {
            svg.definitions aria-hidden="true" {
                defs { @for (icon, path) in Self::PATHS { path id=(icon.id()) d=(path) {} } }
            }
        }
    }
}

impl Render for Icon {
    fn render_to(&self, buffer: &mut String) {
        let class = if *self == Self::Spinner {
            "icon spin"
        } else {
            "icon"
        };
        let start = r##"" viewBox="0 0 16 16" aria-hidden="true"><use href="#"##;
        buffer.extend([r#"<svg class=""#, class, start, self.id(), r#""/></svg>"#]);
    }
}
