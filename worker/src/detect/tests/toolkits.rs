use super::*;
use crate::detect::toolkits;

async fn find(root: &Path) -> Inventory {
    let mut found = Inventory::empty(System::at(root));
    found.toolkits = toolkits::find(&System::at(root), &mut found.problems).await;
    found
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
    for folder in ["cuda-10.2", "cuda-11.8", "cuda-13.3"] {
        write(root.path(), &format!("usr/local/{folder}/bin/nvcc"), "");
    }
    for folder in ["rocm-6.4.1", "rocm/core-10.1"] {
        write(root.path(), &format!("opt/{folder}/bin/hipcc"), "");
    }
    std::os::unix::fs::symlink("cuda-13.3", root.path().join("usr/local/cuda")).unwrap();
    let found = find(root.path()).await.toolkits;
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
async fn a_toolkit_without_its_compiler_is_named_and_not_offered() {
    let root = tree(&[
        ("opt/rocm/.info/version", "6.4.1-83\n"),
        ("opt/rocm/bin/amd-smi", ""),
        (
            "usr/local/cuda/version.json",
            r#"{"cuda": {"version": "12.8.1"}}"#,
        ),
    ]);
    let found = find(root.path()).await;
    assert_eq!(found.toolkits, []);
    let problems = problems(&found);
    assert!(
        problems.contains("no bin/hipcc") && problems.contains("no bin/nvcc"),
        "{problems}"
    );
}

#[tokio::test]
async fn rocm_from_pip_has_its_packages_version_and_folder() {
    let packages = "opt/rocm-venv/lib/python3.12/site-packages";
    let root = tree(&[
        ("opt/rocm-venv/bin/hipcc", ""),
        (
            "opt/rocm-venv/bin/hipconfig",
            "#!/bin/sh\necho 7.15.26000-0\n",
        ),
        (
            &format!("{packages}/rocm_sdk_core-10.0.0.dist-info/METADATA"),
            "",
        ),
        (&format!("{packages}/_rocm_sdk_core/bin/hipcc"), ""),
    ]);
    let toolkit = find(root.path()).await.toolkits.remove(0);
    assert_eq!(toolkit.version.as_str(), "10.0.0");
    assert_eq!(
        toolkit.root,
        Some(root.path().join(packages).join("_rocm_sdk_core"))
    );
}
