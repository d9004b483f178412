// Keeps a page current by asking for it again, and sends its actions without leaving it. Asking, unlike a stream,
// needs nothing of a proxy, and carries on through a restart or with another server.

import { morphAttributes, morphChildren } from "./morph.js";

/** Tells the server to leave out what the page fetches by itself. */
const REFRESH = { "Weft-Refresh": "1" };
const RETRY_MS = 3000;
const TIMEOUT_MS = 30000;
/** A page rests this many times as long as its update took, so that a large one burdens neither side. */
const REST_FACTOR = 4;

let etag = "";
let timer = 0;
/** Counts requests, so that a slow answer never replaces a newer one. */
let latest = 0;

export function startLive() {
  // A refused form comes back at the address that it was sent to, which cannot be asked for again.
  const address = document.getElementById("refusal")?.dataset.address;
  if (address) history.replaceState(null, "", address);
  document.addEventListener("click", ignoreSecondClick);
  document.addEventListener("submit", submit);
  document.addEventListener("visibilitychange", () => schedule(0));
  schedule(interval());
}

function interval() {
  return Number(document.querySelector("main")?.dataset.refresh ?? 0);
}

/** @param {number} delay */
function schedule(delay) {
  clearTimeout(timer);
  if (interval() > 0 && !document.hidden) timer = setTimeout(refresh, delay);
}

/**
 * @param {"connection" | "problem"} toast
 * @param {string} text
 */
function say(toast, text) {
  const element = document.getElementById(toast);
  if (element && element.textContent !== text) element.textContent = text;
}

/** @param {Response} response */
async function parse(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** @param {Document} page */
function show(page) {
  const [current, wanted] = [document.querySelector("main"), page.querySelector("main")];
  if (!current || !wanted) return;
  document.title = page.title;
  morphAttributes(current, wanted);
  morphChildren(current, wanted);
}

async function refresh() {
  const [request, started] = [++latest, performance.now()];
  try {
    const headers = etag ? { ...REFRESH, "If-None-Match": etag } : REFRESH;
    const response = await fetch(location.href, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (response.redirected || (response.status >= 400 && response.status < 500)) {
      say("connection", "This page no longer updates. Reload it, and sign in if asked.");
      return;
    }
    if (response.status !== 304) {
      if (!response.ok) throw new Error(response.statusText);
      const page = await parse(response);
      if (request !== latest) return;
      etag = response.headers.get("ETag") ?? "";
      show(page);
    }
    say("connection", "");
    schedule(Math.max(interval(), REST_FACTOR * (performance.now() - started)));
  } catch {
    say("connection", "Cannot reach the server, so this page may be out of date. Trying again…");
    schedule(RETRY_MS);
  }
}

/**
 * The page may change between the two halves of a double click, and put another button under the pointer.
 *
 * @param {MouseEvent} event
 */
function ignoreSecondClick(event) {
  if (event.detail > 1 && event.target instanceof Element && event.target.closest("form[method=post] button")) {
    event.preventDefault();
  }
}

/** @param {SubmitEvent} event */
async function submit(event) {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || !form.hasAttribute("data-in-place")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const fields = [...new FormData(form, event.submitter)].map(([name, value]) => [name, String(value)]);
  form.ariaBusy = "true";
  say("problem", "");
  try {
    const response = await fetch(form.action, { method: "POST", headers: REFRESH, body: new URLSearchParams(fields) });
    const page = await parse(response);
    if (!response.ok) {
      say("problem", page.getElementById("error-message")?.textContent ?? `The server answered ${response.status}.`);
    } else if (response.url === location.href.split("#")[0]) {
      form.reset();
      form.removeAttribute("data-keep");
      document.getElementById("refusal")?.remove();
      form.closest("details")?.removeAttribute("open");
      latest += 1;
      etag = "";
      show(page);
      schedule(interval());
    } else {
      location.assign(response.url);
    }
  } catch {
    say("problem", "Cannot reach the server. Look at the page before you try again.");
  } finally {
    form.ariaBusy = null;
  }
}
