// The call chain of chain.go, ending in C.
package main

/*
#include <unistd.h>

static volatile unsigned long turns;

__attribute__((noipa)) static void chain_leaf(int blocks)
{
    char byte;
    turns += write(STDOUT_FILENO, "ready\n", 6);
    while (!blocks)
        turns++;
    turns += read(STDIN_FILENO, &byte, 1);
}

__attribute__((noipa)) static void chain_middle(int blocks)
{
    chain_leaf(blocks);
    turns++;
}
*/
import "C"

import (
	"os"
	"runtime"
)

//go:noinline
func outer(blocks C.int) {
	C.chain_middle(blocks)
}

func init() {
	runtime.LockOSThread()
}

func main() {
	if os.Args[1] == "block" {
		outer(1)
	}
	outer(0)
}
