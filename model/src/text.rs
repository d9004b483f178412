//! Wording that several messages share.

/// "1 cell", "2 cells".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a", "a and b", "a, b and 3 more".
pub fn list<T: AsRef<str>>(items: &[T], most: usize) -> String {
    let mut shown: Vec<String> = items
        .iter()
        .take(most)
        .map(|item| item.as_ref().to_owned())
        .collect();
    if items.len() > most {
        shown.push(format!("{} more", items.len() - most));
    }
    match shown.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => shown.concat(),
    }
}

/// At most `most` characters of `text`, fit to store.
pub fn clip(text: &str, most: usize) -> String {
    let mut chars = text.chars().filter(|c| *c != '\0');
    let mut clipped: String = chars.by_ref().take(most).collect();
    if chars.next().is_some() {
        clipped.pop();
        clipped.push('…');
    }
    clipped
}

/// "in about 12 minutes", for a time that is only an estimate.
pub fn time_left(left: chrono::TimeDelta) -> String {
    match usize::try_from((left.num_seconds() + 30) / 60).unwrap_or(0) {
        0 => "within a minute".to_owned(),
        minutes @ ..120 => format!("in about {}", count(minutes, "minute")),
        minutes => format!("in about {}", count((minutes + 30) / 60, "hour")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_read_as_prose() {
        assert_eq!(list(&["a"], 2), "a");
        assert_eq!(list(&["a", "b"], 2), "a and b");
        assert_eq!(list(&["a", "b", "c", "d"], 2), "a, b and 2 more");
    }

    #[test]
    fn clipping_counts_characters_and_drops_nul() {
        assert_eq!(clip("ééé\0", 3), "ééé");
        assert_eq!(clip("éééé", 3), "éé…");
    }
}
