// A file that is dropped anywhere on a dialog goes to that dialog's file field, as if it had been chosen.
// Left to the browser, a near miss would open the file in place of the page that runs the jobs.

const fieldFor = () => {
  const dialog = [...document.querySelectorAll("dialog[open]")].at(-1);
  return [...dialog?.querySelectorAll("input[type=file]") ?? []].find((field) => !field.closest("[hidden]"));
};

addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  event.dataTransfer.dropEffect = fieldFor() ? "copy" : "none";
});

addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  const field = fieldFor();
  if (!field) return;
  field.files = event.dataTransfer.files;
  field.dispatchEvent(new Event("input", { bubbles: true }));
});
