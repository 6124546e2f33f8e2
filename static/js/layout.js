// Progressive enhancements for search, the menu, the theme and failed requests.
// Pages work without them.

const THEME_COOKIE_MAX_AGE_SECONDS = 365 * 24 * 3600;

const searchForm = document.querySelector(".search");
searchForm?.addEventListener("keydown", (event) => {
  const focusTargets = [...searchForm.querySelectorAll("input, a")];
  const offset = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (offset) {
    event.preventDefault();
    const nextIndex = (focusTargets.indexOf(event.target) + offset) % focusTargets.length;
    focusTargets.at(nextIndex).focus();
  } else if (event.key === "Escape") {
    focusTargets[0].focus();
    document.getElementById("suggestions").replaceChildren();
  }
});

const accountMenu = document.querySelector(".menu");
document.addEventListener("click", ({ target }) => {
  if (accountMenu && !accountMenu.contains(target)) accountMenu.open = false;
});

// Keyboard shortcuts: Escape closes the menu, "/" focuses the search box, and "u" undoes.
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && accountMenu) accountMenu.open = false;
  const isTyping = event.target.matches("input:not([type=radio]), textarea, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/" && searchForm) {
    event.preventDefault();
    searchForm.elements.q.focus();
  } else if (event.key === "u") {
    const undoButton = document.querySelector("#messages button");
    if (undoButton?.checkVisibility({ visibilityProperty: true })) undoButton.click();
  }
});

const memberId = document.body.dataset.member;

// The history entry records who typed into the page.
document.addEventListener("input", () => {
  if (history.state?.memberId === memberId) return;
  history.replaceState({ ...history.state, memberId }, "");
});

// History navigation must not show a member's cached page after that member has logged out.
addEventListener("pageshow", (event) => {
  const navigationType = performance.getEntriesByType("navigation")[0]?.type;
  const isFromHistory = event.persisted || navigationType === "back_forward";
  // Browsers restore typed text even into a page that was fetched again for another member.
  if (isFromHistory && history.state?.memberId && history.state.memberId !== memberId) {
    for (const form of document.forms) form.reset();
  }
  if (!isFromHistory) {
    localStorage.member = memberId;
  } else if (memberId && memberId !== localStorage.member) {
    location.reload();
    return;
  } else {
    document.dispatchEvent(new Event("pagerestored"));
  }
  // The history entry was shown before, but as another document.
  if (!event.persisted && (isFromHistory || navigationType === "reload")) {
    document.dispatchEvent(new Event("pagereloaded"));
  }
});

// The theme is stored in a cookie, so that the server renders the next page in it.
document.getElementById("theme").addEventListener("click", () => {
  const systemTheme = matchMedia("(prefers-color-scheme: light)").matches ? "light" : "dark";
  const { dataset } = document.documentElement;
  dataset.theme = (dataset.theme ?? systemTheme) === "dark" ? "light" : "dark";
  const maxAge = dataset.theme === systemTheme ? 0 : THEME_COOKIE_MAX_AGE_SECONDS;
  document.cookie = `theme=${dataset.theme}; path=/; max-age=${maxAge}; samesite=lax`;
});

// Report the browser's time zone until the member has one. The server never replaces it.
const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
const timeZoneExpiry = document.body.dataset.timeZone ? "; max-age=0" : "";
document.cookie = `time_zone=${timeZone}; path=/; samesite=lax${timeZoneExpiry}`;

// Center the current subtab. `scrollIntoView` would also undo the page's restored scroll position.
const currentSubtab = document.querySelector(".subtabs [aria-current]");
if (currentSubtab) {
  const { left, width } = currentSubtab.getBoundingClientRect();
  currentSubtab.closest(".subtabs").scrollBy({ left: left + (width - innerWidth) / 2 });
}

// Omit empty filters from the URL.
document.addEventListener("htmx:configRequest", ({ target, detail }) => {
  if (!target.matches(".filters")) return;
  for (const [name, value] of [...detail.formData]) {
    if (!value) detail.formData.delete(name);
  }
});

// A redirected request means that the session has expired, so navigate to the login page.
document.addEventListener("htmx:beforeOnLoad", (event) => {
  const responseUrl = new URL(event.detail.xhr.responseURL);
  const requestUrl = new URL(event.detail.requestConfig.path, location.href);
  if (responseUrl.pathname !== requestUrl.pathname) {
    event.preventDefault();
    responseUrl.searchParams.set("next", location.pathname + location.search);
    location.assign(responseUrl);
  }
});

function showRequestError({ target, detail }) {
  if (target.matches(".stars")) target.reset(); // never display an unsaved rating
  const outcome = detail.requestConfig.verb === "get" ? "did not load" : "was not saved";
  const message = document.createElement("div");
  message.className = "error";
  message.textContent = `That ${outcome}. Check your connection, reload and try again.`;
  document.getElementById("messages").replaceChildren(message);
}
document.addEventListener("htmx:sendError", showRequestError);
document.addEventListener("htmx:responseError", showRequestError);
