// Keeps each element with `data-live` up to date, from the element of the same id at that address.

const PAUSE = 700; // milliseconds
const elements = [...document.querySelectorAll("[data-live]")];

async function refresh() {
  const reply = await fetch(elements[0].dataset.live);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  for (const element of elements) {
    const fresh = page.getElementById(element.id);
    if (fresh && fresh.textContent !== element.textContent) element.innerHTML = fresh.innerHTML;
  }
}

async function keepRefreshing() {
  if (!document.hidden) await refresh().catch(() => {}); // the demo may have been stopped
  setTimeout(keepRefreshing, PAUSE);
}

keepRefreshing();
