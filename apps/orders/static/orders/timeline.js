// Keeps the timeline current. It asks less and less often while nothing changes, because on a
// launch day thousands of these pages are open at once.
const timeline = document.getElementById("timeline");
const SOONEST = 1000;
const LATEST = 20000;
let wait = SOONEST;
let shown = null;

async function refresh() {
  wait = Math.min(wait * 1.4, LATEST);
  try {
    const response = document.hidden ? null : await fetch(timeline.dataset.source);
    if (response?.status === 404) return;
    const html = response?.ok ? await response.text() : shown;
    if (html !== shown) {
      timeline.innerHTML = shown = html;
      wait = SOONEST;
    }
  } catch {
    // Offline for now: the next try may do better.
  }
  setTimeout(refresh, wait);
}

setTimeout(refresh, wait);
