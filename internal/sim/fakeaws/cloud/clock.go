package cloud

import (
	"container/heap"
	"time"
)

// Now returns the virtual time, which moves only in Advance. It needs no lock.
func (c *Cloud) Now() time.Time { return time.Unix(0, c.now.Load()).UTC() }

// Timer is a callback that is due at a virtual time.
type Timer struct {
	at       time.Time
	sequence uint64
	call     func()
}

// Stop cancels the callback, and does nothing on a nil timer. The caller holds the lock.
func (t *Timer) Stop() {
	if t != nil {
		t.call = nil
	}
}

// After schedules a callback to run, with the lock held, once d of virtual time has passed. The caller holds the lock.
func (c *Cloud) After(d time.Duration, call func()) *Timer {
	c.timerCount++
	t := &Timer{at: c.Now().Add(max(d, 0)), sequence: c.timerCount, call: call}
	heap.Push(&c.timers, t)
	return t
}

// Go runs work that takes real time, such as a Lambda invocation, in a goroutine without the lock. The clock stops
// until the work ends, so a slow machine never changes the outcome. The caller holds the lock.
func (c *Cloud) Go(work func()) {
	c.pendingWork++
	go func() {
		defer func() {
			c.Lock()
			defer c.Unlock()
			if c.pendingWork--; c.pendingWork == 0 {
				c.workDone.Broadcast()
			}
		}()
		work()
	}()
}

// Advance moves the clock forward by d. It runs each timer that becomes due, and waits for all the work that the timers
// start. The caller does not hold the lock.
func (c *Cloud) Advance(d time.Duration) {
	c.Lock()
	defer c.Unlock()
	end := c.Now().Add(d)
	for {
		// Fire all the timers due at this instant before waiting, so that their work overlaps as it would on AWS.
		for len(c.timers) > 0 && !c.timers[0].at.After(c.Now()) {
			if t := heap.Pop(&c.timers).(*Timer); t.call != nil {
				t.call()
			}
		}
		switch {
		case c.pendingWork > 0:
			c.workDone.Wait()
		case len(c.timers) > 0 && !c.timers[0].at.After(end):
			c.now.Store(c.timers[0].at.UnixNano())
		default:
			c.now.Store(max(c.now.Load(), end.UnixNano()))
			return
		}
	}
}

type timerHeap []*Timer

func (h timerHeap) Len() int      { return len(h) }
func (h timerHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h timerHeap) Less(i, j int) bool {
	if !h[i].at.Equal(h[j].at) {
		return h[i].at.Before(h[j].at)
	}
	return h[i].sequence < h[j].sequence
}
func (h *timerHeap) Push(t any) { *h = append(*h, t.(*Timer)) }
func (h *timerHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
