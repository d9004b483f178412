//! Drivers and their tools may print anything when they are sick.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Capture, Inventory, System, nvidia, smi};

const NUMBER: &str = "[0-9]{1,3}|[0-9]{1,2}\\.[0-9]|4294967295|4294967295\\.9|18446744073709551615";

fn smi_output() -> impl Strategy<Value = String> {
    let field = prop_oneof![4 => NUMBER, 2 => "GPU-a|Enabled|Yes|\\[N/A\\]|\\[GPU is lost\\]", 1 => "(?s:.){0,4}"];
    let line = prop::collection::vec(field, 0..10).prop_map(|fields| fields.join(", ") + "\n");
    prop::collection::vec(line, 0..6).prop_map(|lines| lines.concat())
}

fn detect(mut capture: Value) -> Inventory {
    capture["format"] = 1.into();
    let system = System::replaying(Capture::parse(&capture.to_string()).unwrap());
    futures::executor::block_on(Inventory::detect(system))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn nvidia_smi_gives_at_most_a_gpu_a_line(
        text in smi_output(),
        listing in r"(GPU 0: |\n  MIG |1g\.|[0-9]{1,11}|gb| \(UUID: |GPU-a|\)|(?s:.)){0,12}",
    ) {
        for fields in smi::CARD_FIELDS {
            let (mut cards, mut found) = (smi::parse_cards(&text, fields), detect(json!({})));
            smi::add_slices(&mut cards, &listing);
            nvidia::add(&found.system.clone(), cards, &mut found);
            prop_assert!(found.devices.len() <= text.lines().chain(listing.lines()).count());
        }
        for fields in smi::HEALTH_FIELDS {
            prop_assert!(smi::parse_status(&text, fields, "GPU-a").is_none() || text.contains("GPU-a"));
        }
    }

    #[test]
    fn an_intel_card_is_a_gpu_or_a_problem(
        id in "(0x)?(56a0|[0-9a-f]{0,5}|(?s:.))",
        listing in r"(\[level_zero:gpu\]|, | \[|12\.55\.8| |\n|(?s:.)){0,10}",
    ) {
        let found = detect(json!({
            "files": {
                "/sys/class/drm/renderD128/device/vendor": "0x8086",
                "/sys/class/drm/renderD128/device/device": id,
                "/dev/dri/renderD128": null,
            },
            "commands": {"sycl-ls": {"stdout": listing}},
        }));
        prop_assert_eq!(found.devices.len() + found.problems.len(), 1);
    }

    #[test]
    fn an_amd_node_is_at_most_one_gpu(
        text in r"((simd_count|gfx_target_version|device_id|unique_id|drm_render_minor|location_id|domain|(?s:.)) [0-9]{0,21}\n){0,8}",
    ) {
        let found = detect(json!({"files": {"/sys/class/kfd/kfd/topology/nodes/1/properties": text, "/dev/dri/renderD0": null}}));
        prop_assert!(found.devices.len() <= 1 && found.devices.iter().all(|device| device.gpu.arch.starts_with("gfx")));
    }

    #[test]
    fn a_toolkits_version_is_how_its_file_starts(text in r"([0-9]{1,7}|\.|-|(?s:.)){0,8}") {
        let found = detect(json!({"files": {"/opt/rocm/.info/version": text, "/opt/rocm/bin/hipcc": null}})).toolkits;
        prop_assert!(found.iter().all(|toolkit| text.trim().starts_with(toolkit.version.as_str())));
    }
}
