// Filter, search and the highlighting of proofs. The page reads in full without them.
"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const filter = document.querySelector(".filter");
const { words, state, brief, count } = filter.elements;
const fold = (text) => text.normalize("NFKD").toLowerCase().replace(/[–−]/g, "-").replace(/\p{M}/gu, "");
const cards = new Map(all(".card").map((card) => [card, fold(card.textContent)]));

function applyFilter() {
  const wanted = fold(words.value).split(/\s+/);
  for (const [card, text] of cards) {
    const hasState = !state.value || card.dataset.state === state.value;
    card.hidden = !(hasState && wanted.every((word) => text.includes(word)));
  }
  for (const topic of all(".topic")) topic.hidden = !topic.querySelector(".card:not([hidden])");
  const shown = all(".card:not([hidden])").length;
  count.value = `${shown} of ${cards.size} shown`;
  filter.parentElement.classList.toggle("filtered", shown < cards.size);
  filter.parentElement.classList.toggle("brief", brief.checked);
}

function showOnly(name) {
  words.value = "";
  state.value = name;
  applyFilter();
}

// A link must reach its card even when the filter hides it.
function reveal(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  if (target?.closest("[hidden]")) {
    showOnly("");
    target.scrollIntoView();
  }
}

// Dim all but a node, its steps and the results that use it.
function highlight(drawing, id) {
  const near = new Set([id]);
  for (const edge of all(".edge", drawing)) {
    const ends = [edge.dataset.step, edge.dataset.user];
    edge.classList.toggle("near", ends.includes(id));
    if (ends.includes(id)) ends.forEach((end) => near.add(end));
  }
  for (const node of all(".node", drawing)) node.classList.toggle("near", near.has(node.dataset.id));
  drawing.classList.toggle("focused", Boolean(id));
}

filter.hidden = false;
filter.addEventListener("input", () => {
  applyFilter();
  if (filter.parentElement.getBoundingClientRect().top < 0) filter.parentElement.scrollIntoView();
});
filter.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", () => reveal(location.hash));
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (link?.dataset.show) showOnly(link.dataset.show);
  else if (link) reveal(link.getAttribute("href"));
});
addEventListener("beforeprint", () => all(".more").forEach((details) => (details.open = true)));
for (const drawing of all(".proof svg")) {
  const follow = (event) => highlight(drawing, event.target.closest(".node")?.dataset.id);
  for (const type of ["pointerover", "focusin"]) drawing.addEventListener(type, follow);
  for (const type of ["pointerleave", "focusout"]) drawing.addEventListener(type, () => highlight(drawing));
}
applyFilter();
