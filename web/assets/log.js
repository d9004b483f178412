// Turns the server's window of log lines into an endless one: it loads lines as the reader nears either end, drops
// those far away, and follows a running job. The server folds steps, so opening or closing one fetches a new window.

const MAX_LINES = 3000;
/** How near an end the reader comes before more is loaded. */
const NEAR_PX = 600;
/** Within this of the bottom, the reader is following. */
const BOTTOM_PX = 30;
const FOLLOW_MS = 1000;

export class LogViewer extends HTMLElement {
  #loading = false;
  #timer = 0;
  /** @type {AbortController | undefined} */
  #connection;

  get #pane() {
    return /** @type {HTMLElement} */ (this.querySelector(".log-pane"));
  }

  get #lines() {
    return /** @type {HTMLElement | null} */ (this.querySelector(".lines"));
  }

  connectedCallback() {
    this.#connection = new AbortController();
    const { signal } = this.#connection;
    this.#pane.addEventListener("scroll", () => this.#fill(false), { passive: true, signal });
    this.addEventListener("click", (event) => this.#click(event), { signal });
    this.#timer = setInterval(() => this.#fill(true), FOLLOW_MS);
    this.#showStart();
    this.#fill(false);
  }

  disconnectedCallback() {
    this.#connection?.abort();
    clearInterval(this.#timer);
  }

  /** Scrolls to the marked line, or else to the end, unless the reader asked for another place. */
  #showStart() {
    const asked = new URLSearchParams(location.search);
    const marked = this.querySelector(".marked") ?? this.querySelector(`#L${Number(asked.get("near"))}`);
    if (marked instanceof HTMLElement) this.#pane.scrollTop = marked.offsetTop - this.#pane.clientHeight / 3;
    else if (!asked.has("from") && !asked.get("q")) this.#pane.scrollTop = this.#pane.scrollHeight;
    // New lines come in at the bottom of the pane, which may lie below the window.
    if (this.#lines?.hasAttribute("data-growing")) this.scrollIntoView({ block: "nearest" });
  }

  /** @param {MouseEvent} event */
  #click(event) {
    const link = event.target instanceof Element ? event.target.closest(".line a") : null;
    const modified = event.ctrlKey || event.metaKey || event.shiftKey;
    if (!(link instanceof HTMLAnchorElement) || modified || this.#lines?.hasAttribute("data-matches")) return;
    event.preventDefault();
    if (link.dataset.step) {
      this.#toggle(link).catch(() => location.assign(link.href));
      return;
    }
    this.querySelector(".marked")?.classList.remove("marked");
    link.parentElement?.classList.add("marked");
    history.replaceState(null, "", link.href);
  }

  /** @param {HTMLAnchorElement} heading that of the step to open or close */
  async #toggle(heading) {
    const row = /** @type {Element} */ (heading.closest(".line"));
    const step = heading.dataset.step ?? "";
    const open = this.#openSteps(false).filter((other) => other !== step);
    if (heading.getAttribute("aria-expanded") === "false") open.push(step);
    this.#replace(await this.#fetch(`?near=${numberOf(row)}`, open), row);
    /** @type {HTMLElement | null} */ (this.querySelector(`[data-step="${step}"]`))?.focus({ preventScroll: true });
  }

  /**
   * The steps that are not to be folded. A running step folds when it passes, unless somebody is reading it.
   *
   * @param {boolean} following
   */
  #openSteps(following) {
    const { open = "", running = "" } = this.#lines?.dataset ?? {};
    return [...open.split(","), following ? "" : running].filter(Boolean);
  }

  /**
   * Shows another window, with `row` where it was on the screen and the same line marked.
   *
   * @param {Element} lines
   * @param {Element} row
   */
  #replace(lines, row) {
    const before = row.getBoundingClientRect().top;
    const marked = this.querySelector(".marked");
    this.#lines?.replaceWith(lines);
    if (marked) lines.querySelector(`#${marked.id}`)?.classList.add("marked");
    this.#pane.scrollTop += (lines.querySelector(`#${row.id}`)?.getBoundingClientRect().top ?? before) - before;
  }

  /** Fetches anew the lines that the reader sees, since the headings of steps among them may have changed. */
  async #refresh() {
    const { top } = this.#pane.getBoundingClientRect();
    const row = [...this.querySelectorAll(".line")].find((line) => line.getBoundingClientRect().bottom > top);
    if (!row) return;
    const lines = await this.#fetch(`?near=${numberOf(row)}`);
    if (row.isConnected) this.#replace(lines, row);
  }

  get #gapBelow() {
    return this.#pane.scrollHeight - this.#pane.scrollTop - this.#pane.clientHeight;
  }

  /** @param {string} which */
  #more(which) {
    return /** @type {HTMLAnchorElement | null} */ (this.querySelector(`[data-more="${which}"]`));
  }

  /** @param {boolean} follow whether to ask a running job for new output too */
  async #fill(follow) {
    const lines = this.#lines;
    if (this.#loading || !lines || lines.hasAttribute("data-matches") || document.hidden) return;
    const [all, earlier, later] = ["all", "earlier", "later"].map((which) => this.#more(which));
    this.#loading = true;
    try {
      if (all) {
        all.textContent = "Loading the log…";
        lines.replaceWith(await this.#fetch(all.search));
        this.#showStart();
      } else if (earlier && this.#pane.scrollTop < NEAR_PX) {
        const above = await this.#fetch(earlier.search);
        if (hasStepEnded(lines, above)) await this.#refresh();
        else if (lines.isConnected) this.#prepend(lines, above);
      } else if (this.#gapBelow < NEAR_PX && (later || (follow && lines.hasAttribute("data-growing")))) {
        await this.#extend(lines, !later);
      }
    } catch {
      // The page says when the server is away, and the next tick tries again.
      if (all) all.textContent = "Show the log";
    } finally {
      this.#loading = false;
    }
  }

  /**
   * @param {string} query
   * @param {string[]} open
   */
  async #fetch(query, open = this.#openSteps(false)) {
    const asked = new URLSearchParams(query);
    if (open.length > 0) asked.set("open", open.join());
    const response = await fetch(`/attempts/${this.dataset.attempt}/lines?${asked}`, {
      signal: this.#connection?.signal ?? null,
    });
    const lines = new DOMParser().parseFromString(await response.text(), "text/html").querySelector(".lines");
    if (!response.ok || !lines) throw new Error(response.statusText);
    return lines;
  }

  /**
   * @param {Element} lines
   * @param {Element} earlier
   */
  #prepend(lines, earlier) {
    earlier.querySelector('[data-more="later"]')?.remove();
    this.#holding(lines.querySelector(".line"), () => {
      this.#more("earlier")?.remove();
      lines.prepend(...earlier.children);
    });
    const dropped = [...lines.querySelectorAll(".line")].slice(MAX_LINES);
    if (dropped[0]) lines.append(this.#drop(dropped, "later", `from=${numberOf(dropped[0])}`));
  }

  /**
   * @param {Element} lines
   * @param {boolean} atEnd whether `lines` reached the end of the log when it was last read
   */
  async #extend(lines, atEnd) {
    // The last line may have been unfinished, so it is read again.
    const last = [...lines.querySelectorAll(".line")].at(-1);
    const later = await this.#fetch(`?from=${last ? numberOf(last) : 1}`);
    const following = atEnd && this.#gapBelow < BOTTOM_PX;
    if (!lines.isConnected) return;
    if (following && (hasStepEnded(lines, later) || later.querySelector('[data-more="later"]'))) {
      // A step may have folded, or the job writes faster than anyone reads: skip to its end.
      lines.replaceWith(await this.#fetch("?end=true", this.#openSteps(true)));
    } else if (last && hasStepEnded(lines, later)) {
      await this.#refresh();
    } else {
      this.#append(lines, later, last);
    }
    if (following) this.#pane.scrollTop = this.#pane.scrollHeight;
  }

  /**
   * @param {Element} lines
   * @param {Element} later
   * @param {Element | undefined} last the line that both hold
   */
  #append(lines, later, last) {
    later.querySelector('[data-more="earlier"]')?.remove();
    if (!last) return lines.replaceWith(later);
    lines.toggleAttribute("data-growing", later.hasAttribute("data-growing"));
    lines.setAttribute("data-running", later.getAttribute("data-running") ?? "");
    const again = later.querySelector(".line");
    if (!again) return;
    if (again.textContent !== last.textContent) last.replaceChildren(...again.childNodes);
    again.remove();
    this.#more("later")?.remove();
    lines.append(...later.children);
    const dropped = [...lines.querySelectorAll(".line")].slice(0, -MAX_LINES);
    const end = dropped.at(-1);
    if (end) this.#holding(last, () => lines.prepend(this.#drop(dropped, "earlier", `before=${numberOf(end) + 1}`)));
  }

  /**
   * Removes lines, and returns the link that brings them back.
   *
   * @param {Element[]} dropped
   * @param {"earlier" | "later"} which
   * @param {string} query
   */
  #drop(dropped, which, query) {
    const link = document.createElement("a");
    link.className = "more";
    link.dataset.more = which;
    link.href = `?${query}&attempt=${this.dataset.attempt}#log`;
    link.textContent = which === "earlier" ? "Earlier lines" : "Later lines";
    this.#more(which)?.remove();
    for (const line of dropped) line.remove();
    return link;
  }

  /**
   * Keeps `line` where it is on the screen while `change` adds or removes lines above it.
   *
   * @param {Element | null} line
   * @param {() => void} change
   */
  #holding(line, change) {
    const before = line?.getBoundingClientRect().top ?? 0;
    change();
    this.#pane.scrollTop += (line?.getBoundingClientRect().top ?? 0) - before;
  }
}

/** @param {Element} line */
function numberOf(line) {
  return Number(line.id.slice(1));
}

/**
 * @param {Element} shown
 * @param {Element} fetched
 */
function hasStepEnded(shown, fetched) {
  return shown.getAttribute("data-ended") !== fetched.getAttribute("data-ended");
}
