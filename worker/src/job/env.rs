//! The variables that a job starts with.

use std::collections::BTreeMap;

use itertools::Itertools;
use weft_pipelines::glob::wildcard;
use weft_pipelines::{Cell, Spec, Vendor, gpu_variables};

use crate::detect::{Device, INTEL_NUMBERING, InstalledToolkit, Probe, visibility_variable};
use crate::sandbox::Method;
use crate::{files, platform, tool};

pub(super) type Env = BTreeMap<String, String>;

/// A worker's environment may hold credentials, so only these pass unasked.
const USUAL: &str = "PATH LD_LIBRARY_PATH HOME USER LOGNAME SHELL LANG LC_* TZ TMPDIR XDG_RUNTIME_DIR SSL_CERT_* \
    HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy";
/// What a fork's job keeps of them. A proxy's address may hold a password.
const FOR_FORKS: [&str; 4] = ["PATH", "LD_LIBRARY_PATH", "LANG", "TZ"];
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const HIP_VISIBLE: &str = "HIP_VISIBLE_DEVICES";

pub(crate) fn inherited(also: &[String]) -> Vec<(String, String)> {
    let passes = |name: &str| {
        USUAL
            .split(' ')
            .chain(platform::USUAL_VARIABLES.split(' '))
            .chain(also.iter().map(String::as_str))
            .any(|glob| wildcard(&platform::variable_name(glob), name))
    };
    let mut env: Env = tool::public_env()
        .filter(|(name, _)| passes(name))
        .collect();
    env.entry("PATH".to_owned())
        .or_insert_with(|| DEFAULT_PATH.to_owned());
    env.into_iter().collect()
}

/// The name as Weft spells it, if it is of a variable that Weft sets or extends. On Windows, `Path` is `PATH`.
pub(super) fn spelling(name: &str) -> String {
    let usual = platform::variable_name(name);
    let is_wefts = usual == "PATH" || usual.starts_with("WEFT_") || shows_gpus(&usual);
    if is_wefts { usual } else { name.to_owned() }
}

pub(super) fn respelled(variables: impl IntoIterator<Item = (String, String)>) -> Env {
    let variables = variables.into_iter();
    variables
        .map(|(name, value)| (spelling(&name), value))
        .collect()
}

pub(super) fn suits_forks(name: &str) -> bool {
    FOR_FORKS.contains(&name)
}

pub(super) fn shows_gpus(name: &str) -> bool {
    name == HIP_VISIBLE || Vendor::ALL.map(visibility_variable).contains(&name)
}

/// Tells the job how many CPUs it asked for and, if it takes any GPU of its vendor, which one it got. What the pipeline
/// set itself stays.
pub(super) fn describe_machine(own: &mut Env, cell: &Cell, gpus: &[Device]) {
    let cpus = cell.spec.resources.cpus;
    let mut facts = Env::from_iter((cpus > 0).then(|| ("WEFT_CPUS".to_owned(), cpus.to_string())));
    if let Some(vendor) = cell
        .vendor
        .filter(|_| cell.archs.is_empty() && !gpus.is_empty())
    {
        let chips = gpus.iter().map(|device| device.gpu.arch.as_str()).unique();
        facts.extend(gpu_variables(vendor, chips));
    }
    facts.retain(|name, _| own.get(name).is_none_or(String::is_empty));
    own.extend(facts);
}

