//! Reads a selector's text.

use std::collections::BTreeSet;
use std::fmt;

use globset::Glob;
use wildmatch::WildMatch;

use super::Selector;
use super::term::{Operator, Term, Test, Value};
use super::typed::RESULT_KEYS;
use crate::Os;
use crate::Vendor;
use crate::catalog::{self, Arch};
use crate::text::{nearest, quoted, suggest};

const MAX_BYTES: usize = 4096;
const KEYS: [&str; 12] = [
    "sm", "cuda", "ptx", "rocm", "oneapi", "xcode", "toolkit", "has", "job", "gpus", "backend",
    "os",
];
const OPERATORS: [(&str, Operator); 6] = [
    ("<=", Operator::AtMost),
    (">=", Operator::AtLeast),
    ("==", Operator::Equal),
    ("<", Operator::Less),
    (">", Operator::Greater),
    ("=", Operator::Equal),
];
/// Makes a key mean a matrix axis alone, so that a stored selector keeps its meaning where no axes are known.
pub(super) const AXIS_ONLY: &str = "axis:";
const EXAMPLES: &str =
    "terms look like `amd`, `sm_90`, `ampere`, `cuda>=12`, `has=fp8`, `job=test` or `all`";

/// The names that a pipeline adds to the language. Without one, any axis and any well-formed architecture will do.
#[derive(Clone, Debug, Default)]
pub(crate) struct Vocabulary {
    pub(crate) axes: BTreeSet<String>,
    pub(crate) jobs: BTreeSet<String>,
    /// Listed architectures that the catalog lacks.
    pub(crate) archs: Vec<Arch>,
    /// The names of declared back ends, and of their architectures.
    pub(crate) backends: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct InvalidSelector {
    pub(crate) cause: String,
    pub(crate) help: String,
}

impl fmt::Display for InvalidSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.cause, self.help)
    }
}

pub(super) fn invalid(cause: impl Into<String>, help: impl Into<String>) -> InvalidSelector {
    InvalidSelector {
        cause: cause.into(),
        help: help.into(),
    }
}

pub(super) fn needs_a_run(term: &str) -> InvalidSelector {
    invalid(
        format!(
            "{} asks how a cell ended, which is not known when cells are planned",
            quoted(term)
        ),
        "use it to retry, waive or filter the cells of a run",
    )
}

fn unknown(term: &str, help: impl Into<String>) -> InvalidSelector {
    invalid(format!("unknown selector term {}", quoted(term)), help)
}

/// Says whether a word is the name of a job.
pub(super) type IsJob<'a> = &'a dyn Fn(&str) -> bool;

impl Selector {
    pub(crate) fn parse(
        text: &str,
        vocabulary: Option<&Vocabulary>,
    ) -> Result<Self, InvalidSelector> {
        Self::parse_fully(text, vocabulary).map_err(|mut errors| errors.swap_remove(0))
    }

    /// On failure, gives at least one error, and one for each bad term.
    pub(crate) fn parse_fully(
        text: &str,
        vocabulary: Option<&Vocabulary>,
    ) -> Result<Self, Vec<InvalidSelector>> {
        let is_job = |word: &str| vocabulary.is_some_and(|names| names.jobs.contains(word));
        Self::parse_terms(text, vocabulary, &is_job)
    }

    pub(super) fn parse_terms(
        text: &str,
        vocabulary: Option<&Vocabulary>,
        is_job: IsJob<'_>,
    ) -> Result<Self, Vec<InvalidSelector>> {
        if text.len() > MAX_BYTES {
            return Err(vec![invalid(
                format!("a selector is limited to {MAX_BYTES} bytes"),
                "use a shorter one",
            )]);
        }
        let words = words(text);
        let mut errors = Vec::new();
        let mut alternatives = Vec::new();
        for words in words.split(|word| word.eq_ignore_ascii_case("or")) {
            let mut terms = Vec::new();
            let mut negated = false;
            for word in words {
                if word.eq_ignore_ascii_case("not") {
                    negated = !negated;
                    continue;
                }
                match term_or_job(word, std::mem::take(&mut negated), vocabulary, is_job) {
                    Ok(term) => terms.push(term),
                    Err(error) => errors.push(error),
                }
            }
            if words
                .last()
                .is_none_or(|last| last.eq_ignore_ascii_case("not"))
            {
                errors.push(invalid(
                    format!("the selector {} lacks a term", quoted(text)),
                    EXAMPLES,
                ));
            }
            alternatives.push(terms);
        }
        if errors.is_empty() {
            Ok(Self(alternatives))
        } else {
            Err(errors)
        }
    }
}

