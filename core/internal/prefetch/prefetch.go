// Package prefetch does the work for the items that one goroutine will come to
// next, nearest first, on other goroutines. It lists folders ahead of a walk.
package prefetch

import (
	"runtime"
	"slices"
	"sync"
)

const (
	// maxAhead bounds the items that are worked on or done before their turn. Each holds a folder open.
	maxAhead   = 32
	maxWorkers = 4
)

// Progress is how far an item has come. Embed it in the item; the queue's lock guards it.
type Progress struct{ stage stage }

func (p *Progress) progress() *Progress { return p }

// Item is a pointer to something that embeds [Progress].
type Item interface{ progress() *Progress }

type stage uint8

const (
	// unqueued is an item that the consumer has taken over, or that was never queued.
	unqueued stage = iota
	queued
	begun
	ready
)

// Queue belongs to one consuming goroutine, which must Await or Withdraw each item, and Stop it.
type Queue[T Item] struct {
	do      func(T) []T
	order   func(a, b T) int
	ahead   bool
	workers sync.WaitGroup

	mu sync.Mutex
	// work wakes the workers, and done the consumer.
	work, done sync.Cond
	// waiting has the nearest item last.
	waiting []T
	// open counts the items that are begun or ready.
	open    int
	stopped bool
}

// Start begins on the first items. Do works on one, without panicking, and returns those
// that come right after it. All are in the order in which they will be consumed.
// Without ahead, nothing is queued and each item is done when it is awaited.
func Start[T Item](first []T, do func(T) []T, order func(a, b T) int, ahead bool) *Queue[T] {
	q := &Queue[T]{do: do, order: order, ahead: ahead}
	q.work.L, q.done.L = &q.mu, &q.mu
	if len(first) == 0 || !ahead {
		return q
	}
	q.enqueue(first)
	// The consumer works too.
	for range min(runtime.GOMAXPROCS(0), maxWorkers) - 1 {
		q.workers.Go(func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			for !q.stopped {
				if !q.beginNearest() {
					q.work.Wait()
				}
			}
		})
	}
	return q
}

// Stop ends the workers.
func (q *Queue[T]) Stop() {
	q.mu.Lock()
	q.stopped = true
	q.mu.Unlock()
	q.work.Broadcast()
	q.workers.Wait()
}

// Await returns once the item is done, and works meanwhile.
func (q *Queue[T]) Await(item T) {
	if !q.ahead {
		q.do(item)
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	p := item.progress()
	if p.stage == queued {
		q.begin(q.position(item))
	}
	for p.stage == begun {
		if !q.beginNearest() {
			q.done.Wait()
		}
	}
	q.takeOver(p)
}

// Withdraw makes sure that no worker has the item, or will take it.
func (q *Queue[T]) Withdraw(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	p := item.progress()
	for p.stage == begun {
		q.done.Wait()
	}
	if p.stage == queued {
		at := q.position(item)
		q.waiting = slices.Delete(q.waiting, at, at+1)
	}
	q.takeOver(p)
}

// The methods below need the lock.

func (q *Queue[T]) takeOver(p *Progress) {
	if p.stage == ready {
		q.open--
		// Waking a worker costs more than a listing, so it waits for a good deal of room.
		if q.open == maxAhead/2 {
			q.work.Broadcast()
		}
	}
	p.stage = unqueued
}

func (q *Queue[T]) beginNearest() bool {
	if len(q.waiting) == 0 || q.open >= maxAhead {
		return false
	}
	q.begin(len(q.waiting) - 1)
	return true
}

func (q *Queue[T]) begin(at int) {
	item := q.waiting[at]
	q.waiting = slices.Delete(q.waiting, at, at+1)
	item.progress().stage = begun
	q.open++
	q.mu.Unlock()
	next := q.do(item)
	q.mu.Lock()
	item.progress().stage = ready
	q.enqueue(next)
	q.done.Signal()
}

func (q *Queue[T]) enqueue(items []T) {
	if len(items) == 0 {
		return
	}
	for _, item := range items {
		item.progress().stage = queued
	}
	slices.Reverse(items)
	q.waiting = slices.Insert(q.waiting, q.position(items[0]), items...)
	if q.open <= maxAhead/2 {
		q.work.Broadcast()
	}
}

// position is where an item is, or belongs, among the waiting.
func (q *Queue[T]) position(item T) int {
	at, _ := slices.BinarySearchFunc(q.waiting, item, func(waiting, item T) int { return q.order(item, waiting) })
	return at
}
