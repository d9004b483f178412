//! The names of kernels: as people read them, and without the parts that change from build to build.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fmt, thread};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};
use regex::Regex;
use weft_model::kernels::{Figures, GpuImage, Kernel};

use crate::error::{Problem, Result};
use crate::limits::Limit;

/// A symbol stays mangled if it is longer than this, or would be. A short one can stand for gigabytes.
const LONGEST_NAME: usize = 64 << 10;

/// How deeply a symbol's types may nest. CUTLASS goes beyond the demangler's default.
const DEEPEST_NAME: u32 = 160;

/// Enough for [`DEEPEST_NAME`], even without optimisation.
const DEMANGLER_STACK: usize = 16 << 20;

/// The starts of identifiers that hold a hash, a version or a list of architectures, and what stands for each.
const UNSTABLE: [(&str, &str); 5] = [
    ("_GLOBAL__N_", "_GLOBAL__N_1"),
    ("_INTERNAL_", "_INTERNAL"),
    ("CUB_", "CUB_NS"),
    ("THRUST_", "THRUST_NS"),
    ("_V_", "_V_NS"),
];

/// No such identifier is longer, so a greater number has digits of the name before it.
const LONGEST_UNSTABLE: usize = 250;

static UNSTABLE_START: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = "([0-9]{1,3})(_GLOBAL__N_|_INTERNAL_|CUB_[0-9]|THRUST_[0-9]|_V_[0-9]+_SM)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Makes the kernels of one file, and keeps their number and their names within the limits.
#[derive(Default)]
pub(crate) struct Names {
    found: u64,
    bytes: u64,
}

impl Names {
    /// Counts an image or a kernel whose names take that many bytes.
    pub(crate) fn count(&mut self, bytes: usize) -> Result<()> {
        self.found += 1;
        Limit::Found.check(self.found)?;
        self.count_bytes(bytes)
    }

    fn count_bytes(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes as u64;
        Limit::Names.check(self.bytes).map(drop)
    }

    /// A kernel that has only its symbol until [`Self::name_all`].
    pub(crate) fn kernel(&mut self, symbol: &[u8], figures: Figures) -> Result<Kernel> {
        self.count(symbol.len())?;
        Ok(Kernel {
            symbol: String::from_utf8_lossy(symbol).into_owned(),
            figures,
            ..Kernel::default()
        })
    }

    /// Gives each kernel its name.
    ///
    /// The demangler takes exponential time on some malformed symbols, and cannot be interrupted. So it has a thread of
    /// its own, which is left behind if it takes too long.
    pub(crate) fn name_all(mut self, mut images: Vec<GpuImage>) -> Result<Vec<GpuImage>> {
        if images.iter().all(|image| image.kernels.is_empty()) {
            return Ok(images);
        }
        let allowed = Duration::from_secs(Limit::Demangling.most() + (self.bytes >> 20));
        within(allowed, move || self.name(&mut images).map(|()| images))
    }

    fn name(&mut self, images: &mut [GpuImage]) -> Result<()> {
        let mut named: HashMap<&str, (&String, &Option<String>)> = HashMap::new();
        for kernel in images.iter_mut().flat_map(|image| &mut image.kernels) {
            // Each architecture repeats the last one's kernels.
            (kernel.name, kernel.stable_name) = match named.get(kernel.symbol.as_str()) {
                Some(&(name, stable_name)) => (name.clone(), stable_name.clone()),
                None => readable(&kernel.symbol),
            };
            kernel.name.shrink_to_fit();
            let stable_bytes = kernel.stable_name.as_ref().map_or(0, String::len);
            self.count_bytes(kernel.name.len() + stable_bytes)?;
            named.insert(&kernel.symbol, (&kernel.name, &kernel.stable_name));
        }
        Ok(())
    }
}

fn within<T: Send + 'static>(
    allowed: Duration,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    let thread = thread::Builder::new().stack_size(DEMANGLER_STACK);
    let started = thread.spawn(move || drop(sender.send(work())));
    started.map_err(|error| Problem::Io(error.to_string()))?;
    match receiver.recv_timeout(allowed) {
        Ok(outcome) => outcome,
        Err(RecvTimeoutError::Timeout) => Err(Problem::Over(Limit::Demangling)),
        Err(RecvTimeoutError::Disconnected) => {
            Err(Problem::Damaged("a kernel's name is not valid"))
        }
    }
}

fn readable(symbol: &str) -> (String, Option<String>) {
    let name = demangle(without_module(symbol));
    let stable_name = match stable(symbol) {
        Cow::Borrowed(_) => None,
        Cow::Owned(stable) => Some(demangle(&stable)).filter(|stable| *stable != name),
    };
    (name, stable_name)
}

