//! Finds where a file's content uses CUDA, HIP or SYCL. Comments and messages are not use.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::bytes::{Regex, RegexBuilder};

use super::lexer::{self, Piece, Syntax};
use super::paths::Role;
use super::{CodeKind, kernels};

/// Compiles one of this module's ASCII patterns, in which spaces mean nothing.
pub(crate) fn pattern(source: &str) -> Regex {
    let built = RegexBuilder::new(source)
        .unicode(false)
        .ignore_whitespace(true)
        .multi_line(true)
        .build();
    built.expect("the built-in patterns are valid")
}

static CUDA: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"
          (?:\b|_|-D) (?:lib|py)? (?i: cuda | cudnn | cublas | cufft | curand | cusolver | cusparse | cutlass | cupti
                                     | cutensor | nccl | nvcc | nvcuda | nvinfer | nvjitlink | nvjpeg | nvml | nvrtc
                                     | nvshmem | nvtoolsext | nvtx | ptxas )
        | [a-z0-9] (?: Cuda | CUDA | Cudnn | CuDNN | Cublas | Nccl | NCCL )
        | \b __ (?: global | device | host | shared | constant | managed | grid_constant | launch_bounds | NVCC ) __ \b
        | \b __attribute__ \s* \( \( \s* (?: host \s* , \s* )? (?: global | device ) \s* [,)]
        | \b __ (?: syncthreads | syncwarp | shfl_ | ballot_sync | threadfence | nv_ )
        | < (?: mma | npp[is]? | cufile | device_launch_parameters | driver_types | vector_types ) \.h >
        | \b (?: threadIdx | blockIdx | blockDim | gridDim ) \. [xyz] \b
        | <<< [^<;] [^;]* >>> \s* \(
        | \b cu (?: Init | Ctx | Device | Driver | Event | Func | Get | Graph | Launch | Link | Mem | Module | Stream
                  | TensorMap | Complex | FloatComplex | DoubleComplex )
        | \b CU (?: context | device | deviceptr | event | function | module | result | stream ) \b
        | \b (?: cooperative_groups | cub | cute | thrust ) (?: :: | / | \.h )
        | \b (?: import | from ) \s+ (?: triton | cupyx? | tensorrt ) \b | \b (?: triton | cupyx? ) \. [a-zA-Z]
        | \w \. cuh? ["'>]
        "#,
    )
});

static HIP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"
          (?:\b|_|-D) (?:lib)? (?i: rocm | amdgpu | amdgcn | amdhip | migraphx | miopen | rccl | hipcc | hipify | hiprtc | hipfort | hipstdpar
                                  | (?:hip|roc) (?: blas | cub | fft | prim | rand | solver | sparse | thrust | tracer | wmma ) )
        | [a-z0-9] (?: Rocm | ROCm | ROCM | Miopen | MIOpen )
        | \b hip (?: Ctx | Device | Driver | Error | Event | Free | Func | Get | Graph | Host | Init | Ipc | Launch | Malloc
                   | Mem | Module | Occupancy | Peek | Pointer | Runtime | Set | Stream | Success | Thread )
        | (?:\b|_|-D) HIP_ [A-Z] | \b __HIP | \b HIP (?: Stream | Guard | Context | Event )
        | (?i: (?: use | with | enable | is | has | have | build ) _hip ) \b | -D \w* _HIP \b
        | \b hip (?: :: | / | _runtime ) | \b version \. hip \b | \b __gfx \d
        | \w \. hip ["'>]
        "#,
    )
});

static SYCL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"
          (?:\b|_|-D|-f) (?:lib)? (?i: sycl | dpcpp | dpct | oneapi_ ) | [a-z0-9] (?: Sycl | SYCL )
        | \b (?: icpx | dpnp | intel_extension_for_pytorch | torch \. xpu | level_zero / ) \b
        | \b oneapi (?: :: | / ) (?: dpl | math | mkl )
        ",
    )
});

