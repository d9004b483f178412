//! Plain words for the errors whose meaning is known: a toolkit, a driver or a binary that does not fit the GPU, a
//! kernel's fault, a failed collective, and a compiler that was killed.

use std::sync::LazyLock;

use regex::Regex;
use weft_pipelines::{Cell, Vendor, Version, catalog};
use weft_protocol::ErrorKind;

const LESS_MEMORY: &str = "Run fewer compilers at once, with a lower `-j` or `MAX_JOBS`, or choose a larger runner with `runs_on`.";

pub(super) struct Known {
    pub(super) kind: ErrorKind,
    pub(super) explanation: String,
}

#[derive(Clone, Copy)]
enum Fault {
    UnknownArch,
    BadTargets,
    NeedsNewerArch,
    NotOnArch,
    NeedsNewerPtx,
    PtxTooNew,
    NoImage,
    NoLibraryKernels,
    OldDriver,
    Kernel,
    CollectiveTimeout,
    Collective,
    CompilerKilled,
    CompilerOutOfMemory,
}

/// A pattern's groups, where it has any, are what its explanation quotes.
const TEXTS: &[(Fault, &str)] = &[
    (Fault::UnknownArch, r"Unsupported gpu architecture '(\w+)'"),
    (
        Fault::UnknownArch,
        r"Value '(\w+)' is not defined for option 'gpu-(?:name|architecture)'",
    ),
    (
        Fault::UnknownArch,
        r"unsupported (?:HIP|CUDA) gpu architecture:? '?(\w+)",
    ),
    (Fault::UnknownArch, r"invalid target ID:? '?([\w:+-]+)"),
    (
        Fault::UnknownArch,
        r"PTX \.version [\d.]+ does not support \.target (\w+)",
    ),
    (
        Fault::BadTargets,
        r"Incompatible code generation requested|invalid offload arch combinations",
    ),
    (
        Fault::BadTargets,
        r"SM version specified by \.target is higher|cannot be compiled to future architecture",
    ),
    (
        Fault::NeedsNewerArch,
        r"'([^']+)' requires \.target sm_(\d+) or higher",
    ),
    (
        Fault::NotOnArch,
        r"'([^']+)' (?:not supported on \.target '(\w+)'|needs target feature)",
    ),
    (
        Fault::NeedsNewerPtx,
        r"'([^']+)' requires PTX ISA \.version (\d+\.\d+)",
    ),
    (
        Fault::PtxTooNew,
        r"Unsupported \.version (\d+\.\d+); current version is",
    ),
    (
        Fault::NoImage,
        r"no kernel image is available|invalid device function|device kernel image is invalid",
    ),
    (
        Fault::NoImage,
        r"a PTX JIT compilation failed|hipErrorNoBinaryForGpu|HSA_STATUS_ERROR_INVALID_ISA|_ERROR_INVALID_BINARY",
    ),
    (
        Fault::NoLibraryKernels,
        r"rocBLAS error: Cannot read .*TensileLibrary",
    ),
    (
        Fault::OldDriver,
        r"PTX was compiled with an unsupported toolchain|CUDA driver version is insufficient",
    ),
    (
        Fault::Kernel,
        r"an illegal (?:memory access|instruction) was encountered|device-side assert triggered|misaligned address|hardware stack error|too many resources requested for launch|invalid configuration argument",
    ),
    (
        Fault::Kernel,
        r"Memory access fault by GPU node-|HSA_STATUS_ERROR_(?:MEMORY_APERTURE_VIOLATION|MEMORY_FAULT|EXCEPTION)",
    ),
    (
        Fault::CollectiveTimeout,
        r"Watchdog caught collective operation timeout|[NR]CCL (?:operations? (?:have |has )?)?timed out",
    ),
    // Programs also print the timeout that they set.
    (
        Fault::CollectiveTimeout,
        r"[NR]CCL (?:operations? )?timeout(?:\s*$|[.,!]|: [^\d\s]| (?:in|on|at|after|while|during|detected|occurred|error)\b)",
    ),
    (
        Fault::Collective,
        r"\b[NR]CCL (?:[Ee]rror(?: in)?:|[Ee]rror (?:\S+:)?\d|failure|WARN (?:(?:Cuda|CUDA|HIP) failure|Duplicate GPU detected))",
    ),
    (
        Fault::Collective,
        r"\bnccl(?:UnhandledCudaError|SystemError|InternalError|RemoteError|InvalidUsage|InvalidArgument): ",
    ),
    (
        Fault::CompilerKilled,
        r"Killed signal terminated program|died due to signal 9\b|ld terminated with signal 9\b",
    ),
    (
        Fault::CompilerKilled,
        r"(?:internal compiler error|unable to execute command): Killed|`rustc .*\(signal: 9",
    ),
    (
        Fault::CompilerKilled,
        r"\*\*\* \[.*\.o(?:bj)?\] (?:Killed|Error 137)|FAILED: .*\.o(?:bj)?\b.*Killed$|\[code=137\] \S+\.o\b",
    ),
    (
        Fault::CompilerKilled,
        r"\d Killed +\S*(?:nvcc|hipcc|icpx|gcc|g\+\+|c\+\+|clang|cicc|ptxas)|Compiling \S+ failed: \(Killed\)",
    ),
    (
        Fault::CompilerKilled,
        r"^Killed: .*\*\*\* \[.*\.o(?:bj)?\] |error #10106: .*terminated by kill signal",
    ),
    (
        Fault::CompilerKilled,
        r"command '[^']*(?:cc|\+\+|clang|icpx|icx)[\d.-]*' (?:failed with exit (?:code|status) (?:-9|137)|terminated by signal 9)\b",
    ),
    (
        Fault::CompilerOutOfMemory,
        r"\b(?:cc1\w*|lto1|LLVM ERROR|[Cc]atastrophic error): out of memory|virtual memory exhausted",
    ),
    (
        Fault::CompilerOutOfMemory,
        r"ptxas fatal *: Memory allocation failure|error C10(?:02|60|76):",
    ),
];

