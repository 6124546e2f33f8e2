// Progressive enhancements for carousels and film cards. Pages work without them.

const SCROLL_EDGE_PIXELS = 8;
const SCROLL_WIDTH_FRACTION = 0.8;

for (const carousel of document.querySelectorAll(".reel")) {
  const [previousButton, cardList, nextButton] = carousel.children;
  const updateButtons = () => {
    const remainingWidth = cardList.scrollWidth - cardList.scrollLeft - cardList.clientWidth;
    previousButton.hidden = cardList.scrollLeft < SCROLL_EDGE_PIXELS;
    nextButton.hidden = remainingWidth < SCROLL_EDGE_PIXELS;
  };
  const scrollCards = (direction) =>
    cardList.scrollBy({ left: direction * cardList.clientWidth * SCROLL_WIDTH_FRACTION });
  previousButton.addEventListener("click", () => scrollCards(-1));
  nextButton.addEventListener("click", () => scrollCards(1));
  cardList.addEventListener("scroll", updateButtons, { passive: true });
  new ResizeObserver(updateButtons).observe(cardList);
}

// Arrow keys move the focus between cards and between rows, skipping each card's controls.
document.addEventListener("keydown", (event) => {
  if (!event.target.matches(".card > a") || event.altKey || event.metaKey) return;
  const card = event.target.parentElement;
  const rows = [...document.querySelectorAll(".reel ul")];
  const rowIndex = rows.indexOf(card.parentElement);
  const destination = {
    ArrowLeft: card.previousElementSibling,
    ArrowRight: card.nextElementSibling,
    ArrowUp: rows[rowIndex - 1],
    ArrowDown: rowIndex >= 0 && rows[rowIndex + 1],
  }[event.key];
  if (destination) {
    event.preventDefault();
    destination.querySelector("a").focus();
    document.activeElement.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
});
