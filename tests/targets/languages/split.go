// Spends 70% of its time under `most`, and 30% under `least`. Some of it is on the thread's stack.
package main

import (
	"fmt"
	"time"
)

var sink int64

//go:noinline
func work(turns int) {
	for turn := 0; turn < turns; turn++ {
		sink += time.Now().UnixNano()
	}
}

func most() { work(700) }

func least() { work(300) }

func main() {
	fmt.Println("ready")
	for {
		most()
		least()
	}
}
