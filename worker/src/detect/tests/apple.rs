use super::*;

async fn on_mac(chip: &str) -> Inventory {
    let root = tree(&[
        ("System/Library/Frameworks/Metal.framework/Metal", ""),
        (
            "usr/sbin/sysctl",
            &format!("#!/bin/sh\necho '{chip}'; echo 34359738368"),
        ),
        ("Applications/Xcode.app/Contents/Developer/usr", ""),
        (
            "Applications/Xcode.app/Contents/version.plist",
            "<dict>\n\t<key>CFBundleShortVersionString</key>\n\t<string>16.2</string>\n</dict>",
        ),
    ]);
    Inventory::detect(System::at(root.path())).await
}

#[tokio::test]
async fn a_macs_gpu_is_its_chips_unless_that_is_virtual_or_intels() {
    let found = on_mac("Apple M2 Max").await;
    assert_eq!(lines(&found), ["apple0 m2 0 32768 MiB"]);
    assert_eq!(found.toolkits[0].version.as_str(), "16.2");

    let found = on_mac("Apple M1 (Virtual)").await;
    assert!(found.devices.is_empty() && problems(&found).contains("virtual machine"));
    assert!(on_mac("Intel(R) Core(TM) i9").await.devices.is_empty());
}
