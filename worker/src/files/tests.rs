use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;
use weft_pipelines::glob::FileFilter;
use weft_pipelines::{Cell, Spec};

use super::inputs::{BuiltFrom, Inputs};
use super::paths::Reach;
use super::{Layout, Place, Storage, artifacts, caches, unpacking};
use crate::HostConfig;
use crate::job::Fault;

/// A folder with two workspaces, `from` and `to`, in the first of which a script has run.
struct Pair(TempDir);

impl Pair {
    fn after(script: &str) -> Self {
        let pair = Self(TempDir::new().unwrap());
        ["from", "to"]
            .iter()
            .for_each(|name| fs::create_dir(pair.0.path().join(name)).unwrap());
        assert!(
            Command::new("sh")
                .args(["-ec", script])
                .current_dir(pair.at("from"))
                .status()
                .unwrap()
                .success()
        );
        pair
    }

    fn at(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    /// Gives a cache to a job in that workspace, and returns the job's inputs.
    fn restore(&self, cache: caches::Cache, workspace: &str) -> Result<Inputs, Fault> {
        let workspace = self.at(workspace);
        let mut inputs = Inputs::read(&workspace, &Default::default())?;
        let storage = storage(&self.at("data"), HostConfig::default());
        let mut caches = [cache];
        let aside = self.at("aside");
        caches::take(&mut caches, &storage, Place::at(&workspace), &aside)?;
        caches::restore(&caches, &workspace, &mut inputs)?;
        super::remove(&aside)?;
        inputs.stamp_again(&workspace);
        Ok(inputs)
    }

    fn pack(&self, reach: Reach, patterns: &[&str]) -> Result<Option<artifacts::Packed>, Fault> {
        let artifacts = patterns.iter().map(ToString::to_string).collect();
        let spec = Spec {
            artifacts,
            repeatable: true,
            ..Spec::default()
        };
        artifacts::pack(
            Place::at(&self.at("from")),
            &spec,
            reach,
            true,
            &self.at("archive"),
        )
    }

    fn unpack(&self, filter: Option<&FileFilter>) -> std::io::Result<bool> {
        unpacking::unpack(
            &self.at("archive"),
            Place::at(&self.at("to")),
            filter,
            &mut Default::default(),
        )
    }

    /// The files and links that arrive, or whose fault it was that none did.
    fn hand_over(&self, patterns: &[&str]) -> Result<Vec<String>, String> {
        self.hand_over_with(Reach::Workspace, patterns)
    }

    fn hand_over_with(&self, reach: Reach, patterns: &[&str]) -> Result<Vec<String>, String> {
        match self.pack(reach, patterns) {
            Err(Fault::Job(why)) => return Err(why),
            packed => assert!(packed.unwrap().is_some()),
        }
        self.unpack(None).unwrap();
        let all = walkdir::WalkDir::new(self.at("to"))
            .sort_by_file_name()
            .into_iter()
            .map(Result::unwrap);
        let files = all.filter(|entry| !entry.file_type().is_dir());
        Ok(files
            .map(|entry| {
                entry
                    .path()
                    .strip_prefix(self.at("to"))
                    .unwrap()
                    .display()
                    .to_string()
            })
            .collect())
    }
}

#[test]
fn artifacts_keep_their_modes_times_and_links() {
    let long = "n".repeat(150);
    let pair = Pair::after(&format!(
        "mkdir -p out/empty; cd out; echo x > tool; chmod 4750 tool; touch -d 2020-01-02 tool; ln tool twin; mkfifo pipe
         ln -s tool near; ln -s \"$PWD/tool\" far; ln -s missing dangling; touch {long}; ln -s {long} to-long; chmod 750 ."
    ));
    assert_eq!(pair.hand_over(&["./out/"]).unwrap().len(), 7);
    let [made, tool, twin, out] = ["from/out/tool", "to/out/tool", "to/out/twin", "to/out"]
        .map(|name| pair.at(name).metadata().unwrap());
    assert_eq!(
        (tool.mode() & 0o7777, out.mode() & 0o7777, tool.mtime()),
        (0o750, 0o750, made.mtime())
    );
    assert_eq!(tool.ino(), twin.ino());
    let targets = ["near", "far", "dangling", "to-long"]
        .map(|name| pair.at("to/out").join(name).read_link().unwrap());
    assert_eq!(
        targets,
        ["tool", "tool", "missing", &long].map(PathBuf::from)
    );
    assert!(pair.at("to/out/empty").is_dir());
}

#[test]
fn artifacts_are_named_by_paths_globs_and_exclusions() {
    let made = "mkdir -p dist b/obj .git; touch dist/a.whl dist/a.txt b/x b/obj/x.o top.log .git/HEAD; ln -s b latest";
    let arrive = |patterns| Pair::after(made).hand_over(patterns);
    assert_eq!(
        arrive(&["dist/*.whl", "*.log"]).unwrap(),
        ["dist/a.whl", "top.log"]
    );
    assert_eq!(arrive(&["b", "!b/obj/"]).unwrap(), ["b/x"]);
    assert_eq!(
        arrive(&[".", "!**/*.o", "!dist"]).unwrap(),
        ["b/x", "latest", "top.log"]
    );
    assert_eq!(arrive(&["latest/x"]).unwrap(), ["b/x", "latest"]);
    assert!(
        arrive(&["b", "dist/*.zip"])
            .unwrap_err()
            .contains("nothing at dist/*.zip")
    );
}

#[test]
fn no_artifact_comes_from_outside_the_workspace() {
    let pair = Pair::after(
        "touch ../outside; mkdir a b c; ln -s .. up; ln -s ../../outside a/link; ln -s ../up/absent b/link; ln -s loop c/loop",
    );
    for pattern in ["../outside", "/", "up", "up/outside", "up/*", "a", "b", "c"] {
        assert!(
            pair.hand_over(&[pattern])
                .unwrap_err()
                .contains("leads outside the workspace"),
            "{pattern}"
        );
    }
}

#[test]
fn a_link_brings_what_it_leads_to() {
    let made = "mkdir lib obj big; touch obj/k.so.1.2 obj/other big/a; ln -s ../obj/k.so.1.2 lib/k.so.1; ln -s k.so.1 lib/k.so
                ln -s ../big lib/folder";
    let arrive = |patterns| Pair::after(made).hand_over(patterns).unwrap();
    assert_eq!(
        arrive(&["lib/*.so"]),
        ["lib/k.so", "lib/k.so.1", "obj/k.so.1.2"]
    );
    assert_eq!(arrive(&["lib/f*"]), ["big/a", "lib/folder"]);
    assert_eq!(
        arrive(&["lib", "!obj"]),
        ["lib/folder", "lib/k.so", "lib/k.so.1"]
    );
}

#[test]
fn a_trusted_job_s_links_bring_its_products_from_outside_and_never_the_machine_s() {
    let made = "mkdir -p ../base/bin/sub ../data out; echo x > ../base/bin/a; touch ../data/huge; ln -s ../base/bin bazel-bin
                ln -s .. ../base/bin/sub/up; ln -s /bin/sh out/sh; ln -s /proc/self/environ out/env; ln -s ../../data out/data
                ln -s ../bazel-bin/a out/a; ln -s /proc/self proc";
    let pair = Pair::after(made);
    pair.hand_over_with(Reach::Machine, &["bazel-bin", "out"])
        .unwrap();
    let is_link = |name: &str| pair.at("to").join(name).is_symlink();
    assert_eq!(
        ["bazel-bin", "out/a", "out/sh", "out/env", "out/data"].map(is_link),
        [false, false, true, true, true]
    );
    assert_eq!(
        fs::read_to_string(pair.at("to/bazel-bin/sub/up/sub/up/a")).unwrap(),
        "x\n"
    );
    for pattern in ["../base", "proc", "proc/environ"] {
        assert!(
            pair.hand_over_with(Reach::Machine, &[pattern])
                .unwrap_err()
                .contains("leads outside"),
            "{pattern}"
        );
    }

    let in_container = Pair::after(made);
    assert!(
        in_container
            .hand_over_with(Reach::LinksOnly, &["bazel-bin"])
            .is_err()
    );
    in_container
        .hand_over_with(Reach::LinksOnly, &["out"])
        .unwrap();
    assert!(in_container.at("to/out/a").is_symlink());
}

#[test]
fn no_archive_writes_outside_the_workspace() {
    let pair = Pair::after(
        "mkdir -p out ../elsewhere; echo new | tee out/file > single; echo old > ../elsewhere/file",
    );
    symlink("../elsewhere", pair.at("to/out")).unwrap();
    symlink("../elsewhere/file", pair.at("to/single")).unwrap();
    pair.pack(Reach::Workspace, &["out/file"]).unwrap();
    assert!(
        pair.unpack(None)
            .unwrap_err()
            .to_string()
            .contains("outside")
    );
    assert_eq!(
        pair.hand_over(&["out", "single"]).unwrap(),
        ["out/file", "single"],
        "links in the way are replaced"
    );
    assert_eq!(
        fs::read_to_string(pair.at("elsewhere/file")).unwrap(),
        "old\n"
    );
}

#[test]
fn only_the_chosen_artifacts_arrive_even_if_one_is_a_second_name_of_another() {
    let pair =
        Pair::after("mkdir a bin; echo code > a/k; ln a/k bin/k; ln a/k bin/l; echo > log.txt");
    pair.pack(Reach::Workspace, &["a", "bin", "log.txt"])
        .unwrap();
    let only = |pattern: &str| {
        pair.unpack(Some(&FileFilter::new(&[pattern.to_owned()]).unwrap()))
            .unwrap()
    };
    assert!(!only("lib"));
    assert!(only("bin"));
    assert_eq!(fs::read_dir(pair.at("to")).unwrap().count(), 1);
    for name in ["to/bin/k", "to/bin/l"] {
        assert_eq!(fs::read_to_string(pair.at(name)).unwrap(), "code\n");
    }
}

#[test]
fn a_digest_covers_content_mode_and_target_and_not_time_or_a_path_that_is_corrected() {
    let usual =
        "mkdir out; cd out; echo 1 > file; ln -s file link; echo $PWD > test.cmake; mkdir folder";
    let digests = |change: &str| {
        let pair = Pair::after(&format!("{usual}; {change}"));
        pair.pack(Reach::Workspace, &["out"])
            .unwrap()
            .unwrap()
            .digests
            .unwrap()
    };
    let unchanged = digests(":");
    assert_eq!(digests("touch -d 2001-01-01 file"), unchanged);
    for change in [
        "echo 2 > file",
        "chmod +x file",
        "ln -sf test.cmake link",
        "echo $PWD/ > test.cmake",
        "rmdir folder; touch folder",
        "mkdir empty",
    ] {
        assert_ne!(digests(change), unchanged, "{change}");
    }
    assert_ne!(digests("echo $PWD > file"), digests("echo $PWD > file"));
}

#[test]
fn a_damaged_archive_is_refused() {
    let pair = Pair::after("seq 1000 > numbers");
    pair.hand_over(&["numbers"]).unwrap();
    let whole = fs::read(pair.at("archive")).unwrap();
    fs::write(pair.at("archive"), &whole[..whole.len() - 2]).unwrap();
    assert!(pair.unpack(None).is_err());
}

fn storage(folder: &Path, config: HostConfig) -> Arc<Storage> {
    Arc::new(Storage::new(
        &Layout(folder).create().unwrap(),
        &HostConfig {
            min_free: config.min_free.or(Some(0)),
            ..config
        },
    ))
}

impl caches::Cache {
    fn save(&self, storage: &Storage, place: Place, record: &BuiltFrom) -> Result<(), Fault> {
        let folder = self.locate(place.folder)?;
        caches::write_notes(&folder, place, record)?;
        Ok(self.keep(storage, &folder)?)
    }
}

fn cell(job: &str, arch: &str, cache: &str) -> Cell {
    let cell = serde_json::json!({"id": job, "job": job, "archs": [arch], "required": true, "needs": [], "why": "", "cache": [cache]});
    serde_json::from_value(cell).unwrap()
}

#[test]
fn a_cache_passes_between_jobs_of_one_repository_scope_and_target_only() {
    let pair = Pair::after(
        "mkdir build ../to/build; echo cached | tee build/object > build/tracked; echo new > ../to/build/tracked",
    );
    let storage = storage(&pair.at("data"), HostConfig::default());
    let cache = |repo, scope, job, arch| {
        caches::of(&storage, repo, scope, &cell(job, arch, "build")).remove(0)
    };
    cache("1", "pulls", "build", "sm_90")
        .save(&storage, Place::at(&pair.at("from")), &Default::default())
        .unwrap();
    for other in [
        cache("2", "pulls", "build", "sm_90"),
        cache("1", "branches", "build", "sm_90"),
        cache("1", "pulls", "build", "sm_75"),
    ] {
        pair.restore(other, "to").unwrap();
        assert!(!pair.at("to/build/object").exists());
    }
    pair.restore(cache("1", "pulls", "test", "sm_90"), "to")
        .unwrap();
    let content = ["object", "tracked"]
        .map(|name| fs::read_to_string(pair.at("to/build").join(name)).unwrap());
    assert_eq!(content, ["cached\n", "new\n"]);
}

#[test]
fn what_differs_from_a_cache_s_sources_is_newer_than_all_of_it_and_the_rest_is_not() {
    let pair = Pair::after(
        "for side in . ../to; do echo same > $side/same; echo 1 > $side/old; echo 2 > $side/older; done
         echo a > edited; echo b > ../to/edited; echo > ../to/added; ln -s old link; ln -s older ../to/link
         touch -d 2020-01-01 *; touch -d 2001-01-01 ../to/edited ../to/added ../to/older",
    );
    let storage = storage(&pair.at("data"), HostConfig::default());
    let cache = || caches::of(&storage, "1", "pulls", &cell("build", "sm_90", "build")).remove(0);
    let inputs = pair.restore(cache(), "from").unwrap();
    let build = "mkdir build; touch build/now; touch -d 2999-01-01 build/ahead";
    assert!(
        Command::new("sh")
            .args(["-ec", build])
            .current_dir(pair.at("from"))
            .status()
            .unwrap()
            .success()
    );
    cache()
        .save(
            &storage,
            Place::at(&pair.at("from")),
            &inputs.record(&pair.at("from")),
        )
        .unwrap();

    pair.restore(cache(), "to").unwrap();
    let second = |name: &str| pair.at("to").join(name).metadata().unwrap().mtime();
    let built = second("build/now").max(second("build/ahead"));
    let is_newer = ["same", "old", "edited", "added", "link"].map(|name| second(name) > built);
    assert_eq!(is_newer, [false, false, true, true, true]);
    assert_eq!(
        second("same"),
        pair.at("from/same").metadata().unwrap().mtime()
    );
    assert_eq!(fs::read_dir(pair.at("to/build")).unwrap().count(), 2);
}

#[test]
fn a_cache_that_names_its_workspace_stays_with_it() {
    for (script, is_tied) in [
        ("echo \"k.o: $PWD/k.c\" > build/k.d", true),
        ("printf '\\0%s' $PWD/k.c > build/.ninja_deps", true),
        ("ln -s $PWD/k.c build/k.c", true),
        ("printf '\\0%s' $PWD/k.c > build/k.o", false),
    ] {
        let pair = Pair::after(&format!("mkdir build; {script}"));
        let storage = storage(&pair.at("data"), HostConfig::default());
        let cache =
            || caches::of(&storage, "1", "pulls", &cell("build", "sm_90", "build")).remove(0);
        cache()
            .save(&storage, Place::at(&pair.at("from")), &Default::default())
            .unwrap();
        pair.restore(cache(), "to").unwrap();
        pair.restore(cache(), "from").unwrap();
        let has_it = ["from/build", "to/build"].map(|folder| pair.at(folder).exists());
        assert_eq!(has_it, [is_tied, !is_tied], "{script}");
    }
}

#[test]
fn no_cache_lies_outside_the_workspace() {
    let pair = Pair::after("ln -s ../to away");
    let storage = storage(&pair.at("data"), HostConfig::default());
    for path in ["away", "away/deep", "../to", "."] {
        let cache = caches::of(&storage, "1", "pulls", &cell("build", "sm_90", path)).remove(0);
        assert!(
            matches!(
                cache.save(&storage, Place::at(&pair.at("from")), &Default::default()),
                Err(Fault::Job(_))
            ),
            "{path}"
        );
        assert!(
            matches!(pair.restore(cache, "from"), Err(Fault::Job(_))),
            "{path}"
        );
    }
}

#[test]
fn pruning_takes_the_old_and_then_the_least_recently_used_but_nothing_in_use() {
    let folder = TempDir::new().unwrap();
    let roomy = storage(
        folder.path(),
        HostConfig {
            max_cache: 250 << 10,
            ..HostConfig::default()
        },
    );
    let age = |path: &Path, days: u64| {
        File::open(path)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(days * 86_400))
            .unwrap();
    };
    let caches = [
        ("new", 0, 100),
        ("too large", 1, 300),
        ("used", 2, 100),
        ("beyond the limit", 3, 100),
    ];
    let caches = caches.map(|(name, days, kib)| {
        let cache = roomy.cache(name);
        fs::create_dir(&cache).unwrap();
        fs::write(
            cache.join("file"),
            (0..kib << 10).map(|_| fastrand::u8(..)).collect::<Vec<_>>(),
        )
        .unwrap();
        File::open(cache.join("file")).unwrap().sync_all().unwrap();
        age(&cache, days);
        cache
    });
    let [busy, idle, stale, fork] =
        [None, None, None, Some("fork-1")].map(|scope| roomy.workspace("1", scope).unwrap());
    let workspaces = [&busy, &idle, &stale, &fork].map(|lease| lease.folder.clone());
    drop((idle, stale, fork));
    workspaces
        .iter()
        .zip([30, 1, 30, 1])
        .for_each(|(workspace, days)| age(workspace, days));

    roomy.prune();
    assert_eq!(
        caches.each_ref().map(|cache| cache.exists()),
        [true, false, true, false]
    );
    assert_eq!(
        workspaces.each_ref().map(|workspace| workspace.exists()),
        [true, true, false, false]
    );

    let full = storage(
        folder.path(),
        HostConfig {
            min_free: Some(u64::MAX),
            ..HostConfig::default()
        },
    );
    let in_use = full.workspace("1", None).unwrap();
    full.prune();
    assert!(in_use.folder.exists() && !workspaces[1].exists() && !caches[0].exists());
    assert!(full.shortage().unwrap().contains("is full"));
}
