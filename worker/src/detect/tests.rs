//! Sample trees and outputs, in the formats of the real drivers and tools.

mod amd;
mod apple;
mod captures;
mod intel;
mod nvidia;
mod toolkits;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::TempDir;

use super::{Device, Inventory, System};
use crate::HostConfig;

fn tree(files: &[(&str, &str)]) -> TempDir {
    let root = TempDir::new().unwrap();
    files
        .iter()
        .for_each(|(path, text)| write(root.path(), path, text));
    root
}

fn write(root: &Path, path: &str, text: &str) {
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    fs::write(root.join(path), text).unwrap();
    if text.starts_with("#!") {
        fs::set_permissions(root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }
}

fn lines(found: &Inventory) -> Vec<String> {
    let line = |Device {
                    gpu, visible_as, ..
                }: &Device| {
        format!(
            "{} {} {visible_as} {} MiB",
            gpu.id,
            gpu.arch,
            gpu.memory_mib
                .map_or("?".to_owned(), |size| size.to_string())
        )
    };
    found.devices.iter().map(line).collect()
}

fn problems(found: &Inventory) -> String {
    String::from_iter(
        found
            .problems
            .iter()
            .map(|problem| problem.what.clone() + "\n"),
    )
}

#[tokio::test]
async fn declaring_anything_turns_detection_off_and_each_vendor_counts_from_zero() {
    let root = tree(&[("opt/rocm/.info/version", "6.4.1-83\n")]);
    let gpus = ["sm_90", "gfx90a", "sm_75"]
        .map(|arch| arch.parse().unwrap())
        .into();
    let found = Inventory::take(&HostConfig {
        gpus,
        system_root: root.path().into(),
        ..HostConfig::default()
    })
    .await;
    assert_eq!(
        lines(&found),
        ["0 sm_90 0 ? MiB", "1 gfx90a 0 ? MiB", "2 sm_75 1 ? MiB"]
    );
    assert!(found.declared && found.toolkits.is_empty());
}
