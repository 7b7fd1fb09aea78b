// Keeps each [data-fresh] part as the server would render it now. All markup comes from the server.
import { morph } from "./morph.js";

let timer;
let latest = 0;

export async function ask(url, purpose, options = {}) {
  const response = await fetch(url, { ...options, headers: { "X-Console": purpose } });
  return { response, text: await response.text() };
}

export function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

export async function goInPlace(url) {
  history.pushState(null, "", url);
  await update("visit");
}

async function update(purpose) {
  clearTimeout(timer);
  const turn = ++latest;
  const answer = await ask(location.href, purpose).catch(() => null);
  if (turn !== latest) return;
  const status = answer?.response.status ?? 503;
  if (status !== 200 && (status < 500 || purpose === "visit")) return location.reload();
  document.getElementById("offline").hidden = status === 200;
  if (status === 200 && (purpose === "visit" || getSelection().isCollapsed)) {
    for (const part of parse(answer.text).querySelectorAll("[data-fresh]")) {
      const old = document.getElementById(part.id);
      if (old) morph(old, part);
    }
  }
  schedule(status === 200 ? 0 : 3000);
}

function schedule(atLeast = 0) {
  clearTimeout(timer);
  const every = Number(document.querySelector("[data-every]")?.dataset.every);
  if (every && !document.hidden) timer = setTimeout(update, Math.max(every, atLeast), "refresh");
}

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-in-place][href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const isStep = link.matches("[data-step]");
  await goInPlace(link.href);
  const isStacked = matchMedia("(max-width: 1100px)").matches;
  if (isStacked && isStep) document.getElementById("detail").scrollIntoView();
  if (!isStacked) document.querySelector("[aria-current=step]")?.scrollIntoView({ block: "nearest" });
});
addEventListener("popstate", () => {
  if (!location.hash && document.querySelector("[data-fresh]")) update("visit");
});
document.addEventListener("visibilitychange", () => {
  if (!document.hidden && document.querySelector("[data-every]")) update("refresh");
});
schedule();
