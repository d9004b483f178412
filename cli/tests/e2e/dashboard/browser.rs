//! Real Chromium, driven through WebDriver.

use std::process::Command;

use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::*;

/// WebDriver's name for an element's id.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
pub(super) const ENTER: &str = "\u{e007}";

pub(crate) struct Browser {
    http: reqwest::Client,
    session: String,
    site: String,
    _driver: Process,
    _profile: TempDir,
}

impl Browser {
    /// None if Chromium is not installed.
    pub(crate) async fn start(weft: &Weft) -> Option<Self> {
        let (chromium, chromedriver, profile) =
            (require("chromium")?, require("chromedriver")?, scratch());
        let mut command = Command::new(chromedriver);
        command
            .arg("--port=0")
            .env("HOME", profile.path())
            .env("TMPDIR", profile.path());
        let driver = Process::spawn("chromedriver", command, b"");
        let port = until("chromedriver", async || {
            driver.expect_running();
            Some(
                driver
                    .stdout()
                    .split_once("successfully on port ")?
                    .1
                    .split_once('.')?
                    .0
                    .to_owned(),
            )
        })
        .await;

        let mut flags = vec![
            "--headless",
            "--window-size=1280,900",
            // Chromium ends when this pipe closes, so it cannot outlive a driver that was killed.
            "--remote-debugging-pipe",
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--no-proxy-server",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            // Software rendering of a spinner would take a core.
            "--force-prefers-reduced-motion",
        ];
        if nix::unistd::geteuid().is_root() {
            flags.push("--no-sandbox");
        }
        let session = format!("http://127.0.0.1:{port}/session");
        let mut browser = Self {
            http: weft.http(),
            session,
            site: weft.url.clone(),
            _driver: driver,
            _profile: profile,
        };
        let wanted = json!({"goog:chromeOptions": {"binary": chromium, "args": flags}, "goog:loggingPrefs": {"browser": "SEVERE"}});
        let created = browser
            .post("", json!({"capabilities": {"alwaysMatch": wanted}}))
            .await;
        browser.session += &format!("/{}", created["sessionId"].as_str().unwrap());
        Some(browser)
    }

    /// Signed in as the admin, at `path`.
    pub(crate) async fn at(weft: &Weft, path: &str) -> Option<Self> {
        let browser = Self::start(weft).await?;
        browser.sign_in(path, ADMIN_TOKEN).await;
        Some(browser)
    }

    async fn send(&self, method: Method, path: &str, body: Value) -> Result<Value, Value> {
        let response = self
            .http
            .request(method, format!("{}{path}", self.session))
            .json(&body)
            .send()
            .await
            .unwrap();
        let succeeded = response.status().is_success();
        let value = response.json::<Value>().await.unwrap()["value"].take();
        if succeeded { Ok(value) } else { Err(value) }
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        self.send(Method::POST, path, body)
            .await
            .unwrap_or_else(|error| panic!("{path}: {}", error["message"]))
    }

    pub(crate) async fn open(&self, path: &str) {
        self.post("/url", json!({"url": format!("{}{path}", self.site)}))
            .await;
    }

    /// Opens `path`, which asks for a token first.
    pub(crate) async fn sign_in(&self, path: &str, token: &str) {
        self.open(path).await;
        self.type_in("#token", &format!("{token}{ENTER}")).await;
        self.until_text(".account", "Sign out").await;
    }

    pub(crate) async fn eval(&self, expression: &str) -> Value {
        self.post(
            "/execute/sync",
            json!({"script": format!("return {expression}"), "args": []}),
        )
        .await
    }

    pub(crate) async fn until(&self, condition: &str) {
        let script = json!({"script": format!("return Boolean({condition})"), "args": []});
        until(condition, async || {
            self.send(Method::POST, "/execute/sync", script.clone())
                .await
                == Ok(json!(true))
        })
        .await;
    }

    /// Waits until the first match of `css` shows `text`.
    pub(crate) async fn until_text(&self, css: &str, text: &str) {
        self.until(&format!(
            "document.querySelector({})?.innerText.includes({})",
            json!(css),
            json!(text)
        ))
        .await;
    }

    pub(crate) async fn count(&self, css: &str) -> u64 {
        self.eval(&format!("document.querySelectorAll({}).length", json!(css)))
            .await
            .as_u64()
            .unwrap()
    }

    pub(crate) async fn click(&self, css: &str) {
        self.act(css, "click", json!({})).await;
    }

    pub(crate) async fn type_in(&self, css: &str, keys: &str) {
        self.act(css, "value", json!({"text": keys})).await;
    }

    /// Tries until it works, since a live page may replace an element between finding and using it.
    async fn act(&self, css: &str, action: &str, body: Value) {
        until(&format!("{action} on {css}"), async || {
            let found = self
                .send(
                    Method::POST,
                    "/element",
                    json!({"using": "css selector", "value": css}),
                )
                .await
                .ok()?;
            self.send(
                Method::POST,
                &format!("/element/{}/{action}", found[ELEMENT].as_str()?),
                body.clone(),
            )
            .await
            .ok()
        })
        .await;
    }

    /// Clicks twice at the place where `css` is now, with a pause in which the page can change.
    pub(crate) async fn click_twice(&self, css: &str) {
        let bounds = format!(
            "document.querySelector({}).getBoundingClientRect().toJSON()",
            json!(css)
        );
        let bounds = self.eval(&bounds).await;
        let middle = |start: &str, length: &str| {
            bounds[start].as_f64().unwrap() + bounds[length].as_f64().unwrap() / 2.0
        };
        let (down, up) = (
            json!({"type": "pointerDown", "button": 0}),
            json!({"type": "pointerUp", "button": 0}),
        );
        let steps = json!([
            {"type": "pointerMove", "x": middle("x", "width") as i64, "y": middle("y", "height") as i64},
            down, up, {"type": "pause", "duration": 800}, down, up,
        ]);
        let mouse = json!({"type": "pointer", "id": "mouse", "actions": steps});
        self.post("/actions", json!({"actions": [mouse]})).await;
    }

    async fn emulate(&self, setting: &str, value: Value) {
        let command = json!({"cmd": format!("Emulation.{setting}"), "params": value});
        self.post("/goog/cdp/execute", command).await;
    }

    pub(crate) async fn resize(&self, width: u32, height: u32) {
        let screen =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.emulate("setDeviceMetricsOverride", screen).await;
    }

    pub(crate) async fn become_a_phone(&self) {
        self.resize(360, 740).await;
    }

    /// Pages that are opened from now on run none of their own scripts.
    pub(crate) async fn disable_scripts(&self) {
        self.emulate("setScriptExecutionDisabled", json!({"value": true}))
            .await;
    }

    pub(crate) async fn text(&self, css: &str) -> String {
        self.property(css, "innerText").await
    }

    /// A property of the first match of `css`, which must be text.
    pub(crate) async fn property(&self, css: &str, name: &str) -> String {
        let element = format!("document.querySelector({})", json!(css));
        self.until(&element).await;
        let value = self.eval(&format!("{element}.{name}")).await;
        value.as_str().unwrap().to_owned()
    }

    /// Fails the test if a script threw, or the content security policy had to stop something.
    pub(crate) async fn finish(self) {
        let log = self.post("/se/log", json!({"type": "browser"})).await;
        let faults: Vec<_> = log
            .as_array()
            .unwrap()
            .iter()
            .filter(|entry| entry["source"] != "network")
            .collect();
        self.send(Method::DELETE, "", json!({})).await.unwrap();
        assert!(faults.is_empty(), "{faults:#?}");
    }
}
