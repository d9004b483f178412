//! `weft demo`, outside any checkout.

use std::path::Path;

use weft_protocol::RunSummary;

use crate::harness::*;

fn demo(flags: &str, folder: &Path) -> Cli {
    cli(&format!("demo {flags}"))
        .dir(folder)
        .env("TMPDIR", folder)
}

/// No file, and no process that works in the folder: Postgres and jobs would.
fn expect_nothing_left(folder: &Path) {
    assert_eq!(
        Vec::from_iter(
            folder
                .read_dir()
                .unwrap()
                .map(|entry| entry.unwrap().file_name())
        ),
        [""; 0]
    );
    for process in Path::new("/proc")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
    {
        let place = process.path().join("cwd").read_link().unwrap_or_default();
        assert!(
            !place.starts_with(folder),
            "{} is still running",
            process.path().display()
        );
    }
}

/// Waits until the demo has printed `ending`. Only its silence has a deadline, since the whole story is long on a busy machine.
async fn watch(demo: &Process, ending: &str) {
    let mut told = String::new();
    while !told.contains(ending) {
        told = until("the story to go on", async || {
            let was_running = demo.is_running();
            let news = Some(demo.stdout()).filter(|now| *now != told);
            assert!(was_running || news.is_some(), "{}", demo.log());
            news
        })
        .await;
    }
}

#[tokio::test]
async fn with_the_real_compilers_the_story_goes_as_told() {
    let (Some(_), Some(_)) = (require("nvcc"), require("hipcc")) else {
        return;
    };
    let folder = scratch();
    let demo = demo("--once", folder.path()).spawn();
    watch(&demo, "The story went as told").await;
    assert_eq!(demo.wait().await, Some(0));
    let told = [
        "the real nvcc",
        "the real hipcc",
        "undeclared identifier '__dp4a'",
        "hold no kernel for gfx1030: they hold gfx90a",
        "the kernel starts to spill",
    ];
    assert_says(&demo.stdout(), &told);
    expect_nothing_left(folder.path());
}

#[tokio::test]
async fn with_the_host_compiler_it_stays_up_until_ctrl_c() {
    let folder = scratch();
    // As on a company's machine. This proxy never answers, and nothing here is its business.
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let demo = demo("--host-compiler --listen 127.0.0.1:0", folder.path())
        .without("no_proxy")
        .without("NO_PROXY");
    let demo = demo
        .env(
            "http_proxy",
            format!("http://{}", proxy.local_addr().unwrap()),
        )
        .spawn();
    watch(&demo, "Ctrl-C stops it all").await;
    let printed = demo.stdout();
    let mut lines = printed.lines();
    let exports = lines
        .find_map(|line| line.trim().strip_prefix("export "))
        .unwrap();
    for told in [
        "cc and a shim",
        "Every GPU is simulated",
        "This scene is left out",
        "on equivalent inputs",
        "Of 2 benchmarks, 1 is slower",
        "The changes from v1.0.0-rc1",
        "The story went as told",
    ] {
        assert!(demo.stdout().contains(told), "it should say {told:?}");
    }
    let settings = exports
        .split(' ')
        .filter_map(|setting| setting.split_once('='));
    let runs = settings.fold(cli("runs --pr 1 --json"), |runs, (name, value)| {
        runs.env(name, value)
    });
    assert_eq!(
        runs.await
            .json::<Vec<RunSummary>>()
            .iter()
            .filter(|run| run.parent.is_none())
            .count(),
        2
    );

    demo.signal(Signal::SIGINT);
    assert_eq!(demo.wait().await, Some(0));
    expect_nothing_left(folder.path());
}
