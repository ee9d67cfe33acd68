// Lets the style sheet hide the fields that the chosen kind of question does not use.
addEventListener("DOMContentLoaded", () => {
  const kind = document.getElementById("id_kind");
  const follow = () => (kind.form.dataset.kind = kind.value);
  kind?.addEventListener("change", follow);
  if (kind) follow();
});
