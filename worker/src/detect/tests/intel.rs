use super::*;
use crate::detect::{intel, toolkits};

const ONEAPI: &str = "opt/intel/oneapi";

/// Cards with these PCI ids, in the order of the bus, and oneAPI without `sycl-ls`.
fn machine(ids: &[&str]) -> TempDir {
    let root = tree(&[(&format!("{ONEAPI}/compiler/2025.1/bin/icpx"), "")]);
    for (minor, id) in (128..).zip(ids) {
        let card = format!("sys/class/drm/renderD{minor}/device");
        write(root.path(), &format!("{card}/vendor"), "0x8086\n");
        write(root.path(), &format!("{card}/device"), &format!("0x{id}\n"));
        write(root.path(), &format!("dev/dri/renderD{minor}"), "");
    }
    root
}

/// Like the real one, it finds no GPU without the libraries of UMF.
fn install_sycl_ls(root: &Path, names: &[&str]) {
    write(root, &format!("{ONEAPI}/umf/0.10/lib/libumf.so.0"), "");
    let line = |name| {
        format!(
            "echo '[level_zero:gpu][level_zero:0] Intel(R) oneAPI Unified Runtime over Level-Zero, {name} [1.6.33276]'\n\
             echo '[opencl:gpu][opencl:0] Intel(R) OpenCL Graphics, {name} OpenCL 3.0 NEO  [25.13.33276]'\n"
        )
    };
    let start =
        "#!/bin/sh\ncase $LD_LIBRARY_PATH in */umf/0.10/lib*) ;; *) exit;; esac\n".to_owned();
    let script = start + &String::from_iter(names.iter().map(line));
    write(
        root,
        &format!("{ONEAPI}/compiler/2025.1/bin/sycl-ls"),
        &script,
    );
}

async fn detect(root: &Path) -> Inventory {
    let (system, mut found) = (System::at(root), Inventory::empty(System::at(root)));
    found.toolkits = toolkits::find(&system, &mut found.problems).await;
    intel::detect(&system, &mut found).await;
    found
}

#[tokio::test]
async fn intel_gpus_are_known_by_their_pci_id_or_by_the_toolkits_sycl_ls() {
    let root = machine(&["0bd5", "e2ff"]);
    let without_tool = detect(root.path()).await;
    assert_eq!(lines(&without_tool), ["intel0 pvc 0 ? MiB"]);
    assert!(problems(&without_tool).contains("0xe2ff is not in the catalog"));

    let names = [
        "Intel(R) Data Center GPU Max 1550 12.60.7",
        "Intel(R) Arc(TM) B580 Graphics 20.1.0",
    ];
    install_sycl_ls(root.path(), &names);
    let found = detect(root.path()).await;
    assert_eq!(
        lines(&found),
        ["intel0 pvc 0 ? MiB", "intel1 bmg_g21 1 ? MiB"]
    );
    assert_eq!(
        found.devices[1].gpu.product.as_deref(),
        Some("Intel Arc B580 Graphics")
    );
}

#[tokio::test]
async fn a_pod_with_one_of_a_nodes_cards_has_it_as_its_first() {
    let root = machine(&["e20b", "e2ff"]);
    fs::remove_file(root.path().join("dev/dri/renderD128")).unwrap();
    install_sycl_ls(root.path(), &["Intel(R) Arc(TM) B580 Graphics 20.1.0"]);
    let found = detect(root.path()).await;
    assert_eq!(lines(&found), ["intel0 bmg_g21 0 ? MiB"]);
    assert!(problems(&found).contains("0xe20b is left out"));
    assert_eq!(found.read(&found.devices[0]).await.fault, None);
    fs::remove_file(root.path().join("dev/dri/renderD129")).unwrap();
    assert!(found.read(&found.devices[0]).await.fault.is_some());
}

#[tokio::test]
async fn an_old_integrated_gpu_shifts_the_mask_only_if_the_runtime_lists_it() {
    let root = machine(&["3e92", "56a0"]);
    let found = detect(root.path()).await;
    assert_eq!(lines(&found), ["intel0 acm_g10 0 ? MiB"]);
    assert!(problems(&found).contains("0x3e92 is too old"));

    install_sycl_ls(
        root.path(),
        &[
            "Intel(R) UHD Graphics 630 9.2.0",
            "Intel(R) Arc(TM) A770 Graphics 12.55.8",
        ],
    );
    assert_eq!(
        lines(&detect(root.path()).await),
        ["intel1 acm_g10 1 ? MiB"]
    );
}

#[tokio::test]
async fn a_card_without_a_driver_is_mentioned() {
    let card = "sys/bus/pci/devices/0000:03:00.0";
    let root = tree(&[
        (&format!("{card}/vendor"), "0x8086\n"),
        (&format!("{card}/class"), "0x030000\n"),
    ]);
    assert_eq!(
        problems(&detect(root.path()).await),
        "an Intel GPU has no driver\n"
    );
}
