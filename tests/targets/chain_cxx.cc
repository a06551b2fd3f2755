// The call chain of chain.c in C++, and enough of the standard library to inline deeply.
#include "tests/targets/target.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#define INLINED __attribute__((always_inline)) inline

static volatile unsigned long turns;

namespace
{
struct Hidden {
    INLINED static void spin()
    {
        for (;;)
            turns = turns + 1;
    }
};

FRAME void leaf(bool blocks)
{
    char byte;
    announce_ready();
    if (!blocks)
        Hidden::spin();
    turns = read(STDIN_FILENO, &byte, 1);
}
} // namespace

namespace chain
{
template <typename T> struct Link {
    INLINED void inlined(T blocks)
    {
        leaf(blocks);
        turns = 1;
    }
};

FRAME void middle(bool blocks)
{
    Link<bool>().inlined(blocks);
    turns = 2;
}

FRAME void outer(const std::string &mode)
{
    middle(mode == "block");
    turns = 3;
}

std::string commonest(std::vector<std::string> words)
{
    std::map<std::string, int> counts;
    for (const auto &word : words)
        counts[word]++;
    std::sort(words.begin(), words.end(),
              [&](const std::string &a, const std::string &b) { return counts[a] > counts[b]; });
    return words.at(0);
}
} // namespace chain

int main(int argc, char **argv)
{
    chain::outer(chain::commonest({argv + 1, argv + argc}));
    return 0;
}
