// Blocks in many kinds of frame, and prints V8's own account of them as JSON.
const fs = require("fs");
const cell = new Int32Array(new SharedArrayBuffer(4));

function park() {
    Error.stackTraceLimit = 1000;
    Error.prepareStackTrace = (_, sites) => sites.filter(site => !site.isAsync()).map(site =>
        [site.getFunctionName() ?? "", site.getFileName() ?? "", site.getEnclosingLineNumber()]);
    fs.writeSync(1, JSON.stringify(new Error().stack) + "\n");
    Atomics.wait(cell, 0, 0);
}

class Shape {
    constructor() { this.made = this.größe; }
    get größe() { return Shape.内側(); }
    static 内側() { return [1].map(() => park()); }
}

function* numbers() { yield new Shape(); }

function recurse(depth) { return depth ? recurse(depth - 1) : [...numbers()]; }

const holder = {};
holder.assigned = function () { return recurse(100); };

// So many variables are kept in a table.
const names = Array.from({ length: 100 }, (_, i) => `v${i}`);
const crowded = require("vm").runInThisContext(
    `(function crowded(next) { let ${names}; (() => [${names}]); return next(); })`, "crowded.js");

async function errand() {
    await null;
    crowded(() => holder.assigned());
}

setTimeout(() => { errand(); });
