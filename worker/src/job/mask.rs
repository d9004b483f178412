//! Hides secrets in a stream, however its writes are split. This stops accidents: a job that means to leak a secret can.

use aho_corasick::{AhoCorasick, AhoCorasickKind};

const MASK: &[u8] = b"***";
/// A shorter line of a secret, such as a lone brace, is no secret, and masking it would garble the log.
const SHORTEST_LINE: usize = 6;

pub(super) struct Masker {
    patterns: Vec<String>,
    finder: AhoCorasick,
    /// The end of the stream so far, which may be the start of a secret.
    held: Vec<u8>,
    /// Which of `held` are part of a secret.
    hidden: Vec<bool>,
    /// The last byte given out was hidden, so one mask stands for it and for any hidden bytes that follow.
    in_mask: bool,
}

impl Masker {
    /// `None` if there is nothing to hide.
    pub(super) fn new<'a>(
        secrets: impl IntoIterator<Item = &'a String>,
    ) -> std::io::Result<Option<Self>> {
        let mut patterns: Vec<String> = secrets
            .into_iter()
            .flat_map(|secret| spellings(secret))
            .collect();
        patterns.sort();
        patterns.dedup();
        if patterns.is_empty() {
            return Ok(None);
        }
        // The faster kind would take a kilobyte for each byte of a long key.
        let finder = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(&patterns);
        let finder = finder.map_err(std::io::Error::other)?;
        Ok(Some(Self {
            patterns,
            finder,
            held: Vec::new(),
            hidden: Vec::new(),
            in_mask: false,
        }))
    }

    /// What can safely be shown, now that `bytes` have come.
    pub(super) fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(bytes);
        self.hidden.resize(self.held.len(), false);
        for found in self.finder.find_overlapping_iter(&self.held) {
            self.hidden[found.range()].fill(true);
        }
        let unfinished = self.patterns.iter().filter_map(|pattern| {
            let starts = self.held.len().saturating_sub(pattern.len() - 1)..self.held.len();
            starts
                .into_iter()
                .find(|start| pattern.as_bytes().starts_with(&self.held[*start..]))
        });
        self.release(unfinished.min().unwrap_or(self.held.len()))
    }

    /// Whether a secret is in `text`.
    pub(super) fn would_hide(&self, text: &str) -> bool {
        self.finder.is_match(text)
    }

    pub(super) fn finish(mut self) -> Vec<u8> {
        self.release(self.held.len())
    }

    fn release(&mut self, length: usize) -> Vec<u8> {
        let mut shown = Vec::with_capacity(length);
        for (byte, hidden) in self.held.drain(..length).zip(self.hidden.drain(..length)) {
            match (hidden, self.in_mask) {
                (false, _) => shown.push(byte),
                (true, false) => shown.extend_from_slice(MASK),
                (true, true) => {}
            }
            self.in_mask = hidden;
        }
        shown
    }
}

/// As it is; line by line, whatever comes between the lines; and as JSON and a shell's trace would print it.
fn spellings(secret: &str) -> Vec<String> {
    let secret = secret.trim();
    let json = serde_json::to_string(secret).unwrap_or_default();
    let json = json
        .strip_prefix('"')
        .and_then(|json| json.strip_suffix('"'))
        .unwrap_or_default()
        .to_owned();
    let lines: Vec<&str> = secret.lines().map(str::trim).collect();
    let whole = [
        secret.to_owned(),
        json,
        secret.replace('\'', r"'\''"),
        lines.join(" "),
        lines.join("\r\n"),
    ];
    let long_lines = lines
        .iter()
        .filter(|line| line.len() >= SHORTEST_LINE)
        .map(|line| (*line).to_owned());
    whole
        .into_iter()
        .chain(long_lines)
        .filter(|spelling| !spelling.is_empty())
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn masked(secrets: &[&str], writes: &[&[u8]]) -> String {
        let secrets: Vec<String> = secrets.iter().map(|secret| (*secret).to_owned()).collect();
        let mut masker = Masker::new(&secrets).unwrap().unwrap();
        let mut shown: Vec<u8> = writes.iter().flat_map(|bytes| masker.push(bytes)).collect();
        shown.extend(masker.finish());
        String::from_utf8(shown).unwrap()
    }

    #[test]
    fn overlapping_secrets_leave_nothing_of_either() {
        assert_eq!(masked(&["abcd", "cdef"], &[b"-abc", b"def-ab"]), "-***-ab");
    }

    #[test]
    fn a_key_is_hidden_however_its_lines_are_joined() {
        let key = "first-line\n\"x\"\nsecond-line\n";
        for printed in [
            "first-line\r\n\"x\"\r\nsecond-line",
            "first-line \"x\" second-line",
            r#"first-line\n\"x\"\nsecond-line"#,
        ] {
            assert_eq!(masked(&[key], &[printed.as_bytes()]), "***", "{printed}");
        }
        assert_eq!(masked(&[key], &[b"  second-line, \"x\""]), "  ***, \"x\"");
    }

    #[test]
    fn only_what_may_start_a_secret_is_held_back_and_a_blank_one_hides_nothing() {
        let mut masker = Masker::new(&["correct-horse".to_owned()]).unwrap().unwrap();
        assert_eq!(masker.push(b"it is correct"), b"it is ");
        assert_eq!(masker.push(b"ed\n"), b"corrected\n");
        assert!(Masker::new(&[" \n".to_owned()]).unwrap().is_none());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_split_shows_a_secret_or_changes_the_result(
            one in "[ab]{1,5}", other in "[abc]{2,6}", text in "[abc]{0,60}", size in 1..8_usize
        ) {
            let writes: Vec<&[u8]> = text.as_bytes().chunks(size).collect();
            let shown = masked(&[&one, &other], &writes);
            prop_assert!(!shown.contains(&one) && !shown.contains(&other));
            prop_assert_eq!(shown, masked(&[&one, &other], &[text.as_bytes()]));
        }
    }
}
