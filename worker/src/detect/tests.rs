//! Sample trees and outputs, in the formats of the real drivers and tools.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::{Device, Inventory, Probe, Reading, amd, intel, nvidia, smi, toolkits};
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

fn from_smi(root: &Path, fields: usize, query: &str, listing: &str) -> Inventory {
    let (mut cards, mut found) = (
        smi::parse_cards(query, smi::CARD_FIELDS[fields]),
        Inventory::default(),
    );
    smi::add_slices(&mut cards, listing);
    nvidia::add(root, cards, &mut found);
    found
}

#[test]
fn mig_slices_stand_in_for_their_card_and_a_lost_card_hides_no_other() {
    let query = "0, GPU-aa, NVIDIA H200, 9.0, 143771, 570.124.06, 00000000:19:00.0, Enabled\r\n\
                 Unable to determine the device handle for GPU1: 0000:3B:00.0: Unknown Error\r\n\
                 2, GPU-cc, Tesla T4, 7.5, [Insufficient Permissions], 570.124.06, 00000000:4C:00.0, [N/A]\r\n";
    let listing = "GPU 0: NVIDIA H200 (UUID: GPU-aa)\n  MIG 3g.71gb     Device  0: (UUID: MIG-a0)\n  \
                   MIG 1g.18gb+me  Device  1: (UUID: MIG-a1)\nGPU 2: Tesla T4 (UUID: GPU-cc)\n";
    let found = from_smi(tree(&[]).path(), 0, query, listing);
    let expected = [
        "nvidia0:0 sm_90 MIG-a0 72704 MiB",
        "nvidia0:1 sm_90 MIG-a1 18432 MiB",
        "nvidia2 sm_75 GPU-cc ? MiB",
    ];
    assert_eq!(lines(&found), expected);
    assert_eq!(
        found.devices[1].probe,
        Probe::Nvidia {
            uuid: "GPU-aa".to_owned(),
            whole_card: false
        }
    );
    assert_eq!(found.devices[2].gpu.driver, "570.124.06".parse().ok());
    let chosen = |list| {
        found
            .devices
            .iter()
            .map(|device| device.is_named_in(list))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        [chosen("2, MIG-a1"), chosen("GPU-c"), chosen("-1")],
        [[false, true, true], [false, false, true], [false; 3]]
    );
}

#[test]
fn an_old_driver_gives_the_architecture_by_the_product() {
    let query = "0, GPU-aa, Tesla V100-SXM2-16GB, 16160, 470.57.02\n1, GPU-bb, Graphics Device, 8192, 470.57.02\n";
    let found = from_smi(tree(&[]).path(), 1, query, "");
    assert_eq!(lines(&found), ["nvidia0 sm_70 GPU-aa 16160 MiB"]);
    assert!(found.problems[0].what.contains("GPU 1 (Graphics Device)"));
}

#[test]
fn a_jetson_shares_the_systems_memory() {
    let root = tree(&[(
        "proc/meminfo",
        "MemTotal:       64335836 kB\nMemFree:        58000000 kB\n",
    )]);
    let found = from_smi(
        root.path(),
        0,
        "0, 36baf986-26a8, Orin (nvgpu), 8.7, [N/A], 540.3.0, [N/A], [N/A]\n",
        "",
    );
    assert_eq!(lines(&found), ["nvidia0 sm_87 0 62827 MiB"]);
    assert!(found.devices[0].is_tegra && found.devices[0].gpu.driver.is_none());

    write(
        root.path(),
        "proc/device-tree/compatible",
        "nvidia,p2972-0000\0nvidia,tegra194\0",
    );
    let mut found = Inventory::default();
    nvidia::add(root.path(), vec![nvidia::Card::default()], &mut found);
    assert_eq!(lines(&found), ["nvidia0 sm_72 0 62827 MiB"]);
}

#[test]
fn a_cards_health_is_read_from_its_own_row() {
    let read = |text| smi::parse_reading(text, smi::HEALTH_FIELDS[0], "GPU-bb");
    let busy = Reading {
        fault: None,
        ecc_errors: 2,
        memory_mib: Some((700, 81559)),
    };
    assert_eq!(
        read("GPU-aa, 1, 81559, 0, Yes\nGPU-bb, 700, 81559, 2, No\n"),
        Some(busy)
    );
    assert_eq!(
        read("GPU-bb, [N/A], [N/A], [Not Supported], [N/A]\n"),
        Some(Reading::default())
    );
    assert!(
        read("GPU-bb, 1, 81559, [GPU requires reset], No\n")
            .unwrap()
            .fault
            .unwrap()
            .contains("requires reset")
    );
    assert!(
        read("GPU-bb, 1, 81559, 0, Yes\n")
            .unwrap()
            .fault
            .unwrap()
            .contains("remapped")
    );
    assert_eq!(read("No devices were found\n"), None);
}

fn add_kfd_node(root: &Path, number: u32, target: u32, unique_id: u64) {
    let (node, simds) = (
        format!("sys/class/kfd/kfd/topology/nodes/{number}"),
        if target == 0 { 0 } else { 80 },
    );
    let properties = format!(
        "cpu_cores_count 0\nsimd_count {simds}\nwave_front_size 64\ngfx_target_version {target}\nvendor_id 4098\n\
         device_id 29858\ndrm_render_minor {}\nlocal_mem_size 0\nunique_id {unique_id}\n",
        128 + number
    );
    write(root, &format!("{node}/properties"), &properties);
    write(
        root,
        &format!("{node}/mem_banks/0/properties"),
        "heap_type 1\nsize_in_bytes 68702699520\nflags 0\n",
    );
}

