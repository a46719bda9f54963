"use strict";
// A click enlarges a picture, and a link unfolds what it leads to.
function enlarge(button) {
  const dialog = document.getElementById("enlarged");
  const [picture, caption] = dialog.querySelectorAll("div");
  for (const name of ["--aspect", "--frame"])
    picture.style.setProperty(name, getComputedStyle(button).getPropertyValue(name));
  picture.replaceChildren(button.firstElementChild.cloneNode(true));
  const words = button.closest("figure").querySelector("figcaption");
  caption.replaceChildren(...words.cloneNode(true).childNodes);
  dialog.showModal();
}

function unfold(hash) {
  const target = document.getElementById(hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

addEventListener("click", ({ target }) => {
  if (target.closest(".zoom")) enlarge(target.closest(".zoom"));
  else if (target.matches("dialog, dialog .sprite, dialog img")) target.closest("dialog").close();
  else if (target.closest("a")) unfold(target.closest("a").hash);
});
unfold(location.hash);

for (const frame of document.querySelectorAll(".scroll")) {
  const hint = document.createElement("p");
  hint.className = "note more";
  hint.textContent = "Scroll sideways for the rest →";
  frame.before(hint);
  const update = () => (hint.hidden = frame.scrollWidth <= frame.clientWidth + 1);
  update();
  new ResizeObserver(() => requestAnimationFrame(update)).observe(frame);
}
