// Makes functions and frees them. Those numbered N run under via(N % 3).
const ways = [
    function via0(made) { return made() + 1; },
    function via1(made) { return made() + 2; },
    function via2(made) { return made() + 3; },
];

console.log("ready");
for (let number = 0; ; number++) {
    const made = new Function(`
        function inner${number}() { let x = 0; for (let i = 0; i < 3e5; i++) x ^= i; return x; }
        return function outer${number}() { return inner${number}() + 1; };`)();
    ways[number % 3](made);
    if (number % 20 === 0) globalThis.gc();
}
