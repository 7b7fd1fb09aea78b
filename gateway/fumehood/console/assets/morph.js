// Makes `old` like `fresh` with few changes, so that focus, scrolling and typed text stay.
export function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches(".form-error")) return;
  const followsEnd = old.matches(".tail") && old.scrollHeight - old.scrollTop - old.clientHeight < 40;
  if (old.matches("details")) fresh.open = old.open;
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  let next = old.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    const match = wanted.id ? [...old.children].find(({ id }) => id === wanted.id) : next;
    if (match?.nodeName === wanted.nodeName && match.id === wanted.id) {
      if (match === next) next = next.nextSibling;
      else old.insertBefore(match, next);
      morph(match, wanted);
    } else {
      old.insertBefore(wanted, next);
    }
  }
  while (next?.nextSibling) next.nextSibling.remove();
  next?.remove();
  if (followsEnd) old.scrollTop = old.scrollHeight;
}
