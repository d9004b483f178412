//! A real container engine, apart from the machine's own.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::write;
use crate::harness::*;

/// Podman with a store of its own, which holds the image `localhost/tiny`: BusyBox alone.
pub(super) struct Podman {
    settings: [(&'static str, PathBuf); 2],
}

impl Podman {
    pub(super) fn set_up(folder: &Path) -> Option<Self> {
        let (busybox, _, _) = (require("busybox")?, require("podman")?, require("runc")?);
        let place = folder.display();
        let settings = [
            ("CONTAINERS_CONF", folder.join("engine.conf")),
            ("CONTAINERS_STORAGE_CONF", folder.join("store.conf")),
        ];
        let containers = "[containers]\nnetns = 'none'\ndefault_ulimits = ['nofile=1024:1024', 'nproc=4096:4096']";
        let engine =
            "[engine]\nruntime = 'runc'\ncgroup_manager = 'cgroupfs'\nevents_logger = 'none'";
        write(
            &settings[0].1,
            &format!("{containers}\n{engine}\ntmp_dir = '{place}/tmp'\n"),
        );
        write(
            &settings[1].1,
            &format!(
                "[storage]\ndriver = 'vfs'\ngraphroot = '{place}/store'\nrunroot = '{place}/run'\n"
            ),
        );
        let make = r#"mkdir -p root/bin && cp "$0" root/bin && for name in $("$0" --list); do
            [ "$name" = busybox ] || ln -s busybox "root/bin/$name"; done
            for library in $(ldd "$0" 2>/dev/null | grep -o '/[^ ]*'); do cp --parents "$library" root; done
            tar -C root -cf root.tar . && podman import -q root.tar localhost/tiny"#;
        let made = Command::new("sh")
            .args(["-c", make])
            .arg(busybox)
            .envs(settings.clone())
            .current_dir(folder)
            .output();
        assert!(made.as_ref().unwrap().status.success(), "{made:?}");
        Some(Self { settings })
    }

    pub(super) fn for_worker(&self, worker: Cli) -> Cli {
        self.settings
            .iter()
            .fold(worker, |worker, (name, file)| worker.env(name, file))
    }

    pub(super) fn run(&self, arguments: &[&str]) -> String {
        let output = Command::new("podman")
            .args(arguments)
            .envs(self.settings.clone())
            .output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    }

    pub(super) fn containers(&self) -> usize {
        self.run(&["ps", "--all", "--quiet"]).lines().count()
    }
}

impl Drop for Podman {
    fn drop(&mut self) {
        self.run(&["rm", "--all", "--force"]);
    }
}
