//! How to tell a probe: a small program, a flag or an import with which a build finds out what its machine has.

use std::sync::LazyLock;

use regex::Regex;

static FILE: LazyLock<Regex> = LazyLock::new(|| {
    let folders = r"(?:^|/)(?:tmp[^/]*|temp(?:[._-][^/]*)?|CMakeTmp|CMakeScratch|meson-private|\.sconf_temp)/";
    let names = r"(?:^|/)(?:conftest|test|dummy|flagcheck|[\w-]*probe[\w-]*|(?:check|try|has|have|detect|tmp)[\w-]*)\.\w+$";
    Regex::new(&format!("(?i){folders}|{names}")).expect("a valid pattern")
});
static ANSWER: LazyLock<Regex> = LazyLock::new(|| {
    let places = r"<stdin>|\bconftest\.[co]|\bcmTC_";
    let libraries = r"cannot find -l|unable to find library|LNK1181|LNK1104";
    let headers = r"\.\w*h\w*(?:: No such file|' file not found)";
    let flags = r"(?i:unrecognized|unknown|unsupported) (?:command.line )?(?:option|argument)|bad value .* for .-m|no input files";
    let modules = r"\b(?:ModuleNotFound|Import)Error: \S";
    Regex::new(&[places, libraries, headers, flags, modules].join("|")).expect("a valid pattern")
});
static ARCHITECTURE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)unsupported (?:\w+ )?gpu architecture|invalid target ID|is not defined for option 'gpu-")
        .expect("a valid pattern")
});

/// Whether a path from the repository's root has the place or the name of a probe.
pub(super) fn is_probe(file: &str) -> bool {
    FILE.is_match(file)
}

/// Whether an error says what probes ask: that a library, a header, a flag or a module is not there.
pub(super) fn is_usual_answer(text: &str) -> bool {
    ANSWER.is_match(text)
}

/// Whether an error may come from asking a compiler which architectures it knows.
pub(super) fn may_try_architecture(text: &str) -> bool {
    ARCHITECTURE.is_match(text)
}
