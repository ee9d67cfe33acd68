// Autosave, the countdown, and a hand-in that keeps trying until it has a receipt.

import { anyBlank, freeze, readAnswers, writeAnswers } from "./answers.js";
import * as device from "./device.js";
import { awaitMark, showTime } from "./receipt.js";
import { backOff, call, eased, jittered, sleep, worthRetrying } from "./server.js";

const paper = document.getElementById("paper");
const words = paper.dataset;
const say = (id, text) => {
  const element = document.getElementById(id);
  if (element.textContent !== text) element.textContent = text;
};

let revision = Number(paper.elements.revision.value);
let confirmed = revision;
let saving = false;
let handingIn = false;
let checking = false;
let endsAt, hurried;
const releaseAt = Date.now() + words.releaseIn * 1000;

// Only differences of the device's clock are used, and each save corrects them.
const setClock = (secondsLeft) => (endsAt = Date.now() + secondsLeft * 1000);
const secondsLeft = () => Math.ceil((endsAt - Date.now()) / 1000);

function changed(delay) {
  if (handingIn) return;
  paper.elements.revision.value = ++revision;
  device.keep({ revision, answers: readAnswers() });
  save(delay);
}

async function save(delay) {
  say("state", words.saving);
  if (saving) return;
  saving = true;
  for (let failures = 0; confirmed < revision && !handingIn; ) {
    await sleep(failures ? 0 : jittered(delay));
    if (handingIn) break;
    const sent = revision;
    const answer = await call("PUT", "/draft", { revision: sent, answers: readAnswers() });
    if (handingIn) break;
    if (worthRetrying(answer)) {
      say("warning", words.offline);
      await backOff(++failures, answer);
    } else if (answer.status === 200) {
      failures = 0;
      settle(sent, answer.body);
    } else {
      // Time is up, or it was handed in elsewhere: handing in tells which, and loses nothing.
      if (answer.status === 409) handIn();
      else say("warning", words.refused);
      break;
    }
  }
  saving = false;
}

function settle(sent, { saved, revision: held, seconds_left: left }) {
  setClock(left);
  say("warning", saved ? "" : words.overtaken);
  confirmed = saved ? sent : (revision = Math.max(revision, held));
  if (confirmed < revision) return;
  say("state", saved ? words.saved : "");
  device.forget();
}

async function handIn() {
  if (handingIn) return;
  handingIn = true;
  const answers = readAnswers();
  device.keep({ revision, answers, handingIn });
  freeze(true);
  say("state", "");
  say("warning", words.sending);
  for (let failures = 1; ; failures++) {
    const answer = await call("POST", "/submission", { answers });
    if (answer.status === 202) return showReceipt(answer.date);
    if (answer.body?.title === "Already handed in") {
      device.forget();
      freeze(false);
      return paper.submit(); // the server's own page explains
    }
    if (!worthRetrying(answer)) break;
    say("warning", words.retrying);
    await backOff(failures, answer);
  }
  say("warning", words.refused);
  clearInterval(ticking);
  freeze((handingIn = false));
}

function showReceipt(date) {
  device.forget();
  clearInterval(ticking);
  paper.hidden = true;
  document.getElementById("error")?.remove();
  const receipt = document.getElementById("receipt");
  receipt.hidden = false;
  receipt.querySelector("h2").focus();
  showTime(date);
  // No use asking before the marks are released, except to learn that this one was late.
  const perhapsLate = -secondsLeft() > words.grace * 0.9;
  awaitMark(Math.max(3, perhapsLate ? 0 : (releaseAt - Date.now()) / 1000));
}

async function timeIsUp() {
  if (checking || handingIn) return;
  checking = true;
  freeze(true);
  // Spread over the start of the grace. The server may know of extra time, or of a wrong clock.
  say("warning", words.sending);
  await sleep(Math.random() * (words.grace / 3));
  const answer = await Promise.race([call("GET", ""), sleep(words.grace / 12)]);
  checking = false;
  // A device that slept through the deadline with everything saved has nothing to add.
  if (answer?.body?.received_at && !device.recall() && confirmed === revision) return leave();
  if (!(answer?.body?.seconds_left > 1)) return handIn();
  setClock(answer.body.seconds_left);
  say("warning", "");
  freeze(handingIn);
}

function leave() {
  clearInterval(ticking);
  location.assign(paper.getAttribute("action"));
}

function tick() {
  const left = Math.max(secondsLeft(), 0);
  const [hours, minutes, seconds] = [left / 3600, (left / 60) % 60, left % 60].map(Math.floor);
  const shown = [minutes, seconds].map((each) => String(each).padStart(2, "0"));
  say("clock", hours >= 24 ? "" : (hours ? [hours, ...shown] : shown).join(":"));
  paper.classList.toggle("hurry", left < 60);
  if (left < 60 && !hurried && !handingIn && !checking) say("warning", (hurried = words.hurry));
  if (!left) timeIsUp();
}

paper.addEventListener("input", () => changed(eased(2, 10)));
paper.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.submitter?.value !== "hand_in") changed(0);
  else if (!handingIn && (!anyBlank() || confirm(words.blanks))) handIn();
});
addEventListener("beforeunload", (event) => {
  if (!paper.hidden && device.recall()) event.preventDefault();
});

setClock(Number(words.secondsLeft));
const ticking = setInterval(tick, 500);
const unsent = device.recall();
if (unsent && (unsent.handingIn || unsent.revision > revision)) {
  writeAnswers(unsent.answers);
  revision = Math.max(revision, unsent.revision);
  if (unsent.handingIn) handIn();
  else save(0);
} else {
  device.forget();
}
tick();