/// Puts the toolkit before any other, and names it in the variables that `own` does not set.
pub(super) fn use_toolkit(env: &mut Env, own: &Env, toolkit: &InstalledToolkit) {
    if toolkit.vendor == Vendor::Amd {
        // Otherwise hipcc may build for NVIDIA, wherever it finds nvcc.
        env.entry("HIP_PLATFORM".to_owned())
            .or_insert_with(|| "amd".to_owned());
    }
    let Some(root) = &toolkit.root else { return };
    if toolkit.vendor == Vendor::Apple {
        // Xcode's tools are on PATH already, and each goes by this.
        let chosen = own.get("DEVELOPER_DIR").cloned();
        env.insert(
            "DEVELOPER_DIR".to_owned(),
            chosen.unwrap_or_else(|| files::text(root)),
        );
        return;
    }
    let mut prepend = |name: &str, folder: String| {
        let rest = env
            .get(name)
            .filter(|rest| !rest.is_empty())
            .map(|rest| format!("{}{rest}", platform::PATH_SEPARATOR))
            .unwrap_or_default();
        env.insert(name.to_owned(), folder + &rest);
    };
    // CUDA 13 keeps its DLLs for Windows in a folder of their own.
    if root.join("bin/x64").is_dir() {
        prepend("PATH", files::text(&root.join("bin").join("x64")));
    }
    prepend("PATH", files::text(&root.join("bin")));
    let (libraries, names): (_, &[&str]) = match toolkit.vendor {
        Vendor::Nvidia => ("lib64", &["CUDA_HOME", "CUDA_PATH"]),
        Vendor::Amd => ("lib", &["ROCM_PATH"]),
        Vendor::Intel => ("lib", &["CMPLR_ROOT"]),
        Vendor::Apple => ("lib", &[]),
    };
    // A distribution's own packages know their places, and are confused by being told.
    if root.as_os_str() == "/usr" {
        return;
    }
    for folder in toolkit.companion_libraries().iter().rev() {
        prepend("LD_LIBRARY_PATH", files::text(folder));
    }
    if root.join(libraries).is_dir() {
        prepend("LD_LIBRARY_PATH", files::text(&root.join(libraries)));
    }
    env.extend(
        names
            .iter()
            .filter(|name| !own.contains_key(**name))
            .map(|name| ((*name).to_owned(), files::text(root))),
    );
}

/// Has nvcc name its temporary files after the object file, and not after its process id, which ends up in debug data.
///
/// That also renames the files that `-keep` leaves, and fails `nvcc -c -o /dev/null` in a job that may not write to /dev.
pub(super) fn make_nvcc_repeat(env: &mut Env, spec: &Spec) {
    const VARIABLE: &str = "NVCC_APPEND_FLAGS";
    const FLAG: &str = "--objdir-as-tempdir";
    let has_opted_out = spec.env.get(VARIABLE).is_some_and(String::is_empty);
    if has_opted_out
        || ["-keep", "-save-temps", FLAG]
            .iter()
            .any(|flag| spec.mentions(flag))
    {
        return;
    }
    let flags = env.entry(VARIABLE.to_owned()).or_default();
    *flags = format!("{flags} {FLAG}").trim_start().to_owned();
}

/// What keeps a job from the GPUs that are not its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fence {
    Variables,
    Sandbox(Method),
    Container,
}

/// Shows the job its own GPUs and no other, whatever its pipeline set.
pub(super) fn show_gpus(env: &mut Env, own: &[Device], all: &[Device], fence: Fence) {
    let has = |vendor| all.iter().any(|device| device.gpu.vendor == vendor);
    let mut set = |name: &str, value: Option<String>| match value {
        Some(value) => env.insert(name.to_owned(), value),
        None => env.remove(name),
    };
    let from_zero = (0..own.len()).join(",");
    let vendor = own.first().map(|device| device.gpu.vendor);
    set(visibility_variable(Vendor::Nvidia), Some(String::new()));
    set(visibility_variable(Vendor::Amd), Some(String::new()));
    // Level Zero takes an empty mask for no mask, so it is given a GPU that does not exist.
    set(
        visibility_variable(Vendor::Intel),
        has(Vendor::Intel).then(|| "255".to_owned()),
    );
    // Without HIP's variable, PyTorch takes ROCR's empty list for one GPU. Ray refuses one that differs from CUDA's.
    set(
        HIP_VISIBLE,
        (vendor != Some(Vendor::Nvidia)).then(String::new),
    );
    let Some(vendor) = vendor else { return };

    // Where only its own GPUs' device files exist, they are counted afresh.
    let renumbered = match vendor {
        Vendor::Nvidia => fence == Fence::Container,
        // Landlock leaves every AMD GPU's files open.
        Vendor::Amd if fence == Fence::Sandbox(Method::Landlock) => false,
        _ => fence != Fence::Variables && own.iter().all(|device| device.probe != Probe::None),
    };
    let names = own
        .iter()
        .map(|device| device.visible_as.as_str())
        .join(",");
    set(
        visibility_variable(vendor),
        Some(if renumbered { from_zero.clone() } else { names }),
    );
    match vendor {
        Vendor::Amd => {
            // HIP's list counts within ROCR's. Without it Ray refuses to start, and HIP obeys CUDA's variable.
            set(HIP_VISIBLE, Some(from_zero));
            if !has(Vendor::Nvidia) {
                set(visibility_variable(Vendor::Nvidia), None);
            }
        }
        Vendor::Nvidia => drop(set("CUDA_DEVICE_ORDER", Some("PCI_BUS_ID".to_owned()))),
        Vendor::Apple => {}
        Vendor::Intel => {
            env.extend(INTEL_NUMBERING.map(|(name, value)| (name.to_owned(), value.to_owned())))
        }
    }
}

