// Goroutines that start, wake each other and end as fast as they can. Each function's name is its
// caller's and one letter more.
package main

import (
	"fmt"
	"runtime"
)

var ring = make(chan int)

//go:noinline
func naa() { ring <- 1 }

//go:noinline
func nab() { runtime.Gosched() }

//go:noinline
func na() { naa(); nab() }

//go:noinline
func nba() { <-ring }

//go:noinline
func nb() {
	var room [4096]byte // so that the stack moves
	nba()
	runtime.KeepAlive(room)
}

//go:noinline
func n(turn int) {
	if turn%2 == 0 {
		na()
	} else {
		nb()
	}
}

func worker(turn int) {
	for i := 0; i < 50; i++ {
		n(turn)
	}
	go worker(turn)
}

func main() {
	for i := 0; i < 64; i++ {
		go worker(i)
	}
	fmt.Println("ready")
	select {}
}
