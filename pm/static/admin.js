// What every page shares. Each page works without it.

function enhanceGrid(grid) {
  const headings = [...grid.querySelectorAll("thead th")].map((heading) =>
    heading.querySelector(".visually-hidden") ? "" : heading.textContent.trim(),
  );
  for (const cell of grid.querySelectorAll("tbody td")) {
    if (headings[cell.cellIndex]) cell.dataset.label = headings[cell.cellIndex];
  }
  grid.classList.add("stacked");

  const all = grid.querySelector("[data-select-all]");
  if (!all) return;
  const boxes = [...grid.querySelectorAll("input[name=ids]")];
  const showSelection = () => {
    const count = boxes.filter((box) => box.checked).length;
    all.checked = count > 0 && count === boxes.length;
    all.indeterminate = count > 0 && count < boxes.length;
    grid.querySelector("[data-selected]").textContent = count;
    for (const button of grid.querySelectorAll(".bulk button")) button.disabled = count === 0;
  };
  all.addEventListener("change", () => boxes.forEach((box) => (box.checked = all.checked)));
  grid.addEventListener("change", showSelection);
  addEventListener("pageshow", showSelection);
  showSelection();
}

async function copy(button) {
  const field = document.getElementById(button.dataset.copy);
  field.select();
  // The clipboard API is missing on plain HTTP.
  await (navigator.clipboard?.writeText(field.value) ?? document.execCommand("copy"));
  const label = button.querySelector("span");
  button.dataset.idle ??= label.textContent;
  label.textContent = button.dataset.copied;
  setTimeout(() => (label.textContent = button.dataset.idle), 2000);
}

// The error was about what the field held before. The next save, or a live preview, checks it again.
function clearError(field) {
  field.classList.remove("is-invalid");
  field.removeAttribute("aria-invalid");
  for (const error of field.closest(".field")?.querySelectorAll(".field-error") ?? []) error.remove();
}

document.addEventListener("input", ({ target }) => target.matches(".is-invalid") && clearError(target), { capture: true });
document.querySelectorAll("[data-grid]").forEach(enhanceGrid);
document.querySelector("input[type=hidden][name=timezone]")?.setAttribute("value", Intl.DateTimeFormat().resolvedOptions().timeZone);
document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-copy]");
  if (button) copy(button);
});
