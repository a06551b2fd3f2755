"""What readers of pprof need beyond what `go tool pprof` checks."""
import gzip

from example_profiles import collapse
from pprof_decoder import Message


def test_mappings_count_up_from_the_program():
    text = "app 1 cycles:\n\t1 f (/lib/liba.so)\n\t2 main (/bin/app)\n\t3 start (/lib/libc.so.6)\n"
    profile = Message(gzip.decompress(collapse(text, "-f", "pprof").stdout))
    strings = [text.decode() for text in profile.fields[6]]
    mappings = profile.messages(3)
    assert [mapping.number(1) for mapping in mappings] == [1, 2, 3]
    files = [strings[mapping.number(5)] for mapping in mappings]
    assert files[0] == "/bin/app"
    names = {function.number(1): strings[function.number(2)] for function in profile.messages(5)}
    assert {names[location.messages(4)[0].number(1)]: files[location.number(2) - 1]
            for location in profile.messages(4)} == {
        "f": "/lib/liba.so", "main": "/bin/app", "start": "/lib/libc.so.6"}
