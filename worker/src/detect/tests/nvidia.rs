use super::*;
use crate::detect::{Probe, Reading, nvidia, smi};

fn from_smi(root: &Path, fields: usize, query: &str, listing: &str) -> Inventory {
    let (mut cards, mut found) = (
        smi::parse_cards(query, smi::CARD_FIELDS[fields]),
        Inventory::empty(System::at(root)),
    );
    smi::add_slices(&mut cards, listing);
    nvidia::add(&System::at(root), cards, &mut found);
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
    assert_eq!(
        [chosen("0"), chosen("GPU-aa")],
        [[true, true, false]; 2],
        "a card stands for its slices"
    );
    let slices = Vec::from_iter(
        found
            .devices
            .iter()
            .map(|it| it.gpu.is_slice() && it.shares_memory),
    );
    assert_eq!(slices, [true, true, false]);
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
    let mut found = Inventory::empty(System::at(root.path()));
    nvidia::add(
        &System::at(root.path()),
        vec![nvidia::Card::default()],
        &mut found,
    );
    assert_eq!(lines(&found), ["nvidia0 sm_72 0 62827 MiB"]);
}

#[test]
fn a_cards_health_is_read_from_its_own_row() {
    let read = |text| {
        smi::parse_status(text, smi::HEALTH_FIELDS[0], "GPU-bb").map(nvidia::Status::reading)
    };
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
    let fault = |text| read(text).unwrap().fault;
    assert_eq!(fault("GPU-bb, 1, 81559, 0, No, Completed, None\n"), None);
    assert!(
        fault("GPU-bb, 1, 81559, 0, No, In Progress, None\n")
            .unwrap()
            .contains("nvidia-fabricmanager")
    );
    assert!(
        fault("GPU-bb, 1, 81559, 0, No, [N/A], Reset\n")
            .unwrap()
            .contains("`Reset`")
    );
}

#[test]
fn a_thor_is_known_by_the_device_tree_and_a_discrete_card_beside_it_is_not_one() {
    let root = tree(&[(
        "proc/device-tree/compatible",
        "nvidia,p3971-0089\0nvidia,tegra264\0",
    )]);
    let query = "0, GPU-aa, NVIDIA Thor, 11.0, [N/A], 580.00, 00000000:01:00.0, [N/A]\n\
                 1, GPU-bb, NVIDIA RTX A6000, 8.6, 49140, 580.00, 00000005:01:00.0, [N/A]\n";
    let found = from_smi(root.path(), 0, query, "");
    assert_eq!(
        Vec::from_iter(found.devices.iter().map(|it| it.is_tegra)),
        [true, false]
    );
}

#[test]
fn memory_that_the_system_manages_is_not_a_stray_processs() {
    let query = "0, GPU-aa, NVIDIA GH200 480GB, 9.0, 97871, 580.65.06, 00000009:01:00.0, Disabled\n\
                 1, GPU-bb, NVIDIA H200, 9.0, 143771, 580.65.06, 00000000:19:00.0, Disabled\n";
    let found = from_smi(tree(&[]).path(), 0, query, "");
    assert_eq!(
        Vec::from_iter(found.devices.iter().map(|it| it.shares_memory)),
        [true, false]
    );
}
