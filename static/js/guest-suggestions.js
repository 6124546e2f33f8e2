// Suggests films for the line being typed in a guest's list of favourites on the Tonight page.

const SUGGESTION_COUNT = 5;
const DEBOUNCE_MILLISECONDS = 120;
const { searchUrl } = document.currentScript.dataset;

function getCurrentLine({ value, selectionStart }) {
  const start = value.slice(0, selectionStart).lastIndexOf("\n") + 1;
  const [text] = value.slice(start).split("\n");
  return { start, end: start + text.length, text: text.trim() };
}

async function fetchTitles(text, signal) {
  const parameters = new URLSearchParams({ q: text, limit: SUGGESTION_COUNT });
  const response = await fetch(`${searchUrl}?${parameters}`, { signal });
  const { results = [] } = await response.json();
  return results.map(({ title, year }) => (year ? `${title} (${year})` : title));
}

function enableSuggestions(textarea) {
  const list = textarea.parentElement.querySelector(".guest-suggestions");
  let debounceTimer;
  let controller;

  function clearSuggestions() {
    clearTimeout(debounceTimer);
    controller?.abort();
    list.replaceChildren();
  }

  function createButton(title, { start, end }) {
    const button = Object.assign(document.createElement("button"), { type: "button" });
    button.textContent = title;
    button.addEventListener("click", () => {
      const isLastLine = end === textarea.value.length;
      textarea.setRangeText(isLastLine ? `${title}\n` : title, start, end, "end");
      textarea.focus();
      clearSuggestions();
    });
    return button;
  }

  async function showSuggestions(line) {
    controller = new AbortController();
    // A failed or aborted request needs no message: the typed title works without suggestions.
    const titles = await fetchTitles(line.text, controller.signal).catch(() => null);
    if (titles) list.replaceChildren(...titles.map((title) => createButton(title, line)));
  }

  textarea.addEventListener("input", () => {
    clearSuggestions();
    const line = getCurrentLine(textarea);
    if (line.text) debounceTimer = setTimeout(showSuggestions, DEBOUNCE_MILLISECONDS, line);
  });
  textarea.parentElement.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    textarea.focus();
    clearSuggestions();
  });
}

document.querySelectorAll("textarea[name=guests]").forEach(enableSuggestions);
