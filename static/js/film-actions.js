// Synchronizes each film's controls with the server, and adapts the rating input to keyboards and
// touch screens.

const RATING_DEBOUNCE_MILLISECONDS = 700;
const FILM_STATE_BATCH_SIZE = 200;
const { filmStatesUrl } = document.currentScript.dataset;

// Updates every form of the film. `sourceForm` is the form that sent the request, if any.
function renderFilmState({ film, stars, shelves }, sourceForm) {
  for (const form of document.querySelectorAll(`form[data-film="${film}"]`)) {
    for (const radio of form.querySelectorAll("[type=radio]")) {
      radio.toggleAttribute("checked", Number(radio.value) === stars);
    }
    if (form !== sourceForm) form.reset(); // the source form may hold a newer, unsent rating
    for (const button of form.querySelectorAll("[aria-pressed]")) {
      const isPressed = shelves.includes(button.value);
      button.setAttribute("aria-pressed", isPressed);
      button.name = isPressed ? "remove" : "add";
    }
  }
}

// The server triggers "marked" with the film's state after each action.
const filmsMarkedSinceRestore = new Set();
document.addEventListener("marked", ({ target, detail }) => {
  filmsMarkedSinceRestore.add(detail.film);
  renderFilmState(detail, target);
});

async function refreshFilmStates(filmIds) {
  const response = await fetch(`${filmStatesUrl}?ids=${filmIds}`, { redirect: "manual" });
  if (response.type === "opaqueredirect") return location.reload(); // the session has ended
  for (const state of (await response.json()).states) {
    if (!filmsMarkedSinceRestore.has(state.film)) renderFilmState(state);
  }
}

// A page restored from the browser history is out of date. Only the server knows the current
// states, because another tab or device may have changed them.
document.addEventListener("pagerestored", () => {
  filmsMarkedSinceRestore.clear();
  const forms = [...document.querySelectorAll("form[data-film]")];
  const filmIds = [...new Set(forms.map((form) => form.dataset.film))];
  while (filmIds.length) {
    refreshFilmStates(filmIds.splice(0, FILM_STATE_BATCH_SIZE)).catch(console.warn);
  }
});

// Arrow keys select every intermediate rating, so debounce the request.
let isUsingArrowKeys = false;
let debounceTimer = null;
let pendingRequest = null;

function sendPendingRating() {
  clearTimeout(debounceTimer);
  pendingRequest?.();
  pendingRequest = null;
}
document.addEventListener("keydown", ({ key }) => {
  isUsingArrowKeys = key.startsWith("Arrow");
});
document.addEventListener("htmx:confirm", (event) => {
  if (!isUsingArrowKeys || !event.target.matches(".stars")) return;
  event.preventDefault();
  clearTimeout(debounceTimer);
  debounceTimer = setTimeout(sendPendingRating, RATING_DEBOUNCE_MILLISECONDS);
  pendingRequest = event.detail.issueRequest;
});
document.addEventListener("focusout", ({ target, relatedTarget }) => {
  if (target.form !== relatedTarget?.form) sendPendingRating();
});

// A half star is too small a touch target. The first tap selects the whole star, and a second tap
// selects the half star.
let isTouchInput = false;
document.addEventListener("pointerdown", ({ pointerType }) => {
  isUsingArrowKeys = false;
  isTouchInput = pointerType === "touch";
});
document.addEventListener("click", (event) => {
  if (!isTouchInput || !event.target.matches(".stars span input")) return;
  event.preventDefault();
  isTouchInput = false;
  const { form } = event.target;
  const wholeStars = Math.ceil(event.target.value);
  setTimeout(() => {
    const isSecondTap = Number(form.elements.stars.value) === wholeStars;
    const stars = isSecondTap ? wholeStars - 0.5 : wholeStars;
    form.querySelector(`[value="${stars}"]`).click();
  });
});

// After a successful request, the button's `data-then` attribute hides or moves its list item.
// Undo shows that item again and restores the focus.
let lastAction = null;
document.addEventListener("htmx:beforeOnLoad", ({ target: form, detail }) => {
  if (detail.requestConfig.verb !== "post" || detail.xhr.status !== 200) return;
  if (detail.xhr.getResponseHeader("HX-Refresh")) return;
  const isUndo = Boolean(form.closest("#messages"));
  if (isUndo) {
    if (lastAction?.item) lastAction.item.hidden = false;
    lastAction?.control?.focus({ preventScroll: true });
    return;
  }
  const { submitter, target } = detail.requestConfig.triggeringEvent;
  const item = form.closest("li");
  lastAction = { item, control: submitter ?? target };
  const effect = submitter?.dataset.then;
  if (!effect) return;
  const visibleItems = [...item.parentElement.querySelectorAll(":scope > :not([hidden], .more)")];
  const index = visibleItems.indexOf(item);
  if (effect === "leave") item.hidden = true;
  if (effect === "earlier") item.after(visibleItems[index - 1] ?? "");
  if (effect === "later") item.before(visibleItems[index + 1] ?? "");
});
