//! Apple's GPU, which is part of a Mac's chip, and Xcode, which compiles for it.

use weft_pipelines::{Vendor, Version};

use super::{Device, InstalledToolkit, Inventory, Problem, System};

pub(super) async fn detect(system: &System, found: &mut Inventory) {
    if !system.exists(system.path("System/Library/Frameworks/Metal.framework")) {
        return;
    }
    found.toolkits.extend(xcodes(system));
    let answer = system
        .ask(
            system.path("usr/sbin/sysctl"),
            &["-n", "machdep.cpu.brand_string", "hw.memsize"],
        )
        .await;
    let answer = answer.map(|answer| answer.stdout).unwrap_or_default();
    let mut lines = answer.lines().map(str::trim);
    // "Apple M2 Max". A Mac with Intel's processor has no GPU that Weft knows.
    let Some(product) = lines
        .next()
        .filter(|product| product.starts_with("Apple M"))
    else {
        return;
    };
    if product.contains("(Virtual)") {
        let what = format!(
            "the GPU of {product} is left out, as a virtual machine's lacks much of what the chip can do"
        );
        return found.problems.push(Problem::new(
            what,
            "to offer it all the same, declare it with --gpu",
            false,
        ));
    }
    let chip = product.split(' ').nth(1).unwrap_or_default().to_lowercase();
    let mut device = Device::new(Vendor::Apple, &chip, "0");
    device.gpu.product = Some(product.to_owned());
    // It shares the machine's memory.
    device.gpu.memory_mib = lines
        .next()
        .and_then(|bytes| bytes.parse::<u64>().ok())
        .map(|bytes| bytes >> 20);
    found.devices.push(device);
}

/// Each has its folder `Developer` for a root.
fn xcodes(system: &System) -> Vec<InstalledToolkit> {
    let apps = system
        .entries(system.path("Applications"), "Xcode")
        .into_iter();
    let installed = apps.filter_map(|app| {
        let root = Some(app.join("Contents/Developer")).filter(|root| system.exists(root))?;
        Some(InstalledToolkit {
            vendor: Vendor::Apple,
            version: version_in(&system.text(app.join("Contents/version.plist"))?)?,
            root: Some(root),
        })
    });
    installed.collect()
}

fn version_in(property_list: &str) -> Option<Version> {
    let after_key = property_list
        .split_once("<key>CFBundleShortVersionString</key>")?
        .1;
    after_key
        .trim_start()
        .strip_prefix("<string>")?
        .split_once('<')?
        .0
        .parse()
        .ok()
}
