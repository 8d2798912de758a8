// Only a screenful of debates is in the page at a time, and a tree is drawn when it is opened.
const PAGE = 50;
const { runs, texts, debates } = JSON.parse(document.getElementById("data").textContent);
const [search, run, list, count, more] = ["search", "run", "list", "count", "more"].map((id) => document.getElementById(id));
const boxes = [...document.querySelectorAll(".controls [type=checkbox]")];
const lowered = texts.map((text) => text.toLowerCase());
let matches = [];

// Strings become text nodes, so nothing that a user or a model wrote is ever parsed as HTML.
function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

function branch([text, onPath, notes, children]) {
  const tags = notes.map((note) => make("span", "tag", texts[note]));
  const below = children.length ? [make("ul", "", ...children.map(branch))] : [];
  return make("li", onPath ? "path" : "", make("span", "", texts[text]), ...tags, ...below);
}

function body({ tree, verdict, gates, facts }) {
  const gate = ([mark, grounds]) => make("p", "", mark && make("span", `tag ${mark}`, mark), " ", texts[grounds]);
  return make("div", "",
    make("ul", "tree", branch(tree)),
    make("p", "", make("b", "", texts[verdict[0]]), " ", texts[verdict[1]]),
    ...gates.map(gate),
    make("p", "muted", texts[facts]));
}

function row(debate) {
  const tags = debate.flags.map((flag) => make("span", `tag ${flag}`, flag));
  const where = make("span", "muted", `${runs[debate.run]} · ${debate.id}`);
  const details = make("details", "", make("summary", "", texts[debate.claim], ...tags, where));
  details.addEventListener("toggle", () => details.append(body(debate)), { once: true });
  return details;
}

function showMore() {
  const shown = list.childElementCount;
  list.append(...matches.slice(shown, shown + PAGE).map(row));
  more.hidden = list.childElementCount >= matches.length;
}

function mentions(word) {
  const found = lowered.map((text) => text.includes(word));
  const within = ([text, , notes, children]) => found[text] || notes.some((note) => found[note]) || children.some(within);
  return (debate) => debate.id.toLowerCase().includes(word) || within(debate.tree) || debate.verdict.some((text) => found[text]);
}

function refresh() {
  const flags = boxes.filter((box) => box.checked).map((box) => box.value);
  const tests = search.value.toLowerCase().split(/\s+/).filter(Boolean).map(mentions);
  if (run.value) tests.push((debate) => debate.run === Number(run.value));
  if (flags.length) tests.push((debate) => flags.some((flag) => debate.flags.includes(flag)));
  matches = debates.filter((debate) => tests.every((test) => test(debate)));
  count.textContent = `${matches.length.toLocaleString("en")} of ${debates.length.toLocaleString("en")} debates`;
  list.replaceChildren();
  showMore();
}

for (const control of [search, run, ...boxes]) control.addEventListener("input", refresh);
more.addEventListener("click", showMore);
refresh();