/// Splits at white space, except around an operator: `sm >= 80` is one word.
fn words(text: &str) -> Vec<String> {
    const JOINING: [char; 4] = ['<', '>', '=', '|'];
    let mut words: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match words.last_mut() {
            Some(last) if last.ends_with(JOINING) || word.starts_with(JOINING) => {
                last.push_str(word)
            }
            _ => words.push(word.to_owned()),
        }
    }
    words
}

/// Reads a job's bare name as `job=NAME`, unless the word means something else. The term then prints in that form, so
/// that a stored selector can be read again where no job is known.
fn term_or_job(
    word: &str,
    negated: bool,
    vocabulary: Option<&Vocabulary>,
    is_job: IsJob<'_>,
) -> Result<Term, InvalidSelector> {
    let is_bare_job = |name: &str| {
        let is_backend = vocabulary.is_some_and(|it| it.backends.contains(name));
        is_job(name)
            && (named(name, vocabulary).is_err() || (yields_to_own_names(name) && !is_backend))
    };
    match word.split('|').find(|name| is_bare_job(name)) {
        Some(_) if word.split('|').all(is_bare_job) => {
            term(&format!("job={word}"), negated, vocabulary)
        }
        Some(job) if !word.contains(['<', '>', '=']) => Err(unknown(
            word,
            format!("put `or` between the job {} and the others", quoted(job)),
        )),
        _ => term(word, negated, vocabulary),
    }
}

fn term(
    word: &str,
    negated: bool,
    vocabulary: Option<&Vocabulary>,
) -> Result<Term, InvalidSelector> {
    let (left, rest) = word.split_at(word.find(['<', '>', '=']).unwrap_or(word.len()));
    let comparison = OPERATORS
        .iter()
        .find_map(|(sign, operator)| Some((*operator, rest.strip_prefix(sign)?)));
    let comparison = comparison.filter(|_| !left.contains('/'));
    if word.starts_with('!') || left.ends_with('!') {
        return Err(unknown(
            word,
            format!(
                "write {}",
                quoted(&format!("not {}", word.replacen('!', "", 1)))
            ),
        ));
    }
    let right = comparison.map_or(word, |(_, right)| right);
    let values = right
        .split('|')
        .map(|text| value(word, text))
        .collect::<Result<Vec<_>, _>>()?;
    let tests = match comparison {
        Some(_) if left.starts_with(AXIS_ONLY) => Vec::new(),
        Some((operator, _)) => compared(word, left, operator, &values, vocabulary)?,
        None => values
            .iter()
            .map(|value| named(&value.text, vocabulary))
            .collect::<Result<_, _>>()?,
    };
    let key =
        comparison.map(|(operator, _)| (left.trim_start_matches(AXIS_ONLY).to_owned(), operator));
    Ok(Term {
        text: word.to_owned(),
        negated,
        key,
        values,
        tests,
    })
}

fn value(word: &str, text: &str) -> Result<Value, InvalidSelector> {
    if text.is_empty() || text.starts_with(['<', '>', '=']) {
        return Err(invalid(
            format!("the selector term {} lacks a value", quoted(word)),
            EXAMPLES,
        ));
    }
    if text.ends_with(',') {
        return Err(commas(word));
    }
    let compile = || {
        globset::GlobSetBuilder::new()
            .add(Glob::new(text).ok()?)
            .build()
            .ok()
    };
    let glob = text.contains(['[', '{']).then(compile).flatten();
    Ok(Value {
        text: text.to_owned(),
        version: text.parse().ok(),
        glob,
        wildcard: WildMatch::new(text),
    })
}

fn commas(word: &str) -> InvalidSelector {
    unknown(
        word,
        "put a space between terms that must all hold, and `or` between alternatives",
    )
}

