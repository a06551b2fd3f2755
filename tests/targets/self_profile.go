// Writes Go's own CPU profile and heap profile to the two files named.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

var sum int
var kept [][]byte

func step(i int) int { return i * i % 7 }

//go:noinline
func heavy() {
	for i := 0; i < 1000000; i++ {
		sum += step(i)
	}
	kept = append(kept, make([]byte, 1<<16))
}

func create(path string) *os.File {
	file, err := os.Create(path)
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	runtime.MemProfileRate = 4096
	pprof.StartCPUProfile(create(os.Args[1]))
	for start := time.Now(); time.Since(start) < 600*time.Millisecond; {
		heavy()
	}
	pprof.StopCPUProfile()
	runtime.GC()
	pprof.WriteHeapProfile(create(os.Args[2]))
}