/// In a build script, bare words are languages, packages, options and sources.
static CUDA_IN_SCRIPTS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[\w*] \. cuh? \b | ^ \s* (?: cupy | triton ) \b"));
static HIP_IN_SCRIPTS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:\b|_) HIP \b | [(.] \s* hip \b"));

/// Statements that only print, and prose that is not a comment.
static MESSAGES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"
          ^ [\ \t]* \# [\ \t]* (?: error | warning | pragma [\ \t]+ (?: region | endregion | mark ) ) \b .*
        | (?: ^ [\ \t]* | ; [\ ] | && [\ ] ) @? (?i: echo | printf | rem | write-host ) [\ \t] [^\n;&|>]* $
        | ^ [\ \t]* (?i: message ) [\ \t]* \( [^)]* \)
        | \$ \( (?: info | warning | error ) [\ ] .*
        ",
    )
});

/// The start of a statement whose strings are meant for people.
static SPEAKING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i: \b (?: print\w* | fprintf | puts | cout | cerr | raise | throw | echo | message | help | description
                    | warn\w* | logg(?:er|ing) ) \b | (?:\b|_) log (?:\b|_) )",
    )
});

/// What stands before the name of a device in Python.
static CHOOSING_DEVICE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?: \.to \( | device \w* \s* [=(]+ ) \s* f? \z"));

/// What still counts in a string of several words: kernel source, and in scripts also options and variables.
static SOURCE_IN_PROSE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"__global__ \s+ void | \# \s* include \s* < [^>\n]{1,200} >"));
/// The head of a kernel or a device function, which counts even in what looks like a message: the statement may be
/// `log_softmax_source = "..."`, or a generator's `print`.
static KERNEL_IN_PROSE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"__ (?: global | device ) __ (?: [\s*&:<>,]+ [\w{}$%]+ ){1,8} \("));
static COMMAND_IN_PROSE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"-[Dl] \w+ | -fsycl | \$ [{(]? \w+ | ["'] (?: nvcc | hipcc | icpx ) \s+ -"#)
});
/// The code in one of Python's formatted strings.
static FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{ [\w.]+"));
static BARE_WORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\A \W* (?i: cuda | cudnn | cublas | nccl | nvcc | hip | rocm | miopen | sycl ) \d* \W* (?:\\n)? \W* \z",
    )
});

/// How to read a file, if its content can count at all.
pub(super) fn syntax(role: Role, text: &[u8]) -> Option<Syntax> {
    let first_line =
        || String::from_utf8_lossy(text.split(|byte| *byte == b'\n').next().unwrap_or_default());
    match role {
        Role::Cpp => Some(Syntax::Cpp),
        Role::Fortran => Some(Syntax::Fortran),
        Role::Python => Some(Syntax::Python),
        Role::CMake => Some(Syntax::CMake),
        Role::Script => Some(Syntax::Script),
        Role::Bare if text.starts_with(b"#!") && first_line().contains("python") => {
            Some(Syntax::Python)
        }
        Role::Bare if text.starts_with(b"#!") => Some(Syntax::Script),
        Role::Bare if memchr::memmem::find(text, b"#include").is_some() => Some(Syntax::Cpp),
        Role::Bare | Role::Unknown if holds_kernels(text) => Some(Syntax::Cpp),
        _ => None,
    }
}

fn holds_kernels(text: &[u8]) -> bool {
    let is_binary = || text.iter().take(8000).any(|byte| *byte == 0);
    !is_binary() && kernels::may_be_in(text) && !kernels::kinds_in(text).is_empty()
}

/// For each kind that `text` uses, the first name that shows it.
pub(crate) fn uses(text: &[u8], syntax: Syntax) -> Vec<(CodeKind, String)> {
    let essence = essence(text, syntax);
    let essence = MESSAGES.replace_all(&essence, &b" "[..]);
    let is_script = matches!(syntax, Syntax::CMake | Syntax::Script);
    let is_fortran = syntax == Syntax::Fortran;
    let find = |regex: &Regex, applies: bool| if applies { regex.find(&essence) } else { None };
    let portable = find(&kernels::PORTABLE, !is_script);
    let own_use = |kind| match kind {
        CodeKind::Cuda => find(&CUDA, true)
            .or_else(|| find(&CUDA_IN_SCRIPTS, is_script))
            .or_else(|| find(&kernels::CUDA_FORTRAN, is_fortran)),
        CodeKind::Hip => find(&HIP, true).or_else(|| find(&HIP_IN_SCRIPTS, is_script)),
        CodeKind::Sycl => find(&SYCL, true),
        CodeKind::Build => None,
    };
    let found = CodeKind::GPU.into_iter().filter_map(|kind| {
        let found = own_use(kind).or(portable)?;
        Some((kind, name_around(&essence, found.range())))
    });
    found.collect()
}

