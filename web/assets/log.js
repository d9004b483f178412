// Turns the server's window of log lines into an endless one: it loads lines as the reader nears either end, drops
// those far away, and follows a running job.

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
    const marked = this.querySelector(".marked");
    const asked = new URLSearchParams(location.search);
    if (marked instanceof HTMLElement) this.#pane.scrollTop = marked.offsetTop - this.#pane.clientHeight / 3;
    else if (!asked.has("from") && !asked.get("q")) this.#pane.scrollTop = this.#pane.scrollHeight;
  }

  /** @param {MouseEvent} event */
  #click(event) {
    const link = event.target instanceof Element ? event.target.closest(".line > a") : null;
    const modified = event.ctrlKey || event.metaKey || event.shiftKey;
    if (!(link instanceof HTMLAnchorElement) || modified || this.#lines?.hasAttribute("data-matches")) return;
    event.preventDefault();
    this.querySelector(".marked")?.classList.remove("marked");
    link.parentElement?.classList.add("marked");
    history.replaceState(null, "", link.href);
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
        this.#prepend(lines, await this.#fetch(earlier.search));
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

  /** @param {string} query */
  async #fetch(query) {
    const response = await fetch(`/attempts/${this.dataset.attempt}/lines${query}`, {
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
    if (following && later.querySelector('[data-more="later"]')) {
      // The job writes faster than anyone reads: skip to its end.
      lines.replaceWith(await this.#fetch("?end=true"));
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
    lines.toggleAttribute("data-growing", later.hasAttribute("data-growing"));
    if (!last) return lines.replaceChildren(...later.children);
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