/// Names a job's NVIDIA cards by their numbers, in place of their UUIDs.
pub(super) fn show_by_number(env: &mut Env, own: &[Device]) {
    if !own.is_empty()
        && own
            .iter()
            .all(|it| matches!(it.probe, Probe::Nvidia { .. }))
    {
        let numbers = own.iter().map(Device::number).join(",");
        env.insert(visibility_variable(Vendor::Nvidia).to_owned(), numbers);
    }
}

/// Corrects the variables that a cluster set for a job with AMD GPUs.
///
/// By default Slurm puts the same numbers in every vendor's variable. ROCm applies ROCR's first and then counts the others
/// within what is left, so that only the node's first GPU would work.
pub(super) fn correct_for_amd(env: &mut Env, own: &[Device]) {
    let has_amd = own.iter().any(|device| device.gpu.vendor == Vendor::Amd);
    if has_amd && env.contains_key(visibility_variable(Vendor::Amd)) {
        env.remove(visibility_variable(Vendor::Nvidia));
        env.remove("GPU_DEVICE_ORDINAL");
        env.insert(HIP_VISIBLE.to_owned(), (0..own.len()).join(","));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(own: &[Device], all: &[Device], fence: Fence) -> Vec<String> {
        let mut env = Env::from(
            [(HIP_VISIBLE, "7"), ("CUDA_VISIBLE_DEVICES", "7")].map(|(k, v)| (k.into(), v.into())),
        );
        show_gpus(&mut env, own, all, fence);
        let masks = env
            .iter()
            .filter(|(name, _)| name.contains("VISIBLE") || name.contains("MASK"));
        masks
            .map(|(name, value)| format!("{}={value}", name.split('_').next().unwrap()))
            .collect()
    }

    #[test]
    fn a_job_sees_its_own_gpus_and_no_other_vendors() {
        let probe = Probe::Amd {
            node: "node".into(),
            card: "card".into(),
        };
        let amd = Device {
            probe,
            ..Device::new(Vendor::Amd, "gfx942", "2")
        };
        let all = [
            Device::new(Vendor::Nvidia, "sm_90", "GPU-a"),
            amd,
            Device::new(Vendor::Intel, "pvc", "0"),
        ];
        let (nvidia, amd) = (&all[..1], &all[1..2]);
        let [namespaces, landlock] = [Method::Namespaces, Method::Landlock].map(Fence::Sandbox);
        assert_eq!(
            shown(&[], &all, Fence::Variables),
            ["CUDA=", "HIP=", "ROCR=", "ZE=255"]
        );
        assert_eq!(shown(nvidia, nvidia, namespaces), ["CUDA=GPU-a", "ROCR="]);
        assert_eq!(shown(nvidia, nvidia, Fence::Container), ["CUDA=0", "ROCR="]);
        assert_eq!(shown(amd, amd, Fence::Variables), ["HIP=0", "ROCR=2"]);
        assert_eq!(shown(amd, amd, namespaces), ["HIP=0", "ROCR=0"]);
        assert_eq!(shown(amd, amd, landlock), ["HIP=0", "ROCR=2"]);
        assert_eq!(
            shown(amd, &all, Fence::Variables),
            ["CUDA=", "HIP=0", "ROCR=2", "ZE=255"]
        );
        assert_eq!(
            shown(&all[2..], &all, Fence::Variables),
            ["CUDA=", "HIP=", "ROCR=", "ZE=0"]
        );
    }
}
