//! PTX is text. It names its kernels, and has no figures until a driver compiles it.

use std::sync::LazyLock;

use regex::bytes::Regex;
use weft_model::kernels::{Figures, GpuImage, ImageKind};
use weft_pipelines::Vendor;

use crate::error::{Problem, Result};
use crate::scan::{Scan, image};

const ENTRY: &[u8] = b".entry";

/// How far before `.entry` its line may start.
const LONGEST_LEAD: usize = 64;

/// A module must open with its version and its target.
static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    let gap = r"(?:\s|//[^\n]*\n|/\*(?s:.)*?\*/)*";
    let pattern = format!(r"(?-u)\A{gap}\.version\s+[0-9.]+{gap}\.target\s+(sm_[0-9]+[af]?)");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// The architecture that a file is for, if these first bytes are PTX.
pub(crate) fn ptx_target(head: &[u8]) -> Option<String> {
    memchr::memmem::find(head, b".target")?;
    let arch = OPENING.captures(head)?.get(1)?;
    Some(String::from_utf8_lossy(arch.as_bytes()).into_owned())
}

pub(crate) fn ptx(scan: &mut Scan, arch: &str, text: &[u8]) -> Result<GpuImage> {
    let mut image = image(Vendor::Nvidia, arch, ImageKind::Ptx, text.len() as u64);
    let mut last = None;
    for offset in memchr::memmem::find_iter(text, ENTRY) {
        if let Some(symbol) = defined_kernel(text, offset) {
            last = Some(offset);
            let kernel = scan.names.kernel(symbol, Figures::default())?;
            image.kernels.push(kernel);
        }
    }
    if last.is_some_and(|offset| !is_whole(&text[offset..])) {
        return Err(Problem::Truncated("the last kernel of its PTX"));
    }
    Ok(image)
}

/// Whether the kernel with which `text` starts comes to its end.
fn is_whole(text: &[u8]) -> bool {
    let code = text
        .split(|byte| *byte == b'\n')
        .flat_map(|line| &line[..memchr::memmem::find(line, b"//").unwrap_or(line.len())]);
    let mut depth = 0_usize;
    for byte in code {
        match (byte, depth) {
            // The second ends a declaration, which has no body.
            (b'}', 0 | 1) | (b';', 0) => return true,
            (b'{', _) => depth += 1,
            (b'}', _) => depth -= 1,
            _ => {}
        }
    }
    false
}

/// The name after the `.entry` at that offset, unless that is in a comment or declares another module's kernel.
fn defined_kernel(text: &[u8], offset: usize) -> Option<&[u8]> {
    let before = &text[offset.saturating_sub(LONGEST_LEAD)..offset];
    let lead = before.rsplit(|&byte| byte == b'\n').next()?;
    let after = &text[offset + ENTRY.len()..];
    let is_directive = matches!(lead.trim_ascii(), b"" | b".visible" | b".weak")
        && after.first()?.is_ascii_whitespace();
    let rest = is_directive.then(|| after.trim_ascii_start())?;
    let is_letter = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_$%".contains(byte);
    let length = rest.iter().take_while(is_letter).count();
    (length > 0).then(|| &rest[..length])
}
