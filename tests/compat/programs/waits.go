// Threads that wait under the program's own functions, and threads that the runtime parks.
package main

import (
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

//go:noinline
func awaitDelivery() {
	for {
		syscall.Nanosleep(&syscall.Timespec{Sec: 3600}, nil)
	}
}

//go:noinline
func countStock(stock *sync.Mutex) {
	runtime.LockOSThread()
	stock.Lock()
}

//go:noinline
func awaitOrder() {
	syscall.Read(0, make([]byte, 1))
}

func main() {
	var stock sync.Mutex
	stock.Lock()
	go awaitDelivery()
	go countStock(&stock)
	go time.Sleep(time.Hour)
	os.Stdout.WriteString("ready\n")
	awaitOrder()
}
