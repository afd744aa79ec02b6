package simulation

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"slices"
	"time"
)

const (
	day = 24 * time.Hour
	// forever is longer than any order, and short enough to add to a time.
	forever = 100 * 365 * day
	// maxSleeps stops an order that is caught in a loop.
	maxSleeps = 500_000
)

// epoch is the virtual time at which every order begins.
var epoch = time.Date(2027, time.January, 4, 3, 0, 0, 0, time.UTC)

// scheduler runs tasks one at a time. A task runs until it waits, and then the time jumps to the next alarm. So nothing depends on
// Go's scheduler or on real time. One scheduler plays many orders, one after another.
type scheduler struct {
	elapsed time.Duration
	// alarms is sorted with the earliest alarm last. Of two alarms for the same time, the older one rings first.
	alarms  []alarm
	current *task
	sleeps  int
	// idle tasks are kept, because a new coroutine must grow its stack again.
	running, idle []*task
	// failure is why the order could not be played to its end, such as a panic in a task.
	failure error
}

// alarm either resumes a task that waits, or starts work in a new task.
type alarm struct {
	at time.Duration

	task *task
	wait int

	host *host
	work func()
}

type task struct {
	host *host
	work func()
	// wait numbers the task's waits. An alarm for an earlier wait is ignored.
	wait    int
	stopped bool

	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	end    func()
}

// host is a group of tasks that crash or freeze together. Tasks with a nil host do neither.
type host struct {
	crashed     bool
	frozenUntil time.Duration
}

// errStopped is the panic that unwinds a task whose host has crashed, or whose order is over.
var errStopped = errors.New("stopped")

func (s *scheduler) Now() time.Time { return epoch.Add(s.elapsed) }

// After starts a task that belongs to no host.
func (s *scheduler) After(d time.Duration, work func()) { s.setAlarm(d, alarm{work: work}) }

func (s *scheduler) startOn(h *host, work func()) { s.setAlarm(0, alarm{host: h, work: work}) }

func (s *scheduler) setAlarm(d time.Duration, a alarm) {
	a.at = s.elapsed + min(max(d, 0), forever)
	i, _ := slices.BinarySearchFunc(s.alarms, a.at, func(other alarm, at time.Duration) int { return cmp.Compare(at, other.at) })
	s.alarms = slices.Insert(s.alarms, i, a)
}

func (s *scheduler) wake(t *task, after time.Duration) {
	s.setAlarm(after, alarm{task: t, wait: t.wait})
}

// Sleep lets other tasks run. It returns early if a signal wakes the task.
func (s *scheduler) Sleep(d time.Duration) {
	t := s.current
	if s.sleeps++; s.sleeps == maxSleeps {
		panic("the order never ends")
	}
	if end := s.elapsed + min(max(d, 0), forever); s.mayRunOn(t, end) {
		s.elapsed = end
		return
	}
	for again := true; again; {
		s.wake(t, d)
		t.yield(struct{}{})
		if t.stopped {
			panic(errStopped)
		}
		if again = t.host != nil && t.host.frozenUntil > s.elapsed; again {
			d = t.host.frozenUntil - s.elapsed
		}
	}
}

// mayRunOn reports whether the task would be the next to run, so that it need not stop at all.
func (s *scheduler) mayRunOn(t *task, until time.Duration) bool {
	nothingSooner := len(s.alarms) > 0 && s.alarms[len(s.alarms)-1].at > until
	return nothingSooner && !t.stopped && (t.host == nil || t.host.frozenUntil <= until)
}

// signal wakes the tasks that wait for it.
type signal struct{ waiting []*task }

// await waits until done is true, checking it after each signal. It reports whether that happened within the limit.
func (s *scheduler) await(sig *signal, limit time.Duration, done func() bool) bool {
	t := s.current
	defer func() { sig.waiting = slices.DeleteFunc(sig.waiting, func(other *task) bool { return other == t }) }()
	sig.waiting = append(sig.waiting, t)
	for end := s.elapsed + limit; !done(); s.Sleep(end - s.elapsed) {
		if s.elapsed >= end {
			return false
		}
	}
	return true
}

func (s *scheduler) notify(sig *signal) {
	for _, t := range sig.waiting {
		s.wake(t, 0)
	}
}

// callOn runs work as a task of a host. It reports whether the work ended within the limit, and not in a crash. After the limit the work goes on.
func (s *scheduler) callOn(h *host, limit time.Duration, work func()) (finished bool) {
	var sig signal
	var ended, returned bool
	s.startOn(h, func() {
		defer func() { ended = true; s.notify(&sig) }()
		s.Sleep(0) // The host may be frozen.
		work()
		returned = true
	})
	return s.await(&sig, limit, func() bool { return ended }) && returned
}

// crash stops every task of a host at its present wait.
func (s *scheduler) crash(h *host) {
	h.crashed = true
	for _, t := range s.running {
		if t.host == h {
			t.stopped = true
			s.wake(t, 0)
		}
	}
}

// run starts at the epoch, and runs tasks until main has returned. It then stops all other tasks.
func (s *scheduler) run(main func()) error {
	over := false
	s.elapsed, s.sleeps, s.failure = 0, 0, nil
	s.After(0, func() { defer func() { over = true }(); main() })
	for !over && s.failure == nil {
		a := s.alarms[len(s.alarms)-1]
		s.alarms = s.alarms[:len(s.alarms)-1]
		if s.elapsed = a.at; a.task == nil {
			s.switchTo(s.newTask(a.host, a.work))
		} else if a.wait == a.task.wait {
			s.switchTo(a.task)
		}
	}
	for len(s.running) > 0 {
		s.running[0].stopped = true
		s.switchTo(s.running[0])
	}
	s.alarms = slices.Delete(s.alarms, 0, len(s.alarms))
	return s.failure
}

func (s *scheduler) switchTo(t *task) {
	s.current = t
	t.wait++
	t.resume()
}

func (s *scheduler) newTask(h *host, work func()) *task {
	if len(s.idle) == 0 {
		t := &task{}
		t.resume, t.end = iter.Pull(func(yield func(struct{}) bool) {
			t.yield = yield
			for more := true; more; more = yield(struct{}{}) {
				s.perform(t)
			}
		})
		s.idle = append(s.idle, t)
	}
	t := s.idle[len(s.idle)-1]
	s.idle, s.running = s.idle[:len(s.idle)-1], append(s.running, t)
	t.host, t.work, t.stopped = h, work, h != nil && h.crashed
	return t
}

func (s *scheduler) perform(t *task) {
	defer func() {
		if cause := recover(); cause != nil && cause != any(errStopped) && s.failure == nil {
			s.failure = fmt.Errorf("%v\n%s", cause, debug.Stack())
		}
		t.wait++
		s.idle, s.running = append(s.idle, t), slices.DeleteFunc(s.running, func(other *task) bool { return other == t })
	}()
	t.work()
}

// close ends the coroutines.
func (s *scheduler) close() {
	for _, t := range s.idle {
		t.end()
	}
}
