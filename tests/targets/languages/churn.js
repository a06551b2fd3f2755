// Calls and returns as fast as it can. Each function's name is its caller's and one letter more.
const kept = [];

function naaa(x) { return x ^ kept.length; }
function naa(x) { return naaa(x) + naaa(x + 1); }
function naba(x) { return { x, text: "n" + x }; }
function* nab(x) { for (let i = 0; i < 3; i++) yield naba(x); }

function na(x) {
    let sum = 0;
    for (const made of nab(x)) {
        sum += naa(made.x);
        kept[x & 4095] = made;
    }
    return sum;
}

function nbaa(x) {
    if (x % 256 === 0) throw kept;
    return x;
}

function nba(x) {
    try {
        return nbaa(x);
    } catch {
        return 0;
    }
}

function nb(x) { return [x, x].map(function nbb(y) { return y + x; })[0] + nba(x); }

function n() {
    for (let turn = 0; ; turn = (turn + 1) & 0xffffff) na(turn + nb(turn) & 0xffff);
}

console.log("ready");
n();