#[tokio::test]
async fn amd_gpus_are_counted_as_rocm_counts_them_and_probed_through_their_files() {
    let card = "sys/class/drm/renderD130/device";
    let root = tree(&[
        ("dev/kfd", ""),
        (&format!("{card}/product_name"), "AMD Instinct MI210\n"),
    ]);
    let root = root.path();
    for (number, target, id) in [
        (0, 0, 0),
        (2, 90010, u64::MAX),
        (9, 90402, 7),
        (10, 90402, 7),
        (11, 110501, 0),
    ] {
        add_kfd_node(root, number, target, id);
    }
    fs::create_dir(root.join("sys/class/kfd/kfd/topology/nodes/3")).unwrap();
    let mut found = Inventory::default();
    amd::detect(root, &mut found);
    let expected = [
        "amd0 gfx90a GPU-ffffffffffffffff",
        "amd1 gfx942 1",
        "amd2 gfx942 2",
        "amd3 gfx1151 3",
    ];
    assert_eq!(
        lines(&found),
        expected.map(|line| format!("{line} 65520 MiB"))
    );
    let first = &found.devices[0];
    assert_eq!(first.gpu.product.as_deref(), Some("AMD Instinct MI210"));
    assert_eq!(
        first.nodes,
        ["dev/kfd", "dev/dri/renderD130"].map(|node| root.join(node))
    );

    write(
        root,
        &format!("{card}/ras/umc_err_count"),
        "ue: 1\nce: 40\n",
    );
    write(root, &format!("{card}/mem_info_vram_used"), "11534336\n");
    write(
        root,
        &format!("{card}/mem_info_vram_total"),
        "68702699520\n",
    );
    assert_eq!(
        found.read(first).await,
        Reading {
            fault: None,
            ecc_errors: 1,
            memory_mib: Some((11, 65520))
        }
    );
    fs::remove_dir_all(root.join("sys/class/kfd/kfd/topology/nodes/2")).unwrap();
    assert_eq!(
        found.read(first).await,
        Reading::faulty("the driver no longer lists it")
    );
}

#[test]
fn intel_gpus_are_known_by_their_pci_id_or_their_ip_version() {
    let root = tree(&[
        ("renderD128/device/device", "0x56a0\n"),
        ("renderD129/device/device", "0xe2ff\n"),
    ]);
    let renders = ["renderD128", "renderD129"].map(|name| root.path().join(name));
    let detect = |sycl_ls| {
        let mut found = Inventory::default();
        intel::add(root.path(), &renders, sycl_ls, &mut found);
        found
    };
    let found = detect(
        "[level_zero:gpu][level_zero:0] Intel(R) oneAPI Unified Runtime over Level-Zero, Intel(R) Arc(TM) A770 Graphics 12.55.8 [1.6.33276]\n\
         [level_zero:gpu][level_zero:1] Intel(R) oneAPI Unified Runtime over Level-Zero, Intel(R) Arc(TM) B580 Graphics 20.1.0 [1.6.33276]\n\
         [opencl:gpu][opencl:0] Intel(R) OpenCL Graphics, Intel(R) Arc(TM) A770 Graphics OpenCL 3.0 NEO  [25.13.33276]\n",
    );
    assert_eq!(
        lines(&found),
        ["intel0 acm_g10 0 ? MiB", "intel1 bmg_g21 1 ? MiB"]
    );
    assert_eq!(
        found.devices[1].gpu.product.as_deref(),
        Some("Intel Arc B580 Graphics")
    );
    let without_tool = detect("");
    assert_eq!(without_tool.devices.len(), 1);
    assert!(without_tool.problems[0].what.contains("0xe2ff"));
}

#[tokio::test]
async fn toolkits_are_found_once_each_in_all_their_layouts() {
    let root = tree(&[
        ("usr/local/cuda-10.2/version.txt", "CUDA Version 10.2.89\n"),
        (
            "usr/local/cuda-11.8/version.json",
            r#"{"cuda": {"name": "CUDA SDK", "version": "11.8.20220929"}}"#,
        ),
        (
            "usr/local/cuda-13.3/version.json",
            "\u{feff}{\"cuda\": {\"version\": \"13.3.1\"}}\r\n",
        ),
        ("usr/local/cuda-broken/version.json", "{"),
        ("opt/rocm-6.4.1/.info/version", "6.4.1-83\n"),
        ("opt/rocm/core-10.1/.info/version", "10.1.0\n"),
        ("opt/intel/oneapi/compiler/2023.2.0/linux/bin/icpx", ""),
        ("opt/intel/oneapi/compiler/2025.1/bin/icpx", ""),
    ]);
    std::os::unix::fs::symlink("cuda-13.3", root.path().join("usr/local/cuda")).unwrap();
    let found = toolkits::find(root.path()).await;
    let names: Vec<String> = found
        .iter()
        .map(|kit| format!("{}-{}", kit.vendor.toolkit_name(), kit.version))
        .collect();
    let expected = [
        "cuda-10.2",
        "cuda-11.8",
        "cuda-13.3.1",
        "rocm-6.4.1",
        "rocm-10.1.0",
        "oneapi-2023.2.0",
        "oneapi-2025.1",
    ];
    assert_eq!(names, expected);
    assert!(found[5].root.as_ref().unwrap().ends_with("2023.2.0/linux"));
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
