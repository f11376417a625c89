// Search, filter, history and the highlighting of proofs. The page reads in full without them.
"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const filter = document.querySelector(".filter");
const ranked = document.querySelector(".ranked");
const { words, state, brief, count } = filter.elements;
const fold = (text) => text.normalize("NFKD").toLowerCase().replace(/[–−]/g, "-").replace(/\p{M}/gu, "");

// "Paper, Cor. 2", "corollary 2 of the paper" and the id "P-cor-2" all read as p + "cor 2".
const KINDS = {
  thm: /^(theorems?|thms?|th)$/, lemma: /^(lemmas?|lem)$/, cor: /^(corollar(y|ies)|cor)$/,
  eq: /^(equations?|eqn?s?)$/, sec: /^(sections?|sec|§)$/, ex: /^(examples?|ex)$/,
  alg: /^(algorithms?|alg)$/, table: /^(tables?|tab)$/, t: /^thesis$/, p: /^paper$/,
};
const FILLERS = new Set(["the", "of", "in", "s", "and"]);
const isText = (token) => token === "t" || token === "p";
const isNumber = (token) => /^(a\.)?\d/.test(token);
const tokens = (text) =>
  (fold(text).match(/(?:\b[a-z]\.|\bx)?\d+(?:\.\d+)*|[\p{L}]+|§/gu) ?? [])
    .filter((token) => !FILLERS.has(token))
    .map((token) => Object.keys(KINDS).find((kind) => KINDS[kind].test(token)) ?? token);

function nameOf(text) {
  const parts = tokens(text.replace(/^\s*(?=\([Aa\d.]+\))/, "eq "));
  return { text: parts.find(isText), name: parts.filter((token) => !isText(token)).join(" ") };
}

// "Thesis, Theorems 3.1.1 and 3.3.1" names two theorems.
function namesIn(source) {
  let text, kind;
  return tokens(source).flatMap((token) => {
    if (isText(token)) text = token;
    else if (token in KINDS) kind = token;
    return isNumber(token) ? [{ text, name: `${kind} ${token}` }] : [];
  });
}

const cards = all(".card").map((node) => ({
  node,
  place: new Comment(),  // keeps its place while it is at the top
  ids: node.dataset.ids.split(" ").map(nameOf),
  former: node.dataset.former.split(" ").map(nameOf),
  cited: namesIn(node.querySelector(".source").textContent),
  title: fold(node.querySelector("h4").textContent),
  text: fold(node.textContent),
}));

// The printed statement comes first, then its steps and repairs, then any card that mentions it.
function criteria(query) {
  const asked = nameOf(query);
  const wanted = fold(query).split(/\s+/);
  const fits = (each) => asked.name && (!asked.text || asked.text === each.text);
  const exact = (each) => fits(each) && each.name === asked.name;
  const named = (each) => fits(each) && ` ${each.name}`.endsWith(` ${asked.name}`);
  const isPart = (each) => fits(each) && each.name.startsWith(`${asked.name} `);
  return [
    (card) => card.ids.some(exact) && card.node.dataset.state === "refuted",
    (card) => card.ids.some(exact),
    (card) => card.ids.some(named),
    (card) => card.former.some(named),
    (card) => card.ids.some(isPart),
    (card) => card.cited.some(named),
    (card) => query.length > 3 && card.title.includes(fold(query)),
    (card) => wanted.every((word) => card.text.includes(word)),
  ];
}

// The cards that match, best first. Those that only mention the words are not `named`.
function matches(query) {
  const tests = criteria(query.trim());
  return cards
    .map((card) => ({ card, rank: tests.findIndex((test) => test(card)) }))
    .filter(({ rank }) => rank >= 0)
    .sort((a, b) => a.rank - b.rank)
    .map(({ card, rank }) => ({ card, named: rank < tests.length - 1 }));
}

// Cards that are named move to the top, and those that only mention the words keep their place.
function applyFilter() {
  const shown = matches(words.value).filter(({ card }) => [card.node.dataset.state, ""].includes(state.value));
  for (const card of cards) {
    card.node.hidden = !shown.some((match) => match.card === card);
    if (card.place.isConnected) card.place.replaceWith(card.node);
  }
  for (const { card } of shown.filter((match) => match.named)) {
    card.node.replaceWith(card.place);
    ranked.append(card.node);
  }
  for (const topic of all(".topic")) topic.hidden = !topic.querySelector(".card:not([hidden])");
  count.value = `${shown.length} of ${cards.length} shown`;
  filter.parentElement.classList.toggle("filtered", shown.length < cards.length);
  filter.parentElement.classList.toggle("brief", brief.checked);
}

// Each entry of the history keeps its filter and its place, so that Back returns to both.
function remember() {
  history.replaceState({ words: words.value, state: state.value, brief: brief.checked, scrollY }, "");
}

function show(view) {
  words.value = view.words ?? "";
  state.value = view.state ?? "";
  brief.checked = view.brief ?? brief.checked;
  applyFilter();
}

// A link must reach its target even when the filter or a closed block hides it.
function reveal() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  if (target?.closest("[hidden]")) show({});
  if (target?.closest("details")) target.closest("details").open = true;
  target?.scrollIntoView();
}

function arrive() {
  const view = history.state;
  if (!view) return reveal();
  show(view);
  scrollTo(0, view.scrollY);
}

function follow(hash, view) {
  remember();
  if (hash === location.hash) history.pushState(null, "", hash);
  else location.hash = hash;
  if (view) show(view);
  reveal();
  remember();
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
  remember();
});
filter.addEventListener("submit", (event) => {
  event.preventDefault();
  const first = document.querySelector(".card:not([hidden])");
  if (!first) return;
  follow(`#${first.id}`);
  first.focus({ preventScroll: true });
});
addEventListener("popstate", arrive);
addEventListener("pagehide", remember);
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  follow(link.getAttribute("href"), link.dataset.show && { state: link.dataset.show });
  if (link.matches(".to-search")) words.focus({ preventScroll: true });
});
addEventListener("focusin", ({ target }) => {
  if (target.closest("nav, .filter") || !target.matches(":focus-visible")) return;
  const bar = filter.parentElement.contains(target) ? filter : document.querySelector("nav");
  setTimeout(() => {
    const covered = bar.getBoundingClientRect().bottom + 8 - target.getBoundingClientRect().top;
    if (covered > 0) scrollBy(0, -covered);
  });
});
addEventListener("beforeprint", () => all(".more").forEach((details) => (details.open = true)));
for (const drawing of all(".proof svg")) {
  const point = (event) => highlight(drawing, event.target.closest(".node")?.dataset.id);
  for (const type of ["pointerover", "focusin"]) drawing.addEventListener(type, point);
  for (const type of ["pointerleave", "focusout"]) drawing.addEventListener(type, () => highlight(drawing));
}
// The browser would restore the place before the filter has changed the page's length.
history.scrollRestoration = "manual";
applyFilter();
arrive();