/// Whether the word names a system or something of Apple's. Pipelines could use it for a job, a back end or an axis before
/// it meant anything, so where one does, it keeps that meaning.
pub(crate) fn yields_to_own_names(word: &str) -> bool {
    let vendors = [
        word.parse().ok(),
        Vendor::from_toolkit_name(word),
        catalog::find_family(word).map(|(vendor, _)| vendor),
        catalog::parse(word).map(|(vendor, _)| vendor),
    ];
    is_system(word) || word == "os" || vendors.contains(&Some(Vendor::Apple))
}

fn is_system(word: &str) -> bool {
    Os::WITH_WORKERS
        .iter()
        .any(|os| os.eq_ignore_ascii_case(word))
}

fn named(word: &str, vocabulary: Option<&Vocabulary>) -> Result<Test, InvalidSelector> {
    let is_backend = vocabulary.is_some_and(|vocabulary| vocabulary.backends.contains(word));
    if is_backend && yields_to_own_names(word) {
        return Ok(Test::Backend);
    }
    if is_system(word) {
        return Ok(Test::Os);
    }
    if word.eq_ignore_ascii_case("all") {
        return Ok(Test::All);
    }
    if word.contains('/') {
        return Ok(Test::Id);
    }
    if let Ok(vendor) = word.parse() {
        return Ok(Test::Vendor(vendor));
    }
    if let Some((vendor, family)) = catalog::find_family(word) {
        return Ok(Test::Family(vendor, family));
    }
    if is_backend {
        return Ok(Test::Backend);
    }
    let admitted = |arch: &Arch| match vocabulary {
        Some(vocabulary) => vocabulary.archs.iter().any(|listed| arch.names(listed)),
        None => {
            arch.entry.is_none()
                && word.starts_with(char::is_alphabetic)
                && Arch::parse(word).is_some()
        }
    };
    let of_apple =
        Arch::parse_for(Vendor::Apple, word).filter(|arch| vocabulary.is_some() && admitted(arch));
    match of_apple.or_else(|| Arch::parse_for(Vendor::Intel, word)) {
        Some(arch) if arch.is_known() || admitted(&arch) => Ok(Test::Arch(arch)),
        _ if word.contains(',') => Err(commas(word)),
        _ => Err(unknown(word, help_for_name(word, vocabulary))),
    }
}

fn help_for_name(word: &str, vocabulary: Option<&Vocabulary>) -> String {
    let (start, version) = word.split_at(
        word.find(|c: char| !c.is_ascii_alphabetic())
            .unwrap_or(word.len()),
    );
    if let Some(vendor) = Vendor::from_toolkit_name(start) {
        return match version.trim_start_matches('-') {
            "" => format!("did you mean `{vendor}`?"),
            version => format!(
                "did you mean {}?",
                quoted(&format!("{}={version}", vendor.toolkit_name()))
            ),
        };
    }
    if word.eq_ignore_ascii_case("and") {
        return "leave it out: a space between terms means that all must hold".to_owned();
    }
    if let Some((_, capability)) = catalog::find_capability(word) {
        return format!("did you mean `has={}`?", capability.name);
    }
    if let Some((tag, entry)) = catalog::find_product(word) {
        return format!(
            "it is a product, whose architecture is `{}`; `runs_on: {tag}` asks for it",
            entry.name
        );
    }
    let names = catalog::architectures().map(|entry| entry.name.as_str());
    let names = names
        .chain(catalog::families().map(|(_, family)| family))
        .chain(Vendor::ALL.map(Vendor::as_str));
    let declared = vocabulary
        .into_iter()
        .flat_map(|it| &it.backends)
        .map(String::as_str);
    match nearest(
        word,
        names
            .chain(["all", "not"])
            .chain(Os::WITH_WORKERS)
            .map(|name| -> &str { name })
            .chain(declared),
    ) {
        Some(best) => format!("did you mean `{best}`?"),
        None if vocabulary.is_none() => {
            format!("{EXAMPLES}; for a declared back end, write `backend=NAME`")
        }
        None => EXAMPLES.to_owned(),
    }
}

