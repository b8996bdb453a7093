// The buttons that write Markdown and variables into a field.

// The one way that keeps Undo working.
function write(field, start, end, text) {
  field.focus();
  field.setSelectionRange(start, end);
  document.execCommand("insertText", false, text);
}

// Without the spaces at its ends, since Markdown takes no mark beside one.
function selectedWords({ value, selectionStart: start, selectionEnd: end }) {
  const text = value.slice(start, end);
  const first = start + text.length - text.trimStart().length;
  return [first, first + text.trim().length, text.trim()];
}

function toggleMark(field, mark) {
  const [start, end, words] = selectedWords(field);
  const stars = Math.min(field.value.slice(0, start).match(/\**$/)[0].length, field.value.slice(end).match(/^\**/)[0].length);
  const isMarked = mark === "*" ? stars % 2 : stars > 1;
  const shift = isMarked ? -mark.length : mark.length;
  const text = isMarked ? words : mark + words.replace(/\s*\n\s*/g, (gap) => mark + gap + mark) + mark;
  write(field, Math.min(start, start + shift), Math.max(end, end - shift), text);
  field.setSelectionRange(start + shift, start + shift + text.length - (isMarked ? 0 : 2 * shift));
}

function toggleList(field, pattern, markerAt) {
  const { value, selectionStart, selectionEnd } = field;
  const start = value.slice(0, selectionStart).lastIndexOf("\n") + 1;
  const end = `${value}\n`.indexOf("\n", Math.max(selectionStart, selectionEnd - 1));
  const lines = value.slice(start, end).split("\n");
  const isList = lines.every((line) => pattern.test(line));
  const changed = lines.map((line, place) => (isList ? "" : markerAt(place)) + line.replace(/^(?:[-*]|\d+\.) /, ""));
  // A line that follows directly would become part of the last item.
  const gap = !isList && /^\n(?![-*] |\d+\. )./.test(value.slice(end)) ? "\n" : "";
  write(field, start, end, changed.join("\n") + gap);
}

// Leaves selected what is still to be typed: the address, or the words for a selected address.
function insertLink(field) {
  const [start, end, words] = selectedWords(field);
  const isAddress = /^https?:\/\/\S+$/.test(words);
  write(field, start, end, isAddress ? `[](${words})` : `[${words}](https://)`);
  if (isAddress || !words) field.setSelectionRange(start + 1, start + 1);
  else field.setSelectionRange(end + "[](".length, end + "[](https://".length);
}

const MARKS = {
  bold: (field) => toggleMark(field, "**"),
  italic: (field) => toggleMark(field, "*"),
  bullets: (field) => toggleList(field, /^[-*] /, () => "- "),
  numbers: (field) => toggleList(field, /^\d+\. /, (place) => `${place + 1}. `),
  link: insertLink,
};

document.addEventListener("click", ({ target }) => {
  const button = target.closest(".text-tools :is([data-mark], [data-variable])");
  if (!button) return;
  const field = document.getElementById(button.closest(".text-tools").dataset.for);
  if (button.dataset.mark) MARKS[button.dataset.mark](field);
  else write(field, field.selectionStart, field.selectionEnd, button.dataset.variable);
});

document.addEventListener("show.bs.dropdown", ({ target }) => {
  const menu = target.closest(".text-tools")?.querySelector(".dropdown-menu");
  menu?.replaceChildren(document.getElementById("variables").content.cloneNode(true));
});
