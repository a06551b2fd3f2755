%% Loads a module again and again, and purges it. Functions numbered N run under via(N % 3).
-module(reuse).
-export([main/0, via0/0, via1/0, via2/0]).

via0() -> made:run() + 1.
via1() -> made:run() + 2.
via2() -> made:run() + 3.

form(Text, Number) ->
    {ok, Tokens, _} = erl_scan:string(lists:flatten(string:replace(Text, "#", Number, all))),
    {ok, Form} = erl_parse:parse_form(Tokens),
    Form.

turn(Number) ->
    Texts = ["-module(made).", "-export([run/0]).", "run() -> outer#() + 1.",
             "outer#() -> inner#(2000000) + 1.", "inner#(0) -> 0; inner#(N) -> inner#(N - 1)."],
    {ok, made, Code} = compile:forms([form(Text, integer_to_list(Number)) || Text <- Texts],
                                     [no_type_opt, no_ssa_opt]),
    code:purge(made),
    {module, made} = code:load_binary(made, "made.erl", Code),
    apply(reuse, lists:nth(Number rem 3 + 1, [via0, via1, via2]), []).

main() ->
    turn(0),
    io:format("ready~n"),
    lists:foreach(fun turn/1, lists:seq(1, 100000)).
