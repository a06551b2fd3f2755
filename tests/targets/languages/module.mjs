// Blocks below the top level of an ES module.
import { writeSync } from "fs";

export const cell = new Int32Array(new SharedArrayBuffer(4));

function park() {
    writeSync(1, "ready\n");
    Atomics.wait(cell, 0, 0);
}

park();
