// Calls and returns as fast as it can, through C and the runtime's own stacks. Each function's name
// is its caller's and one letter more. With an argument, it makes 16 times as much garbage.
package main

/*
extern void back(void);
static __attribute__((noinline)) void nba(void)
{
    for (volatile int i = 0; i < 200; i++) {
    }
    back();
    __asm__ volatile("");
}
static void enter(void) { nba(); __asm__ volatile(""); }
*/
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"time"
)

var (
	kept  []byte
	stamp time.Time
	sink  int
)

var rareMask = 1<<15 - 1

//go:noinline
func naaa() { stamp = time.Now() }

//go:noinline
func naab() { kept = make([]byte, 1<<16) }

//go:noinline
func naa(turn int) {
	naaa()
	if turn&rareMask == 0 {
		naab()
	}
}

//go:noinline
func na(turn int) {
	for i := 0; i < 8; i++ {
		naa(turn + i)
	}
}

//go:noinline
func nbaaa() {
	for i := 0; i < 200; i++ {
		sink += i
	}
}

//export back
func back() { nbaa() }

//go:noinline
func nbaa() { nbaaa() }

//go:noinline
func nb() { C.enter() }

//go:noinline
func n() {
	for turn := 0; ; turn++ {
		na(turn)
		nb()
	}
}

func main() {
	if len(os.Args) > 1 {
		rareMask >>= 4
	}
	runtime.LockOSThread()
	fmt.Println("ready")
	n()
}
