// The webhook settings page: adds copy buttons.

for (const container of document.querySelectorAll(".address")) {
  const [urlInput, copyButton] = container.children;
  urlInput.addEventListener("focus", () => urlInput.select());
  copyButton.hidden = !navigator.clipboard; // the Clipboard API is unavailable over plain HTTP
  copyButton.addEventListener("click", async () => {
    await navigator.clipboard.writeText(urlInput.value);
    copyButton.textContent = "Copied";
  });
}

// Prevent a reload from repeating the POST, which would replace the URLs that were just copied.
history.replaceState(null, "", location.href);
