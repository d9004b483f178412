/** What looks after itself, and a form that the reader is filling in. */
const LEFT_ALONE = "[data-keep], .menu[open]";

/**
 * Makes the children of `current` like those of `wanted`. Nodes that are still there are changed in place, so that
 * focus, scrolling, open sections and what was typed all stay.
 *
 * @param {Element} current
 * @param {Element} wanted
 */
export function morphChildren(current, wanted) {
  const byId = new Map([...current.children].filter((child) => child.id).map((child) => [child.id, child]));
  const wantedIds = new Set([...wanted.children].map((child) => child.id));
  for (const [id, child] of byId) {
    if (!wantedIds.has(id)) child.remove();
  }
  let place = current.firstChild;
  for (const node of [...wanted.childNodes]) {
    const match = idOf(node) ? byId.get(idOf(node)) : place && !idOf(place) ? place : undefined;
    if (match?.nodeName !== node.nodeName) {
      current.insertBefore(node, place);
      continue;
    }
    // Moving an element would reset it, so what stands before it without an id goes instead.
    while (place && place !== match && !idOf(place)) place = removeAndAdvance(place);
    if (match === place) place = place.nextSibling;
    else current.insertBefore(match, place);
    morph(match, node);
  }
  while (place) place = removeAndAdvance(place);
}

/** @param {Node} node */
function idOf(node) {
  return node instanceof Element ? node.id : "";
}

/** @param {ChildNode} node */
function removeAndAdvance(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

/**
 * @param {Node} current
 * @param {Node} wanted
 */
function morph(current, wanted) {
  if (!(current instanceof Element && wanted instanceof Element)) {
    if (current.nodeValue !== wanted.nodeValue) current.nodeValue = wanted.nodeValue;
  } else if (!current.matches(LEFT_ALONE) && !current.isEqualNode(wanted)) {
    morphAttributes(current, wanted);
    morphChildren(current, wanted);
  }
}

/** These say what the reader has done, which the server cannot know. */
const READERS_OWN = new Set(["open", "aria-busy"]);

/**
 * @param {Element} current
 * @param {Element} wanted
 */
export function morphAttributes(current, wanted) {
  for (const name of new Set([...current.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (READERS_OWN.has(name) || value === current.getAttribute(name)) continue;
    if (value === null) current.removeAttribute(name);
    else current.setAttribute(name, value);
  }
}
