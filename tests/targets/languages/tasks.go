// Goroutines in many kinds of wait. Its arguments are how many leak at the start, and optionally
// "grow" or "busy". On each line of input it prints Go's own dump, and then a line with a dot.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var sink int

//go:noinline
func leak(never chan int) { sink = <-never }

//go:noinline
func serve(count int) {
	never := make(chan int)
	for i := 0; i < count; i++ {
		go leak(never)
	}
}

//go:noinline
func send() { make(chan int) <- 1 }

//go:noinline
func choose(a, b chan int) {
	select {
	case <-a:
	case <-b:
	}
}

//go:noinline
func forget() {
	var none chan int
	<-none
}

//go:noinline
func lock(mutex *sync.Mutex) { mutex.Lock() }

//go:noinline
func nap() { time.Sleep(time.Hour) }

//go:noinline
func dive(depth int) int {
	if depth == 0 {
		nap()
		return 0
	}
	return dive(depth-1) + 1
}

//go:noinline
func listen(file *os.File) { _, _ = file.Read(make([]byte, 1)) }

//go:noinline
func block() {
	ends := make([]int, 2)
	_ = syscall.Pipe(ends)
	_, _ = syscall.Read(ends[0], make([]byte, 1))
}

//go:noinline
func spin() {
	for {
		sink++
	}
}

//go:noinline
func grow() {
	for {
		serve(1)
		time.Sleep(5 * time.Millisecond)
	}
}

func main() {
	count, _ := strconv.Atoi(os.Args[1])
	serve(count)
	var mutex sync.Mutex
	mutex.Lock()
	reader, writer, _ := os.Pipe()
	go send()
	go choose(make(chan int), make(chan int))
	go forget()
	go lock(&mutex)
	go dive(20)
	go listen(reader)
	go block()
	for _, word := range os.Args[2:] {
		go map[string]func(){"grow": grow, "busy": spin}[word]()
	}
	time.Sleep(100 * time.Millisecond)
	fmt.Println("ready")
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		text := make([]byte, 1<<16+400*count)
		fmt.Printf("%s\n.\n", text[:runtime.Stack(text, true)])
	}
	writer.Close()
}
