import "./charts.js";
import "./editor.js";
import "./forms.js";
import "./keys.js";
import "./live.js";

const root = document.documentElement;

document.addEventListener("click", async ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  const copier = target.closest("[data-copy]");
  if (copier) {
    await navigator.clipboard.writeText(copier.dataset.copy);
    copier.querySelector("span").textContent = "Copied";
  }
  if (target.closest("[data-theme-switch]")) {
    root.dataset.theme = theme() === "dark" ? "light" : "dark";
    document.cookie = `fumehood_theme=${root.dataset.theme}; path=/console; max-age=31536000`;
    tellPanel();
  }
});

function theme() {
  return root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
}

// A panel is told things, and is never listened to.
const panel = document.querySelector("iframe[data-source]");
function tellPanel() {
  panel?.contentWindow.postMessage({ ...JSON.parse(panel.dataset.message), theme: theme() }, "*");
}
if (panel) {
  panel.addEventListener("load", tellPanel);
  panel.src = panel.dataset.source;
}

const door = document.getElementById("sign-in");
function spendLink() {
  if (!door || !location.hash) return;
  door.elements.code.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  door.noValidate = true;
  door.requestSubmit();
  door.elements.code.value = "";
}
addEventListener("hashchange", spendLink);
spendLink();

for (const current of document.querySelectorAll("nav [aria-current=page]")) {
  current.parentElement.scrollLeft = current.offsetLeft - innerWidth / 3;
}
