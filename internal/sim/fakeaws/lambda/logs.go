package lambda

import (
	"sync"
	"time"
)

// Line is a line of a function's standard output or error.
type Line struct {
	Function, Text string
	// At is the virtual time at which the line was logged.
	At time.Time
}

type logs struct {
	// watcherMu is held while the watchers run, so that they see the lines in order. It is separate from mu so that a
	// watcher can call Logs.
	watcherMu sync.Mutex
	mu        sync.Mutex
	lines     []Line
	watchers  []func(Line)
}

// Logs returns the lines that a function has written. An invocation's lines are all logged before it returns.
func (s *Service) Logs(function string) []string {
	s.logs.mu.Lock()
	defer s.logs.mu.Unlock()
	var texts []string
	for _, line := range s.logs.lines {
		if line.Function == function {
			texts = append(texts, line.Text)
		}
	}
	return texts
}

// WatchLogs calls the watcher with each later line, one line at a time and without the cloud's lock. The invocation
// waits for the watcher, so the watcher must not advance the clock.
func (s *Service) WatchLogs(watcher func(Line)) {
	s.logs.mu.Lock()
	defer s.logs.mu.Unlock()
	s.logs.watchers = append(s.logs.watchers, watcher)
}

func (s *Service) log(function, text string) {
	s.logs.watcherMu.Lock()
	defer s.logs.watcherMu.Unlock()
	line := Line{Function: function, Text: text, At: s.cloud.Now()}
	s.logs.mu.Lock()
	if !s.cloud.NoHistory {
		s.logs.lines = append(s.logs.lines, line)
	}
	watchers := s.logs.watchers
	s.logs.mu.Unlock()
	for _, watcher := range watchers {
		watcher(line)
	}
}