/// The symbol without the prefix or suffix that makes a static one unique in relocatable code.
fn without_module(symbol: &str) -> &str {
    let unprefixed = symbol.strip_prefix("__nv_static_").and_then(|rest| {
        let (length, rest) = rest.split_once('_')?;
        rest.get(length.parse::<usize>().ok()?.checked_add(1)?..)
    });
    let symbol = unprefixed.unwrap_or(symbol);
    let unsuffixed = symbol.rsplit_once('.').and_then(|(rest, hash)| {
        let (name, word) = rest.rsplit_once('.')?;
        let is_hash = hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_hash && matches!(word, "intern" | "static" | "anon")).then_some(name)
    });
    unsuffixed.unwrap_or(symbol)
}

/// The symbol as any build of the same source would have it, still mangled.
pub(crate) fn stable(symbol: &str) -> Cow<'_, str> {
    let mut rest = without_module(symbol);
    let mut cleaned = String::new();
    while let Some(found) = UNSTABLE_START.captures(rest) {
        let Some(digits) = found.get(1) else { break };
        let identifier = &rest[digits.end()..];
        let word = UNSTABLE
            .iter()
            .find(|(start, _)| identifier.starts_with(start));
        let length = digits.range().find_map(|start| {
            let written = &rest[start..digits.end()];
            let length = written.parse().ok().filter(|_| !written.starts_with('0'))?;
            let fits = length <= LONGEST_UNSTABLE && identifier.is_char_boundary(length);
            fits.then_some((start, length))
        });
        let (Some((_, word)), Some((start, length))) = (word, length) else {
            break;
        };
        cleaned.push_str(&format!("{}{}{word}", &rest[..start], word.len()));
        rest = &identifier[length..];
    }
    if cleaned.is_empty() {
        Cow::Borrowed(rest)
    } else {
        Cow::Owned(cleaned + rest)
    }
}

fn demangle(symbol: &str) -> String {
    let demangled = || {
        let options = ParseOptions::default().recursion_limit(DEEPEST_NAME);
        let parsed = Symbol::new_with_options(symbol, &options).ok()?;
        let mut name = Bounded(String::new());
        let options = DemangleOptions::new().recursion_limit(DEEPEST_NAME);
        parsed.structured_demangle(&mut name, &options).ok()?;
        Some(name.0)
    };
    // The demangler would also read a C function called `f` as the type `float`.
    let is_mangled = symbol.starts_with("_Z") && symbol.len() <= LONGEST_NAME;
    let name = is_mangled.then(demangled).flatten();
    name.unwrap_or_else(|| symbol.to_owned())
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > LONGEST_NAME {
            return Err(fmt::Error);
        }
        self.0.push_str(text);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paired_as(symbol: &str) -> String {
        let (name, stable_name) = readable(symbol);
        stable_name.unwrap_or(name)
    }

    #[test]
    fn versions_and_module_ids_are_left_out_of_the_stable_name() {
        for (symbol, expected) in [
            ("f", "f"),
            ("_Z5scalePf.intern.3fa9", "scale(float*)"),
            ("__nv_static_4__k_c__Z5scalePf", "scale(float*)"),
            (
                "_ZN3cub21CUB_200302_600_700_NS4sortEv",
                "cub::CUB_NS::sort()",
            ),
            ("_ZN3cub20_V_300200_SM_800_9004sortEv", "cub::_V_NS::sort()"),
            (
                "_ZN2v125_INTERNAL_3c5fa0f3_4_k_cu1fEv",
                "v1::_INTERNAL::f()",
            ),
        ] {
            assert_eq!(paired_as(symbol), expected);
        }
        assert_eq!(readable("_Z5scalePf").1, None);
    }

    #[test]
    fn a_symbol_that_would_demangle_to_gigabytes_stays_mangled() {
        let doubled = "0123456789ABCDEFGHIJKLMNOPQRSTU"
            .chars()
            .map(|last| format!("S_IS{last}_S{last}_E"));
        let symbol = format!("_Z1f1pIiiE{}", doubled.collect::<String>());
        assert!(demangle(&symbol[..30]).starts_with("f(p<int, int>, p<p<int, int>"));
        assert_eq!(demangle(&symbol), symbol);
    }

    #[test]
    fn a_symbol_that_makes_the_demangler_backtrack_is_not_waited_for() {
        let symbol = format!("_Z1fIX{}i", "nw".repeat(22));
        let outcome = within(Duration::from_millis(10), move || Ok(demangle(&symbol)));
        assert!(matches!(outcome, Err(Problem::Over(Limit::Demangling))));
    }

    #[test]
    fn the_deepest_symbol_fits_a_threads_stack() {
        for (open, close) in [("P", ""), ("1aI", "E"), ("N1aI", "EE"), ("DTng", "E")] {
            let symbol = format!("_Z1f{}i{}", open.repeat(2000), close.repeat(2000));
            assert_eq!(demangle(&symbol), symbol);
        }
    }
}
