"""The help, the man page and both completions agree with the option table."""
import contextlib
import functools
import re
import subprocess
from pathlib import Path

import pytest

from harness import PMP, ROOT, pmp
from terminal import Terminal

COMPLETION = Path(PMP).parents[1] / "completion"
COMMANDS = re.findall(r"&(\w+)_command,", (ROOT / "pmp/cli/main.c").read_text())
# {long name: (letter, the value's name)}, each "" if there is none
OPTIONS = {name: (letter, value) for name, letter, value in re.findall(
    r"""^ +\{"([a-z-]+)", (?:'(.)'|0), (?:"(\S+)"|NULL),""",
    (ROOT / "pmp/cli/options.c").read_text(), re.M)}
LONG = r"--([a-z][a-z-]*)"


@functools.cache
def options_of(command):
    """Those that the parser itself does not turn away."""
    def is_taken(name, value):
        done = subprocess.run([PMP, command, "--help", f"--{name}{'=1' * bool(value)}"],
                              capture_output=True, text=True)
        assert done.returncode in (0, 2) and "unknown option" not in done.stderr
        return "is not an option of" not in done.stderr
    return {name for name, (_, value) in OPTIONS.items() if is_taken(name, value)}


def choices_of(option):
    """From the message that refuses a wrong one."""
    message = pmp("collapse", f"--{option}=?", status=2).stderr
    return set(message.split("choose from ")[1].strip().split(", "))


def assert_fits_a_screen(text):
    lines = text.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80
    assert re.match(r"  .*\bpmp ", lines[0]), "it does not open with an example"


def test_the_overview_names_every_command():
    text = pmp("--help").stdout
    assert_fits_a_screen(text)
    assert re.findall(r"^  (\w+)  ", text, re.M) == COMMANDS
    assert len(COMMANDS) >= 8 and {"pid", "version"} < set(OPTIONS)
    assert re.fullmatch(r"pmp \d+\.\d+\.\d+\n", pmp("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_lists_what_the_command_takes(command):
    text = pmp(command, "--help").stdout
    assert_fits_a_screen(text)
    assert pmp("help", command).stdout == text
    examples, usage = text.split("\nUsage: ")
    for name in options_of(command):
        letter, value = OPTIONS[name]
        assert re.search(f"{f'-{letter}, ' * bool(letter)}--{name}(?![a-z-])", usage)
    assert set(re.findall(LONG, usage)) == options_of(command)
    assert set(re.findall(LONG, examples)) <= options_of(command)


def test_the_man_page_describes_every_command_option_and_choice():
    done = subprocess.run(["man", "--warnings", "-l", ROOT / "docs/pmp.1"], capture_output=True,
                          text=True, env={"PATH": "/usr/bin:/bin", "MANWIDTH": "100"})
    assert (done.returncode, done.stderr) == (0, "")
    parts = dict(re.findall(r"^([A-Z][A-Z ]+)\n((?:(?: .*)?\n)+)", done.stdout, re.M))
    assert re.findall(r"^   (\w+)$", parts["COMMANDS"], re.M) == COMMANDS

    described = {}
    for letter, name, value, takers, prose in re.findall(
            rf"^ +(?:-(\w), )?{LONG}(?: (\S+))? \[(.*)\]\n((?:.+\n)+)", parts["OPTIONS"], re.M):
        described[name] = letter, value
        assert (COMMANDS if takers == "all" else takers.split(", ")) == [
            command for command in COMMANDS if name in options_of(command)], name
        if name in ("state", "show", "format", "from"):
            words = re.findall(r"[\w-]+", prose if value == "LIST" else parts["FORMATS"])
            assert choices_of(name) <= set(words)
    assert described == OPTIONS
    assert set(re.findall(LONG, done.stdout)) == set(OPTIONS)


class Shell:
    """An interactive shell with pmp's completion, and with a `pmp` that prints its arguments."""

    def __init__(self, terminal):
        self.terminal = terminal

    def type(self, text):
        self.terminal.press("C-u")
        self.terminal.enter("clear")
        self.terminal.expect(r"\Aready>\n+\Z")
        self.terminal.press("-l", text)

    def completed(self, line):
        self.type(f"pmp {line}\t\r")
        return self.terminal.expect(r"^got: (.*)")[1]

    def offered(self, line):
        """The words that are listed at the end of this line, without their descriptions."""
        self.type(f"pmp {line}\x0f#")
        text = self.terminal.expect(r"^ready> .*#(.*\n)*").string
        return {word for row in text.splitlines() if not row.startswith("ready>")
                for word in row.split(" -- ")[0].split()}


@contextlib.contextmanager
def open_shell(name, folder, wrapper=""):
    (folder / "run.json").touch()
    (folder / "rush").mkdir()
    (folder / "rush/_pmp").write_bytes((COMPLETION / "pmp.zsh").read_bytes())
    command, setup = {
        "bash": ("bash --norc --noprofile",
                 f". /usr/share/bash-completion/bash_completion; . {COMPLETION}/pmp.bash; "
                 r"bind '\C-o: possible-completions'"),
        "zsh": ("zsh -f", "fpath=($PWD/rush $fpath); autoload compinit; compinit -uD; "
                          "bindkey -e; bindkey '^O' list-choices"),
    }[name]
    with Terminal(folder, f"{wrapper} {command}", 120, 60) as terminal:
        terminal.enter(setup + '; pmp() { echo "got: $*"; }; echo set $((1 + 1))')
        terminal.expect("^set 2")
        yield Shell(terminal)


@pytest.fixture(scope="module", params=["bash", "zsh"])
def shell(request, tmp_path_factory):
    with open_shell(request.param, tmp_path_factory.mktemp("completion")) as opened:
        yield opened


def test_completion_offers_every_command_option_and_choice(shell):
    assert shell.offered("") == set(COMMANDS)
    for command in COMMANDS:
        offered = {word for word in shell.offered(f"{command} --") if word.startswith("--")}
        assert offered == {f"--{name}" for name in options_of(command)}, command
    for option in ("state", "show", "format", "from"):
        assert shell.offered(f"collapse --{option} ") == choices_of(option)


def test_completion_fills_in_values_files_and_commands(shell):
    for typed, wanted in {
        "rep": "report",
        "help loo": "help lookup",
        "--stop-": "--stop-all",
        "--stops ne": "--stops never",
        "-p 1 -f spe": "-p 1 -f speedscope",
        "report --state=sl": "report --state=sleeping",
        "report --show thread,sys": "report --show thread,syscall",
        "report run": "report run.json",
        "report run.json --inv": "report run.json --invert",
        "report --focus run": "report --focus run",
        "top -o run": "top -o run.json",
        "dump run": "dump run.json",
        "dump --debug-dir ru": "dump --debug-dir rush",
        "-d 5 -- sha256su": "-d 5 -- sha256sum",
        "record --rate=9 sha256su": "record --rate=9 sha256sum",
        "-- cat run": "-- cat run.json",
    }.items():
        assert shell.completed(typed).rstrip("/,") == wanted


@pytest.mark.full
@pytest.mark.parametrize("name", ["bash", "zsh"])
def test_completion_knows_processes(name, tmp_path):
    # In a pid namespace, the only processes to complete are the test's own.
    with open_shell(name, tmp_path, "unshare --pid --mount-proc --kill-child") as shell:
        shell.type("sleep 600 & echo started $!\r")
        pid = shell.terminal.expect(r"^started (\d+)")[1]
        assert shell.completed("top -p 1,sle") == "top -p 1,sleep"
        assert pid in shell.offered("top -p ")
