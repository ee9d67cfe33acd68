// Waits for the mark, asking no more often than the server suggests.

import { rescue } from "./device.js";
import { call, eased, sleep, worthRetrying } from "./server.js";

const receipt = document.getElementById("receipt");
const part = (id) => document.getElementById(id);
const language = document.documentElement.lang;
const LONGEST_WAIT = 600;

export async function awaitMark(wait) {
  for (let asked = 1; wait; asked++) {
    const least = eased(Math.min(wait, LONGEST_WAIT), 60);
    await sleep(least + Math.random() * Math.min(least, 60));
    if (document.hidden) {
      await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
    }
    const answer = await call("GET", "");
    const patience = Math.min(2 ** asked, 60);
    if (answer.status === 200) show(answer.body);
    else if (!worthRetrying(answer)) return;
    const suggested = answer.status === 200 ? answer.body.poll_after : answer.retryAfter || 1;
    wait = suggested && Math.max(suggested, patience);
  }
}

export function showTime(moment) {
  const style = { dateStyle: "long", timeStyle: "long" }; // 1/2 is another day in another country
  if (moment) part("received-at").textContent ||= new Date(moment).toLocaleString(language, style);
}

function show({ status, score, max_score: outOf, late, received_at: receivedAt }) {
  if (status === "in_progress") return location.reload(); // the teacher gave more time
  showTime(receivedAt);
  if (late) part("late").hidden = false;
  if (score === null) return;
  part("mark").textContent = [score, outOf].map((each) => each.toLocaleString(language)).join(" / ");
  part("waiting").hidden = true;
  part("result").hidden = false;
}

awaitMark(Number(receipt.dataset.pollAfter));
if (!receipt.hidden) rescue();
