// The theme switch, copy buttons, keyboard shortcuts and sign-in links.

const YEAR_SECONDS = 365 * 24 * 60 * 60;
const COPIED_MS = 1500;

export function startControls() {
  document.getElementById("theme")?.addEventListener("click", switchTheme);
  document.getElementById("problem")?.addEventListener("click", dismiss);
  document.addEventListener("click", copy);
  document.addEventListener("keydown", shortcut);
  fillInToken();
}

/** The choice goes into a cookie, so that the next page arrives in it with no flash of the other. */
function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  // biome-ignore lint/suspicious/noDocumentCookie: cookieStore is missing where a server is reached by plain HTTP.
  document.cookie = `weft_theme=${root.dataset.theme}; Path=/; Max-Age=${YEAR_SECONDS}; SameSite=Lax`;
}

function dismiss() {
  document.getElementById("problem")?.replaceChildren();
}

/** @param {MouseEvent} event */
async function copy(event) {
  const button = event.target instanceof Element ? event.target.closest("[data-copy]") : null;
  const text = button?.previousElementSibling;
  if (!button || !text) return;
  try {
    await navigator.clipboard.writeText(text.textContent ?? "");
    button.textContent = "Copied";
    setTimeout(() => button.replaceChildren("Copy"), COPIED_MS);
  } catch {
    // Plain HTTP has no clipboard, but the reader can copy a selection.
    getSelection()?.selectAllChildren(text);
  }
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  const typing = event.target instanceof Element && event.target.matches("input, select, textarea");
  if (event.key === "Escape") {
    dismiss();
    const menu = document.querySelector("details.menu[open]");
    menu?.removeAttribute("open");
    menu?.querySelector("summary")?.focus();
  } else if (event.key === "/" && !typing && !event.ctrlKey && !event.metaKey) {
    const search = document.querySelector("[data-search]") ?? document.getElementById("find");
    if (!(search instanceof HTMLInputElement)) return;
    event.preventDefault();
    search.focus();
    search.select();
  }
}

/** `/login#token=…` fills in the form and no more, so that a link cannot sign its reader in unasked. */
function fillInToken() {
  const field = document.getElementById("token");
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!(field instanceof HTMLInputElement) || !token) return;
  field.value = token;
  history.replaceState(null, "", location.pathname + location.search);
}
