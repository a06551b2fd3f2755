"""Calls and returns as fast as it can. Each function's name is its caller's and one letter more."""


def naaa(x):
    return x


def naa(x):
    return naaa(x) + naaa(x)


def naba(x):
    return x


def nab(x):
    for _ in range(3):
        yield naba(x)


def na(x):
    for value in nab(x):
        naa(value)
    return sum(nab(x))


def nbaa(x):
    raise KeyError(x)


def nba(x):
    try:
        nbaa(x)
    except KeyError:
        return x


def nbba(x, spare=None, *rest):
    return x


def nbb(x):
    return nbba(x, 1, 2)


def nb(x):
    return max(map(nba, (x, x))) + sorted((x, x), key=nbb)[0]


def n():
    while True:
        na(1)
        nb(2)


print("ready", flush=True)
n()
