%% Calls and returns as fast as it can. Each function's name is its caller's and one letter more,
%% and no call is a tail call.
-module(churn).
-export([main/0, nbb/1]).

naaa(X) -> X + 1.
naa(X) -> naaa(X) + naaa(X + 1).
naba(X) -> [erlang:phash2({X, X})].
nab(X) -> {naba(X), maps:from_keys([X], X)}.
na(X) -> A = naa(X), B = nab(A), C = naa(A), {A, B, C, X}.

nbaa(X) when X rem 16 =:= 0 -> throw(X);
nbaa(X) -> X * 12345678901234567890.
nba(X) -> try nbaa(X) + 1 catch _ -> X end.
nbba(X) -> <<X:32, X:64>>.
nbb(X) -> [nbba(X), nbba(X + 1)].
nb(X) -> A = nba(X), B = ?MODULE:nbb(X), {A, B, X}.

n(X) -> A = na(X), B = nb(X), {A, B}.

loop(X) -> n(X), loop((X + 1) band 65535).

main() -> io:format("ready~n"), loop(0).
