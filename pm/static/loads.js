// Moves the progress bar, and shows the next page once the check or the load has ended.

async function follow(bar) {
  try {
    const { state, percent } = await (await fetch(bar.dataset.url)).json();
    if (state !== bar.dataset.state) return location.reload();
    bar.value = document.getElementById("percent").textContent = percent;
  } catch {
    // The server may be restarting.
  }
  setTimeout(follow, 1000, bar);
}

document.querySelectorAll("progress[data-url]").forEach(follow);
