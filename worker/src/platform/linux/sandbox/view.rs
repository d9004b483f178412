//! What a sandboxed job may read. It is a list of what is allowed, so a credential in an unexpected place stays hidden.

use std::path::{Path, PathBuf};

use itertools::Itertools;

pub(super) const PLAIN_DEVICES: [&str; 5] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
];

const SYSTEM: [&str; 9] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/opt",
    "/sys",
    "/nix/store",
];

/// The names in /etc that compilers, the loader, name look-ups and TLS need.
const ETC: &str = "alternatives ld.so.* ssl/certs ssl/openssl.cnf ssl/cert.pem pki/tls/certs pki/tls/openssl.cnf \
    pki/ca-trust crypto-policies ca-certificates* resolv.conf hosts host.conf nsswitch.conf gai.conf protocols services \
    passwd group localtime timezone locale.alias os-release *-release debian_version nv_tegra_release mime.types magic \
    terminfo fonts OpenCL vulkan libibverbs.d openmpi python3* perl java*";

/// The system's folders and `extra`, less `hidden`: a folder that holds something hidden stands as its other entries.
pub(super) fn readable<'a>(
    extra: impl Iterator<Item = PathBuf>,
    hidden: impl Iterator<Item = &'a Path>,
) -> Vec<PathBuf> {
    let (nested, globs): (Vec<&str>, Vec<&str>) =
        ETC.split_whitespace().partition(|name| name.contains('/'));
    let etc = entries(Path::new("/etc")).filter(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        globs
            .iter()
            .any(|glob| weft_pipelines::glob::wildcard(glob, &name))
    });
    let nested = nested.iter().map(|name| Path::new("/etc").join(name));
    let wanted = SYSTEM
        .iter()
        .map(PathBuf::from)
        .chain(etc)
        .chain(nested)
        .chain(extra)
        .collect();
    without(
        wanted,
        &hidden
            .filter_map(|path| path.canonicalize().ok())
            .collect::<Vec<_>>(),
    )
}

fn without(mut wanted: Vec<PathBuf>, hidden: &[PathBuf]) -> Vec<PathBuf> {
    let (mut allowed, mut opened) = (Vec::new(), Vec::new());
    while let Some(path) = wanted.pop() {
        let Ok(real) = path.canonicalize() else {
            continue;
        };
        if hidden.iter().any(|hidden| real.starts_with(hidden)) {
            continue;
        }
        if !hidden.iter().any(|hidden| hidden.starts_with(&real)) {
            allowed.push(path);
        } else if !opened.contains(&real) {
            // A link back to a folder above would otherwise open up all that is beside it.
            wanted.extend(
                entries(&path)
                    .filter(|entry| entry.canonicalize().is_ok_and(|to| !real.starts_with(to))),
            );
            opened.push(real);
        }
    }
    allowed.sort();
    allowed.dedup_by(|inner, outer| inner.starts_with(outer));
    allowed
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

/// Leaves out the folders in which a shell would find programs that it may not run.
pub(super) fn usable_path(path: &str, readable: &[PathBuf], workspace: &Path) -> String {
    let usable = |folder: &&str| {
        let folder = Path::new(folder);
        folder.is_relative()
            || folder.starts_with(workspace)
            || readable.iter().any(|root| folder.starts_with(root))
    };
    path.split(':').filter(usable).join(":")
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_hidden_file_is_cut_out_of_a_readable_folder_and_no_link_leads_to_it() {
        let folder = tempfile::tempdir().unwrap();
        let opt = folder.path().canonicalize().unwrap().join("opt");
        for made in ["cuda/bin", "weft/bin", "weft/data"] {
            fs::create_dir_all(opt.join(made)).unwrap();
        }
        fs::write(opt.join("weft/token"), "").unwrap();
        symlink("weft/token", opt.join("shortcut")).unwrap();
        symlink("../..", opt.join("weft/up")).unwrap();
        let allowed = without(
            vec![opt.clone(), opt.join("cuda/bin")],
            &[opt.join("weft/token"), opt.join("weft/data")],
        );
        assert_eq!(allowed, [opt.join("cuda"), opt.join("weft/bin")]);
    }

    #[test]
    fn the_path_keeps_only_what_the_job_can_run() {
        let path = usable_path(
            "/home/ci/bin:/usr/bin:/work/tools:bin",
            &["/usr".into()],
            Path::new("/work"),
        );
        assert_eq!(path, "/usr/bin:/work/tools:bin");
    }
}
