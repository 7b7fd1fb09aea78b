// The console sends this when the page has loaded, and again when its theme changes.
addEventListener("message", ({ source, data }) => {
  if (source !== parent) return;
  document.documentElement.style.colorScheme = data.theme;
  const byPath = Map.groupBy(data.calls ?? [], (call) => String(call.arguments.path));
  const rows = document.querySelector("tbody");
  rows.replaceChildren();
  for (const [path, calls] of byPath) {
    const count = (decision) => calls.filter((call) => call.decision === decision).length;
    const row = rows.insertRow();
    // Arguments are untrusted, so they go in as text, with their control characters spelt out.
    const shown = path.replace(/\p{C}/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
    for (const cell of [shown, count("allow"), count("deny"), calls[0].key]) {
      row.insertCell().textContent = cell;
    }
  }
  document.querySelector("table").hidden = !byPath.size;
  document.querySelector("p").hidden = byPath.size > 0;
});
