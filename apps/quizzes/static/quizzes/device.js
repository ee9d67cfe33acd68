// What the server has not confirmed yet waits on the device, to outlive a reload or a crash.

import { call } from "./server.js";

const attempt = document.getElementById("receipt").dataset;
const NAME = `quiz:${attempt.api}`;

// Storage can be full or forbidden. The quiz then works without it.
function tryStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export const keep = (work) => tryStorage((storage) => storage.setItem(NAME, JSON.stringify(work)));
export const recall = () => tryStorage((storage) => JSON.parse(storage.getItem(NAME)));
export const forget = () => tryStorage((storage) => storage.removeItem(NAME));

// A pupil who was offline at the deadline comes back to a receipt. Their unsent answers are
// then handed in, as late, so that the teacher has them.
export async function rescue() {
  const work = recall();
  if (!work || work.revision <= attempt.revision) return forget();
  const { status } = await call("POST", "/submission", { answers: work.answers });
  if (status === 202 || status === 422) forget();
  if (status === 202) location.reload();
}
