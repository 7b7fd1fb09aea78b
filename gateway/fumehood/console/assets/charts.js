const tip = Object.assign(document.createElement("div"), { className: "tip", hidden: true });
document.body.append(tip);

document.addEventListener("pointermove", ({ target, clientX, clientY }) => {
  const bucket = target.closest?.(".marks a");
  tip.hidden = !bucket;
  if (!bucket) return;
  const lines = bucket.getAttribute("aria-label").split("|");
  tip.replaceChildren(...lines.map((textContent) => Object.assign(document.createElement("p"), { textContent })));
  tip.style.left = `${Math.min(clientX + 14, innerWidth - tip.offsetWidth - 8)}px`;
  tip.style.top = `${clientY + 14}px`;
});
