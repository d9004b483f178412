//! How to mend a trial that has failed.

use weft_pipelines::Vendor;

use super::{Place, Step};

/// The first row with a phrase that the failure holds gives the advice.
const BY_WORDS: [(&[&str], &str); 12] = [
    (
        &["quarantined"],
        "end what uses the GPU, or reset it; if it is shared on purpose, give --shared-gpus",
    ),
    (
        &[
            "could not select device driver",
            "unresolvable CDI",
            "nvidia-container-cli",
            "invalid runtime name",
        ],
        "install NVIDIA's Container Toolkit; for Podman, also run `nvidia-ctk cdi generate`",
    ),
    (
        &[
            "Unsupported gpu architecture",
            "invalid target ID",
            "unsupported HIP gpu",
            "device library for",
        ],
        "this toolkit does not know the GPU; install a release that does, which `weft catalog` shows",
    ),
    (
        &[
            "unsupported GNU version",
            "host compiler",
            "gcc: No such",
            "cc1plus",
            "iostream",
            "cmath",
        ],
        "install a C++ compiler, with its headers, in a version that the toolkit supports",
    ),
    (
        &["driver version is insufficient"],
        "install NVIDIA's driver, or upgrade it to one that runs this toolkit's programs; `nvidia-smi` shows it",
    ),
    (
        &["not yet initialized"],
        "start nvidia-fabricmanager, in the driver's version",
    ),
    (
        &[
            "stub library",
            "cuda driver combination",
            "forward compatibility",
        ],
        "take CUDA's `stubs` and `compat` folders out of LD_LIBRARY_PATH; after a driver's upgrade, reboot",
    ),
    (
        &[
            "no kernel image",
            "invalid device function",
            "NoBinaryForGpu",
        ],
        "the GPU is not of the architecture that Weft has for it; check --gpu, the pool's `arch` and HSA_OVERRIDE_GFX_VERSION",
    ),
    (
        &["busy or unavailable", "out of memory"],
        "another program holds the GPU; end it, and try again",
    ),
    (
        &["error while loading shared libraries"],
        "install that library, or add its folder to the worker's LD_LIBRARY_PATH, and for the sandbox to --sandbox-read",
    ),
    (
        &["wrong result"],
        "the GPU computes wrongly; take it out of service, and run its vendor's diagnostics",
    ),
    (
        &["timeout of"],
        "the GPU, its driver or the image's registry hangs; the kernel's log (`dmesg`) may say more",
    ),
];

pub(super) fn fix(step: Step, place: Place, vendor: Option<Vendor>, failure: &str) -> &'static str {
    let holds = |phrases: &[&str]| phrases.iter().any(|phrase| failure.contains(phrase));
    match BY_WORDS.iter().find(|(phrases, _)| holds(phrases)) {
        Some((_, fix)) => fix,
        None => by_step(step, place, vendor),
    }
}

fn by_step(step: Step, place: Place, vendor: Option<Vendor>) -> &'static str {
    match (step, place, vendor) {
        (Step::Schedule, ..) => {
            "check the pool's keys in the file of pools against what the cluster has and allows"
        }
        (Step::Connect, ..) => {
            "set `url` in the file of pools to an address of the server that the nodes can reach"
        }
        (Step::Start, Place::Container, _) => {
            "check --image, and that this user can run it with Docker or Podman"
        }
        (Step::Start, Place::Sandbox, _) => {
            "choose the other method with --sandbox, or a --data-dir that other users can enter"
        }
        (Step::Start, ..) => {
            "check that bash is installed, and that --data-dir is on a disk that lets programs run"
        }
        (Step::Open, Place::Pod, _) => {
            "add the group of that file to `securityContext.supplementalGroups` in the `template`"
        }
        (Step::Open, ..) => {
            "add the worker's user to the group of that file, which is usually `render` or `video`"
        }
        (Step::Compile, Place::Sandbox, _) => {
            "if it compiles on the host, name the folders that the compiler reads in --sandbox-read"
        }
        (Step::Compile, ..) => {
            "install the toolkit whole, with its runtime's headers and libraries"
        }
        (Step::Run, Place::Sandbox, Some(Vendor::Nvidia)) => {
            "if it runs on the host, run `nvidia-modprobe -u -c 0` before the worker starts, or try the other --sandbox"
        }
        (Step::Run, Place::Pod, Some(Vendor::Nvidia)) => {
            "if NVIDIA's runtime is not the nodes' default, set `runtimeClassName` in the `template`"
        }
        (Step::Run, _, Some(Vendor::Amd)) => {
            "check that `rocminfo` lists the GPU there, and that this ROCm supports it"
        }
        (Step::Run, _, Some(Vendor::Intel)) => {
            "install Intel's compute runtime with Level Zero, until `sycl-ls` lists the GPU there"
        }
        (Step::Run, ..) => {
            "check that `nvidia-smi` lists the GPU there; the kernel's log (`dmesg`) may say more"
        }
    }
}
