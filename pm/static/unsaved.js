// Asks before a link or a reload would drop what was typed into a long form.

// The fields of the preview and the backtest, and which variant is open, are no part of the work.
function contentOf(form) {
  const fields = [...form.elements].filter((field) => field.name && !field.matches(":disabled, #opened, .workbench-side *, #backtest *"));
  return JSON.stringify(fields.map(({ name, value, checked }) => [name, value, checked]));
}

export function guardUnsaved(form) {
  const saved = "unsaved" in form.dataset ? null : contentOf(form);
  let isSent = false;
  document.addEventListener("submit", (event) => (isSent = event.target === form && !event.defaultPrevented));
  form.addEventListener("input", () => (isSent = false));
  addEventListener("beforeunload", (event) => {
    if (!isSent && contentOf(form) !== saved) event.preventDefault();
  });
}
