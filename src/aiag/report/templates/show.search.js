// Finds whole words, whatever their case, accents, vowel points, and shape of quotation marks and dashes.
const PLAIN = { "‘": "'", "’": "'", "ʼ": "'", "“": '"', "”": '"', "‐": "-", "–": "-", "—": "-", "−": "-", "ß": "ss", "ς": "σ", "œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "ı": "i" };
const fold = (text) => text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u00ad\u200b]/g, "").replace(/[^\0-~]/g, (letter) => PLAIN[letter] ?? letter);

// Some scripts put no space between words, and Korean joins its particles to them.
const UNSPACED = "[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Hangul}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}ー\\u3099\\u309a]";
const LETTER = `(?:(?!${UNSPACED})[\\p{L}\\p{N}\\p{M}])`;
const [STARTS_WORD, ENDS_WORD] = [`^${LETTER}`, `${LETTER}$`].map((source) => new RegExp(source, "u"));

// One pattern for each word or "quoted phrase". A closing * lets the last word go on.
function parseQuery(query) {
  const terms = (fold(query).match(/"[^"]*"?|\S+/g) ?? []).map((term) => term.replace(/^"|"$/g, "").trim());
  return terms.filter(Boolean).map((term) => {
    const stem = term.replace(/(.)\*$/, "$1");
    const source = stem.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+");
    const end = stem !== term ? `${LETTER}*` : ENDS_WORD.test(stem) ? `(?!${LETTER})` : "";
    return new RegExp((STARTS_WORD.test(stem) ? `(?<!${LETTER})` : "") + source + end, "gu");
  });
}

// The start and end of each match in the text as it is written, in order.
function findMatches(text, patterns) {
  const folded = fold(text);
  const found = patterns.flatMap((pattern) => [...folded.matchAll(pattern)]).sort((a, b) => a.index - b.index);
  if (!found.length) return [];
  const origins = [];
  let offset = 0;
  for (const letter of text) {
    for (let count = fold(letter).length; count > 0; count--) origins.push(offset);
    offset += letter.length;
  }
  return found.map((match) => [origins[match.index], origins[match.index + match[0].length] ?? text.length]);
}

function markMatches(element, patterns) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) if (!walker.currentNode.parentNode.closest(".tag, style")) nodes.push(walker.currentNode);
  for (const node of nodes) {
    const parts = [];
    let done = 0;
    for (const [start, end] of findMatches(node.data, patterns)) {
      if (start < done) continue;
      parts.push(node.data.slice(done, start), Object.assign(document.createElement("mark"), { className: "match", textContent: node.data.slice(start, end) }));
      done = end;
    }
    if (done) node.replaceWith(...parts, node.data.slice(done));
  }
}

