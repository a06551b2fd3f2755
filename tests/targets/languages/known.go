// Blocks threads in C and in system calls, and prints Go's own account of each as JSON.
package main

/*
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>
extern void calledBack(int depth);
static __attribute__((noinline)) void nap(void) { for (;;) pause(); }
static __attribute__((noinline)) void relay(int depth) { calledBack(depth); __asm__ volatile(""); }
static void *own_thread(void *unused) { prctl(PR_SET_NAME, "foreign"); relay(-1); return unused; }
static void start_thread_in_c(void) { pthread_t id; pthread_create(&id, 0, own_thread, 0); }
static void name_thread(const char *name) { prctl(PR_SET_NAME, name); }
*/
import "C"

import (
	"encoding/json"
	"os"
	"runtime"
	"syscall"
	"time"
)

type account struct {
	name   string
	frames [][]any
}

var accounts = make(chan account)

// Tells the calls that lead to its caller, which then blocks on the same line.
//
//go:noinline
func tell(name string) int {
	pcs := make([]uintptr, 64)
	callers := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)])
	told := account{name: name}
	for more := true; more; {
		var frame runtime.Frame
		frame, more = callers.Next()
		told.frames = append(told.frames, []any{frame.Function, frame.File, frame.Line})
	}
	accounts <- told
	return 0
}

//go:noinline
func sleepInC(int) { C.nap() }

//go:noinline
func sleepInKernel(int) {
	for {
		syscall.Pause()
	}
}

//export calledBack
func calledBack(depth C.int) {
	switch depth {
	case -1:
		sleepInKernel(tell("foreign"))
	case 0:
		sleepInC(tell("callback"))
	default:
		C.relay(depth - 1)
	}
}

func start(name string, job func()) {
	go func() {
		runtime.LockOSThread()
		C.name_thread(C.CString(name))
		job()
	}()
}

func main() {
	start("cgo", func() { sleepInC(tell("cgo")) })
	start("syscall", func() { sleepInKernel(tell("syscall")) })
	start("callback", func() { C.relay(2) })
	C.start_thread_in_c()
	all := map[string][][]any{}
	for len(all) < 4 {
		told := <-accounts
		all[told.name] = told.frames
	}
	time.Sleep(50 * time.Millisecond)
	json.NewEncoder(os.Stdout).Encode(all)
	os.Stdin.Read(make([]byte, 1))
}
