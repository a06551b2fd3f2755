// An HTTP server on the loopback address, and clients that keep it busy. Its handler takes a mutex
// and hands work to a pool.
package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
)

var (
	lock   sync.Mutex
	served int
	jobs   = make(chan chan int)
)

func work() {
	for answer := range jobs {
		answer <- 1
	}
}

func handle(out http.ResponseWriter, _ *http.Request) {
	answer := make(chan int)
	jobs <- answer
	lock.Lock()
	served += <-answer
	count := served
	lock.Unlock()
	fmt.Fprintln(out, count)
}

func ask(url string) {
	client := http.Client{Transport: &http.Transport{}}
	for {
		response, err := client.Get(url)
		if err != nil {
			panic(err)
		}
		io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	for i := 0; i < 32; i++ {
		go work()
		go ask("http://" + listener.Addr().String())
	}
	fmt.Println("ready")
	panic(http.Serve(listener, http.HandlerFunc(handle)))
}
