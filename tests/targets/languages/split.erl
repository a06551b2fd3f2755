%% Spends 70% of its time under `most`, and 30% under `least`.
-module(split).
-export([main/0]).

work(0, Total) -> Total;
work(Turns, Total) -> work(Turns - 1, Total bxor Turns).

most() -> [work(70000, 0)].
least() -> [work(30000, 0)].

loop() -> most(), least(), loop().

main() -> io:format("ready~n"), loop().
