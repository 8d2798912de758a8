// Only a screenful of entries is in the page at a time, and one is drawn when it is opened.
const PAGE = 50;
const EXCERPT = 60;
const { noun, groups, texts } = JSON.parse(document.getElementById("data").textContent);
const [search, menu, sources, list, count, more, skip] = ["search", "group", "sources", "list", "count", "more", "skip"].map((id) => document.getElementById(id));
const boxes = [...document.querySelectorAll("#filters input")];
const entries = groups.flatMap((group) => group.entries.map((entry) => Object.assign(entry, { group })));
const size = (items) => items.length.toLocaleString("en");
const foldedTexts = [];
const folded = (text) => (foldedTexts[text] ??= fold(texts[text]));
let matches = [];
let patterns = [];
let linked = null; // The entry that the address names.

// Strings become text nodes, so nothing that a user or a model wrote is ever parsed as HTML.
function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

const tag = (name) => make("span", `tag ${name}`, name);
const reveal = (mark) => mark?.closest(".source").scrollTo(0, mark.offsetTop - 60);

function span(part) {
  if (!Array.isArray(part)) return texts[part];
  const [text, mark, label, place] = part;
  if (!place) return make("span", "", `“${texts[text]}”`, make("span", `tag ${mark}`, texts[label]));
  const link = Object.assign(make("a", "", `“${texts[text]}”`), { href: "#", title: "Show in the source" });
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const box = link.closest("details").querySelector(".source");
    box.scrollIntoView({ block: "nearest" });
    reveal(box.querySelector(`.at${place[0]}`));
  });
  return make("span", "", link, tag(mark));
}

function branch([spans, onPath, notes, children]) {
  const below = children.length ? [make("ul", "", ...children.map(branch))] : [];
  return make("li", onPath ? "path" : "", make("span", "", ...spans.map(span)), ...notes.map((note) => make("span", "tag", texts[note])), ...below);
}

// One for each kind of block in viewer.py. Matches are marked in elements of the class "words".
const draw = {
  tree: (root) => [make("ul", "tree words", branch(root))],
  paragraph: (text, lead, name, muted) => [make("p", muted ? "muted" : "", name && tag(name), make("b", "", texts[lead]), " ", texts[text])],
  html: (markup) => [Object.assign(make("div", "words"), { innerHTML: texts[markup] })],
  source(text, caption, places) {
    const letters = [...texts[text]];
    const cuts = [...new Set([0, ...places.flat(), letters.length])].sort((a, b) => a - b);
    const box = Object.assign(make("p", "source words"), { tabIndex: 0, role: "region", ariaLabel: texts[caption] });
    cuts.slice(1).forEach((end, index) => {
      const quoted = places.some(([from, to]) => from < end && end <= to);
      box.append(make(quoted ? "mark" : "span", `at${cuts[index]}`, letters.slice(cuts[index], end).join("")));
    });
    return [make("p", "muted", texts[caption]), box];
  },
};

const sourcesOf = (entry) => entry.blocks.filter(([kind]) => kind === "source").map(([, text]) => text);
const searched = (entry, withSources) => [...entry.words, ...(withSources ? sourcesOf(entry) : [])];

// The words around a match that the title does not show.
function excerpt(entry) {
  const pattern = patterns.find((each) => folded(entry.title).search(each) < 0);
  const text = pattern && texts[searched(entry, sources.checked).find((each) => folded(each).search(pattern) >= 0)];
  if (!text) return "";
  const [[start, end]] = findMatches(text, [pattern]);
  const before = start > EXCERPT ? text.slice(start - EXCERPT, start).replace(/^\S{0,20}\s?/, "…") : text.slice(0, start);
  const after = text.length > end + EXCERPT ? text.slice(end, end + EXCERPT).replace(/\s?\S{0,20}$/, "…") : text.slice(end);
  return make("small", "excerpt words", before + text.slice(start, end) + after);
}

function marked(element) {
  for (const words of element.querySelectorAll(".words")) markMatches(words, patterns);
  return element;
}

function row(entry) {
  const where = make("span", "muted", [entry.group.name, entry.id].filter(Boolean).join(" · "));
  const details = make("details", "", marked(make("summary", "", make("span", "words", texts[entry.title]), ...entry.tags.map(tag), where, excerpt(entry))));
  const fill = () => {
    if (details.childElementCount > 1) return;
    const link = Object.assign(make("a", "link", "Link to this one"), { href: address({ in: entry.group.side && entry.group.key, ...nameOf(entry) }) });
    details.append(marked(make("div", "", ...entry.blocks.flatMap(([kind, ...parts]) => draw[kind](...parts)), make("p", "muted", link))));
  };
  details.firstChild.addEventListener("click", fill); // The toggle event would come a frame late.
  details.addEventListener("toggle", () => {
    if (!details.isConnected) return;
    if (details.open) reveal((sources.checked && details.querySelector(".source .match")) || details.querySelector(".source mark"));
    if (details.open || linked === entry) linked = details.open ? entry : null;
    writeAddress();
  });
  return details;
}

