//! The units of benchmarks, and their values in words.

/// The unit in which every time is kept, so that a benchmark that changes its unit keeps its history.
pub const SECONDS: &str = "s";

/// How many seconds one of this unit is, if it is a unit of time.
pub fn seconds_in(unit: &str) -> Option<f64> {
    match unit.to_lowercase().as_str() {
        "ns" | "nanoseconds" => Some(1e-9),
        "us" | "\u{b5}s" | "\u{3bc}s" | "microseconds" => Some(1e-6),
        "ms" | "milliseconds" => Some(1e-3),
        "s" | "sec" | "seconds" => Some(1.0),
        _ => None,
    }
}

/// Whether it is a time (`s`, `ms/token`) or a rate (`GB/s`, `TFLOPS`).
pub(super) fn is_speed(unit: &str) -> bool {
    const RATES: [&str; 6] = ["ops", "fps", "qps", "bps", "hz", "second"];
    let unit = unit.to_lowercase();
    let mut parts = unit.split('/').map(str::trim);
    parts.any(|part| seconds_in(part).is_some() || RATES.iter().any(|rate| part.ends_with(rate)))
}

/// "1.250 ms", "0.9512", "312.5 GB/s".
pub fn in_words(value: f64, unit: &str) -> String {
    let (value, unit) = match value.abs() {
        size if unit != SECONDS || size >= 1.0 || size == 0.0 => (value, unit),
        size if size >= 1e-3 => (value * 1e3, "ms"),
        size if size >= 1e-6 => (value * 1e6, "µs"),
        _ => (value * 1e9, "ns"),
    };
    format!("{} {unit}", four_digits(value))
        .trim_end()
        .to_owned()
}

fn four_digits(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size if !(1e-3..1e7).contains(&size) => format!("{value:.3e}"),
        size => {
            let decimals = (3.0 - size.log10().floor()).max(0.0) as usize;
            format!("{value:.decimals$}")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_shown_in_the_unit_that_suits_it() {
        assert_eq!(in_words(0.00125, "s"), "1.250 ms");
        assert_eq!(in_words(4.2e-8, "s"), "42.00 ns");
        assert_eq!(in_words(-0.95123, ""), "-0.9512");
        assert_eq!(in_words(3.48e9, "B/s"), "3.480e9 B/s");
        assert_eq!(in_words(0.0, "s"), "0 s");
    }

    #[test]
    fn times_and_rates_are_speeds_and_scores_are_not() {
        for unit in ["s", "GB/s", "TFLOPS", "ms/token", "images per second"] {
            assert!(is_speed(unit), "{unit}");
        }
        for unit in ["", "%", "dB", "MiB", "errors"] {
            assert!(!is_speed(unit), "{unit}");
        }
    }
}
