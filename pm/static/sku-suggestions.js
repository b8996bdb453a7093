// Offers real SKUs for the pattern at the caret. Tab leads from the field to them.

const field = document.getElementById("skus");
const row = document.getElementById("sku-suggestions").content.firstElementChild.cloneNode();
const SEPARATORS = [",", "\t", "\n"];
let timer;

function patternAtCaret() {
  const { value, selectionStart: caret } = field;
  const start = Math.max(...SEPARATORS.map((each) => value.slice(0, caret).lastIndexOf(each))) + 1;
  const end = Math.min(...SEPARATORS.map((each) => (value + each).indexOf(each, caret)));
  const text = value.slice(start, end).trimStart();
  return { start: end - text.length, end, text: text.trim() };
}

function offer({ sku, name, pattern }, { start, end }) {
  const button = Object.assign(document.createElement("button"), { type: "button", className: "btn btn-sm btn-light", title: name });
  button.append(sku, Object.assign(document.createElement("span"), { className: "text-truncate", textContent: name }));
  button.addEventListener("click", () => {
    field.setRangeText(end === field.value.length ? `${pattern}\n` : pattern, start, end, "end");
    field.focus();
    field.dispatchEvent(new Event("input", { bubbles: true }));
  });
  return button;
}

async function suggest() {
  const [value, typed] = [field.value, patternAtCaret()];
  if (!typed.text || typed.text.length > 255 || /[*"]/.test(typed.text)) return;
  const response = await fetch(`${row.dataset.url}?${new URLSearchParams({ q: typed.text })}`, { redirect: "error" }).catch(() => null);
  const products = response?.ok ? await response.json() : [];
  if (field.value === value) row.replaceChildren(...products.map((product) => offer(product, typed)));
}

field.after(row);
field.addEventListener("input", () => {
  row.replaceChildren();
  clearTimeout(timer);
  timer = setTimeout(suggest, 150);
});
