// Spends its time in one function. After a line of input it compiles another and stays in that.
function hotFunction(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum * 31 + i) | 0;
  return sum;
}

let work = hotFunction;
function turn() {
  work(3e6);
  setImmediate(turn);
}

process.stdin.once("data", () => {
  work = new Function(`return ${hotFunction.toString().replace("hot", "late")}`)();
});
for (let i = 0; i < 20; i++) work(3e6);
console.log("ready");
turn();