fn compared(
    word: &str,
    key: &str,
    operator: Operator,
    values: &[Value],
    vocabulary: Option<&Vocabulary>,
) -> Result<Vec<Test>, InvalidSelector> {
    let built_in = key.to_ascii_lowercase();
    let is_axis = vocabulary.is_some_and(|vocabulary| vocabulary.axes.contains(key));
    if KEYS.contains(&built_in.as_str()) && !(is_axis && yields_to_own_names(key)) {
        let tests: Result<_, _> = values
            .iter()
            .map(|value| test(word, &built_in, operator, value))
            .collect();
        // With no pipeline at hand, the key may be an axis that a stored selector names.
        if tests.is_ok() || !(is_axis || (vocabulary.is_none() && yields_to_own_names(key))) {
            return tests;
        }
    } else if key.is_empty() {
        return Err(unknown(word, EXAMPLES));
    } else if let Some(vocabulary) = vocabulary.filter(|_| !is_axis) {
        let keys = KEYS
            .into_iter()
            .chain(vocabulary.axes.iter().map(String::as_str));
        return Err(match built_in.as_str() {
            "arch" | "vendor" | "family" => {
                unknown(word, format!("write just {}", quoted(&values[0].text)))
            }
            _ if RESULT_KEYS.contains(&key) => needs_a_run(word),
            _ => unknown(word, suggest(key, keys)),
        });
    }
    if operator != Operator::Equal && values.iter().any(|value| value.version.is_none()) {
        return Err(unknown(
            word,
            "only numbers and versions can be ordered; use `=`",
        ));
    }
    Ok(Vec::new())
}

fn test(word: &str, key: &str, operator: Operator, value: &Value) -> Result<Test, InvalidSelector> {
    let equal = operator == Operator::Equal;
    let is_glob = equal && value.text.contains(['*', '?', '[', '{']);
    let components = value.version.as_ref().map(crate::Version::components);
    let text = value.text.to_ascii_lowercase();
    match key {
        "job" | "toolkit" | "has" | "backend" if !equal => {
            Err(unknown(word, format!("`{key}` takes only `=`")))
        }
        "job" => Ok(Test::Job),
        "backend" => Ok(Test::Backend),
        "os" => Ok(Test::Os),
        "toolkit" if text == "newest" => Ok(Test::Newest),
        "toolkit" if text == "oldest" => Ok(Test::Oldest),
        "toolkit" => Err(unknown(
            word,
            "write `toolkit=newest` or `toolkit=oldest`, or a version as in `cuda=12.8`",
        )),
        "has" => catalog::find_capability(&text)
            .map(|(vendor, found)| Test::Has(vendor, found))
            .ok_or_else(|| {
                let all = Vendor::ALL.into_iter().flat_map(catalog::capabilities);
                unknown(
                    word,
                    suggest(&text, all.map(|capability| capability.name.as_str())),
                )
            }),
        "gpus" if is_glob || matches!(components, Some([_])) => Ok(Test::Gpus),
        "gpus" => Err(unknown(
            word,
            "compare with a whole number, as in `gpus>=1`",
        )),
        "sm" => match (components, Arch::parse(&text)) {
            // No architecture is numbered below 20, so `sm>=9` can only mean a major version.
            (Some(&[major @ ..20]), _) => Ok(Test::Sm(Some((major, None)))),
            (Some(&[sm]), _) => Ok(Test::Sm(Some((sm / 10, Some(sm % 10))))),
            (_, Some(arch)) if equal && arch.sm().is_some() && !arch.suffix().is_empty() => {
                Ok(Test::Arch(arch))
            }
            (_, arch) => match arch.and_then(|arch| arch.sm()) {
                None if !is_glob => Err(unknown(word, "compare with a number, as in `sm>=80`")),
                sm => Ok(Test::Sm(sm.map(|sm| (sm / 10, Some(sm % 10))))),
            },
        },
        _ if components.is_none() && !is_glob => Err(unknown(
            word,
            format!("compare with a version, as in `{key}>=7.0`"),
        )),
        _ => Ok(Vendor::from_toolkit_name(key).map_or(Test::Ptx, Test::Toolkit)),
    }
}
