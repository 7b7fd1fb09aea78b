let isAfterG = false;

function move(by) {
  const turner = document.querySelector(by > 0 ? "a[rel=next]" : "a[rel=prev]");
  if (turner) return turner.click();
  const rows = [...document.querySelectorAll(".row-link")];
  rows[rows.indexOf(document.activeElement) + by]?.focus();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const hasModifier = event.ctrlKey || event.metaKey;
  if (key === "Escape") {
    document.querySelector(".menu[open]")?.removeAttribute("open");
    if (target.matches("input, textarea")) target.blur();
  }
  if (key === "Enter" && hasModifier && target.matches("textarea[name=text]")) target.form.requestSubmit();
  if (hasModifier || event.altKey || target.matches("input, textarea, select")) return;
  const actions = {
    "/": () => document.querySelector("[role=search] input")?.focus(),
    "?": () => document.getElementById("shortcuts")?.togglePopover(),
    j: () => move(1),
    k: () => move(-1),
  };
  const section = [...document.querySelectorAll("[data-go]")].find(({ dataset }) => dataset.go === key);
  const action = isAfterG ? section && (() => section.click()) : actions[key];
  isAfterG = key === "g";
  if (action) {
    event.preventDefault();
    action();
  }
});
