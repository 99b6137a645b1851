// The list that is shown, as text that a spreadsheet will not run.

const ROWS_AT_A_TIME = 50_000;

// The guard of data/tables/writer.py, which howhard's readers take off again.
function cellText(value, separator) {
  let text = String(value ?? "");
  if (/^'*[=+\-@\s"]/.test(text) && !/^[-+]?\d+(\.\d+)?([eE][-+]?\d+)?$/.test(text)) text = `'${text}`;
  return text.includes(separator) || /["\r\n\t]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

async function listed(rows, query, columns, separator) {
  const parts = [];
  const line = (row) => `${columns.map((name) => cellText(row.cell(name), separator)).join(separator)}\n`;
  for (let start = 0, total = 1; start < total; start += ROWS_AT_A_TIME) {
    const found = await rows.find(query, start, ROWS_AT_A_TIME);
    parts.push(found.rows.map(line).join(""));
    total = found.total;
  }
  return parts;
}

async function copyNames(rows, query) {
  const text = listed(rows, query, ["image"], "\t").then((parts) => new Blob(parts, { type: "text/plain" }));
  if (!navigator.clipboard) throw new Error("This browser does not let the page copy. Download the list instead.");
  // Safari takes only a write that starts during the click, so the text is given as a promise.
  await navigator.clipboard.write([new ClipboardItem({ "text/plain": text })]);
}

async function downloadRows(rows, query) {
  const { columns } = rows.outline;
  const parts = [`${columns.map((name) => cellText(name, ",")).join()}\n`, ...(await listed(rows, query, columns, ","))];
  // Excel reads UTF-8 only after a byte-order mark.
  if (parts.some((part) => /[^\0-\x7f]/.test(part))) parts.unshift("\ufeff");
  const href = URL.createObjectURL(new Blob(parts, { type: "text/csv" }));
  Object.assign(make("a", ""), { href, download: "howhard-list.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
