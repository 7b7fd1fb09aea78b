// The policy's editor: a transparent textarea over a coloured copy of its text.
import { fill, post } from "./forms.js";

const TOKEN = /(\/\/.*)|("(?:[^"\\]|\\.)*"?)|(@\w+)|\b(permit|forbid)\b|\b(when|unless|in|like|has|is|if|then|else|principal|action|resource|context)\b/g;
const KINDS = ["comment", "string", "annotation", "effect", "keyword"];
const MOST_COLOURED = 200_000;

function paintLine(text, isWrong) {
  const line = document.createElement("div");
  let end = 0;
  for (const match of text.matchAll(TOKEN)) {
    const className = KINDS[match.slice(1).findIndex(Boolean)];
    const token = Object.assign(document.createElement("span"), { className, textContent: match[0] });
    line.append(text.slice(end, match.index), token);
    end = match.index + match[0].length;
  }
  line.append(text.slice(end));
  line.classList.toggle("wrong", isWrong);
  return line;
}

function start(editor) {
  const area = editor.querySelector("textarea");
  const [check, review] = ["check", "review"].map((id) => document.getElementById(id));
  let timer;
  let isSaved = false;
  let reviewed;

  function paint() {
    const isPlain = editor.classList.toggle("plain", area.value.length > MOST_COLOURED);
    const problems = [...check.querySelectorAll(".problem")];
    const wrong = problems.map((problem) => problem.textContent.match(/policy\.cedar:(\d+)/)?.[1] - 1);
    const lines = isPlain ? [] : area.value.split("\n");
    editor.firstChild.replaceChildren(...lines.map((text, n) => paintLine(text, wrong.includes(n))));
  }

  async function validate() {
    const draft = area.value;
    const answer = await post(editor.dataset.check, area.form).catch(() => null);
    if (answer?.response.ok && draft === area.value) fill(check, answer.text);
    paint();
  }

  // What is saved must be what was reviewed.
  const markStale = () => (review.inert = reviewed !== undefined && reviewed !== area.value);
  area.form.addEventListener("submit", ({ submitter }) => {
    if (!review.contains(submitter)) {
      reviewed = area.value;
      review.inert = true;
    }
  });
  area.form.addEventListener("answered", markStale);
  area.form.addEventListener("saved", () => (isSaved = true));
  area.addEventListener("input", () => {
    paint();
    review.inert = reviewed !== undefined;
    clearTimeout(timer);
    timer = setTimeout(validate, 400);
  });
  addEventListener("beforeunload", (event) => {
    if (!isSaved && area.value !== area.defaultValue) event.preventDefault();
  });
  paint();
}

document.querySelectorAll(".editor").forEach(start);
