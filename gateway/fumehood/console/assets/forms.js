// A form is sent in the background, so that after an error all that was typed is still there.
import { ask, goInPlace, parse } from "./live.js";

export function post(url, form, submitter) {
  return ask(url, "form", { method: "POST", body: new URLSearchParams(new FormData(form, submitter)) });
}

export function fill(part, html) {
  part.replaceChildren(...parse(html).body.childNodes);
}

async function send(form, submitter) {
  const error = form.querySelector(":scope > .form-error");
  const action = submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  error.hidden = true;
  form.ariaBusy = "true";
  try {
    const { response, text } = await post(action, form, submitter);
    const next = response.headers.get("Location");
    if (!response.ok) throw new Error(text);
    const result = document.getElementById(form.dataset.into);
    if (!next) fill(result, text);
    else if ("inPlace" in form.dataset) await goInPlace(next);
    else {
      form.dispatchEvent(new Event("saved"));
      return location.assign(next);
    }
    if (result.getBoundingClientRect().top > innerHeight - 120) result.scrollIntoView();
    form.dispatchEvent(new Event("answered"));
  } catch ({ name, message }) {
    error.textContent = name === "TypeError" ? "The gateway does not answer. Try again." : message;
    error.hidden = false;
    error.scrollIntoView({ block: "nearest" });
  }
  form.ariaBusy = null;
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if ("download" in form.dataset) return form.closest(".menu")?.removeAttribute("open");
  event.preventDefault();
  if (form.method === "get") {
    const given = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    location.assign(form.action + (given.size ? `?${given}` : ""));
  } else if (!form.ariaBusy && (!form.dataset.confirm || confirm(form.dataset.confirm))) {
    send(form, event.submitter);
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[role=search] select")) target.form.requestSubmit();
});
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
