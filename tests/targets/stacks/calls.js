// Makes short calls, so that many samples fall where a frame is being built or taken down.
let sink = 0;

function third() {
  sink = (sink + 1) | 0;
}

function second() {
  third();
  third();
}

function first() {
  for (let i = 0; i < 1000; i++) second();
}

for (let turn = 0; sink !== 0.5; turn++) {
  first();
  if (turn === 20000) require("fs").writeSync(1, "ready\n");
}
