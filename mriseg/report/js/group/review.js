// Stepping through scans, each in its own page under a bar with its rating.
import { byId, element, isTyping } from "../dom.js";
import { rate, ratingOf, verdictOf } from "./ratings.js";

const dialog = byId("review");
const noteField = byId("note");
let queue = [];
let place = 0;

const frame = () => byId("frame").firstChild?.contentWindow;

/** Open `scan`. The keys then move through `among`, as it is now. */
export function review(scan, among) {
  queue = among.includes(scan) ? among.filter((each) => each.report) : [scan];
  if (!dialog.open) dialog.showModal();
  showScan(queue.indexOf(scan));
}

/** A link that tells the scan's page why it is listed, and the way back. */
export function linkTo(scan) {
  const facts = new URLSearchParams({ result: scan.result });
  for (const reason of scan.reasons) facts.append("reason", reason);
  return `${scan.report}#${facts}`;
}

function showScan(wanted) {
  if (!(wanted in queue)) return;
  place = wanted;
  const scan = queue[place];
  byId("reviewed").textContent = scan.name;
  byId("progress").textContent = `${place + 1} of ${queue.length}`;
  byId("previous").disabled = place === 0;
  byId("next").disabled = place === queue.length - 1;
  noteField.value = ratingOf(scan.result).note;
  // A new frame each time keeps the scans out of the browser's history.
  byId("frame").replaceChildren(element("iframe", { src: linkTo(scan), title: scan.name }));
  showRating();
  dialog.focus();
}

function showRating() {
  const verdict = verdictOf(queue[place]);
  for (const qc of ["pass", "fail"]) byId(qc).ariaPressed = verdict === qc;
  byId("stale").textContent = verdict === "stale"
    ? `Stale: it was rated ${ratingOf(queue[place].result).qc} before its labels changed.`
    : "";
}

function setVerdict(qc) {
  rate(queue[place], { qc });
  showRating();
  dialog.focus();
}

function moveOn() {
  if (place + 1 < queue.length) showScan(place + 1);
  else dialog.close();
}

const ACTIONS = {
  previous: () => showScan(place - 1),
  next: () => showScan(place + 1),
  pass() {
    setVerdict("pass");
    moveOn();
  },
  // A failure wants its reason, so the note comes before the next scan.
  fail() {
    setVerdict("fail");
    noteField.focus();
  },
  unrate: () => setVerdict(""),
  close: () => dialog.close(),
};
const SHORTCUTS = {
  p: ACTIONS.pass,
  f: ACTIONS.fail,
  u: ACTIONS.unrate,
  n: () => noteField.focus(),
  j: ACTIONS.next,
  k: ACTIONS.previous,
  arrowright: ACTIONS.next,
  arrowleft: ACTIONS.previous,
  escape: ACTIONS.close,
};

for (const [id, action] of Object.entries(ACTIONS)) byId(id).addEventListener("click", action);
noteField.addEventListener("input", () => rate(queue[place], { note: noteField.value.trim().replace(/\s+/g, " ") }));
dialog.addEventListener("close", () => dialog.open || byId("frame").replaceChildren());
dialog.addEventListener("keydown", (event) => {
  const inNote = { enter: moveOn, escape: () => dialog.focus() };
  const action = (event.target === noteField ? inNote : isTyping(event) ? {} : SHORTCUTS)[event.key.toLowerCase()];
  if (!action && event.target === dialog && !isTyping(event)) frame()?.postMessage(event.key, "*");
  if (!action || event.isComposing) return;
  event.preventDefault();
  if (!event.repeat) action(); // a key that is held down must not pass scans unseen
});
// The scan's page hands on the keys that its viewer does not use.
addEventListener("message", ({ source, data }) => {
  if (source === frame()) SHORTCUTS[String(data).toLowerCase()]?.();
});
