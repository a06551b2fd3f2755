// Spends 70% of its time under `most`, and 30% under `least`.
function work(turns) {
    let state = 1;
    for (let turn = 0; turn < turns; turn++) state = (Math.imul(state, 31) + turn) | 0;
    return state;
}

function most() { return work(70000) + 1; }
function least() { return work(30000) + 2; }

for (let round = 0, sink = 0; sink !== 0.5; round++) {
    if (round === 500) console.log("ready");
    sink = most() ^ least();
}
