use std::collections::BTreeSet;

use super::*;

fn version(text: &str) -> Version {
    text.parse().unwrap()
}

#[test]
fn every_spelling_gives_one_name() {
    let name = |spelling| parse(spelling).map(|(_, name)| name);
    for spelling in [
        "8.0",
        "80",
        "sm80",
        "SM_80",
        "compute_80",
        "80-real",
        "80-virtual",
        "8.0+PTX",
        "cc80",
    ] {
        assert_eq!(name(spelling).as_deref(), Some("sm_80"), "{spelling}");
    }
    assert_eq!(name("9.0a").as_deref(), Some("sm_90a"));
    assert_eq!(name("12.0f").as_deref(), Some("sm_120f"));
    assert_eq!(
        name("GFX90A:xnack+:sramecc-").as_deref(),
        Some("gfx90a:sramecc-:xnack+")
    );
    assert_eq!(name("intel_gpu_PVC").as_deref(), Some("pvc"));
    for spelling in [
        "",
        "8",
        "8.10",
        "h100",
        "sm_",
        "gfx",
        "gfx90z",
        "gfx90a:xnack",
        "gfx90a:xnack+:xnack-",
        "é.0",
    ] {
        assert_eq!(name(spelling), None, "{spelling}");
    }
}

#[test]
fn a_chip_is_the_hardware_that_a_name_runs_on() {
    let chips = [
        "sm_90a",
        "gfx90a:xnack+",
        "sm_101",
        "sm_130",
        "dg2_g10",
        "nvl_s",
    ]
    .map(|arch| chip(Vendor::Intel, arch));
    assert_eq!(
        chips,
        ["sm_90", "gfx90a", "sm_110", "sm_130", "acm_g10", "nvl_s"]
    );
}

#[test]
fn compilers_bound_nvidia_and_nobody_else() {
    assert!(compiles("sm_90", &version("11.8")) && !compiles("sm_90a", &version("11.8")));
    assert!(compiles("sm_70", &version("12.9.1")) && !compiles("sm_70", &version("13.0")));
    assert!(compiles("sm_100", &version("12.10")) && !compiles("sm_100f", &version("12.8")));
    assert!(compiles("sm_107", &version("14.0")) && !compiles("sm_70", &version("14.0")));
    assert!(compiles("gfx950", &version("5.0")) && compiles("cri", &version("2021.1")));
}

#[test]
fn devices_are_known_by_name_and_number() {
    assert_eq!(product_tags("NVIDIA H100 80GB HBM3"), ["h100"]);
    assert_eq!(product_tags("NVIDIA GeForce RTX 4090"), ["rtx4090"]);
    assert_eq!(product_tags("NVIDIA A100-SXM4-40GB"), ["a100"]);
    assert_eq!(find_product("mi300").unwrap().1.name, "gfx942");
    assert_eq!(find_pci_id(Vendor::Amd, 0x74a1).unwrap().name, "gfx942");
    assert_eq!(find_ip_version(&version("20.1.0")).unwrap().name, "bmg_g21");
}

#[test]
fn binaries_run_on_the_first_driver_of_their_major_release() {
    let minimum = |toolkit| {
        min_driver(Vendor::Nvidia, &version(toolkit))
            .unwrap()
            .to_string()
    };
    assert_eq!(
        ["10.2", "11.8", "12.8.1", "14.0"].map(minimum),
        ["440.33", "450.80.02", "525", "580"]
    );
    assert_eq!(min_driver(Vendor::Amd, &version("6.4")), None);
}

#[test]
fn every_id_in_the_vendors_lists_means_one_architecture() {
    for (vendor, listed) in [(Vendor::Amd, 41), (Vendor::Intel, 174)] {
        let entries = architectures().filter(|entry| entry.vendor == vendor);
        let ids = Vec::from_iter(entries.flat_map(|entry| &entry.pci_ids));
        assert_eq!(ids.len(), listed, "{vendor}");
        assert_eq!(BTreeSet::from_iter(ids).len(), listed, "{vendor}");
    }
    for (vendor, id, arch) in [
        (Vendor::Amd, 0x74b9, "gfx942"),
        (Vendor::Amd, 0x75b3, "gfx950"),
        (Vendor::Amd, 0x7448, "gfx1100"),
        (Vendor::Intel, 0x0bd5, "pvc"),
        (Vendor::Intel, 0xe20b, "bmg_g21"),
        (Vendor::Intel, 0x56c1, "acm_g11"),
        (Vendor::Intel, 0x6750, "cri"),
    ] {
        assert_eq!(find_pci_id(vendor, id).unwrap().name, arch);
    }
    for name in ["rkl", "adl_s", "adl_p", "adl_n", "nvl_s", "nvl_u", "nvl_p"] {
        assert_eq!(find(name).unwrap().vendor, Vendor::Intel);
    }
    assert_eq!(find_ip_version(&version("12.10.0")).unwrap().name, "dg1");
    let preview = release(Vendor::Amd, &version("7.11.0")).unwrap();
    assert_eq!(preview.version, version("7.11"));
}

#[test]
fn the_data_is_consistent() {
    let mut names = BTreeSet::new();
    for entry in architectures() {
        assert!(names.insert(&entry.name), "{} is listed twice", entry.name);
        assert_eq!(parse(&entry.name), Some((entry.vendor, entry.name.clone())));
        let of_suffixes = entry.suffixes.values().flat_map(|suffix| &suffix.has);
        for name in entry
            .has
            .iter()
            .chain(entry.later_ptx.keys())
            .chain(of_suffixes)
        {
            assert!(
                capabilities(entry.vendor)
                    .iter()
                    .any(|known| known.name == *name),
                "{name} is not defined"
            );
        }
    }
    for vendor in Vendor::ALL {
        assert!(toolkits(vendor).is_sorted_by_key(|toolkit| &toolkit.version));
    }
}

#[test]
fn architectures_sort_by_vendor_and_generation_with_unknown_ones_last() {
    let nvidia = Some(Vendor::Nvidia);
    let sorted = [
        (nvidia, Some("sm_90")),
        (nvidia, Some("sm_90a")),
        (nvidia, Some("sm_100")),
        (nvidia, Some("sm_19")),
        (nvidia, None),
        (Some(Vendor::Amd), Some("gfx90a:xnack+")),
        (Some(Vendor::Amd), Some("gfx942")),
        (None, Some("any")),
        (None, None),
    ];
    assert!(
        sorted
            .map(|(vendor, arch)| arch_order(vendor, arch))
            .is_sorted_by(|earlier, later| earlier < later)
    );
}

#[test]
fn a_family_target_runs_on_its_members_and_nothing_else_does() {
    assert_eq!(other_chips(Vendor::Nvidia, "sm_100f"), ["sm_103", "sm_107"]);
    assert_eq!(other_chips(Vendor::Nvidia, "sm_120f"), ["sm_121"]);
    for alone in ["sm_100", "sm_100a", "sm_101f", "sm_121f", "sm_80"] {
        assert_eq!(other_chips(Vendor::Nvidia, alone), [""; 0], "{alone}");
    }
    assert!(runs_on(Vendor::Amd, "gfx9-4-generic:xnack-", "gfx950"));
    assert!(
        !runs_on(Vendor::Amd, "gfx9-generic", "gfx90a")
            && !runs_on(Vendor::Nvidia, "sm_103f", "sm_100")
    );
    for member in architectures().flat_map(|entry| &entry.members) {
        assert_eq!(find(member).map(|entry| &entry.name), Some(member));
    }
}