function showMore() {
  const shown = list.childElementCount;
  const rows = matches.slice(shown, shown + PAGE).map(row);
  list.append(...rows);
  more.hidden = list.childElementCount >= matches.length;
  return rows;
}

function matching(scope, withSources) {
  const tests = patterns.map((pattern) => {
    const known = [];
    const found = (text) => (known[text] ??= folded(text).search(pattern) >= 0);
    return (entry) => fold(entry.id).search(pattern) >= 0 || searched(entry, withSources).some(found);
  });
  return scope.filter((entry) => tests.every((test) => test(entry)));
}

// First the very title or id, then the titles that hold the whole query.
function ranked(found) {
  const phrase = fold(search.value).trim();
  const fit = ({ id, title }) => 2 * [fold(id), folded(title)].includes(phrase) + folded(title).includes(phrase);
  return phrase ? found.map((entry) => [fit(entry), entry]).sort(([a], [b]) => b - a).map(([, entry]) => entry) : found;
}

const checkedFilters = () => boxes.filter((box) => box.checked).map((box) => box.value);

function refresh() {
  patterns = parseQuery(search.value);
  const scope = entries.filter(({ group }) => (menu.value ? group.key === menu.value : !group.side));
  const [inWords, inSources] = [false, true].map((withSources) => matching(scope, withSources));
  const found = sources.checked ? inSources : inWords;
  const only = checkedFilters();
  const filtered = (some) => some.filter((entry) => !only.length || only.some((key) => entry.filters.includes(key)));
  matches = ranked(filtered(found));
  for (const box of boxes) box.nextElementSibling.textContent = size(found.filter((entry) => entry.filters.includes(box.value)));
  const extra = filtered(inSources).length - filtered(inWords).length;
  sources.parentNode.hidden = !extra && !sources.checked;
  sources.nextElementSibling.textContent = `include ${extra.toLocaleString("en")} found only in the source`;
  const aside = menu.value ? [] : entries.filter(({ group }) => group.side);
  count.textContent = `${size(matches)} of ${size(scope)} ${noun}${aside.length ? `. The menu also has side runs, with ${size(aside)} more.` : ""}`;
  // So that a link opens at once, an entry that is not on the first screenful is moved to the top.
  if (linked && !matches.slice(0, PAGE).includes(linked)) matches = [linked, ...matches.filter((entry) => entry !== linked)];
  list.replaceChildren();
  return showMore();
}

const nameOf = (entry) => ({ of: groups.length > 1 && entry.group.key, id: entry.id });
const address = (fields) => `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;

function writeAddress() {
  const fields = { q: search.value, sources: sources.checked && 1, in: menu.value, only: checkedFilters().join(" ") };
  history.replaceState(null, "", address({ ...fields, ...(linked && nameOf(linked)) }));
}

function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  search.value = fields.get("q") ?? "";
  sources.checked = fields.has("sources");
  menu.value = groups.find((group) => group.key === fields.get("in"))?.key ?? "";
  for (const box of boxes) box.checked = (fields.get("only") ?? "").split(" ").includes(box.value);
  linked = entries.find(({ id, group }) => id === fields.get("id") && group.key === (fields.get("of") ?? group.key));
  const details = refresh()[matches.indexOf(linked)];
  if (details) {
    details.firstChild.click();
    details.firstChild.focus({ preventScroll: true });
    details.scrollIntoView();
  } else if (fields.size) {
    if (fields.has("id")) count.prepend(`The id ${fields.get("id")} is not on this page. `);
    document.getElementById("listing").scrollIntoView();
  }
}

for (const control of [search, menu, sources, ...boxes]) {
  control.addEventListener("input", () => {
    linked = null;
    refresh();
    writeAddress();
  });
}
more.addEventListener("click", () => showMore()[0].firstChild.focus());
skip.addEventListener("click", (event) => {
  event.preventDefault();
  search.focus();
  document.getElementById("listing").scrollIntoView();
});
history.scrollRestoration = location.hash.length > 1 ? "manual" : "auto";
window.addEventListener("hashchange", readAddress);
readAddress();
