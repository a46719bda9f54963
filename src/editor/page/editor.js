// Ties the text to the server. The browser holds the text and its history, so neither is lost
// with the connection.
import { drawStrength, regionsOf, watchDrags } from "./picture.js";
import { Text } from "./text.js";

const $ = (id) => document.getElementById(id);
const say = (message) => ($("message").textContent = message);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const LOST =
  "The editor's server does not answer. Your text is kept in this browser: start `sightword edit` " +
  "again, and open the address that it prints.";

/** Gives null if the server is gone, and otherwise its answer, which may be a `problem`. */
async function ask(action, given = {}) {
  try {
    const response = await fetch(`do/${action}`, { method: "POST", body: JSON.stringify(given) });
    if (response.status === 403) throw new Error("another editor has the port");
    $("lost").hidden = true;
    return response.status < 500
      ? await response.json()
      : { problem: "An internal error; the terminal has the details." };
  } catch {
    Object.assign($("lost"), { hidden: false, textContent: LOST });
    return null;
  }
}

/** Says a problem, and gives only a good answer. */
async function get(action, given) {
  const answer = await ask(action, given);
  if (answer?.problem) say(answer.problem);
  return answer?.problem ? null : answer;
}

/** One call runs at a time. Any number that come meanwhile make one more afterwards. */
function coalesced(work) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}

function fill(id, html) {
  const focused = $(id).contains(document.activeElement) && document.activeElement.id;
  $(id).innerHTML = html;
  if (focused) $(focused)?.focus({ preventScroll: true });
}

const about = await get("start");
const draftKey = `sightword ${about.key}`;
let base = about.text ?? ""; // What the file held when the text was last level with it.
let isGone = about.text === null;
let picture = 0;
let good = null; // The last text without a mistake, and what was seen of it.
let scored = null;
let fileTurn = Promise.resolve(); // Saving and reading the file take turns.

const text = new Text($("text"), base, about.words, (edited) => {
  if (edited) keepDraft();
  look();
});
$("name").textContent = about.name;
document.title = `${about.name} · Sightword`;

// The file

function keepDraft() {
  const isSaved = text.value === base && !isGone;
  $("saved").textContent = isSaved ? "saved" : "not saved";
  if (isSaved) localStorage.removeItem(draftKey);
  else localStorage.setItem(draftKey, JSON.stringify({ base, text: text.value }));
}

/** Takes in a change to the file. Returns false if it must be tried again. */
async function takeIn(from, mine, theirs) {
  const typed = text.value;
  const merged =
    mine === from ? { text: theirs } : await get("merge", { base: from, mine, theirs });
  if (!merged || text.value !== typed) return false;
  base = theirs;
  text.value = merged.text;
  if (merged.clashed)
    say("The file changed in lines that you changed too. Its new lines are marked `# on disk:`.");
  else if (from !== theirs)
    say(`The file changed on disk.${mine === from ? "" : " Your changes are kept beside those."}`);
  keepDraft();
  score.stale();
  return true;
}

const inTurn = (work) => (fileTurn = fileTurn.then(work).catch(console.error));

async function readFile() {
  const wasLost = !$("lost").hidden;
  const disk = await get("disk");
  if (!disk) return;
  if (wasLost) look();
  if (disk.text === null && !isGone) say("The file is gone from the disk. Save writes it again.");
  if (isGone !== (disk.text === null)) {
    isGone = !isGone;
    keepDraft();
  }
  if (!isGone && disk.text !== base) await takeIn(base, text.value, disk.text);
}

async function save() {
  const typed = text.value;
  const answer = await get("save", { text: typed, base });
  if (!answer) return;
  if (!answer.saved) {
    await readFile();
    say(`Not saved yet. ${$("message").textContent} Look it over, and save again.`);
    return;
  }
  [base, isGone] = [typed, false];
  say("");
  keepDraft();
  score.stale();
}

// What the text does

const look = coalesced(async () => {
  const typed = text.value;
  let seen = await get("look", { text: typed, picture, line: text.line });
  if (!seen) return;
  if (typed === text.value) listMistakes(seen.mistakes);
  const isGood = "html" in seen;
  document.body.classList.toggle("is-stale", !isGood);
  $("stale").hidden = isGood || !good;
  if (!isGood && good && good.picture !== picture)
    seen = await get("look", { text: good.text, picture, line: text.line });
  if (!seen?.html) return;
  good = { ...seen, text: isGood ? typed : good.text, picture };
  text.words = seen.words;
  fill("look", seen.html);
  $("fit").disabled = !seen.page;
  $("placing").hidden = !seen.grid;
  if (seen.grid && !$("placing").contains(document.activeElement)) {
    const { top, bottom, left, right } = $("placing").elements;
    [[top.value, bottom.value], [left.value, right.value]] = seen.grid.own;
  }
  showStrength();
  score();
});

const score = coalesced(async () => {
  const typed = good?.text;
  if (typed === undefined || typed === scored?.text) return;
  $("figures").classList.add("is-busy");
  const answer = await get("score", { text: typed });
  if (!answer) return;
  scored = { ...answer, text: typed };
  fill("figures", answer.figures);
  fill("wrong", answer.wrong);
  $("figures").classList.toggle("is-busy", typed !== good.text);
  showStrength();
});
score.stale = () => {
  scored &&= { ...scored, text: null };
  score();
};

function showStrength() {
  const parent = $("strength");
  if (!parent || !scored) return;
  drawStrength(parent, scored.classes, scored.strengths[parent.dataset.column]);
  parent.classList.toggle("is-busy", scored.text !== good.text);
}

