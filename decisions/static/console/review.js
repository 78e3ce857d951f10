// The review form: one submission for each item, and a search among many options.

const form = document.getElementById("review");
const search = document.getElementById("option-search");

// A second keystroke, made before the next item has loaded, must not change the answer.
document.addEventListener("submit", (event) => {
  if (form.dataset.sent) event.preventDefault();
  form.dataset.sent = "yes";
});
addEventListener("pageshow", () => delete form.dataset.sent);

// Enter would press the form's first button, which is an answer.
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("input")) return;
  event.preventDefault();
  if (event.target === search) form.querySelector(".option.match")?.click();
  else event.target.blur();
});

// Among many options a letter starts the search, so the shortcuts take Shift. This runs before they do.
addEventListener(
  "keydown",
  (event) => {
    const plain = !(event.shiftKey || event.ctrlKey || event.metaKey || event.altKey);
    if (search && plain && /^\p{L}$/u.test(event.key) && !event.target.matches("select, #note")) {
      event.stopPropagation();
      search.focus();
    }
  },
  { capture: true },
);

search?.addEventListener("input", () => {
  const wanted = search.value.trim().toLowerCase();
  const options = [...form.querySelectorAll(".option")];
  const label = (option) => option.querySelector(".label").textContent.toLowerCase();
  for (const option of options) {
    const text = `${label(option)} ${option.querySelector(".description").textContent.toLowerCase()}`;
    option.hidden = !wanted.split(/\s+/).every((word) => text.includes(word));
  }
  const shown = options.filter((option) => wanted && !option.hidden);
  const best = shown.find((option) => label(option) === wanted) ?? shown[0];
  for (const option of options) option.classList.toggle("match", option === best);
});
