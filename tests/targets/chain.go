// The call chain of chain.c in Go.
package main

import (
	"os"
	"runtime"
	"syscall"
)

var turns uint64

// If this were inlined, Go's table could charge it with the loop that follows.
//
//go:noinline
func greet() {
	os.Stdout.WriteString("ready\n")
}

//go:noinline
func leaf(blocks bool) {
	greet()
	for !blocks {
		turns++
	}
	syscall.Read(0, make([]byte, 1))
}

func inlined(blocks bool) {
	leaf(blocks)
	turns++
}

//go:noinline
func middle(blocks bool) {
	inlined(blocks)
	turns++
}

//go:noinline
func outer(blocks bool) {
	middle(blocks)
	turns++
}

// The chain stays on the main thread, where the test looks for it.
func init() {
	runtime.LockOSThread()
}

func main() {
	outer(os.Args[1] == "block")
}
