// As stalls.c: its event loop computes for each line on stdin.
function renderReport() {
  const rows = [];
  for (const end = Date.now() + 800; Date.now() < end; ) rows[rows.length % 1000] = { end };
  return rows;
}

process.stdin.on("data", function onRequest() {
  const start = process.hrtime.bigint();
  renderReport();
  console.log(String(process.hrtime.bigint() - start));
});
console.log("ready");