function listMistakes(mistakes) {
  text.mark(mistakes);
  $("mistakes").replaceChildren(
    ...mistakes.map(({ line, column, severity, reason, hint }) => {
      const item = Object.assign(document.createElement("li"), { className: severity });
      const button = item.appendChild(document.createElement("button"));
      button.textContent = `${line ? `Line ${line}: ` : ""}${reason}${hint ? `. Hint: ${hint}` : ""}`;
      button.onclick = () => {
        if (line) text.goTo(line, column);
        text.view.focus();
      };
      return item;
    }),
  );
}

function show(number) {
  picture = number;
  if (number >= 0) [$("number").value, $("average").value] = [number, ""];
  look();
}

// Changes that the server makes to the text

/** What was typed while the server worked is kept too. */
async function apply(from, made) {
  for (;;) {
    const mine = text.value;
    const merged = mine === from ? { text: made } : await get("merge", { base: from, mine, theirs: made });
    if (!merged) return;
    if (text.value === mine) return void (text.value = merged.text);
  }
}

async function runJob(action, done) {
  if (!$("running").hidden) return;
  const from = text.value;
  say("");
  $("running").hidden = false;
  let state = await get(action, { text: from });
  while (state?.stage) {
    const steps = state.steps ? `, step ${state.steps}` : "";
    $("stage").textContent = `${state.stage}${steps}, ${Math.round(state.seconds)} s`;
    await pause(150);
    state = await get("job");
  }
  $("running").hidden = true;
  if (state?.text === undefined) return;
  await apply(from, state.text);
  done(from.split("\n"), state.text.split("\n"));
}

async function place(rows, columns) {
  const from = text.value;
  if (from !== good.text) return say("Mend the mistakes first.");
  const answer = await get("place", { text: from, sentence: good.chosen, rows, columns });
  if (answer) await apply(from, answer.text);
}

async function mark(box) {
  const { kind, label } = $("marking").elements;
  const name = kind.value === "false" ? "clear" : label.value;
  const answer = await get("mark", { text: good.text, picture, box: box.map(Math.round), name });
  if (!answer) return;
  say(`Marked. Fit votes learns from it, and so does: build --marks ${answer.marks_file}`);
  look();
  score.stale();
}

const regionsIn = ([left, top, right, bottom]) => [
  regionsOf(good.grid.rows, top, bottom),
  regionsOf(good.grid.columns, left, right),
];

watchDrags(
  $("look"),
  (box) => {
    if (!good.grid) return box;
    const [[top, bottom], [left, right]] = regionsIn(box);
    const { rows, columns } = good.grid;
    return [columns[left], rows[top], columns[right + 1], rows[bottom + 1]];
  },
  (box) => {
    const [height, width] = good.size;
    const isClick = box[0] === box[2] && box[1] === box[3];
    if (good.grid) place(...regionsIn(box));
    else if (about.finds && !isClick) mark(box.map((at, n) => (at * (n % 2 ? height : width)) / 100));
  },
);

// The controls

const onSubmit = (id, act) =>
  $(id).addEventListener("submit", (event) => {
    event.preventDefault();
    act((name) => $(id).elements[name].valueAsNumber);
  });
onSubmit("choosing", () => show($("number").valueAsNumber || 0));
onSubmit("placing", (of) => place([of("top"), of("bottom")], [of("left"), of("right")]));
onSubmit("marking", (of) => mark(["left", "top", "right", "bottom"].map(of)));
$("number").oninput = () => $("number").validity.valid && show($("number").valueAsNumber || 0);
$("previous").onclick = () => show(Math.max(0, ($("number").valueAsNumber || 0) - 1));
$("next").onclick = () => show(($("number").valueAsNumber || 0) + 1);
$("average").onchange = () => show(Number($("average").value || $("number").value));
$("save").onclick = () => inTurn(save);
for (const step of ["undo", "redo"])
  $(step).onclick = () => {
    text[step]();
    say("");
  };
$("cancel").onclick = () => ask("cancel");
$("fit").onclick = () => runJob("fit", () => say("The votes are fitted. Undo takes that back."));
$("suggest").onclick = () =>
  runJob("suggest", (before, after) => {
    const line = after.findLastIndex((each) => !before.includes(each));
    text.goTo(line + 1);
    say(`Added: ${after[line].trim()}. Press Fit votes to use it, or Undo.`);
  });
$("unmark").onclick = async () => {
  const answer = await get("unmark");
  if (!answer) return;
  say("The last mark is taken back.");
  show(answer.picture);
  score.stale();
};
$("seeing").addEventListener("click", ({ target }) => {
  const { line, picture: number } = target.closest("button")?.dataset ?? {};
  if (Number(line)) text.goTo(Number(line));
  if (number) show(Number(number));
  if (line || number) $("seeing").scrollTo(0, 0);
});
addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "s") return;
  event.preventDefault();
  inTurn(save);
});
addEventListener("beforeunload", (event) => text.value !== base && event.preventDefault());

$("averaging").hidden = about.finds;
$("marking").hidden = !about.finds;
about.classes?.forEach((name, index) => $("average").add(new Option(name, -1 - index)));
about.marks?.forEach((name) => $("marked").append(new Option(name)));
$("marking").elements.label.value = about.marks?.[0] ?? "fault";
$("marking").elements.kind.onchange = ({ target }) =>
  ($("marking").elements.label.hidden = target.value === "false");

const draft = JSON.parse(localStorage.getItem(draftKey));
if (draft && draft.text !== base && (await takeIn(draft.base, draft.text, base)))
  say(`Your unsaved text from last time is back. ${$("message").textContent}`);
else if (!draft || draft.text === base) keepDraft();
look();
for (;;) {
  await pause(400);
  await inTurn(readFile);
}
