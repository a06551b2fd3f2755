// Goroutines that wait in several ways. Once they do, it ends as its argument says.
package main

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

type queue[T any] struct{ items chan T }

func (q *queue[T]) take() { <-q.items }

func descend(depth int) {
	if depth == 0 {
		select {}
	}
	descend(depth - 1)
}

func waitUntilParked() {
	dump := make([]byte, 1<<20)
	count := func(text []byte, word string) int { return bytes.Count(text, []byte(word)) }
	for ; ; time.Sleep(time.Millisecond) {
		text := dump[:runtime.Stack(dump, true)]
		if count(text, "[chan receive") == 3 && count(text, "[select (no cases)") == 1 {
			return
		}
	}
}

func main() {
	q := &queue[int]{make(chan int)}
	for i := 0; i < 3; i++ {
		go func() { q.take() }()
	}
	go descend(500)
	waitUntilParked()
	switch os.Args[1] {
	case "panic":
		panic("out of luck")
	case "profile":
		pprof.Lookup("goroutine").WriteTo(os.Stdout, 2)
	case "counts":
		pprof.Lookup("goroutine").WriteTo(os.Stdout, 1)
	case "wait":
		fmt.Println("ready")
		time.Sleep(time.Hour)
	}
}
