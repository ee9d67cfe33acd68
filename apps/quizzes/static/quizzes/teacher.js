// The print button of the codes, and the refreshing of the results.

document.getElementById("print")?.addEventListener("click", () => print());

const live = document.getElementById("live");
const PAUSE = 3000;

async function refresh() {
  const began = performance.now();
  if (!document.hidden) {
    const page = await fetch(location.href).then((response) => response.text()).catch(() => "");
    const fresh = new DOMParser().parseFromString(page, "text/html").getElementById("live");
    document.getElementById("stale").hidden = Boolean(fresh);
    if (fresh && fresh.innerHTML !== live.innerHTML) replace(fresh);
  }
  // A slow answer means a busy server, which should be serving pupils.
  setTimeout(refresh, Math.max(PAUSE, 20 * (performance.now() - began)));
}

function replace(fresh) {
  const focused = live.contains(document.activeElement) && document.activeElement.href;
  live.replaceChildren(...fresh.childNodes);
  [...live.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
}

if (live) setTimeout(refresh, PAUSE);
