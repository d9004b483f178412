//! What Weft knows of the shells that a job can name.

/// A job's `shell`, if that is one of the usual ones of Unix.
pub(crate) struct KnownShell<'a> {
    /// Up to the shell's name.
    pub(crate) command: Vec<&'a str>,
    pub(crate) flags: Vec<&'a str>,
    /// Those that stop it at the first failure.
    pub(crate) strict_flags: &'static [&'static str],
}

impl<'a> KnownShell<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        let mut command: Vec<&str> = words(text).collect();
        let names: Vec<&str> = command
            .iter()
            .filter_map(|word| word.rsplit('/').next())
            .collect();
        let (name, length) = match names[..] {
            ["env", "-S", name, ..] => (name, 3),
            ["env" | "busybox", name, ..] => (name, 2),
            [name, ..] => (name, 1),
            [] => return None,
        };
        let is_version = |letter: char| letter.is_ascii_digit() || letter == '.' || letter == '-';
        let strict_flags: &[&str] = match name.trim_end_matches(is_version) {
            "bash" | "zsh" | "ksh" | "mksh" => &["-eo", "pipefail"],
            "sh" | "dash" | "ash" => &["-e"],
            _ => return None,
        };
        Some(Self {
            flags: command.split_off(length),
            command,
            strict_flags,
        })
    }

    /// Whether it has flags, and none of them says whether to stop at a failure.
    pub(crate) fn goes_on_unasked(&self) -> bool {
        let decides = |flag: &&str| {
            *flag == "errexit"
                || (flag.starts_with(['-', '+']) && !flag.starts_with("--") && flag.contains('e'))
        };
        !self.flags.is_empty() && !self.flags.iter().any(decides)
    }
}

/// Whether a job's `shell` names PowerShell or cmd. Any word may, since a path on Windows often has spaces.
pub(crate) fn is_of_windows(text: &str) -> bool {
    let text = text.to_lowercase();
    let mut names = words(&text).filter_map(|word| word.rsplit(['/', '\\']).next());
    names.any(|name| matches!(name.trim_end_matches(".exe"), "pwsh" | "powershell" | "cmd"))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace()
        .map(|word| word.trim_matches(['"', '\'']))
}
