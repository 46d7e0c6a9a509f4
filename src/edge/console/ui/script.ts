/** The script on every page. It adds only conveniences, and every page works without it. */
export const SCRIPT = `
for (const button of navigator.clipboard ? document.querySelectorAll(".copyable button") : []) {
  button.hidden = false;
  button.onclick = async () => {
    const copied = navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.firstChild.data = await copied.then(() => "Copied", () => "Not copied");
    setTimeout(() => (button.firstChild.data = "Copy"), 2000);
  };
}

for (const time of document.querySelectorAll("time")) {
  time.title = time.dateTime;
  const format = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" };
  time.textContent = new Date(time.dateTime).toLocaleString("en", format);
}

// A field for a time has no zone, so it is shown in the reader's own and sent in UTC.
for (const input of document.querySelectorAll("[type=datetime-local]")) {
  const at = new Date(input.value + "Z");
  if (input.value) input.value = new Date(at - at.getTimezoneOffset() * 60000).toISOString().slice(0, input.value.length);
  input.labels[0].querySelector("[data-zone]").textContent = "(your time)";
  input.form.addEventListener("formdata", ({ formData }) => {
    if (input.value) formData.set(input.name, new Date(input.value).toISOString());
  });
}

// Reloading a page that answered a form would send the form again.
const answered = document.querySelector("[data-address]");
if (answered) history.replaceState(null, "", answered.dataset.address);

const editor = document.querySelector(".editor textarea");
if (editor) {
  const gutter = editor.previousElementSibling;
  editor.oninput = () => {
    editor.rows = Math.max(editor.rows, editor.value.split("\\n").length + 1);
    while (gutter.children.length < editor.rows) gutter.append(document.createElement("span"));
  };
  for (const link of document.querySelectorAll("[data-line]")) {
    link.onclick = (event) => {
      event.preventDefault();
      const lines = editor.value.split("\\n").slice(0, Number(link.dataset.line));
      const end = lines.join("\\n").length;
      editor.focus();
      editor.setSelectionRange(end - lines.at(-1).length, end);
      gutter.children[lines.length - 1].scrollIntoView({ block: "center" });
    };
  }
}`;
