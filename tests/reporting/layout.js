// Every piece of visible text, in HTML or SVG, that is cut off, spills from its box, is tiny or lies on another.
() => {
  const SLACK = 1, SMALLEST = 9;
  const faults = [], pieces = [], width = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, parent = node.parentElement, text = node.data.trim().slice(0, 50);
    if (!text || !parent.checkVisibility() || parent.closest("select")) continue;
    const range = document.createRange();
    range.setStart(node, node.data.search(/\S/));
    range.setEnd(node, node.data.trimEnd().length);
    const boxes = [];
    for (let box = parent; box; box = box.parentElement) {
      if (box.matches("td, th, svg, figure, pre, .card, .box, main") || getComputedStyle(box).overflow !== "visible") {
        boxes.push(box.getBoundingClientRect());
      }
    }
    if (parseFloat(getComputedStyle(parent).fontSize) < SMALLEST) faults.push(`tiny: ${text}`);
    for (const rect of range.getClientRects()) {
      if (rect.width <= SLACK) continue;
      const leaves = (box) =>
        Math.max(box.left - rect.left, rect.right - box.right, box.top - rect.top, rect.bottom - box.bottom) > SLACK;
      if (rect.left < 0 || rect.right > width || boxes.some(leaves)) faults.push(`clipped: ${text}`);
      pieces.push({ rect, text });
    }
  }
  pieces.sort((a, b) => a.rect.top - b.rect.top);
  pieces.forEach(({ rect, text }, place) => {
    for (let next = place + 1; pieces[next]?.rect.top < rect.bottom - SLACK; next++) {
      const other = pieces[next];
      if (Math.min(rect.right, other.rect.right) - Math.max(rect.left, other.rect.left) > SLACK) {
        faults.push(`overlap: ${text} | ${other.text}`);
      }
    }
  });
  return faults;
}