static COMPILED: LazyLock<Vec<(Fault, Regex)>> = LazyLock::new(|| {
    TEXTS
        .iter()
        .map(|&(fault, pattern)| (fault, Regex::new(pattern).expect("a valid pattern")))
        .collect()
});

pub(super) fn patterns() -> impl Iterator<Item = &'static str> {
    TEXTS.iter().map(|(_, pattern)| *pattern)
}

pub(super) fn recognise(line: &str, cell: &Cell) -> Option<Known> {
    let (fault, groups) = COMPILED
        .iter()
        .find_map(|(fault, regex)| Some((*fault, regex.captures(line)?)))?;
    let group = |index| groups.get(index).map(|group| group.as_str());
    let (first, second) = (group(1).unwrap_or_default(), group(2));
    let arch = cell.arch.as_deref().unwrap_or("this architecture");
    let toolkit = match (cell.vendor, &cell.toolkit) {
        (Some(vendor), Some(version)) => format!("{} {version}", vendor.toolkit_title()),
        _ => "this toolkit".to_owned(),
    };
    let explanation = match fault {
        Fault::UnknownArch => unknown_arch(first),
        Fault::BadTargets => {
            "The build asks for targets that cannot go together. Check that it takes its \
            architecture list from the cell's variables."
                .to_owned()
        }
        Fault::NeedsNewerArch => {
            let number = second.unwrap_or_default();
            format!(
                "{first} needs sm_{number} or newer. Guard the code, or give the job `requires: sm>={number}`."
            )
        }
        Fault::NotOnArch => format!(
            "{first} does not exist on {}. Guard the code, or leave that architecture out with `requires`.",
            second.unwrap_or(arch)
        ),
        Fault::NeedsNewerPtx => {
            let ptx = second.unwrap_or_default();
            format!(
                "{first} needs {}. Guard the code, or give the job `requires: ptx>={ptx}`.",
                cuda_with(ptx)
            )
        }
        Fault::PtxTooNew => {
            format!(
                "This code needs {}, and the assembler is older. Use one toolkit throughout.",
                cuda_with(first)
            )
        }
        Fault::NoImage => format!(
            "The binary holds no code that runs on {arch}. Check that the build passes on {}, and that prebuilt \
             libraries cover it.",
            match cell.vendor {
                Some(Vendor::Nvidia) => "CUDAARCHS or TORCH_CUDA_ARCH_LIST",
                Some(Vendor::Amd) => "GPU_TARGETS or PYTORCH_ROCM_ARCH",
                _ => "WEFT_ARCH",
            }
        ),
        Fault::NoLibraryKernels => {
            format!(
                "The rocBLAS of {toolkit} has no kernels for {arch}. Use a release that has, or list it as `unsupported`."
            )
        }
        Fault::OldDriver => {
            format!(
                "The runner's driver is missing, or too old for {toolkit}. Update it, or use an older toolkit."
            )
        }
        Fault::Kernel => {
            "A kernel or its launch did something illegal. That points at the code, not the GPU.".to_owned() }
        Fault::CollectiveTimeout => "A collective operation timed out: one rank did not reach it, or the ranks called different ones. \
            Look for an earlier error or a hang on another rank.".to_owned(),
        Fault::Collective => "NCCL or RCCL failed. Set `NCCL_DEBUG: INFO` in the job's `env` for its reason.".to_owned(),
        Fault::CompilerKilled => format!("The compiler was killed, probably because the machine ran out of memory. {LESS_MEMORY}"),
        Fault::CompilerOutOfMemory => format!("The compiler ran out of memory. {LESS_MEMORY}"),
    };
    let kind = match fault {
        Fault::Kernel => ErrorKind::Kernel,
        Fault::Collective | Fault::CollectiveTimeout => ErrorKind::Collective,
        Fault::CompilerKilled | Fault::CompilerOutOfMemory => ErrorKind::OutOfMemory,
        _ => ErrorKind::Mismatch,
    };
    Some(Known { kind, explanation })
}

