// The form's fields as the API's answers, and back.

const questions = [...document.querySelectorAll(".question")];
const idOf = (question) => question.dataset.name.slice(1);
const inputsOf = (question) => [...question.querySelectorAll("input")];

export function readAnswers() {
  const answers = {};
  for (const question of questions) {
    const values = inputsOf(question)
      .filter((input) => input.value && (input.type === "text" || input.checked))
      // Half an emoji or a NUL, pasted in, would get the whole submission refused.
      .map((input) => input.value.replace(/[\0\p{Surrogate}]/gu, ""));
    if (values.length) answers[idOf(question)] = question.dataset.kind === "multiple" ? values : values[0];
  }
  return answers;
}

export function writeAnswers(answers) {
  for (const question of questions) {
    const values = [answers[idOf(question)] ?? []].flat();
    for (const input of inputsOf(question)) {
      if (input.type === "text") input.value = values[0] ?? "";
      else input.checked = values.includes(input.value);
    }
  }
}

export const anyBlank = () => Object.keys(readAnswers()).length < questions.length;

export function freeze(frozen) {
  for (const question of questions) question.disabled = frozen;
}