/// The code, with those strings that name something and without those that say something.
fn essence(text: &[u8], syntax: Syntax) -> Vec<u8> {
    let mut kept = Vec::with_capacity(text.len());
    lexer::split(text, syntax, |piece, bytes| match piece {
        Piece::Code => kept.extend_from_slice(bytes),
        Piece::Comment => kept.push(b' '),
        Piece::Literal => {
            let parts = telling_parts(bytes, &kept[kept.len().saturating_sub(160)..], syntax);
            kept.push(b' ');
            kept.extend(parts.join(&b' ').into_iter().chain(*b" \"\""));
        }
    });
    kept
}

fn telling_parts<'a>(literal: &'a [u8], before: &[u8], syntax: Syntax) -> Vec<&'a [u8]> {
    let line = before
        .rsplit(|byte| *byte == b'\n')
        .next()
        .unwrap_or_default();
    let continues = || {
        before
            .trim_ascii_end()
            .last()
            .is_some_and(|last| b"([{,=+\\".contains(last))
    };
    let is_block =
        syntax == Syntax::Python && (literal.starts_with(b"\"\"\"") || literal.starts_with(b"'''"));
    let is_docstring = is_block && matches!(line.trim_ascii(), b"" | b"r") && !continues();
    if literal.len() < 5 || is_docstring {
        return Vec::new();
    }
    if line
        .trim_ascii_end()
        .strip_suffix(b"(")
        .is_some_and(|call| call.trim_ascii_end().ends_with(b"_Pragma"))
    {
        return vec![literal];
    }
    let is_formatted = syntax == Syntax::Python && line.ends_with(b"f");
    let fields = is_formatted
        .then(|| FIELD.find_iter(literal))
        .into_iter()
        .flatten();
    let code = KERNEL_IN_PROSE.find_iter(literal).chain(fields);
    // In Python, "cuda" is how a program chooses its device.
    let is_device = syntax == Syntax::Python && literal[1..].starts_with(b"cuda");
    let is_chosen = is_device && CHOOSING_DEVICE.is_match(line);
    if SPEAKING.is_match(line) && !line.trim_ascii_start().starts_with(b"#") && !is_chosen {
        return code.map(|found| found.as_bytes()).collect();
    }
    if literal.iter().any(u8::is_ascii_whitespace) {
        let commands = (syntax != Syntax::Cpp)
            .then(|| COMMAND_IN_PROSE.find_iter(literal))
            .into_iter()
            .flatten();
        let parts = SOURCE_IN_PROSE
            .find_iter(literal)
            .chain(commands)
            .chain(code);
        return parts.map(|found| found.as_bytes()).collect();
    }
    let is_link = memchr::memmem::find(literal, b"://").is_some();
    if is_link || (BARE_WORD.is_match(literal) && !is_device) {
        Vec::new()
    } else {
        vec![literal]
    }
}

fn name_around(text: &[u8], found: std::ops::Range<usize>) -> String {
    if text[found.clone()].starts_with(b"<<<") {
        return "a kernel launch".to_owned();
    }
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.:/".contains(byte);
    let start = found.start
        - text[..found.start]
            .iter()
            .rev()
            .take(40)
            .take_while(in_name)
            .count();
    let end = found.end
        + text[found.end..]
            .iter()
            .take(40)
            .take_while(in_name)
            .count();
    let name = String::from_utf8_lossy(&text[start..end]);
    let name = name.trim_matches(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c));
    name.split_whitespace().join(" ")
}
