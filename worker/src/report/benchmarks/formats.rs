//! Tells which tool wrote a file, and has that tool's reader read it.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::LazyLock;

use encoding_rs::UTF_8;
use itertools::Itertools;
use regex::{Captures, Regex};
use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, IgnoredAny, SeqAccess, Visitor};
use serde_json::value::RawValue;
use weft_model::benchmarks::{Benchmark, MAX_BENCHMARKS, Measurement, median};

use super::{Values, google, nvbench, plain, pytest};

const EXPECTED: &str = "write the JSON of Google Benchmark, nvbench or pytest-benchmark, or a list of objects with `name`, `value`, `unit` and `direction`";
/// With its repetitions and its aggregates, one benchmark can have a hundred entries.
const MAX_ENTRIES: usize = MAX_BENCHMARKS * 200;
/// pytest-benchmark can keep the time of every round in its entry.
const MAX_ENTRY_MIB: usize = 32;

/// A string, which stays, or a word that Google Benchmark and Python write for a number that JSON lacks.
static STRING_OR_NON_FINITE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"("(?:[^"\\]|\\.)*")|-?(?:Infinity|NaN)"#).expect("a valid pattern")
});

#[derive(Deserialize)]
struct Document<'a> {
    /// nvbench writes `null` for an empty list.
    #[serde(borrow, deserialize_with = "Option::deserialize")]
    benchmarks: Option<Entries<'a>>,
}

/// The items of a list, as text. It keeps one more than [`MAX_ENTRIES`] at most, since a tiny item takes 16 bytes here.
#[derive(Default)]
struct Entries<'a>(Vec<&'a RawValue>);

impl<'de: 'a, 'a> Deserialize<'de> for Entries<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Entries<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            if self.0.len() <= MAX_ENTRIES {
                self.0.push(item);
            }
        }
        Ok(self)
    }
}

/// One value for each name in the file. An error completes "the benchmark file NAME ...".
pub(super) fn parse(content: &[u8]) -> Result<Values, String> {
    // A mark of UTF-8 or UTF-16 at the start overrules the encoding that is given.
    let (text, ..) = UTF_8.decode(content);
    let text = with_nulls_for_non_finite(&text);
    let Entries(entries) = entries_in(&text)?;
    if entries.len() > MAX_ENTRIES {
        return Err(format!("has more than {MAX_ENTRIES} entries; name fewer"));
    }
    if entries
        .iter()
        .any(|it| it.get().len() > MAX_ENTRY_MIB << 20)
    {
        return Err(format!(
            "has an entry of more than {MAX_ENTRY_MIB} MiB; leave the single samples out of it"
        ));
    }
    let Some(first) = entries.first() else {
        return Ok(Values::default());
    };
    let keys: HashMap<String, IgnoredAny> = serde_json::from_str(first.get()).unwrap_or_default();
    let has = |key| keys.contains_key(key);
    // Google Benchmark comes first, since its counters may have any name.
    let mut values = if has("run_type") || has("real_time") {
        google::values(read_each(&entries, "Google Benchmark")?)
    } else if has("states") {
        nvbench::values(read_each(&entries, "nvbench")?)
    } else if has("stats") {
        pytest::values(read_each(&entries, "pytest-benchmark")?)
    } else {
        plain::values(read_each(&entries, "a plain list")?)
    }?;
    values.measurements = one_for_each_name(values.measurements)?;
    Ok(values)
}

fn with_nulls_for_non_finite(text: &str) -> Cow<'_, str> {
    if !text.contains("NaN") && !text.contains("Infinity") {
        return text.into();
    }
    STRING_OR_NON_FINITE.replace_all(text, |found: &Captures| {
        let string = found.get(1).map(|string| string.as_str());
        string.unwrap_or("null").to_owned()
    })
}

/// The items of the list that the file is, or that it has as `benchmarks`.
fn entries_in(text: &str) -> Result<Entries<'_>, String> {
    let entries = match text.trim_start().chars().next() {
        None => return Err("is empty; check that the job's filter matches a benchmark".to_owned()),
        Some('[') => serde_json::from_str(text),
        Some(_) => serde_json::from_str(text)
            .map(|document: Document| document.benchmarks.unwrap_or_default()),
    };
    entries.map_err(|error| match error.is_eof() {
        true => format!("is cut short, as if its program had been stopped: {error}"),
        false => format!("cannot be read: {error}; {EXPECTED}"),
    })
}

fn read_each<T: DeserializeOwned>(entries: &[&RawValue], format: &str) -> Result<Vec<T>, String> {
    let read = |(entry, number): (&&RawValue, usize)| {
        serde_json::from_str(entry.get()).map_err(|error| {
            // The error's place is counted from the entry, which would mislead.
            let error = error.to_string();
            let cause = error.rsplit_once(" at line ").map_or(&*error, |it| it.0);
            format!("cannot be read as {format}: in entry {number}, {cause}")
        })
    };
    entries.iter().zip(1..).map(read).collect()
}

/// A name that comes several times is a benchmark that was repeated, and gets the median of its values.
fn one_for_each_name(measurements: Vec<Measurement>) -> Result<Vec<Measurement>, String> {
    let mut repeated = BTreeMap::<Benchmark, Vec<f64>>::new();
    for Measurement { benchmark, value } in measurements {
        if benchmark.name.trim().is_empty() {
            return Err("has a benchmark with no name; give each a name".to_owned());
        }
        repeated.entry(benchmark).or_default().push(value);
    }
    if let Some(name) = repeated.keys().map(|it| &it.name).duplicates().next() {
        return Err(format!(
            "has {name} with several units or directions; give each its own name"
        ));
    }
    let middle = |(benchmark, values)| {
        let value = median(values)?;
        Some(Measurement { benchmark, value })
    };
    Ok(repeated.into_iter().filter_map(middle).collect())
}

impl Values {
    /// Adds a time that a tool measured, or notes that it has none.
    pub(super) fn add_time(&mut self, name: String, seconds: Option<f64>) {
        match seconds.filter(|seconds| seconds.is_finite()) {
            Some(value) => self.measurements.push(Measurement {
                benchmark: Benchmark::time(name),
                value,
            }),
            None => self.add_failure(&name, "its time is not a number"),
        }
    }

    pub(super) fn add_failure(&mut self, name: &str, why: &str) {
        let failure = format!("{name} ({why})");
        // Each repetition of a benchmark fails in the same way.
        if self.failures.last() != Some(&failure) {
            self.failures.push(failure);
        }
    }
}