fn unknown_arch(spelling: &str) -> String {
    let (vendor, arch) =
        catalog::parse(spelling).map_or((None, spelling.to_owned()), |(v, arch)| (Some(v), arch));
    let range = catalog::find(&arch)
        .zip(vendor)
        .and_then(|(entry, vendor)| {
            let suffix = arch
                .strip_prefix(&entry.name)
                .and_then(|suffix| entry.suffixes.get(suffix));
            let official = entry
                .official
                .as_ref()
                .and_then(|official| official.from.as_ref());
            let first = suffix
                .map(|suffix| &suffix.first)
                .or(entry.first.as_ref())
                .or(official)?;
            let (toolkit, renamed) = (vendor.toolkit_title(), entry.formerly.as_ref());
            Some(match (&entry.last, renamed) {
                (_, Some(old)) => format!(
                    ", which is {} up to {toolkit} {} and {} after",
                    old.name, old.last, entry.name
                ),
                (Some(last), None) => format!(", which needs {toolkit} {first} to {last}"),
                (None, None) => format!(", which needs {toolkit} {first} or newer"),
            })
        });
    format!(
        "This compiler cannot build for {arch}{}. Use another toolkit, or take the architecture out of the build's list.",
        range.unwrap_or_default()
    )
}

/// "PTX 7.0, hence CUDA 11.0 or newer".
fn cuda_with(ptx: &str) -> String {
    let wanted = ptx.parse::<Version>().ok();
    let first = catalog::toolkits(Vendor::Nvidia)
        .iter()
        .find(|toolkit| wanted.is_some() && toolkit.ptx >= wanted);
    first.map_or_else(
        || format!("PTX {ptx}"),
        |toolkit| format!("PTX {ptx}, hence CUDA {} or newer", toolkit.version),
    )
}
