// Only a screenful of debates is in the page at a time, and a tree is drawn when it is opened.
const PAGE = 50;
const { runs, texts, debates } = JSON.parse(document.getElementById("data").textContent);
const [search, run, list, count, more] = ["search", "run", "list", "count", "more"].map((id) => document.getElementById(id));
const boxes = [...document.querySelectorAll(".controls [type=checkbox]")];
const size = (items) => items.length.toLocaleString("en");
let matches = [];

// Strings become text nodes, so nothing that a user or a model wrote is ever parsed as HTML.
function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

// The source, cut wherever a quote starts or ends. Places count code points.
function sourceBox(text, places) {
  const letters = [...text];
  const cuts = [...new Set([0, ...places.flat(), letters.length])].sort((a, b) => a - b);
  const box = Object.assign(make("p", "source"), { tabIndex: 0 });
  cuts.slice(1).forEach((end, index) => {
    const quoted = places.some(([from, to]) => from < end && end <= to);
    box.append(make(quoted ? "mark" : "span", `at${cuts[index]}`, letters.slice(cuts[index], end).join("")));
  });
  return box;
}

const reveal = (mark) => mark?.parentNode.scrollTo(0, mark.offsetTop - 60);

function body({ tree, speeches, source, hidden, places, verdict, gates, facts }) {
  const placeOf = new Map(places.filter(([, place]) => place).map(([quote, place]) => [texts[quote], place]));
  const box = sourceBox(texts[source], [...placeOf.values()]);

  function passage(text) {
    const [, mark, words] = text.match(/^<(\w*verified)>(.*)<\/\1>$/s) ?? [];
    if (!mark) return text;
    const place = placeOf.get(words.replaceAll("\n| ", "\n")) ?? placeOf.get(words.replaceAll("\n| ", "\n").replace(/…$/, ""));
    const tag = make("span", `tag ${mark}`, mark === "verified" && !place ? "verified, but not exact" : mark);
    if (!place) return make("span", "", `“${words}”`, tag);
    const link = Object.assign(make("a", "", `“${words}”`), { href: "#", title: "Show in the source" });
    link.addEventListener("click", (event) => {
      event.preventDefault();
      box.scrollIntoView({ block: "nearest" });
      reveal(box.querySelector(`.at${place[0]}`));
    });
    return make("span", "", link, tag);
  }

  function branch([text, onPath, notes, children]) {
    // Only in a speech are the marks the referee's. Its notes would repeat them.
    const isSpeech = speeches.includes(text);
    const words = isSpeech ? texts[text].split(/(<\w*verified>.*?<\/\w*verified>)/s).map(passage) : [texts[text]];
    const tags = isSpeech ? [] : notes.map((note) => make("span", "tag", texts[note]));
    const below = children.length ? [make("ul", "", ...children.map(branch))] : [];
    return make("li", onPath ? "path" : "", make("span", "", ...words), ...tags, ...below);
  }

  const gate = ([mark, grounds]) => make("p", "", mark && make("span", `tag ${mark}`, mark), " ", texts[grounds]);
  return make("div", "",
    make("ul", "tree", branch(tree)),
    make("p", "", make("b", "", texts[verdict[0]]), " ", texts[verdict[1]]),
    ...gates.map(gate),
    ...(texts[source] ? [make("p", "muted", hidden ? "Source, hidden from the judge" : "Source"), box] : []),
    make("p", "muted", texts[facts]));
}

function row(debate) {
  const tags = debate.flags.map((flag) => make("span", `tag ${flag}`, flag));
  const where = make("span", "muted", `${runs[debate.run].name} · ${debate.id}`);
  const details = make("details", "", make("summary", "", texts[debate.claim], ...tags, where));
  details.addEventListener("toggle", () => {
    details.append(body(debate));
    reveal(details.querySelector("mark"));
  }, { once: true });
  return details;
}

function showMore() {
  const shown = list.childElementCount;
  const rows = matches.slice(shown, shown + PAGE).map(row);
  list.append(...rows);
  more.hidden = list.childElementCount >= matches.length;
  return rows;
}

// A number matches only as a whole, and never a score: those are in the notes and the verdict.
function mentions(word) {
  const escaped = word.replace(/[^\w\u0080-\uffff]/g, "\\$&");
  const pattern = new RegExp(escaped.replace(/^\d/, "(?<!\\d)$&").replace(/\d$/, "$&(?!\\d)"), "i");
  const known = []; // Lazily, so that no source is searched.
  const found = (text) => (known[text] ??= pattern.test(texts[text]));
  const inVerdict = (text) => !/\d/.test(word) && found(text);
  const within = ([text, , notes, children]) => found(text) || notes.some(inVerdict) || children.some(within);
  return (debate) => pattern.test(debate.id) || within(debate.tree) || debate.verdict.some(inVerdict);
}

function refresh() {
  const phrase = search.value.trim().toLowerCase();
  const tests = phrase.split(/\s+/).filter(Boolean).map(mentions);
  const scope = debates.filter((debate) => (run.value ? debate.run === Number(run.value) : !runs[debate.run].side));
  const found = scope.filter((debate) => tests.every((test) => test(debate)));
  const flags = boxes.filter((box) => box.checked).map((box) => box.value);
  matches = found.filter((debate) => !flags.length || flags.some((flag) => debate.flags.includes(flag)));
  // First the very claim or id, then the claims that hold the phrase.
  const fit = ({ id, claim }) => 2 * [id, texts[claim]].some((text) => text.toLowerCase() === phrase) + texts[claim].toLowerCase().includes(phrase);
  if (phrase) matches = matches.map((debate) => [fit(debate), debate]).sort(([a], [b]) => b - a).map(([, debate]) => debate);
  for (const box of boxes) box.nextElementSibling.textContent = size(found.filter((debate) => debate.flags.includes(box.value)));
  const aside = run.value ? [] : debates.filter((debate) => runs[debate.run].side);
  count.textContent = `${size(matches)} of ${size(scope)} debates${aside.length ? `. The menu also has side runs, with ${size(aside)} more.` : ""}`;
  list.replaceChildren();
  showMore();
}

for (const control of [search, run, ...boxes]) control.addEventListener("input", refresh);
more.addEventListener("click", () => showMore()[0].firstChild.focus());
refresh();
