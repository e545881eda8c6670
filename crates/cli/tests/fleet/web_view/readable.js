// Runs in the page, and returns what a reader would stumble over: words that are broken, and sideways scrolling.
(() => {
  const SHORT_WORD = 16;
  const faults = [];
  const walker = document.createTreeWalker(document.querySelector("dialog[open]") ?? document.body, NodeFilter.SHOW_TEXT);
  for (let text; (text = walker.nextNode()); ) {
    if (text.parentElement.closest(".unseen")) continue;
    for (const { 0: word, index } of text.data.matchAll(/\S+/g)) {
      const range = new Range();
      range.setStart(text, index);
      range.setEnd(text, index + word.length);
      const lines = new Set([...range.getClientRects()].map((box) => Math.round(box.top))).size;
      // A path or an id may be longer than a line, and a hyphen is a fair place for a break.
      const allowed = word.length > SHORT_WORD ? Math.ceil(word.length / SHORT_WORD) + 1 : word.includes("-") ? 2 : 1;
      if (lines > allowed) faults.push(`${word} takes ${lines} lines`);
    }
  }
  for (const box of document.querySelectorAll("html, .table, .scroller")) {
    if (box.scrollWidth > box.clientWidth) faults.push(`${box.className || box.tagName} scrolls sideways`);
  }
  return faults;
})()
