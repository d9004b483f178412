use super::*;
use crate::detect::{Reading, amd};

/// `location` is the PCI address, with a partition's number in its last three bits. The render node is 128 more than
/// `number`.
fn add_node(root: &Path, number: u32, target: u32, unique_id: u64, location: u32) {
    let (node, minor) = (
        format!("sys/class/kfd/kfd/topology/nodes/{number}"),
        128 + number,
    );
    let simds = if target == 0 { 0 } else { 80 };
    let properties = format!(
        "cpu_cores_count 0\nsimd_count {simds}\nwave_front_size 64\ngfx_target_version {target}\nvendor_id 4098\n\
         device_id 29858\nlocation_id {location}\ndomain 0\ndrm_render_minor {minor}\nlocal_mem_size 0\nunique_id {unique_id}\n",
    );
    write(root, &format!("{node}/properties"), &properties);
    let bank = "heap_type 1\nsize_in_bytes 68702699520\nflags 0\n";
    write(root, &format!("{node}/mem_banks/0/properties"), bank);
    write(root, &format!("dev/dri/renderD{minor}"), "");
    write(root, "dev/kfd", "");
}

fn add_card(root: &Path, folder: &str, files: &[(&str, &str)]) {
    let usual = [
        ("vendor", "0x1002\n"),
        ("mem_info_vram_total", "68702699520\n"),
    ];
    for (name, text) in usual.iter().chain(files) {
        write(root, &format!("{folder}/{name}"), text);
    }
}

fn detect(root: &Path) -> Inventory {
    let mut found = Inventory::empty(System::at(root));
    amd::detect(&System::at(root), &mut found);
    found
}

#[tokio::test]
async fn amd_gpus_are_counted_as_rocm_counts_them_and_probed_through_their_files() {
    let root = tree(&[]);
    let root = root.path();
    for (number, target, id, location) in [
        (0, 0, 0, 0),
        (2, 90010, u64::MAX, 256),
        (9, 90402, 7, 512),
        (10, 90402, 7, 513),
        (11, 110501, 0, 768),
    ] {
        add_node(root, number, target, id, location);
    }
    let files = [
        ("product_name", "AMD Instinct MI210\n"),
        ("ras/umc_err_count", "ue: 1\nce: 40\n"),
        ("mem_info_vram_used", "11534336\n"),
    ];
    add_card(root, "sys/class/drm/renderD130/device", &files);
    fs::create_dir(root.join("sys/class/kfd/kfd/topology/nodes/3")).unwrap();
    let found = detect(root);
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
    assert!(problems(&found).contains("topology/nodes/3"));
    let first = &found.devices[0];
    assert_eq!(first.gpu.product.as_deref(), Some("AMD Instinct MI210"));
    assert_eq!(
        first.nodes,
        ["dev/kfd", "dev/dri/renderD130"].map(|node| root.join(node))
    );
    let reading = Reading {
        fault: None,
        ecc_errors: 1,
        memory_mib: Some((11, 65520)),
    };
    assert_eq!(found.read(first).await, reading);
    fs::remove_dir_all(root.join("sys/class/kfd/kfd/topology/nodes/2")).unwrap();
    assert_eq!(
        found.read(first).await,
        Reading::faulty("the driver no longer lists it")
    );
}

#[tokio::test]
async fn every_partition_has_its_cards_product_and_errors_and_none_has_its_memory() {
    let root = tree(&[]);
    let root = root.path();
    for (number, location) in [(0, 0x500), (1, 0x501), (2, 0x2700), (3, 0x2701)] {
        add_node(root, number, 90402, u64::from(location >> 8), location);
    }
    let busy = [
        ("product_name", "AMD Instinct MI300X\n"),
        ("mem_info_vram_used", "64424509440\n"),
    ];
    add_card(root, "sys/class/drm/renderD128/device", &busy);
    add_card(
        root,
        "sys/class/drm/renderD130/device",
        &[busy[0], ("ras/aca_umc", "ue: 3\nce: 0\nde: 0\n")],
    );
    let found = detect(root);
    for (device, ecc_errors) in found.devices.iter().zip([0, 0, 3, 3]) {
        assert_eq!(device.gpu.product.as_deref(), Some("AMD Instinct MI300X"));
        assert_eq!(
            found.read(device).await,
            Reading {
                ecc_errors,
                ..Reading::default()
            }
        );
    }
    assert_eq!(found.devices.len(), 4);
}

#[tokio::test]
async fn a_partition_whose_siblings_a_cgroup_hides_finds_its_card_on_the_bus() {
    let root = tree(&[]);
    add_node(root.path(), 5, 90402, 9, 0x2703);
    let files = [
        ("current_compute_partition", "CPX\n"),
        ("mem_info_vram_used", "64424509440\n"),
        ("ras/aca_umc", "ue: 2\n"),
    ];
    add_card(root.path(), "sys/bus/pci/devices/0000:27:00.0", &files);
    let found = detect(root.path());
    assert_eq!(
        found.read(&found.devices[0]).await,
        Reading {
            ecc_errors: 2,
            ..Reading::default()
        }
    );
}

#[tokio::test]
async fn only_a_gpu_whose_render_node_opens_is_offered() {
    let root = tree(&[]);
    let root = root.path();
    for number in 0..3 {
        add_node(root, number, 90010, 0, 256 * (number + 1));
    }
    fs::remove_file(root.join("dev/dri/renderD128")).unwrap();
    let found = detect(root);
    assert_eq!(
        lines(&found),
        ["amd0 gfx90a 0 65520 MiB", "amd1 gfx90a 1 65520 MiB"]
    );
    assert!(problems(&found).contains("renderD128"));
    fs::remove_file(root.join("dev/dri/renderD129")).unwrap();
    assert!(
        found
            .read(&found.devices[0])
            .await
            .fault
            .unwrap()
            .contains("renderD129")
    );
}
