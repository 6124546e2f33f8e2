// Returns to the same item of a list that "Show more" has extended, after a reload or after Back
// without the back/forward cache.
//
// The position is saved in sessionStorage when the page is hidden. Writing it to the history
// entry instead could interfere with a navigation in progress. The pages are fetched again from
// the list's own links, so a changed ranking repeats no film.

const historyEntryKey = globalThis.navigation?.currentEntry?.key;
let isRestoringPosition = false;
let lastClickedItem = null;

const getPositionKey = () =>
  `position ${historyEntryKey} ${document.body.dataset.member} ${location.href}`;
const getListItems = () => [...document.querySelectorAll("#items > li:not(.more, [hidden])")];
// A diary may list one film on several days.
const getItemKey = (item) =>
  [item.querySelector("a")?.pathname, item.querySelector("time")?.dateTime].join();
const findListItem = (key) => getListItems().find((item) => getItemKey(item) === key);

// Returns the items in the viewport: the one last clicked, then by distance from the top edge.
function getAnchors(items) {
  return items
    .map((item, index) => ({ item, index, rect: item.getBoundingClientRect() }))
    .filter(({ rect }) => rect.bottom > 0 && rect.top < innerHeight)
    .map(({ item, index, rect }) => {
      return { key: getItemKey(item), index, top: rect.top, isClicked: item === lastClickedItem };
    })
    .sort((a, b) => b.isClicked - a.isClicked || Math.abs(a.top) - Math.abs(b.top));
}

function savePosition() {
  if (isRestoringPosition) return;
  if (!document.querySelector("#items[data-extended]")) {
    sessionStorage.removeItem(getPositionKey());
    return;
  }
  const items = getListItems();
  const position = { itemCount: items.length, anchors: getAnchors(items) };
  sessionStorage.setItem(getPositionKey(), JSON.stringify(position));
}

// Fetches pages until the list has `itemCount` items. If the first anchor is still missing, it may
// have moved down a ranking, so one more page is fetched.
async function extendList({ itemCount, anchors: [anchor] }, signal) {
  while (!signal.aborted) {
    const link = document.querySelector("#items > .more a");
    const isAnchorMissing = anchor && !findListItem(anchor.key);
    if (!link || getListItems().length >= itemCount + (isAnchorMissing ? 1 : 0)) return;
    await htmx.ajax("get", link.href, { source: link });
    if (link.isConnected) return; // the request failed
  }
}

// If no anchor is in the list any more, the item at the first one's index replaces it.
function scrollToAnchor(anchors) {
  const anchor = anchors.find(({ key }) => findListItem(key)) ?? anchors[0];
  if (!anchor) return;
  const items = getListItems();
  const item = findListItem(anchor.key) ?? items[anchor.index] ?? items.at(-1);
  scrollBy({ top: item.getBoundingClientRect().top - anchor.top, behavior: "instant" });
  if (!anchor.isClicked) return;
  lastClickedItem = item;
  item.querySelector("a")?.focus({ preventScroll: true });
}

async function restorePosition() {
  const position = JSON.parse(sessionStorage.getItem(getPositionKey()));
  const list = document.getElementById("items");
  if (!position || !list) return;
  // Any input means that the member has moved on, and the page must not jump.
  const controller = new AbortController();
  const { signal } = controller;
  for (const type of ["wheel", "pointerdown", "keydown"]) {
    addEventListener(type, () => controller.abort(), { signal, passive: true });
  }
  isRestoringPosition = true;
  list.ariaBusy = "true";
  try {
    await extendList(position, signal);
    if (!signal.aborted) scrollToAnchor(position.anchors);
    // After Back, the browser may have answered from its HTTP cache, with outdated ratings.
    document.dispatchEvent(new Event("pagerestored"));
  } finally {
    controller.abort();
    isRestoringPosition = false;
    list.ariaBusy = null;
  }
}

document.addEventListener("click", ({ target }) => {
  lastClickedItem = target.closest("#items > li");
});

// The "Show more" link replaces itself, so move the focus to the first new item.
document.addEventListener("htmx:beforeSwap", ({ target, detail }) => {
  if (!target.matches(".more") || !detail.shouldSwap) return;
  target.parentElement.dataset.extended = "";
  if (isRestoringPosition) return;
  const lastItem = target.previousElementSibling;
  const focusFirstNewItem = () =>
    lastItem.nextElementSibling?.querySelector("a")?.focus({ preventScroll: true });
  document.addEventListener("htmx:afterSettle", focusFirstNewItem, { once: true });
});

addEventListener("pagehide", savePosition);
// A browser may discard a background tab without "pagehide".
document.addEventListener("visibilitychange", () => document.hidden && savePosition());
document.addEventListener("pagereloaded", () => restorePosition().catch(console.warn));
